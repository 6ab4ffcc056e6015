"""Who sees history, where it never shows, and how long it stays."""

import time

import pytest

from keepwell.domain.dates import DAY
from keepwell.operations import housekeeping
from keepwell.operations.core import events, quotas
from keepwell.operations.history import forgetting, privacy, proposals, reading
from keepwell.operations.identity import membership, profiles, scopes
from keepwell.operations.transfer import brains
from keepwell.storage.identity import scope_rows
from tests.support.clock import travel
from tests.support.transcripts import RULE, captured, committed, with_edit
from tests.support.visitors import PASSWORD, signed_in, words

HISTORY = "/api/keepwell/history"


def texts(person, scope_id):
    found = person.http.get(HISTORY, params={"scope": scope_id}).json()["history"]
    return [record.get("prompt") or record["text"] for record in found]


def searched(person, scope_id, question):
    found = person.http.post(f"{HISTORY}/search", json={"scope": scope_id, "question": question}).json()
    return [hit.get("prompt") or hit["text"] for hit in found["history"] if not hit["related"]]


@pytest.fixture
def his(ana, luis):
    """Luis's access to Ana's scope."""
    ana.share_with(luis, "writer")
    return luis.caller.scope(ana.scope_id).for_writing()


def test_an_exchange_is_its_authors_alone_until_it_is_shared(ana, luis, his):
    shared = captured(his, "Why rye?", **with_edit("flour.py"))
    captured(his, "Why spelt?")
    committed(his, "Buy more rye")
    assert texts(ana, his.id) == searched(ana, his.id, "rye") == ["Buy more rye"]

    for _ in range(2):
        luis.http.post(f"{HISTORY}/share", json={"scope": his.id, "record_id": shared}).raise_for_status()

    assert texts(ana, his.id) == ["Buy more rye", "Why rye?"]
    assert texts(luis, his.id) == ["Buy more rye", "Why spelt?", "Why rye?"]
    for person in (ana, luis):
        scope = person.caller.scope(his.id)
        assert sorted(searched(person, his.id, "rye")) == ["Buy more rye", "Why rye?"]
        assert len(reading.edits_to(scope, ["flour.py"], None)) == 1
    assert [record.said.prompt for record in reading.conversation(ana.scope, "talk-1")] == ["Why rye?"]
    assert ana.http.post(f"{HISTORY}/forget", json={"scope": his.id, "conversation": "talk-1"}).status_code == 404

    privacy.unshare(ana.scope, reading.conversation(ana.scope, "talk-1")[0].id)
    assert (texts(ana, his.id), len(texts(luis, his.id))) == (["Buy more rye"], 3)


def test_forgetting_takes_the_shared_copy_and_the_proposals_along(ana, his):
    privacy.share(his, captured(his, RULE))
    assert (len(proposals.waiting(his, 5)), proposals.waiting(ana.scope, 5)) == (1, [])

    forgetting.forget(his, "talk-1")

    assert (texts(ana, his.id), proposals.waiting(his, 5)) == ([], [])


def test_what_a_shared_exchange_gains_stays_private_and_its_author_is_told(ana, luis, his):
    def state():
        (record,) = luis.http.get(HISTORY, params={"scope": his.id}).json()["history"]
        return record["shared"], record["partly_shared"], reading.latest(ana.scope, 5)[0].said.answer

    privacy.share(his, record_id := captured(his, "Why rye?", "It keeps.", key="k"))
    captured(his, "Why rye?", "It keeps. It is cheap.", key="k")
    assert state() == (False, True, "It keeps.")

    privacy.share(his, record_id)
    assert state() == (True, False, "It keeps. It is cheap.")


def test_a_member_who_was_demoted_can_still_unshare_erase_and_forget(ana, luis, his):
    ids = [captured(his, prompt) for prompt in ("Why rye?", "Why spelt?", "Why oats?")]
    for record_id in ids:
        privacy.share(his, record_id)
    membership.set_role(ana.scope, luis.caller.user.id, "reader")

    def post(route, key=luis.key, **arguments):
        return luis.http_with(key).post(f"{HISTORY}/{route}", json={"scope": his.id, **arguments}).status_code

    assert post("forget", luis.add_key(write=False), conversation="talk-1") == 403
    assert (post("share", record_id=ids[0], shared=False), post("share", record_id=ids[0])) == (200, 403)
    assert (post("erase", record_id=ids[1]), texts(ana, his.id)) == (200, ["Why oats?"])
    assert (post("forget", conversation="talk-1"), texts(ana, his.id), texts(luis, his.id)) == (200, [], [])


def test_forgetting_reaches_every_scope_that_holds_the_conversation(ana):
    other = ana.caller.scope(ana.add_scope("Other")).for_writing()
    for scope in (ana.scope, other):
        captured(scope, "Why rye?", key="k")

    assert forgetting.forget(ana.caller.personal_scope(), "talk-1").exchanges == 1
    assert texts(ana, ana.scope_id) == texts(ana, other.id) == []


def test_a_commit_is_its_authors_alone_until_it_is_pushed(ana, luis, his):
    commit = {"key": "k", "at": 1_790_000_000.0}
    message = "Use the staging database instead of production, because migration tests drop tables."
    committed(his, message, pushed=False, **commit)
    assert (texts(ana, his.id), texts(luis, his.id)) == ([], [message])
    proposals.dismiss(his, proposals.waiting(his, 5)[0].id)

    committed(his, message, **commit)
    assert texts(ana, his.id) == texts(luis, his.id) == [message]
    assert proposals.waiting(his, 5) == []

    assert committed(his, message, pushed=False, commit="rebased", **commit)["unchanged"] == 1
    assert texts(ana, his.id) == texts(luis, his.id) == [message]


