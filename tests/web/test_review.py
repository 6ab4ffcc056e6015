"""The Review page, used by its buttons."""

import re
import time
from html import unescape

from keepwell.domain.dates import DAY
from keepwell.domain.entries import Content
from keepwell.operations.entries import code_anchors, saving
from keepwell.operations.retrieval import searching
from tests.support.visitors import words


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


def test_duplicates_merge_without_losing_tags_or_text(ana, http, monkeypatch):
    monkeypatch.setattr("keepwell.operations.curation.review.LOOSELY_COMPARED", 2)
    copy, kept = remember(ana, "Lunch at noon", tags=("food",)), remember(ana, "Lunch at noon")
    _, joined = (remember(ana, text, key="desk") for text in ("By the door", "Second floor"))
    remember(ana, "Went running"), remember(ana, "went  running")
    assert "Duplicates 2" in click(http, "Keep apart: went running")
    click(http, "Merge: Lunch")
    assert "Nothing to review" in click(http, "Merge: desk")
    assert (ana.get(kept)["entry_text"], ana.get(kept)["tags"]) == ("Lunch at noon", ["food"])
    assert ana.get(joined)["entry_text"] == "Second floor\n\n---\n\nBy the door"
    assert searching.get_entry(ana.scope, copy).archived_at
    for entries in ("", "x y", f"{kept} {kept}", f"{copy} {kept}"):
        assert http.post("review/merge", data={"entries": entries}).status_code == 409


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
