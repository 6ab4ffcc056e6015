"""Snapshots of a scope's memories, links, trust, aliases, resolutions and policy."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple
from uuid import uuid4

from keepwell.access import ReadScope, WriteScope
from keepwell.domain.curation.state import Snapshot, capped
from keepwell.domain.errors import NotFoundError, StaleError
from keepwell.domain.text import checked
from keepwell.domain.transfer.bundles import Counts
from keepwell.formats import memoryvault
from keepwell.formats.memoryvault import LINKS, MEMORIES, Data
from keepwell.operations.core import events
from keepwell.operations.transfer import bundles
from keepwell.storage.curation import curation_rows, memory_rows, snapshot_rows
from keepwell.storage.curation.snapshot_rows import Item
from keepwell.storage.db.scoped import ScopeReader, ScopeWriter
from keepwell.storage.entries.event_rows import Event


class Taken(NamedTuple):
    snapshot: Snapshot
    retention: int
    pruned: int


def _store(tx: ScopeWriter, snapshot: Snapshot, data: Data) -> Snapshot:
    """An item about a memory that the scope lacks is left out."""
    ids = memory_rows.ids_by_uid(tx)
    items = [
        Item(section, [ids[uid] for uid in about], row)
        for section, about, row in memoryvault.items_of(data)
        if all(uid in ids for uid in about)
    ]
    memories, links = (sum(item.section == section for item in items) for section in (MEMORIES, LINKS))
    snapshot_rows.insert(tx, snapshot := snapshot._replace(memory_count=memories, link_count=links), items)
    return snapshot


def list_snapshots(scope: ReadScope, limit: int = 50) -> list[Snapshot]:
    """The newest first."""
    return snapshot_rows.newest(scope.db, limit)


def take_snapshot(
    scope: WriteScope, label: str | None = None, summary: str | None = None, *, archived_too: bool = False
) -> Taken:
    label, summary = capped(checked(label or "", "label"), 160), capped(checked(summary or "", "summary"), 500)
    with scope.snapshot() as db:
        data = memoryvault.write_data(bundles.gather(scope, db, archived_too=archived_too))
    with scope.transaction() as tx:
        retention = curation_rows.policy(tx).snapshot_retention
        pruned = snapshot_rows.keep_newest(tx, retention - 1)
        snapshot = _store(tx, Snapshot(str(uuid4()), label, summary, 0, 0, tx.now), data)
        payload = {"memory_count": snapshot.memory_count, "link_count": snapshot.link_count}
        events.record(
            tx, Event("brain_snapshot_created", "brain_snapshot", snapshot.uid, "Created brain snapshot", payload)
        )
    return Taken(snapshot, retention, pruned)


def restore_snapshot(
    scope: WriteScope, uid: str, *, replace_all: bool = False, policy: bool = True, trust: bool = True
) -> Counts:
    """All or nothing. Only the owner may replace, which moves memories that the snapshot lacks to the trash."""
    if replace_all:
        scope = scope.as_owner()
    with scope.snapshot() as db:
        items = snapshot_rows.items_of(db, uid)
    if items is None:
        raise NotFoundError("Snapshot not found.")
    held = memoryvault.read_data(memoryvault.data_of(items), time.time())
    bundle = replace(
        held,
        memories=[memory._replace(complete=True) for memory in held.memories],
        policy=held.policy if policy else {},
        trust=held.trust if trust else (),
    )
    scope.runtime.tally.flush()
    with scope.transaction() as tx:
        if tx.epoch != scope.info.epoch:  # what a purge has removed must not come back from the copy in hand
            raise StaleError("Data was removed for good while the snapshot was being read. Try again.")
        if replace_all and trust:
            curation_rows.remove_trust(tx)
        counts = bundles.bring_in(scope, tx, bundle, alone=replace_all)
        mode = "replace" if replace_all else "merge"
        payload = {
            "mode": mode,
            "memory_count": counts.memories,
            "link_count": counts.links,
            "source_trust_count": counts.trust,
        }
        events.record(
            tx, Event("brain_snapshot_restored", "brain_snapshot", uid, f"Restored brain snapshot ({mode})", payload)
        )
    scope.runtime.tally.flush_if_possible()  # lets go of recalls that it remembers from before
    return counts


def exported(db: ScopeReader) -> Iterator[tuple[Snapshot, Data]]:
    """One at a time, and without what is in the trash."""
    trashed = frozenset(memory_rows.trashed_uids(db))
    for snapshot in snapshot_rows.newest(db):
        yield snapshot, memoryvault.data_of(snapshot_rows.items_of(db, snapshot.uid) or (), without=trashed)


def adopt(tx: ScopeWriter, snapshots: Iterable[tuple[Snapshot, Data]]) -> int:
    """Keep the newest of these that the retention has room for, and return how many those were."""
    present = {snapshot.uid for snapshot in snapshot_rows.newest(tx)}
    room = max(0, curation_rows.policy(tx).snapshot_retention - len(present))
    new = list({snapshot.uid: (snapshot, data) for snapshot, data in snapshots if snapshot.uid not in present}.values())
    for snapshot, data in reversed(new[:room]):
        _store(tx, snapshot, data)
    return len(new[:room])
