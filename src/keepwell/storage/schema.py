"""Bringing a database up to the schema that this program expects."""

import logging
import sqlite3
import time
from contextlib import closing
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection

from keepwell.domain.errors import UnavailableError
from keepwell.storage.database import BUSY_SECONDS, Database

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
        _use_write_ahead_log(Path(str(database.url.database)))
    with database.transaction() as transaction:
        transaction.lock("migrate")
        current = MigrationContext.configure(transaction.connection).get_current_revision()
        if current == known[0]:
            return
        if current is not None and current not in known:
            raise UnavailableError(
                f"The database has schema {current}, from a newer Keepwell than this one (schema {known[0]}). "
                "Upgrade Keepwell, or restore the backup made before the newer one migrated it."
            )
        if current is not None and database.is_sqlite:
            source = Path(str(database.url.database))
            copy_sqlite(source, backup := source.with_name(f"{source.name}.schema-{current}.backup"))
            log.info("Backed up the database to %s before migrating it", backup)
        command.upgrade(alembic_config(transaction.connection), "head")


def copy_sqlite(source: Path, target: Path) -> None:
    """A consistent copy of a database that may be in use."""
    target.touch(mode=0o600)
    with closing(sqlite3.connect(source)) as origin, closing(sqlite3.connect(target)) as copy:
        origin.backup(copy)


def _use_write_ahead_log(path: Path) -> None:
    """The mode stays with the file. Switching to it ignores the busy timeout, so the wait is written out."""
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            with closing(sqlite3.connect(path)) as connection:
                connection.execute("PRAGMA journal_mode=WAL")
                return
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorname != "SQLITE_BUSY" or time.monotonic() > deadline:
                raise UnavailableError(f"The database {path} cannot be opened: {error}.") from error
            time.sleep(0.05)
