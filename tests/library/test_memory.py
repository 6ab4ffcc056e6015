"""`Memory` and `AsyncMemory` behave alike on a folder and on a server."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime

import pytest

from keepwell import InvalidError, KeepwellError, NotFoundError, StaleError
from keepwell.domain.errors import EntryNotFoundError, RateLimitError, ReadOnlyError


def ids(entries):
    return [entry.id for entry in entries]


def test_an_entry_comes_back_as_it_was_saved(memory):
    text, metadata = (
        "# Queue\n\n" + "We use NATS. 倉庫 " * 400,
        {"user": "ana", "seen": [1, 2.5, None], "in": {"a": True}},
    )
    saved = memory.add(text, tags=("CI", "queue"), metadata=metadata, date="2 March 2026")
    assert (saved.text, saved.title, saved.tags, saved.metadata) == (text, "Queue", ["CI", "queue"], metadata)
    assert (saved.date, saved.obsolete, saved.version) == (date(2026, 3, 2), False, 1)
    assert memory.get(saved.id) == saved
    assert memory.add("Tea", "a, b", date=datetime(2026, 1, 5, 9, tzinfo=UTC)).date == date(2026, 1, 5)


def test_a_replacement_inherits_what_it_leaves_out_and_is_what_search_finds(memory):
    old = memory.add("Browser tests run on Cypress.", tags=["ci"], metadata={"user": "ana"}, date="2026-03-02")
    new = memory.add("Browser tests run on Playwright.", replaces=old.id)
    found = memory.search("what runs our UI tests?", limit=5, where={"user": {"in": ["ana", "raj"]}})
    assert (ids(found), found[0].tags, found.verdict != "nothing") == ([new.id], ["ci"], True)
    assert (0 < found[0].score <= 1, found[0].excerpt, found[0].maybe_replaced_by) == (True, new.text, None)
    assert (memory.get(old.id).obsolete, memory.get(old.id).replaced_by) == (True, new.id)
    with pytest.raises(StaleError, match="already replaced"):
        memory.add("Browser tests run on Selenium.", replaces=old.id)
    assert ids(memory.list(include_obsolete=True)) == [new.id, old.id]
    assert memory.add("No browser tests.", tags=[], metadata={}, replaces=new.id).metadata == {}


def test_an_update_changes_only_what_it_names(memory):
    entry = memory.add("Pool size is 10", tags=["db"], metadata={"ok": 1})
    assert memory.update(entry.id, text="Pool size is 40").metadata == {"ok": 1}
    updated = memory.update(entry.id, metadata={"ok": True})
    assert (updated.text, updated.tags, updated.metadata["ok"] is True, updated.version) == (
        "Pool size is 40",
        ["db"],
        True,
        3,
    )
    assert (ids(memory.search("pool", where={"ok": True})), ids(memory.search("pool", where={"ok": 1}))) == (
        [entry.id],
        [],
    )
    assert memory.update(entry.id, tags=[]).tags == []
    with pytest.raises(StaleError):
        memory.update(entry.id, text="Pool size is 5", version=1)


def test_a_deleted_entry_is_gone_until_it_is_restored_and_an_erased_one_for_good(memory):
    kept, gone = memory.add_many(["Invoices go out on Monday", "Invoices go out on Friday"])
    memory.link(kept.id, gone.id, "refined by")
    memory.delete(gone.id)
    assert ids(memory.search("invoices")) == ids(memory.list()) == [kept.id]
    for call in (
        memory.get,
        memory.delete,
        lambda id: memory.update(id, text="x"),
        lambda id: memory.link(kept.id, id),
    ):
        with pytest.raises(NotFoundError):
            call(gone.id)
    assert [(link.type, link.entry_id) for link in memory.restore(gone.id).links] == [("refines", kept.id)]
    with pytest.raises(NotFoundError, match="not in the trash"):
        memory.restore(gone.id)
    memory.unlink(gone.id, kept.id, "refines")
    assert memory.get(kept.id).links == []
    memory.delete(gone.id, forever=True)
    with pytest.raises(NotFoundError):
        memory.restore(gone.id)


def test_any_number_is_saved_listed_and_filtered_before_ranking(memory):
    notes = ({"text": f"Backup {n}", "metadata": {"n": n}, "tags": ["odd"] * (n % 2)} for n in range(510))
    saved = memory.add_many(notes)
    assert [entry.metadata["n"] for entry in saved] == list(range(510))
    assert ids(memory.list()) == ids(saved)[::-1]
    assert ids(memory.list(where={"n": {"gte": 1, "lt": 5}}, tags=["ODD"])) == [saved[3].id, saved[1].id]
    assert ids(memory.search("backup", where={"n": 7})) == [saved[7].id]
    assert len(memory.search("backup", limit=250)) == 250


def test_an_idempotency_key_saves_once(memory):
    first = memory.add("Tea", idempotency_key="a")
    assert memory.add("Tea", idempotency_key="a") == first != memory.add("Tea")
    assert memory.add_many(["x", "y"], idempotency_key="b") == memory.add_many(["x", "y"], idempotency_key="b")
    with pytest.raises(StaleError, match="different request"):
        memory.add("Coffee", idempotency_key="a")
    assert len(list(memory.list())) == 4


def test_bad_input_names_its_cause_and_saves_nothing(memory):
    for call, field in [
        (lambda: memory.add(" "), "text"),
        (lambda: memory.add(7), "text"),
        (lambda: memory.add("x" * 100_001), "text"),
        (lambda: memory.add("x", date="01/02/2026"), "date"),
        (lambda: memory.add("x", date="2999-01-01"), "date"),
        (lambda: memory.add("x", tags=[object()]), "tags"),
        (lambda: memory.add("x", metadata={"at": date(2026, 1, 1)}), "metadata"),
        (lambda: memory.add("x", metadata={"n": float("nan")}), "metadata"),
        (lambda: memory.add("x", metadata={"a": "x" * 70_000}), "metadata"),
        (lambda: memory.add("x", metadata=["a"]), "metadata"),
        (lambda: memory.add_many(["x"] * 150 + [{"text": "x", "date": "soon"}]), "entries[150].date"),
        (lambda: memory.add_many(["x", {"txt": "x"}]), "entries[1]"),
        (lambda: memory.search("x", where={"n": {"near": 1}}), "where.n"),
        (lambda: memory.search("x", limit=0), "limit"),
        (lambda: memory.get("seven"), "entry_id"),
        (lambda: memory.get(None), "entry_id"),
        (lambda: memory.delete("1/links"), "entry_id"),
        (lambda: memory.search("x", where={1: 2}), "where"),
        (lambda: memory.add_many(None), "entries"),
    ]:
        with pytest.raises(InvalidError) as refused:
            call()
        assert refused.value.field == field, refused.value
    with pytest.raises(NotFoundError):
        memory.add_many(["x", {"text": "y", "replaces": 10**9}])
    assert list(memory.list()) == []
    assert (memory.search("anything").verdict, memory.search("anything")) == ("nothing", [])


@pytest.mark.parametrize("id", [0, -1, 10**9, 10**30])
def test_any_number_that_is_no_entry_is_not_found(memory, id):
    with pytest.raises(NotFoundError, match=f"Entry {id} was not found"):
        memory.get(id)


@pytest.mark.parametrize(
    "error", [EntryNotFoundError(7), InvalidError("is odd", "text"), RateLimitError("Wait.", 3), ReadOnlyError()]
)
def test_an_error_reaches_another_process_unchanged(error):
    sent = pickle.loads(pickle.dumps(error))
    assert (type(sent), str(sent), vars(sent).keys()) == (type(error), str(error), vars(error).keys())


def test_threads_share_one_memory(memory):
    def work(n):
        return memory.add(f"Heron {n}", metadata={"n": n}).id, ids(memory.search("heron", where={"n": n}))

    with ThreadPoolExecutor(8) as pool:
        assert all(found == [saved] for saved, found in pool.map(work, range(24)))


def test_a_closed_memory_says_so(memory):
    memory.close()
    with pytest.raises(KeepwellError, match="closed"):
        memory.add("Too late")
