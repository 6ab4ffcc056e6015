"""Accounts."""

import time
from typing import Any
from uuid import uuid4

from sqlalchemy import ColumnElement, delete, or_, select, update

from keepwell.domain.identity.accounts import User
from keepwell.storage.db import erasure_rows
from keepwell.storage.db.database import Reader, Transaction
from keepwell.storage.tables import departures, users

USER_COLUMNS = [users.c[name] for name in User.__slots__]
_OPERATES = users.c.operator & ~users.c.is_disabled


def _one(db: Reader, condition: ColumnElement[bool]) -> User | None:
    row = db.first(select(*USER_COLUMNS).where(condition).order_by(users.c.id).limit(1))
    return User(*row) if row else None


def by_id(db: Reader, user_id: int) -> User | None:
    return _one(db, users.c.id == user_id)


def by_email(db: Reader, email: str) -> User | None:
    return _one(db, users.c.email == email)


def first_operator(db: Reader) -> User | None:
    return _one(db, _OPERATES)


def password_hash(db: Reader, user_id: int) -> str | None:
    return db.value(select(users.c.password_hash).where(users.c.id == user_id))  # type: ignore[no-any-return]


def insert(tx: Transaction, **columns: Any) -> User:
    columns |= {"uuid": str(uuid4()), "created_at": time.time()}
    columns["id"] = tx.insert(users, **columns)
    return User(**{name: columns[name] for name in User.__slots__ if name in columns})


def set_columns(tx: Transaction, user_id: int, **columns: Any) -> None:
    tx.run(update(users).where(users.c.id == user_id).values(**columns))


def remove(tx: Transaction, user_id: int) -> None:
    erasure_rows.add(tx, "account", user_id=user_id)
    tx.insert(departures, user_uuid=tx.value(delete(users).where(users.c.id == user_id).returning(users.c.uuid)))


def has_other_operator(db: Reader, user_id: int) -> bool:
    return _one(db, _OPERATES & (users.c.id != user_id)) is not None


def page(db: Reader, containing: str, limit: int, offset: int) -> list[User]:
    """Return the accounts whose address or name holds the text, the oldest first."""
    matches = (column.icontains(containing, autoescape=True) for column in (users.c.email, users.c.name))
    statement = select(*USER_COLUMNS).where(or_(*matches)).order_by(users.c.id)
    return [User(*row) for row in db.all(statement.limit(limit).offset(offset))]
