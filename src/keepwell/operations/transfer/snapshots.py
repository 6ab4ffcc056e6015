"""Taking and restoring snapshots of a scope's entries, links, trust, aliases, conflict resolutions and policy."""

import time
from dataclasses import replace
from typing import NamedTuple
from uuid import uuid4

from keepwell.access import ReadScope, WriteScope
from keepwell.domain.curation.state import Snapshot, capped
from keepwell.domain.errors import NotFoundError, StaleError
from keepwell.domain.secrets.screening import screen_fields
from keepwell.domain.text import checked
from keepwell.domain.transfer.archives import Counts
from keepwell.formats import memoryvault
from keepwell.operations.core import events
from keepwell.operations.transfer import exporting, snapshot_store
from keepwell.operations.transfer.engine.merge import Merge
from keepwell.operations.transfer.engine.rules import OnlyTheArchive, Rewind
from keepwell.storage.curation import curation_rows, snapshot_rows
from keepwell.storage.entries.event_rows import Event


class Taken(NamedTuple):
    snapshot: Snapshot
    retention: int
    pruned: int  # So many of the oldest snapshots were dropped to make room.


def list_snapshots(scope: ReadScope, limit: int = 50) -> list[Snapshot]:
    """Return the scope's snapshots, the newest first."""
    return snapshot_rows.newest(scope.db, limit)


def take_snapshot(
    scope: WriteScope, label: str | None = None, summary: str | None = None, *, archived_too: bool = False
) -> Taken:
    said, _ = screen_fields(
        {"label": checked(label or "", "label"), "summary": checked(summary or "", "summary")}, scope.info.secrets
    )
    label, summary = capped(said["label"], 160), capped(said["summary"], 500)
    with scope.snapshot() as db:
        data = memoryvault.write_data(exporting.curation(db), *exporting.newest(scope, db, archived_too=archived_too))
    with scope.transaction() as tx:
        retention = curation_rows.policy(tx).snapshot_retention
        pruned = snapshot_rows.keep_newest(tx, retention - 1)
        snapshot = snapshot_store.store(tx, Snapshot(str(uuid4()), label, summary, 0, 0, tx.now), data)
        payload = {"memory_count": snapshot.memory_count, "link_count": snapshot.link_count}
        events.record(
            tx, Event("brain_snapshot_created", "brain_snapshot", snapshot.uid, "Created brain snapshot", payload)
        )
    return Taken(snapshot, retention, pruned)


def restore_snapshot(
    scope: WriteScope,
    uid: str,
    *,
    replace_all: bool = False,
    policy: bool = True,
    trust: bool = True,
    announce: bool = False,
) -> Counts:
    """Put a snapshot's entries back as they were, all or nothing.

    Only the owner may `replace_all`, which moves the entries that the snapshot lacks to the trash. MemoryVault's
    changelog has one event for the whole restore. With `announce`, each change also gets its own.
    """
    if replace_all:
        scope = scope.as_owner()
    with scope.snapshot() as db:
        snapshot, items = snapshot_rows.by_uid(db, uid), snapshot_rows.items_of(db, uid)
    if snapshot is None or items is None:
        raise NotFoundError("Snapshot not found.")
    held = memoryvault.read_data(memoryvault.data_of(items), time.time())
    archive = replace(held, policy=held.policy if policy else {}, trust=held.trust if trust else ())
    rules = OnlyTheArchive() if replace_all else Rewind(snapshot.created_at)
    scope.runtime.tally.flush()
    with scope.transaction() as tx:
        if tx.epoch != scope.info.epoch:  # What a purge has removed must not come back from the copy in hand.
            raise StaleError("Data was removed for good while the snapshot was being read. Try again.")
        if replace_all and trust:
            curation_rows.remove_trust(tx)
        # What a snapshot holds is stored already, so the policy on secrets leaves it as it is.
        scope, tx.secrets = replace(scope, info=replace(scope.info, secrets="warn")), "warn"
        counts = Merge(scope, archive, rules, announce=announce).run_in(tx)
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
    scope.runtime.tally.flush_if_possible()  # The tally lets go of the recalls that it remembers from before.
    return counts
