"""MemoryVault's export file. What it lacks is added in fields of our own, written only where they hold something."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, date, datetime
from functools import reduce
from typing import Any, TypeVar
from uuid import uuid4

from pydantic_core import from_json

from keepwell.domain import watches
from keepwell.domain.bundles import Bundle, BundledLink, BundledMemory, Counts
from keepwell.domain.curation import (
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
from keepwell.domain.dates import parse_day
from keepwell.domain.entries import KINDS, MAX_LABEL_LENGTH, MAX_TEXT_LENGTH, Content
from keepwell.domain.errors import InvalidError, TooLargeError
from keepwell.domain.links import INVERSES, RELATIONS, as_relation, as_stored, relation_of
from keepwell.domain.memories import LAST_MOMENT, MAX_ID_LENGTH, tag_fields, tag_string
from keepwell.domain.refs import Ref, with_ref
from keepwell.domain.scores import clamp
from keepwell.domain.text import checked
from keepwell.domain.watches import Watch, compact_json

T = TypeVar("T")
Data = dict[str, Any]

SCHEMA = "memoryvault_export_v1"
MAX_ROWS = 500_000  # of one list, and of all snapshots together

MEMORIES, LINKS, TRUST, POLICY = "memories", "memory_links", "brain_source_trust", "brain_policy"
RESOLUTIONS, ALIASES = "memory_conflict_resolutions", "memory_entity_aliases"
CHANGELOG, WATCHES, SNAPSHOTS = "memory_changelog", "memory_watches", "brain_snapshots"
_ENDS = {
    MEMORIES: ("id",),
    LINKS: ("from_id", "to_id"),
    RESOLUTIONS: ("a_id", "b_id"),
    ALIASES: ("canonical_memory_id", "alias_memory_id"),
    TRUST: (),
}


def whole(moment: float | None) -> int | None:
    return None if moment is None else int(moment)


def _day_of(moment: float) -> date:
    return datetime.fromtimestamp(moment, UTC).date()


def _present(**fields: Any) -> Data:
    return {name: value for name, value in fields.items() if value}


def _stamps(row: Trust | Resolution | Alias | Watch | BundledMemory) -> Data:
    return {"created_at": int(row.created_at), "updated_at": int(row.updated_at)}


def _memory_row(memory: BundledMemory) -> Data:
    content = memory.content
    own = _present(
        event_date=content.event_date != _day_of(memory.created_at) and content.event_date.isoformat(),
        static=content.static,
        refs=list(map(asdict, content.refs)),
        obsolete_since=content.marked_obsolete and content.marked_obsolete.isoformat(),
        replaced_by=memory.successor,
    )
    return {
        "id": memory.uid,
        "type": content.kind,
        "title": content.given_title,
        "key": content.key,
        "content": content.text.strip(),
        "tags": tag_string(content),
        "source": content.source,
        "confidence": memory.confidence,
        "importance": memory.importance,
        "archived_at": whole(memory.archived_at),
        **_stamps(memory),
        **_present(
            access_count=memory.access_count,
            last_accessed_at=whole(memory.last_accessed_at),
            last_decayed_at=whole(memory.last_decayed_at),
            keepwell=own,
        ),
    }


def _link_row(link: BundledLink) -> Data:
    start, end, relation = as_relation(link.start, link.end, link.type)
    row = {"id": link.uid, "from_id": start, "to_id": end, "relation_type": relation, "label": link.label}
    return row | {"created_at": int(link.created_at)} | _present(keepwell=not link.pairwise and {"type": link.type})


def trust_row(trust: Trust) -> Data:
    return {"source_key": trust.source_key, "trust": trust.trust, "notes": trust.notes, **_stamps(trust)}


def resolution_row(row: Resolution) -> Data:
    pair = {"pair_key": row.pair, "a_id": row.a, "b_id": row.b}
    return {**pair, "status": row.status, "canonical_id": row.canonical, "note": row.note, **_stamps(row)}


def alias_row(row: Alias) -> Data:
    ends = {"canonical_memory_id": row.canonical, "alias_memory_id": row.alias}
    return {**ends, "note": row.note, "confidence": row.confidence, **_stamps(row)}


def event_row(line: Logged) -> Data:
    about = {"event_type": line.type, "entity_type": line.entity_type, "entity_id": line.entity_id}
    return {
        "id": line.uid,
        **about,
        "summary": line.summary,
        "payload": line.payload,
        "created_at": int(line.created_at),
    }


def snapshot_row(snapshot: Snapshot) -> Data:
    row = snapshot._asdict()
    return {"id": row.pop("uid"), **row, "created_at": int(snapshot.created_at)}


def _watch_row(watch: Watch) -> Data:
    row = {"name": watch.name, "event_types": compact_json(watch.event_types), "query": watch.query}
    return {**row, "is_active": int(watch.active), **_stamps(watch), **_present(webhook_url=watch.webhook_url)}


def write_data(bundle: Bundle) -> Data:
    data: Data = {
        MEMORIES: list(map(_memory_row, bundle.memories)),
        LINKS: list(map(_link_row, bundle.links)),
        CHANGELOG: [event_row(line) | {"payload": compact_json(line.payload)} for line in bundle.changelog],
        TRUST: list(map(trust_row, bundle.trust)),
        POLICY: dict(bundle.policy),
        RESOLUTIONS: list(map(resolution_row, bundle.resolutions)),
        ALIASES: list(map(alias_row, bundle.aliases)),
        WATCHES: list(map(_watch_row, bundle.watches)),
    }
    # Most of a snapshot is as the brain is now. Such a row is written as its id alone.
    current = _by_id(data)
    snapshots = []
    for snapshot, held in bundle.snapshots:
        short = {
            name: [row["id"] if rows.get(row["id"]) == row else row for row in held[name]]
            for name, rows in current.items()
        }
        snapshots.append(snapshot_row(snapshot) | {"data": held | short})
    return data | _present(**{SNAPSHOTS: snapshots})


def write_export(bundle: Bundle, now: float) -> Data:
    data = write_data(bundle)
    stats = {name: len(rows) for name, rows in data.items() if name != POLICY}
    return {"schema": SCHEMA, "exported_at": int(now), "data": data, "stats": stats}


def named_counts(counts: Counts) -> dict[str, int]:
    """By the names of the file's lists."""
    return {
        MEMORIES: counts.memories,
        LINKS: counts.links,
        CHANGELOG: counts.changelog,
        TRUST: counts.trust,
        RESOLUTIONS: counts.resolutions,
        ALIASES: counts.aliases,
        WATCHES: counts.watches,
        **_present(**{SNAPSHOTS: counts.snapshots}),
        "skipped": counts.skipped,
    }


