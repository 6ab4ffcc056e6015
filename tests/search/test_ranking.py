from datetime import date, timedelta

import pytest

from tests.search.memory import TODAY, Memory

FILLER = "The committee reviewed the quarterly budget and discussed hiring plans for the team. "
TOPICS = ("the garden", "the piano", "football", "the dentist", "sourdough", "the mortgage", "chess", "the puppy")
REMARKS = ("Any news about {}?", "I spent all weekend on {}.", "Good luck with {}.")


def test_meaning_finds_what_shares_no_word(memory: Memory) -> None:
    orders = memory.save("We decided to move orders to PostgreSQL")
    memory.save("The office dog is called Biscuit")
    [hit] = memory.search("what database do we use").hits
    assert (hit.id, hit.bm25) == (orders, None)
    assert memory.find("what database do we use", mode="lexical") == []
    assert memory.find("what database do we use", min_similarity=0.5) == []
    assert memory.find("who won the 1998 world cup") == []


def test_parts_add_up_to_a_score_within_bounds(memory: Memory) -> None:
    for text in ("Invoices go out on Monday", "Billing runs weekly", "ERR_77 stops invoices"):
        memory.save(text)
    hits = memory.search("invoices ERR_77 today").hits
    assert set(hits[0].parts) == {"semantic", "lexical", "opening", "rare_words", "period", "recency"}
    for hit in hits:
        assert 0 < hit.score <= 1
        assert sum(hit.parts.values()) == pytest.approx(hit.score)


@pytest.mark.parametrize("question", ["why did checkout payments fail with ERR_4012 yesterday", "gannet"])
def test_an_identifier_or_rare_word_beats_meaning_and_context(memory: Memory, question: str) -> None:
    exact = memory.save(FILLER * 4 + "ERR_4012 gannet", event_date=date(2020, 1, 1))
    for text in ("Checkout payments fail with an error", "Gannon, garnet and bonnet", "Payments failed at checkout"):
        memory.save(text, event_date=TODAY - timedelta(1))
    found = memory.find(question)
    assert found[0] == exact
    assert len(found) > 1


def test_the_end_of_a_long_text_is_found_and_pointed_at(memory: Memory) -> None:
    long = memory.save(FILLER * 140 + "The heron cluster serves thumbnails.")
    memory.save("The staging cluster is small")
    hit = memory.search("heron cluster").hits[0]
    assert (hit.id, hit.passage) == (long, len(memory.passages[long]) - 1)


def test_an_entry_awaiting_its_vectors_is_not_buried(memory: Memory) -> None:
    for number in range(7):
        memory.save(f"Invoices are archived in box {number}")
    waiting = memory.save("Invoices are sent on Monday", embed=False)
    ranking = memory.search("which weekday are invoices sent", context=False)
    assert (ranking.hits[0].id, ranking.hits[0].similarity, ranking.unembedded) == (waiting, None, 1)


def test_equal_entries_come_most_recent_first(memory: Memory) -> None:
    ids = [memory.save("Backups ran") for _ in range(70)]
    ranking = memory.search("backups", context=False)
    assert [hit.id for hit in ranking.hits] == ids[::-1][:50]
    assert ranking.truncated
    assert not memory.search("backups", candidates=70).truncated


def test_an_answer_is_lifted_by_the_question_before_it(memory: Memory) -> None:
    for day, topic in enumerate(TOPICS, 1):
        for remark in REMARKS:
            memory.save(remark.format(topic), event_date=TODAY - timedelta(day))
    memory.save("Ana: Which city did you move to?")
    answer = memory.save("Luis: Porto, in the spring.")
    memory.save("Ana: Lunch is ready.")
    rival = memory.save("Luis: Porto, in the spring.")
    question = "Which city did Luis move to?"
    with_context, without = memory.find(question), memory.find(question, context=False)
    assert with_context.index(answer) < with_context.index(rival)
    assert without.index(rival) < without.index(answer)


def test_neighbours_count_for_nothing_where_they_have_nothing_in_common(memory: Memory) -> None:
    for day, remark in enumerate(REMARKS):
        for topic in TOPICS:
            memory.save(f"{topic} {remark[:3]}", event_date=TODAY - timedelta(day))
    parts = memory.search("who is learning an instrument").hits[0].parts
    assert parts.keys() == {"semantic", "lexical", "opening", "rare_words", "recency"}
    assert memory.search("chess", context=False).hits[0].parts.keys() == {"semantic", "lexical", "recency"}


