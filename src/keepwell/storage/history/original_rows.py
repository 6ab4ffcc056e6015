"""Finding a private record's shared copy, without reading what the record says."""

from sqlalchemy import select

from keepwell.storage.db.database import Reader
from keepwell.storage.tables import entries, scopes


def person_and_key(db: Reader, scope_id: int, record_id: int) -> tuple[int, str] | None:
    """Return who captured a record that lies in any private store of a scope, and the record's key."""
    chosen = select(entries.c.author_id, entries.c.uid).join_from(entries, scopes, scopes.c.id == entries.c.scope_id)
    row = db.first(chosen.where(entries.c.id == record_id, scopes.c.history_of == scope_id, scopes.c.personal))
    return (row.author_id, row.uid) if row else None
