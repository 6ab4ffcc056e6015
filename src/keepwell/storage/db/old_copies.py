"""Removing erased data from the copies of the database that lie in Keepwell's folders.

A copy that Keepwell made by itself, before a migration or a restore, loses what was erased and stays good to restore.
Any other is someone's own file, and may even be in use, so it is only reported. A copy may have any earlier schema.
"""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from keepwell.domain.messages import Message
from keepwell.domain.secrets import redacted
from keepwell.storage.db import backup_files
from keepwell.storage.db.database import Database
from keepwell.storage.db.erasure_rows import Erasure, Kind

_WAIT_SECONDS = 3
_SCOPE = "(SELECT id FROM scopes WHERE uuid = :scope_uuid)"
_WITH_STORES = f"(SELECT id FROM places WHERE id = {_SCOPE} OR history_of = {_SCOPE})"
_PERSON = "(SELECT id FROM users WHERE uuid = :uid)"
_CONTENTS = ("entries", "events", "snapshots", "source_trust", "watches")

# These are the rows that each kind of erasure takes, as tables with conditions. Foreign keys take the rest.
_ROWS: dict[Kind, list[tuple[str, str]]] = {
    "entry": [
        ("entries", f"scope_id = {_SCOPE} AND uid = :uid"),
        ("events", f"scope_id = {_SCOPE} AND entity_id = :uid"),
    ],
    # A record keeps its key, but not its store, when its author leaves a scope or a commit is pushed.
    "record": [("entries", "scope_id IN (SELECT id FROM places WHERE history_of IS NOT NULL) AND uid = :uid")],
    "attachment": [("attachments", f"scope_id = {_SCOPE} AND id = :number")],
    "secrets in settings": [
        ("scopes", f"id = {_SCOPE} AND (context <> redacted(context) OR instructions <> redacted(instructions))")
    ],
    "contents": [(table, f"scope_id IN {_WITH_STORES}") for table in _CONTENTS],
    "scope": [("scopes", f"id IN {_WITH_STORES}")],
    "member": [("members", f"scope_id = {_SCOPE} AND user_id = {_PERSON}")],
    "account": [("tickets", "email = (SELECT email FROM users WHERE uuid = :uid)"), ("users", "uuid = :uid")],
}
_HEIR = (
    f"(SELECT user_id FROM members WHERE scope_id = coalesce(places.history_of, places.id) AND user_id <> {_PERSON} "
    "ORDER BY role <> 'owner', role <> 'writer', created_at LIMIT 1)"
)
# These are the scopes of a person that others use, with their shared history. A copy keeps them, as the database does.
_INHERITED = (
    f"SELECT id, {_HEIR} AS heir FROM places JOIN scopes USING (id) "
    f"WHERE owner_id = {_PERSON} AND NOT personal AND heir IS NOT NULL"
)
_REDACTING = "UPDATE scopes SET context = redacted(context), instructions = redacted(instructions)"


def clear(folder: Path, database: Database, erasures: Sequence[Erasure]) -> dict[Path, Message]:
    """Apply erasures to the automatic copies. Return each file that still holds erased data, with the reason."""
    automatic = set(folder.glob("before-restore-*.db"))
    automatic.update(folder.glob("keepwell.db.schema-*.backup"))
    others = {*folder.glob("*.db"), *folder.glob(".keepwell-*/*.db")}
    if database.is_sqlite:
        automatic.update(database.path.parent.glob(f"{database.path.name}.schema-*.backup"))
        others = {file for file in others if file.resolve() != database.path.resolve()}
    holders = {}
    for file in sorted(automatic | others):
        try:
            if file in automatic:
                _erase_in(file, erasures)
            elif _holds(file, erasures):
                holders[file] = Message("it is a copy of the database, which must be moved out of the data folder")
        except sqlite3.Error as error:
            if file in automatic and file.exists():
                holders[file] = Message("SQLite reports: {error}", error=error)
    return holders


def _opened(file: Path, mode: str) -> closing[sqlite3.Connection]:
    uri = f"{file.absolute().as_uri()}?mode={mode}"
    return closing(sqlite3.connect(uri, _WAIT_SECONDS, isolation_level=None, uri=True))


def _matches(copy: sqlite3.Connection, erasures: Sequence[Erasure]) -> Iterator[tuple[Erasure, str, str]]:
    """Yield each erasure with a table and a condition under which the copy has rows of it."""
    copy.create_function("redacted", 1, redacted)
    has_history = copy.execute("SELECT 1 FROM pragma_table_info('scopes') WHERE name = 'history_of'").fetchall()
    copy.execute(f"CREATE TEMP VIEW places AS SELECT id, {'' if has_history else 'NULL AS'} history_of FROM scopes")
    tables = backup_files.tables_of(copy)
    for erasure in erasures:
        for table, condition in _ROWS[erasure.kind]:
            search = f"SELECT 1 FROM {table} WHERE {condition} LIMIT 1"
            if table in tables and copy.execute(search, erasure._asdict()).fetchall():
                yield erasure, table, condition


def _holds(file: Path, erasures: Sequence[Erasure]) -> bool:
    with _opened(file, "ro") as copy:
        return any(_matches(copy, [each for each in erasures if each.kind != "member"]))


def _hand_over(copy: sqlite3.Connection, account: Erasure) -> None:
    columns = copy.execute("SELECT name FROM pragma_table_info('members') WHERE name LIKE '%role'").fetchall()
    as_owner = ", ".join(f"{name} = 'owner'" for (name,) in columns)
    for scope_id, heir in copy.execute(_INHERITED, account._asdict()).fetchall():
        copy.execute("UPDATE scopes SET owner_id = ? WHERE id = ?", (heir, scope_id))
        copy.execute(f"UPDATE members SET {as_owner} WHERE user_id = ? AND scope_id = ?", (heir, scope_id))


def _erase_in(file: Path, erasures: Sequence[Erasure]) -> None:
    with _opened(file, "rw") as copy:
        if matches := list(_matches(copy, erasures)):
            copy.executescript("PRAGMA journal_mode=DELETE; PRAGMA foreign_keys=ON; BEGIN IMMEDIATE")
            for erasure, table, condition in matches:
                if table == "users":
                    _hand_over(copy, erasure)
                change = _REDACTING if erasure.kind == "secrets in settings" else f"DELETE FROM {table}"
                copy.execute(f"{change} WHERE {condition}", erasure._asdict())
            backup_files.renew_checksum(copy)
            copy.execute("PRAGMA user_version = 1")  # It marks the file until it is rewritten, also through a crash.
            copy.execute("COMMIT")
        if copy.execute("PRAGMA user_version").fetchall()[0][0]:
            copy.executescript("VACUUM; PRAGMA user_version = 0")
