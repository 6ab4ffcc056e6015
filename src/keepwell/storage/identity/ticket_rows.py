"""Links that work once: to set a password, to confirm an address, or to join a scope."""

import time
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, delete, select

from keepwell.storage.db.database import Reader, Transaction
from keepwell.storage.tables import scopes, tickets, users


class Invitation(NamedTuple):
    id: int
    scope_id: int
    email: str
    role: Literal["reader", "writer"]
    expires_at: float
    scope_name: str
    inviter: str


def _live(purpose: str) -> ColumnElement[bool]:
    """Return the condition that a ticket works. None does while its account, or the inviter's, is disabled."""
    holder = users.alias()
    is_enabled = select(holder.c.id).where(holder.c.id == tickets.c.user_id, ~holder.c.is_disabled).exists()
    return (tickets.c.purpose == purpose) & (tickets.c.expires_at > time.time()) & is_enabled


def _drop_all(tx: Transaction, purpose: str, user_id: int) -> None:
    tx.run(delete(tickets).where(tickets.c.purpose == purpose, tickets.c.user_id == user_id))


def add(tx: Transaction, hash: str, purpose: str, user_id: int, lifetime: float, **columns: Any) -> None:
    """Add a ticket. One that sets a password or confirms an address cancels the account's earlier one."""
    if purpose in ("password", "address"):
        _drop_all(tx, purpose, user_id)
    now = time.time()
    tx.insert(
        tickets, hash=hash, purpose=purpose, user_id=user_id, created_at=now, expires_at=now + lifetime, **columns
    )


def take(tx: Transaction, hash: str, purpose: str) -> bool:
    """Use a ticket up. If two callers try at once, only one of them finds it."""
    return tx.run(delete(tickets).where(tickets.c.hash == hash, _live(purpose))) == 1


def holder(db: Reader, hash: str, purpose: str) -> int | None:
    return db.value(select(tickets.c.user_id).where(tickets.c.hash == hash, _live(purpose)))  # type: ignore[no-any-return]


def password_holder(db: Reader, hash: str) -> int | None:
    return holder(db, hash, "password")


def address_to_confirm(db: Reader, hash: str) -> tuple[int, str] | None:
    """Return whose account a confirmation link is for, and the address that it was sent to."""
    row = db.first(select(*tickets.c["user_id", "email"]).where(tickets.c.hash == hash, _live("address")))
    return (row.user_id, row.email) if row else None


def drop_password_links(tx: Transaction, user_id: int) -> None:
    _drop_all(tx, "password", user_id)


def _invitations(db: Reader, condition: ColumnElement[bool]) -> list[Invitation]:
    rows = db.all(
        select(*(tickets.c[name] for name in Invitation._fields[:-2]), scopes.c.name, users.c.name)
        .join_from(tickets, scopes, scopes.c.id == tickets.c.scope_id)
        .join(users, users.c.id == tickets.c.user_id)
        .where(_live("invitation"), condition)
        .order_by(tickets.c.id)
    )
    return [Invitation(*row) for row in rows]


def invitation(db: Reader, hash: str) -> Invitation | None:
    return next(iter(_invitations(db, tickets.c.hash == hash)), None)


def invitations_to(db: Reader, scope_id: int) -> list[Invitation]:
    return _invitations(db, tickets.c.scope_id == scope_id)


def drop_invitations(tx: Transaction, email: str, scope_id: int | None = None) -> None:
    where = [] if scope_id is None else [tickets.c.scope_id == scope_id]
    tx.run(delete(tickets).where(tickets.c.purpose == "invitation", tickets.c.email == email, *where))


def drop_expired(tx: Transaction) -> None:
    tx.run(delete(tickets).where(tickets.c.expires_at < time.time()))