def items_of(data: Data) -> Iterator[tuple[str, list[str], Data]]:
    """What a snapshot keeps of written data: each row with its section and the memories that it is about."""
    yield POLICY, [], data[POLICY]
    for section, ends in _ENDS.items():
        yield from ((section, [row[end] for end in ends], row) for row in data[section])


def data_of(items: Iterable[tuple[str, Data]], without: frozenset[str] = frozenset()) -> Data:
    """Put a snapshot together again, leaving out all about some memories."""
    data: Data = {section: [] for section in _ENDS}
    for section, row in items:
        if section == POLICY:
            data[POLICY] = row
        elif without.isdisjoint(row[end] for end in _ENDS[section]):
            data[section].append(row)
    return data


class _Row:
    """A field that is missing or of the wrong type has its default. One that cannot be stored is refused."""

    def __init__(self, fields: Any, now: float) -> None:
        self.fields: Data = fields if isinstance(fields, dict) else {}
        self.now = now

    def text(self, name: str, limit: int = MAX_LABEL_LENGTH) -> str | None:
        value = self.fields.get(name)
        return checked(value, name, limit) if isinstance(value, str) else None

    def id(self, name: str) -> str:
        number = self.fields.get(name)
        return (
            checked(str(number), name, MAX_ID_LENGTH) if type(number) is int else self.text(name, MAX_ID_LENGTH) or ""
        ).strip()

    def uid(self) -> str:
        return self.id("id") or str(uuid4())

    def number(self, name: str) -> float | None:
        value = self.fields.get(name)
        if isinstance(value, str | int | float) and not isinstance(value, bool):
            with suppress(ValueError, OverflowError):
                return float(value) if math.isfinite(float(value)) else None
        return None

    def score(self, name: str, default: float) -> float:
        return default if (value := self.number(name)) is None else clamp(value)

    def moment(self, name: str) -> float | None:
        if (value := self.number(name)) is not None and not 0 <= value <= LAST_MOMENT:
            raise InvalidError("must be a time in Unix seconds", name)
        return value

    def stamps(self) -> tuple[float, float]:
        created, updated = self.moment("created_at"), self.moment("updated_at")
        return self.now if created is None else created, self.now if updated is None else updated

    def day(self, name: str) -> date | None:
        return parse_day(text, name) if (text := self.text(name)) else None

    def inner(self, name: str) -> "_Row":
        return _Row(self.fields.get(name), self.now)

    def listed(self, name: str) -> list[Any]:
        if not isinstance(items := self.fields.get(name) or [], list):
            raise InvalidError("must be a list", name)
        if len(items) > MAX_ROWS:
            raise TooLargeError(f"{name} has {len(items):,} rows, and the limit is {MAX_ROWS:,}.")
        return items

    def each(self, name: str, read: Callable[["_Row"], T | None]) -> list[T]:
        found = []
        for position, item in enumerate(self.listed(name)):
            try:
                found.append(read(_Row(item, self.now)))
            except InvalidError as error:
                raise InvalidError(error.problem, f"{name}[{position}].{error.field}") from None
        return [item for item in found if item is not None]

    def json(self, name: str) -> Any:
        """A value that may be written as JSON text. One that is not JSON counts as absent."""
        value = self.fields.get(name)
        with suppress(ValueError, TypeError, RecursionError):
            text = value if isinstance(value, str) else compact_json(value) or ""
            parsed = from_json(checked(text, name, MAX_TEXT_LENGTH))
            return parsed if compact_json(parsed) else None
        return None


