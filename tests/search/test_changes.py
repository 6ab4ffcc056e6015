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
    assert flags(memory, "what do the browser tests run on?")[:2] == [(new, None), (old, new)]


@pytest.mark.parametrize(
    ("earlier", "later", "question"),
    [
        ("Production runs in Frankfurt.", "Staging runs in Dublin.", "where does production run?"),
        (
            "The payroll export is sent on Fridays.",
            "The tax export is now sent on Mondays.",
            "when is the payroll export sent?",
        ),
        (
            "The importer crashed on 3 May, losing 12 rows.",
            "The importer now retries instead of crashing.",
            "how many rows did the importer lose?",
        ),
        (CYPRESS, "Browser tests run on Playwright.", "do the browser tests run on Cypress?"),
    ],
)
def test_a_later_entry_that_may_not_answer_is_only_attached(memory, earlier, later, question):
    old, new = memory.save(earlier, event_date=EARLIER), memory.save(later)
    first = memory.search(question).hits[0]
    assert (first.id, first.maybe_replaced_by, first.later) == (old, None, new)


def test_review_lists_a_change_and_not_a_look_alike_that_a_save_asks_about(memory):
    texts = [CYPRESS, "Access tokens expire after 15 minutes.", "Browser tests run on Playwright."]
    old, token, new = (memory.save(text) for text in texts)
    other = memory.save("Refresh tokens expire after 30 days.")
    assert memory.indexes.likely_changes(memory, memory.encoder) == [(old, new)]
    assert memory.indexes.possible_changes(memory, memory.encoder, [other]) == [(token, other)]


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
    assert memory.indexes.possible_changes(memory, memory.encoder, ids) == []


def test_a_question_about_what_sets_the_earlier_entry_apart_gets_that_entry(memory):
    ana = memory.save("Ana's favourite drink is tea.", event_date=EARLIER)
    memory.save("Raj's favourite drink is coffee.")
    assert flags(memory, "what is Ana's favourite drink?")[0] == (ana, None)


def test_an_obsolete_or_filtered_entry_outdates_nothing(memory):
    old = memory.save(CYPRESS, event_date=EARLIER, tags=["shop"])
    new = memory.save("Browser tests run on Playwright.")
    assert [(hit.id, hit.later, hit.maybe_replaced_by) for hit in memory.search("Cypress", tags=["shop"]).hits] == [
        (old, None, None)
    ]
    memory.edit(new, obsolete_since=TODAY)
    assert set(flags(memory, "browser tests", include_obsolete=True)) == {(old, None), (new, None)}


def test_a_successor_that_does_not_match_the_question_is_attached_all_the_same(memory):
    old = memory.save("Wojciech owns the tariff importer.", event_date=EARLIER, tags=["rates"])
    new = memory.save("Ingrid now owns the tariff importer.")
    assert [(hit.id, hit.later) for hit in memory.search("Wojciech", min_similarity=0.9).hits] == [(old, new)]
    assert memory.search("Wojciech", min_similarity=0.9, tags=["rates"]).hits[0].later is None


def test_review_does_not_take_what_followed_an_event_for_its_replacement(memory):
    memory.save("The 08:15 sailing was oversold\nRedis failed over and forgot its holds, so seats were sold twice.")
    memory.save("Redis is switched off\nBoth stores ran side by side for three days and never disagreed.")
    assert memory.indexes.likely_changes(memory, memory.encoder) == []
