"""The entries that meet a `Condition`, whichever users they belong to."""

import re
from collections import defaultdict
from typing import NamedTuple

from sqlalchemy import (
    ColumnElement,
    Table,
    Text,
    and_,
    exists,
    false,
    func,
    literal,
    not_,
    or_,
    select,
    true,
    union_all,
)

from keepwell.domain import conditions
from keepwell.domain.conditions import Condition
from keepwell.domain.entries import Entry
from keepwell.domain.metadata import any_value_of
from keepwell.storage.db.scoped import ScopeReader
from keepwell.storage.db.sql import in_scope
from keepwell.storage.entries import entry_rows, listing
from keepwell.storage.entries.entry_rows import UNARCHIVED
from keepwell.storage.tables import entries, entry_metadata, entry_tags

_c = entries.c


class Owner(NamedTuple):
    """A user, or a value under a key of the metadata, with the times of its first and its last entry."""

    key: str  # This is empty for a user.
    name: str
    created_at: float
    updated_at: float


def _has(table: Table, test: ColumnElement[bool]) -> ColumnElement[bool]:
    # Each entry is probed by itself, since one user has few entries and all users together may have very many.
    return exists().where(in_scope(table), table.c.entry_id == _c.id, test)


def _pattern(text: str, ignore_case: bool) -> str:
    """Return a regular expression that both databases read alike. Their own rules for case differ outside ASCII."""
    cases = (sorted({each, each.lower(), each.upper()}) if ignore_case else [each] for each in text)
    return "".join(f"(?:{'|'.join(map(re.escape, spellings))})" for spellings in cases)


def _sql(condition: Condition) -> ColumnElement[bool]:
    match condition:
        case conditions.AllOf(parts):
            return and_(true(), *map(_sql, parts))
        case conditions.AnyOf(parts):
            return or_(false(), *map(_sql, parts))
        case conditions.Not(part):
            return not_(_sql(part))
        case conditions.Among(field, values):
            return _c[field] == values[0] if len(values) == 1 else _c[field].in_(values)
        case conditions.During(field, start, end):
            return and_(true() if start is None else _c[field] >= start, true() if end is None else _c[field] < end)
        case conditions.HasMetadata(where):
            return and_(true(), *(_has(entry_metadata, listing.key_within(ranges)) for ranges in where))
        case conditions.HasTag(key):
            return _has(entry_tags, entry_tags.c.key == key)
        case conditions.Contains(text, ignore_case, path):
            value = _c.text if path is None else func.coalesce(_c.metadata[tuple(path.split("."))].as_string(), "")
            return value.cast(Text).regexp_match(_pattern(text, ignore_case))
        case conditions.IsCurrent():
            return _c.obsolete_since.is_(None)


def _meeting(condition: Condition) -> ColumnElement[bool]:
    return and_(in_scope(entries), UNARCHIVED, _sql(condition))


def ids_by_user(db: ScopeReader, condition: Condition) -> dict[str, list[int]]:
    found = defaultdict(list)
    for user, id in db.all(select(_c.user, _c.id).where(_meeting(condition))):
        found[user].append(id)
    return found


def all_ids(db: ScopeReader, condition: Condition) -> list[int]:
    """Return the ids of the entries that meet the condition, also those that are archived or in the trash."""
    return db.column(select(_c.id).where(in_scope(entries), _sql(condition)))


def count(db: ScopeReader, condition: Condition) -> int:
    return int(db.value(select(func.count()).where(_meeting(condition))))


def page(db: ScopeReader, condition: Condition, limit: int, offset: int) -> list[Entry]:
    # Without the addition, a database might walk the whole scope to spare itself the sorting of one user's entries.
    newest = select(_c.id).where(_meeting(condition)).order_by((_c.created_at + 0).desc(), _c.id.desc())
    found = entry_rows.by_ids(db, ids := db.column(newest.limit(limit).offset(offset)))
    return [found[id] for id in ids if id in found]


def owners(db: ScopeReader, keys: tuple[str, ...], limit: int, offset: int) -> tuple[list[Owner], dict[str, int]]:
    """Return a page of the users and of the values under these keys of the metadata, and how many of each exist."""
    names = {"": _c.user} | {key: _c.metadata[key].as_string().cast(Text) for key in keys}
    holders = {"": [_c.user > ""]} | {key: list(map(listing.with_metadata, any_value_of(key))) for key in keys}
    each = union_all(
        *(
            select(literal(key).label("key"), name.label("name"), _c.created_at, _c.updated_at).where(
                in_scope(entries), UNARCHIVED, *holders[key], name != ""
            )
            for key, name in names.items()
        )
    ).subquery()
    times = func.min(each.c.created_at).label("first"), func.max(each.c.updated_at).label("last")
    found = select(each.c.key, each.c.name, *times).group_by(each.c.key, each.c.name).subquery()
    listed = db.all(select(found).order_by(found.c.key, found.c.name).limit(limit).offset(offset))
    totals = db.all(select(found.c.key, func.count()).group_by(found.c.key))
    return [Owner(*row) for row in listed], {row[0]: row[1] for row in totals}
