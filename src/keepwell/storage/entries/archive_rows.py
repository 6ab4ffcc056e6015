"""Reading a scope's entries and links as an archive holds them, and looking up what an archive names."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import fields
from typing import Any

from sqlalchemy import func, or_, select, true, union

from keepwell.domain.code.refs import Ref
from keepwell.domain.entries import Attachment, Content, Entry
from keepwell.domain.links import Link
from keepwell.domain.text import digest
from keepwell.domain.transfer.archives import ArchivedEntry, ArchivedFile, ArchivedLink, ArchivedVersion, Person
from keepwell.storage.db.database import Rows
from keepwell.storage.db.scoped import ScopeReader
from keepwell.storage.db.sql import among, in_scope
from keepwell.storage.entries import entry_rows, link_rows
from keepwell.storage.entries.entry_rows import ENTRIES, LIVE, UNARCHIVED
from keepwell.storage.tables import attachments, entries, links, users, versions

_CONTENT = [field.name for field in fields(Content)]
STATE = [
    *("confidence", "importance", "created_at", "archived_at", "trashed_at", "access_count"),
    *("last_accessed_at", "last_decayed_at", "origin", "stale", "origin_digest", "provenance"),
]
"""These fields of an archived entry are stored as they are, in columns of the same names."""
_ON_ENTRY = [name for name in STATE if name in Entry._fields]
_ATTACHMENTS = select(*attachments.c[Attachment.__slots__]).where(in_scope(attachments)).order_by(attachments.c.id)
_IN_VERSIONS = in_scope(versions) & among(versions.c.entry_id, "ids")
_IN_ENTRIES = in_scope(entries) & among(entries.c.id, "ids")
_CHOSEN = ENTRIES.where(among(entries.c.id, "ids")).order_by(entries.c.id)
_VERSIONS = select(versions).where(_IN_VERSIONS).order_by(versions.c.number)
_INVOLVED = union(
    select(entries.c.author_id).where(_IN_ENTRIES),
    select(entries.c.editor_id).where(_IN_ENTRIES),
    select(versions.c.editor_id).where(_IN_VERSIONS),
)
_PEOPLE = select(users.c.id, users.c.name, users.c.email).where(users.c.id.in_(_INVOLVED))
_UNLOADED = select(*entries.c["id", "origin_digest", "provenance", "stale", "refs_now"]).where(
    _IN_ENTRIES, or_(entries.c.origin.is_not(None), entries.c.stale.is_not(None))
)
_ATTACHED = _ATTACHMENTS.where(among(attachments.c.entry_id, "ids"))


def _refs(stored: list[dict[str, Any]] | None) -> tuple[Ref, ...]:
    return tuple(Ref(**ref) for ref in stored or ())


def _people(db: ScopeReader, only: Collection[int]) -> dict[int | None, Person]:
    return {id: Person(name, digest(email)) for id, name, email in db.all(_PEOPLE, ids=only)}


def attached_bytes(db: ScopeReader) -> int:
    return int(db.value(select(func.sum(attachments.c.size)).where(in_scope(attachments))) or 0)


def contents(
    db: ScopeReader,
    only: Collection[int],
    *,
    with_versions: bool = True,
    with_files: bool = True,
    adjust: Callable[[Entry], Entry] = lambda entry: entry,
) -> tuple[tuple[ArchivedEntry, ...], dict[str, bytes]]:
    """Return some entries in the order of saving, and the content of their attachments."""
    found = list(map(adjust, entry_rows.load(db, _CHOSEN, ids=only)))
    uids: dict[int | None, str] = {entry.id: entry.uid for entry in found}
    versioned = db.all(_VERSIONS, ids=only) if with_versions else ()
    # A mark names its successor even if that is left out, so that the scope can take its own export back unchanged.
    named = {*(entry.content.marked_replaced_by for entry in found), *(row.marked_replaced_by for row in versioned)}
    outside = {id for id in named - uids.keys() if id}
    successors = uids | {id: entry.uid for id, entry in entry_rows.by_ids(db, outside, trashed_too=True).items()}
    people, unloaded = _people(db, only), _unloaded(db, only)
    earlier = _earlier_versions(versioned, successors, people)
    attached, files = _attached(db, uids, with_files, only)

    def archived(entry: Entry) -> ArchivedEntry:
        successor, editor = successors.get(entry.content.marked_replaced_by), people.get(entry.editor_id)
        now = ArchivedVersion.of(
            entry.content, entry.updated_at, number=entry.version, editor=editor, successor=successor
        )
        return ArchivedEntry(
            uid=entry.uid,
            versions=(*earlier.get(entry.id, ()), now),
            author=people.get(entry.author_id) or (Person(entry.author) if entry.author else None),
            attachments=tuple(attached.get(entry.id, ())),
            **{name: getattr(entry, name) for name in _ON_ENTRY},
            **unloaded.get(entry.id, {}),
        )

    return tuple(map(archived, found)), files


def archived_link(link: Link) -> ArchivedLink:
    return ArchivedLink(link.uid, link.from_uid, link.to_uid, link.type, link.label, link.pairwise, link.created_at)


def _unloaded(db: ScopeReader, only: Collection[int]) -> dict[int, dict[str, Any]]:
    """Return the fields of archived entries that an `Entry` does not carry."""
    return {
        id: {"origin_digest": origin_digest, "provenance": provenance, "refs_now": _refs(refs_now if stale else None)}
        for id, origin_digest, provenance, stale, refs_now in db.all(_UNLOADED, ids=only)
    }


def _earlier_versions(
    rows: Rows, uids: Mapping[int | None, str], people: Mapping[int | None, Person]
) -> dict[int, list[ArchivedVersion]]:
    earlier = defaultdict(list)
    for row in rows:
        content: dict[str, Any] = {name: row._mapping[name] for name in _CONTENT} | {
            "tags": tuple(row.tags),
            "refs": _refs(row.refs),
            "metadata": row.metadata or {},
            "marked_replaced_by": uids.get(row.marked_replaced_by),
        }
        editor = people.get(row.editor_id)
        version = ArchivedVersion(number=row.number, written_at=row.written_at, editor=editor, **content)
        earlier[row.entry_id].append(version)
    return earlier


def _attached(
    db: ScopeReader, uids: Mapping[int | None, str], with_content: bool, only: Collection[int]
) -> tuple[dict[int, list[ArchivedFile]], dict[str, bytes]]:
    attached, files = defaultdict[int, list[ArchivedFile]](list), dict[str, bytes]()
    rows = db.all(_ATTACHED.add_columns(attachments.c.content) if with_content else _ATTACHED, ids=only)
    for row in (row for row in rows if row.entry_id in uids):
        path = f"attachments/{digest(uids[row.entry_id])[:16]}-{len(attached[row.entry_id]) + 1}"
        if with_content:
            files[path] = row.content
        attached[row.entry_id].append(ArchivedFile(row.name, row.created_at, path))
    return attached, files


def each_link(db: ScopeReader, *, trashed_too: bool) -> Iterator[ArchivedLink]:
    chosen = (link_rows.ALL_LINKS if trashed_too else link_rows.LIVE_LINKS).order_by(links.c.id)
    return (archived_link(Link(*row[:-1])) for row in db.each(chosen))


def newest_links(db: ScopeReader, *, archived_too: bool) -> Iterator[ArchivedLink]:
    chosen = link_rows.LIVE_LINKS if archived_too else link_rows.UNARCHIVED_LINKS
    rows = db.each(chosen.order_by(links.c.created_at.desc(), links.c.id.desc()))
    return (archived_link(Link(*row[:-1])) for row in rows)


def newest_ids(db: ScopeReader, *, archived_too: bool) -> Iterator[tuple[int, str]]:
    """Yield the number and the string id of each entry outside the trash, the newest first."""
    chosen = select(entries.c.id, entries.c.uid).where(in_scope(entries), LIVE if archived_too else UNARCHIVED)
    return ((id, uid) for id, uid in db.each(chosen.order_by(entries.c.created_at.desc(), entries.c.id.desc())))


def id_batches(db: ScopeReader, size: int, *, trashed_too: bool = False) -> Iterator[list[int]]:
    """Yield the ids of the scope's entries in order, so many at a time."""
    chosen = select(entries.c.id).where(in_scope(entries), true() if trashed_too else LIVE).order_by(entries.c.id)
    ids = [0]
    while ids := db.column(chosen.where(entries.c.id > ids[-1]).limit(size)):
        yield ids


