"""MemoryVault's argument types. A number out of range is clamped, unless that could widen what a call removes."""

import math
import time
from contextlib import suppress
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from keepwell.domain.curation.memories import LAST_MOMENT, split_tags
from keepwell.domain.curation.scores import clamp
from keepwell.domain.dates import DAY
from keepwell.domain.entries import MAX_LABEL_LENGTH, MAX_TEXT_LENGTH
from keepwell.domain.links import Relation
from keepwell.domain.selection import Selection, with_obsolete
from keepwell.domain.tags import MAX_TAGS, tag_key
from keepwell.operations.curation import scored_search
from keepwell.operations.retrieval.searching import MAX_QUESTION_LENGTH
from keepwell.transport.actions.arguments import AnyCase, decoded, text_of


def _number(value: Any) -> float:
    if isinstance(value, str):
        with suppress(ValueError):
            value = float(value)
    if type(value) is int or (type(value) is float and math.isfinite(value)):
        return float(clamp(value, -1e18, 1e18))
    raise ValueError("must be a finite number")


def within(low: float, high: float) -> BeforeValidator:
    shown = Annotated[float, Field(json_schema_extra={"minimum": low, "maximum": high})]
    return BeforeValidator(lambda value: clamp(_number(value), low, high), json_schema_input_type=shown)


def whole(low: int, high: int) -> BeforeValidator:
    shown = Annotated[float, Field(description=f"{low} to {high}.")]
    return BeforeValidator(lambda value: int(clamp(_number(value), low, high)), json_schema_input_type=shown)


def _not_negative(value: Any) -> float:
    if (number := _number(value)) < 0:
        raise ValueError("must not be negative")
    return min(number, LAST_MOMENT)


def _flag(value: Any) -> Any:
    value = {"true": True, "false": False}.get(value.strip().lower(), value) if isinstance(value, str) else value
    if not isinstance(value, bool):
        raise ValueError("must be true or false")
    return value


Trimmed = AfterValidator(str.strip)

Flag = Annotated[bool, BeforeValidator(_flag)]
Score = Annotated[float, within(0, 1)]
Days = Annotated[float, BeforeValidator(_not_negative)]
Moment = Annotated[float, BeforeValidator(_not_negative), Field(description="Unix seconds.")]
Label = Annotated[str, text_of(MAX_LABEL_LENGTH)]
Name = Annotated[str, text_of(MAX_LABEL_LENGTH, required=True), Trimmed]
OptionalName = Annotated[Label, Trimmed]
"""Blank stands for not given."""
Names = Annotated[list[OptionalName], BeforeValidator(decoded)]
Body = Annotated[str, text_of(MAX_TEXT_LENGTH), Trimmed]
Query = Annotated[str, text_of(MAX_QUESTION_LENGTH, required=True)]
OptionalQuery = Annotated[str, text_of(MAX_QUESTION_LENGTH), Trimmed]
TagString = Annotated[str, text_of(), Field(description="With commas between them.")]
Tag = Annotated[Label, Field(description="A whole tag, in any case.")]
Kind = Annotated[Literal["note", "fact", "journal"], AnyCase]
RelationType = Annotated[Relation, AnyCase]
Mode = Annotated[scored_search.Mode, AnyCase]


def tag_keys(tag: str | None) -> tuple[str, ...]:
    return tuple(map(tag_key, split_tags(tag)))[: MAX_TAGS + 1]  # no memory has more, so more change nothing


def sieve(kind: str | None, tag: str | None, older_than_days: float | None = None, **more: float | None) -> Selection:
    before = {} if older_than_days is None else {"created_before": time.time() - older_than_days * DAY}
    limits: dict[str, Any] = more | before
    return with_obsolete(kind=kind, tags=tag_keys(tag), **limits)


def given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}
