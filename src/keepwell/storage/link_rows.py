"""Links. One with a trashed end stays in the table, unseen, and returns when that end does."""

from collections.abc import Collection
from typing import Any
from uuid import uuid4

from sqlalchemy import ColumnElement, CompoundSelect, Select, delete, select, union_all, update

from keepwell.domain.links import REPLACES, Edge, Link
from keepwell.storage.scoped import ScopeReader, ScopeWriter
from keepwell.storage.sql import among, in_scope
from keepwell.storage.tables import entries, links

_COLUMNS = [links.c[name] for name in Link.__slots__]
_start, _end = entries.alias("start_entry"), entries.alias("end_entry")

ALL_LINKS = select(*_COLUMNS, links.c.id).where(in_scope(links))
LIVE_LINKS = (
    ALL_LINKS.join_from(links, _start, _start.c.id == links.c.from_id)
    .join(_end, _end.c.id == links.c.to_id)
    .where(_start.c.trashed_at.is_(None), _end.c.trashed_at.is_(None))
)


def _at_either_end(base: Select[*tuple[Any, ...]]) -> CompoundSelect[*tuple[Any, ...]]:
    # Two lookups, as neither database uses both indexes well for an OR.
    return union_all(base.where(among(links.c.from_id, "starts")), base.where(among(links.c.to_id, "ends")))


_TOUCHING = {False: _at_either_end(LIVE_LINKS), True: _at_either_end(ALL_LINKS)}


def load(db: ScopeReader, statement: Any, **parameters: Any) -> list[Link]:
    """Each link once, the oldest first."""
    rows = {row[-1]: row for row in db.all(statement, **parameters)}
    return [Link(*rows[id][:-1]) for id in sorted(rows)]


def touching(db: ScopeReader, ids: Collection[int], *, trashed_too: bool = False) -> list[Link]:
    return load(db, _TOUCHING[trashed_too], starts=ids, ends=ids) if ids else []


def between(db: ScopeReader, one: int, other: int) -> list[Link]:
    """The links of a pair, in either direction."""

    def directed(start: int, end: int) -> Select[*tuple[Any, ...]]:
        return ALL_LINKS.where(links.c.from_id == start, links.c.to_id == end)

    return load(db, union_all(directed(one, other), directed(other, one)))


def replacing(db: ScopeReader, ids: Collection[int]) -> list[Link]:
    """The links by which these entries are replaced, trashed ends included."""
    return load(db, ALL_LINKS.where(among(links.c.to_id, "ids", ids), links.c.type == REPLACES))


def replaced(db: ScopeReader, ids: Collection[int]) -> list[int]:
    """The entries that these replace by a link, trashed ones included."""
    condition = among(links.c.from_id, "ids", ids) & (links.c.type == REPLACES)
    return db.column(select(links.c.to_id).where(in_scope(links), condition))


def insert(
    tx: ScopeWriter,
    edge: Edge,
    *,
    label: str | None = None,
    pairwise: bool = False,
    uid: str | None = None,
    created_at: float | None = None,
) -> Link:
    link = Link(uid or str(uuid4()), *edge, label, pairwise, tx.now if created_at is None else created_at)
    tx.insert_all(links, [{name: getattr(link, name) for name in Link.__slots__}])
    return link


def _is(link: Link) -> ColumnElement[bool]:
    return in_scope(links) & (links.c.uid == link.uid)


def relabel(tx: ScopeWriter, link: Link, label: str | None) -> None:
    tx.run(update(links).where(_is(link)).values(label=label))


def remove(tx: ScopeWriter, link: Link) -> None:
    tx.run(delete(links).where(_is(link)))
