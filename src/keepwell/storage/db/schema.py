"""Bringing a database up to the schema that this program expects."""

import logging
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection

from keepwell.domain.errors import UnavailableError, UnusableDatabaseError
from keepwell.storage.db.database import BUSY_SECONDS, Database, Transaction

log = logging.getLogger(__name__)


def alembic_config(connection: Connection | None = None) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "keepwell.storage:migrations")
    return config


def migrate(database: Database) -> None:
    """Apply what is missing, in one transaction. Of several processes that start together, one does the work."""
    scripts = ScriptDirectory.from_config(alembic_config())
    known = [script.revision for script in scripts.walk_revisions()]
    if database.is_sqlite:
        _use_write_ahead_log(database.path)
    with database.snapshot() as reader:
        if _revision(reader) == known[0]:
            return  # without the write lock, so that a start waits for no import
    with database.transaction() as transaction:
        transaction.lock("migrate")
        current = _revision(transaction)
        if current == known[0]:
            return
        if current is not None and current not in known:
            raise UnusableDatabaseError(
                "The database has schema {current}, from a newer Keepwell than this one (schema {known}). Upgrade "
                "Keepwell, or restore the backup made before the newer one migrated it.",
                current=current,
                known=known[0],
            )
        if current is not None and database.is_sqlite:
            _back_up(database.path, current)
        command.upgrade(alembic_config(transaction.connection), "head")
    log.info("Migrated the database to schema %s", known[0])


def _revision(transaction: Transaction) -> str | None:
    return MigrationContext.configure(transaction.connection).get_current_revision()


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
