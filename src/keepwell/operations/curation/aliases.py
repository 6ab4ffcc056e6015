"""Memories that are other names for one entity."""

from collections.abc import Sequence
from typing import NamedTuple
from uuid import uuid4

from keepwell.access import ReadScope, WriteScope
from keepwell.domain.curation.state import Alias
from keepwell.domain.entries import MAX_LABEL_LENGTH, Entry
from keepwell.domain.errors import InvalidError
from keepwell.domain.text import checked
from keepwell.operations.core import events
from keepwell.operations.curation import scoring
from keepwell.operations.entries import links
from keepwell.storage.curation import curation_rows
from keepwell.storage.entries import entry_rows, link_rows
from keepwell.storage.entries.event_rows import Event

MAX_PER_CALL = 500
LABEL = "entity_alias"


class Named(NamedTuple):
    row: Alias
    canonical: Entry
    alias: Entry


def map_aliases(
    scope: WriteScope, canonical: str, uids: Sequence[str], *, confidence: float, note: str | None, archive: bool
) -> list[str]:
    """Make the canonical memory supersede each alias, and return the aliases' ids. Unknown ids are skipped."""
    if not 1 <= len(uids) <= MAX_PER_CALL:
        raise InvalidError("Give alias_id, or 1 to {limit} alias_ids.", limit=MAX_PER_CALL)
    if set(uids) == {canonical}:
        raise InvalidError("must differ from canonical_id", "alias_id")
    note = checked(note or "", "note", MAX_LABEL_LENGTH).strip() or None
    with scope.transaction() as tx:
        main = scoring.require(tx, canonical)
        others = [entry for entry in scoring.active_by_uids(tx, uids) if entry.id != main.id]
        for entry in others:
            old = curation_rows.alias_of(tx, entry.id)
            for link in link_rows.replacing(tx, [entry.id]) if old else ():
                if link.label == LABEL and link.from_id != main.id and entry_rows.by_ids(tx, [link.from_id]):
                    links.disconnect(scope, tx, link)
            uid, created_at = (old.uid, old.created_at) if old else (str(uuid4()), tx.now)
            row = Alias(uid, canonical, entry.uid, note, confidence, created_at, tx.now)
            curation_rows.put_alias(tx, row, {canonical: main.id, entry.uid: entry.id})
            links.supersede(scope, tx, main.id, entry.id, LABEL)
        if archive:
            entry_rows.set_columns(tx, [entry.id for entry in others], archived_at=tx.now, updated_at=tx.now)
        if others:
            summary, payload = "Updated entity alias mappings", {"canonical_id": canonical, "mapped_count": len(others)}
            events.record(tx, Event("memory_entity_resolved", "memory_entity", canonical, summary, payload))
    return [entry.uid for entry in others]


def list_aliases(scope: ReadScope, limit: int, alias: str | None = None) -> list[Named]:
    """Return the scope's aliases, the latest first, or only the one that `alias` names."""
    with scope.snapshot() as db:
        if alias is None:
            rows = curation_rows.all_aliases(db, limit, every_user=False)
        else:
            named = entry_rows.by_uids(db, [alias]).values()
            rows = [row for entry in named if (row := curation_rows.alias_of(db, entry.id))]
        entries = entry_rows.by_uids(db, {uid for row in rows for uid in (row.canonical, row.alias)})
    return [Named(row, entries[row.canonical], entries[row.alias]) for row in rows]
