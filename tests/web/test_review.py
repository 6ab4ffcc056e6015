"""The Review page, used by its buttons."""

import re
import time
from html import unescape

import pytest

from keepwell.domain.dates import DAY
from keepwell.domain.entries import Content
from keepwell.operations.entries import attachments, code_anchors, saving
from keepwell.operations.history import proposals
from keepwell.operations.retrieval import searching
from tests.support.transcripts import RULE, captured
from tests.support.visitors import signed_in, words

pytestmark = pytest.mark.one_database


def remember(ana, text, idle_days=0, **fields):
    stamps = dict.fromkeys(["created_at", "updated_at"], time.time() - idle_days * DAY)
    draft = saving.Draft(Content(text=text, event_date=ana.caller.today, **fields), columns=stamps)
    return saving.save(ana.scope, draft, deduplicate=False, hint=False).id


def click(http, label, page="review"):
    (form,) = [each for each in http.get(page).text.split("<form") if f'aria-label="{label}' in unescape(each)]
    action = http.base_url.join(re.search(r'action="([^"]+)"', form)[1])
    sent = dict(re.findall(r'name="(\w+)" value="([^"]*)"', form.partition("</form>")[0]))
    return words(http.post(action, data=sent, follow_redirects=True))


def test_the_winner_of_a_conflict_replaces_the_loser_and_a_dismissed_one_stays_away(ana, http):
    old, new = (remember(ana, text, kind="fact", key=key) for text, key in (("80", "port"), ("443", "Port")))
    tea, coffee = remember(ana, "Tea"), remember(ana, "Coffee")
    http.post(f"entries/{tea}/relations", data={"relation": "contradicts", "target": coffee})
    assert "Conflicts 1" in click(http, "Keep this one: Port")
    assert "Nothing to review" in click(http, "Both are true: Tea")
    assert [ana.get(id)["obsolete"] for id in (old, new, tea, coffee)] == [True, False, False, False]


def test_duplicates_merge_without_losing_tags(ana, http, monkeypatch):
    monkeypatch.setattr("keepwell.operations.curation.review.LOOSELY_COMPARED", 2)
    copy, kept = remember(ana, "Lunch at noon", tags=("food",)), remember(ana, "Lunch at noon")
    remember(ana, "By the door", key="desk"), remember(ana, "by the door.", key="Desk")
    remember(ana, "Went running"), remember(ana, "went  running")
    assert "Duplicates 2" in click(http, "Keep apart: went running")
    click(http, "Merge: Lunch")
    assert "Nothing to review" in click(http, "Merge: Desk")
    assert (ana.get(kept)["entry_text"], ana.get(kept)["tags"]) == ("Lunch at noon", ["food"])
    assert searching.get_entry(ana.scope, copy).archived_at
    for entries in ("", "x y", f"{kept} {kept}"):
        assert http.post("review/merge", data={"entries": entries}).status_code == 400
    assert http.post("review/merge", data={"entries": f"{copy} {kept}"}).status_code == 409


def test_two_notes_that_give_one_key_opposite_texts_are_a_conflict_and_no_copies(ana, http):
    for text in ("Deploys on Friday are fine", "Never deploy on Friday"):
        remember(ana, text, key="friday")
    page = words(http.get("review"))
    assert re.search("Conflicts 1.*Never deploy.*are fine", page)
    assert ("Duplicates" in page, "Merge" in page) == (False, False)


@pytest.mark.parametrize("in_text", [False, True])
def test_one_text_under_two_titles_is_a_duplicate_and_no_replacement(ana, http, monkeypatch, in_text):
    monkeypatch.setattr("keepwell.operations.curation.review.LOOSELY_COMPARED", 2 * in_text)
    text = "Spot quotes are valid for 48 hours."
    for title in ("Quotes", "Spot prices"):
        kept = remember(ana, f"# {title}\n\n{text}") if in_text else remember(ana, text, given_title=title)
    page = words(http.get("review"))
    assert re.search(r"Duplicates 1.*Spot prices.*1 copy: #\d+ Quotes", page)
    assert "May have been replaced" not in page
    assert "Nothing to review" in click(http, "Merge")
    assert ana.get(kept)["entry_text"].count(text) == 1


def test_a_proposal_that_is_reworded_to_blanks_is_refused(ana, http):
    captured(ana.scope, RULE)
    refused = http.post(f"review/proposals/{proposals.waiting(ana.scope, 1)[0].id}/accept", data={"text": " \r\n"})
    assert (refused.status_code, "Must not be empty" in words(refused), ana.search()["entries"]) == (400, True, [])


def test_a_fading_entry_is_kept_or_archived_and_comes_back(ana, http):
    kept, _ = remember(ana, "Useful", idle_days=40), remember(ana, "Dusty", idle_days=40)
    remember(ana, "Lasting", idle_days=40, static=True), remember(ana, "Recent", idle_days=20)
    assert "Fading 1" in click(http, "Keep: Useful")
    assert searching.get_entry(ana.scope, kept).importance == 0.56
    assert "Nothing to review" in click(http, "Archive: Dusty")
    assert ana.search()["total_matches"] == 3
    click(http, "Bring back: Dusty", "archived")
    assert ana.search()["total_matches"] == 4


