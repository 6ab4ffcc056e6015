"""How Keepwell's own routes show an entry. The types also describe the answers in the OpenAPI document."""

from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime
from typing import Any

from typing_extensions import TypedDict

from keepwell.access import ReadScope
from keepwell.domain.code.refs import Ref
from keepwell.domain.entries import Entry
from keepwell.domain.links import Link
from keepwell.operations.entries import links


class LinkShape(TypedDict):
    """A link as it reads from this entry, such as `replaced_by` entry 7."""

    type: str
    entry_id: int
    label: str | None


class EntryShape(TypedDict):
    id: int
    text: str
    title: str | None
    tags: list[str]
    metadata: dict[str, Any]
    date: date
    kind: str
    key: str | None
    author: str | None
    obsolete: bool
    replaced_by: int | None
    archived: bool
    stale: str | None
    refs: list[Ref]
    links: list[LinkShape]
    version: int
    created_at: datetime
    updated_at: datetime


def _entry(entry: Entry, linked: Iterable[Link]) -> EntryShape:
    content = entry.content
    return {
        "id": entry.id,
        "text": content.text,
        "title": content.title,
        "tags": list(content.tags),
        "metadata": dict(content.metadata),
        "date": content.event_date,
        "kind": content.kind,
        "key": content.key,
        "author": entry.author,
        "obsolete": entry.obsolete,
        "replaced_by": entry.replaced_by,
        "archived": entry.archived_at is not None,
        "stale": entry.warning,
        "refs": list(content.refs),
        "links": [
            {"type": link.name_from(entry.id), "entry_id": link.other(entry.id), "label": link.label} for link in linked
        ],
        "version": entry.version,
        "created_at": datetime.fromtimestamp(entry.created_at, UTC),
        "updated_at": datetime.fromtimestamp(entry.updated_at, UTC),
    }


def entries(scope: ReadScope, found: Sequence[Entry]) -> list[EntryShape]:
    linked = links.links_of(scope, [entry.id for entry in found])
    return [_entry(entry, linked[entry.id]) for entry in found]
