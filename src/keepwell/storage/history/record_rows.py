"""Exchanges and commits, and the edits that exchanges made."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Select,
    Table,
    Text,
    cast,
    delete,
    false,
    func,
    or_,
    select,
    true,
    tuple_,
    union,
    union_all,
    update,
)

from keepwell.domain.code.refs import Ref
from keepwell.domain.history import Captured, FileEdit, Kind, Record
from keepwell.storage.db.scoped import ScopeReader, ScopeWriter
from keepwell.storage.db.sql import among, in_scope
from keepwell.storage.entries import entry_rows
from keepwell.storage.tables import entries, scopes, users
from keepwell.storage.tables.history import edits, forks, records

_c = records.c
_FEW_PATHS = 20  # For more, reading every commit is quicker than searching them.
_PLAIN = ("kind", "at", "repo", "branch", "client", "conversation", "commit", "author", "conclusion_length")
_RECORDS = (
    select(*records.c, *entries.c["uid", "text", "author_id", "marked_obsolete"], users.c.name, scopes.c.personal)
    .join_from(records, entries)
    .join(scopes, scopes.c.id == _c.scope_id)
    .outerjoin(users, users.c.id == entries.c.author_id)
    .where(in_scope(records))
)
_BY_IDS = _RECORDS.where(among(_c.entry_id, "ids"))
_BY_KEYS = _RECORDS.where(in_scope(entries), among(entries.c.uid, "keys"))
_LATEST_FIRST = (_c.at.desc(), _c.entry_id.desc())


def _load(db: ScopeReader, statement: Select[*tuple[Any, ...]], **parameters: Any) -> list[Record]:
    found = []
    for row in db.all(statement, **parameters):
        said = Captured(
            key=row.uid,
            prompt=row.text[: row.prompt_length],
            answer=row.text[row.prompt_length and row.prompt_length + 2 :],
            files=tuple(row.files),
            taken_back=row.marked_obsolete is not None,
            refs=tuple(Ref(**ref) for ref in row.refs),
            **{name: getattr(row, name) for name in _PLAIN},
        )
        found.append(Record(row.entry_id, said, row.author_id, row.name, row.personal))
    return found


def _columns(said: Captured) -> dict[str, Any]:
    lists = {"files": said.files, "refs": list(map(asdict, said.refs))}
    return {name: getattr(said, name) for name in _PLAIN} | lists | {"prompt_length": len(said.prompt)}


def _in_repository(repo: str | None) -> list[ColumnElement[bool]]:
    return [_c.repo.is_(None) | (_c.repo == repo)] if repo else []


def insert_all(tx: ScopeWriter, new: Mapping[int, Captured]) -> None:
    """Add the rows and the edits of records whose entries were just inserted."""
    tx.insert_all(records, [{"entry_id": id, **_columns(said)} for id, said in new.items()])
    add_edits(tx, [(id, edit) for id, said in new.items() for edit in said.edits])


def rewrite(tx: ScopeWriter, record_id: int, said: Captured) -> None:
    tx.run(update(records).where(in_scope(records), _c.entry_id == record_id).values(**_columns(said)))


def remove(tx: ScopeWriter, ids: Collection[int]) -> None:
    entry_rows.remove(tx, among(entries.c.id, "ids", ids))


def discard(tx: ScopeWriter, ids: Collection[int]) -> None:
    """Delete records whose words live on elsewhere. That is no erasure, so the database's files are not rewritten."""
    if tx.run(delete(entries).where(in_scope(entries), among(entries.c.id, "ids", ids))):
        tx.new_epoch()


def add_fork(tx: ScopeWriter, record_id: int, conversation: str) -> None:
    statement = tx.transaction.upsert(forks).values(scope_id=tx.scope_id, entry_id=record_id, conversation=conversation)
    tx.run(statement.on_conflict_do_nothing())


def forks_of(db: ScopeReader, ids: Collection[int]) -> defaultdict[int, list[str]]:
    found = defaultdict[int, list[str]](list)
    for row in db.all(select(forks).where(in_scope(forks), among(forks.c.entry_id, "ids", ids))):
        found[row.entry_id].append(row.conversation)
    return found


def conversations_by_key(db: ScopeReader, containing: str | None = None) -> list[tuple[str, str]]:
    """Return each record's key with every conversation that has it, or only those of one conversation's records."""
    both = union_all(
        *(select(each.c.entry_id, each.c.conversation).where(in_scope(each)) for each in (records, forks))
    ).cte()
    statement = select(entries.c.uid, both.c.conversation).join(both, both.c.entry_id == entries.c.id)
    if containing is not None:
        statement = statement.where(entries.c.id.in_(select(both.c.entry_id).where(both.c.conversation == containing)))
    return [(key, conversation or "") for key, conversation in db.all(statement)]


def count(db: ScopeReader) -> int:
    return int(db.value(select(func.count()).where(in_scope(records))))


def by_ids(db: ScopeReader, ids: Collection[int]) -> dict[int, Record]:
    return {record.id: record for record in _load(db, _BY_IDS, ids=list(ids))} if ids else {}


def ids_by_keys(db: ScopeReader, keys: Collection[str]) -> dict[str, int]:
    statement = select(entries.c.uid, entries.c.id).where(in_scope(entries), among(entries.c.uid, "keys", keys))
    return {row.uid: row.id for row in db.all(statement)}


