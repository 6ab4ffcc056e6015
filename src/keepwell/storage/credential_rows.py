"""Credentials, their grants and the tokens that stand for them. Only hashes of secrets are stored."""

import time
from collections.abc import Mapping
from typing import Any, NamedTuple
from uuid import uuid4

from sqlalchemy import bindparam, delete, or_, select, update

from keepwell.domain.accounts import Credential, User
from keepwell.storage.database import Reader, Transaction
from keepwell.storage.people_rows import USER_COLUMNS
from keepwell.storage.tables import credentials, grants, tokens, users

_COLUMNS = [credentials.c[name] for name in Credential.__slots__]
_BY_BEARER = (
    select(credentials.c.last_used_at, *_COLUMNS, *USER_COLUMNS)
    .join_from(tokens, credentials)
    .join(users, users.c.id == credentials.c.user_id)
    .where(
        tokens.c.hash == bindparam("hash"),
        tokens.c.use == "bearer",
        or_(tokens.c.expires_at.is_(None), tokens.c.expires_at > bindparam("now")),
        credentials.c.revoked_at.is_(None),
    )
)


class Bearer(NamedTuple):
    user: User
    credential: Credential
    last_used_at: float | None


def by_bearer(db: Reader, hash: str) -> Bearer | None:
    row = db.first(_BY_BEARER, hash=hash, now=time.time())
    split = 1 + len(_COLUMNS)
    return Bearer(User(*row[split:]), Credential(*row[1:split]), row[0]) if row else None


def any_for(db: Reader, user_id: int) -> bool:
    return db.value(select(credentials.c.id).where(credentials.c.user_id == user_id).limit(1)) is not None


def insert(tx: Transaction, user_id: int, granted: Mapping[int, bool], **columns: Any) -> int:
    """`granted` says, for each chosen scope in the order of choosing, whether it may be written."""
    credential_id = tx.insert(credentials, uuid=str(uuid4()), user_id=user_id, created_at=time.time(), **columns)
    rows = [
        {"credential_id": credential_id, "user_id": user_id, "scope_id": scope_id, "write": write, "position": position}
        for position, (scope_id, write) in enumerate(granted.items())
    ]
    tx.insert_all(grants, rows)
    return credential_id


def add_token(tx: Transaction, credential_id: int, hash: str, use: str, lifetime: float | None = None) -> None:
    expires_at = None if lifetime is None else time.time() + lifetime
    tx.insert_all(tokens, [{"hash": hash, "credential_id": credential_id, "use": use, "expires_at": expires_at}])


def set_columns(tx: Transaction, credential_id: int, **columns: Any) -> None:
    tx.run(update(credentials).where(credentials.c.id == credential_id).values(**columns))


def drop_expired_tokens(tx: Transaction) -> None:
    tx.run(delete(tokens).where(tokens.c.expires_at < time.time()))