def _ref(row: _Row) -> Ref:
    return Ref.parse(row.text("type") or "", row.text("value") or "", *map(row.text, ("repo", "title", "at")))


def _memory(row: _Row) -> BundledMemory | None:
    if not (text := (row.text("content", MAX_TEXT_LENGTH) or "").strip()):
        return None
    (created, updated), own, kind = row.stamps(), row.inner("keepwell"), row.text("type")
    tags = row.fields.get("tags")
    content = Content(
        text=text,
        event_date=own.day("event_date") or _day_of(created),
        given_title=row.text("title"),
        kind=kind if kind and kind in KINDS else "note",
        key=row.text("key"),
        source=row.text("source"),
        static=own.fields.get("static") is True,
        refs=reduce(with_ref, own.each("refs", _ref), tuple[Ref, ...]()),
        marked_obsolete=own.day("obsolete_since"),
        **tag_fields(",".join(map(str, tags)) if isinstance(tags, list) else row.text("tags", MAX_TEXT_LENGTH)),
    )
    return BundledMemory(
        uid=row.uid(),
        content=content,
        successor=own.id("replaced_by") or None,
        complete=bool(own.fields),
        confidence=row.score("confidence", 0.7),
        importance=row.score("importance", 0.5),
        created_at=created,
        updated_at=updated,
        archived_at=row.moment("archived_at"),
        access_count=int(clamp(row.number("access_count") or 0, 0, 2**50)),
        last_accessed_at=row.moment("last_accessed_at"),
        last_decayed_at=row.moment("last_decayed_at"),
    )


def _link(row: _Row) -> BundledLink | None:
    relation = next((name for name in RELATIONS if name == row.text("relation_type")), RELATIONS[0])
    start, end, type = as_stored(row.id("from_id"), row.id("to_id"), relation)
    own_type = row.inner("keepwell").text("type") or ""
    is_own = own_type in INVERSES and relation_of(own_type) == relation
    link = BundledLink(
        row.uid(), start, end, own_type if is_own else type, row.text("label"), not is_own, row.stamps()[0]
    )
    return link if start != end else None


def _trust(row: _Row) -> Trust | None:
    key = source_key(row.text("source_key") or "")
    return Trust(key, row.score("trust", 0.5), capped(row.text("notes"), 400), *row.stamps()) if key else None


