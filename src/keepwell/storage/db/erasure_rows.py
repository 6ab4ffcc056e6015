"""The notes of what has been removed for good. Each is written with its removal, and `scrub` works them off."""

from collections.abc import Collection
from typing import Literal, NamedTuple

from sqlalchemy import ColumnElement, case, delete, select, update

from keepwell.storage.db.database import Reader, Transaction
from keepwell.storage.db.scoped import ScopeWriter
from keepwell.storage.db.sql import among, in_scope
from keepwell.storage.tables import entries, erasures, scopes, users

# A "record" is one of history, and "contents" is all that a purged scope held.
Kind = Literal["entry", "record", "attachment", "secrets in settings", "contents", "scope", "member", "account"]


class Erasure(NamedTuple):
    id: int
    kind: Kind
    scope_uuid: str | None
    uid: str | None
    number: int | None
    is_compacted: bool


def add(
    tx: Transaction, kind: Kind, scope_id: int | None = None, *, user_id: int | None = None, number: int | None = None
) -> None:
    """Note a removal. Call this while the scope and the account still exist."""
    scope_uuid = select(scopes.c.uuid).where(scopes.c.id == scope_id).scalar_subquery()
    uid = select(users.c.uuid).where(users.c.id == user_id).scalar_subquery()
    tx.run(erasures.insert().values(kind=kind, scope_uuid=scope_uuid, uid=uid, number=number))


def add_entries(tx: ScopeWriter, condition: ColumnElement[bool]) -> None:
    """Note the removal of the entries that meet a condition, before they are deleted."""
    kind = case((scopes.c.history_of.is_(None), "entry"), else_="record")
    removed = select(kind, scopes.c.uuid, entries.c.uid, entries.c.id).join_from(entries, scopes)
    columns = ["kind", "scope_uuid", "uid", "number"]
    tx.run(erasures.insert().from_select(columns, removed.where(in_scope(entries), condition)))


def unfinished(db: Reader) -> list[Erasure]:
    return [Erasure(*row) for row in db.all(select(*erasures.c[Erasure._fields]).order_by(erasures.c.id))]


def is_unfinished(db: Reader, kind: Kind, scope_uuid: str, number: int) -> bool:
    return db.value(select(erasures.c.id).filter_by(kind=kind, scope_uuid=scope_uuid, number=number)) is not None


def mark_compacted(tx: Transaction, ids: Collection[int]) -> None:
    tx.run(update(erasures).where(among(erasures.c.id, "ids", ids)).values(is_compacted=True))


def finish(tx: Transaction, ids: Collection[int]) -> None:
    tx.run(delete(erasures).where(among(erasures.c.id, "ids", ids)))