def test_a_stale_entry_warns_everywhere_until_it_is_confirmed_or_replaced(ana, http):
    confirmed, replaced = ana.save("Retry thrice"), ana.save("Retry never")
    for entry in (confirmed, replaced):
        code_anchors.mark_stale(ana.scope, entry, "Its lines changed", ())
    search = f"{ana.server.url}/scopes/{ana.scope_id}?q=retry&obsolete=1"

    def warnings():
        return [http.get(page).text.count("Its lines changed") for page in (search, "review", f"entries/{replaced}")]

    assert warnings() == [2, 2, 2]
    click(http, "It is still true: Retry thrice")
    assert warnings() == [1, 1, 2]
    http.post("new", data={"text": "Retry once", "replaces": replaced})
    assert warnings() == [0, 0, 0]


def test_a_stale_tab_cannot_reverse_a_decision_or_settle_an_edited_entry(ana, http):
    a, b, c, d = (remember(ana, text, kind="fact", key=key) for key in ("one", "two") for text in "AB")
    http.post("review/prefer", data={"entries": f"{a} {b}", "versions": "1 1"})
    ana.call("update_entry", entry_id=d, entry_text="Changed")
    for path, pair in (("prefer", f"{b} {a}"), ("apart", f"{a} {b}"), ("prefer", f"{c} {d}"), ("merge", f"{c} {d}")):
        assert http.post(f"review/{path}", data={"entries": pair, "versions": "1 1"}).status_code == 409
    assert [ana.get(id)["obsolete"] for id in (a, b, c, d)] == [False, True, False, False]


def test_a_dismissed_conflict_returns_after_an_edit_of_the_text_or_an_undo(ana, http):
    one, _ = (remember(ana, text, kind="fact", key="port") for text in ("80", "443"))
    click(http, "Both are true")
    ana.call("update_entry", entry_id=one, add_tags=["web"])
    assert "Conflicts 1" in click(http, "Review again")
    assert "Nothing to review" in click(http, "Both are true")
    ana.call("update_entry", entry_id=one, entry_text="80, and never 443")
    assert "Conflicts 1" in words(http.get("review"))


def test_keeping_three_duplicates_apart_settles_every_pair(ana, http):
    for _ in range(3):
        remember(ana, "Standup is at nine")
    assert "Nothing to review" in click(http, "Keep apart")


def test_a_conflict_shows_where_two_long_facts_differ(ana, http):
    for ending in ("thirty", "sixty"):
        remember(
            ana, "The gateway waits for a reply. " * 12 + f"It gives up after {ending} seconds.", kind="fact", key="k"
        )
    page = http.get("review").text
    assert ("<mark>thirty</mark>" in page, "<mark>sixty</mark>" in page) == (True, True)


def test_a_merge_hands_over_attachments_and_a_copy_that_is_brought_back_is_found(ana, http):
    copy, survivor = remember(ana, "The quay closes at six"), remember(ana, "The quay closes at six")
    attachments.attach(ana.scope, copy, "hours.txt", b"six")
    click(http, "Merge")
    assert [[file["name"] for file in ana.get(id)["attachments"]] for id in (survivor, copy)] == [["hours.txt"], []]
    assert "still obsolete" not in click(http, "Bring back", "archived")
    assert {entry["id"] for entry in ana.search("quay")["entries"]} == {copy, survivor}


def test_a_writer_is_offered_every_way_to_settle_a_colleagues_entries(ana, luis):
    ana.share_with(luis, "writer")
    for text, key in (("80", "port"), ("443", "port"), ("Twice", None), ("Twice", None)):
        hers = remember(ana, text, kind="fact", key=key)
    code_anchors.mark_stale(ana.scope, hers, "It changed", ())
    page = signed_in(luis).get(f"/scopes/{ana.scope_id}/review").text
    assert set(re.findall(r'action="[^"]*/review/(\w+)"', page)) == {"confirm", "apart", "prefer", "merge"}
    assert "?replaces=" in page


def test_a_change_is_replaced_or_dismissed_and_a_dismissed_one_leaves_the_hits_too(ana, http):
    old, new = (remember(ana, f"Spot quotes are valid for {hours} hours") for hours in (48, 24))

    def flagged():
        return [entry["id"] for entry in ana.search("spot quotes")["entries"] if entry["maybe_replaced_by"]]

    assert flagged() == [old]
    assert f"May be replaced by #{new}" in words(http.post("ask", data={"question": "spot quotes"}))
    assert "Nothing to review" in click(http, "Dismiss: Spot")
    assert flagged() == []
    assert http.post("review/prefer", data={"entries": f"{new} {old}", "versions": "1 1"}).status_code == 409
    assert "May have been replaced 1" in click(http, "Review again")
    assert "Nothing to review" in click(http, "Replace: Spot")
    assert ana.get(old)["replaced_by"] == new


def test_a_writer_may_settle_a_change_to_a_colleagues_entry(ana, luis):
    old, new = (remember(ana, f"Spot quotes are valid for {hours} hours") for hours in (48, 24))
    ana.share_with(luis, "writer")
    http, review = signed_in(luis), f"/scopes/{ana.scope_id}/review"
    page = http.get(review).text
    assert ('aria-label="Dismiss' in page, 'aria-label="Replace' in page) == (True, True)
    http.post(f"{review}/prefer", data={"entries": f"{new} {old}"})
    assert ana.get(old)["replaced_by"] == new
