"""Reading, listing and searching entries."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from keepwell.access import ReadScope
from keepwell.dialects.native import shapes
from keepwell.dialects.native.dialect import API, native
from keepwell.dialects.native.history import RecordHit, record_hits
from keepwell.dialects.native.inputs import Kind, Limit, Today, User, Where
from keepwell.dialects.native.shapes import EXCERPT_LENGTH, EntryShape, LaterShape
from keepwell.domain.errors import InvalidError
from keepwell.domain.retrieval import Verdict
from keepwell.domain.selection import Selection
from keepwell.domain.tags import tag_key
from keepwell.operations.assist import hook_context
from keepwell.operations.retrieval import searching
from keepwell.operations.retrieval.excerpts import Excerpt, excerpts
from keepwell.operations.retrieval.searching import DEFAULT_CANDIDATES, Search
from keepwell.operations.retrieval.where import conditions
from keepwell.transport.actions.arguments import Day, NumberAsText, Positive, Tags, Text


class LinkedTitles(TypedDict):
    entry: EntryShape
    titles: dict[str, str]  # of the entries that it is linked to


class Page(TypedDict):
    entries: list[EntryShape]
    next_cursor: str | None


class HitShape(EntryShape):
    score: float | None  # None without a question
    excerpt: str  # the passage that matched
    heading: str | None  # of the section that the passage is in
    related: bool  # it is merely related to the question
    maybe_replaced_by: int | None  # a later entry that answers the question too, and is listed before it
    later: LaterShape | None


class Hits(TypedDict):
    verdict: Verdict
    hits: list[HitShape]
    history: NotRequired[list[RecordHit]]  # the exchanges and commits among the results, if they were asked for
    order: NotRequired[list[int]]  # then the ids of both lists, the best first
    has_more: bool
    total_matches: int  # related entries included
    total_related: int
    omitted_obsolete: int
    truncated: bool  # more entries might have matched than were looked at
    searched_for: NotRequired[str]  # the question with its spelling corrected
    notice: NotRequired[str]
    preferences: NotRequired[list[HitShape]]  # the matches in your personal scope, if they were asked for
    personal_scope_id: NotRequired[int]


@native.route("GET", API + "/entries/{entry_id}")
def read_entry(scope: ReadScope, entry_id: Positive) -> LinkedTitles:
    """Read one entry whole, with the titles of the entries that it is linked to."""
    (entry,) = shapes.entries(scope, [searching.get_entry(scope, entry_id)])
    others = searching.get_entries(scope, [link["entry_id"] for link in entry["links"]])
    return {"entry": entry, "titles": {str(id): other.content.label for id, other in others.items()}}


@native.route("GET", f"{API}/entries")
def page_entries(
    scope: ReadScope,
    user: User | None = None,
    tags: Tags | None = None,
    where: Where | None = None,
    kind: Kind | None = None,
    date_from: Day | None = None,
    date_to: Day | None = None,
    include_obsolete: bool = False,
    limit: Limit = 100,
    cursor: Annotated[Text, NumberAsText, Field(description="The `next_cursor` of the page before.")] = "",
) -> Page:
    """List entries, the last saved first. Writes between two pages never repeat an entry or hide one."""
    scope = scope.of_user(user)
    if cursor and not (cursor.isdecimal() and len(cursor) < 16):
        raise InvalidError("is not the `next_cursor` of a page", "cursor")
    selection = Selection(
        tags=list(map(tag_key, tags or ())),
        where=conditions(scope, where),
        kind=kind,
        date_from=date_from,
        date_to=date_to,
        include_obsolete=include_obsolete,
    )
    found = searching.page_after(scope, selection, limit + 1, int(cursor or 0))
    return {
        "entries": shapes.entries(scope, found[:limit]),
        "next_cursor": str(found[-2].id) if found[limit:] else None,
    }


def _hits(scope: ReadScope, shown: Sequence[Excerpt]) -> list[HitShape]:
    return [
        HitShape(
            **entry,
            score=each.hit and round(each.hit.score, 6),
            excerpt=each.passage.text,
            heading=each.heading,
            related=each.is_related,
            maybe_replaced_by=each.hit and each.hit.maybe_replaced_by,
            later=shapes.later(each),
        )
        for each, entry in zip(shown, shapes.entries(scope, [each.entry for each in shown]), strict=True)
    ]


@native.route("POST", f"{API}/search")
def search_entries(
    scope: ReadScope,
    question: Annotated[Text, NumberAsText, Field(description="Plain words. Without any, the latest are listed.")] = "",
    user: User | None = None,
    tags: Tags | None = None,
    where: Where | None = None,
    kind: Kind | None = None,
    date_from: Day | None = None,
    date_to: Day | None = None,
    as_of: Annotated[Day | None, Field(description="Answer with what was known and current on this day.")] = None,
    ref: Annotated[
        Text, NumberAsText, Field(description="Only entries that refer to this path, commit or issue.")
    ] = "",
    include_obsolete: bool = False,
    limit: Limit = 10,
    preferences: Annotated[bool, Field(description="Also give the clear matches in your personal scope.")] = False,
    history: Annotated[bool, Field(description="Rank exchanges and commits together with the entries.")] = False,
    today: Today = None,
) -> Hits:
    """Search by meaning, words and dates, the best match first. The verdict says whether any hit answers. Hits that
    are merely `related` come last, and with the verdict `nothing` there are no hits.
    """
    scope = scope.of_user(user)
    selection = Selection(
        tags=list(map(tag_key, tags or ())),
        where=conditions(scope, where),
        kind=kind,
        date_from=date_from,
        date_to=date_to,
        as_of=as_of,
        among=searching.referring_to(scope, None, ref) if ref.strip() else None,
        include_obsolete=include_obsolete,
    )
    candidates = max(limit, DEFAULT_CANDIDATES)
    search = Search(question=question, selection=selection, limit=limit, candidates=candidates, today=today)
    found = searching.find(scope, replace(search, tiers="all" if history else "entries", matches_first=True))
    shown = excerpts(scope, found, question, EXCERPT_LENGTH, marked=False)
    answer: Hits = {
        "verdict": found.verdict,
        "hits": _hits(scope, [each for each in shown if not each.record]),
        "has_more": found.has_more,
        "total_matches": found.total_matches,
        "total_related": found.total_related,
        "omitted_obsolete": found.omitted_obsolete,
        "truncated": found.truncated,
    }
    if history:
        answer["history"], answer["order"] = record_hits(scope, shown), [each.entry.id for each in shown]
    if preferences and not user and (personal := hook_context.personal_beside(scope)):
        answer["personal_scope_id"] = personal.id
        answer["preferences"] = _hits(personal, hook_context.preferences(personal, question, EXCERPT_LENGTH))
    if found.corrected:
        answer["searched_for"] = found.corrected
    if found.notice:
        answer["notice"] = found.notice
    return answer
