"""Saving, editing, replacing, linking, deleting and restoring entries."""

from collections.abc import Sequence
from typing import Annotated, Any, NotRequired

from pydantic import Field
from pydantic_core import to_json
from typing_extensions import TypedDict

from keepwell.access import OwnerScope, WriteScope
from keepwell.dialects.native import shapes
from keepwell.dialects.native.dialect import API, Problem, native, problem
from keepwell.dialects.native.inputs import (
    EntryInput,
    EntryText,
    JsonObject,
    Kind,
    Label,
    LinkType,
    Refs,
    content_fields,
)
from keepwell.dialects.native.shapes import EntryShape
from keepwell.domain.entries import Content, Entry
from keepwell.domain.errors import InvalidError
from keepwell.domain.links import REPLACES, Edge
from keepwell.domain.secrets.screening import screen_fields
from keepwell.domain.text import digest
from keepwell.operations.entries import editing, links, replacing, saving, trash
from keepwell.operations.entries.editing import Edit
from keepwell.operations.entries.saving import Draft, Receipt, Relation, Saved
from keepwell.operations.retrieval import searching
from keepwell.settings import MEGABYTE
from keepwell.transport.actions.arguments import Day, Listed, Positive, Tags, text_of

MAX_ENTRIES = 500  # in one save
MAX_BODY_BYTES = 16 * MEGABYTE
ENTRY = API + "/entries/{entry_id}"

Reactivate = Annotated[bool, Field(description="Make current again what only this entry replaced.")]


class Similar(TypedDict):
    id: int
    title: str
    date: str
    similarity: float


class Earlier(TypedDict):
    id: int
    title: str
    date: str


class SavedEntry(EntryShape):
    duplicate: bool
    similar: list[Similar]
    may_replace: list[Earlier]  # the entries that this one seems to outdate; link those that it does replace
    link_errors: list[Problem]
    warnings: list[str]


class SavedEntries(TypedDict):
    entries: list[SavedEntry]
    notice: NotRequired[str]


class OneEntry(TypedDict):
    entry: EntryShape
    warnings: list[str]


class Linked(TypedDict):
    changed: bool
    warnings: NotRequired[list[str]]


class Trashed(TypedDict):
    entry_id: int
    kept_obsolete: list[int]
    reactivated: list[int]


def _draft(scope: WriteScope, given: EntryInput) -> Draft:
    fields: dict[str, Any] = {"event_date": scope.caller.today, **given.content_fields()}
    relations = [Relation(link.type, link.entry_id) for link in given.links]
    old = None
    if given.replaces:
        old = searching.get_entries(scope, [given.replaces]).get(given.replaces)
        relations.append(Relation(REPLACES, given.replaces, exclusive=True))
    return Draft(replacing.successor_of(scope, old, fields) if old else Content(**fields), dict(enumerate(relations)))


def _named_as_given(error: InvalidError, position: int) -> InvalidError:
    field = {"event_date": "date", "target": "links"}.get(error.field or "", error.field)
    return InvalidError(error.problem, f"entries[{position}]" + (f".{field}" if field else ""))


def earlier(entry: Entry) -> Earlier:
    return {"id": entry.id, "title": entry.content.label, "date": str(entry.content.event_date)}


def saved_entries(scope: WriteScope, results: list[Saved]) -> SavedEntries:
    answer: SavedEntries = {"entries": _saved(scope, results)}
    if notice := scope.runtime.model.problem:
        answer["notice"] = notice
    return answer


def _saved(scope: WriteScope, results: list[Saved]) -> list[SavedEntry]:
    stored = searching.get_entries(scope, [saved.id for saved in results], trashed_too=True)
    return [
        SavedEntry(
            **entry,
            duplicate=saved.duplicate,
            similar=[
                Similar(
                    id=other.id,
                    title=other.content.label,
                    date=str(other.content.event_date),
                    similarity=round(value, 3),
                )
                for other, value in saved.similar
            ],
            may_replace=list(map(earlier, saved.may_replace)),
            link_errors=list(map(problem, saved.relation_errors.values())),
            warnings=list(saved.warnings),
        )
        for saved, entry in zip(results, shapes.entries(scope, [stored[saved.id] for saved in results]), strict=True)
    ]


@native.route("POST", f"{API}/entries", max_body_bytes=MAX_BODY_BYTES)
def save_entries(
    scope: WriteScope,
    entries: Annotated[Listed[EntryInput], Field(min_length=1, max_length=MAX_ENTRIES)],
    idempotency_key: Annotated[
        Annotated[str, text_of(200)] | None,
        Field(description="Sending the same request again with it saves nothing twice."),
    ] = None,
    deduplicate: Annotated[
        bool, Field(description="Return your entry with the same text and date, if there is one.")
    ] = False,
    similar: Annotated[
        bool, Field(description="Name the current entries that each new one resembles, or may replace.")
    ] = False,
    skip_bad_links: Annotated[bool, Field(description="Report a link that fails, and save its entry anyway.")] = False,
) -> SavedEntries:
    """Save up to 500 entries. If one is refused, none is saved."""
    drafts: dict[int, Draft] = {}
    receipt = Receipt(idempotency_key, digest(to_json(entries).decode())) if idempotency_key else None
    try:
        for position, given in enumerate(entries):
            drafts[position] = _draft(scope, given)
        results = saving.save_all(
            scope,
            list(drafts.values()),
            deduplicate=deduplicate,
            hint=similar,
            receipt=receipt,
            skip_bad_links=skip_bad_links,
        )
    except InvalidError as error:
        raise _named_as_given(error, len(drafts) if error.position is None else error.position) from None
    return saved_entries(scope, results)


