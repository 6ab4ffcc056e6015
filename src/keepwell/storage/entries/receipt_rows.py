"""Receipts of saves that came with an idempotency key. A receipt lasts as long as its entry."""

from sqlalchemy import select

from keepwell.storage.db.scoped import ScopeReader, ScopeWriter
from keepwell.storage.db.sql import in_scope
from keepwell.storage.tables import save_receipts


def by_key(db: ScopeReader, key: str) -> tuple[int, str] | None:
    """Return the id of the entry that was saved under a key, and the digest of the request that saved it."""
    columns = save_receipts.c
    row = db.first(select(columns.entry_id, columns.request_digest).where(in_scope(save_receipts), columns.key == key))
    return (row[0], row[1]) if row else None


def insert(tx: ScopeWriter, key: str, request_digest: str, entry_id: int) -> None:
    tx.insert_all(save_receipts, [{"key": key, "request_digest": request_digest, "entry_id": entry_id}])
