"""Entries, their versions, and the rows that find them by tag and by reference."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import asdict, fields
from functools import cache
from typing import Any

from sqlalchemy import ColumnElement, Executable, Select, Table, bindparam, delete, func, select, update

from keepwell.domain.code.refs import Ref
from keepwell.domain.entries import Content, Entry, Version
from keepwell.domain.metadata import Metadata, keys_of
from keepwell.domain.tags import tag_key
from keepwell.domain.text import digest
from keepwell.storage.db import erasure_rows
from keepwell.storage.db.database import Reader
from keepwell.storage.db.prepared import often
from keepwell.storage.db.scoped import ScopeReader, ScopeWriter
from keepwell.storage.db.sql import USER, among, in_scope
from keepwell.storage.tables import entries, entry_metadata, entry_refs, entry_tags, users, versions

CONTENT = [field.name for field in fields(Content)]
_AUTHOR = func.coalesce(users.c.name, entries.c.author_name)
_STATE = [_AUTHOR if name == "author" else entries.c[name] for name in Entry._fields[3:]]

LIVE = entries.c.trashed_at.is_(None)
UNARCHIVED = LIVE & entries.c.archived_at.is_(None)
OF_USER = entries.c.user == USER
ACTIVE = UNARCHIVED & OF_USER  # what a list may show
# Narrow this with `where` and hand it to `load`.
ENTRIES = (
    select(entries.c.id, entries.c.uid, *_STATE, *(entries.c[name] for name in CONTENT))
    .outerjoin_from(entries, users, users.c.id == entries.c.author_id)
    .where(in_scope(entries))
)
_BY_IDS = often(ENTRIES.where(among(entries.c.id, "ids")))
_BY_UIDS = ENTRIES.where(among(entries.c.uid, "uids"))
_BY_DIGEST = ENTRIES.where(entries.c.digest == bindparam("digest"), OF_USER, LIVE)

# The fields of `Content` that entries are looked up by, each with its table and the rows that it has there.
_LOOKUPS: dict[str, tuple[Table, Callable[[Content], list[dict[str, Any]]]]] = {
    "tags": (entry_tags, lambda content: [{"key": tag_key(tag), "name": tag} for tag in content.tags]),
    "refs": (
        entry_refs,
        lambda content: [
            {"position": position, "type": ref.type, "key": ref.key, "repo": ref.repo and ref.repo.lower()}
            for position, ref in enumerate(content.refs)
        ],
    ),
    "metadata": (entry_metadata, lambda content: [{"key": key} for key in keys_of(content.metadata)]),
}


def content_of(values: Sequence[Any]) -> Content:
    named = dict(zip(CONTENT, values, strict=True))
    named["tags"] = tuple(named["tags"])
    named["refs"] = tuple(Ref(**ref) for ref in named["refs"])
    named["metadata"] = Metadata(named["metadata"] or ())
    return Content(**named)


def _columns(content: Content) -> dict[str, Any]:
    as_json = {"refs": list(map(asdict, content.refs)), "metadata": content.metadata or None}
    return {name: getattr(content, name) for name in CONTENT} | as_json


def load(db: ScopeReader, statement: Select[*tuple[Any, ...]], **parameters: Any) -> list[Entry]:
    split = 2 + len(_STATE)
    return [Entry(row[0], row[1], content_of(row[split:]), *row[2:split]) for row in db.all(statement, **parameters)]


def by_ids(db: ScopeReader, ids: Collection[int], *, trashed_too: bool = False) -> dict[int, Entry]:
    found = load(db, _BY_IDS, ids=ids) if ids else []
    return {entry.id: entry for entry in found if trashed_too or entry.trashed_at is None}


def by_uids(db: ScopeReader, uids: Collection[str], *, trashed_too: bool = False) -> dict[str, Entry]:
    found = load(db, _BY_UIDS, uids=uids) if uids else []
    return {entry.uid: entry for entry in found if trashed_too or entry.trashed_at is None}


def with_text(db: ScopeReader, text: str) -> list[Entry]:
    """Return the entries that have this text, apart from white space around it."""
    return sorted(load(db, _BY_DIGEST, digest=digest(text.strip())), key=lambda entry: entry.id)


def _new_row(tx: ScopeWriter, content: Content, columns: Mapping[str, Any]) -> dict[str, Any]:
    defaults = {"created_at": tx.now, "updated_at": tx.now, "author_id": tx.actor_id, "editor_id": tx.actor_id}
    derived = {"change": tx.change, "digest": digest(content.text.strip())}
    return {**defaults, "version": 1, "access_count": 0, **columns, **_columns(content), **derived}


def insert_all(tx: ScopeWriter, new: Mapping[str, tuple[Content, Mapping[str, Any]]]) -> dict[str, int]:
    """Add entries, given by their string ids with their content and other columns, and return their numbers."""
    rows = [_new_row(tx, content, {"uid": uid, **columns}) for uid, (content, columns) in new.items()]
    if len(rows) == 1:
        ids = {rows[0]["uid"]: tx.insert(entries, **rows[0])}
    else:
        unset = dict.fromkeys(name for row in rows for name in row)  # one statement needs the same columns in each row
        tx.insert_all(entries, [unset | row for row in rows])
        stored = select(entries.c.uid, entries.c.id).where(in_scope(entries), among(entries.c.uid, "uids", new))
        ids = {row.uid: row.id for row in tx.all(stored)}
    for name in _LOOKUPS:
        _index(tx, name, {id: new[uid][0] for uid, id in ids.items()})
    return ids


@cache
def _update_by_ids() -> Executable:
    return update(entries).where(in_scope(entries), among(entries.c.id, "ids"))


def set_columns(tx: ScopeWriter, ids: Collection[int], **columns: Any) -> None:
    """Update entries' columns, and put the entries on the change feed."""
    if ids:
        tx.run(_update_by_ids(), ids=ids, change=tx.change, **columns)


