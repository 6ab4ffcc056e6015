"""Which pairs of entries count as a fact that changed."""

from datetime import timedelta

import pytest

from tests.search.memory import TODAY

EARLIER = TODAY - timedelta(21)
CYPRESS = "Browser tests run on Cypress."


def flags(memory, question, **conditions):
    return [(hit.id, hit.maybe_replaced_by) for hit in memory.search(question, **conditions).hits]


@pytest.mark.parametrize("day", [EARLIER, TODAY])
@pytest.mark.parametrize(
    "later", ["Browser tests run on Playwright.", "Dropped Cypress; the end-to-end suite is now Playwright."]
)
def test_the_later_entry_comes_first_with_or_without_a_word_of_change(memory, later, day):
    old, new = memory.save(CYPRESS, event_date=day), memory.save(later)
    memory.save("Unit tests must pass before a merge.")
    assert flags(memory, "do the browser tests run on Cypress?")[:2] == [(new, None), (old, new)]
    first, second, *_ = memory.search("do the browser tests run on Cypress?").hits
    assert first.score >= second.score
    assert sum(first.parts.values()) == pytest.approx(first.score)


def test_dates_decide_which_is_later_and_a_chain_leads_to_the_latest(memory):
    ids = {
        seconds: memory.save(f"The request timeout is {seconds} seconds.", event_date=TODAY - timedelta(age))
        for seconds, age in ((90, 0), (30, 20), (60, 10))
    }
    found = flags(memory, "request timeout")
    assert found[0] == (ids[90], None)
    assert set(found[1:]) == {(ids[30], ids[90]), (ids[60], ids[90])}
    assert flags(memory, "request timeout", as_of=TODAY - timedelta(15)) == [(ids[30], None)]


@pytest.mark.parametrize(
    "texts",
    [
        [CYPRESS, CYPRESS.upper()],
        ["ERR_4012 means that the card was declined.", "ERR_4021 means that the card has expired."],
        ["The API uses JWT for authentication.", "The API is rate limited to 100 requests a minute."],
        [f"Ticket {number} was closed by support." for number in range(12)],
    ],
)
def test_repeats_other_subjects_and_series_are_not_changes(memory, texts):
    ids = [memory.save(text, event_date=EARLIER + timedelta(n)) for n, text in enumerate(texts)]
    assert memory.indexes.changes(memory, memory.encoder, ids) == []


def test_a_question_about_what_sets_the_earlier_entry_apart_gets_that_entry(memory):
    ana = memory.save("Ana's favourite drink is tea.", event_date=EARLIER)
    memory.save("Raj's favourite drink is coffee.")
    assert flags(memory, "what is Ana's favourite drink?")[0] == (ana, None)


def test_an_obsolete_or_filtered_entry_outdates_nothing(memory):
    old = memory.save(CYPRESS, event_date=EARLIER, tags=["shop"])
    new = memory.save("Browser tests run on Playwright.")
    assert flags(memory, "browser tests", tags=["shop"]) == [(old, None)]
    memory.edit(new, obsolete_since=TODAY)
    assert set(flags(memory, "browser tests", include_obsolete=True)) == {(old, None), (new, None)}


def test_a_successor_that_does_not_match_the_question_is_shown_all_the_same(memory):
    old = memory.save("Wojciech owns the tariff importer.", event_date=EARLIER, tags=["rates"])
    new = memory.save("Ingrid now owns the tariff importer.")
    assert flags(memory, "Wojciech", min_similarity=0.9) == [(new, None), (old, new)]
    assert flags(memory, "Wojciech", min_similarity=0.9, tags=["rates"]) == [(old, None)]
