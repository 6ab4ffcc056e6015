"""Stored scores over time: reinforcing them, letting them decay, and what is due for review."""

import time
from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

from keepwell.access import ReadScope, WriteScope
from keepwell.domain.curation import graph
from keepwell.domain.curation.decay import Decay, Due, Fade, fade
from keepwell.domain.curation.scores import Shift
from keepwell.domain.dates import DAY
from keepwell.domain.selection import with_obsolete
from keepwell.operations.core import events
from keepwell.operations.curation import scoring
from keepwell.storage.curation import memory_rows
from keepwell.storage.db.scoped import ScopeReader, ScopeWriter
from keepwell.storage.entries import entry_rows, link_rows
from keepwell.storage.entries.event_rows import Event

MAX_REINFORCED = 300
SCANNED_FOR_REVIEW = 500
_BATCH = 1_000


class Reinforced(NamedTuple):
    shift: Shift
    hops: int


def _store(tx: ScopeWriter, shifts: Iterable[Shift], **columns: float) -> None:
    for entry, confidence, importance in shifts:
        entry_rows.set_columns(tx, [entry.id], confidence=confidence, importance=importance, **columns)


def reinforce(
    scope: WriteScope, uid: str, confidence: float = 0.04, importance: float = 0.06, spread: float = 0.35, hops: int = 1
) -> list[Reinforced]:
    """Raise a memory's stored scores, and pass a share of that on to linked memories.

    Return the changes, the largest first.
    """
    with scope.transaction() as tx:
        shares = graph.reinforcement(scoring.require(tx, uid).id, spread, hops, partial(link_rows.links_at, tx))
        changes = []
        for entry in scoring.in_order(tx, list(shares)[:MAX_REINFORCED]):
            part, depth = shares[entry.id]
            if (shift := Shift.by(entry, confidence * part, importance * part)).moves or not depth:
                changes.append(Reinforced(shift, depth))
        _store(tx, (change.shift for change in changes))
        payload = {"updated_count": len(changes), "spread_hops": hops, "spread": spread}
        events.record(tx, Event("memory_reinforced", "memory", uid, "Reinforced memory graph", payload))
    return changes


def _fading(scope: ReadScope, db: ScopeReader, rule: Decay, limit: int) -> list[Fade]:
    now, found = time.time(), list[Fade]()
    idle = memory_rows.untouched_since(db, now - rule.period_days * DAY)
    for start in range(0, len(idle), _BATCH):
        links = {id: each.total() for id, each in link_rows.counts(db, idle[start : start + _BATCH]).items()}
        loose = scoring.in_order(db, [id for id in links if links[id] <= rule.max_links])
        fades = (fade(entry, links[entry.id], rule, now) for entry in map(scope.runtime.tally.recalls.counted, loose))
        found += [each for each in fades if each.idle_days >= rule.period_days]
        if len(found) >= limit:
            break
    return found[:limit]


def decay(scope: WriteScope, rule: Decay, limit: int = 200) -> list[Fade]:
    """Lower the scores of idle memories. Return every candidate, including those that had no score left to lose."""
    with scope.transaction() as tx:
        fades = _fading(scope, tx, rule, limit)
        if moved := [each.shift for each in fades if each.shift.moves]:
            _store(tx, moved, last_decayed_at=tx.now)
            payload = {
                "decayed_count": len(moved),
                "older_than_days": rule.period_days,
                "max_link_count": rule.max_links,
            }
            events.record(tx, Event("memory_decayed", "memory", moved[0].entry.uid, "Applied memory decay", payload))
    return fades


def due_for_review(
    scope: ReadScope, min_importance: float = 0.4, min_age_days: float = 7, max_confidence: float = 0.8
) -> tuple[int, list[Due]]:
    """Return how many memories were examined, and those that are due for review, the most urgent first."""
    db, now = scope.db, time.time()
    selection = with_obsolete(min_importance=min_importance, created_before=now - min_age_days * DAY)
    scanned = scoring.in_order(db, memory_rows.longest_unused(db, selection, SCANNED_FOR_REVIEW))
    unsure = [scope.runtime.tally.recalls.counted(entry) for entry in scanned if entry.confidence <= max_confidence]
    links = link_rows.counts(db, [entry.id for entry in unsure])
    due = [Due.of(entry, links[entry.id].total(), now) for entry in unsure]
    return len(scanned), sorted(due, key=lambda each: -each.urgency)