def rewrite(tx: ScopeWriter, entry: Entry, content: Content, **columns: Any) -> None:
    """Give the entry new content, and keep the old as a version."""
    add_version(tx, entry.id, entry.version, entry.content, entry.editor_id, entry.updated_at)
    stamp = {"version": entry.version + 1, "editor_id": tx.actor_id, "updated_at": tx.now}
    set_columns(tx, [entry.id], digest=digest(content.text.strip()), **(stamp | columns | _columns(content)))
    for name, (table, _) in _LOOKUPS.items():
        if getattr(content, name) != getattr(entry.content, name):
            tx.run(delete(table).where(in_scope(table), table.c.entry_id == entry.id))
            _index(tx, name, {entry.id: content})


def _index(tx: ScopeWriter, name: str, contents: Mapping[int, Content]) -> None:
    table, rows_of = _LOOKUPS[name]
    tx.insert_all(table, [{"entry_id": id, **row} for id, content in contents.items() for row in rows_of(content)])


def add_version(
    tx: ScopeWriter, entry_id: int, number: int, content: Content, editor_id: int | None, written_at: float
) -> None:
    row = {"entry_id": entry_id, "number": number, "editor_id": editor_id, "written_at": written_at}
    tx.insert_all(versions, [row | _columns(content)])


def history(db: ScopeReader, entry: Entry) -> list[Version]:
    """Return every version of an entry, the current one first."""
    earlier = db.all(
        select(versions.c.number, users.c.name, versions.c.written_at, *(versions.c[name] for name in CONTENT))
        .outerjoin_from(versions, users, users.c.id == versions.c.editor_id)
        .where(in_scope(versions), versions.c.entry_id == entry.id, versions.c.number < entry.version)
        .order_by(versions.c.number.desc())
    )
    editor = db.value(select(users.c.name).where(users.c.id == entry.editor_id))
    current = Version(entry.version, entry.content, editor, entry.updated_at)
    return [current, *(Version(row[0], content_of(row[3:]), row[1], row[2]) for row in earlier)]


def marked_as_replaced_by(db: ScopeReader, ids: Collection[int]) -> list[int]:
    marked = entries.c.marked_replaced_by
    return db.column(select(entries.c.id).where(in_scope(entries), marked.is_not(None), among(marked, "ids", ids)))


def remove(tx: ScopeWriter, condition: ColumnElement[bool]) -> list[str]:
    """Delete entries for good, with the rows that belong to them, and return their string ids."""
    erasure_rows.add_entries(tx, condition)
    uids = tx.column(delete(entries).where(in_scope(entries), condition).returning(entries.c.uid))
    if uids:
        tx.new_epoch()
    return uids


def scopes_with_author(db: Reader, user_id: int) -> list[int]:
    return sorted(db.column(select(entries.c.scope_id).where(entries.c.author_id == user_id).distinct()))


def remove_author(tx: ScopeWriter, user_id: int) -> None:
    """Take a person's name off their entries. The foreign key would too, but no search index would hear of it."""
    theirs = update(entries).where(in_scope(entries), entries.c.author_id == user_id)
    tx.run(theirs.values(author_id=None, change=tx.change))