def test_a_conversation_keeps_its_context_among_many_more_notes(memory: Memory) -> None:
    for number in range(300):
        memory.save(f"Ticket {number} was closed.", event_date=TODAY - timedelta(400 - number), embed=number % 30 == 0)
    for day, topic in enumerate(TOPICS, 1):
        for remark in REMARKS:
            memory.save(remark.format(topic), event_date=TODAY - timedelta(day))
    turn, note = (memory.search(question).hits[0].parts for question in ("who plays chess?", "ticket 30"))
    assert turn["following"] + turn["previous"] > 0
    assert note.get("following", 0) + note.get("previous", 0) == 0


def test_one_chance_word_does_not_outweigh_meaning(memory: Memory) -> None:
    meant = memory.save("Shipping hazardous goods needs a manual review by the safety desk.")
    memory.save("Someone has to end-date overlapping contracts.")
    memory.save("Lunch is at noon.")
    assert memory.find("What happens when someone wants to send dangerous cargo?")[0] == meant


def test_the_further_parts_of_a_document_follow_all_other_hits(memory: Memory) -> None:
    parts = [memory.save(f"Backups run nightly, {place}.", document="a.md") for place in ("in Oslo", "in Lima", "here")]
    other = memory.save("We once talked about keeping a backup of the wiki.")
    hits = memory.search("backups run nightly").hits
    assert [(hit.id in parts, hit.repeat) for hit in hits] == [(True, False), (False, False), *[(True, True)] * 2]
    assert hits[1].id == other
    assert hits[-1].score > hits[1].score  # The order changes no score.


def test_dates_apply_before_candidates_are_cut(memory: Memory) -> None:
    june = memory.save("The backup of the mail server was checked", event_date=date(2026, 6, 9))
    for _ in range(120):
        memory.save("Backup", event_date=date(2025, 3, 1))
    assert june not in memory.find("backup")
    assert memory.find("backup", date_from=date(2026, 6, 1), date_to=date(2026, 6, 30)) == [june]
    assert june in memory.find("backup in June 2026")


def test_a_relative_date_lifts_its_days(memory: Memory) -> None:
    last_week = memory.save("Deployed the billing service", event_date=TODAY - timedelta(7))
    memory.save("Deployed the billing service", event_date=TODAY)
    assert memory.find("what did we deploy last week")[0] == last_week
    assert memory.find("what did we deploy last week", context=False)[0] != last_week


def test_filters_narrow_the_search(memory: Memory) -> None:
    api = memory.save("Rate limits", tags=["api", "ops"], author_id=7)
    other = memory.save("Rate limits", tags=["api-v2", "ops"], kind="decision")
    assert memory.find("limits", tags=["api", "ops"]) == memory.find("limits", author_id=7) == [api]
    assert memory.find("limits", kind="decision") == memory.find("limits", among={other, 999}) == [other]
    assert memory.find("limits", tags=["api", "none"]) == memory.find("limits", among=()) == []


def test_obsolete_entries_take_no_places_and_are_reported(memory: Memory) -> None:
    current = memory.save("From now on a robot prints and mails all invoices")
    old = [memory.save("Invoices", obsolete_since=TODAY) for _ in range(12)]
    memory.save("The office dog is called Biscuit", obsolete_since=TODAY)
    ranking = memory.search("invoices", candidates=3)
    assert [hit.id for hit in ranking.hits] == [current]
    assert ranking.omitted_obsolete == old[::-1][:3]
    assert memory.search("invoices").omitted_obsolete == old[::-1]
    assert set(old) < set(memory.find("invoices", include_obsolete=True))


def test_as_of_shows_what_was_believed_then(memory: Memory) -> None:
    before = memory.save("The queue is RabbitMQ", event_date=date(2026, 1, 1), obsolete_since=date(2026, 5, 1))
    after = memory.save("The queue is NATS", event_date=date(2026, 5, 1))
    assert memory.find("queue", as_of=date(2026, 4, 30)) == [before]
    assert memory.find("queue", as_of=date(2026, 5, 1)) == memory.find("queue") == [after]


@pytest.mark.parametrize(
    ("text", "question", "words"),
    [
        ("Orders are kept in the cache", "where are orders kept", 0.35),
        ("Los pedidos se guardan en la caché", "dónde se guardan los pedidos", 0.35),
        ("Заказы хранятся в кэше", "где хранятся заказы", 0.7),
        ("订单保存在缓存里", "订单保存在哪里", 0.7),
    ],
)
def test_words_count_for_more_in_a_script_that_the_model_cannot_read(memory, text, question, words) -> None:
    memory.save(text)
    parts = memory.search(question).hits[0].parts
    assert parts["lexical"] / (parts["lexical"] + parts["semantic"]) == pytest.approx(words)
