"""Deleting entries. A deleted entry disappears from all answers, and the owner can restore it for 30 days."""

import time
from collections.abc import Collection
from dataclasses import dataclass

from keepwell.access import OwnerScope, WriteScope
from keepwell.domain.entries import TRASH_SECONDS, Entry
from keepwell.domain.errors import EntryNotFoundError, NotFoundError, StaleError
from keepwell.domain.secrets import redacted
from keepwell.domain.transfer.provenance import entry_tombstone, file_tombstone
from keepwell.formats.memoryvault import LINKS, MEMORIES
from keepwell.operations.core import audit, entry_writes, events, obsolete, quotas
from keepwell.runtime import Runtime
from keepwell.storage.curation import snapshot_rows
from keepwell.storage.db import erasure_rows
from keepwell.storage.db.scoped import ScopeWriter, change_scope
from keepwell.storage.db.scrubbing import scrub
from keepwell.storage.entries import entry_rows, event_rows, link_rows, listing, origin_rows, trash_rows
from keepwell.storage.entries.event_rows import Event
from keepwell.storage.history import store_rows

_UNMARKED = {"marked_obsolete": None, "marked_replaced_by": None}


@dataclass(frozen=True, slots=True)
class Deleted:
    """What became of the entries whose only replacement was deleted."""

    kept_obsolete: list[int]
    reactivated: list[int]


def discard(tx: ScopeWriter, ids: Collection[int], *, reactivate: bool) -> Deleted:
    """Move entries to the trash. The caller records the event."""
    replaced = obsolete.replaced_by(tx, ids)
    before = entry_rows.by_ids(tx, replaced, trashed_too=True)
    entry_rows.set_columns(tx, ids, trashed_at=tx.now)
    if reactivate:
        entry_rows.set_columns(tx, entry_rows.marked_as_replaced_by(tx, ids), **_UNMARKED)
    obsolete.settle(tx, replaced)
    after = entry_rows.by_ids(tx, replaced, trashed_too=True).values()
    orphans = [entry for entry in after if entry.replaced_by is None]
    if not reactivate:
        # A mark outlasts the link, which goes when the trash expires.
        for old in (before[entry.id] for entry in orphans if not entry.obsolete):
            entry_rows.set_columns(tx, [old.id], marked_obsolete=old.obsolete_since, marked_replaced_by=old.replaced_by)
        obsolete.settle(tx, replaced)
    stays = {entry.id: entry.obsolete or not reactivate for entry in orphans if entry.trashed_at is None}
    return Deleted(sorted(id for id in stays if stays[id]), sorted(id for id in stays if not stays[id]))


def revive(tx: ScopeWriter, ids: Collection[int]) -> None:
    """Take entries out of the trash, with their links. The caller records the event."""
    entry_rows.set_columns(tx, ids, trashed_at=None)
    for entry_id in entry_rows.marked_as_replaced_by(tx, ids):
        successor = entry_rows.by_ids(tx, [entry_id], trashed_too=True)[entry_id].content.marked_replaced_by
        if any(link.from_id == successor for link in link_rows.replacing(tx, [entry_id])):
            entry_rows.set_columns(tx, [entry_id], **_UNMARKED)  # the link that the mark stood in for is back
    obsolete.settle(tx, {*ids, *obsolete.replaced_by(tx, ids)})


def _delete(tx: ScopeWriter, entry: Entry, reactivate: bool) -> Deleted:
    events.record(tx, Event("memory_deleted", "memory", entry.uid, "Deleted memory"))
    return discard(tx, [entry.id], reactivate=reactivate)


def delete_entry(scope: WriteScope, entry_id: int, *, reactivate: bool = False) -> Deleted:
    with scope.transaction() as tx:
        return _delete(tx, entry_writes.require(tx, entry_id), reactivate)


