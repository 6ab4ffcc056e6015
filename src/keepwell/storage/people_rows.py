"""Accounts and the one-time links that belong to them."""

import time
from typing import Any
from uuid import uuid4

from sqlalchemy import ColumnElement, delete, select, update

from keepwell.domain.accounts import User
from keepwell.storage.database import Reader, Transaction
from keepwell.storage.tables import tickets, users

USER_COLUMNS = [users.c[name] for name in User.__slots__]


def _one(db: Reader, condition: ColumnElement[bool]) -> User | None:
    row = db.first(select(*USER_COLUMNS).where(condition).order_by(users.c.id).limit(1))
    return User(*row) if row else None


def by_id(db: Reader, user_id: int) -> User | None:
    return _one(db, users.c.id == user_id)


def by_email(db: Reader, email: str) -> User | None:
    return _one(db, users.c.email == email)


def first_operator(db: Reader) -> User | None:
    return _one(db, users.c.operator)


def password_hash(db: Reader, user_id: int) -> str | None:
    return db.value(select(users.c.password_hash).where(users.c.id == user_id))  # type: ignore[no-any-return]


def insert(tx: Transaction, **columns: Any) -> User:
    columns |= {"uuid": str(uuid4()), "created_at": time.time()}
    columns["id"] = tx.insert(users, **columns)
    return User(*(columns[name] for name in User.__slots__))


def set_columns(tx: Transaction, user_id: int, **columns: Any) -> None:
    tx.run(update(users).where(users.c.id == user_id).values(**columns))


def add_ticket(tx: Transaction, hash: str, purpose: str, user_id: int, lifetime: float, **columns: Any) -> None:
    now = time.time()
    tx.insert(
        tickets, hash=hash, purpose=purpose, user_id=user_id, created_at=now, expires_at=now + lifetime, **columns
    )


def drop_expired_tickets(tx: Transaction) -> None:
    tx.run(delete(tickets).where(tickets.c.expires_at < time.time()))
