"""`keepwell capture`, `history`, `search --history` and `forget`, in a real repository."""

import json
import random
import re
import string
import sys
from uuid import uuid4

import pytest

from keepwell import Memory
from tests.support import transcripts
from tests.support.capped import capped
from tests.support.checkout import Checkout
from tests.support.transcripts import Claude, codex_lines, write_lines

pytestmark = pytest.mark.one_database
ASKED, SAID = "Why do we retry card payments three times?", "The bank locks a card on its fourth failure."


def history(keepwell, *options):
    return keepwell.json("history", *options)["history"]


def prompts(keepwell):
    return sorted(record["prompt"] for record in history(keepwell, "--kind", "exchange"))


def test_capture_brings_in_each_assistants_conversations_of_this_repository_alone(keepwell, checkout, home, tmp_path):
    root, other = checkout.root, Checkout(tmp_path / "bakery-2").root
    checkout.commit("Retry payments less often\n\nThe bank complained.", {"pay.py": "RETRIES = 5\n"})
    checkout.commit("wip")
    checkout.git(
        "commit", "--allow-empty", "--author=dependabot[bot] <bot@example.com>", "-m", "Bump left-pad for a fix"
    )
    checkout.git("worktree", "add", "-b", "side", str(tmp_path / "side"))
    for folder, word in ((root, "ours"), (other, "theirs")):
        Claude(home, folder).ask(f"Claude {word}").edit("pay.py", "RETRIES = 3\n").say(SAID)
        rollout = home / f".codex/sessions/2026/12/01/rollout-{word}.jsonl"
        write_lines(rollout, codex_lines(folder, {str(uuid4()): (f"Codex {word}", SAID)}, id=word))
        write_lines(
            home / f".gemini/tmp/{word}/chats/session-1.jsonl", transcripts.gemini_lines(f"Gemini {word}", SAID, word)
        )
        (home / f".gemini/tmp/{word}/.project_root").write_text(str(folder))
        slug = str(folder).strip("/").replace("/", "-")
        write_lines(
            home / f".cursor/projects/{slug}/agent-transcripts/c/c.jsonl",
            transcripts.cursor_lines(f"Cursor {word}", SAID),
        )
    Claude(home, tmp_path / "side", branch="side").ask("In a working tree", SAID)

    assert keepwell.json("capture", "--dry-run")["exchanges"] == 5
    assert history(keepwell) == []
    assert keepwell.json("capture")["added"] == 6

    records = {record.get("prompt"): record for record in history(keepwell)}
    assert records.pop("In a working tree")["branch"] == "side"
    commit = records.pop(None)
    assert (commit["text"], commit["files"], commit["author"]) == (
        "Retry payments less often\n\nThe bank complained.",
        ["pay.py"],
        "Ada",
    )
    assert {
        prompt: (each["client"], each["answer"], each["files"], each["branch"]) for prompt, each in records.items()
    } == {f"{name} ours": (name.lower(), SAID, ["pay.py"], "main") for name in ("Claude", "Codex", "Gemini", "Cursor")}
    assert records["Claude ours"]["edits"] == [{"path": "pay.py", "lines": [[1, 1]]}]


def test_second_runs_resumes_forks_and_rebases_duplicate_nothing(keepwell, checkout, home):
    checkout.commit("Open the bakery")
    checkout.commit("Explain the oven's timer")
    talk = Claude(home, checkout.root).ask(ASKED, "Let me look.")
    turn, sessions = str(uuid4()), home / ".codex/sessions"
    write_lines(sessions / "rollout-1.jsonl", codex_lines(checkout.root, {turn: ("continue", SAID)}))
    keepwell("capture")
    fork = talk.fork(home).ask("continue", "In the fork")
    talk.say(SAID).ask("continue", "In the original")
    turns = {turn: ("continue", SAID), str(uuid4()): ("continue", "Again")}
    write_lines(sessions / "rollout-2.jsonl", codex_lines(checkout.root, turns, id="fork", forked_from_id="thread-1"))
    checkout.git(
        "rebase",
        "--force-rebase",
        "--root",
        "--committer-date-is-author-date",
        "-x",
        "git -c user.name=Bo -c user.email=bo@example.com commit --amend --allow-empty --no-edit",
    )

    keepwell("capture")
    again = keepwell.json("capture")

    assert (again["added"], again["updated"], again["unchanged"] > 0) == (0, 0, True)
    answers = [record["answer"] for record in history(keepwell, "--kind", "exchange")]
    assert sorted(answers) == sorted([f"Let me look.\n\n{SAID}", "In the fork", "In the original", SAID, "Again"])
    assert {record["commit"] for record in history(keepwell, "--kind", "commit")} == set(
        checkout.git("rev-list", "HEAD").split()
    )
    assert [record["answer"] for record in history(keepwell, fork.id[:8])] == ["In the fork"]


