"""Reading everything that a scope's archive holds, the trash included."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import fields
from typing import Any

from sqlalchemy import func, select, union

from keepwell.domain.entries import Content
from keepwell.domain.refs import Ref
from keepwell.domain.text import digest
from keepwell.domain.transfer.archives import ArchivedEntry, ArchivedFile, ArchivedLink, ArchivedVersion, Person
from keepwell.storage.db.scoped import ScopeReader
from keepwell.storage.db.sql import among, in_scope
from keepwell.storage.entries import link_rows
from keepwell.storage.tables import attachments, entries, users, versions

_CONTENT = [field.name for field in fields(Content)]
STATE = [
    *("confidence", "importance", "created_at", "archived_at", "trashed_at", "access_count"),
    *("last_accessed_at", "last_decayed_at", "origin", "origin_digest", "stale"),
]
"""The fields of an archived entry that are columns, as they are."""


def _refs(stored: list[dict[str, Any]] | None) -> tuple[Ref, ...]:
    return tuple(Ref(**ref) for ref in stored or ())


def _people(db: ScopeReader) -> dict[int | None, Person]:
    columns = (entries.c.author_id, entries.c.editor_id, versions.c.editor_id)
    involved = union(*(select(column).where(in_scope(column.table)) for column in columns))
    rows = db.all(select(users.c.id, users.c.name, users.c.email).where(users.c.id.in_(involved)))
    return {id: Person(name, digest(email)) for id, name, email in rows}


def attached_bytes(db: ScopeReader) -> int:
    return int(db.value(select(func.sum(attachments.c.size)).where(in_scope(attachments))) or 0)


def contents(
    db: ScopeReader, *, trashed_too: bool
) -> tuple[tuple[ArchivedEntry, ...], tuple[ArchivedLink, ...], dict[str, bytes]]:
    """The entries, their links, and their attachments' content."""
    chosen = select(*(column for column in entries.c if column.name != "vectors")).where(in_scope(entries))
    rows = db.all((chosen if trashed_too else chosen.where(entries.c.trashed_at.is_(None))).order_by(entries.c.id))
    uids, people = {row.id: row.uid for row in rows}, _people(db)

    def version(row: Mapping[Any, Any], number: int, written_at: float) -> ArchivedVersion:
        content: dict[str, Any] = {name: row[name] for name in _CONTENT} | {
            "tags": tuple(row["tags"]),
            "refs": _refs(row["refs"]),
            "metadata": row["metadata"] or {},
        }
        content["marked_replaced_by"] = uids.get(row["marked_replaced_by"])
        return ArchivedVersion(number=number, written_at=written_at, editor=people.get(row["editor_id"]), **content)

    earlier = defaultdict(list)
    for row in db.all(select(versions).where(in_scope(versions)).order_by(versions.c.number)):
        earlier[row.entry_id].append(version(row._mapping, row.number, row.written_at))
    attached, files = defaultdict(list), dict[str, bytes]()
    for row in db.all(
        select(attachments).where(in_scope(attachments)).order_by(attachments.c.entry_id, attachments.c.id)
    ):
        if row.entry_id in uids:
            files[path := f"attachments/{len(files) + 1}"] = row.content
            attached[row.entry_id].append(ArchivedFile(row.name, row.created_at, path))
    archived = tuple(
        ArchivedEntry(
            uid=row.uid,
            versions=(*earlier[row.id], version(row._mapping, row.version, row.updated_at)),
            author=people.get(row.author_id) or (Person(row.author_name) if row.author_name else None),
            refs_now=_refs(row.refs_now if row.stale else None),
            attachments=tuple(attached[row.id]),
            **{name: row._mapping[name] for name in STATE},
        )
        for row in rows
    )
    links = tuple(
        ArchivedLink(
            link.uid, uids[link.from_id], uids[link.to_id], link.type, link.label, link.pairwise, link.created_at
        )
        for link in link_rows.load(db, link_rows.ALL_LINKS)
        if link.from_id in uids and link.to_id in uids
    )
    return archived, links, files


def version_numbers(db: ScopeReader, ids: Collection[int]) -> set[tuple[int, int]]:
    """The (entry id, number) of each earlier version of these entries."""
    chosen = select(versions.c.entry_id, versions.c.number).where(in_scope(versions))
    return {(row[0], row[1]) for row in db.all(chosen.where(among(versions.c.entry_id, "ids", ids)))}
