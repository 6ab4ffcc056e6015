"""Deleting many entries at once, and the changelog's record of a call that added or deleted entries."""

from collections.abc import Collection, Sequence
from typing import Literal
from uuid import uuid4

from keepwell.access import OwnerScope, ReadScope, WriteScope
from keepwell.domain.conditions import Condition
from keepwell.domain.curation.state import Logged
from keepwell.domain.entries import Entry
from keepwell.domain.errors import NotFoundError
from keepwell.operations.core import events, obsolete
from keepwell.operations.entries import trash
from keepwell.storage.db.scoped import ScopeReader, ScopeWriter
from keepwell.storage.db.scrubbing import scrub
from keepwell.storage.entries import condition_rows, entry_rows, event_rows, link_rows
from keepwell.storage.entries.event_rows import Event

_BATCH = "batch_finished"


def record(tx: ScopeWriter, batch_id: str, action: Literal["add", "delete"], added: Sequence[str] = ()) -> None:
    """Note a call in the changelog. It fires no watch, since each of its entries has an event of its own."""
    payload = {"action": action, "ids": list(added)}
    event_rows.insert(tx, Logged(str(uuid4()), _BATCH, "batch", batch_id, "Finished a batch", payload, tx.now))


def by_id(scope: ReadScope, batch_id: str) -> Logged:
    if not (found := event_rows.latest(scope.db, 1, type=_BATCH, entity_id=batch_id)):
        raise NotFoundError("Event not found: {id}", id=batch_id)
    return found[0]


def page(scope: ReadScope, limit: int, offset: int) -> tuple[list[Logged], int]:
    return event_rows.latest(scope.db, limit, type=_BATCH, offset=offset), event_rows.count(scope.db, _BATCH)


def entries(scope: ReadScope, uids: Collection[str], *, trashed_too: bool = False) -> dict[str, Entry]:
    return entry_rows.by_uids(scope.db, uids, trashed_too=trashed_too)


def require(db: ScopeReader, uids: Collection[str]) -> list[Entry]:
    """Return the entries with these string ids, in that order, or raise an error if one is missing."""
    found = entry_rows.by_uids(db, uids)
    if missing := next((uid for uid in uids if uid not in found), None):
        raise NotFoundError("Memory not found: {uid}", uid=missing)
    return [found[uid] for uid in uids]


def _discard(tx: ScopeWriter, ids: Collection[int]) -> None:
    found = entry_rows.by_ids(tx, ids)
    events.record_all(tx, (Event("memory_deleted", "memory", each.uid, "Deleted memory") for each in found.values()))
    trash.discard(tx, list(found), reactivate=False)


def delete(scope: WriteScope, uids: Collection[str], *, linked_too: bool = False) -> int:
    """Move all of these entries to the trash, or none. Return how many others `linked_too` took with them.

    Those are the facts that were drawn from the entries, and all that the entries and those facts had replaced.
    """
    with scope.transaction() as tx:
        ids = named = {entry.id for entry in require(tx, uids)}
        if linked_too:
            supported = [k.to_id for k in link_rows.touching(tx, ids) if k.type == "supports" and k.from_id in ids]
            ids = ids | {id for id, entry in entry_rows.by_ids(tx, supported).items() if entry.content.kind == "fact"}
            while older := obsolete.replaced_by(tx, ids) - ids:
                ids |= older
        others = len(entry_rows.by_ids(tx, ids - named))
        _discard(tx, ids)
    return others


def delete_matching(scope: WriteScope, condition: Condition) -> str:
    """Move the entries that meet a condition to the trash, and return the batch's id."""
    with scope.transaction() as tx:
        _discard(tx, condition_rows.all_ids(tx, condition))
        record(tx, batch_id := str(uuid4()), "delete")
    return batch_id


def erase_matching(scope: OwnerScope, condition: Condition) -> str:
    """Erase the entries that meet a condition for good, and return the batch's id."""
    with scope.transaction() as tx:
        if ids := condition_rows.all_ids(tx, condition):
            trash.erase_all(scope, tx, ids)
        record(tx, batch_id := str(uuid4()), "delete")
    scrub(scope.runtime)
    return batch_id