def test_a_subagents_edits_join_the_exchange_that_started_it(keepwell, checkout, home):
    talk = Claude(home, checkout.root).ask("Add a timer")
    helper = Claude(home, checkout.root, talk.id)
    helper.file = talk.file.with_suffix("") / "subagents/agent-a1.jsonl"
    helper.add("user", "A brief", isSidechain=True).edit("timer.py", "MINUTES = 40\n", isSidechain=True)
    talk.say("Added.").ask("Thanks", "You are welcome.")

    keepwell("capture")

    assert {record["prompt"]: record["files"] for record in history(keepwell)} == {
        "Add a timer": ["timer.py"],
        "Thanks": [],
    }


def test_an_export_is_captured_outside_any_repository(keepwell, tmp_path, monkeypatch):
    (tmp_path / "conversations.json").write_text(json.dumps(transcripts.chatgpt_export(ASKED, SAID)))
    monkeypatch.chdir(tmp_path)

    assert keepwell("capture", "--from", "conversations.json").code == 0
    assert prompts(keepwell) == [ASKED]
    assert "repository" in keepwell("capture").err


def test_a_file_that_yields_nothing_is_reported(keepwell, tmp_path):
    file = write_lines(tmp_path / "new-format.jsonl", [{"speaker": "person", "said": ASKED}])

    done = keepwell("capture", "--from", file)

    assert (done.code, f"{file}: It is in no format" in done.err) == (1, True)


def test_history_is_searched_by_meaning_and_apart_from_entries(keepwell, checkout, home, ana):
    checkout.commit("Preheat the oven before the first batch")
    Claude(home, checkout.root).ask(ASKED, SAID).ask("Which flour do we buy?", "Rye, from the mill.")
    keepwell("capture")

    found = keepwell.json("search", "--history", "how often is a failed credit card charge tried again?")
    assert (found["verdict"], found["history"][0]["prompt"]) == ("answered", ASKED)
    assert "Nothing relevant" in keepwell("search", "--history", "quantum chromodynamics lecture").out
    assert "Preheat" in keepwell("search", "--history", "oven").out
    with Memory(url=ana.server.url, key=ana.key, scope=ana.scope_id) as memory:
        hit = memory.search("flour", history=True, where={"client": "claude"})[0]
        assert (hit.text, hit.metadata["kind"]) == ("Which flour do we buy?\n\nRye, from the mill.", "exchange")
        assert (memory.search("flour"), list(memory.list())) == ([], [])
    (hit,) = ana.mcp.keepwell_history(question="flour", limit=1)["hits"]
    assert ana.mcp.keepwell_history(record_id=hit["record_id"])["answer"] == hit["excerpt"] == "Rye, from the mill."


def test_nothing_private_secret_or_forgotten_is_in_the_data_folder(unconnected, checkout, home, tmp_path):
    token = "ghp_" + "".join(random.Random(1).choices(string.ascii_letters + string.digits, k=36))
    checkout.commit(f"Rotate the deploy token {token}")
    talk = Claude(home, checkout.root).ask(f"Deploy with {token} <private>zanzibar</private>", f"I used {token}.")
    talk.edit("deploy.py", f"TOKEN = '{token}'\n").ask("<private>All of it</private>", "It was timbuktu.")
    other = Claude(home, checkout.root).ask(f"My kathmandu diagnosis. {transcripts.RULE}", "I see.")
    unconnected("capture")

    def stored():
        return b"".join(file.read_bytes() for file in (tmp_path / "data").rglob("*") if file.is_file())

    assert b"kathmandu" in stored()
    assert unconnected.json("forget", other.id)["forgotten"] == 1
    other.ask("More about kathmandu", "Yes.").fork(home).ask("In a fork", "Yes.")
    other.file.with_name("copy.jsonl").write_bytes(other.file.read_bytes())
    unconnected("capture")

    assert b"Deploy with" in stored()
    assert [word for word in (token[4:], "zanzibar", "timbuktu", "diagnosis") if word.encode() in stored()] == []
    assert "More about kathmandu" not in prompts(unconnected)
    assert "already" in unconnected("forget", other.id).out
    assert "no conversation" in unconnected("forget", "nonesuch").err


