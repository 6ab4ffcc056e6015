"""Working out which entries are obsolete.

An entry is obsolete if a `replaces` link or a mark says so. The result is stored, so that reads are cheap.
"""

from collections import defaultdict
from collections.abc import Collection

from keepwell.domain.entries import Entry
from keepwell.domain.errors import InvalidError
from keepwell.storage.db.scoped import ScopeReader, ScopeWriter
from keepwell.storage.entries import entry_rows, link_rows


def replaced_by(db: ScopeReader, ids: Collection[int]) -> set[int]:
    """Return the ids of the entries that these entries replace, by a link or by a mark."""
    return {*link_rows.replaced(db, ids), *entry_rows.marked_as_replaced_by(db, ids)}


def live_successor(db: ScopeReader, entry: Entry) -> Entry | None:
    """Return the entry that replaces this one. If that is in the trash, return the one that replaced it in turn."""
    seen = {entry.id}
    while entry.obsolete and (next_id := _next_id(db, entry)) and next_id not in seen:
        seen.add(next_id)
        if (newer := entry_rows.by_ids(db, [next_id], trashed_too=True).get(next_id)) is None or not newer.trashed_at:
            return newer
        entry = newer
    return None


def _next_id(db: ScopeReader, entry: Entry) -> int | None:
    named = entry.replaced_by or entry.content.marked_replaced_by
    return named or max((link.from_id for link in link_rows.replacing(db, [entry.id])), default=None)


def refuse_cycle(db: ScopeReader, new_id: int, old_id: int, field: str) -> None:
    """Raise an error if the replacement would close a cycle. Trashed entries count, since they may come back."""
    seen, older = {old_id}, {old_id}
    while older:
        if new_id in older:
            raise InvalidError(
                "would make a cycle of replacements between entries {new_id} and {old_id}",
                field,
                new_id=new_id,
                old_id=old_id,
            )
        older = replaced_by(db, older) - seen
        seen |= older


def settle(tx: ScopeWriter, ids: Collection[int]) -> None:
    """Work out again whether each of these entries is obsolete, and which entry replaces it."""
    if not ids:
        return
    entries = entry_rows.by_ids(tx, ids, trashed_too=True)
    successor_ids = defaultdict(list)
    for link in link_rows.replacing(tx, ids):
        successor_ids[link.to_id].append(link.from_id)
    for entry in entries.values():
        if entry.content.marked_replaced_by:
            successor_ids[entry.id].append(entry.content.marked_replaced_by)
    live = entry_rows.by_ids(tx, {id for group in successor_ids.values() for id in group})
    for entry in entries.values():
        successors = sorted((live[id].content.event_date, id) for id in successor_ids[entry.id] if id in live)
        days = [day for day, _ in successors]
        if entry.content.marked_obsolete and entry.content.marked_replaced_by not in live:
            days.append(entry.content.marked_obsolete)
        since, latest = min(days, default=None), successors[-1][1] if successors else None
        if (since, latest) != (entry.obsolete_since, entry.replaced_by):
            entry_rows.set_columns(tx, [entry.id], obsolete_since=since, replaced_by=latest)
