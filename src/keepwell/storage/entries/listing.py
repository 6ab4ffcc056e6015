"""Choosing, counting and paging entries without a question."""

import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from sqlalchemy import ColumnElement, and_, false, func, or_, select

from keepwell.domain.code.refs import SHORTEST_HASH
from keepwell.domain.entries import KINDS, Entry
from keepwell.domain.metadata import KeyRange
from keepwell.domain.selection import Selection
from keepwell.storage.db.scoped import ScopeReader
from keepwell.storage.db.sql import among, in_scope
from keepwell.storage.entries import entry_rows
from keepwell.storage.entries.entry_rows import ACTIVE, ENTRIES, OF_USER, UNARCHIVED
from keepwell.storage.tables import entries, entry_metadata, entry_refs, entry_tags


def _tagged(key: str) -> ColumnElement[bool]:
    return entries.c.id.in_(select(entry_tags.c.entry_id).where(in_scope(entry_tags), entry_tags.c.key == key))


def key_within(ranges: Sequence[KeyRange]) -> ColumnElement[bool]:
    """Return the condition that a row of `entry_metadata` has its key in one of these ranges."""
    key = entry_metadata.c.key
    singles = [start for start, end in ranges if end == start + b"\x01"]
    spans = [(key >= start) & (key < end) for start, end in ranges if end != start + b"\x01"]
    return or_(false(), *spans, *([key.in_(singles)] if singles else []))


def with_metadata(ranges: Sequence[KeyRange]) -> ColumnElement[bool]:
    found = key_within(ranges)
    return entries.c.id.in_(select(entry_metadata.c.entry_id).where(in_scope(entry_metadata), found))


def _matching(selection: Selection) -> list[ColumnElement[bool]]:
    """Return the selection's conditions, apart from whether an entry is obsolete."""
    column = entries.c
    comparisons: list[tuple[Callable[[Any, Any], ColumnElement[bool]], ColumnElement[Any], object]] = [
        (operator.ge, column.event_date, selection.date_from),
        (operator.le, column.event_date, selection.date_to),
        (operator.le, column.event_date, selection.as_of),
        (operator.eq, column.kind, selection.kind),
        (operator.eq, column.author_id, selection.author_id),
        (operator.ge, column.created_at, selection.created_from),
        (operator.lt, column.created_at, selection.created_before),
        (operator.ge, column.importance, selection.min_importance),
        (operator.le, column.importance, selection.max_importance),
    ]
    return [
        in_scope(entries),
        ACTIVE,
        *map(_tagged, selection.tags),
        *(~_tagged(key) for key in selection.without_tags),
        *map(with_metadata, selection.where),
        *(compare(stored, given) for compare, stored, given in comparisons if given is not None),
        *([] if selection.among is None else [among(column.id, "ids", selection.among)]),
    ]


def _obsolete(selection: Selection) -> ColumnElement[bool]:
    since = entries.c.obsolete_since
    return since.is_not(None) & (since <= selection.as_of) if selection.as_of else since.is_not(None)


def conditions(selection: Selection) -> list[ColumnElement[bool]]:
    """Return the SQL conditions of a selection."""
    return _matching(selection) + ([] if selection.include_obsolete else [~_obsolete(selection)])


def is_empty(db: ScopeReader) -> bool:
    """Tell whether no list of the scope has an entry, whichever user it is for."""
    return db.value(select(entries.c.id).where(in_scope(entries), UNARCHIVED).limit(1)) is None


def ids(db: ScopeReader, selection: Selection) -> set[int]:
    return set(db.column(select(entries.c.id).where(*conditions(selection))))


def page(
    db: ScopeReader, selection: Selection, limit: int, offset: int = 0, *, static_first: bool = False
) -> list[Entry]:
    """Return a page of the selected entries, the latest first. The id settles ties, so that pages never overlap."""
    statement = ENTRIES.where(*conditions(selection))
    if static_first:
        statement = statement.order_by(entries.c.static.desc())
    order = (entries.c.event_date.desc(), entries.c.id.desc())
    return entry_rows.load(db, statement.order_by(*order).limit(limit).offset(offset))


def page_after(db: ScopeReader, selection: Selection, limit: int, last_id: int | None) -> list[Entry]:
    """Return the entries saved before the one with `last_id`, the newest first.

    An id never changes, so writes between two pages can neither repeat an entry nor hide one.
    """
    statement = ENTRIES.where(*conditions(selection), *([entries.c.id < last_id] if last_id else []))
    return entry_rows.load(db, statement.order_by(entries.c.id.desc()).limit(limit))


def static(db: ScopeReader, limit: int) -> list[Entry]:
    """Return the current entries that are marked as static, the latest first."""
    statement = ENTRIES.where(*conditions(Selection()), entries.c.static)
    return entry_rows.load(db, statement.order_by(entries.c.id.desc()).limit(limit))


def count(db: ScopeReader, selection: Selection) -> tuple[int, int]:
    """Return how many entries match, and how many of those are obsolete."""
    total, obsolete = db.all(
        select(func.count(), func.count().filter(_obsolete(selection))).where(*_matching(selection))
    )[0]
    return total, obsolete


def count_by_kind(db: ScopeReader, selection: Selection) -> dict[str, int]:
    counts = (func.count().filter(entries.c.kind == kind) for kind in KINDS)
    return dict(zip(KINDS, db.all(select(*counts).where(*conditions(selection)))[0], strict=True))


def tag_counts(db: ScopeReader) -> list[tuple[str, int]]:
    """Return each tag, spelt as it was first written, with its number of uses. The most used tag comes first."""
    gone = select(entries.c.id).where(in_scope(entries), ~ACTIVE)  # few, so this is quicker than a join
    tag = entry_tags.c
    uses = select(tag.key, func.min(tag.entry_id).label("first"), func.count().label("uses"))
    counted = uses.where(in_scope(entry_tags), tag.entry_id.not_in(gone)).group_by(tag.key).subquery().c
    spelling = select(tag.name).where(in_scope(entry_tags), tag.entry_id == counted.first, tag.key == counted.key)
    rows = db.all(select(counted.key, spelling.scalar_subquery(), counted.uses))
    return [(name, count) for _, name, count in sorted(rows, key=lambda row: (-row[2], row[0]))]


def referring_to(db: ScopeReader, keys: Mapping[str, str], repo: str | None) -> set[int]:
    """Return the ids of the entries that have one of these references, which are given as keys by type.

    A commit also matches by a prefix of its hash, and a file by its folder.
    """
    stored = entry_refs.c.key
    matches = []
    for type, key in keys.items():
        match = stored == key
        if type == "commit":  # either side may be the shortened hash
            match = stored.startswith(key, autoescape=True) | stored.in_(
                [key[:n] for n in range(SHORTEST_HASH, len(key))]
            )
        elif type == "file":
            match |= stored.startswith(key.rstrip("/") + "/", autoescape=True)
        matches.append(and_(entry_refs.c.type == type, match))
    statement = select(entry_refs.c.entry_id).where(in_scope(entry_refs), or_(false(), *matches))
    if repo:
        statement = statement.where(entry_refs.c.repo == repo.strip().lower())
    return set(db.column(statement))


def trash(db: ScopeReader, since: float, limit: int, offset: int = 0) -> list[Entry]:
    """Return the entries that were moved to the trash after a moment, the latest first."""
    order = (entries.c.trashed_at.desc(), entries.c.id.desc())
    chosen = ENTRIES.where(OF_USER, entries.c.trashed_at > since)
    return entry_rows.load(db, chosen.order_by(*order).limit(limit).offset(offset))
