"""Storing snapshots. Each is in MemoryVault's format, and is split into rows that belong to their entries."""

from collections import Counter
from collections.abc import Iterable, Iterator

from keepwell.domain.curation.state import Snapshot
from keepwell.formats import memoryvault
from keepwell.formats.memoryvault import LINKS, MEMORIES, Data
from keepwell.formats.memoryvault.layout import ENDS, POLICY
from keepwell.spools import Spool
from keepwell.storage.curation import curation_rows, memory_rows, snapshot_rows
from keepwell.storage.curation.snapshot_rows import Item
from keepwell.storage.db.scoped import ScopeReader, ScopeWriter


def store(tx: ScopeWriter, snapshot: Snapshot, data: Data) -> Snapshot:
    """Store a snapshot, and return it with its counts. An item about an entry that the scope lacks is left out."""
    ids = memory_rows.ids_by_uid(tx)
    items = Spool(
        Item(section, [ids[uid] for uid in about], row)
        for section, about, row in memoryvault.items_of(data)
        if all(uid in ids for uid in about)
    )
    counts = Counter(item.section for item in items)
    snapshot = snapshot._replace(memory_count=counts[MEMORIES], link_count=counts[LINKS])
    snapshot_rows.insert(tx, snapshot, items)
    return snapshot


def exported(db: ScopeReader) -> Iterator[tuple[Snapshot, Data]]:
    """Yield the snapshots without what they hold of entries in the trash. Their lists are iterators over `db`."""
    trashed = frozenset(memory_rows.trashed_uids(db))

    def rows(uid: str, section: str) -> Iterator[Data]:
        held = snapshot_rows.each_item(db, uid, section)
        yield from (row for row in held if trashed.isdisjoint(row[end] for end in ENDS[section]))

    for snapshot in snapshot_rows.newest(db):
        (policy,) = snapshot_rows.each_item(db, snapshot.uid, POLICY)
        yield snapshot, {section: rows(snapshot.uid, section) for section in ENDS} | {POLICY: policy}


def adopt(tx: ScopeWriter, snapshots: Iterable[tuple[Snapshot, Data]]) -> int:
    """Keep the newest of these snapshots that the retention has room for, and return how many those were."""
    present = {snapshot.uid for snapshot in snapshot_rows.newest(tx)}
    room = max(0, curation_rows.policy(tx).snapshot_retention - len(present))
    new = list({snapshot.uid: (snapshot, data) for snapshot, data in snapshots if snapshot.uid not in present}.values())
    for snapshot, data in reversed(new[:room]):
        store(tx, snapshot, data)
    return len(new[:room])
