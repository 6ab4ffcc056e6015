"""Searching and reading entries."""

from collections.abc import Sequence
from datetime import date, datetime
from typing import Annotated, Literal, NotRequired

from pydantic import AliasChoices, Field
from typing_extensions import TypedDict

from keepwell.access import ReadScope
from keepwell.dialects.mem4dev import relations, shapes
from keepwell.dialects.mem4dev.dialect import API, ROUTE_HOURLY, mem4dev
from keepwell.dialects.mem4dev.inputs import Depth, FilterInput, RefQuery, RelatedTo, under
from keepwell.dialects.mem4dev.relations import Direction, RelationName
from keepwell.dialects.mem4dev.shapes import CompactEntry, FullEntry, Ok, RefShape
from keepwell.domain.errors import InvalidError
from keepwell.domain.retrieval import Verdict
from keepwell.domain.selection import Selection
from keepwell.domain.tags import tag_key
from keepwell.domain.text_filters import TextFilter, fragments
from keepwell.operations.entries import attachments, editing, links
from keepwell.operations.retrieval import searching
from keepwell.operations.retrieval.searching import Result, Search
from keepwell.transport.actions.arguments import (
    AnyCase,
    Day,
    Natural,
    NumberAsText,
    Positive,
    Separated,
    Tags,
    Text,
    at_most,
)

PAGE = 20
MAX_CANDIDATES = 200


class Matches(Ok):
    verdict: Verdict
    entries: Sequence[FullEntry | CompactEntry]
    has_more: bool
    total_candidates: int
    total_after_filter: int
    total_matches: int
    omitted_obsolete: int
    candidates_limit: int
    candidates_truncated: bool
    searched_for: NotRequired[str]  # the question with its spelling corrected
    notice: NotRequired[str]


class Listing(Ok):
    entries: list[FullEntry]
    has_more: bool
    total_matches: int


class RelatedEntry(TypedDict):
    id: int
    event_date: date
    title: str
    obsolete: bool
    replaced_by: int | None
    relation: str
    via: int
    depth: int
    refs: NotRequired[list[RefShape]]


class RelatedEntries(Ok):
    entry_id: int
    entries: list[RelatedEntry]
    has_more: bool
    omitted_obsolete: int


class VersionShape(TypedDict):
    version: int
    current: bool
    entry_text: str
    event_date: date
    tags: list[str]
    refs: list[RefShape]
    obsolete: bool
    replaced_by: int | None
    edited_by: str | None
    created_at: datetime


class Versions(Ok):
    entry_id: int
    versions: list[VersionShape]


class TagShape(TypedDict):
    name: str
    count: int


class TagCounts(Ok):
    tags: list[TagShape]


def _full(scope: ReadScope, results: Sequence[Result], *, explain: bool = False) -> list[FullEntry]:
    linked = links.links_of(scope, [entry.id for entry, _ in results])
    return [shapes.full(entry, linked[entry.id], hit, explain=explain) for entry, hit in results]


def _among(scope: ReadScope, related_to: RelatedTo | None, ref: RefQuery | None) -> set[int] | None:
    limits = []
    if related_to:
        steps = links.walk(scope, related_to.entry_id, related_to.depth, relations.following(related_to.types))
        limits.append({step.entry_id for step in steps})
    if ref:
        try:
            limits.append(searching.referring_to(scope, ref.type, ref.value, ref.repo))
        except InvalidError as error:
            raise under("ref", error) from None
    return set.intersection(*limits) if limits else None


@mem4dev.tool("Search entries", hourly=20, always_load=True)
@mem4dev.route("POST", f"{API}/entries/search", hourly=ROUTE_HOURLY)
def query_entries(
    scope: ReadScope,
    question: Annotated[
        Text,
        NumberAsText,
        Field(
            description="Plain words. Omit it to list the latest entries.",
            validation_alias=AliasChoices("question", "query", "q"),
        ),
    ] = "",
    tags: Annotated[Tags | None, Field(description="An entry must have all of them.")] = None,
    date_from: Day | None = None,
    date_to: Day | None = None,
    as_of: Annotated[Day | None, Field(description="Answer with what was known and current on this day.")] = None,
    include_obsolete: bool = False,
    format: Annotated[Literal["full", "compact"], AnyCase, Field(description="compact gives short excerpts.")] = "full",
    filter: Annotated[
        FilterInput | None, Field(description="Terms the text must hold, ignoring case and accents.")
    ] = None,
    filter_regex: Annotated[Text | None, Field(description="An RE2 expression that the text must match.")] = None,
    related_to: Annotated[RelatedTo | None, Field(description="Only entries related to this one.")] = None,
    ref: Annotated[RefQuery | None, Field(description="Only entries that point to this.")] = None,
    explain: Annotated[bool, Field(description="Show the parts of each score.")] = False,
    candidates: Annotated[
        Annotated[Positive, at_most(MAX_CANDIDATES)] | None,
        Field(description="Gathered per source: 50 by default, up to 200."),
    ] = None,
    limit: Annotated[Positive, at_most(PAGE), Field(description="Up to 20.")] = PAGE,
    offset: Natural = 0,
) -> Matches:
    """Search a scope by meaning, words and dates, the best match first. It returns whole entries, so
    prefer keepwell_search unless you need these filters. If the verdict is `nothing`, no entry is relevant.
    Obsolete entries are left out, and counted in omitted_obsolete.
    """
    text_filter = TextFilter(filter.all if filter else (), filter.any if filter else (), filter_regex)
    selection = Selection(
        tags=list(map(tag_key, tags or ())),
        date_from=date_from,
        date_to=date_to,
        as_of=as_of,
        among=_among(scope, related_to, ref),
        include_obsolete=include_obsolete,
    )
    search = Search(
        question=question,
        selection=selection,
        text_filter=text_filter,
        candidates=candidates,
        limit=limit,
        offset=offset,
        falling_scores=True,
    )
    found = searching.find(scope, search)
    entries: Sequence[FullEntry | CompactEntry]
    if format == "full":
        entries = _full(scope, found.results, explain=explain)
    else:
        entries = [
            CompactEntry(
                **shapes.summary(entry, hit, explain=explain), fragments=fragments(entry.content.text, text_filter)
            )
            for entry, hit in found.results
        ]
    answer: Matches = {
        "ok": True,
        "verdict": found.verdict,
        "entries": entries,
        "has_more": found.has_more,
        "total_candidates": found.total_candidates,
        "total_after_filter": found.total_matches,
        "total_matches": found.total_matches,
        "omitted_obsolete": found.omitted_obsolete,
        "candidates_limit": search.candidates_limit,
        "candidates_truncated": found.truncated,
    }
    if found.corrected:
        answer["searched_for"] = found.corrected
    if found.notice:
        answer["notice"] = found.notice
    return answer


