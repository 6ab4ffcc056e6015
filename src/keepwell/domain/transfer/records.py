"""What an import brings in, in terms that belong to no one source format."""

import datetime
import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, Literal

from pydantic.json_schema import SkipJsonSchema

from keepwell.domain.errors import InvalidError
from keepwell.domain.messages import Message
from keepwell.domain.metadata import check_metadata
from keepwell.domain.transfer.provenance import FileFacts, LooseLink

MAX_RECORDS = 100_000
MAX_ORIGIN_LENGTH = 600  # This fits in one of PostgreSQL's index rows, in any script.
MAX_TEXT = 5_000
MAX_TAG_LENGTH = 100
MAX_TAGS = 64
EXPORTED = "keepwell"  # The origin of a file from a Markdown export has this, and then the entry's id.
_MAX_PROPERTIES_TRIED = 200

RecordKind = Literal["note", "fact", "journal"]
LinkType = Literal[
    "replaces", "refines", "continues", "relates_to", "caused_by", "implements", "supports", "contradicts", "example_of"
]


@dataclass(frozen=True, slots=True)
class RecordLink:
    """A link from the record that holds it to the record whose origin is `target`."""

    type: LinkType
    target: str
    label: str | None = None


@dataclass(frozen=True, slots=True)
class RecordReference:
    type: str
    value: str
    repo: str | None = None
    title: str | None = None
    at: str | None = None
    repo_id: str | None = None
    fingerprint: str | None = None


@dataclass(frozen=True, slots=True)
class RecordAttachment:
    name: str
    content: str = field(repr=False)
    """The content is in Base64."""
    created_at: float = 0


@dataclass(frozen=True, slots=True, kw_only=True)
class Exported:
    """What a file of Keepwell's Markdown export says of its entry beyond what other sources can."""

    file: str = ""
    key: str | None = None
    source: str | None = None
    static: bool = False
    author: str | None = None
    confidence: float = 0.7
    importance: float = 0.5
    created_at: float | None = None
    archived_at: float | None = None
    obsolete_since: datetime.date | None = None
    replaced_by: str | None = None
    """This is the origin of the successor that a mark names. A link says so itself."""
    attachments: tuple[RecordAttachment, ...] = ()
    # A record's digest is made of its `repr`. These are left out of it, so that stored digests still match.
    stale: str | None = field(default=None, repr=False)
    references_now: tuple[RecordReference, ...] = field(default=(), repr=False)
    kept_apart: tuple[RecordLink, ...] = field(default=(), repr=False)
    """Someone dismissed the finding that these entries conflict with this one, or repeat it."""


@dataclass(frozen=True, slots=True)
class Record:
    """One item of an import, which will become an entry.

    A later import finds that entry again by `origin`.
    """

    origin: str
    text: str
    title: str | None = None
    date: datetime.date | None = None
    tags: tuple[str, ...] = ()
    obsolete: bool = False
    kind: RecordKind = "note"
    links: tuple[RecordLink, ...] = ()
    references: tuple[RecordReference, ...] = ()
    metadata: dict[str, Any] = field(default_factory=dict, hash=False)
    user: str = ""
    """The new entry belongs to this user of an application."""
    # The fields below pass from the `keepwell` command to its server. They are no part of the public API.
    more: SkipJsonSchema[tuple[str, ...]] = ()
    """These are the later parts of a text that was split."""
    file: SkipJsonSchema[FileFacts | None] = field(default=None, compare=False)
    loose_links: SkipJsonSchema[tuple[LooseLink, ...]] = ()
    exported: SkipJsonSchema[Exported | None] = None


def whole_of(origin: str) -> str:
    """Return the origin of the first part of the same text. A later part's is `part:NUMBER:` and then that."""
    return origin.split(":", 2)[-1] if origin.startswith("part:") else origin


def fitting_metadata(metadata: dict[str, Any]) -> tuple[dict[str, Any], Message | None]:
    """Return as much of the metadata as an entry can hold, the small values first, and what to report of the rest."""
    try:
        check_metadata(metadata)
        return metadata, None
    except InvalidError as error:
        reason = error.problem
    kept: dict[str, Any] = {}
    for name in sorted(metadata, key=lambda name: len(repr(metadata[name])))[:_MAX_PROPERTIES_TRIED]:
        try:
            check_metadata(more := kept | {name: metadata[name]})
            kept = more
        except InvalidError:
            continue
    names = ", ".join(repr(name)[:40] for name in metadata if name not in kept)[:200]
    problem = Message("Its metadata {reason}, so this is left out of it: {names}.", reason=reason, names=names)
    return {name: value for name, value in metadata.items() if name in kept}, problem


@dataclass(frozen=True, slots=True, kw_only=True)
class FilePlace:
    """Where a file was found, and what git knows of it. `FileFacts` explains the fields that it shares."""

    home: str | None = None
    location: str | None = None
    repo: str | None = None
    repo_id: str | None = None
    commit: str | None = None
    former_paths: tuple[str, ...] = ()
    within: str | None = None
    added_on: datetime.date | None = None
    named: bool = False
    """The user chose the file itself, and not a folder or a zip that holds it."""
    depth: int = 0
    """The file lay inside so many zips."""


@dataclass(frozen=True, slots=True)
class SourceFile:
    path: str
    """The path is relative, and has forward slashes."""
    content: bytes | Path | IO[bytes] = field(repr=False)
    """A file that may be large stays on disk until a reader asks for its `data`."""
    found: FilePlace | None = field(default=None, compare=False)
    """This says where the file was found. An upload has no such place."""

    @contextmanager
    def opened(self) -> Iterator[IO[bytes]]:
        if isinstance(self.content, bytes):
            yield io.BytesIO(self.content)
        elif isinstance(self.content, Path):
            with self.content.open("rb") as stream:
                yield stream
        else:
            self.content.seek(0)
            yield self.content

    @property
    def data(self) -> bytes:
        with self.opened() as stream:
            return stream.read()

    @property
    def size(self) -> int:
        with self.opened() as stream:
            return stream.seek(0, io.SEEK_END)


@dataclass(frozen=True, slots=True)
class Problem:
    """Something that could not be imported. `place` is a text such as "line 3", or None for the whole file."""

    file: str
    place: str | None
    message: str

    def __str__(self) -> str:
        return f"{self.file}, {self.place}: {self.message}" if self.place else f"{self.file}: {self.message}"


@dataclass(frozen=True, slots=True)
class Skipped:
    """A file that holds nothing to import."""

    file: str
    reason: str


@dataclass(frozen=True, slots=True)
class Export:
    """A whole-scope export. It holds more than records can, so it is recognised and passed on as it came."""

    format: Literal["keepwell", "memoryvault"]
    file: SourceFile


@dataclass(slots=True)
class Reading:
    """Everything found in a set of files."""

    records: list[Record] = field(default_factory=list)
    exports: list[Export] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)
    """These are the `short_digest`s of the paths of the other documents in the same repositories."""
