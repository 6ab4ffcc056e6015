"""The copies of indexes on disk: when one is believed, and that none outlives the words that it holds."""

import os
import shutil
import stat
import threading
import time
from contextlib import closing, suppress
from copy import copy
from dataclasses import replace

import pytest

from keepwell.access import acting_as
from keepwell.domain.dates import DAY
from keepwell.domain.metadata import parse_where
from keepwell.domain.selection import Selection
from keepwell.operations import housekeeping
from keepwell.operations.entries import trash
from keepwell.operations.history import forgetting, privacy
from keepwell.operations.identity import membership, profiles, scopes
from keepwell.operations.retrieval import searching
from keepwell.operations.transfer import backups, brains
from keepwell.search import cache, indexes
from keepwell.search.semantic.model import Model
from keepwell.storage.entries.feed import ScopeFeed
from keepwell.storage.identity import scope_rows
from tests.support.clock import travel
from tests.support.people import Person
from tests.support.servers import eventually, serving
from tests.support.transcripts import captured
from tests.support.visitors import PASSWORD, signed_in

NOTES = ["We move orders to PostgreSQL", "Lunch is at noon", "Invoices go out on Monday", "Orders ship on Friday"]


@pytest.fixture(autouse=True)
def small_scopes_too(monkeypatch):
    monkeypatch.setattr(indexes, "CACHED_FROM", 1)


@pytest.fixture
def word(request):
    """A word that no other test stores."""
    return "zq" + "".join(chr(ord("k") + int(digit)) for digit in str(hash(request.node.name))[-9:])


def results(scope, question="orders", **conditions):
    found = searching.find(scope, searching.Search(question=question, selection=Selection(**conditions)))
    return [(entry.content.text, round(hit.score, 5)) for entry, hit in found.results]


def files_of(scope):
    return list(scope.runtime.settings.index_cache.glob(f"{scope.id}-*-meaning.zip"))


def restarted(scope, *, cached=True, disk=None, **changes):
    """Return the scope as a new process would see it."""
    fresh = indexes.Indexes(10**8, (disk or scope.runtime.indexes.cache) if cached else None)
    return acting_as(replace(scope.runtime, indexes=fresh, **changes), scope.caller.user).scope(scope.id)


def written(scope):
    """Have a process of its own cache the scope's index, and return the file."""
    results(scope := restarted(scope))
    scope.runtime.indexes.tidy()
    (file,) = files_of(scope)
    return file


def start(scope, **changes):
    """Search in a new process, check the results against a rebuild's, and tell whether the cache spared it one."""
    read_from, read_changes = [], ScopeFeed.changes

    def spy(feed, after):
        if threading.current_thread() is threading.main_thread():  # The server warms up in another.
            read_from.append(after)
        return read_changes(feed, after)

    scope = restarted(scope, **changes)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ScopeFeed, "changes", spy)
        found = results(scope)
    assert found and found == results(restarted(scope, cached=False))
    return "rebuilt" if 0 in read_from else "loaded"


def saved(person, texts=NOTES, **fields):
    """Save without a search, so that the server holds no index of its own that it could write."""
    body = {"scope": person.scope_id, "entries": [{"text": text, **fields} for text in texts]}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(searching, "resembling", lambda *_: [])
        patch.setattr(searching, "possible_changes", lambda *_, **__: [])
        answer = person.http.post("/api/keepwell/entries", json=body).raise_for_status()
    return [entry["id"] for entry in answer.json()["entries"]]


def holds(runtime, word):
    """Tell whether any file of the cache has the word. The server may delete or rename one meanwhile."""
    for file in runtime.settings.index_cache.glob("*"):
        with suppress(FileNotFoundError):
            if word.encode() in file.read_bytes():
                return True
    return False


def test_a_server_writes_the_cache_by_itself_and_the_next_one_loads_it(tmp_path, database_url):
    with serving(tmp_path, database_url) as server, closing(Person(server)) as ana:
        ana.save_all(NOTES)
        ana.search("orders")
        eventually(lambda: files_of(ana.scope))
    with serving(tmp_path, database_url) as ana.server:
        assert start(ana.scope) == "loaded"