def test_setup_turns_capture_on_unless_it_was_refused(keepwell, checkout, home):
    checkout.commit("Open the bakery")
    Claude(home, checkout.root).ask(ASKED, SAID)
    keepwell("setup", "--yes", "--no-capture")
    assert history(keepwell) == []

    assert "Capture is off" in keepwell("setup", "--yes").out
    assert history(keepwell) == []

    assert "Capture this repository" in keepwell("setup", "--yes", "--capture").out
    assert prompts(keepwell) == [ASKED]
    assert "nothing to change" in keepwell("setup", "--yes").out
    keepwell("capture", "--off")
    assert "nothing to change" in keepwell("setup", "--yes").out


def test_what_a_fork_has_copied_belongs_to_the_original_even_under_new_ids(keepwell, checkout, home):
    talk, fork = Claude(home, checkout.root).ask(ASKED), Claude(home, checkout.root)
    original = {"sessionId": talk.id, "messageUuid": json.loads(talk.file.read_text())["uuid"]}
    fork.add("user", ASKED, forkedFrom=original).say(SAID).ask("In the fork")
    talk.say(SAID)

    keepwell("capture")

    assert sorted((each["prompt"], each["conversation"]) for each in history(keepwell)) == [
        ("In the fork", fork.id),
        (ASKED, talk.id),
    ]


def test_an_odd_time_folder_or_file_name_keeps_nothing_out(keepwell, checkout, home):
    checkout.git("commit", "--allow-empty", "--date=@40000000000 +0000", "-m", "Open the bakery")
    talk = Claude(home, checkout.root).ask(transcripts.RULE).edit("odd\x7f.py", "value = compute(1, 2)\n")
    for odd in ({"timestamp": "1969-01-01T00:00:00Z"}, {"timestamp": "9999-01-01T00:00:00Z"}, {"cwd": 5}):
        talk.add("user", str(odd), **odd)

    assert keepwell.json("capture")["added"] == 5


@pytest.mark.parametrize("choice", ["--off", "--no-commits"])
def test_reading_an_export_leaves_the_repositorys_choice_alone(keepwell, checkout, tmp_path, choice):
    checkout.commit("Open the bakery")
    (export := tmp_path / "conversations.json").write_text(json.dumps(transcripts.chatgpt_export(ASKED, SAID)))
    keepwell("capture", choice)

    keepwell("capture", "--from", export)

    assert [each["kind"] for each in history(keepwell)] == ["exchange"]
    assert ("Capture is off" in keepwell("doctor").out) == (choice == "--off")


@pytest.mark.parametrize(("ours", "theirs"), [("商店", "日记"), ("a-b", "a_b"), ("a-b", "a/b"), ("shop", "shop商店")])
def test_a_folder_of_cursors_that_fits_two_projects_counts_only_if_it_names_its_own(
    keepwell, home, tmp_path, monkeypatch, ours, theirs
):
    ours, theirs = (Checkout(tmp_path / "work" / name).root for name in (ours, theirs))
    project = home / ".cursor/projects" / re.sub(r"[^A-Za-z0-9]+", "-", str(theirs)).strip("-")
    write_lines(project / "agent-transcripts/c.jsonl", transcripts.cursor_lines(ASKED, SAID))
    monkeypatch.chdir(ours)

    def found(trusted):
        if trusted:
            (project / ".workspace-trusted").write_text(json.dumps({"workspacePath": str(trusted)}))
        return keepwell.json("capture", "--dry-run")["exchanges"]

    assert [found(None), found(theirs), found(ours)] == [0, 0, 1]


def test_a_project_whose_folder_claude_code_names_like_ours_stays_out(keepwell, checkout, home, tmp_path):
    gone = tmp_path / "Bakery"
    Claude(home, gone).ask(ASKED, SAID)

    assert keepwell.json("capture", "--dry-run")["exchanges"] == 0


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's accounts of memory")
def test_small_inputs_that_are_made_to_be_costly_are_not(unconnected, checkout, home, tmp_path):
    def cost(file):
        return capped("capture", "--dry-run", "--from", file)

    plain = cost(Claude(home, checkout.root).ask(ASKED, SAID).file)
    for name in ("deep.json", "deep.jsonl"):
        (tmp_path / name).write_text("[" * 400_000)
        nested = cost(tmp_path / name)
        assert (nested.code, name in nested.output, nested.is_close_to(plain)) == (1, True, True), nested
