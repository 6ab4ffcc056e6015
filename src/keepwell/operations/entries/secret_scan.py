"""Finding the secrets that a scope has stored already."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

from keepwell.access import ReadScope
from keepwell.domain.entries import Content
from keepwell.domain.history import Kind
from keepwell.domain.secrets import finds_in, redacted
from keepwell.domain.secrets.screening import cleaned, free_text, kinds_by_field
from keepwell.domain.text import digest, shortened
from keepwell.storage.db.scoped import ScopeReader
from keepwell.storage.entries import entry_rows, scan_rows
from keepwell.storage.history import record_rows
from keepwell.storage.identity import scope_rows

MAX_ENTRIES = 1_000
MAX_PLACES = 50  # of one entry
_PAGE = 200

Where = Literal["entry", "version", "snapshot", "link", "note", "settings", "history"]


class Place(NamedTuple):
    where: Where
    field: str | None
    kinds: tuple[str, ...]
    version: int | None = None
    line: int | None = None  # of the first secret in a text


class Holder(NamedTuple):
    """An entry that holds a secret, or held one."""

    id: int
    label: str  # without the secret
    in_trash: bool
    places: list[Place]


class HistoryHolder(NamedTuple):
    """An exchange or a commit that holds a secret."""

    id: int
    kind: Kind
    label: str  # without the secret
    places: list[Place]


class Scan(NamedTuple):
    scanned: int
    holders: list[Holder]
    scanned_history: int
    history: list[HistoryHolder]
    more: int  # So many further entries and records hold secrets.
    settings: list[Place]


def scan(scope: ReadScope) -> Scan:
    """Look through entries, their versions, their links, snapshots and the history that the caller sees.

    Only the owner's scan includes the trash.
    """
    db, seen = scope.db, set()
    found: dict[int, dict[Place, None]] = defaultdict(dict)
    for entry in scan_rows.all_entries(db):
        if entry.trashed_at is None or scope.role == "owner":
            seen.add(entry.id)
            for place in _in_content("entry", entry.content, entry.version):
                found[entry.id][place] = None
    for entry_id, place in _in_copies(db):
        if entry_id in seen:
            found[entry_id][place] = None
    holders = [
        Holder(id, cleaned(held.content).label, held.trashed_at is not None, list(found[id])[:MAX_PLACES])
        for id in sorted(found)[:MAX_ENTRIES]
        if (held := entry_rows.by_ids(db, [id], trashed_too=True).get(id))
    ]
    context, instructions = scope_rows.notes(scope.runtime.database, scope.id)
    settings = list(_in_fields("settings", {"context": context, "instructions": instructions}))
    records, history = _in_history(scope)
    more = max(0, len(found) - MAX_ENTRIES) + max(0, len(history) - MAX_ENTRIES)
    return Scan(len(seen), holders, records, history[:MAX_ENTRIES], more, settings)


def _in_history(scope: ReadScope) -> tuple[int, list[HistoryHolder]]:
    """Return how many records the caller sees, and those that hold secrets. A copy goes with its original."""
    count, holders = 0, []
    for store in scope.history_stores():
        copies_of = None if store.info.personal else scope.caller.user.id
        before = None
        while page := record_rows.latest(store.db, _PAGE, before=before, without_exchanges_of=copies_of):
            count, before = count + len(page), (page[-1].said.at, page[-1].id)
            for record in page:
                said = record.said
                texts = {"prompt": said.prompt, "answer" if said.kind == "exchange" else "message": said.answer}
                if places := list(_in_fields("history", texts | {"branch": said.branch})):
                    holders.append(HistoryHolder(record.id, said.kind, shortened(redacted(said.text), 60), places))
    return count, holders


def _in_copies(db: ScopeReader) -> Iterator[tuple[int, Place]]:
    for entry_id, number, content in scan_rows.earlier_versions(db):
        yield from ((entry_id, place) for place in _in_content("version", content, number))
    for entry_id, label in scan_rows.link_labels(db):
        yield from ((entry_id, place) for place in _in_fields("link", {"label": label}))
    for entry_id, note in scan_rows.notes(db):
        yield from ((entry_id, place) for place in _in_fields("note", {"note": note}))
    seen = set()  # Most snapshots hold the same copy of an entry.
    for entry_id, item in scan_rows.snapshot_copies(db):
        texts = {name: value for name, value in item.items() if _is_free_text(name, value)}
        if (copy := (entry_id, digest(ascii(texts)))) in seen:
            continue
        seen.add(copy)
        if kinds := {kind for kinds in kinds_by_field(texts).values() for kind in kinds}:
            yield entry_id, Place("snapshot", None, tuple(sorted(kinds)))


def _is_free_text(name: str, value: Any) -> bool:
    return bool(value) and isinstance(value, str | dict | list) and name.rpartition("_")[2] not in ("id", "type")


def _in_fields(where: Where, fields: Mapping[str, Any]) -> Iterator[Place]:
    return (Place(where, field, tuple(kinds)) for field, kinds in kinds_by_field(fields).items())


def _in_content(where: Where, content: Content, version: int) -> Iterator[Place]:
    for place in _in_fields(where, free_text(content)):
        line = content.text.count("\n", 0, finds_in(content.text)[0].start) + 1 if place.field == "text" else None
        yield place._replace(version=version, line=line)