def test_a_loaded_index_catches_up_and_filters_as_a_rebuilt_one_does(ana):
    _, lunch, _, friday = saved(ana)
    saved(ana, ["Orders are archived yearly"], tags=["ops"], metadata={"n": 1})
    written(ana.scope)
    saved(ana, ["Orders are refunded by hand"], tags=["ops"], metadata={"n": 2})
    trash.delete_entry(ana.scope, friday)
    trash.delete_entry(ana.scope, lunch)

    assert start(ana.scope) == "loaded"
    loaded = restarted(ana.scope)
    assert NOTES[3] not in dict(results(loaded))
    assert len(results(loaded, tags=["ops"])) == 2
    assert list(dict(results(loaded, where=parse_where({"n": {"lt": 2}})))) == ["Orders are archived yearly"]


DAMAGE = {
    "empty": lambda content: b"",
    "truncated": lambda content: content[: len(content) // 2],
    "no archive": lambda content: b"Something else" * 100,
    "a word changed": lambda content: content.replace(b"order", b"older"),
    "a header changed": lambda content: content.replace(b"(4, 384)", b"(3, 384)"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_rebuilt_and_then_replaced(ana, damage):
    saved(ana)
    file = written(ana.scope)
    file.write_bytes(DAMAGE[damage](file.read_bytes()))
    assert start(ana.scope) == "rebuilt"

    written(ana.scope)
    assert start(ana.scope) == "loaded"


def test_another_scopes_file_is_not_believed(ana, luis):
    saved(ana), saved(luis, ["Orders of Luis"])
    shutil.copy(written(luis.scope), written(ana.scope))
    assert start(ana.scope) == "rebuilt"


def test_a_file_of_another_version_or_language_is_not_believed(ana, monkeypatch):
    saved(ana)
    written(ana.scope)
    with monkeypatch.context() as patch:
        patch.setattr(cache, "_MADE_BY", [cache.FORMAT + 1, *cache._MADE_BY[1:]])
        assert start(ana.scope) == "rebuilt"
    assert start(ana.scope) == "loaded"

    with ana.scope.transaction() as tx:
        scope_rows.set_columns(tx.transaction, ana.scope_id, language="es")
    assert start(ana.scope) == "rebuilt"


def test_a_file_of_another_model_is_not_believed_and_a_search_by_words_does_not_overwrite_it(ana):
    saved(ana)
    written(ana.scope)
    results(wordy := restarted(ana.scope, model=Model("none")))
    wordy.runtime.indexes.tidy()
    assert start(ana.scope) == start(ana.scope, model=Model("none")) == "loaded"

    model = copy(ana.server.runtime.model)
    model.encoder = copy(model.encoder)
    model.encoder.name = "another"
    assert start(ana.scope, model=model) == "rebuilt"


@pytest.mark.parametrize("later_saves", [0, 1, 3])
def test_the_cache_is_not_believed_over_an_older_copy_of_the_database_file(tmp_path, later_saves):
    data, disk = tmp_path / "data", cache.IndexCache(tmp_path / "cache")

    def opened():
        """Return the scope with a cache that the server's own warm-up cannot mend."""
        return restarted(ana.scope, disk=disk)

    with serving(data) as server, closing(Person(server)) as ana:
        saved(ana)
    shutil.copy(data / "keepwell.db", tmp_path / "older.db")
    with serving(data) as ana.server, closing(ana):
        del ana.http
        saved(ana, ["Orders that the copy lacks"])
        results(scope := opened())
        scope.runtime.indexes.tidy()
        assert start(opened()) == "loaded"
    shutil.copy(tmp_path / "older.db", data / "keepwell.db")
    with serving(data) as ana.server, closing(ana):
        del ana.http
        for number in range(later_saves):
            saved(ana, [f"Other orders, number {number}"])
        assert start(opened()) == "rebuilt"


def test_a_restored_backup_discards_the_cache(tmp_path, database_url, word):
    with serving(tmp_path / "data", database_url) as server, closing(Person(server)) as ana:
        saved(ana)
        backups.back_up(server.runtime, tmp_path / "backup.db")
        saved(ana, [f"Orders of {word}"])
        written(ana.scope)
        assert holds(server.runtime, word)

        backups.restore(server.runtime, tmp_path / "backup.db")

        assert not holds(server.runtime, word)
        assert start(ana.scope) == "rebuilt"


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
def test_only_the_owner_can_read_the_cache(ana):
    saved(ana)
    file = written(ana.scope)
    assert [stat.S_IMODE(each.stat().st_mode) for each in (file, file.parent)] == [0o600, 0o700]


def test_a_cache_that_cannot_be_written_costs_only_a_warning(ana, tmp_path, caplog):
    saved(ana)
    (tmp_path / "taken").touch()
    scope = restarted(ana.scope, disk=cache.IndexCache(tmp_path / "taken"))
    found = results(scope)
    scope.runtime.indexes.tidy()
    assert found and "could not be cached" in caplog.text


def expire_the_trash(ana, entry):
    trash.delete_entry(ana.scope, entry)
    with travel(time.time() + 31 * DAY):
        housekeeping.sweep(ana.server.runtime)


def delete_the_account(person):
    signed_in(person)
    profiles.delete_account(person.caller, "::1", PASSWORD)


REMOVALS = {
    "erase": lambda ana, entry: trash.erase_entry(ana.scope, entry),
    "expiry": expire_the_trash,
    "purge": lambda ana, _: brains.purge(ana.scope),
    "scope": lambda ana, _: scopes.delete_scope(ana.scope),
    "account": lambda ana, _: delete_the_account(ana),
}


@pytest.mark.parametrize("removal", REMOVALS)
def test_a_removed_entry_leaves_no_word_in_the_cache(ana, word, removal):
    *_, entry = saved(ana, [*NOTES, f"The password is {word}"])
    written(ana.scope)
    assert holds(ana.server.runtime, word)
    results(behind := restarted(ana.scope, cached=False))
    behind.runtime.indexes.cache = ana.server.runtime.indexes.cache

    REMOVALS[removal](ana, entry)
    assert not holds(ana.server.runtime, word)

    behind.runtime.indexes.tidy()  # This process had not written its index yet.
    assert not holds(ana.server.runtime, word)


@pytest.mark.parametrize("removal", ["forget", "unshare", "expiry", "leave", "purge", "scope", "account"])
def test_removed_history_leaves_no_word_in_the_cache(ana, luis, word, removal):
    ana.share_with(luis, "writer")
    his = luis.caller.scope(ana.scope_id).for_writing()
    record = captured(his, f"Is it {word}?", at=time.time() - 40 * DAY)
    if removal not in ("leave", "account"):  # What he shared would stay with the scope.
        privacy.share(his, record)
    stores = [store for store in his.history_stores() if removal != "unshare" or not store.info.personal]
    for store in stores:
        as_now = next(each for each in restarted(his).history_stores() if each.id == store.id)
        results(as_now)
        as_now.runtime.indexes.tidy()
        assert word.encode() in files_of(store)[0].read_bytes()

    {
        "forget": lambda: forgetting.forget(his, "talk-1"),
        "unshare": lambda: privacy.unshare(his, record),
        "expiry": lambda: privacy.keep_for(ana.scope, 30),
        "leave": lambda: membership.leave(his),
        "purge": lambda: brains.purge(ana.scope),
        "scope": lambda: scopes.delete_scope(ana.scope),
        "account": lambda: delete_the_account(luis),
    }[removal]()

    assert stores and not holds(ana.server.runtime, word)


def test_a_replica_deletes_its_file_after_another_has_erased_an_entry(ana, word):
    (entry,) = saved(ana, [f"Orders of {word}"])
    file = written(ana.scope)
    trash.erase_entry(restarted(ana.scope, cached=False).as_owner(), entry)
    eventually(lambda: not file.exists())


def test_a_draft_that_a_dead_process_left_is_deleted(ana):
    saved(ana)
    file = written(ana.scope)
    old, recent = (shutil.copy(file, file.with_suffix(f".{name}.zip")) for name in ("old", "recent"))
    os.utime(old, (0, 0))
    ana.server.runtime.drop_outdated_indexes()
    assert [each.exists() for each in (file, old, recent)] == [True, False, True]
