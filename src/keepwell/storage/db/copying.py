"""Copying every row of an installation from one database to another, of either kind, and checking the copy."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Table, delete, func, select, text, true

from keepwell.domain.errors import UnavailableError
from keepwell.storage.db.database import Database, Reader, Transaction
from keepwell.storage.tables import attachments, entries, metadata, scopes

_NUMBERED = [table for table in metadata.sorted_tables if table.kwargs.get("sqlite_autoincrement")]


class _Fingerprint:
    """A hash of rows that does not depend on their order, since the two databases sort text differently."""

    def __init__(self) -> None:
        self.value = 0

    def add(self, rows: Iterable[Sequence[Any]]) -> None:
        for row in rows:
            # SQLite keeps no negative zero.
            values = [value + 0.0 if isinstance(value, float) else value for value in row]
            self.value += int.from_bytes(hashlib.sha256(ascii(values).encode()).digest())


def _batches(tx: Transaction, table: Table) -> Iterator[Sequence[Any]]:
    size = 4 if table is attachments else 250
    with tx.connection.execute(select(table), execution_options={"yield_per": size}) as result:
        yield from result.partitions()


@contextmanager
def alone(database: Database) -> Iterator[Transaction]:
    """Open a transaction that blocks every other writer, but no reader."""
    with database.transaction(alone=True) as tx:
        if not database.is_sqlite:  # This also stops other programs, and the servers of an earlier release.
            tx.run(text(f"LOCK TABLE {', '.join(table.name for table in metadata.sorted_tables)} IN EXCLUSIVE MODE"))
        yield tx


def count_rows(db: Reader) -> dict[str, int]:
    """Count each table's rows. The hidden scopes that store history, and their entries, are left out."""
    visible = select(scopes.c.id).where(scopes.c.history_of.is_(None))
    counted = {scopes: scopes.c.id.in_(visible), entries: entries.c.scope_id.in_(visible)}
    return {
        table.name: db.value(select(func.count()).select_from(table).where(counted.get(table, true())))
        for table in metadata.sorted_tables
    }


def replace_all(source: Transaction, target: Transaction) -> None:
    """Replace the target's rows with the source's, and verify them. No id that either has used is given out again."""
    for table in reversed(metadata.sorted_tables):
        target.run(delete(table))
    for table in metadata.sorted_tables:
        sent, stored = _Fingerprint(), _Fingerprint()
        for rows in _batches(source, table):
            sent.add(rows)
            target.insert_all(table, [row._asdict() for row in rows])
        for rows in _batches(target, table):
            stored.add(rows)
        if sent.value != stored.value:
            raise UnavailableError(
                "The copy of the table {name} differs from its source. Nothing was changed.", name=table.name
            )
        target.analyze(table)
    theirs = _last_ids(source)
    _set_last_ids(target, {name: max(last, theirs[name]) for name, last in _last_ids(target).items()})


def _last_ids(tx: Transaction) -> dict[str, int]:
    last = text(
        "SELECT seq FROM sqlite_sequence WHERE name = :name"
        if tx.is_sqlite
        else "SELECT pg_sequence_last_value(pg_get_serial_sequence(:name, 'id'))"
    )
    return {table.name: tx.value(last, name=table.name) or 0 for table in _NUMBERED}


def _set_last_ids(tx: Transaction, last_ids: Mapping[str, int]) -> None:
    for name, last in last_ids.items():
        if tx.is_sqlite:
            tx.run(text("DELETE FROM sqlite_sequence WHERE name = :name"), name=name)
            tx.run(text("INSERT INTO sqlite_sequence VALUES (:name, :last)"), name=name, last=last)
        elif last:
            tx.run(text("SELECT setval(pg_get_serial_sequence(:name, 'id'), :last)"), name=name, last=last)
