"""What a reader finds, before long texts are split."""

import datetime
import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from keepwell.domain.errors import InvalidError
from keepwell.domain.messages import Message
from keepwell.domain.transfer.provenance import FileFacts, LooseLink
from keepwell.domain.transfer.records import (
    Export,
    FilePlace,
    LinkType,
    Problem,
    Record,
    RecordKind,
    Skipped,
    SourceFile,
)
from keepwell.domain.written_dates import read_date

if TYPE_CHECKING:
    from keepwell.formats.markup.markdown import Document

_LONGEST_IDENTITY = 200

# The type that a free-text relation means, and whether it points the other way.
_RELATIONS: dict[str, tuple[LinkType, bool]] = {
    **dict.fromkeys(("replaces", "supersedes"), ("replaces", False)),
    **dict.fromkeys(("replaced by", "superseded by"), ("replaces", True)),
    **dict.fromkeys(("refines", "amends", "extends"), ("refines", False)),
    **dict.fromkeys(("refined by", "amended by", "extended by"), ("refines", True)),
    **dict.fromkeys(("causes", "caused", "led to", "leads to"), ("caused_by", True)),
    "caused by": ("caused_by", False),
    "implements": ("implements", False),
    "implemented by": ("implements", True),
    "continues": ("continues", False),
    "supports": ("supports", False),
    "supported by": ("supports", True),
    "contradicts": ("contradicts", False),
    "contradicted by": ("contradicts", True),
    "example of": ("example_of", False),
}


@dataclass(slots=True, eq=False)
class Draft:
    """One note, decision or memory. `origin` names it, and `file` and `place` say where it stands."""

    origin: str
    file: str
    place: str | None = None
    title: str = ""
    body: str = ""
    date: datetime.date | None = None
    tags: list[str] = field(default_factory=list)
    obsolete: bool = False
    kind: RecordKind = "note"
    problems: list[Problem] = field(default_factory=list)
    metadata: dict[str, Any] = field(default_factory=dict)
    user: str = ""
    found: FilePlace = field(default_factory=FilePlace)
    facts: FileFacts | None = None
    """A draft that has no id of its own is known again by these."""
    loose_links: list[LooseLink] = field(default_factory=list)
    links: "list[tuple[LinkType, Draft, str | None]]" = field(default_factory=list)
    """These lead to other drafts of the same file, each with its type and its label."""

    @property
    def path(self) -> str:
        """Return the path that links know the draft by. For one of a file's many notes, that lies below the file."""
        return self.facts.path if self.facts else self.file

    def report(self, message: str, place: str | None = None) -> None:
        self.problems.append(Problem(self.file, place or self.place, message))

    def set_date(self, written: str, place: str | None = None) -> None:
        """Set the draft's date. A date that cannot be read is reported, and the record is imported without one."""
        try:
            self.date = read_date(written) if written else None
        except InvalidError as error:
            self.report(Message("{reason} The record has no date.", reason=error.message), place)


def meaning_of(relation: str) -> tuple[LinkType, bool, str | None]:
    """Return the type that a relation in free text stands for, whether it points backwards, and its label.

    A relation that has no counterpart keeps its words as the label.
    """
    words = " ".join(re.sub(r"(?<=[a-z])(?=[A-Z])|[_-]", " ", relation).lower().split())
    if meaning := _RELATIONS.get(re.sub(r"^(?:is|was|are|were) ", "", words)):
        return *meaning, None
    return "relates_to", False, None if words in ("", "relates to", "related to") else relation


class Page(NamedTuple):
    """A document that waits until its neighbours are read, with the draft that it will fill."""

    document: "Document"
    draft: Draft
    only_as_decision: bool = False


class Member(NamedTuple):
    path: str
    size: int
    read: Callable[[], bytes]
    found: FilePlace


class Container(NamedTuple):
    """A zip or the like. Its members are unpacked within the import's limits, and then read as files."""

    file: SourceFile
    members: list[Member]


@dataclass(slots=True)
class Findings:
    """The collection to which each reader adds what it finds."""

    drafts: list[Draft] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    pages: list[Page] = field(default_factory=list)
    """A page gets its title, date, tags and links by the rules for Markdown."""
    records: list[Record] = field(default_factory=list)
    """These are imported just as they are."""
    exports: list[Export] = field(default_factory=list)
    containers: list[Container] = field(default_factory=list)

    def skip(self, path: str, reason: str) -> None:
        self.skipped.append(Skipped(path, reason))


def make_origin(source: str, identity: str) -> str:
    return f"{source}:{identity if len(identity) <= _LONGEST_IDENTITY else digest(identity)}"


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
