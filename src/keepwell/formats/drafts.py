"""What a reader finds, before links are settled and long texts split."""

import datetime
import hashlib
import re
from dataclasses import dataclass, field

from keepwell.domain.errors import InvalidError
from keepwell.domain.transfer.records import LinkType, Problem, RecordKind
from keepwell.formats.dates import read_date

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
}


@dataclass(slots=True, eq=False)
class Draft:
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

    def report(self, message: str, place: str | None = None) -> None:
        self.problems.append(Problem(self.file, place or self.place, message))

    def set_date(self, written: str, place: str | None = None) -> None:
        """A date that cannot be read is reported, and the record goes in without one."""
        try:
            self.date = read_date(written) if written else None
        except InvalidError as error:
            self.report(f"{error} The record has no date.", place)


@dataclass(frozen=True, slots=True)
class Edge:
    source: Draft
    type: LinkType
    target: Draft
    label: str | None = None

    @classmethod
    def named(cls, source: Draft, relation: str, target: Draft) -> "Edge":
        """The link that a relation in free text stands for. One with no counterpart keeps its words as the label."""
        words = " ".join(re.sub(r"(?<=[a-z])(?=[A-Z])|[_-]", " ", relation).lower().split())
        meaning = _RELATIONS.get(re.sub(r"^(?:is|was|are|were) ", "", words))
        if meaning is None:
            return cls(source, "relates_to", target, None if words in ("", "relates to", "related to") else relation)
        type_, inverse = meaning
        return cls(target, type_, source) if inverse else cls(source, type_, target)


@dataclass(slots=True)
class Findings:
    drafts: list[Draft] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)


def make_origin(source: str, identity: str) -> str:
    return f"{source}:{identity if len(identity) <= _LONGEST_IDENTITY else digest(identity)}"


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
