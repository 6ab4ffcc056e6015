"""Terminals that wait for someone to approve them in a browser."""

import time
from typing import Any, NamedTuple

from sqlalchemy import delete, select, update

from keepwell.storage.db.database import Reader, Transaction
from keepwell.storage.tables import terminal_requests as requests


class TerminalRequest(NamedTuple):
    user_code: str
    name: str
    address: str
    user_id: int | None  # of the person who has approved it
    is_denied: bool


def add(tx: Transaction, hash: str, lifetime: float, **columns: Any) -> None:
    tx.insert_all(requests, [{"hash": hash, "expires_at": time.time() + lifetime, "is_denied": False, **columns}])


def find(db: Reader, **key: str) -> TerminalRequest | None:
    """Return the unexpired request with this `hash` or this `user_code`."""
    row = db.first(
        select(*requests.c[TerminalRequest._fields]).filter_by(**key).where(requests.c.expires_at > time.time())
    )
    return TerminalRequest(*row) if row else None


def decide(tx: Transaction, user_code: str, **decision: Any) -> bool:
    """Store a decision, and tell whether it is the first."""
    undecided = update(requests).filter_by(user_code=user_code, user_id=None, is_denied=False)
    return bool(tx.run(undecided.values(**decision)))


def take(tx: Transaction, hash: str) -> bool:
    return bool(tx.run(delete(requests).where(requests.c.hash == hash)))


def drop_expired(tx: Transaction) -> None:
    tx.run(delete(requests).where(requests.c.expires_at < time.time()))
