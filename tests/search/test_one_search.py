"""Entries, exchanges and commits in one ranking."""

import time

import pytest

from keepwell.operations.history import capturing, privacy
from tests.support.transcripts import captured, committed, with_edit

API = "/api/keepwell"
DAY = 86_400
REMARKS = "Let me start by reading the queue's files.\n\nNow I'll check how the queue is configured.\n\n"
REASON = "We chose NATS for the queue because it can replay events, which RabbitMQ could not."
WHY = "why did we choose NATS for the queue?"


def hits(person, question, **arguments):
    list(capturing.embed_all(person.caller.scope(arguments.get("scope", person.scope_id))))
    return person.call("keepwell_search", question=question, **arguments)["hits"]


def test_a_decision_beats_talk_about_it_and_each_hit_says_what_it_is(ana):
    talk = captured(ana.scope, WHY, REMARKS + REASON)
    committed(ana.scope, "Move the queue to NATS\n\nCo-Authored-By: Ana <ana@example.com>", at=time.time() - DAY)
    exchange, commit = hits(ana, WHY)
    assert (exchange["id"], exchange["kind"], exchange["excerpt"]) == (talk, "exchange", REASON)
    assert (commit["kind"], commit["title"], commit.get("excerpt")) == ("commit", "Move the queue to NATS", None)
    assert ana.call("keepwell_read", id=talk)["record"]["answer"] == REMARKS + REASON

    decision = ana.save("The queue is NATS, since its events can be replayed.")
    assert [(hit["id"], hit["kind"]) for hit in hits(ana, WHY)[:2]] == [(decision, "entry"), (talk, "exchange")]
    assert [entry["id"] for entry in ana.search(WHY)["entries"]] == [decision]
    assert not hits(ana, WHY, tags=["queue"])


def test_words_that_only_a_remark_holds_are_found_and_quoted(ana):
    captured(ana.scope, "Tidy up", "Let me look at the flaky gannet test first.\n\n" + "All is tidy now. " * 60)
    assert "gannet" in hits(ana, "gannet")[0]["excerpt"]


def test_a_member_finds_only_what_is_shared_and_its_author_finds_it_once(ana, luis):
    ana.share_with(luis, "reader")
    talk = captured(ana.scope, WHY, REASON)
    assert not hits(luis, WHY, scope=ana.scope_id)
    privacy.share(ana.scope, talk)
    assert [hit["excerpt"] for hit in hits(luis, WHY, scope=ana.scope_id)] == [REASON]
    assert [hit["id"] for hit in hits(ana, WHY)] == [talk]


@pytest.mark.parametrize(("seconds", "places"), [(120, 1), (2 * DAY, 2)])
def test_a_commit_and_the_exchange_that_made_it_take_one_place(ana, seconds, places):
    captured(ana.scope, "Move the queue to NATS", REASON, at=1.7e9, **with_edit("queue.py"))
    committed(ana.scope, "Move the queue to NATS", at=1.7e9 + seconds, files=("queue.py",))
    found = hits(ana, WHY)
    assert len(found) == places
    assert [hit["commit"] for hit in found if "commit" in hit] == ["abc1234abc12"]


def test_work_that_was_reversed_comes_after_what_reversed_it(ana):
    subject = "Cache the price list in Redis"
    committed(ana.scope, f'Revert "{subject}"\n\nStale prices reached customers.', at=1.7e9 + 600, commit="b" * 40)
    committed(ana.scope, subject, at=1.7e9, commit="a" * 40)
    revert, original = hits(ana, "do we cache the price list in Redis?")
    assert (revert["commit"][0], original["maybe_replaced_by"]) == ("b", revert["id"])


def test_the_hook_offers_a_commit_for_real_work_and_nothing_for_a_routine_order(ana):
    captured(ana.scope, "commit this and push it", "Committed and pushed.")
    committed(ana.scope, "Turn off HTTP keep-alive\n\nThe CDN closes idle connections in the middle of a push.")
    list(capturing.embed_all(ana.scope))

    def offered(prompt):
        return ana.http.post(f"{API}/recall", json={"prompt": prompt, "conversation": "now"}).json()["text"]

    assert "The CDN closes idle" in offered("Turn HTTP keep-alive back on to reuse idle connections")
    assert not offered("commit this and push it")
