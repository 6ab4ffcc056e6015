"""`keepwell login`, and a newcomer's way from a clone to the team's memory and out again."""

import re
import subprocess
import time
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from keepwell.operations.identity import groups
from tests.cli.conftest import home
from tests.organisation.conftest import logged, through_provider
from tests.support.browsers import press
from tests.support.checkout import Checkout
from tests.support.clock import travel
from tests.support.servers import Installation
from tests.support.transcripts import Claude
from tests.support.visitors import signed_in, visitor, words

__all__ = ["home"]

GRANT = "urn:ietf:params:oauth:grant-type:device_code"


@pytest.fixture
def laptop(home, tmp_path):
    return Installation(tmp_path / "laptop", SSH_CONNECTION="over SSH", BROWSER="")


@contextmanager
def waiting(laptop, *arguments, cwd=None, typed=""):
    """Run a command, and yield the link that it waits on. It must then succeed."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(**laptop.command(arguments, {}), cwd=cwd, text=True, **pipes) as process:
        try:
            process.stdin.write(typed)
            process.stdin.close()
            yield next(found[0] for line in process.stdout if (found := re.search(r"http\S+code=\S+", line)))
            rest = process.stdout.read()
            assert process.wait() == 0, rest
        finally:
            process.kill()


def test_a_newcomer_goes_from_a_clone_to_a_recalled_decision_and_through_offboarding(
    provider, page, lead, laptop, home, tmp_path
):
    server, team = provider.server, f"developers of {lead.email}"
    lead.save("# Retry payments\n\nA failed payment is retried three times, and then a person looks at it.")
    groups.set_role(lead.scope, groups.create(lead.caller, team, from_provider=True), "writer")
    Checkout(tmp_path / "origin").commit(
        "Start", {".keepwell.toml": f'server = "{server.url}"\nscope = "{lead.scope_id}"\n'}
    )
    subprocess.run(["git", "clone", "-q", tmp_path / "origin", clone := tmp_path / "shop"], check=True)
    Claude(home, clone).ask("Is Kathmandu a good name for the queue?", "It is.")
    email = f"{(subject := provider.person(groups=[team]))}@example.com"

    with waiting(laptop, "setup", cwd=clone, typed="y\ny\n") as link:
        page.goto(link)
        through_provider(page, subject)
        press(page, "Allow")
        expect(page.get_by_role("status")).to_contain_text("The terminal is signed in")

    def recalled():
        return laptop.run(
            "hook", "prompt", cwd=clone, input='{"prompt": "How often is a failed payment retried?"}'
        ).stdout

    assert "three times" in recalled()
    assert laptop.run("add", "Refunds need two approvals.", cwd=clone).returncode == 0
    assert "Kathmandu" in laptop.run("history", cwd=clone).stdout

    operator = Installation(server.runtime.settings.data_dir)
    operator.admin("disable-user", email)
    assert "three times" not in recalled()
    assert "disabled" in laptop.run("search", "payments", cwd=clone).stderr
    page.goto("/scopes")
    page.wait_for_url("**/login")

    operator.admin("remove-user", email)
    assert not any(b"Kathmandu" in file.read_bytes() for file in operator.data_dir.rglob("*") if file.is_file())
    assert lead.search("refunds")["entries"][0]["entry_text"] == "Refunds need two approvals."
    story = {row.action for row in logged(server, person=email)}
    assert story >= {"signin.succeeded", "member.added", "key.created", "account.disabled", "account.removed"}


@pytest.mark.one_database
def test_logging_out_revokes_the_key_that_logging_in_made(server, ana, laptop):
    http = signed_in(ana)
    with waiting(laptop, "login", f"{server.url}/mcp") as link:
        typed = link.rpartition("=")[2].lower().replace("-", " ")
        assert link.rpartition("=")[2] in words(http.get("/terminal", params={"code": typed}))
        http.post("/terminal", data={"code": typed, "decision": "allow"})
    assert "keepwell login on" in words(http.get("/api-keys"))

    assert "Signed out" in laptop.run("logout").stdout
    assert "keepwell login on" not in words(http.get("/api-keys"))


def test_a_terminal_gets_one_key_and_only_if_it_is_approved_in_time(server, ana):
    http, terminal = signed_in(ana), visitor(server)
    allowed, denied, late = (terminal.post("/device_authorization", data={"name": "<b>"}).json() for _ in range(3))

    def outcome(started):
        return (
            terminal.post("/token", data={"grant_type": GRANT, "device_code": started["device_code"]})
            .json()
            .get("error")
        )

    assert outcome(allowed) == "authorization_pending"
    for started, decision in ((allowed, "allow"), (denied, "deny"), (denied, "allow"), (late, "allow")):
        http.post("/terminal", data={"code": started["user_code"], "decision": decision})
    assert [outcome(each) for each in (allowed, allowed, denied)] == [None, "expired_token", "access_denied"]
    with travel(time.time() + 601):
        assert outcome(late) == "expired_token"
    assert [http.get("/terminal?code=BBBB-BBBB").status_code for _ in range(10)][-2:] == [400, 429]
