"""Who sees a record of history, and for how long: sharing and retention."""

import time
from dataclasses import replace

from keepwell.access import OwnerScope, ReadScope, WriteScope
from keepwell.domain.dates import DAY
from keepwell.domain.errors import ForbiddenError, InvalidError
from keepwell.domain.history import MAX_DAYS
from keepwell.operations.core import audit
from keepwell.operations.history import forgetting, reading, stores
from keepwell.runtime import Runtime
from keepwell.storage.db.scoped import ScopeReader, change_scope
from keepwell.storage.db.scrubbing import scrub
from keepwell.storage.history import record_rows, store_rows
from keepwell.storage.identity import scope_rows


def share(scope: WriteScope, record_id: int) -> None:
    """Let the scope's members see one of the caller's exchanges, as it is now. What it gains later stays private."""
    record = reading.get(scope, record_id)
    if not record.is_private:
        raise ForbiddenError("Only your own exchanges can be shared. All members see this record already.")
    if record.said.kind == "commit":
        raise ForbiddenError("A commit is shared by pushing it.")
    own, shared = stores.opened(scope, private=True), stores.opened(scope, private=False)
    edits = tuple(record_rows.edits_of(own.db, [record_id])[record_id])
    copy = replace(record.said, key=stores.copy_key(record), edits=edits)
    with shared.transaction() as tx:
        if earlier := record_rows.by_keys(tx, [copy.key]).get(copy.key):
            stores.grow(tx, earlier, copy)
        else:
            stores.insert(shared, tx, [copy])


def unshare(scope: ReadScope, record_id: int) -> None:
    """Make an exchange private again. Its author can, even as a reader, and so can the scope's owner."""
    record = reading.get(scope, record_id)
    if record.said.kind == "commit" or not forgetting.may_erase(scope, record):
        raise ForbiddenError("Only an exchange's author or the scope's owner can make it private again.")
    for store in scope.history_stores_for_removal():
        if not store.info.personal:
            with store.transaction() as tx:
                key = stores.copy_key(record) if record.is_private else record.said.key
                record_rows.discard(tx, record_rows.ids_by_keys(tx, [key]).values())
    scope.runtime.drop_outdated_indexes()


def keep_for(scope: OwnerScope, days: int | None) -> None:
    """Set how long the scope keeps its history, where None means for good, and remove what is older at once."""
    if days is not None and not 1 <= days <= MAX_DAYS:
        raise InvalidError("must be a number of days from 1 to {limit:,}", "days", limit=MAX_DAYS)
    with scope.transaction() as tx:
        scope_rows.set_columns(tx.transaction, scope.id, history_days=days)
        audit.record(tx.transaction, "scope.configured", scope, detail=f"history_days: {days or 'unlimited'}")
    expire(scope.runtime)
    scrub(scope.runtime)


def oldest_kept(days: int | None) -> float:
    """Return the moment before which history has expired. It moves once a day, since a removal rebuilds an index."""
    return (time.time() // DAY - days) * DAY if days else 0


def expire(runtime: Runtime) -> None:
    """Remove from every store what is older than its scope keeps."""
    for store_id, days in store_rows.with_retention(runtime.database):
        if expired := record_rows.ids_before(ScopeReader(runtime.database, store_id), oldest_kept(days)):
            with change_scope(runtime.database, store_id) as tx:
                record_rows.remove(tx, expired)
