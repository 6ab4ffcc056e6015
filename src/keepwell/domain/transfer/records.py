"""What an import brings in, in terms that belong to no one source format."""

import datetime
from dataclasses import dataclass, field, replace
from typing import Literal

MAX_RECORDS = 100_000
MAX_ORIGIN_LENGTH = 600  # what fits in one of PostgreSQL's index rows, in any script
MAX_TEXT = 5_000
MAX_TAG_LENGTH = 100
MAX_TAGS = 64
EXPORTED = "keepwell"  # opens the origin of a file from a Markdown export, and the entry's id follows

RecordKind = Literal["note", "fact", "journal"]
LinkType = Literal["replaces", "refines", "continues", "relates_to", "caused_by", "implements"]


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


@dataclass(frozen=True, slots=True)
class Record:
    """One entry to be. `origin` stays the same when its source is imported again, edited or not."""

    origin: str
    text: str
    title: str | None = None
    date: datetime.date | None = None
    tags: tuple[str, ...] = ()
    obsolete: bool = False
    kind: RecordKind = "note"
    links: tuple[RecordLink, ...] = ()
    references: tuple[RecordReference, ...] = ()
    part_of: str | None = None
    """On the later parts of a split text, the origin of the first: a text that shrinks leaves these behind."""


def part_origin(origin: str, number: int) -> str:
    return origin if number == 1 else f"part:{number}:{origin}"


def whole_of(origin: str) -> str:
    """The origin of the first part of the same text."""
    return origin.split(":", 2)[-1] if origin.startswith("part:") else origin


def in_repository(record: Record, repo: str) -> Record:
    """The record of a file in a named repository, apart from the same path in another."""

    def named(origin: str) -> str:
        return origin.replace("file:", f"file:{repo}:", 1) if whole_of(origin).startswith("file:") else origin

    return replace(
        record,
        origin=named(record.origin),
        part_of=record.part_of and named(record.part_of),
        links=tuple(replace(link, target=named(link.target)) for link in record.links),
        references=tuple(replace(reference, repo=repo) for reference in record.references),
    )


@dataclass(frozen=True, slots=True)
class SourceFile:
    path: str
    """Relative, with forward slashes."""
    data: bytes = field(repr=False)


@dataclass(frozen=True, slots=True)
class Problem:
    """Something that did not carry over. `place` is such as "line 3" or "item 2", or None for the whole file."""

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