def _one(scope: WriteScope, entry_id: int, warnings: Sequence[str] = ()) -> OneEntry:
    return {"entry": shapes.entries(scope, [searching.get_entry(scope, entry_id)])[0], "warnings": list(warnings)}


@native.route("PATCH", ENTRY, max_body_bytes=MAX_BODY_BYTES)
def edit_entry(
    scope: WriteScope,
    entry_id: Positive,
    text: EntryText | None = None,
    title: Label | None = None,
    tags: Annotated[Tags | None, Field(description="Takes the place of all its tags.")] = None,
    add_tags: Tags | None = None,
    remove_tags: Tags | None = None,
    metadata: Annotated[JsonObject | None, Field(description="Takes the place of all its metadata.")] = None,
    date: Day | None = None,
    kind: Kind | None = None,
    key: Label | None = None,
    refs: Annotated[Refs | None, Field(description="Takes the place of all its references.")] = None,
    obsolete: Annotated[bool | None, Field(description="Mark or unmark it by hand.")] = None,
    version: Annotated[Positive | None, Field(description="Refuse with 409 unless this is still its version.")] = None,
) -> OneEntry:
    """Correct an entry. What you leave out stays as it is, and the earlier version is kept."""
    fields = content_fields(
        text=text, title=title, tags=tags, metadata=metadata, date=date, kind=kind, key=key, refs=refs
    )
    edit = Edit(
        fields=fields, add_tags=add_tags or (), remove_tags=remove_tags or (), obsolete=obsolete, seen_version=version
    )
    return _one(scope, entry_id, editing.edit_entry(scope, entry_id, edit).warnings)


@native.route("POST", ENTRY + "/replace", max_body_bytes=MAX_BODY_BYTES)
def replace_entry(
    scope: WriteScope,
    entry_id: Positive,
    text: EntryText,
    title: Label | None = None,
    tags: Tags | None = None,
    metadata: JsonObject | None = None,
    date: Day | None = None,
    kind: Kind | None = None,
    key: Label | None = None,
    refs: Refs | None = None,
) -> OneEntry:
    """Save an entry that makes this one obsolete. It inherits the tags, metadata, kind, key and anchors that you leave
    out. An entry that has been replaced already is refused with 409.
    """
    fields = content_fields(
        text=text, title=title, tags=tags, metadata=metadata, date=date, kind=kind, key=key, refs=refs
    )
    saved = replacing.replace_entry(scope, entry_id, fields, hint=False)
    return _one(scope, saved.id, saved.warnings)


@native.route("POST", ENTRY + "/links")
def add_link(
    scope: WriteScope, entry_id: Positive, type: LinkType, target: Positive, label: Label | None = None
) -> Linked:
    """Link this entry to the target, as in "this entry refines the target"."""
    _, warnings = screen_fields({"label": label}, scope.info.secrets)
    linked: Linked = {"changed": links.link_entries(scope, Edge.named(entry_id, type, target), label)}
    if warnings:
        linked["warnings"] = list(warnings)
    return linked


@native.route("DELETE", ENTRY + "/links")
def remove_link(scope: WriteScope, entry_id: Positive, type: LinkType, target: Positive) -> Linked:
    """Remove a link. An entry that only this link replaced is current again."""
    links.unlink_entries(scope, Edge.named(entry_id, type, target))
    return {"changed": True}


@native.route("DELETE", ENTRY)
def trash_entry(scope: WriteScope, entry_id: Positive, reactivate: Reactivate = False) -> Trashed:
    """Move an entry to the trash, from which the scope's owner can restore it for 30 days."""
    deleted = trash.delete_entry(scope, entry_id, reactivate=reactivate)
    return {"entry_id": entry_id, "kept_obsolete": deleted.kept_obsolete, "reactivated": deleted.reactivated}


@native.route("POST", ENTRY + "/erase")
def erase_entry(scope: OwnerScope, entry_id: Positive, reactivate: Reactivate = False) -> Trashed:
    """Remove an entry for good, from the trash or not. It leaves its versions, snapshots and the database's files."""
    deleted = trash.erase_entry(scope, entry_id, reactivate=reactivate)
    return {"entry_id": entry_id, "kept_obsolete": deleted.kept_obsolete, "reactivated": deleted.reactivated}


@native.route("POST", ENTRY + "/restore")
def restore_entry(scope: OwnerScope, entry_id: Positive) -> OneEntry:
    """Take an entry out of the trash, with its links."""
    trash.restore_entry(scope, entry_id)
    return _one(scope, entry_id)
