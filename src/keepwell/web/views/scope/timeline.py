"""A scope's entries, the latest first or as a search ranks them."""

from typing import Any

from starlette.responses import HTMLResponse, Response

from keepwell.access import ReadScope
from keepwell.domain.curation.memories import split_tags
from keepwell.domain.entries import KINDS, Entry
from keepwell.domain.errors import InvalidError
from keepwell.domain.selection import Selection
from keepwell.domain.tags import clean_tags, tag_key
from keepwell.operations.curation import review
from keepwell.operations.history import reading
from keepwell.operations.retrieval import overview, searching
from keepwell.operations.retrieval.excerpts import excerpts
from keepwell.operations.retrieval.searching import Search
from keepwell.transport.requests import Json
from keepwell.web import matches, titles
from keepwell.web.forms import Fields, whole_number
from keepwell.web.page_request import NO_STORE, PageRequest
from keepwell.web.routing import get

PAGE = 20
EXCERPT_LENGTH = 260
OFFERED_TAGS = 30
FILTERS = ("tag", "date_from", "date_to", "author", "obsolete", "ref")


def _selection(scope: ReadScope, query: Fields) -> Selection:
    start, end = query.day("date_from"), query.day("date_to")
    if start and end and start > end:
        raise InvalidError("The first date is after the last.", "date_from")
    return Selection(
        tags=[tag_key(tag) for tag in clean_tags(query.all("tag"))],
        date_from=start,
        date_to=end,
        kind=query["kind"] if query["kind"] in KINDS else None,
        author_id=query.number("author") or None,
        among=searching.referring_to(scope, None, query["ref"]) if query["ref"].strip() else None,
        include_obsolete=bool(query["obsolete"]),
    )


def _results(visit: PageRequest, scope: ReadScope) -> dict[str, Any]:
    question = visit.query["q"].strip()
    filters = sum(bool(value) for name in FILTERS for value in visit.query.all(name))
    shown = {"scope": scope, "question": question, "filters": filters}
    try:
        selection, offset = _selection(scope, visit.query), (visit.page_number - 1) * PAGE
        search = Search(
            question=question,
            selection=selection,
            tiers="all",
            limit=PAGE,
            offset=offset,
            as_you_type=True,
            matches_first=True,
        )
        found = searching.find(scope, search)
    except InvalidError as error:
        return shown | {"found": None, "problem": visit.language.explain(error)}
    shown["kinds"] = {} if question else overview.kinds(scope, selection)
    return shown | {
        "found": found,
        "left_out": searching.left_out_as_obsolete(scope, search, found),
        "has_archive": not found.results and bool(review.archived(scope, 1, 0)),
        "has_history": not found.results and bool(reading.latest(scope, 1)),
        "excerpts": excerpts(scope, found, question, EXCERPT_LENGTH),
        "position_in": matches.position_in,
        **reading.sharing(scope, found.records.values())._asdict(),
    }


@get("/scopes/{scope_id}")
def timeline(visit: PageRequest, scope: ReadScope) -> Response:
    """Show the page. With `seen`, send only the results, and those only if the scope has changed since that change."""
    if "seen" in visit.query:
        if visit.query["seen"] == str(scope.info.counter):
            return Response(status_code=204, headers=NO_STORE)
        return HTMLResponse(visit.fragment("scope/results.html", **_results(visit, scope)), headers=NO_STORE)
    chosen = {tag_key(tag): tag for tag in split_tags(",".join(visit.query.all("tag")))}
    facets = overview.facets(scope)
    common = {tag_key(tag): tag for tag in facets.tags[:OFFERED_TAGS]}
    tags = [(tag, key in chosen) for key, tag in (common | chosen).items()]
    return visit.render(
        "scope/timeline.html", tags=tags, authors=facets.authors, filter_names=FILTERS, **_results(visit, scope)
    )


@get("/scopes/{scope_id}/suggestions", gives="data")
def suggestions(visit: PageRequest, scope: ReadScope) -> Response:
    """Offer entries for a field that names one. The entry with a typed number comes first."""
    typed = visit.query["q"].strip()
    numbered = searching.get_entries(scope, [whole_number(typed.removeprefix("#"))])
    search = Search(question=typed, selection=Selection(include_obsolete=True), limit=8, as_you_type=True)
    found = numbered | {entry.id: entry for entry, _ in searching.find(scope, search).results}
    listed = [(id, titles.plain(entry.content.label), _standing(visit, entry)) for id, entry in found.items()]
    return Json(listed, 200, NO_STORE)


def _standing(visit: PageRequest, entry: Entry) -> str:
    """Return what a list must say of an entry that no longer holds, or may not."""
    if entry.archived_at:
        return visit.gettext("Archived")
    if entry.obsolete:
        return visit.gettext("Obsolete")
    return visit.gettext("May be out of date") if entry.warning else ""


@get("/scopes/{scope_id}/tags/suggestions", gives="data")
def tag_suggestions(visit: PageRequest, scope: ReadScope) -> Response:
    return Json(overview.tags_like(scope, visit.query["q"], OFFERED_TAGS), 200, NO_STORE)
