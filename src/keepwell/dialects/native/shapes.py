"""How Keepwell's own routes show an entry.

Every answer's type is as the JSON has it, since the types describe the OpenAPI document and also serve the client.
"""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import WithJsonSchema
from typing_extensions import TypedDict

from keepwell.access import ReadScope
from keepwell.domain.code.refs import Ref
from keepwell.domain.entries import Entry
from keepwell.domain.links import Link
from keepwell.operations.entries import links
from keepwell.operations.retrieval.excerpts import Excerpt

EXCERPT_LENGTH = 300

IsoDay = Annotated[str, WithJsonSchema({"type": "string", "format": "date"})]
IsoMoment = Annotated[str, WithJsonSchema({"type": "string", "format": "date-time"})]


class LinkShape(TypedDict):
    """A link as it reads from this entry, such as `replaced_by` entry 7."""

    type: str
    entry_id: int
    label: str | None


class RefShape(TypedDict):
    type: str
    value: str
    repo: str | None
    title: str | None
    at: str | None
    repo_id: str | None
    fingerprint: str | None


class LaterShape(TypedDict):
    """A later entry or record on a hit's subject, which may or may not outdate it."""

    id: int
    date: IsoDay
    excerpt: str


def later(found: Excerpt) -> LaterShape | None:
    return found.later and {"id": found.later.id, "date": str(found.later.date), "excerpt": found.later.excerpt}


class EntryShape(TypedDict):
    id: int
    text: str
    title: str | None
    tags: list[str]
    metadata: dict[str, Any]
    user: str | None  # of an application
    date: IsoDay
    kind: str
    key: str | None
    author: str | None
    obsolete: bool
    replaced_by: int | None
    archived: bool
    stale: str | None
    refs: list[RefShape]
    links: list[LinkShape]
    version: int
    created_at: IsoMoment
    updated_at: IsoMoment


def moment(seconds: float) -> IsoMoment:
    return datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z")


def refs(found: Iterable[Ref]) -> list[RefShape]:
    return [
        RefShape(
            type=r.type,
            value=r.value,
            repo=r.repo,
            title=r.title,
            at=r.at,
            repo_id=r.repo_id,
            fingerprint=r.fingerprint,
        )
        for r in found
    ]


def _entry(entry: Entry, linked: Iterable[Link]) -> EntryShape:
    content = entry.content
    return {
        "id": entry.id,
        "text": content.text,
        "title": content.title,
        "tags": list(content.tags),
        "metadata": dict(content.metadata),
        "user": content.user or None,
        "date": str(content.event_date),
        "kind": content.kind,
        "key": content.key,
        "author": entry.author,
        "obsolete": entry.obsolete,
        "replaced_by": entry.replaced_by,
        "archived": entry.archived_at is not None,
        "stale": entry.warning,
        "refs": refs(content.refs),
        "links": [
            {"type": link.name_from(entry.id), "entry_id": link.other(entry.id), "label": link.label} for link in linked
        ],
        "version": entry.version,
        "created_at": moment(entry.created_at),
        "updated_at": moment(entry.updated_at),
    }


def entries(scope: ReadScope, found: Sequence[Entry]) -> list[EntryShape]:
    linked = links.links_of(scope, [entry.id for entry in found])
    return [_entry(entry, linked[entry.id]) for entry in found]
