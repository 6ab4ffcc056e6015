"""What earlier imports brought in."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import select

from keepwell.storage.db.scoped import ScopeReader
from keepwell.storage.db.sql import among, in_scope
from keepwell.storage.tables import entries


class Imported(NamedTuple):
    id: int
    uid: str
    origin: str
    origin_digest: str | None  # This is the digest of the record as it was last imported.
    digest: str  # This is the digest of the entry's text as it is now.
    trashed_at: float | None
    provenance: str | None = None
    user: str = ""


_IMPORTED = select(*entries.c[Imported._fields]).where(in_scope(entries), entries.c.origin.is_not(None))


def everything(db: ScopeReader) -> list[Imported]:
    """Return every imported entry, the oldest first. Two may share an origin if an archive brought one of them."""
    return sorted(Imported(*row) for row in db.all(_IMPORTED))


def by_ids(db: ScopeReader, ids: Collection[int]) -> dict[int, Imported]:
    rows = db.all(_IMPORTED.where(among(entries.c.id, "ids", ids))) if ids else ()
    return {row.id: Imported(*row) for row in rows}


def with_covered_paths(db: ScopeReader) -> list[Imported]:
    return [Imported(*row) for row in db.all(_IMPORTED.where(entries.c.provenance.contains('"covers":')))]


def trashed_before(db: ScopeReader, moment: float) -> list[int]:
    return [row.id for row in db.all(_IMPORTED.where(entries.c.trashed_at < moment))]
