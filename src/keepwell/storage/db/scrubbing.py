"""Clearing what was removed for good out of every file in Keepwell's own folders."""

import sqlite3
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Protocol

from keepwell.domain.errors import NotErasedError
from keepwell.domain.messages import Message
from keepwell.settings import Settings
from keepwell.storage.db import erasure_rows, old_copies
from keepwell.storage.db.database import BUSY_SECONDS, Database
from keepwell.storage.db.erasure_rows import Erasure
from keepwell.storage.tables import metadata

READER_SECONDS = 3  # A reader that keeps the write-ahead log in use is waited for this long.


class Installation(Protocol):
    """This is the part of the runtime that knows where files are."""

    @property
    def settings(self) -> Settings: ...

    @property
    def database(self) -> Database: ...

    def drop_outdated_indexes(self) -> list[Path]: ...


def scrub(runtime: Installation) -> None:
    """Finish every removal so far, or raise an error that names the files that still hold a part of one.

    Call this after the removal's transaction. What a call cannot finish, the next one does.
    """
    database = runtime.database
    pending = erasure_rows.unfinished(database)
    holders = {file: Message("it cannot be deleted") for file in runtime.drop_outdated_indexes()}
    if pending:
        holders |= _compact(database, pending) | old_copies.clear(runtime.settings.data_dir, database, pending)
    if holders:
        file, reason = next(iter(holders.items()))
        raise NotErasedError(
            "It is removed from all answers, but the server's disk still holds it in {files}. The cause for {file}: "
            "{reason}. Once that is resolved, try again, or run `keepwell admin scrub` on the server.",
            files=", ".join(each.name for each in holders),
            file=file.name,
            reason=reason,
        )
    if pending:
        with database.transaction() as tx:
            erasure_rows.finish(tx, [each.id for each in pending])


def _compact(database: Database, pending: Sequence[Erasure]) -> dict[Path, Message]:
    if not (ids := [each.id for each in pending if not each.is_compacted]):
        return {}
    if not database.is_sqlite:
        # This only frees the space of dead rows. To overwrite it, PostgreSQL would have to lock out every reader.
        with database.connection() as connection:
            connection.exec_driver_sql(f"VACUUM (SKIP_LOCKED) {', '.join(metadata.tables)}")
    elif reason := _rewrite(database):
        return {database.path: reason, Path(f"{database.path}-wal"): reason}
    with database.transaction() as tx:
        erasure_rows.mark_compacted(tx, ids)
    return {}


def _rewrite(database: Database) -> Message | None:
    """Write a SQLite database afresh and empty its log, or return why that failed.

    `secure_delete` is not enough: when a page is rearranged, its unused space keeps copies of the rows that moved.
    The log is emptied first too, since each rewriting that a reader holds up would add the whole database to it.
    """
    try:
        with database.writing_alone(), closing(sqlite3.connect(database.path, BUSY_SECONDS)) as connection:
            connection.executescript("BEGIN IMMEDIATE; COMMIT")  # This waits for another process's write.
            if _empty_log(database.path):
                connection.execute("VACUUM")
                if _empty_log(database.path):
                    return None
    except sqlite3.Error as error:
        return Message("SQLite reports: {error}", error=error)
    return Message("another program, or a long export, is reading the database")


def _empty_log(file: Path) -> bool:
    deadline = time.monotonic() + READER_SECONDS
    with closing(sqlite3.connect(file, timeout=0.2)) as connection:
        while connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
            if time.monotonic() > deadline:
                return False
            time.sleep(0.02)
    return True
