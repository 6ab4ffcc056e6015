"""What the methods of `Memory` return."""

import datetime
from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, Literal, Self

if TYPE_CHECKING:
    from keepwell.dialects.native.history import RecordHit
    from keepwell.dialects.native.reading import HitShape
    from keepwell.dialects.native.shapes import EntryShape, LaterShape

Verdict = Literal["answered", "related", "nothing"]


@dataclass(frozen=True, slots=True)
class Link:
    """A link as it reads from the entry that holds it, such as `replaced_by` entry 7."""

    type: str
    entry_id: int
    label: str | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Entry:
    """One decision, fact or preference, as it was when it was read."""

    id: int
    text: str
    title: str | None
    tags: list[str]
    metadata: dict[str, Any]
    user: str | None = None
    """The user of your application to whom the entry belongs."""
    date: datetime.date
    obsolete: bool
    replaced_by: int | None
    links: list[Link]
    author: str | None
    version: int
    created_at: datetime.datetime
    updated_at: datetime.datetime
    warnings: list[str] = field(default_factory=list, compare=False)
    """What the save or the update that returned this entry wants you to know, such as that it holds a secret."""

    @classmethod
    def from_json(cls, shape: "EntryShape", warnings: Iterable[str] = ()) -> Self:
        """Build one from an entry as Keepwell's own routes send it."""
        names = {each.name for each in fields(cls)}
        values: dict[str, Any] = {name: value for name, value in shape.items() if name in names}
        values["date"] = datetime.date.fromisoformat(shape["date"])
        values["links"] = [Link(link["type"], link["entry_id"], link["label"]) for link in shape["links"]]
        for name in ("created_at", "updated_at"):
            values[name] = datetime.datetime.fromisoformat(values[name])
        values["warnings"] = list(warnings)
        return cls(**values)


@dataclass(frozen=True, slots=True)
class Later:
    """A later entry or record on a hit's subject. Read it to tell whether it outdates the hit."""

    id: int
    date: datetime.date
    excerpt: str

    @classmethod
    def from_json(cls, shape: "LaterShape | None") -> Self | None:
        return cls(shape["id"], datetime.date.fromisoformat(shape["date"]), shape["excerpt"]) if shape else None


@dataclass(frozen=True, slots=True, kw_only=True)
class Hit(Entry):
    """An entry, or a record of history, that a search found."""

    kind: Literal["entry", "exchange", "commit"]
    score: float
    """The score is between 0 and 1. It compares the hits of one search, and cannot be compared across searches."""
    excerpt: str
    """The passage that matched."""
    heading: str | None
    """The heading of the section that the passage is in."""
    related: bool
    """True if the entry is merely related to the question. Such hits follow the matches."""
    maybe_replaced_by: int | None
    """The id of a later hit that answers the question too, and seems to outdate this one. It is listed first."""
    later: Later | None

    @classmethod
    def from_hit(cls, shape: "HitShape") -> Self:
        """Build one from an entry that a search found."""
        return replace(cls.from_json(shape), kind="entry", later=Later.from_json(shape["later"]))

    @classmethod
    def from_record(cls, shape: "RecordHit") -> Self:
        """Build one from an exchange or a commit that a search of history found."""
        names = ("id", "author", "score", "excerpt", "related", "maybe_replaced_by")
        own: dict[str, Any] = {name: value for name, value in shape.items() if name in names}
        at = datetime.datetime.fromisoformat(shape["at"])
        return cls(
            **own,
            text=shape.get("text") or f"{shape['prompt']}\n\n{shape['answer']}".strip(),
            metadata={name: value for name, value in shape.items() if name not in (*own, "later")},
            date=at.date(),
            created_at=at,
            updated_at=at,
            version=1,
            obsolete=False,
            tags=[],
            links=[],
            title=None,
            heading=None,
            replaced_by=None,
            kind=shape["kind"],
            later=Later.from_json(shape["later"]),
        )


class Hits(list[Hit]):
    """The hits of a search, the best first, with a verdict on whether they answer the question."""

    def __init__(self, hits: Iterable[Hit] = (), verdict: Verdict = "nothing", notice: str | None = None) -> None:
        super().__init__(hits)
        self.verdict = verdict
        self.notice = notice
        """This says why the search may be poorer than usual, for example because the model could not be loaded."""