def delete_with_text(scope: WriteScope, text: str) -> int:
    """Delete every entry with exactly this text, and return how many there were.

    The text as it was sent finds its entry too, if a marker was stored in place of a secret.
    """
    with scope.transaction() as tx:
        found = entry_rows.with_text(tx, text) or entry_rows.with_text(tx, redacted(text))
        return len([_delete(tx, entry, reactivate=False) for entry in found])


def list_trash(scope: OwnerScope, limit: int, offset: int = 0) -> list[Entry]:
    return listing.trash(scope.db, time.time() - TRASH_SECONDS, limit, offset)


def restore_entry(scope: OwnerScope, entry_id: int) -> None:
    with scope.transaction() as tx:
        entry = entry_rows.by_ids(tx, [entry_id], trashed_too=True).get(entry_id)
        if entry and entry.trashed_at is None:
            raise NotFoundError("Entry {entry} is not in the trash.", entry=entry_id)
        if entry is None or (entry.trashed_at or 0) <= tx.now - TRASH_SECONDS:
            raise EntryNotFoundError(entry_id)
        quotas.check_room_for_entries(scope, tx)
        revive(tx, [entry_id])
        events.record(tx, Event("memory_restored", "memory", entry.uid, "Restored memory"))


def erase_entry(
    scope: OwnerScope, entry_id: int, *, reactivate: bool = False, only_from_trash: bool = False
) -> Deleted:
    """Remove an entry for good, with its versions, its files and its place in snapshots."""
    if erasure_rows.is_unfinished(scope.runtime.database, "entry", scope.info.uuid, entry_id):
        scrub(scope.runtime)
        return Deleted([], [])
    with scope.transaction() as tx:
        entry = entry_rows.by_ids(tx, [entry_id], trashed_too=True).get(entry_id)
        if entry is None:
            raise EntryNotFoundError(entry_id)
        if only_from_trash and not entry.trashed_at:
            raise StaleError("Someone restored that entry meanwhile, so it was not deleted.")
        deleted = Deleted([], []) if entry.trashed_at else discard(tx, [entry_id], reactivate=reactivate)
        _bury_files(tx, [entry_id])
        _forget_traces(tx, trash_rows.remove(tx, [entry_id]))
        events.record(tx, Event("memory_deleted", "memory", entry.uid, "Erased memory"))
        audit.record(tx.transaction, "entry.erased", scope, detail=f"entry {entry_id}")
    scrub(scope.runtime)
    return deleted


def erase_all(scope: OwnerScope, tx: ScopeWriter, ids: Collection[int]) -> None:
    """Remove for good what an application has stored about someone. The caller scrubs."""
    discard(tx, ids, reactivate=False)
    _forget_traces(tx, trash_rows.remove(tx, ids))
    audit.record(tx.transaction, "user.forgotten", scope, detail=f"entries: {len(ids)}")


def _bury_files(tx: ScopeWriter, ids: Collection[int]) -> None:
    """Note the files that these entries were imported from, so that `setup` and the hooks do not bring them back."""
    imported = (entry for entry in entry_rows.by_ids(tx, ids, trashed_too=True).values() if entry.origin)
    files = (ref for entry in imported if not str(entry.origin).startswith("part:") for ref in entry.content.refs[:1])
    store_rows.bury(tx, [file_tombstone(ref.repo, ref.value) for ref in files])


def _forget_traces(tx: ScopeWriter, uids: list[str]) -> None:
    """Leave only a tombstone of each removed entry, so that a repeated move does not bring it back."""
    store_rows.bury(tx, list(map(entry_tombstone, uids)))
    event_rows.remove_about(tx, uids)
    snapshot_rows.recount(tx, MEMORIES, LINKS)


def expire(runtime: Runtime) -> None:
    """Remove for good what has been in any trash for 30 days. The caller scrubs."""
    cutoff = time.time() - TRASH_SECONDS
    for scope_id in trash_rows.scopes_with_trash_before(runtime.database, cutoff):
        with change_scope(runtime.database, scope_id) as tx:
            _bury_files(tx, origin_rows.trashed_before(tx, cutoff))
            _forget_traces(tx, trash_rows.remove_trashed_before(tx, cutoff))
