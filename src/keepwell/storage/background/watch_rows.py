"""Watches. The webhooks that one owes are jobs in a lane of its own, and go when it does."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import delete, select, update

from keepwell.domain.watches import Watch
from keepwell.storage.background import job_rows
from keepwell.storage.db.database import Rows, Transaction
from keepwell.storage.db.scoped import ScopeReader, ScopeWriter
from keepwell.storage.db.sql import among, in_scope
from keepwell.storage.tables.curation import watches

_WATCHES = select(*watches.c[Watch._fields]).where(in_scope(watches))
_NEWEST = _WATCHES.order_by(watches.c.created_at.desc(), watches.c.id.desc())


def lane(uid: str) -> str:
    return f"watch:{uid}"


def newest(db: ScopeReader) -> list[Watch]:
    return [Watch(*row) for row in db.all(_NEWEST)]


def by_uid(db: ScopeReader, uid: str) -> Watch | None:
    row = db.first(_WATCHES.where(watches.c.uid == uid))
    return Watch(*row) if row else None


def insert(tx: ScopeWriter, watch: Watch) -> None:
    tx.insert(watches, user_id=tx.actor_id, **watch._asdict())


def set_columns(tx: Transaction, scope_id: int, uid: str, **columns: Any) -> None:
    """This takes no `ScopeWriter`, as the outcome of a webhook is no change to the scope."""
    tx.run(update(watches).where(watches.c.scope_id == scope_id, watches.c.uid == uid).values(**columns))


def remove(tx: ScopeWriter, uids: Collection[str]) -> None:
    tx.run(delete(watches).where(in_scope(watches), among(watches.c.uid, "uids", uids)))
    job_rows.remove_lanes(tx.transaction, list(map(lane, uids)))


def remove_all(tx: ScopeWriter) -> None:
    remove(tx, [watch.uid for watch in newest(tx)])


def sealed_secrets(tx: Transaction) -> Rows:
    """Of every scope: its id, the watch's, and the secret."""
    return tx.all(select(*watches.c["scope_id", "uid", "sealed_secret"]).where(watches.c.sealed_secret.is_not(None)))
