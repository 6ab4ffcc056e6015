"""A shared exchange has two ids: its author sees the original, and all others its copy. Either id opens it."""

from keepwell.access import ReadScope
from keepwell.domain.history import Record
from keepwell.operations.history import reading, stores
from keepwell.storage.history import original_rows, record_rows


def record_at(scope: ReadScope, record_id: int) -> Record:
    """Return the record that the caller is shown for an id. An exchange that is not shared counts as missing."""
    found = reading.by_ids(scope, [record_id]).get(record_id)
    if found is None:
        original = original_rows.person_and_key(scope.runtime.database, scope.id, record_id)
        found = original and _with_key(scope, "{}:{}".format(*original), private=False)
    elif stores.is_own_copy(scope, found):
        found = _with_key(scope, found.said.key.partition(":")[2], private=True)
    return found or reading.get(scope, record_id)


def _with_key(scope: ReadScope, key: str, *, private: bool) -> Record | None:
    store = stores.existing(scope, private=private)
    return record_rows.by_keys(store.db, [key]).get(key) if store else None
