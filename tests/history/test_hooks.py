"""Hooks keep history current, and tell an assistant of it."""

import json

import pytest

from keepwell.client.capture.switch import switch_file
from keepwell.client.local import locks
from tests.support.servers import eventually
from tests.support.transcripts import RULE, Claude, captured

pytestmark = pytest.mark.one_database
ASKED, SAID = "Why do we retry card payments three times?", "The bank locks a card on its fourth failure."


@pytest.fixture
def hook(keepwell, process, checkout):
    def run(event, talk, **sent):
        done = process.run("hook", event, input=talk.hook_input(**sent))
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    yield run
    eventually(lambda: not locks.is_held(switch_file(checkout.root).with_name("keepwell-capture.lock")))


def answers(keepwell):
    return {record.get("answer", record.get("text")) for record in keepwell.json("history")["history"]}


def test_a_turn_is_captured_only_once_capture_is_on(keepwell, checkout, home, hook):
    talk = Claude(home, checkout.root).ask(ASKED, SAID)
    assert hook("turn-end", talk) == ""
    assert not list((checkout.root / ".git").glob("keepwell-*"))

    keepwell("capture")
    Claude(home, checkout.root).ask("A turn that had no hook", "Missed")
    checkout.commit("Open the bakery")
    hook("turn-end", talk.ask("And refunds?", "Once."))

    eventually(lambda: answers(keepwell) == {SAID, "Missed", "Once.", "Open the bakery"})
    hook("session-start", talk.say("Or twice."))
    eventually(lambda: "Once.\n\nOr twice." in answers(keepwell))


def test_cursor_gets_json_at_the_end_of_a_turn(checkout, home, hook):
    assert json.loads(hook("stop", Claude(home, checkout.root), workspace_roots=[str(checkout.root)])) == {}


def test_the_brief_says_where_work_on_this_branch_stopped(ana, checkout, home, hook):
    checkout.commit("Open the bakery")
    captured(
        ana.scope,
        "Add refunds",
        "Words. " * 200 + "The partial refund is still to do.",
        branch="refunds",
        client="codex",
    )
    captured(ana.scope, "Paint the shop", "It is blue.")
    checkout.git("switch", "-c", "refunds")

    brief = hook("session-start", Claude(home, checkout.root), source="compact")

    assert ('"Add refunds" Answer' in brief, "still to do" in brief, "blue" in brief) == (True, True, False)


def test_a_prompt_gets_one_past_exchange_once_and_none_of_its_own_conversation(keepwell, checkout, home, hook):
    past, question = (
        Claude(home, checkout.root).ask(ASKED, SAID).ask("run the tests", "They pass."),
        "How many times do we retry card payments?",
    )
    keepwell("capture")
    now = Claude(home, checkout.root)

    assert hook("prompt", past, prompt=question) == ""
    assert (
        hook("prompt", now, prompt="run the tests")
        == hook("prompt", now, prompt="Which colour is the shop's door?")
        == ""
    )
    assert hook("prompt", now, prompt=question).count(SAID) == 1
    assert hook("prompt", now, prompt=question.lower()) == ""


def test_ten_rounds_of_recall_and_capture_add_no_copy(keepwell, checkout, home, hook):
    keepwell.add(RULE)
    for round in range(10):
        talk, prompt = Claude(home, checkout.root), f"Which database do migration tests use, in round {round}?"
        told = hook("prompt", talk, prompt=prompt)
        assert RULE in told
        talk.add("attachment", attachment={"type": "hook_success", "content": told, "stdout": told})
        talk.ask(
            [{"type": "text", "text": f"<system-reminder>{told}</system-reminder>"}, {"type": "text", "text": prompt}]
        )
        talk.say("The one for staging.").ask(f"What is this?\n{told}", "A hook's output.")
        keepwell("capture")

    stored = keepwell.json("history")["history"]
    assert (len(stored), RULE in json.dumps(stored)) == (20, False)
    assert (len(keepwell.json("list")["entries"]), keepwell.json("review")["proposals"]) == (1, [])


def test_the_private_part_of_a_prompt_is_not_sent(keepwell, checkout, home, hook):
    keepwell.add(RULE)
    talk, question = Claude(home, checkout.root), "Which database do migration tests use?"

    assert hook("prompt", talk, prompt=f"<private> {question} </private>") == ""
    assert RULE in hook("prompt", talk, prompt=f"<private>Hello.</private> {question}")
