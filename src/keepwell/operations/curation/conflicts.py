"""Finding facts that disagree, and settling which one holds."""

from collections import Counter
from collections.abc import Iterable
from itertools import islice
from uuid import uuid4

from keepwell.access import ReadScope, WriteScope
from keepwell.domain.curation import conflicts
from keepwell.domain.curation.conflicts import Conflict
from keepwell.domain.curation.memories import plain
from keepwell.domain.curation.state import Resolution, Status, capped, pair_key
from keepwell.domain.entries import Entry
from keepwell.domain.errors import InvalidError
from keepwell.domain.text import checked
from keepwell.operations.core import events
from keepwell.operations.curation import scoring
from keepwell.operations.entries import links
from keepwell.storage.curation import curation_rows, memory_rows
from keepwell.storage.db.scoped import ScopeReader, ScopeWriter
from keepwell.storage.entries import link_rows
from keepwell.storage.entries.event_rows import Event


def losers(db: ScopeReader, entries: Iterable[Entry]) -> set[str]:
    """Return the string id of the loser in each resolved conflict that involves one of these entries."""
    settled = curation_rows.resolutions_of(db, [entry.id for entry in entries]).values()
    return {resolution.loser for resolution in settled if resolution.loser}


def find_conflicts(
    scope: ReadScope, min_confidence: float = 0.7, limit: int = 40, *, settled_too: bool = False
) -> list[tuple[Conflict, Resolution | None]]:
    with scope.snapshot() as db:
        contradictions = link_rows.all_links(db, "contradicts")
        keys = {id: plain(key) for id, key in memory_rows.fact_keys(db).items()}
        uses = Counter(keys.values())
        suspects = {id for id, key in keys.items() if uses[key] > 1}
        suspects |= {id for link in contradictions for id in (link.from_id, link.to_id)}
        memories, settled = scoring.scored_by_id(scope, suspects, db), curation_rows.resolutions_of(db, suspects)
    facts = {
        id: memory
        for id, memory in memories.items()
        if memory.entry.content.kind == "fact" and memory.confidence >= min_confidence
    }
    found = ((conflict, settled.get(conflict.pair)) for conflict in conflicts.find_conflicts(facts, contradictions))
    shown = (
        (conflict, state) for conflict, state in found if settled_too or not state or state.status == "needs_review"
    )
    return list(islice(shown, limit))


def resolve_conflict(
    scope: WriteScope, a: str, b: str, status: Status, canonical: str | None = None, note: str | None = None
) -> Resolution:
    """Record how a conflict ended. If the status settles it and a winner is named, the winner supersedes the other."""
    if a == b:
        raise InvalidError("must differ from a_id", "b_id")
    if canonical not in (None, a, b):
        raise InvalidError("must be either a_id or b_id", "canonical_id")
    note = capped(checked(note or "", "note"), 600)
    with scope.transaction() as tx:
        return record_verdict(scope, tx, a, b, status, canonical, note)


def record_verdict(
    scope: WriteScope,
    tx: ScopeWriter,
    a: str,
    b: str,
    status: Status,
    canonical: str | None = None,
    note: str | None = None,
) -> Resolution:
    """Store what was decided about two memories, inside the caller's transaction."""
    ids = {uid: scoring.require(tx, uid, archived_too=True).id for uid in (a, b)}
    old = curation_rows.resolutions_of(tx, [ids[a]]).get(pair_key(a, b))
    uid, created_at = (old.uid, old.created_at) if old else (str(uuid4()), tx.now)
    resolution = Resolution(uid, a, b, status, canonical, note, created_at, tx.now)
    curation_rows.put_resolution(tx, resolution, ids)
    if canonical and resolution.loser:
        links.supersede(scope, tx, ids[canonical], ids[resolution.loser], "conflict_resolution")
    summary, payload = (
        f"Conflict marked as {status}",
        {"a_id": a, "b_id": b, "status": status, "canonical_id": canonical},
    )
    events.record(tx, Event("memory_conflict_resolved", "memory_conflict", resolution.pair, summary, payload))
    return resolution
