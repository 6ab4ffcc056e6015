"""Taking out of a backup the history that people have forgotten, erased or made private since it was made."""

from collections import defaultdict

from sqlalchemy import case, select

from keepwell.domain.history import tombstones_of
from keepwell.storage.db.database import Reader, Transaction
from keepwell.storage.db.scoped import ScopeWriter
from keepwell.storage.db.sql import in_scope
from keepwell.storage.history import record_rows, store_rows
from keepwell.storage.tables import entries, scopes, users
from keepwell.storage.tables.history import records, tombstones

_PARENT = scopes.alias()
# A private store is known by its person, whose choices hold in every scope, and a shared one by its scope.
_STORES = (
    select(scopes.c.id, scopes.c.personal, case((scopes.c.personal, users.c.uuid), else_=_PARENT.c.uuid).label("whose"))
    .join_from(scopes, _PARENT, _PARENT.c.id == scopes.c.history_of)
    .join(users, users.c.id == scopes.c.owner_id)
)
_RECORDS = select(*entries.c["id", "uid", "author_id"], *records.c["kind", "conversation"]).join_from(records, entries)


def withhold(present: Reader, backup: Transaction) -> int:
    """Remove those records from the backup, and return how many they were."""
    buried, shared = defaultdict[str, set[str]](set), {}
    for store in present.all(_STORES):
        buried[store.whose].update(present.column(select(tombstones.c.digest).where(tombstones.c.scope_id == store.id)))
        if not store.personal:
            shared[store.whose] = set(present.column(select(entries.c.uid).where(entries.c.scope_id == store.id)))
    removed = 0
    for store in backup.all(_STORES):
        tx, digests, still_shared = ScopeWriter(backup, store.id, None), buried[store.whose], shared.get(store.whose)
        store_rows.bury(tx, digests)
        gone = [
            row.id
            for row in tx.all(_RECORDS.where(in_scope(records)))
            if not digests.isdisjoint(tombstones_of(row.uid, row.conversation))
            or (still_shared is not None and row.kind == "exchange" and row.author_id and row.uid not in still_shared)
        ]
        record_rows.remove(tx, gone)
        removed += len(gone)
    return removed