def _resolution(row: _Row) -> Resolution | None:
    a, b, canonical = row.id("a_id"), row.id("b_id"), row.id("canonical_id")
    status = next((status for status in STATUSES if status == row.text("status")), STATUSES[0])
    winner, note = canonical if canonical in (a, b) else None, capped(row.text("note"), 600)
    return Resolution(row.uid(), a, b, status, winner, note, *row.stamps()) if a != b else None


def _alias(row: _Row) -> Alias | None:
    canonical, alias = row.id("canonical_memory_id"), row.id("alias_memory_id")
    found = Alias(row.uid(), canonical, alias, row.text("note"), row.score("confidence", 0.9), *row.stamps())
    return found if canonical != alias else None


def _event(row: _Row) -> Logged | None:
    type, entity_type, entity_id = (row.text(name, 500) or "" for name in ("event_type", "entity_type", "entity_id"))
    summary = row.text("summary") or ""
    return (
        Logged(row.uid(), type, entity_type, entity_id, summary, row.json("payload"), row.stamps()[0]) if type else None
    )


def _watch(row: _Row) -> Watch | None:
    named = row.json("event_types")
    types = watches.event_types(name for name in (named if isinstance(named, list) else ()) if isinstance(name, str))
    name, query = capped(row.text("name"), 120), capped(row.text("query"), 200)
    url, active = watches.webhook_url(row.text("webhook_url")), row.fields.get("is_active", 1) not in (0, "0")
    return Watch(str(uuid4()), name, types, query, url, active, *row.stamps()) if name else None


def _policy(row: _Row) -> Data:
    numbers = {name: value for name in POLICY_RANGES if (value := row.number(name)) is not None}
    private = row.fields.get("private_mode")
    return numbers | ({"private_mode": private} if isinstance(private, bool) else {})


def _by_id(data: Data) -> dict[str, Data]:
    rows = {name: _Row(data, 0).listed(name) for name in (MEMORIES, LINKS)}
    return {name: {str(row.get("id")): row for row in each if isinstance(row, dict)} for name, each in rows.items()}


def _snapshots(data: _Row) -> list[tuple[Snapshot, Data]]:
    if not data.listed(SNAPSHOTS):
        return []
    sizes = data.each(SNAPSHOTS, lambda row: 1 + sum(len(row.inner("data").listed(name)) for name in _ENDS))
    if sum(sizes) > MAX_ROWS or len(sizes) > POLICY_RANGES["snapshot_retention"][1]:
        raise TooLargeError(f"The limit is 500 snapshots of {MAX_ROWS:,} rows in all. Export with ?snapshots=false.")
    current = _by_id(data.fields)

    def snapshot(row: _Row) -> tuple[Snapshot, Data]:
        held = row.inner("data")
        expanded = {
            name: [rows.get(item) if isinstance(item, str) else item for item in held.listed(name)]
            for name, rows in current.items()
        }
        bundle = read_data(held.fields | expanded | {SNAPSHOTS: []}, row.now)
        label, summary = capped(row.text("label"), 160), capped(row.text("summary"), 500)
        counts = len(bundle.memories), len(bundle.links)
        return Snapshot(row.uid(), label, summary, *counts, row.stamps()[0]), write_data(bundle)

    return data.each(SNAPSHOTS, snapshot)


def read_data(data: Data, now: float) -> Bundle:
    row = _Row(data, now)
    return Bundle(
        memories=row.each(MEMORIES, _memory),
        links=row.each(LINKS, _link),
        trust=row.each(TRUST, _trust),
        resolutions=row.each(RESOLUTIONS, _resolution),
        aliases=row.each(ALIASES, _alias),
        policy=_policy(row.inner(POLICY)),
        changelog=row.each(CHANGELOG, _event),
        watches=row.each(WATCHES, _watch),
        snapshots=_snapshots(row),
    )


def read_export(document: Any, now: float) -> Bundle:
    if not isinstance(document, dict) or document.get("schema") != SCHEMA:
        raise InvalidError(f'must be "{SCHEMA}"', "schema")
    if not isinstance(document.get("data"), dict):
        raise InvalidError("must be an object", "data")
    return read_data(document["data"], now)
