"""Queries about links. A link to an entry in the trash is hidden, and comes back when that entry is restored."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any
from uuid import uuid4

from sqlalchemy import ColumnElement, CompoundSelect, Select, delete, func, select, union_all, update

from keepwell.domain.links import REPLACES, Edge, Link, Relation, relation_of
from keepwell.storage.db.prepared import often
from keepwell.storage.db.scoped import ScopeReader, ScopeWriter
from keepwell.storage.db.sql import USER, among, in_scope
from keepwell.storage.tables import entries, links

_STORED = [name for name in Link.__slots__ if name in links.c]
_start, _end = entries.alias("start_entry"), entries.alias("end_entry")

ALL_LINKS = (
    select(*links.c[*_STORED], _start.c.uid.label("from_uid"), _end.c.uid.label("to_uid"), links.c.id)
    .join_from(links, _start, _start.c.id == links.c.from_id)
    .join(_end, _end.c.id == links.c.to_id)
    .where(in_scope(links))
)
LIVE_LINKS = ALL_LINKS.where(_start.c.trashed_at.is_(None), _end.c.trashed_at.is_(None))


def _at_either_end(base: Select[*tuple[Any, ...]]) -> CompoundSelect[*tuple[Any, ...]]:
    # Two lookups, as neither database uses both indexes well for an OR.
    return union_all(base.where(among(links.c.from_id, "starts")), base.where(among(links.c.to_id, "ends")))


_TOUCHING = {False: often(_at_either_end(LIVE_LINKS)), True: _at_either_end(ALL_LINKS)}
UNARCHIVED_LINKS = LIVE_LINKS.where(_start.c.archived_at.is_(None), _end.c.archived_at.is_(None))
_LINKS_AT = _at_either_end(UNARCHIVED_LINKS)
_LINKS_FROM = UNARCHIVED_LINKS.where(among(links.c.from_id, "ids"))
_SUCCESSORS = LIVE_LINKS.with_only_columns(links.c.to_id, _start.c.uid).where(
    among(links.c.to_id, "ids"), links.c.type == REPLACES
)


def _counted(near: str, far: str, name: str) -> Select[*tuple[Any, ...]]:
    is_live = select(entries.c.trashed_at.is_(None)).where(entries.c.id == links.c[far]).scalar_subquery()
    chosen = select(links.c[near], links.c.type, func.count()).where(
        in_scope(links), among(links.c[near], name), is_live
    )
    return chosen.group_by(links.c[near], links.c.type)


_COUNTS = union_all(_counted("from_id", "to_id", "starts"), _counted("to_id", "from_id", "ends"))


def load(db: ScopeReader, statement: Any, **parameters: Any) -> list[Link]:
    """Run a query for links, and return each link once, the oldest first."""
    rows = {row[-1]: row for row in db.all(statement, **parameters)}
    return [Link(*rows[id][:-1]) for id in sorted(rows)]


def touching(db: ScopeReader, ids: Collection[int], *, trashed_too: bool = False) -> list[Link]:
    return load(db, _TOUCHING[trashed_too], starts=ids, ends=ids) if ids else []


def by_uids(db: ScopeReader, uids: Collection[str]) -> list[Link]:
    return load(db, ALL_LINKS.where(among(links.c.uid, "uids", uids)))


def everything(db: ScopeReader) -> list[Link]:
    return load(db, LIVE_LINKS)


def of_type(db: ScopeReader, type: str) -> list[Link]:
    """Return the scope's links of one type, those with an end in the trash included."""
    return load(db, ALL_LINKS.where(links.c.type == type))


def _read_links(db: ScopeReader, statement: Any, **parameters: Any) -> list[Link]:
    """Load links between active entries as the graph algorithms take them: in the direction of their relation."""
    return [link.as_relation() for link in load(db, statement, **parameters)]


