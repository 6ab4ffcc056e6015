"""Choosing, counting and paging entries without a question."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from sqlalchemy import ColumnElement, and_, false, func, or_, select

from keepwell.domain.entries import KINDS, Entry
from keepwell.domain.refs import SHORTEST_HASH
from keepwell.storage.db.scoped import ScopeReader
from keepwell.storage.db.sql import among, in_scope
from keepwell.storage.entries import entry_rows
from keepwell.storage.entries.entry_rows import ACTIVE, ENTRIES
from keepwell.storage.tables import entries, entry_refs, entry_tags


@dataclass(frozen=True, slots=True, kw_only=True)
class Selection:
    """Which entries a list or a search is about."""

    tags: Sequence[str] = ()  # their keys; all must be present
    date_from: date | None = None
    date_to: date | None = None
    as_of: date | None = None
    kind: str | None = None
    author_id: int | None = None
    among: Collection[int] | None = None
    include_obsolete: bool = False


def _matching(selection: Selection) -> list[ColumnElement[bool]]:
    conditions = [in_scope(entries), ACTIVE]
    for key in selection.tags:
        tagged = select(entry_tags.c.entry_id).where(in_scope(entry_tags), entry_tags.c.key == key)
        conditions.append(entries.c.id.in_(tagged))
    if selection.date_from:
        conditions.append(entries.c.event_date >= selection.date_from)
    conditions += [entries.c.event_date <= last for last in (selection.date_to, selection.as_of) if last]
    if selection.kind:
        conditions.append(entries.c.kind == selection.kind)
    if selection.author_id is not None:
        conditions.append(entries.c.author_id == selection.author_id)
    if selection.among is not None:
        conditions.append(among(entries.c.id, "ids", selection.among))
    return conditions


def _obsolete(selection: Selection) -> ColumnElement[bool]:
    since = entries.c.obsolete_since
    return since.is_not(None) & (since <= selection.as_of) if selection.as_of else since.is_not(None)


def _shown(selection: Selection) -> list[ColumnElement[bool]]:
    return _matching(selection) + ([] if selection.include_obsolete else [~_obsolete(selection)])


def ids(db: ScopeReader, selection: Selection) -> set[int]:
    return set(db.column(select(entries.c.id).where(*_shown(selection))))


def page(
    db: ScopeReader, selection: Selection, limit: int, offset: int = 0, *, static_first: bool = False
) -> list[Entry]:
    """The latest first. The id settles ties, so that pages never overlap."""
    statement = ENTRIES.where(*_shown(selection))
    if static_first:
        statement = statement.order_by(entries.c.static.desc())
    order = (entries.c.event_date.desc(), entries.c.id.desc())
    return entry_rows.load(db, statement.order_by(*order).limit(limit).offset(offset))


def static(db: ScopeReader, limit: int) -> list[Entry]:
    """The current entries that are marked as lasting, the latest first."""
    statement = ENTRIES.where(*_shown(Selection()), entries.c.static)
    return entry_rows.load(db, statement.order_by(entries.c.id.desc()).limit(limit))


def count(db: ScopeReader, selection: Selection) -> tuple[int, int]:
    """How many entries match, and how many of those are obsolete."""
    total, obsolete = db.all(
        select(func.count(), func.count().filter(_obsolete(selection))).where(*_matching(selection))
    )[0]
    return total, obsolete


def count_by_kind(db: ScopeReader, selection: Selection) -> dict[str, int]:
    counts = (func.count().filter(entries.c.kind == kind) for kind in KINDS)
    return dict(zip(KINDS, db.all(select(*counts).where(*_shown(selection)))[0], strict=True))


def tag_counts(db: ScopeReader) -> list[tuple[str, int]]:
    """Each tag as it was first written, the most used first."""
    gone = select(entries.c.id).where(in_scope(entries), ~ACTIVE)  # few, so this is quicker than a join
    spellings = db.all(
        select(entry_tags.c.key, entry_tags.c.name, func.count())
        .where(in_scope(entry_tags), entry_tags.c.entry_id.not_in(gone))
        .group_by(entry_tags.c.key, entry_tags.c.name)
        .order_by(func.min(entry_tags.c.entry_id))
    )
    tags: dict[str, tuple[str, int]] = {}
    for key, name, uses in spellings:
        first_name, earlier_uses = tags.get(key, (name, 0))
        tags[key] = (first_name, earlier_uses + uses)
    return [tags[key] for key in sorted(tags, key=lambda key: (-tags[key][1], key))]


def referring_to(db: ScopeReader, keys: Mapping[str, str], repo: str | None) -> set[int]:
    """The entries with a reference of one of these types and its key: a commit by prefix, a file also by folder."""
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
    """What was deleted after a moment, the latest first."""
    order = (entries.c.trashed_at.desc(), entries.c.id.desc())
    return entry_rows.load(db, ENTRIES.where(entries.c.trashed_at > since).order_by(*order).limit(limit).offset(offset))
