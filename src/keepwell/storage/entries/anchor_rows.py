"""Finding entries by the code that they refer to."""

from collections.abc import Collection
from dataclasses import asdict
from typing import Any

from sqlalchemy import ColumnElement, Select, Text, func, select

from keepwell.domain.code.refs import SHORTEST_HASH, Ref
from keepwell.domain.entries import Entry
from keepwell.storage.db.scoped import ScopeReader, ScopeWriter
from keepwell.storage.db.sql import among, in_scope
from keepwell.storage.entries import entry_rows
from keepwell.storage.entries.entry_rows import ACTIVE, ENTRIES
from keepwell.storage.tables import entries, entry_refs

_ref = entry_refs.c


def _referring(condition: ColumnElement[bool]) -> Select[*tuple[Any, ...]]:
    return ENTRIES.where(ACTIVE, entries.c.id.in_(select(_ref.entry_id).where(in_scope(entry_refs), condition)))


def with_files(db: ScopeReader, after: int, limit: int) -> list[Entry]:
    """Return a page of the entries that have a file reference, ordered by id."""
    statement = _referring(_ref.type == "file").where(entries.c.id > after)
    return entry_rows.load(db, statement.order_by(entries.c.id).limit(limit))


def with_keys(db: ScopeReader, types: Collection[str], keys: Collection[str]) -> list[Entry]:
    return entry_rows.load(db, _referring(_ref.type.in_(types) & among(_ref.key, "keys", keys)))


def with_commits_like(db: ScopeReader, hashes: Collection[str]) -> list[Entry]:
    """Return the entries with a commit that begins as one of these hashes does. The caller compares the rest."""
    beginning = func.substr(_ref.key, 1, SHORTEST_HASH, type_=Text)
    alike = among(beginning, "beginnings", {hash[:SHORTEST_HASH] for hash in hashes})
    return entry_rows.load(db, _referring((_ref.type == "commit") & alike))


def stale(db: ScopeReader, limit: int) -> list[Entry]:
    flagged = ENTRIES.where(ACTIVE, entries.c.stale.is_not(None), entries.c.obsolete_since.is_(None))
    return entry_rows.load(db, flagged.order_by(entries.c.id).limit(limit))


def mark(tx: ScopeWriter, entry_id: int, reason: str, refs_now: Collection[Ref]) -> None:
    entry_rows.set_columns(tx, [entry_id], stale=reason, refs_now=list(map(asdict, refs_now)))


def annotate(tx: ScopeWriter, entry_id: int, refs: Collection[Ref]) -> None:
    """Store references without a new version. Their types, values and repositories must be the stored ones."""
    entry_rows.set_columns(tx, [entry_id], refs=list(map(asdict, refs)))


def refs_now(db: ScopeReader, entry_id: int) -> tuple[Ref, ...]:
    stored = db.value(select(entries.c.refs_now).where(in_scope(entries), entries.c.id == entry_id))
    return tuple(Ref(**ref) for ref in stored or ())
