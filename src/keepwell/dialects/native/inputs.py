"""The argument types of Keepwell's own routes."""

from collections.abc import Sequence
from dataclasses import fields
from functools import reduce
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from keepwell.domain.code.refs import MAX_REFS, Ref, with_ref
from keepwell.domain.entries import MAX_LABEL_LENGTH, MAX_TEXT_LENGTH, MAX_USER_LENGTH
from keepwell.domain.links import INVERSES
from keepwell.transport.actions.arguments import (
    AnyCase,
    Arguments,
    Day,
    Integer,
    Listed,
    NumberAsText,
    Positive,
    Tags,
    Text,
    between,
    decoded,
    text_of,
)

MAX_LINKS = 100  # that come with one new entry

EntryText = Annotated[
    str, text_of(MAX_TEXT_LENGTH, required=True), Field(description="Markdown, up to 100,000 characters.")
]
Label = Annotated[str, text_of(MAX_LABEL_LENGTH)]
User = Annotated[
    str, NumberAsText, text_of(MAX_USER_LENGTH, required=True), Field(description="One of your application's users.")
]
Kind = Annotated[Literal["note", "fact", "journal"], AnyCase]
JsonObject = Annotated[dict[str, Any], BeforeValidator(decoded)]
Where = Annotated[
    JsonObject,
    Field(description='Conditions on metadata, such as {"topic": "ci", "team": {"in": ["a", "b"]}, "n": {"lt": 5}}.'),
]
LinkType = Annotated[Text, AnyCase, Field(description=f"One of {', '.join(INVERSES)}, or the inverse of one.")]
Limit = Annotated[Integer, between(1, 1_000), Field(description="Up to 1,000.")]
Today = Annotated[Day | None, Field(description='The day from which a date such as "last week" counts.')]


class RefInput(Arguments):
    type: Annotated[Literal["commit", "pull_request", "issue", "branch", "url", "file"], AnyCase]
    value: Annotated[Text, NumberAsText] = Field(description="A hash, number, key, name, URL, or path[:START-END].")
    repo: Text | None = None
    title: Text | None = None
    at: Text | None = Field(None, description="For a file: the commit at which the entry was true.")
    repo_id: Text | None = Field(None, description="The repository's identity, as an entry gave it.")
    fingerprint: Text | None = Field(None, description="For a file: hashes of its code, as an entry gave them.")

    def ref(self) -> Ref:
        return Ref.parse(**{field.name: getattr(self, field.name) for field in fields(Ref)})


Refs = Annotated[Listed[RefInput], Field(max_length=MAX_REFS)]


class LinkInput(Arguments):
    type: LinkType
    entry_id: Positive


class EntryInput(Arguments):
    text: EntryText
    title: Label | None = Field(None, description="By default, the text's first heading.")
    tags: Tags | None = None
    metadata: JsonObject | None = Field(None, description="An object of your own, up to 64 kB.")
    user: User | None = None
    date: Day | None = Field(None, description="When it happened; today by default.")
    kind: Kind | None = None
    key: Label | None = Field(None, description="For a fact: the name that it is looked up by.")
    refs: Refs | None = None
    replaces: Positive | None = Field(None, description="An entry that this one makes obsolete, and inherits from.")
    links: Annotated[Listed[LinkInput], Field(max_length=MAX_LINKS)] = Field([])

    def content_fields(self) -> dict[str, Any]:
        return content_fields(**{name: value for name, value in self if name not in ("replaces", "links")})


def content_fields(
    *, tags: Sequence[str] | None, refs: Sequence[RefInput] | None, title: str | None, date: object, **others: object
) -> dict[str, Any]:
    """Return the arguments that were given, as fields of `Content`. An empty title or key clears it."""
    named = others | {
        "given_title": title,
        "event_date": date,
        "tags": None if tags is None else tuple(tags),
        "refs": None if refs is None else reduce(with_ref, (each.ref() for each in refs), tuple[Ref, ...]()),
    }
    return {name: None if value == "" else value for name, value in named.items() if value is not None}
