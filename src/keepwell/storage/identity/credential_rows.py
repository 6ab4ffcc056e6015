"""Credentials, their grants and the tokens that stand for them. Only hashes of secrets are stored."""

import time
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple
from uuid import uuid4

from sqlalchemy import bindparam, delete, func, or_, select, update

from keepwell.domain.identity.accounts import Credential, User
from keepwell.storage.db.database import Reader, Transaction
from keepwell.storage.db.prepared import often
from keepwell.storage.db.sql import among
from keepwell.storage.identity.user_rows import USER_COLUMNS
from keepwell.storage.tables import authorizations, credentials, grants, tokens, users

_COLUMNS = [credentials.c[name] for name in Credential.__slots__]
_BY_BEARER = often(
    select(credentials.c.last_used_at, *_COLUMNS, *USER_COLUMNS)
    .join_from(tokens, credentials)
    .join(users, users.c.id == credentials.c.user_id)
    .where(
        tokens.c.hash == bindparam("hash"),
        tokens.c.use == "bearer",
        or_(tokens.c.expires_at.is_(None), tokens.c.expires_at > bindparam("now")),
        credentials.c.revoked_at.is_(None),
        or_(credentials.c.audience.is_(None), credentials.c.audience == bindparam("audience")),
    )
)


class Bearer(NamedTuple):
    user: User
    credential: Credential
    last_used_at: float | None


class Token(NamedTuple):
    hash: str
    credential_id: int
    use: str
    spent_at: float | None
    sealed: str | None
    kind: str  # of its credential


class Issued(NamedTuple):
    """A credential as its person sees it in a list."""

    id: int
    uuid: str
    kind: str
    name: str
    all_scopes: bool
    write: bool
    default_scope_id: int | None
    usual_scope_id: int | None
    names_usual_scope: bool
    toolset: str
    hint: str | None
    created_at: float
    last_used_at: float | None
    expires_at: float | None
    revoked_at: float | None
    redirect_uri: str | None  # of an app
    granted: dict[int, bool]  # scope id to write access

    @property
    def active(self) -> bool:
        return self.revoked_at is None and (self.expires_at is None or self.expires_at > time.time())


def by_bearer(db: Reader, hash: str, audience: str) -> Bearer | None:
    row = db.first(_BY_BEARER, hash=hash, audience=audience, now=time.time())
    split = 1 + len(_COLUMNS)
    return Bearer(User(*row[split:]), Credential(*row[1:split]), row[0]) if row else None


def any_for(db: Reader, user_id: int) -> bool:
    """Return whether the person has ever had a key or an app. A sign-in does not count, and nor does AUTH_SECRET."""
    own = (credentials.c.user_id == user_id) & credentials.c.kind.not_in(["legacy", "signin"])
    return db.value(select(credentials.c.id).where(own).limit(1)) is not None


def of_auth_secret(db: Reader) -> dict[int, str]:
    """Return the id and the hint of the row that stands for today's AUTH_SECRET. There is at most one."""
    standing = (credentials.c.kind == "legacy") & credentials.c.revoked_at.is_(None)
    return {row.id: row.hint for row in db.all(select(*credentials.c["id", "hint"]).where(standing))}


def is_unrevoked(db: Reader, credential_id: int) -> bool:
    standing = (credentials.c.id == credential_id) & credentials.c.revoked_at.is_(None)
    return db.value(select(credentials.c.id).where(standing)) is not None


def holder_and_credential(db: Reader, credential_id: int) -> tuple[User, Credential]:
    statement = select(*_COLUMNS, *USER_COLUMNS).join_from(credentials, users).where(credentials.c.id == credential_id)
    (row,) = db.all(statement)
    return User(*row[len(_COLUMNS) :]), Credential(*row[: len(_COLUMNS)])


def id_by_token(db: Reader, hash: str) -> int | None:
    found: int | None = db.value(select(tokens.c.credential_id).where(tokens.c.hash == hash))
    return found


def insert(tx: Transaction, user_id: int, granted: Mapping[int, bool], **columns: Any) -> int:
    """Store a credential, and return its id. `granted` maps each chosen scope, in order, to its write access."""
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


def of_user(db: Reader, user_id: int, kinds: Collection[str]) -> list[Issued]:
    """Return the person's credentials of those kinds, ended ones too, with the last used first."""
    granted: dict[int, dict[int, bool]] = {}
    mine = select(grants.c.credential_id, grants.c.scope_id, grants.c.write).where(grants.c.user_id == user_id)
    for credential_id, scope_id, write in db.all(mine.order_by(grants.c.position)):
        granted.setdefault(credential_id, {})[scope_id] = write
    rows = db.all(
        select(*(credentials.c[name] for name in Issued._fields[:-2]), authorizations.c.redirect_uri)
        .outerjoin_from(credentials, authorizations)
        .where(credentials.c.user_id == user_id, credentials.c.kind.in_(kinds))
        .order_by(func.coalesce(credentials.c.last_used_at, credentials.c.created_at).desc())
    )
    return [Issued._make([*row, granted.get(row.id, {})]) for row in rows]


def locked_token(tx: Transaction, hash: str) -> Token | None:
    """Return an unexpired token. Others who ask for one of the same credential wait for this transaction."""
    if (credential_id := id_by_token(tx, hash)) is None:
        return None
    tx.lock(f"credential:{credential_id}")
    row = tx.first(
        select(*(tokens.c[name] for name in Token._fields[:-1]), credentials.c.kind)
        .join_from(tokens, credentials)
        .join(users)
        .where(tokens.c.hash == hash, tokens.c.expires_at > time.time(), credentials.c.revoked_at.is_(None))
        .where(~users.c.is_disabled)
    )
    return Token(*row) if row else None


def spend(tx: Transaction, hash: str, sealed: str | None = None) -> None:
    tx.run(update(tokens).where(tokens.c.hash == hash).values(spent_at=time.time(), sealed=sealed))


def end_bearers_by(tx: Transaction, credential_id: int, moment: float) -> None:
    later = (tokens.c.credential_id == credential_id) & (tokens.c.use == "bearer") & (tokens.c.expires_at > moment)
    tx.run(update(tokens).where(later).values(expires_at=moment))


def drop_tokens(tx: Transaction, credential_id: int) -> None:
    tx.run(delete(tokens).where(tokens.c.credential_id == credential_id))


def revoke(tx: Transaction, ids: Collection[int]) -> int:
    """Return how many were not revoked already."""
    standing = among(credentials.c.id, "ids", ids) & credentials.c.revoked_at.is_(None)
    return tx.run(update(credentials).where(standing).values(revoked_at=time.time()))


def drop_expired_tokens(tx: Transaction) -> None:
    tx.run(delete(tokens).where(tokens.c.expires_at < time.time()))


def drop_expired_before(tx: Transaction, moment: float) -> None:
    tx.run(delete(credentials).where(credentials.c.expires_at < moment))