def test_an_erased_commit_is_captured_by_nobody_again(ana, luis, his):
    committed(ana.scope, "The token is in the oven", key="k")
    (record,) = reading.latest(his, 5)
    assert luis.http.post(f"{HISTORY}/erase", json={"scope": his.id, "record_id": record.id}).status_code == 403

    forgetting.erase(ana.scope, record.id)

    for pushed in (True, False):
        assert committed(his, "The token is in the oven", key="k", pushed=pushed)["forgotten"] == 1
    assert texts(ana, his.id) == texts(luis, his.id) == []


@pytest.mark.parametrize(
    "opening", ['<private reason="hr">', "<PRIVATE\n  why='pay' >", "<private >", '<private why="pay < 100k">']
)
def test_a_private_tag_may_have_attributes(ana, opening):
    captured(ana.scope, f"Draft the offer {opening}salary is 90k</private> for the <privateer>")

    assert texts(ana, ana.scope_id) == ["Draft the offer  for the <privateer>"]


def test_history_is_in_no_count_quota_or_changelog(person):
    ana = person("Ana", plan="free")
    before = quotas.usage(ana.caller).used | {"interactions": 0}
    captured(ana.scope, "Why rye?")
    committed(ana.scope, "Buy more rye")

    assert quotas.usage(ana.caller).used | {"interactions": 0} == before
    assert (ana.search("rye")["entries"], ana.search()["total_candidates"]) == ([], 0)
    assert len(ana.caller.scopes()) == 2
    for store in ana.scope.history_stores():
        assert events.changelog(store, 5) == events.changelog(ana.scope, 5) == []
        assert ana.http.get("/api/keepwell/entries", params={"scope": store.id}).status_code == 404


def test_retention_removes_what_is_old_and_keeps_it_out(ana, luis, his):
    def send(age):
        record = {
            "kind": "exchange",
            "key": age,
            "at": time.time() - age * DAY,
            "prompt": f"{age} days",
            "conversation": "c",
        }
        return luis.http.post(HISTORY, json={"scope": his.id, "records": [record | {"key": str(age)}]}).json()

    assert [send(age)["added"] for age in (40, 20)] == [1, 1]
    assert luis.http.post(f"{HISTORY}/retention", json={"scope": his.id, "days": 30}).status_code == 403

    ana.http.post(f"{HISTORY}/retention", json={"scope": his.id, "days": 30}).raise_for_status()

    assert (send(40)["expired"], texts(luis, his.id)) == (1, ["20 days"])
    with travel(time.time() + 12 * DAY):
        housekeeping.sweep(ana.server.runtime)
    assert texts(luis, his.id) == []


@pytest.mark.parametrize("ending", ["leaves", "purge", "scope", "his account"])
def test_private_history_does_not_outlive_its_place(ana, luis, his, ending):
    captured(his, "Why rye?")
    (store,) = his.history_stores()
    if ending == "his account":
        signed_in(luis)
        profiles.delete_account(luis.caller, "::1", PASSWORD)
    else:
        {
            "leaves": lambda: membership.leave(his),
            "purge": lambda: brains.purge(ana.scope),
            "scope": lambda: scopes.delete_scope(ana.scope),
        }[ending]()

    assert reading.record_rows.count(store.db) == 0
    assert (store.id in scope_rows.all_ids(ana.server.runtime.database)) == (ending in ("leaves", "purge"))


def test_private_history_stays_when_the_scope_outlives_its_owner(ana, luis, his):
    captured(his, "Why rye?")
    signed_in(ana)
    profiles.delete_account(ana.caller, "::1", PASSWORD)
    assert texts(luis, his.id) == ["Why rye?"]


def test_pages_of_history_neither_repeat_nor_skip(ana):
    ids = [captured(ana.scope, f"Question {number}", at=1_700_000_000.25 + number // 3) for number in range(7)]
    seen, cursor = [], ""
    while cursor is not None:
        page = ana.http.get(HISTORY, params={"scope": ana.scope_id, "limit": 2, "cursor": cursor}).json()
        seen, cursor = seen + [record["id"] for record in page["history"]], page["next_cursor"]

    assert seen == ids[::-1]
    assert ana.http.get(HISTORY, params={"cursor": "nan_1"}).status_code == 400


def test_the_page_opens_a_conversation_at_the_match_and_shares_and_forgets_it(ana, luis, his):
    ids = [captured(his, f"Question {number}", "<b>Rye</b> it is." if number == 14 else "No.") for number in range(30)]
    http, hers, home = signed_in(luis), signed_in(ana), f"/scopes/{his.id}/history"

    assert f'href="{home}/{ids[14]}?q=rye&amp;at=' in http.get(home, params={"q": "rye"}).text
    opened = http.get(f"{home}/{ids[14]}")
    assert f'id="record-{ids[14]}" class="card stack record opened"' in opened.text
    assert "<b>Rye</b> it is" in words(opened)
    assert [f"Question {number} " in words(opened) for number in (3, 4, 24, 25)] == [False, True, True, False]
    assert (hers.get(f"{home}/{ids[14]}").status_code, "No history yet" in words(hers.get(home))) == (404, True)

    http.post(f"{home}/{ids[14]}/share")
    assert "Question 14" in words(hers.get(home))
    http.post(f"{home}/{ids[0]}/forget")
    assert "No history yet" in words(http.get(home))
    assert http.post(f"{home}/{ids[14]}/share").status_code == 404
