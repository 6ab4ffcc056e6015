"""Making one memory of several. The others are archived and superseded, so nothing is lost."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from keepwell.access import WriteScope
from keepwell.domain.curation import duplicates
from keepwell.domain.curation.duplicates import Duplicates
from keepwell.domain.entries import Entry
from keepwell.domain.errors import ForbiddenError, InvalidError
from keepwell.domain.links import Edge
from keepwell.domain.selection import Selection
from keepwell.operations.core import embedding, entry_writes, events
from keepwell.operations.curation import scoring
from keepwell.operations.entries import attachments, links
from keepwell.storage.curation import memory_rows
from keepwell.storage.db.scoped import ScopeReader, ScopeWriter
from keepwell.storage.entries import entry_rows, link_rows
from keepwell.storage.entries.event_rows import Event

MAX_MERGED = 20


class Merged(NamedTuple):
    primary: Entry
    archived: list[str]


def _retire(scope: WriteScope, tx: ScopeWriter, survivor: Entry, other: Entry, label: str) -> None:
    links.supersede(scope, tx, survivor.id, other.id, label)
    attachments.hand_over(tx, other.id, survivor.id)
    entry_rows.set_columns(tx, [other.id], archived_at=tx.now, updated_at=tx.now)


def consolidate(scope: WriteScope, selection: Selection, limit: int) -> tuple[int, list[Duplicates]]:
    """Retire the duplicates among the newest memories. Return how many were examined, and the groups that changed.

    A duplicate stays if replacing it would break the author rule (see `links.may_link`) or close a cycle.
    """
    done = []
    with scope.transaction() as tx:
        scanned = memory_rows.newest(tx, selection, limit)
        for group in duplicates.find_duplicates(scanned):
            retired = []
            for other in group.others:
                with suppress(ForbiddenError, InvalidError), tx.savepoint():
                    _retire(scope, tx, group.survivor, other, duplicates.CONSOLIDATED)
                    retired.append(other)
            if retired:
                done.append(group._replace(others=retired))
        if done:
            payload = {"groups_consolidated": len(done), "archived_count": sum(len(group.others) for group in done)}
            summary = "Consolidated duplicate memories"
            events.record(tx, Event("memory_consolidated", "memory", done[0].survivor.uid, summary, payload))
    return len(scanned), done


def _members(db: ScopeReader, uids: Sequence[str], primary: str | None) -> list[Entry]:
    """Return the active memories that are to be merged, with the primary one first."""
    if not 2 <= len(set(uids)) <= MAX_MERGED:
        raise InvalidError("must name 2 to {limit} different memories", "memory_ids", limit=MAX_MERGED)
    found = scoring.active_by_uids(db, uids)
    if len(found) < 2:
        raise InvalidError(
            "only {count} of these are active memories, and a merge needs 2", "memory_ids", count=len(found)
        )
    primary = primary or duplicates.best_first(found)[0].uid
    if primary not in {entry.uid for entry in found}:
        raise InvalidError("must be one of the active memories in memory_ids", "primary_id")
    return sorted(found, key=lambda entry: entry.uid != primary)


def _move_links(scope: WriteScope, tx: ScopeWriter, primary: Entry, others: set[int]) -> None:
    """Move the others' links to the primary memory. A link stays if the author rule or a cycle forbids its move."""
    for link in link_rows.touching(tx, others):
        start, end = (primary.id if id in others else id for id in link.edge[:2])
        with suppress(ForbiddenError, InvalidError), tx.savepoint():
            links.disconnect(scope, tx, link)
            if start != end:
                moved = Edge(start, end, link.type)
                links.connect(scope, tx, moved, label=link.label, pairwise=link.pairwise, successor_of=link)


def merge(
    scope: WriteScope,
    uids: Sequence[str],
    primary: str | None = None,
    text: str | None = None,
    title: str | None = None,
    check: Callable[[ScopeWriter], object] = lambda tx: None,
) -> Merged:
    """Merge memories into the primary. `check` runs under the scope's lock first, and may refuse by raising."""
    planned = duplicates.merged(_members(scope.db, uids, primary), text, title)
    made = embedding.embed(scope.runtime, planned)
    with scope.transaction() as tx:
        check(tx)
        first, *others = members = _members(tx, uids, primary)
        content = duplicates.merged(members, text, title)
        scores = {name: max(getattr(entry, name) for entry in members) for name in ("confidence", "importance")}
        fitting = made if embedding.same_meaning(planned, content) else None
        entry_writes.revise(tx, first, content, fitting, updated_at=tx.now, **scores)
        _move_links(scope, tx, first, {other.id for other in others})
        for other in others:
            _retire(scope, tx, first, other, duplicates.MERGED)
        archived = [other.uid for other in others]
        payload = {"primary_id": first.uid, "archived_ids": archived, "source_count": len(members)}
        events.record(tx, Event("memory_merged", "memory", first.uid, "Merged memories", payload))
        return Merged(entry_writes.require(tx, first.id), archived)
