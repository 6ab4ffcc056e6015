"""Conditions on entries that can be combined freely. Unlike a `Selection`, one may span several users."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from keepwell.domain.metadata import Where


@dataclass(frozen=True, slots=True)
class AllOf:
    parts: Sequence["Condition"]


@dataclass(frozen=True, slots=True)
class AnyOf:
    parts: Sequence["Condition"]


@dataclass(frozen=True, slots=True)
class Not:
    part: "Condition"


@dataclass(frozen=True, slots=True)
class Among:
    field: Literal["user", "uid"]
    values: Sequence[str]


@dataclass(frozen=True, slots=True)
class During:
    """The moment is at or after `start`, and before `end`."""

    field: Literal["created_at", "updated_at"]
    start: float | None
    end: float | None


@dataclass(frozen=True, slots=True)
class HasMetadata:
    where: Where


@dataclass(frozen=True, slots=True)
class HasTag:
    key: str


@dataclass(frozen=True, slots=True)
class Contains:
    """The entry's text contains this one. With a `path`, the value at that place of its metadata does."""

    text: str
    ignore_case: bool = False
    path: str | None = None


@dataclass(frozen=True, slots=True)
class IsCurrent:
    """The entry is not obsolete."""


Condition = AllOf | AnyOf | Not | Among | During | HasMetadata | HasTag | Contains | IsCurrent
