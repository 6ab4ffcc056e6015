"""Removing entries for good."""

from collections.abc import Collection

from sqlalchemy import select, true

from keepwell.storage.db.database import Reader
from keepwell.storage.db.scoped import ScopeWriter
from keepwell.storage.db.sql import among
from keepwell.storage.entries import entry_rows
from keepwell.storage.tables import entries


def scopes_with_trash_before(db: Reader, moment: float) -> list[int]:
    return db.column(select(entries.c.scope_id).where(entries.c.trashed_at < moment).distinct())


def remove_trashed_before(tx: ScopeWriter, moment: float) -> list[str]:
    return entry_rows.remove(tx, entries.c.trashed_at < moment)


def remove_everything(tx: ScopeWriter) -> None:
    entry_rows.remove(tx, true())


def remove(tx: ScopeWriter, ids: Collection[int]) -> list[str]:
    return entry_rows.remove(tx, among(entries.c.id, "ids", ids))
