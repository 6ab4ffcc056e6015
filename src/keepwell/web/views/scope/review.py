"""The Review page: what is out of date, in conflict, doubled or fading, each settled with one click."""

from starlette.responses import Response

from keepwell.access import ReadScope, WriteScope
from keepwell.operations.curation import review
from keepwell.operations.entries import code_anchors
from keepwell.web.forms import whole_number
from keepwell.web.page_request import Visit
from keepwell.web.routing import get, post

REVIEW = "/scopes/{scope_id}/review"
SHOWN = 5  # of each sort
ARCHIVE_PAGE = 50


@get(REVIEW)
def review_page(visit: Visit, scope: ReadScope) -> Response:
    return visit.render("scope/review.html", scope=scope, found=review.findings(scope, SHOWN + 1), shown=SHOWN)


def _entries(visit: Visit) -> list[int]:
    return [whole_number(id) for id in visit.form["entries"].split()]


def _settled(visit: Visit, scope: ReadScope, notice: str) -> Response:
    return visit.redirect(REVIEW.format(scope_id=scope.id), notice)


@post(REVIEW + "/confirm", back=review_page)
def confirm(visit: Visit, scope: WriteScope) -> Response:
    code_anchors.confirm(scope, visit.form.number("entry"))
    return _settled(visit, scope, visit.gettext("Confirmed as still true."))


@post(REVIEW + "/prefer", back=review_page)
def prefer(visit: Visit, scope: WriteScope) -> Response:
    review.prefer(scope, _entries(visit))
    return _settled(visit, scope, visit.gettext("Settled. The other entry is obsolete now."))


@post(REVIEW + "/apart", back=review_page)
def keep_apart(visit: Visit, scope: WriteScope) -> Response:
    review.keep_apart(scope, _entries(visit))
    return _settled(visit, scope, visit.gettext("They stay as they are."))


@post(REVIEW + "/merge", back=review_page)
def merge(visit: Visit, scope: WriteScope) -> Response:
    review.merge(scope, _entries(visit))
    return _settled(visit, scope, visit.gettext("Merged. The copies are archived."))


@post(REVIEW + "/keep", back=review_page)
def keep(visit: Visit, scope: WriteScope) -> Response:
    review.keep(scope, visit.form.number("entry"))
    return _settled(visit, scope, visit.gettext("Kept, with higher scores."))


@post(REVIEW + "/archive", back=review_page)
def archive(visit: Visit, scope: WriteScope) -> Response:
    review.archive(scope, visit.form.number("entry"))
    return _settled(visit, scope, visit.gettext("Archived. It is left out of lists and searches."))


@get("/scopes/{scope_id}/archived")
def archived_page(visit: Visit, scope: ReadScope) -> Response:
    found = review.archived(scope, ARCHIVE_PAGE + 1, (visit.page_number - 1) * ARCHIVE_PAGE)
    page = {"entries": found[:ARCHIVE_PAGE], "has_more": len(found) > ARCHIVE_PAGE}
    return visit.render("data/archived.html", scope=scope, **page)
