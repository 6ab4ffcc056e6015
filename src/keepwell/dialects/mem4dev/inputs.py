"""The objects inside mem4dev's arguments."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import AfterValidator, Field, SkipValidation, model_validator

from keepwell.dialects.mem4dev.relations import RelationName
from keepwell.domain.code.refs import Ref
from keepwell.domain.errors import InvalidError, KeepwellError
from keepwell.transport.actions.arguments import (
    AnyCase,
    Arguments,
    Day,
    Integer,
    Listed,
    Natural,
    NumberAsText,
    Positive,
    Separated,
    Tags,
    Text,
    between,
    decoded,
    text_of,
    validated,
)

A = TypeVar("A", bound=Arguments)
T = TypeVar("T")

MAX_TEXT_LENGTH = 5_000
MAX_PER_CALL = 20
MAX_FILTER_TERMS = 50

EntryText = Annotated[str, text_of(MAX_TEXT_LENGTH, required=True)]
Depth = Annotated[Integer, between(1, 3), Field(description="Hops, 1 to 3.")]
RefType = Annotated[Literal["commit", "pull_request", "issue", "branch", "url", "file"], AnyCase]
Terms = Annotated[Listed[Annotated[str, NumberAsText, text_of(500)]], Field(max_length=MAX_FILTER_TERMS)]

Items = Listed[SkipValidation[A]]
"""A list whose items are validated one by one, by `each`, so that a bad one costs the others nothing."""


class RelationInput(Arguments):
    type: RelationName
    target: Positive


class BatchRelationInput(Arguments):
    type: RelationName
    target: Positive | None = Field(None, description="The id of a stored entry.")
    target_index: Natural | None = Field(None, description="Or an entry of this call, counted from 0.")

    @model_validator(mode="after")
    def _one_target(self) -> Self:
        if (self.target is None) == (self.target_index is None):
            raise ValueError("needs either target or target_index")
        return self


class RefInput(Arguments):
    type: RefType
    value: Annotated[Text, NumberAsText] = Field(description="A hash, number, key, name, URL, or path[:START-END].")
    repo: Text | None = None
    title: Text | None = None
    at: Text | None = Field(None, description="For a file: the commit at which this was true.")

    def ref(self) -> Ref:
        return Ref.parse(self.type, self.value, self.repo, self.title, self.at)


class EntryInput(Arguments):
    entry_text: EntryText = Field(description="Markdown, up to 5,000 characters: a '# Title' and a 'Decision' section.")
    event_date: Day | None = Field(None, description="When it happened; today by default, never in the future.")
    tags: Tags = Field([])
    relations: Items[BatchRelationInput] = Field([])
    refs: Items[RefInput] = Field([])
    obsolete: bool | None = None
    replaced_by: Positive | None = None


def _some_entries(entries: list[Any]) -> list[Any]:
    if not 1 <= len(entries) <= MAX_PER_CALL:
        raise ValueError(f"must hold 1 to {MAX_PER_CALL} entries")
    return entries


Entries = Annotated[Items[EntryInput], AfterValidator(_some_entries)]


class FilterInput(Arguments):
    all: Terms = Field([])
    any: Terms = Field([])

    @model_validator(mode="before")
    @classmethod
    def _terms_alone(cls, value: Any) -> Any:
        value = decoded(value)
        if isinstance(value, dict) and value.keys() - {"all", "any"}:
            raise ValueError("takes only the keys all and any")
        return value if isinstance(value, dict) else {"any": value}


class RelatedTo(Arguments):
    entry_id: Positive
    types: Separated[RelationName] = Field([])
    depth: Depth = 1


class RefQuery(Arguments):
    type: RefType | None = None
    value: Annotated[Text, NumberAsText] = Field(description="A commit by 7+ characters; a file also by its folder.")
    repo: Text | None = None


def under(path: str, error: KeepwellError) -> KeepwellError:
    """The error, with its field named from the top of the arguments."""
    if isinstance(error, InvalidError):
        return InvalidError(error.problem, f"{path}.{error.field}" if error.field else path)
    return error


def each(
    name: str, items: Sequence[Any], model: type[A], convert: Callable[[A], T]
) -> tuple[dict[int, T], dict[tuple[str, int], KeepwellError]]:
    """The good items by their position, and what is wrong with the others."""
    good: dict[int, T] = {}
    bad: dict[tuple[str, int], KeepwellError] = {}
    for position, item in enumerate(items[:MAX_PER_CALL]):
        try:
            good[position] = convert(validated(model, item))
        except KeepwellError as error:
            bad[name, position] = error
    if len(items) > MAX_PER_CALL:
        bad[name, MAX_PER_CALL] = InvalidError(
            f"a call takes {MAX_PER_CALL}; this one and those after it were left out"
        )
    return good, bad
