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
    origin_digest: str | None  # of the record, as it was last imported
    digest: str  # of the entry's text now
    trashed_at: float | None


_IMPORTED = select(*(entries.c[name] for name in Imported._fields)).where(
    in_scope(entries), entries.c.origin.is_not(None)
)


def by_origin(db: ScopeReader, origins: Collection[str] | None = None) -> dict[str, Imported]:
    statement = _IMPORTED if origins is None else _IMPORTED.where(among(entries.c.origin, "origins", origins))
    return {row.origin: Imported(*row) for row in db.all(statement)}
