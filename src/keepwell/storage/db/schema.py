"""Bringing a database up to the schema that this program expects."""

import logging
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Column, Connection, MetaData, String, Table, inspect, select

from keepwell.domain.errors import UnavailableError, UnusableDatabaseError
from keepwell.storage.db.database import BUSY_SECONDS, Database, Transaction
from keepwell.storage.tables import metadata

if TYPE_CHECKING:
    from alembic.config import Config

log = logging.getLogger(__name__)

_MIGRATIONS = Path(__file__).parent.parent / "migrations"
# Alembic takes a tenth of a second to load, so it is loaded only when there is something to migrate.
_VERSION = Table("alembic_version", MetaData(), Column("version_num", String(32), primary_key=True))


def alembic_config(connection: Connection | None = None) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "keepwell.storage:migrations")
    return config


def revisions() -> list[str]:
    """Return the numbers of all schemas, the newest last. Each migration's file name begins with its number."""
    return sorted(file.name.partition("_")[0] for file in _MIGRATIONS.glob("versions/[0-9]*.py"))


def migrate(database: Database) -> None:
    """Apply what is missing, in one transaction. Of several processes that start together, one does the work."""
    *earlier, newest = revisions()
    if database.is_sqlite:
        _use_write_ahead_log(database.path)
    with database.snapshot() as reader:
        if _revision(reader) == newest:
            return  # without the write lock, so that a start waits for no import
    with database.transaction() as transaction:
        transaction.lock("migrate")
        current = _revision(transaction)
        if current == newest:
            return
        if current is not None and current not in earlier:
            raise UnusableDatabaseError(
                "The database has schema {current}, from a newer Keepwell than this one (schema {known}). Upgrade "
                "Keepwell, or restore the backup made before the newer one migrated it.",
                current=current,
                known=newest,
            )
        if current is None and database.is_sqlite:  # PostgreSQL's migrations also set what its statistics may sample.
            _create(transaction, newest)
        else:
            if current is not None and database.is_sqlite:
                _back_up(database.path, current)
            _upgrade(transaction)
    log.info("Migrated the database to schema %s", newest)


def _create(transaction: Transaction, revision: str) -> None:
    metadata.create_all(transaction.connection, checkfirst=False)
    _VERSION.create(transaction.connection, checkfirst=True)
    transaction.run(_VERSION.insert(), version_num=revision)


def _upgrade(transaction: Transaction) -> None:
    from alembic import command

    command.upgrade(alembic_config(transaction.connection), "head")


def _revision(transaction: Transaction) -> str | None:
    return transaction.value(select(_VERSION)) if inspect(transaction.connection).has_table(_VERSION.name) else None


def _back_up(source: Path, revision: str) -> None:
    backup = source.with_name(f"{source.name}.schema-{revision}.backup")
    draft = backup.with_suffix(".partial")
    try:
        draft.unlink(missing_ok=True)
        copy_sqlite(source, draft)
        draft.replace(backup)
    except (OSError, sqlite3.Error) as error:
        draft.unlink(missing_ok=True)
        raise UnavailableError(
            "The database was not migrated, because it could not be backed up: {reason}.", reason=error
        ) from error
    log.info("Backed up the database to %s before migrating it", backup)


def copy_sqlite(source: Path, target: Path, *, is_backup: bool = False) -> None:
    """Make a consistent copy of a SQLite database that may be in use."""
    target.touch(mode=0o600)
    with closing(sqlite3.connect(source)) as origin, closing(sqlite3.connect(target)) as copy:
        origin.backup(copy)
        if not is_backup:  # A database that began as a backup file still has that file's checksum.
            copy.execute("DROP TABLE IF EXISTS backup")


def _use_write_ahead_log(path: Path) -> None:
    """Switch the file to write-ahead logging. The switch ignores the busy timeout, so this function waits itself."""
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            with closing(sqlite3.connect(path)) as connection:
                connection.execute("PRAGMA journal_mode=WAL")
                return
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorname != "SQLITE_BUSY" or time.monotonic() > deadline:
                kind = UnavailableError if isinstance(error, sqlite3.OperationalError) else UnusableDatabaseError
                reason = error if shutil.disk_usage(path.parent).free else "its disk is full"
                raise kind(f"The database {path} cannot be opened: {reason}.") from error
            time.sleep(0.05)
