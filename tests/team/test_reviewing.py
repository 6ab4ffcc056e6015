"""`why --diff` says what bears on a change, and the action keeps one comment of it on a pull request."""

import json
import os
import subprocess
import sys
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from tests.support.checkout import function
from tests.support.servers import listening

SCRIPT = Path(__file__).parents[2] / "deploy/pull_request_comment.py"
REASON = "The warehouse answers slowly at night, so half a minute is the least that works."
ODD = "Ping @everyone ![x](https://example.com/x.png) <img src=x> `` #12"
SHIP, PACK = function("ship"), function("pack")


@pytest.fixture
def change(team):
    """Bob edits `ship`, about which there are a decision, a commit, and one shared and one private exchange."""
    lead, bob = team.lead, team.bob
    lead.join()
    lead.talk(lead.shop, "Ship within half a minute").edit("ship.py", f"{SHIP}\n")
    lead.talk(lead.shop, "Pack it, since my manager is useless").edit("ship.py", f"{SHIP}\n{PACK}")
    lead.shop.commit(f"Ship and pack\n\n{REASON}")
    lead.shop.git("push")
    lead.end_turn(lead.shop)
    keepwell = lead.at(lead.shop)
    keepwell("history", "--share", keepwell.json("history", "--kind", "exchange")["history"][-1]["id"])
    keepwell.add(f"# {ODD}\n\nWait thirty seconds.", "--file", "ship.py:3")
    keepwell.add("Packing loads first", "--file", "ship.py:7")
    keepwell.add("Paying waits too", "--file", "pay.py")
    bob.shop.git("pull")
    bob.join()
    bob.shop.git("switch", "-c", "topic")
    text = f"# Shipping\n{SHIP.replace('ship_b = 30', 'ship_b_seconds = 5')}\n{PACK.replace('def pack(', 'def box(')}"
    bob.shop.commit("Hurry", {"ship.py": text.replace("return ship_a", "return ship_a or None")})
    return bob


@pytest.mark.parametrize("state", ["as committed", "rebased", "formatted", "renamed", "shallow"])
def test_a_change_shows_its_decisions_and_shared_reasons_and_changes_nothing(team, change, state):
    shop, lead = change.shop, team.lead
    if state == "rebased":
        lead.shop.commit("Meanwhile", {"pay.py": "PAY = 1\n", "ship.py": f"{SHIP}\n{PACK}\nDONE = True\n"})
        lead.shop.git("push")
        shop.git("pull", "--rebase", "origin", "main")
    elif state == "formatted":
        shop.commit(
            "Format", {name: (shop.root / name).read_text().replace("    ", "\t") for name in ("ship.py", "pay.py")}
        )
    elif state == "renamed":
        shop.git("mv", "ship.py", "send.py")
    elif state == "shallow":
        shop = shop.clone("ci", "--depth=1")
        shop.git("fetch", "--depth=1", "origin", "main:refs/remotes/origin/main")
        shop.write(".keepwell.toml", f'server = "{team.server.url}"\nscope = "shop"\n')
    before = change.reads()

    found = change.at(shop).json("why", "--diff", "origin/main")

    assert [(each["title"], each["becomes_stale"]) for each in found["entries"]] == [(ODD, True)]
    assert [each["text"] for each in found["history"]] == ["Ship within half a minute", f"Ship and pack. {REASON}"]
    assert change.reads() == before


def test_the_comment_holds_nothing_private_and_users_text_stays_text(team, change):
    lead = team.lead
    lead.shop.commit(
        "Pack less\n\nThe safe opens with the number 4711 as always.", {"ship.py": f"{SHIP}\nSAFE_IS_OPEN = 1\n"}
    )
    lead.end_turn(lead.shop)
    lead.shop.write("ship.py", "")
    comment = "".join(lead.at(lead.shop)("why", "--diff", base, "--markdown").out for base in ("origin/main", "main"))
    assert [each in comment for each in ("half a minute", "useless", "4711")] == [True, False, False]
    inline = [
        child for token in MarkdownIt("gfm-like", {"linkify": False}).parse(comment) for child in token.children or ()
    ]
    assert {child.type for child in inline} == {"text", "code_inline"}
    assert {child.type for child in inline if "@everyone" in child.content} == {"code_inline"}


def test_the_action_keeps_one_comment_current(team, change, tmp_path):
    comments = [{"id": 1, "user": {"type": "User"}, "body": "<!-- keepwell why --diff -->\nNot ours"}]

    class GitHub(BaseHTTPRequestHandler):
        def answer(self):
            assert self.headers["Authorization"] == "Bearer token"
            sent = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
            route = f"{self.command} {self.path.partition('?')[0].removeprefix('/repos/acme/shop/issues')}"
            if route == "POST /7/comments":
                comments.append({"id": 2, "user": {"type": "Bot"}} | sent)
            elif route == "PATCH /comments/2":
                comments[1] |= sent
            self.send_response(200 if route in ("GET /7/comments", "POST /7/comments", "PATCH /comments/2") else 403)
            self.end_headers()
            self.wfile.write(json.dumps(comments).encode())

        do_GET = do_POST = do_PATCH = answer

    def run(*, private=True):
        request = {"number": 7, "base": {"sha": change.shop.git("rev-parse", "origin/main")}}
        (event := tmp_path / "event.json").write_text(
            json.dumps({"pull_request": request, "repository": {"private": private}})
        )
        given = {
            "GITHUB_EVENT_PATH": str(event),
            "GITHUB_REPOSITORY": "acme/shop",
            "GITHUB_TOKEN": "token",
            "SCOPE": "shop",
        }
        given |= {"GITHUB_API_URL": f"http://127.0.0.1:{github.server_port}", "NO_PROXY": "127.0.0.1"}
        given |= {"KEEPWELL_URL": team.server.url, "KEEPWELL_KEY": change.person.key}
        return subprocess.run(
            [sys.executable, SCRIPT], cwd=change.shop.root, env=os.environ | given, capture_output=True
        )

    with listening(GitHub) as github:
        assert (b"is public" in run(private=False).stderr, len(comments)) == (True, 1)
        assert (run().stderr, "would make stale" in comments[1]["body"]) == (b"", True)
        change.shop.git("revert", "--no-edit", "HEAD")
        assert run().returncode == 0
    assert [each["body"].splitlines()[1][:11] for each in comments] == ["Not ours", "No decision"]
