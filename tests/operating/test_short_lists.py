"""A short list is found through an index of its own. The work is counted in SQLite's steps, which do not vary."""

from contextlib import closing

import pytest
from sqlalchemy import event

from keepwell import Memory
from keepwell.runtime import Runtime
from keepwell.settings import Settings
from keepwell.storage.curation import memory_rows, review_rows
from keepwell.storage.db.scoped import ScopeReader
from keepwell.storage.entries import anchor_rows, condition_rows, feed, listing

ENTRIES = 400
LISTS = {
    "trash": lambda db: listing.trash(db, 0, 20),
    "archived": lambda db: review_rows.archived(db, 20, 0),
    "stale": lambda db: anchor_rows.stale(db, 20),
    "with one key": lambda db: review_rows.with_one_key(db, 20),
    "keys of facts": memory_rows.fact_keys,
    "users and agents": lambda db: condition_rows.owners(db, ("agent_id",), 20, 0),
    "awaiting the model": lambda db: feed.backlog_of_scope(db, ""),
}


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KEEPWELL_EMBEDDING_MODEL", "none")
        with Memory(folder := tmp_path_factory.mktemp("data")) as memory:
            memory.add_many([{"text": f"Ledger {n}"} for n in range(ENTRIES)])
        return Settings(data_dir=folder)


@pytest.mark.parametrize("name", LISTS)
def test_an_empty_list_does_not_read_the_scope(settings, name):
    steps = []
    with closing(Runtime.open(settings)) as runtime:
        database = runtime.database
        (scope_id, *_), *_ = feed.changed_last(database, 1)
        event.listen(database.engine, "checkout", lambda raw, *_: raw.set_progress_handler(lambda: steps.append(1), 1))
        LISTS[name](ScopeReader(database, scope_id))
        assert 0 < len(steps) < ENTRIES
