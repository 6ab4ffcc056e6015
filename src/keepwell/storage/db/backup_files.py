"""A backup is one SQLite file, whatever it was made from. One more table holds its checksum and the secret key."""

import hashlib
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from keepwell.domain.errors import InvalidError, UnavailableError
from keepwell.storage.db import copying, schema
from keepwell.storage.db.database import Database


class Backup(NamedTuple):
    database: Database
    secret_key: str | None


def write(database: Database, file: Path, secret_key: str | None) -> dict[str, int]:
    """Back up one moment without holding up a writer, and count its rows. The file appears once it is checked."""
    try:
        with TemporaryDirectory(dir=file.parent, prefix=".keepwell-") as folder:
            draft = Path(folder, "backup.db")
            draft.touch(mode=0o600)
            counts = _fill(draft, database)
            with closing(sqlite3.connect(draft, isolation_level=None)) as connection:
                connection.execute("PRAGMA journal_mode=DELETE")  # one file, which opens on a read-only disk too
                _check(connection)
                checksum = _checksum(connection)
                connection.execute("CREATE TABLE backup (checksum TEXT, secret_key TEXT)")
                connection.execute("INSERT INTO backup VALUES (?, ?)", (checksum, secret_key))
            draft.replace(file)
        _sync(file.parent)
    except (OSError, sqlite3.Error) as error:
        cause = getattr(error, "strerror", error)
        raise UnavailableError("The backup {file} could not be made: {cause}.", file=file, cause=cause) from error
    return counts


def _fill(draft: Path, database: Database) -> dict[str, int]:
    if database.is_sqlite:
        schema.copy_sqlite(database.path, draft)
    with closing(Database(f"sqlite:///{draft}")) as copy:
        if not database.is_sqlite:
            schema.migrate(copy)
            with database.snapshot() as source, copy.transaction() as target:
                copying.replace_all(source, target)
        return copying.count_rows(copy)


@contextmanager
def opened(file: Path, work_folder: Path) -> Iterator[Backup]:
    """Yield a checked, temporary copy of a backup, migrated to today's schema. A plain database file opens too."""
    if not file.is_file():
        raise InvalidError("There is no file {file}.", file=file)
    with TemporaryDirectory(dir=work_folder, prefix=".keepwell-") as folder:
        copy = Path(folder, "restoring.db")
        try:
            schema.copy_sqlite(file, copy, is_backup=True)
            with closing(sqlite3.connect(copy, isolation_level=None)) as connection:
                secret_key = _unsealed(connection)
        except sqlite3.Error as error:
            raise InvalidError(
                "{file} cannot be read as a backup: {reason}. Nothing was changed.", file=file, reason=error
            ) from error
        with closing(Database(f"sqlite:///{copy}")) as database:
            schema.migrate(database)
            yield Backup(database, secret_key)


def _unsealed(connection: sqlite3.Connection) -> str | None:
    tables = tables_of(connection)
    if not {"alembic_version", "scopes", "entries"} <= set(tables):
        raise sqlite3.DatabaseError("it is not Keepwell's")
    _check(connection)
    if "backup" not in tables:
        return None
    checksum, secret_key = connection.execute("SELECT checksum, secret_key FROM backup").fetchone() or (None, None)
    connection.execute("DROP TABLE backup")
    if checksum != _checksum(connection):
        raise sqlite3.DatabaseError("it has changed since it was made")
    return secret_key


def renew_checksum(connection: sqlite3.Connection) -> None:
    """Keep a backup valid after Keepwell itself has changed its rows."""
    if "backup" in tables_of(connection):
        connection.execute("UPDATE backup SET checksum = ?", (_checksum(connection),))


def tables_of(connection: sqlite3.Connection) -> list[str]:
    return [name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY name")]


def _check(connection: sqlite3.Connection) -> None:
    (verdict,) = connection.execute("PRAGMA integrity_check(1)").fetchone()
    if verdict != "ok" or connection.execute("PRAGMA foreign_key_check").fetchone():
        raise sqlite3.DatabaseError("the database is damaged")


def _checksum(connection: sqlite3.Connection) -> str:
    """Return a checksum of the raw rows, which works for any schema. Stored backups depend on this method."""
    whole = hashlib.sha256()
    for table in (name for name in tables_of(connection) if name != "backup"):
        for row in connection.execute(f'SELECT * FROM "{table}" ORDER BY rowid'):
            whole.update(ascii(row).encode())
    return whole.hexdigest()


def _sync(folder: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
