"""Removing history for good. A tombstone, which is only a digest, keeps a removed record from being captured again."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import NamedTuple

from keepwell.access import ReadScope, WriteScope
from keepwell.domain.errors import ForbiddenError, NotFoundError, ReadOnlyError
from keepwell.domain.history import Record, conversation_tombstone, record_tombstone
from keepwell.operations.core import audit
from keepwell.operations.history import reading
from keepwell.storage.db import erasure_rows
from keepwell.storage.db.scrubbing import scrub
from keepwell.storage.history import record_rows, store_rows


class Forgotten(NamedTuple):
    conversation: str  # This is its whole id.
    exchanges: int
    forks: list[str]  # These other conversations had some of those exchanges too.
    tombstones: list[str]


def may_erase(scope: ReadScope, record: Record) -> bool:
    return record.person_id == scope.caller.user.id or scope.role == "owner"


def erase(scope: ReadScope, record_id: int) -> list[str]:
    """Remove one exchange or commit, and return its tombstones.

    The owner removes only the shared copy of a member's exchange, and the member keeps the original.
    """
    database, stores = scope.runtime.database, scope.history_stores_for_removal()
    tombstones = []
    if not any(erasure_rows.is_unfinished(database, "record", store.info.uuid, record_id) for store in stores):
        if not may_erase(scope, record := reading.get(scope, record_id)):
            raise ForbiddenError("Only the person who captured a record, or the scope's owner, can erase it.")
        key = record.said.key.removeprefix(f"{scope.caller.user.id}:")
        _remove(scope, [key], tombstones := [record_tombstone(key)])
    scrub(scope.runtime)
    return tombstones


def forget(scope: ReadScope, name: str) -> Forgotten:
    """Remove one of the caller's conversations, from this scope and from every other that they reach."""
    name, own = name.strip(), [store for _, store in _stores(scope) if store.info.personal]
    is_buried = any(store_rows.buried(store.db, [conversation_tombstone(name)]) for store in own)
    if not (conversation := name if is_buried else reading.conversation_named(own, name)):
        raise NotFoundError("You have no conversation {name} in this scope's history.", name=name)
    found = [pair for store in own for pair in record_rows.conversations_by_key(store.db, conversation)]
    keys, forks = {key for key, _ in found}, {fork for _, fork in found} - {conversation}
    _remove(scope, keys, tombstones := [conversation_tombstone(conversation), *map(record_tombstone, keys)])
    scrub(scope.runtime)
    return Forgotten(conversation, len(keys), sorted(forks), tombstones)


def exchange_tombstones(scope: ReadScope, theirs: Collection[str]) -> list[str]:
    """Remove what the caller has forgotten in other places, and return the tombstones here.

    Those are the ones of their own history, and the ones of the files whose entries were erased from the scope.
    """
    own = [store for store in scope.history_stores() if store.info.personal]
    ours = {tombstone for store in own for tombstone in store_rows.all_tombstones(store.db)}
    if new := set(theirs) - ours:
        keys = {
            key
            for _, store in _stores(scope)
            for key, conversation in record_rows.conversations_by_key(store.db)
            if record_tombstone(key) in new or (store.info.personal and conversation_tombstone(conversation) in new)
        }
        _remove(scope, keys, new)
        if keys:
            scrub(scope.runtime)
    return sorted(ours.union(store_rows.all_tombstones(scope.db)))


def _stores(scope: ReadScope) -> list[tuple[ReadScope, WriteScope]]:
    """Return every store from which the caller may remove their words, each after its scope."""
    found = [(scope, store) for store in scope.history_stores_for_removal()]
    for other in scope.caller.scopes():
        with suppress(ReadOnlyError):
            found += [(other, store) for store in other.history_stores_for_removal() if other.id != scope.id]
    return found


def _remove(scope: ReadScope, keys: Collection[str], tombstones: Iterable[str]) -> None:
    """Remove the records with these keys, and the caller's shared copies of them, wherever the caller may."""
    with_copies = [*keys, *(f"{scope.caller.user.id}:{key}" for key in keys)]
    # The shared stores go first, so that a failure halfway leaves something to forget again.
    for holder, store in sorted(_stores(scope), key=lambda pair: pair[1].info.personal):
        found = [each for each in record_rows.by_keys(store.db, with_copies).values() if may_erase(holder, each)]
        if found or (store.info.personal and holder is scope):
            commits = (record_tombstone(each.said.key) for each in found if each.said.kind == "commit")
            with store.transaction() as tx:
                store_rows.bury(
                    tx, set(tombstones if store.info.personal else commits)
                )  # Teammates capture commits too.
                record_rows.remove(tx, [each.id for each in found])
                if found:  # The scope's owners are not told of what they could never see.
                    by = scope.caller if store.info.personal else holder
                    audit.record(tx.transaction, "history.erased", by, detail=f"records: {len(found)}")
