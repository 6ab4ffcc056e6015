"""Who sees a record of history, and for how long: sharing, forgetting, erasing and retention."""

import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from keepwell.access import OwnerScope, ReadScope, WriteScope
from keepwell.domain.dates import DAY
from keepwell.domain.errors import ForbiddenError, InvalidError, NotFoundError, ReadOnlyError
from keepwell.domain.history import MAX_DAYS, Record, conversation_tombstone, record_tombstone
from keepwell.operations.history import reading, stores
from keepwell.runtime import Runtime
from keepwell.storage.db.scoped import ScopeReader, change_scope
from keepwell.storage.db.scrubbing import scrub
from keepwell.storage.history import record_rows, store_rows
from keepwell.storage.identity import scope_rows


class Forgotten(NamedTuple):
    conversation: str  # This is its whole id.
    exchanges: int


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
    if record.said.kind == "commit" or not may_erase(scope, record):
        raise ForbiddenError("Only an exchange's author or the scope's owner can make it private again.")
    for store in scope.history_stores_for_removal():
        if not store.info.personal:
            _remove(store, [stores.copy_key(record) if record.is_private else record.said.key], ())
    scope.runtime.drop_outdated_indexes()


def may_erase(scope: ReadScope, record: Record) -> bool:
    return record.person_id == scope.caller.user.id or scope.role == "owner"


def erase(scope: ReadScope, record_id: int) -> Record:
    """Remove one exchange or commit for good, so that it is never captured again, and return what it was.

    The owner removes only the shared copy of a member's exchange, and the member keeps the original.
    """
    record = reading.get(scope, record_id)
    if not may_erase(scope, record):
        raise ForbiddenError("Only the person who captured a record, or the scope's owner, can erase it.")
    key = record.said.key.removeprefix(f"{scope.caller.user.id}:")
    remove_for_good(scope, [key], [record_tombstone(key)])
    scrub(scope.runtime)
    return record


def forget(scope: ReadScope, name: str) -> Forgotten:
    """Remove one of the caller's conversations for good, from this scope and from every other that they reach."""
    name, holders = name.strip(), _own_stores(scope)
    own = [store for _, store in holders]
    is_buried = any(store_rows.buried(store.db, [conversation_tombstone(name)]) for store in own)
    if not (conversation := name if is_buried else reading.conversation_named(own, name)):
        raise NotFoundError("You have no conversation {name} in this scope's history.", name=name)
    keys = {record.said.key for store in own for record in record_rows.of_conversation(store.db, conversation)}
    for holder, _ in holders:
        remove_for_good(holder, keys, [conversation_tombstone(conversation), *map(record_tombstone, keys)])
    scrub(scope.runtime)
    return Forgotten(conversation, len(keys))


def _own_stores(scope: ReadScope) -> list[tuple[ReadScope, WriteScope]]:
    """Return each scope in which the caller has private history and may remove it, with the store that holds it."""
    found = [(scope, store) for store in scope.history_stores_for_removal()]
    for other in scope.caller.scopes():
        with suppress(ReadOnlyError):
            found += [(other, store) for store in other.history_stores_for_removal() if other.id != scope.id]
    return [(holder, store) for holder, store in found if store.info.personal]


def remove_for_good(scope: ReadScope, keys: Collection[str], tombstones: Collection[str]) -> None:
    """Remove the records with these keys and the caller's shared copies of them, and leave tombstones."""
    # The shared store goes first, so that a failure between the two steps leaves something to forget again.
    for store in reversed(scope.history_stores_for_removal()):
        if store.info.personal:
            _remove(store, keys, tombstones)
        else:
            found = record_rows.by_keys(store.db, [*keys, *(f"{scope.caller.user.id}:{key}" for key in keys)])
            if erased := [key for key, record in found.items() if may_erase(scope, record)]:
                commits = (key for key in erased if found[key].said.kind == "commit")  # Teammates capture them too.
                _remove(store, erased, list(map(record_tombstone, commits)))


def _remove(store: WriteScope, keys: Collection[str], tombstones: Collection[str]) -> None:
    with store.transaction() as tx:
        store_rows.bury(tx, tombstones)
        record_rows.remove(tx, record_rows.ids_by_keys(tx, keys).values())


def keep_for(scope: OwnerScope, days: int | None) -> None:
    """Set how long the scope keeps its history, where None means for good, and remove what is older at once."""
    if days is not None and not 1 <= days <= MAX_DAYS:
        raise InvalidError("must be a number of days from 1 to {limit:,}", "days", limit=MAX_DAYS)
    with scope.transaction() as tx:
        scope_rows.set_columns(tx.transaction, scope.id, history_days=days)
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