def links_at(db: ScopeReader, ids: Collection[int]) -> dict[int, list[Link]]:
    found: dict[int, list[Link]] = {id: [] for id in ids}
    for link in _read_links(db, _LINKS_AT, starts=ids, ends=ids) if ids else ():
        for id in found.keys() & {link.from_id, link.to_id}:
            found[id].append(link)
    return found


def links_within(db: ScopeReader, ids: Iterable[int]) -> list[Link]:
    ids = set(ids)
    return [link for link in _read_links(db, _LINKS_FROM, ids=ids) if link.from_id in ids and link.to_id in ids]


def all_links(db: ScopeReader, type: str | None = None) -> list[Link]:
    return _read_links(db, UNARCHIVED_LINKS.where(_start.c.user == USER, *([links.c.type == type] if type else [])))


def counts(db: ScopeReader, ids: Collection[int]) -> dict[int, Counter[Relation]]:
    """Count each entry's links by relation, in both directions. Links to archived entries count too."""
    found = {id: Counter[Relation]() for id in ids}
    for id, type, count in db.all(_COUNTS, starts=ids, ends=ids) if ids else ():
        found[id][relation_of(type)] += count
    return found


def count_all(db: ScopeReader, *, every_user: bool = True) -> Counter[Relation]:
    found, starts = Counter[Relation](), select(entries.c.id).where(in_scope(entries), entries.c.user == USER)
    chosen = LIVE_LINKS if every_user else LIVE_LINKS.where(links.c.from_id.in_(starts.correlate(None)))
    for type, count in db.all(chosen.with_only_columns(links.c.type, func.count()).group_by(links.c.type)):
        found[relation_of(type)] += count
    return found


def successors(db: ScopeReader, ids: Collection[int]) -> dict[int, list[str]]:
    """Return, for each of these entries, the string ids of the entries that replace it by a link."""
    found: dict[int, list[str]] = {}
    for id, uid in db.all(_SUCCESSORS, ids=ids) if ids else ():
        found.setdefault(id, []).append(uid)
    return found


def replacements(db: ScopeReader) -> list[tuple[int, int]]:
    """Return the ids (new, old) of every replacement in the scope, by a link or a mark, also in the trash."""
    linked = select(links.c.from_id, links.c.to_id).where(in_scope(links), links.c.type == REPLACES)
    mark = entries.c.marked_replaced_by
    marked = select(mark, entries.c.id).where(in_scope(entries), mark.is_not(None))
    return [(row[0], row[1]) for row in db.all(union_all(linked, marked))]


def between(db: ScopeReader, one: int, other: int) -> list[Link]:
    """Return the links between two entries, in either direction."""

    def directed(start: int, end: int) -> Select[*tuple[Any, ...]]:
        return ALL_LINKS.where(links.c.from_id == start, links.c.to_id == end)

    return load(db, union_all(directed(one, other), directed(other, one)))


def replacing(db: ScopeReader, ids: Collection[int]) -> list[Link]:
    """Return the links by which these entries are replaced, including those with an end in the trash."""
    return load(db, ALL_LINKS.where(among(links.c.to_id, "ids", ids), links.c.type == REPLACES))


def replaced(db: ScopeReader, ids: Collection[int]) -> list[int]:
    """Return the ids of the entries that these replace by a link, including those in the trash."""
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
    insert_all(tx, [link])
    return link


def insert_all(tx: ScopeWriter, new: Iterable[Link]) -> None:
    tx.insert_all(links, [{name: getattr(link, name) for name in _STORED} for link in new])


def _is(link: Link) -> ColumnElement[bool]:
    return in_scope(links) & (links.c.uid == link.uid)


def relabel(tx: ScopeWriter, link: Link, label: str | None) -> None:
    tx.run(update(links).where(_is(link)).values(label=label))


def remove(tx: ScopeWriter, link: Link) -> None:
    tx.run(delete(links).where(_is(link)))


def remove_all(tx: ScopeWriter, gone: Iterable[Link]) -> None:
    tx.run(delete(links).where(in_scope(links), among(links.c.uid, "uids", (link.uid for link in gone))))
