"""Reading an archive from MemoryVault's export format."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import reduce
from typing import Any, TypeVar
from uuid import uuid4

from keepwell.domain import watches
from keepwell.domain.code.refs import Ref, with_ref
from keepwell.domain.curation.memories import tag_fields
from keepwell.domain.curation.scores import clamp
from keepwell.domain.curation.state import (
    POLICY_RANGES,
    STATUSES,
    Alias,
    Logged,
    Resolution,
    Snapshot,
    Trust,
    capped,
    source_key,
)
from keepwell.domain.entries import KINDS, MAX_TEXT_LENGTH, checked_user
from keepwell.domain.errors import InvalidError, TooLargeError
from keepwell.domain.links import INVERSES, RELATIONS, as_stored, relation_of
from keepwell.domain.metadata import check_metadata
from keepwell.domain.transfer.archives import Archive, ArchivedEntry, ArchivedFile, ArchivedLink, ArchivedVersion
from keepwell.domain.transfer.provenance import MAX_PROVENANCE_LENGTH
from keepwell.domain.transfer.records import MAX_ORIGIN_LENGTH
from keepwell.domain.watches import Watch
from keepwell.formats.memoryvault.fields import MAX_ROWS, Row
from keepwell.formats.memoryvault.layout import (
    ALIASES,
    CHANGELOG,
    ENDS,
    LINKS,
    MEMORIES,
    POLICY,
    RESOLUTIONS,
    SCHEMA,
    SNAPSHOTS,
    TRUST,
    WATCHES,
    Data,
    by_id,
    day_of,
)
from keepwell.formats.memoryvault.writing import write_data
from keepwell.formats.values import as_written
from keepwell.spools import Spool, SpoolFile

Saved = TypeVar("Saved", ArchivedEntry, ArchivedLink)


def _ref(row: Row) -> Ref:
    optional = map(row.text, ("repo", "title", "at", "repo_id", "fingerprint"))
    return Ref.parse(row.text("type") or "", row.text("value") or "", *optional)


def _attachment(row: Row) -> ArchivedFile:
    return ArchivedFile(row.text("name") or "", row.moment("created_at") or 0, "")


def _memory(row: Row) -> ArchivedEntry | None:
    if not (text := (row.text("content", MAX_TEXT_LENGTH) or "").strip()):
        return None
    (created, updated), own, kind = row.stamps(), row.inner("keepwell"), row.text("type")
    tags, metadata = row.fields.get("tags"), as_written(own.inner("metadata").fields)
    check_metadata(metadata)
    version = ArchivedVersion(
        number=1,
        written_at=updated,
        text=text,
        event_date=own.day("event_date") or day_of(created),
        given_title=row.text("title"),
        kind=kind if kind and kind in KINDS else "note",
        key=row.text("key"),
        source=row.text("source"),
        static=own.fields.get("static") is True,
        refs=reduce(with_ref, own.each("refs", _ref), tuple[Ref, ...]()),
        marked_obsolete=own.day("obsolete_since"),
        marked_replaced_by=own.id("replaced_by") or None,
        metadata=metadata,
        user=checked_user(user) if (user := own.fields.get("user")) else "",
        **tag_fields(",".join(map(str, tags)) if isinstance(tags, list) else row.text("tags", MAX_TEXT_LENGTH)),
    )
    return ArchivedEntry(
        uid=row.uid(),
        versions=(version,),
        complete=bool(own.fields),
        confidence=row.score("confidence", 0.7),
        importance=row.score("importance", 0.5),
        created_at=created,
        archived_at=row.moment("archived_at"),
        access_count=int(clamp(row.number("access_count") or 0, 0, 2**50)),
        last_accessed_at=row.moment("last_accessed_at"),
        last_decayed_at=row.moment("last_decayed_at"),
        origin=own.text("origin", MAX_ORIGIN_LENGTH),
        origin_digest=own.text("origin_digest"),
        provenance=own.text("provenance", MAX_PROVENANCE_LENGTH),
        stale=own.text("stale") or None,
        refs_now=tuple(own.each("refs_now", _ref)),
        attachments=tuple(own.each("attachments", _attachment)),
    )


def _link(row: Row) -> ArchivedLink | None:
    relation = next((name for name in RELATIONS if name == row.text("relation_type")), RELATIONS[0])
    start, end, type = as_stored(row.id("from_id"), row.id("to_id"), relation)
    own_type = row.inner("keepwell").text("type") or ""
    is_own = own_type in INVERSES and relation_of(own_type) == relation
    created = row.inner("keepwell").moment("created_at") or row.stamps()[0]
    link = ArchivedLink(row.uid(), start, end, own_type if is_own else type, row.text("label"), not is_own, created)
    return link if start != end else None


def _trust(row: Row) -> Trust | None:
    key = source_key(row.text("source_key") or "")
    return Trust(key, row.score("trust", 0.5), capped(row.text("notes"), 400), *row.stamps()) if key else None


def _resolution(row: Row) -> Resolution | None:
    a, b, canonical = row.id("a_id"), row.id("b_id"), row.id("canonical_id")
    status = next((status for status in STATUSES if status == row.text("status")), STATUSES[0])
    winner, note = canonical if canonical in (a, b) else None, capped(row.text("note"), 600)
    return Resolution(row.uid(), a, b, status, winner, note, *row.stamps()) if a != b else None


def _alias(row: Row) -> Alias | None:
    canonical, alias = row.id("canonical_memory_id"), row.id("alias_memory_id")
    found = Alias(row.uid(), canonical, alias, row.text("note"), row.score("confidence", 0.9), *row.stamps())
    return found if canonical != alias else None


def _event(row: Row) -> Logged | None:
    type, entity_type, entity_id = (row.text(name, 500) or "" for name in ("event_type", "entity_type", "entity_id"))
    summary = row.text("summary") or ""
    return (
        Logged(row.uid(), type, entity_type, entity_id, summary, row.json("payload"), row.stamps()[0]) if type else None
    )


def _watch(row: Row) -> Watch | None:
    named = row.json("event_types")
    types = watches.event_types(name for name in (named if isinstance(named, list) else ()) if isinstance(name, str))
    name, query = capped(row.text("name"), 120), capped(row.text("query"), 200)
    url, active = watches.webhook_url(row.text("webhook_url")), row.fields.get("is_active", 1) not in (0, "0")
    entries_only = row.inner("keepwell").fields.get("entries_only") is True
    watch = Watch(str(uuid4()), name or "", types, query, url, active, *row.stamps(), entries_only=entries_only)
    return watch if name else None


def _policy(row: Row) -> Data:
    numbers = {name: value for name in POLICY_RANGES if (value := row.number(name)) is not None}
    private = row.fields.get("private_mode")
    return numbers | ({"private_mode": private} if isinstance(private, bool) else {})


def _snapshots(data: Row) -> list[tuple[Snapshot, Data]]:
    if not data.listed(SNAPSHOTS):
        return []
    sizes = data.each(SNAPSHOTS, lambda row: 1 + sum(len(row.inner("data").listed(name)) for name in ENDS))
    if sum(sizes) > MAX_ROWS or len(sizes) > POLICY_RANGES["snapshot_retention"][1]:
        raise TooLargeError(
            "The limit is 500 snapshots of {limit:,} rows in all. Export with ?snapshots=false.", limit=MAX_ROWS
        )
    current, file = by_id(data.fields), SpoolFile()

    def snapshot(row: Row) -> tuple[Snapshot, Data]:
        held = row.inner("data")
        expanded = {
            name: Spool((rows.get(item) if isinstance(item, str) else item for item in held.listed(name)), file)
            for name, rows in current.items()
            if rows
        }
        held = Row(held.fields | expanded, row.now)
        entries, links = _distinct(held.one_by_one(MEMORIES, _memory)), _distinct(held.one_by_one(LINKS, _link))
        written = write_data(_curation(held), entries, links, file)
        label, summary = capped(row.text("label"), 160), capped(row.text("summary"), 500)
        counts = len(written[MEMORIES]), len(written[LINKS])
        return Snapshot(row.uid(), label, summary, *counts, row.stamps()[0]), written

    return data.each(SNAPSHOTS, snapshot)


def _distinct(items: Iterable[Saved]) -> Iterator[Saved]:
    seen = set()
    for item in items:
        if item.uid not in seen:
            seen.add(item.uid)
            yield item


def _curation(row: Row) -> Archive:
    return Archive(
        trust=row.each(TRUST, _trust),
        resolutions=row.each(RESOLUTIONS, _resolution),
        aliases=row.each(ALIASES, _alias),
        policy=_policy(row.inner(POLICY)),
    )


def read_data(data: Data, now: float) -> Archive:
    row = Row(data, now)
    # The file has the newest first, and its times are whole seconds, so its order decides within a second.
    entries = {entry.uid: entry for entry in reversed(row.each(MEMORIES, _memory))}
    links = {link.uid: link for link in row.each(LINKS, _link)}
    return replace(
        _curation(row),
        entries=tuple(sorted(entries.values(), key=lambda entry: entry.created_at)),
        links=tuple(reversed(links.values())),
        changelog=Spool(row.one_by_one(CHANGELOG, _event)),
        watches=row.each(WATCHES, _watch),
        snapshots=_snapshots(row),
    )


def read_export(document: Any, now: float) -> Archive:
    if not isinstance(document, dict) or document.get("schema") != SCHEMA:
        raise InvalidError('must be "{schema}"', "schema", schema=SCHEMA)
    if not isinstance(document.get("data"), dict):
        raise InvalidError("must be an object", "data")
    return read_data(document["data"], now)
