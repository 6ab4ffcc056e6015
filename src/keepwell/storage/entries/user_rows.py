"""An application's users. A user has no row of their own, and exists for as long as an entry belongs to them."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import case, func, literal, select, tuple_

from keepwell.domain.entries import Entry
from keepwell.storage.db.database import Rows
from keepwell.storage.db.scoped import ScopeReader
from keepwell.storage.db.sql import among, in_scope
from keepwell.storage.entries.entry_rows import ACTIVE, OF_USER, UNARCHIVED
from keepwell.storage.tables import entries

_c = entries.c
_ANY = select(_c.id).where(in_scope(entries), _c.user > "").limit(1)


class User(NamedTuple):
    name: str
    entries: int  # without those that are archived or in the trash
    updated_at: float


def exist(db: ScopeReader) -> bool:
    return db.value(_ANY) is not None


def page(db: ScopeReader, limit: int, offset: int, containing: str) -> list[User]:
    names = select(_c.user).where(in_scope(entries), _c.user > "").distinct().order_by(_c.user)
    if containing:
        names = names.where(_c.user.icontains(containing, autoescape=True))
    counted = select(_c.user, func.count().filter(UNARCHIVED), func.max(_c.updated_at)).group_by(_c.user)
    chosen = counted.where(in_scope(entries), _c.user.in_(db.column(names.limit(limit).offset(offset))))
    return [User(*row) for row in db.all(chosen.order_by(_c.user))]


def all_ids(db: ScopeReader) -> list[int]:
    """Return the ids of all entries of the reader's user, those in the trash included."""
    return db.column(select(_c.id).where(in_scope(entries), OF_USER))


def of_entries(db: ScopeReader, ids: Collection[int]) -> dict[int, str]:
    """Return the user of each of these entries that has one."""
    chosen = select(_c.id, _c.user).where(in_scope(entries), among(_c.id, "ids", ids))
    return {id: user for id, user in db.all(chosen) if user} if ids and exist(db) else {}


def later_than(db: ScopeReader, entry: Entry, model: str, limit: int) -> Rows:
    """Return the `digest`, `metadata` and `vectors` of the user's current entries that came after this one."""
    is_later = tuple_(_c.event_date, _c.id) > tuple_(literal(entry.content.event_date), literal(entry.id))
    chosen = select(_c.digest, _c.metadata, case((_c.model == model, _c.vectors)).label("vectors"))
    return db.all(chosen.where(in_scope(entries), ACTIVE, _c.obsolete_since.is_(None), is_later).limit(limit))