@mem4dev.route("GET", f"{API}/entries", hourly=ROUTE_HOURLY)
def list_entries(
    scope: ReadScope,
    date_from: Day | None = None,
    date_to: Day | None = None,
    entry_id: Annotated[Positive | None, Field(description="Only this entry.")] = None,
    include_obsolete: bool = True,
    limit: Annotated[Positive, at_most(500), Field(description="Up to 500.")] = 50,
    offset: Natural = 0,
) -> Listing:
    """List entries in a range of dates, the latest first."""
    among = [searching.get_entry(scope, entry_id).id] if entry_id else None
    selection = Selection(date_from=date_from, date_to=date_to, among=among, include_obsolete=include_obsolete)
    found = searching.find(scope, Search(selection=selection, limit=limit, offset=offset))
    entries = _full(scope, found.results)
    return {"ok": True, "entries": entries, "has_more": found.has_more, "total_matches": found.total_matches}


@mem4dev.tool("Read an entry")
def get_entry(scope: ReadScope, entry_id: Positive) -> dict[str, object]:
    """Read one entry whole, obsolete or not, with its relations, references and attachments."""
    entry = searching.get_entry(scope, entry_id)
    files = [
        {"id": file.id, "name": file.name, "size": file.size} for file in attachments.attachments_of(scope, entry_id)
    ]
    times = {"created_at": shapes.moment(entry.created_at), "updated_at": shapes.moment(entry.updated_at)}
    shaped = _full(scope, [Result(entry, None)])[0]
    return {"ok": True, "entry": {**shaped, "attachments": files, "version": entry.version, **times}}


@mem4dev.tool("Follow relations", hourly=60)
@mem4dev.route("GET", f"{API}/entries/related", hourly=ROUTE_HOURLY)
def get_related_entries(
    scope: ReadScope,
    entry_id: Positive,
    types: Separated[RelationName] | None = None,
    direction: Direction = "both",
    depth: Depth = 1,
    limit: Annotated[Positive, at_most(50), Field(description="Up to 50.")] = 25,
    include_obsolete: bool = False,
    with_refs: bool = False,
) -> RelatedEntries:
    """List the entries linked to one, the nearest first: titles only, with the relation and the entry it came by."""
    follow = relations.following(types or (), direction)
    related = links.related(scope, entry_id, depth, follow, limit=limit, include_obsolete=include_obsolete)
    entries: list[RelatedEntry] = []
    for step, entry in related.steps:
        entries.append(
            {
                "id": entry.id,
                "event_date": entry.content.event_date,
                "title": entry.content.label,
                "obsolete": entry.obsolete,
                "replaced_by": entry.replaced_by,
                "relation": relations.name_from(step.link, step.via),
                "via": step.via,
                "depth": step.depth,
            }
        )
        if with_refs:
            entries[-1]["refs"] = shapes.refs(entry.content.refs)
    return {
        "ok": True,
        "entry_id": entry_id,
        "entries": entries,
        "has_more": related.has_more,
        "omitted_obsolete": related.omitted_obsolete,
    }


@mem4dev.route("GET", f"{API}/entries/versions", hourly=ROUTE_HOURLY)
def list_versions(scope: ReadScope, entry_id: Positive) -> Versions:
    """List every version of an entry, the current one first."""
    versions: list[VersionShape] = [
        {
            "version": version.number,
            "current": position == 0,
            "entry_text": version.content.text,
            "event_date": version.content.event_date,
            "tags": list(version.content.tags),
            "refs": shapes.refs(version.content.refs),
            "obsolete": version.content.marked_obsolete is not None,
            "replaced_by": version.content.marked_replaced_by,
            "edited_by": version.editor,
            "created_at": shapes.moment(version.written_at),
        }
        for position, version in enumerate(editing.versions(scope, entry_id))
    ]
    return {"ok": True, "entry_id": entry_id, "versions": versions}


@mem4dev.tool("List tags")
@mem4dev.route("GET", f"{API}/tags")
def list_tags(scope: ReadScope) -> TagCounts:
    """List a scope's tags and how many entries have each. Reuse one before you make a near twin of it."""
    return {"ok": True, "tags": [{"name": name, "count": count} for name, count in searching.tag_counts(scope)]}


@mem4dev.tool("Link to an attachment")
def get_attachment_download_url(scope: ReadScope, attachment_id: Positive) -> dict[str, object]:
    """Get a download link that works for five minutes. get_entry lists an entry's attachments."""
    file, url = attachments.download_link(scope, attachment_id)
    return {"ok": True, "url": url, "expires_in": attachments.LINK_SECONDS, "name": file.name, "size": file.size}
