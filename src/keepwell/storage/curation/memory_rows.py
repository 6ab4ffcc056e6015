"""Queries that find active entries by their age, idle time, key and tags. Active means not archived or trashed."""

from collections.abc import Collection, Iterator
from functools import cache
from typing import Any

from sqlalchemy import BigInteger, ColumnElement, Double, Select, bindparam, func, literal, select, tuple_

from keepwell.domain.entries import Entry
from keepwell.domain.selection import Selection, with_obsolete
from keepwell.storage.db.scoped import ScopeReader, ScopeWriter
from keepwell.storage.db.sql import among, in_scope, later
from keepwell.storage.entries import entry_rows, listing
from keepwell.storage.entries.entry_rows import ACTIVE, ENTRIES, LIVE, OF_USER
from keepwell.storage.tables import entries, entry_tags

_PAGE = 1000
_c = entries.c
_NEWEST = (_c.created_at.desc(), _c.id.desc())
_keyed = entries.alias("keyed")
# As a subquery, so that SQLite starts from the index of keys and not from one of the whole scope.
_BY_KEY = ENTRIES.where(_c.id.in_(select(_keyed.c.id).where(_keyed.c.key == bindparam("key"))), ACTIVE)
_TAGS_OF = select(entry_tags.c.entry_id, entry_tags.c.key).where(
    in_scope(entry_tags), among(entry_tags.c.entry_id, "ids")
)


def newest(db: ScopeReader, selection: Selection, limit: int | None = None) -> list[Entry]:
    return entry_rows.load(db, ENTRIES.where(*listing.conditions(selection)).order_by(*_NEWEST).limit(limit))


def everything(db: ScopeReader, *, archived_too: bool) -> list[Entry]:
    return entry_rows.load(db, ENTRIES.where(LIVE & OF_USER if archived_too else ACTIVE).order_by(*_NEWEST))


def live_ids(db: ScopeReader) -> list[int]:
    return db.column(select(_c.id).where(in_scope(entries), LIVE))


def trashed_uids(db: ScopeReader) -> list[str]:
    return db.column(select(_c.uid).where(in_scope(entries), ~LIVE))


def _before(created_at: float, id: int) -> ColumnElement[bool]:
    return tuple_(_c.created_at, _c.id) < tuple_(literal(created_at, Double), literal(id, BigInteger))


def pages(db: ScopeReader) -> Iterator[list[Entry]]:
    """Yield all active entries a page at a time, the newest first."""
    first = statement = ENTRIES.where(ACTIVE).order_by(*_NEWEST).limit(_PAGE)
    while page := entry_rows.load(db, statement):
        yield page
        statement = first.where(_before(page[-1].created_at, page[-1].id))


def containing(db: ScopeReader, selection: Selection, text: str) -> Iterator[int]:
    """Yield the ids of the entries whose id, text, title, key or source contains this text, the newest first.

    Letter case is ignored. No index answers that, and the two databases disagree about case outside ASCII, so the rows
    are compared in Python.
    """
    text, searched = text.casefold(), (_c.uid, _c.text, _c.given_title, _c.key, _c.source)
    first = statement = (
        select(_c.created_at, _c.id, *searched).where(*listing.conditions(selection)).order_by(*_NEWEST).limit(_PAGE)
    )
    while rows := db.all(statement):
        yield from (row[1] for row in rows if text in "\0".join(filter(None, row[2:])).casefold())
        statement = first.where(_before(*rows[-1][:2]))


def least_important(db: ScopeReader, selection: Selection, limit: int) -> list[Entry]:
    return entry_rows.load(
        db, ENTRIES.where(*listing.conditions(selection)).order_by(_c.importance, _c.created_at, _c.id).limit(limit)
    )


def last_updated(db: ScopeReader, limit: int, *, archived_too: bool) -> list[Entry]:
    chosen = ENTRIES.where(LIVE & OF_USER if archived_too else ACTIVE)
    return entry_rows.load(db, chosen.order_by(_c.updated_at.desc(), _c.id.desc()).limit(limit))


def longest_unused(db: ScopeReader, selection: Selection, limit: int) -> list[int]:
    used = later(_c.updated_at, _c.last_accessed_at)
    return db.column(select(_c.id).where(*listing.conditions(selection)).order_by(used, _c.id).limit(limit))


def untouched_since(db: ScopeReader, moment: float) -> list[int]:
    """Return the ids of the entries not changed, recalled or decayed after a moment, the longest idle first."""
    touched = later(later(_c.updated_at, _c.last_accessed_at), _c.last_decayed_at)
    return db.column(select(_c.id).where(in_scope(entries), ACTIVE, touched <= moment).order_by(touched, _c.id))


def creation_times(db: ScopeReader, selection: Selection) -> dict[int, float]:
    """Return when each selected entry was created, by its id, the oldest first."""
    rows = db.all(select(_c.id, _c.created_at).where(*listing.conditions(selection)).order_by(_c.created_at, _c.id))
    return {row[0]: row[1] for row in rows}


def with_key(db: ScopeReader, key: str) -> list[Entry]:
    return entry_rows.load(db, _BY_KEY, key=key)


def fact_keys(db: ScopeReader) -> dict[int, str]:
    rows = db.all(select(_c.id, _c.key).where(*listing.conditions(with_obsolete(kind="fact")), _c.key.is_not(None)))
    return {row[0]: row[1] for row in rows}


def count_by_kind(db: ScopeReader) -> tuple[dict[str, int], int]:
    """Return the number of active entries of each kind, and the number of archived ones."""
    active = sorted(listing.count_by_kind(db, with_obsolete()).items())
    archived = select(func.count()).where(in_scope(entries), OF_USER, LIVE, _c.archived_at.is_not(None))
    return {kind: count for kind, count in active if count}, db.value(archived)


def all_tags(db: ScopeReader) -> list[tuple[str, list[str]]]:
    """Return the string id and the tags of each active entry, the newest first."""
    return [
        (row[0], row[1])
        for row in db.all(select(_c.uid, _c.tags).where(*listing.conditions(with_obsolete())).order_by(*_NEWEST))
    ]


def tags_of(db: ScopeReader, ids: Collection[int]) -> dict[int, list[str]]:
    found: dict[int, list[str]] = {id: [] for id in ids}
    for id, key in db.all(_TAGS_OF, ids=ids):
        found[id].append(key)
    return found


@cache
def _with_tag(limit: int, last: bool) -> Select[*tuple[Any, ...]]:
    id = entry_tags.c.entry_id
    # A subquery for each row, so that the walk along the tag's index stops at the limit.
    is_active = select(ACTIVE).where(_c.id == id).scalar_subquery()
    chosen = select(id).where(in_scope(entry_tags), entry_tags.c.key == bindparam("key"), is_active)
    return chosen.order_by(id.desc() if last else id).limit(limit)


def with_tag(db: ScopeReader, key: str, limit: int, *, last: bool = True) -> list[int]:
    """Return the ids of the last or the first active entries with a tag. A much-used tag costs no more."""
    return db.column(_with_tag(limit, last), key=key)


def ids_by_uid(db: ScopeReader) -> dict[str, int]:
    return {row[0]: row[1] for row in db.all(select(_c.uid, _c.id).where(in_scope(entries), LIVE))}


def changed_uids(tx: ScopeWriter, uids: Collection[str]) -> set[str]:
    """Return those of these string ids whose entries this transaction has written."""
    return set(tx.column(select(_c.uid).where(in_scope(entries), among(_c.uid, "uids", uids), _c.change == tx.change)))
