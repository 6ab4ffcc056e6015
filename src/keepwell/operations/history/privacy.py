"""Who sees an exchange, and for how long: sharing, forgetting and retention."""

import time
from dataclasses import replace

from keepwell.access import OwnerScope, WriteScope
from keepwell.domain.dates import DAY
from keepwell.domain.errors import ForbiddenError, InvalidError, NotFoundError
from keepwell.domain.history import MAX_DAYS
from keepwell.operations.core import embedding
from keepwell.operations.history import reading, stores
from keepwell.runtime import Runtime
from keepwell.storage.db.scoped import ScopeReader, change_scope
from keepwell.storage.db.scrubbing import scrub
from keepwell.storage.history import record_rows, store_rows
from keepwell.storage.identity import scope_rows


def share(scope: WriteScope, record_id: int) -> None:
    """Let the scope's members see one of the caller's exchanges, as it is now."""
    record = reading.get(scope, record_id)
    if not record.is_private:
        raise ForbiddenError("Only your own exchanges can be shared. All members see this record already.")
    own, shared = stores.opened(scope, private=True), stores.opened(scope, private=False)
    edits = tuple(record_rows.edits_of(own.db, [record_id])[record_id])
    copy = replace(record.said, key=stores.copy_key(record), edits=edits)
    with shared.transaction() as tx:
        stores.insert(shared, tx, [] if record_rows.ids_by_keys(tx, [copy.key]) else [copy])


def unshare(scope: WriteScope, record_id: int) -> None:
    """Make an exchange private again. Its author can, and so can the scope's owner."""
    record = reading.get(scope, record_id)
    if record.said.kind == "commit" or not (record.is_private or scope.role == "owner"):
        raise ForbiddenError("Only an exchange's author or the scope's owner can make it private again.")
    _remove_copies(scope, [stores.copy_key(record) if record.is_private else record.said.key])


def _remove_copies(scope: WriteScope, keys: list[str]) -> None:
    if shared := stores.existing(scope, private=False):
        with shared.transaction() as tx:
            record_rows.remove(tx, record_rows.ids_by_keys(tx, keys).values())
        embedding.drop_outdated_indexes(scope.runtime)


def forget(scope: WriteScope, name: str) -> tuple[str, int]:
    """Remove one of the caller's conversations for good. Return its whole id, and how many exchanges it had."""
    own = stores.existing(scope, private=True)
    if own and store_rows.buried(own.db, [stores.conversation_tombstone(name.strip())]):
        return name.strip(), 0
    if not (own and (conversation := reading.conversation_named([own], name))):
        raise NotFoundError("You have no conversation {name} in this scope's history.", name=name.strip())
    # The copies go first, so that a failure between the two steps leaves something to forget again.
    _remove_copies(scope, list(map(stores.copy_key, record_rows.of_conversation(own.db, conversation))))
    with own.transaction() as tx:
        records = record_rows.of_conversation(tx, conversation)
        store_rows.bury(tx, set[str]().union(*(stores.tombstones_of(record.said) for record in records)))
        record_rows.remove(tx, [record.id for record in records])
    embedding.drop_outdated_indexes(scope.runtime)
    scrub(scope.runtime.database)
    return conversation, len(records)


def keep_for(scope: OwnerScope, days: int | None) -> None:
    """Set how long the scope keeps its history, where None means for good, and remove what is older at once."""
    if days is not None and not 1 <= days <= MAX_DAYS:
        raise InvalidError("must be a number of days from 1 to {limit:,}", "days", limit=MAX_DAYS)
    with scope.transaction() as tx:
        scope_rows.set_columns(tx.transaction, scope.id, history_days=days)
    expire(scope.runtime)
    scrub(scope.runtime.database)


def oldest_kept(days: int | None) -> float:
    """Return the moment before which history has expired. It moves once a day, since a removal rebuilds an index."""
    return (time.time() // DAY - days) * DAY if days else 0


def expire(runtime: Runtime) -> None:
    """Remove from every store what is older than its scope keeps."""
    for store_id, days in store_rows.with_retention(runtime.database):
        if expired := record_rows.ids_before(ScopeReader(runtime.database, store_id), oldest_kept(days)):
            with change_scope(runtime.database, store_id) as tx:
                record_rows.remove(tx, expired)
    embedding.drop_outdated_indexes(runtime)