def by_keys(db: ScopeReader, keys: Collection[str]) -> dict[str, Record]:
    found = _load(db, _BY_KEYS, keys=list(keys)) if keys else ()
    return {record.said.key: record for record in found}


def at_moments(db: ScopeReader, moments: Collection[float]) -> list[Record]:
    return _load(db, _RECORDS.where(_c.at.in_(moments))) if moments else []


def commit_ids(db: ScopeReader) -> dict[str, int]:
    """Return the id of each commit's record, by the commit's hash."""
    return dict(db.all(select(_c.commit, _c.entry_id).where(in_scope(records), _c.kind == "commit")))


def ids_before(db: ScopeReader, moment: float) -> list[int]:
    return db.column(select(_c.entry_id).where(in_scope(records), _c.at < moment))


def latest(
    db: ScopeReader,
    limit: int,
    *,
    before: tuple[float, int] | None = None,
    offset: int = 0,
    without_exchanges_of: int | None = None,
    repo: str | None = None,
    kind: Kind | None = None,
    **equal: str | None,
) -> list[Record]:
    """Return records, the latest first. `before` is the time and the id of a record, and `equal` names columns."""
    conditions = [_c[name] == value for name, value in (equal | {"kind": kind}).items() if value is not None]
    if before:
        conditions.append(tuple_(_c.at, _c.entry_id) < tuple_(*before))
    if without_exchanges_of:
        conditions.append((_c.kind == "commit") | entries.c.author_id.is_distinct_from(without_exchanges_of))
    statement = _RECORDS.where(*conditions, *_in_repository(repo)).order_by(*_LATEST_FIRST)
    return _load(db, statement.limit(limit).offset(offset))


def commits_changing(
    db: ScopeReader, paths: Collection[str], repo: str | None, searched: int
) -> list[tuple[int, list[str]]]:
    """Return the id and the files of those among the latest commits that may have changed a path, the latest first."""
    commits = select(_c.entry_id, _c.at, _c.files).where(in_scope(records), _c.kind == "commit", *_in_repository(repo))
    recent = commits.order_by(*_LATEST_FIRST).limit(searched).subquery()
    named = (
        cast(recent.c.files, Text).contains(json.dumps(path, ensure_ascii=False), autoescape=True) for path in paths
    )
    may_name = or_(false(), *named) if len(paths) <= _FEW_PATHS else true()
    statement = select(recent.c.entry_id, recent.c.files).where(may_name)
    return [(id, files) for id, files in db.all(statement.order_by(recent.c.at.desc(), recent.c.entry_id.desc()))]


def of_conversation(db: ScopeReader, conversation: str) -> list[Record]:
    return _load(db, _RECORDS.where(_c.conversation == conversation).order_by(_c.at, _c.entry_id))


def conversations_starting(db: ScopeReader, start: str, limit: int) -> list[str]:
    """Return the ids of conversations that start so. A fork counts even if all its exchanges are another's too."""

    def starting(table: Table) -> Select[str]:
        begins = func.lower(table.c.conversation).startswith(start.lower(), autoescape=True)
        return select(table.c.conversation).where(in_scope(table), begins)

    return db.column(union(starting(records), starting(forks)).limit(limit))


def add_edits(tx: ScopeWriter, made: Iterable[tuple[int, FileEdit]]) -> None:
    tx.insert_all(edits, [{"entry_id": record_id, **edit._asdict()} for record_id, edit in made])


def _edit(row: Any) -> FileEdit:
    return FileEdit(row.path, getattr(row, "hashes", b""), tuple(map(tuple, row.lines)), row.is_blind)


def edits_of(db: ScopeReader, ids: Collection[int], *, with_hashes: bool = True) -> defaultdict[int, list[FileEdit]]:
    columns = (column for column in edits.c if with_hashes or column.name != "hashes")
    statement = select(*columns).where(in_scope(edits), among(edits.c.entry_id, "ids", ids))
    found = defaultdict[int, list[FileEdit]](list)
    for row in db.all(statement.order_by(edits.c.id)) if ids else ():
        found[row.entry_id].append(_edit(row))
    return found


def _edits_with_records(*columns: Any, repo: str | None) -> Select[*tuple[Any, ...]]:
    of_edit = (_c.scope_id == edits.c.scope_id) & (_c.entry_id == edits.c.entry_id)
    return select(*columns).join_from(edits, records, of_edit).where(in_scope(edits), *_in_repository(repo))


def edited_paths(db: ScopeReader, repo: str | None) -> list[str]:
    return db.column(_edits_with_records(edits.c.path, repo=repo).distinct())


def edits_to(
    db: ScopeReader, paths: Collection[str], repo: str | None, limit: int
) -> list[tuple[int, int | None, str, float, FileEdit]]:
    """Return the latest edits of some files, each with its exchange's id, author, conversation and time."""
    author = select(entries.c.author_id).where(entries.c.id == edits.c.entry_id).scalar_subquery()
    statement = _edits_with_records(*edits.c, author.label("person"), _c.conversation, _c.at, repo=repo)
    rows = db.all(statement.where(among(edits.c.path, "paths", paths)).order_by(edits.c.id.desc()).limit(limit))
    return [(row.entry_id, row.person, row.conversation, row.at, _edit(row)) for row in reversed(rows)]
