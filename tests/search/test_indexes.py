import random
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from keepwell.domain.retrieval import Indexed
from keepwell.search.indexes import Indexes
from keepwell.search.semantic import vectors
from tests.search.memory import TODAY, Memory

WORDS = ["cache", "queue", "deploys", "rollback", "schema", "tokens", "retry", "billing", "ERR_12", "the", "vendor"]


@pytest.mark.parametrize("leaving", ["trashed", "archived"])
def test_entries_that_left_take_no_places_and_can_return(memory: Memory, leaving: str) -> None:
    survivor, *others = [memory.save(f"Invoice number {number}") for number in range(60)]
    assert len(memory.find("invoices")) >= 50
    for entry_id in others:
        memory.edit(entry_id, **{leaving: True})
    assert memory.find("invoices") == [survivor]
    memory.edit(others[0], **{leaving: False})
    assert set(memory.find("invoices")) == {survivor, others[0]}


def test_a_caught_up_index_ranks_like_a_rebuilt_one(memory: Memory) -> None:
    chance = random.Random(1)
    for step in range(150):
        text = " ".join(chance.choices(WORDS, k=chance.randint(1, 9)))
        if step < 10 or chance.random() < 0.4:
            memory.save(text, event_date=TODAY - timedelta(step // 20), embed=chance.random() < 0.9)
        else:
            memory.edit(chance.choice(list(memory.rows)), text=text, trashed=chance.random() < 0.3)
        question = " ".join(chance.sample(WORDS, 2))
        caught_up = memory.search(question, candidates=5)
        kept, memory.indexes = memory.indexes, Indexes(10**8)
        assert memory.search(question, candidates=5) == caught_up
        memory.indexes = kept


def test_a_new_epoch_forgets_removed_rows(wordy: Memory) -> None:
    purged, kept = wordy.save("Invoices on Monday"), wordy.save("Invoices on Friday")
    assert len(wordy.find("invoices")) == 2
    del wordy.rows[purged]
    wordy.epoch = "second"
    assert wordy.find("invoices") == [kept]


def test_a_model_that_arrives_is_used(memory: Memory) -> None:
    dog = memory.save("The office dog is called Biscuit")
    encoder, memory.encoder = memory.encoder, None
    assert memory.find("any pets?") == []
    memory.encoder = encoder
    assert memory.find("any pets?") == [dog]


def test_a_feed_that_fails_midway_loses_nothing(wordy: Memory, monkeypatch: pytest.MonkeyPatch) -> None:
    note = wordy.save("Invoices")

    def broken(after: int) -> Iterator[Indexed]:
        yield wordy.rows[note][1]
        raise ConnectionError

    with monkeypatch.context() as patch, pytest.raises(ConnectionError):
        patch.setattr(wordy, "changes", broken)
        wordy.find("invoices")
    assert wordy.find("invoices") == [note]


def test_token_bits_that_have_gone_do_not_fail_a_search(memory: Memory, monkeypatch: pytest.MonkeyPatch) -> None:
    dog = memory.save("The office dog is called Biscuit")
    monkeypatch.setattr(memory, "token_bits", lambda passages: {})
    assert memory.find("any pets?") == [dog]


def test_sign_bits_find_the_nearest_in_a_large_scope(memory: Memory, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(vectors, "EXACT_UP_TO", 0)
    monkeypatch.setattr(vectors, "RESCORED", 1)
    dog = memory.save("The office dog is called Biscuit")
    for number in range(40):
        memory.save(f"Invoice number {number}")
    assert memory.find("any pets?", candidates=1, context=False) == [dog]


def test_similar_names_only_close_current_entries(memory: Memory) -> None:
    close = memory.save("The connection pool size is 10 on staging")
    memory.save("The connection pool size is 20 on staging", obsolete_since=TODAY)
    memory.save("The connection pool size is 30 on staging", archived=True)
    memory.save("The office dog is called Biscuit")
    new = memory.save("The connection pool size is 40 on staging")
    [(found, cosine)] = memory.indexes.similar(memory, memory.encoder, memory.rows[new][1].vectors, exclude=[new])
    assert found == close
    assert 0.8 < cosine < 1
    memory.indexes.tidy()
    assert memory.find("40")[0] == new


def test_scopes_are_dropped_to_fit_the_budget_and_come_back() -> None:
    indexes = Indexes(100_000)
    scopes = [Memory(None, scope_id, indexes) for scope_id in range(30)]
    for scope in scopes:
        scope.save(f"Secret {scope.scope_id + 100}")
    for scope in scopes * 2:
        assert scope.find(str(scope.scope_id + 100)) == [1]
        assert scope.find(str(scope.scope_id + 101)) == []
        assert 0 < indexes.bytes_used <= 100_000


def test_a_slow_build_holds_up_no_other_scope() -> None:
    started, release = threading.Event(), threading.Event()

    class Slow(Memory):
        def changes(self, after: int) -> Iterable[Indexed]:
            started.set()
            assert release.wait(30)
            return super().changes(after)

    slow = Slow(None, 1)
    quick = Memory(None, 2, slow.indexes)
    note = slow.save("Invoices")
    quick.save("Invoices")
    with ThreadPoolExecutor() as pool:
        building = pool.submit(slow.find, "invoices")
        started.wait()
        slow.indexes.tidy()
        assert quick.find("invoices") == [note]
        release.set()
        assert building.result() == [note]
