"""Clearing deleted rows out of the database's files."""

import logging

from keepwell.storage.db.database import Database
from keepwell.storage.tables import metadata

log = logging.getLogger(__name__)


def scrub(database: Database) -> None:
    """Remove the copies of deleted rows that a database keeps for its own purposes.

    SQLite overwrites deleted rows with zeros, but its write-ahead log still holds earlier pages until it is emptied.
    PostgreSQL frees the space of dead rows, though it does not promise to overwrite it.
    """
    with database.engine.connect() as connection:
        if not database.is_sqlite:
            names = ", ".join(table.name for table in metadata.sorted_tables if "scope_id" in table.c)
            connection.exec_driver_sql(f"VACUUM (SKIP_LOCKED) {names}")
        elif connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
            log.warning("A long read kept the write-ahead log from being emptied. It is emptied at the next erasure.")
