"""Moving people's private history out of a scope that they lose, and into their personal scope."""

from typing import Any

from sqlalchemy import ColumnElement, Table, delete, select

from keepwell.storage.db.database import Transaction
from keepwell.storage.db.scoped import ScopeWriter
from keepwell.storage.db.sql import among, in_scope
from keepwell.storage.history import store_rows
from keepwell.storage.identity import scope_rows
from keepwell.storage.tables import entries, metadata, scopes
from keepwell.storage.tables.history import tombstones

_AT_ONCE = 200
_OF_AN_ENTRY = [table for table in metadata.sorted_tables if "entry_id" in table.c]


def move_private(tx: Transaction, scope_id: int, user_id: int) -> None:
    """Move one member's private history of a scope."""
    _move_stores(tx, scope_id, scopes.c.owner_id == user_id)


def move_others_private(tx: Transaction, scope_id: int, user_id: int) -> None:
    """Move the private history of all of a scope's members but one."""
    _move_stores(tx, scope_id, scopes.c.owner_id != user_id)


def _move_stores(tx: Transaction, scope_id: int, whose: ColumnElement[bool]) -> None:
    stores = select(scopes.c.id, scopes.c.owner_id).where(scopes.c.history_of == scope_id, scopes.c.personal, whose)
    for store_id, user_id in tx.all(stores.order_by(scopes.c.id)):
        _move(ScopeWriter(tx, store_id, None), _personal_store(tx, user_id))


def _personal_store(tx: Transaction, user_id: int) -> ScopeWriter:
    membership = scope_rows.membership(tx, user_id, None, None)
    assert membership
    personal = membership.scope
    ScopeWriter(tx, personal.id, None)  # Whoever else makes this store takes the same lock.
    store_id = next((store.id for store in store_rows.seen_by(tx, personal.id, user_id) if store.personal), None)
    columns: dict[str, Any] = {"name": "History", "personal": True, "language": personal.language}
    return ScopeWriter(
        tx, store_id or scope_rows.insert_without_members(tx, user_id, history_of=personal.id, **columns), None
    )


def _move(source: ScopeWriter, target: ScopeWriter) -> None:
    """Move the records, with their edits and proposals. The tombstones are copied, in case the person joins again."""
    store_rows.bury(target, source.column(select(tombstones.c.digest).where(in_scope(tombstones))))
    while rows := source.all(select(entries).where(in_scope(entries)).order_by(entries.c.id).limit(_AT_ONCE)):
        both = select(*entries.c["uid", "id", "text"]).where(among(entries.c.uid, "uids", [row.uid for row in rows]))
        twins = {twin.uid: twin for twin in target.all(both.where(in_scope(entries)))}
        # Of a record that both stores have, the fuller one is kept.
        kept = [row for row in rows if row.uid not in twins or len(row.text) > len(twins[row.uid].text)]
        _delete(target, [twins[row.uid].id for row in kept if row.uid in twins])
        ids = {row.id: target.insert(entries, **_values(row) | {"change": target.change}) for row in kept}
        for table in _OF_AN_ENTRY:
            _copy(source, target, table, ids)
        _delete(source, [row.id for row in rows])
    source.new_epoch()
    target.new_epoch()


def _values(row: Any) -> dict[str, Any]:
    return {name: value for name, value in row._asdict().items() if name not in ("id", "scope_id")}


def _copy(source: ScopeWriter, target: ScopeWriter, table: Table, ids: dict[int, int]) -> None:
    rows = source.all(
        select(table).where(in_scope(table), among(table.c.entry_id, "ids", ids)).order_by(*table.primary_key)
    )
    if copies := [_values(row) | {"scope_id": target.scope_id, "entry_id": ids[row.entry_id]} for row in rows]:
        # The same words may be waiting as a proposal in both stores.
        target.transaction.connection.execute(target.transaction.upsert(table).on_conflict_do_nothing(), copies)


def _delete(store: ScopeWriter, ids: list[int]) -> None:
    """Delete rows whose words live on in the other store. That is no erasure, so the automatic copies keep them."""
    store.run(delete(entries).where(in_scope(entries), among(entries.c.id, "ids", ids)))
