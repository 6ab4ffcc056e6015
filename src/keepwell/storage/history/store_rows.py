"""The hidden scopes that hold history, and their tombstones."""

from collections.abc import Collection

from sqlalchemy import bindparam, delete, select

from keepwell.domain.identity.accounts import Scope
from keepwell.storage.db.database import Reader, Transaction
from keepwell.storage.db.prepared import often
from keepwell.storage.db.scoped import ScopeReader, ScopeWriter
from keepwell.storage.db.sql import among, in_scope
from keepwell.storage.entries import trash_rows
from keepwell.storage.identity.scope_rows import SCOPE_COLUMNS
from keepwell.storage.tables import scopes, users
from keepwell.storage.tables.history import checkpoints, tombstones

_SEEN_BY = often(
    select(*SCOPE_COLUMNS)
    .join_from(scopes, users, users.c.id == scopes.c.owner_id)
    .where(scopes.c.history_of == bindparam("of"), ~scopes.c.personal | (scopes.c.owner_id == bindparam("user")))
    .order_by(scopes.c.personal.desc())
)


def seen_by(db: Reader, scope_id: int, user_id: int) -> list[Scope]:
    """Return a person's own store of a scope's history and the shared one, where they exist."""
    return [Scope(*row) for row in db.all(_SEEN_BY, of=scope_id, user=user_id)]


def with_retention(db: Reader) -> list[tuple[int, int]]:
    """Return the id of each store whose history expires, with the days that it is kept."""
    parent = scopes.alias()
    statement = select(scopes.c.id, parent.c.history_days).join_from(scopes, parent, parent.c.id == scopes.c.history_of)
    return [(id, days) for id, days in db.all(statement.where(parent.c.history_days.is_not(None)))]


def empty(tx: Transaction, scope_id: int) -> None:
    """Delete all of a scope's history. The tombstones stay."""
    for store_id in tx.column(select(scopes.c.id).where(scopes.c.history_of == scope_id).order_by(scopes.c.id)):
        trash_rows.remove_everything(ScopeWriter(tx, store_id, None))


def buried(db: ScopeReader, digests: Collection[str]) -> set[str]:
    """Return those of the digests that have a tombstone."""
    digest = tombstones.c.digest
    return set(db.column(select(digest).where(in_scope(tombstones), among(digest, "digests", digests))))


def all_tombstones(db: ScopeReader) -> list[str]:
    return db.column(select(tombstones.c.digest).where(in_scope(tombstones)))


def replace_checkpoint(tx: ScopeWriter, previous: str | None, token: str) -> bool:
    """Store a checkpoint in place of the previous one, and tell whether that was there."""
    tx.insert_all(checkpoints, [{"token": token}])
    return bool(tx.run(delete(checkpoints).where(in_scope(checkpoints), checkpoints.c.token == previous)))


def bury(tx: ScopeWriter, digests: Collection[str]) -> None:
    tx.insert_all(tombstones, [{"digest": digest} for digest in set(digests) - buried(tx, digests)])
