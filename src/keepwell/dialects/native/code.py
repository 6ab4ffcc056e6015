"""Entries and the code that they are anchored to."""

from collections.abc import Collection
from dataclasses import replace
from typing import Annotated

from pydantic import Field
from typing_extensions import TypedDict

from keepwell.access import ReadScope, WriteScope
from keepwell.dialects.native import shapes
from keepwell.dialects.native.dialect import API, native
from keepwell.domain.code.refs import MAX_REFS, Ref
from keepwell.domain.code.repositories import MAX_IDENTITY_LENGTH
from keepwell.domain.entries import Entry
from keepwell.domain.excerpts import gist
from keepwell.operations.entries import code_anchors, coverage
from keepwell.operations.entries.code_anchors import Trail
from keepwell.settings import MEGABYTE
from keepwell.transport.actions.arguments import Arguments, Listed, Natural, NumberAsText, Positive, Text, text_of

PAGE = 500
MAX_PATHS = 5_000


RepoId = Annotated[str, text_of(MAX_IDENTITY_LENGTH), Field(description="The root commit and the remotes' addresses.")]


class Summary(TypedDict):
    id: int
    title: str
    gist: str
    event_date: shapes.IsoDay
    author: str | None
    obsolete: bool
    replaced_by: int | None
    stale: str | None
    anchors: list[shapes.RefShape]  # its references to files


class AnchoredShape(Summary):
    imported_from: str | None
    updated_at: float
    flagged_at: list[str]  # the commits at which it was found to be stale


class Anchored(TypedDict):
    entries: list[AnchoredShape]
    has_more: bool


class Via(TypedDict):
    entry_id: int
    relation: str


class Lead(Summary):
    matched: list[shapes.RefShape]
    via: Via | None
    covers: str  # the path or the glob by which an imported record names the code, if it does


class Leads(TypedDict):
    entries: list[Lead]


class Done(TypedDict):
    entry_id: int


class FileInput(Arguments):
    value: Text
    repo: Text | None = None
    title: Text | None = None
    at: Text | None = None
    repo_id: Text | None = None
    fingerprint: Text | None = Field(None, description="As `keepwell` made it, or `gone` if the code was deleted.")

    def ref(self) -> Ref:
        return Ref.parse("file", self.value, self.repo, self.title, self.at, self.repo_id, self.fingerprint)


class KnownRef(FileInput):
    type: Text = "file"

    def ref(self) -> Ref:
        return Ref.parse(**self.model_dump())


Files = Annotated[Listed[FileInput], Field(max_length=MAX_REFS, description="All of its file references, as of now.")]


def _summary(entry: Entry) -> Summary:
    content = entry.content
    return {
        "id": entry.id,
        "title": content.label,
        "gist": gist(content),
        "event_date": str(content.event_date),
        "author": entry.author,
        "obsolete": entry.obsolete,
        "replaced_by": entry.replaced_by,
        "stale": entry.warning,
        "anchors": shapes.refs(ref for ref in content.refs if ref.type == "file"),
    }


def _anchored(scope: ReadScope, entry: Entry) -> AnchoredShape:
    source = code_anchors.imported_from(entry)
    return AnchoredShape(
        **_summary(entry),
        imported_from=source.value if source else None,
        updated_at=entry.updated_at,
        flagged_at=code_anchors.flagged_at(scope, entry),
    )


@native.route("GET", f"{API}/anchored", oldest_command=(0, 3))
def list_anchored(scope: ReadScope, after: Annotated[Natural, Field(description="The last id seen.")] = 0) -> Anchored:
    """List the entries that have a file reference, 500 at a time, by id."""
    entries = code_anchors.anchored(scope, after, PAGE + 1)
    return {"entries": [_anchored(scope, entry) for entry in entries[:PAGE]], "has_more": len(entries) > PAGE}


@native.route("POST", f"{API}/why", max_body_bytes=8 * MEGABYTE)
def explain_code(
    scope: ReadScope,
    repo: Text | None = None,
    anchored: Annotated[Listed[Positive] | None, Field(description="Entries whose references lie on the code.")] = None,
    commits: Annotated[Listed[Text] | None, Field(description="Full hashes.")] = None,
    tickets: Annotated[
        Listed[Annotated[Text, NumberAsText]] | None, Field(description="Pull requests, issues.")
    ] = None,
    repo_id: RepoId | None = None,
    paths: Annotated[Listed[Text] | None, Field(max_length=MAX_PATHS, description="The code's files.")] = None,
) -> Leads:
    """List the decisions behind some code, given what its history names. What is current comes first."""
    trail = Trail(repo=repo, repo_id=repo_id, anchored=anchored or (), commits=commits or (), tickets=tickets or ())
    covers = {entry.id: pattern for entry, pattern in coverage.covering(scope, paths or (), trail)}
    return {
        "entries": [
            Lead(
                **_summary(lead.entry),
                matched=shapes.refs(lead.refs),
                via=lead.via and Via(entry_id=lead.via.entry_id, relation=lead.via.relation),
                covers=covers.get(lead.entry.id, ""),
            )
            for lead in code_anchors.behind(scope, replace(trail, anchored=[*trail.anchored, *covers]))
        ]
    }


def naming(scope: ReadScope, paths: Collection[str], trail: Trail) -> list[Lead]:
    """Return the imported records and rules that name one of these files."""
    found = coverage.covering(scope, paths, trail)
    return [Lead(**_summary(entry), matched=[], via=None, covers=pattern) for entry, pattern in found]


@native.route("POST", f"{API}/pin")
def pin_refs(
    scope: WriteScope, entry_id: Positive, pins: Annotated[Listed[KnownRef], Field(max_length=MAX_REFS)]
) -> Done:
    """Fill in the commit, `repo_id` and `fingerprint` of an entry's references. What they already hold stays."""
    code_anchors.complete_refs(scope, entry_id, [pin.ref() for pin in pins])
    return {"entry_id": entry_id}


@native.route("POST", f"{API}/stale")
def mark_stale(scope: WriteScope, entry_id: Positive, reason: Text, files: Files | None = None) -> Done:
    """Flag an entry whose code has changed. Every answer warns of it until it is confirmed or replaced."""
    code_anchors.mark_stale(scope, entry_id, reason, [file.ref() for file in files or ()])
    return {"entry_id": entry_id}


@native.route("DELETE", f"{API}/stale")
def clear_stale(scope: WriteScope, entry_id: Positive) -> Done:
    """Take the flag off an entry whose code is as it was again. Its anchors stay as they are."""
    code_anchors.clear_stale(scope, entry_id)
    return {"entry_id": entry_id}


@native.route("POST", f"{API}/confirm")
def confirm_entry(scope: WriteScope, entry_id: Positive, files: Files | None = None) -> Done:
    """Say that an entry still holds. It is anchored to `files`, or else to the code as it was when it was flagged."""
    code_anchors.confirm(scope, entry_id, [file.ref() for file in files or ()])
    return {"entry_id": entry_id}
