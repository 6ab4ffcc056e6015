"""Proposals wait in Review, and only a person's word makes one an entry."""

import pytest

from keepwell.operations.history import proposals
from tests.support.transcripts import RULE, Claude, captured
from tests.support.visitors import signed_in, words

pytestmark = pytest.mark.one_database


def waiting(keepwell):
    return keepwell.json("review")["proposals"]


def test_accepting_makes_an_entry_that_is_anchored_to_the_edited_lines(keepwell, checkout, home):
    checkout.commit("Start", {"tests.py": "import db\n"})
    talk = Claude(home, checkout.root).ask(f"Fix the tests. {RULE}")
    talk.edit("tests.py", "import db\nURL = db.staging()\ndb.migrate(URL)\n").say("Done.")
    keepwell("capture")
    (proposal,) = waiting(keepwell)
    assert (proposal["quote"], proposal["source"]["conversation"]) == (RULE, talk.id)
    assert (RULE in keepwell("review").out, keepwell.json("list")["entries"]) == (True, [])

    (entry,) = keepwell.json("review", "accept", proposal["id"])["entries"]

    assert (entry["text"], [ref["value"] for ref in entry["refs"]]) == (RULE, ["tests.py:2-3"])
    assert [each["id"] for each in keepwell.json("why", "tests.py:2")["entries"]] == [entry["id"]]
    assert "not waiting" in keepwell("review", "accept", proposal["id"]).err
    checkout.write("tests.py", "import db\nURL = db.production()\ndb.migrate(URL)\n")
    assert keepwell("check").code == 1


def test_a_dismissed_proposal_stays_away(keepwell, checkout, home):
    talk = Claude(home, checkout.root).ask(RULE, "Noted.")
    keepwell("capture")

    keepwell("review", "dismiss", waiting(keepwell)[0]["id"])
    talk.say("Truly noted.")
    Claude(home, checkout.root).ask(RULE.replace(", always", " always"), "Noted again.")
    keepwell("capture")

    assert waiting(keepwell) == []


def test_what_an_entry_says_already_is_not_proposed(ana):
    ana.save(f"# Migration tests\n\n{RULE}")
    captured(ana.scope, RULE)

    assert proposals.waiting(ana.scope, 5) == []


def test_the_prompt_lets_an_assistant_word_a_proposal(ana):
    captured(ana.scope, RULE)
    call = {"jsonrpc": "2.0", "id": 1, "method": "prompts/get", "params": {"name": "word_proposals"}}
    (message,) = ana.http.post("/mcp", json=call).json()["result"]["messages"]
    (found,) = proposals.waiting(ana.scope, 5)
    assert (RULE in message["content"]["text"], f'"proposal": {found.id}' in message["content"]["text"]) == (True, True)

    saved = ana.mcp.keepwell_save(text="# Migration tests use staging", proposal=found.id, tags=["db"])

    assert (ana.get(saved["entry_id"])["tags"], proposals.waiting(ana.scope, 5)) == ([found.proposal.kind, "db"], [])


def test_the_page_accepts_in_other_words_and_tells_a_stale_tab(ana):
    captured(ana.scope, RULE)
    http, page = signed_in(ana), f"/scopes/{ana.scope_id}/review"
    address = f"{page}/proposals/{proposals.waiting(ana.scope, 1)[0].id}"
    assert RULE in words(http.get(page))

    assert http.post(f"{address}/accept", data={"text": "Tests migrate staging."}).status_code == 303

    assert [entry["entry_text"] for entry in ana.search()["entries"]] == ["Tests migrate staging."]
    for action in ("accept", "dismiss"):
        assert "settled meanwhile" in words(http.post(f"{address}/{action}"))


def test_the_terminal_lists_and_settles_the_other_findings(keepwell):
    old = keepwell.add("Browser tests run on Cypress.", "--date", "2026-03-02")
    saved = keepwell("add", "Dropped Cypress; browser tests now run on Playwright.")
    twins = [keepwell.add("Ovens are cleaned on Sundays.", "--date", f"2026-01-0{day}") for day in (1, 2)]
    found = keepwell.json("review")
    ((_, new),) = found["changes"]
    assert f"keepwell review prefer {new['id']} {old}" in saved.out
    assert f"May have been replaced by #{new['id']}" in keepwell("search", "what do browser tests run on?").out
    assert f"keepwell review merge {found['duplicates'][0][0]['id']}" in keepwell("review").out

    keepwell("review", "PREFER", f"#{new['id']},{old}")
    keepwell("review", "merge", *twins)

    assert "nothing to review" in keepwell("review").out
    assert {entry["id"] for entry in keepwell.json("list")["entries"]} == {new["id"], twins[0]}
