"""Loading memories with their dynamic scores, and counting the recalls that raise those scores."""

import time
from collections.abc import Collection, Iterable

from keepwell.access import ReadScope
from keepwell.domain.curation.scores import Scored, score
from keepwell.domain.curation.state import source_key
from keepwell.domain.entries import Entry
from keepwell.domain.errors import NotFoundError
from keepwell.storage.curation import curation_rows
from keepwell.storage.db.scoped import ScopeReader
from keepwell.storage.entries import entry_rows, link_rows


def require(db: ScopeReader, uid: str, *, archived_too: bool = False) -> Entry:
    entry = entry_rows.by_uids(db, [uid]).get(uid)
    if entry is None:
        raise NotFoundError("Memory not found: {uid}", uid=uid)
    if entry.archived_at is not None and not archived_too:
        raise NotFoundError("Memory not found: {uid} is archived.", uid=uid)
    return entry


def active_by_uids(db: ScopeReader, uids: Collection[str]) -> list[Entry]:
    """Return the memories with these string ids, in that order. Missing and archived ones are left out."""
    found = entry_rows.by_uids(db, uids)
    return [found[uid] for uid in dict.fromkeys(uids) if uid in found and found[uid].archived_at is None]


def in_order(db: ScopeReader, ids: Collection[int]) -> list[Entry]:
    found = entry_rows.by_ids(db, ids)
    return [found[id] for id in ids if id in found]


def scored(
    scope: ReadScope, entries: Iterable[Entry], db: ScopeReader | None = None, at: float | None = None
) -> list[Scored]:
    db, now = db or scope.db, time.time() if at is None else at
    entries = list(map(scope.runtime.tally.recalls.counted, entries))
    links = link_rows.counts(db, [entry.id for entry in entries])
    sources = [source_key(entry.content.source or "") for entry in entries]
    trust = {key: row.trust for key, row in curation_rows.trust_in(db, set(filter(None, sources))).items()}
    return [score(entry, links[entry.id], trust.get(key), now) for entry, key in zip(entries, sources, strict=True)]


def scored_by_id(scope: ReadScope, ids: Collection[int], db: ScopeReader | None = None) -> dict[int, Scored]:
    return {memory.entry.id: memory for memory in scored(scope, in_order(db or scope.db, ids), db)}


def recall(scope: ReadScope, memories: Iterable[Scored]) -> None:
    """Count a recall of each memory. A recall changes scores, so a read-only caller's is not counted."""
    if scope.can_write:
        scope.runtime.tally.recalls.add(memory.entry for memory in memories)
