"""Snapshots, each kept as one row per item."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import starmap
from typing import Any, NamedTuple

from sqlalchemy import ScalarSelect, delete, func, select, update

from keepwell.domain.curation.state import Snapshot
from keepwell.spools import batched
from keepwell.storage.db.scoped import ScopeReader, ScopeWriter
from keepwell.storage.db.sql import among, in_scope
from keepwell.storage.tables.curation import snapshot_items as items
from keepwell.storage.tables.curation import snapshots

_NEWEST = (snapshots.c.created_at.desc(), snapshots.c.id.desc())
_AT_ONCE = 500


class Item(NamedTuple):
    section: str
    about: Sequence[int]  # An item is about two entries at most.
    value: Any


def newest(db: ScopeReader, limit: int | None = None) -> list[Snapshot]:
    statement = select(*snapshots.c[Snapshot._fields]).where(in_scope(snapshots)).order_by(*_NEWEST).limit(limit)
    return [Snapshot(*row) for row in db.all(statement)]


def by_uid(db: ScopeReader, uid: str) -> Snapshot | None:
    row = db.first(select(*snapshots.c[Snapshot._fields]).where(in_scope(snapshots), snapshots.c.uid == uid))
    return Snapshot(*row) if row else None


def items_of(db: ScopeReader, uid: str) -> list[tuple[str, Any]] | None:
    """Return each item of a snapshot with its section, or None if there is no such snapshot."""
    if (id := db.value(select(snapshots.c.id).where(in_scope(snapshots), snapshots.c.uid == uid))) is None:
        return None
    chosen = select(items.c.section, items.c.item).where(in_scope(items), items.c.snapshot_id == id)
    return [(row[0], row[1]) for row in db.all(chosen.order_by(items.c.position))]


def each_item(db: ScopeReader, uid: str, section: str) -> Iterator[Any]:
    id = select(snapshots.c.id).where(in_scope(snapshots), snapshots.c.uid == uid).scalar_subquery()
    chosen = select(items.c.item).where(in_scope(items), items.c.snapshot_id == id, items.c.section == section)
    return (row.item for row in db.each(chosen.order_by(items.c.position)))


def insert(tx: ScopeWriter, snapshot: Snapshot, held: Iterable[Item]) -> None:
    id = tx.insert(snapshots, **snapshot._asdict())

    def row(position: int, item: Item) -> dict[str, Any]:
        entry_id, other_id, *_ = *item.about, None, None
        ends = {"entry_id": entry_id, "other_id": other_id}
        return {"snapshot_id": id, "position": position, "section": item.section, "item": item.value, **ends}

    for rows in batched(starmap(row, enumerate(held)), _AT_ONCE):
        tx.insert_all(items, rows)


def keep_newest(tx: ScopeWriter, count: int) -> int:
    """Remove all but the newest snapshots, and return how many were removed."""
    older = tx.column(select(snapshots.c.id).where(in_scope(snapshots)).order_by(*_NEWEST))[count:]
    return tx.run(delete(snapshots).where(in_scope(snapshots), among(snapshots.c.id, "ids", older)))


def recount(tx: ScopeWriter, memory_section: str, link_section: str) -> None:
    """Count each snapshot's entries and links again, after some were removed for good."""

    def size(section: str) -> ScalarSelect[int]:
        own = in_scope(items) & (items.c.snapshot_id == snapshots.c.id)
        return select(func.count()).where(own, items.c.section == section).scalar_subquery()

    counts = {"memory_count": size(memory_section), "link_count": size(link_section)}
    tx.run(update(snapshots).where(in_scope(snapshots)).values(**counts))