def with_attachments(db: ScopeReader, ids: Collection[int]) -> list[int]:
    return db.column(
        select(attachments.c.entry_id)
        .where(in_scope(attachments), among(attachments.c.entry_id, "ids", ids))
        .distinct()
    )


def by_origins(db: ScopeReader, origins: Collection[str]) -> list[Entry]:
    return entry_rows.load(db, ENTRIES.where(among(entries.c.origin, "origins", origins))) if origins else []


def all_attachments(db: ScopeReader) -> list[Attachment]:
    return [Attachment(*row) for row in db.all(_ATTACHMENTS)]


def ids_by_uids(db: ScopeReader, uids: Collection[str], *, trashed_too: bool = True) -> dict[str, int]:
    chosen = select(entries.c.uid, entries.c.id).where(in_scope(entries), among(entries.c.uid, "uids", uids))
    return {row.uid: row.id for row in db.all(chosen if trashed_too else chosen.where(LIVE))} if uids else {}


def version_numbers(db: ScopeReader, ids: Collection[int]) -> set[tuple[int, int]]:
    """Return the entry's id and the version's number for each earlier version of these entries."""
    chosen = select(versions.c.entry_id, versions.c.number).where(in_scope(versions))
    return {(row[0], row[1]) for row in db.all(chosen.where(among(versions.c.entry_id, "ids", ids)))}
