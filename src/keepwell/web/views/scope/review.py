"""The Review page: proposals, and what is out of date, in conflict, doubled or fading. One click settles each."""

from collections.abc import Iterable

from starlette.responses import Response

from keepwell.access import ReadScope, WriteScope
from keepwell.domain.text import checked
from keepwell.operations.curation import review
from keepwell.operations.entries import attachments, code_anchors
from keepwell.operations.history import proposals
from keepwell.operations.retrieval.excerpts import body_of
from keepwell.web.diffs import contrast
from keepwell.web.forms import whole_number
from keepwell.web.page_request import PageRequest
from keepwell.web.routing import get, post

REVIEW = "/scopes/{scope_id}/review"
SHOWN = 5  # of each sort
ARCHIVE_PAGE = 50


@get(REVIEW)
def review_page(visit: PageRequest, scope: ReadScope) -> Response:
    found = review.findings(scope, SHOWN + 1, about=visit.query.number("entry"))
    waiting = [] if scope.user else proposals.waiting(scope, SHOWN + 1)
    return visit.render(
        "scope/review.html", scope=scope, found=found, proposals=waiting, shown=SHOWN, contrast=contrast, body=body_of
    )


def _numbers(visit: PageRequest, name: str) -> list[int]:
    return [whole_number(number) for number in visit.form[name].split()]


def _finding(visit: PageRequest) -> tuple[list[int], list[int]]:
    """Return the entries that a button is about, and the versions of them that its page showed."""
    return _numbers(visit, "entries"), _numbers(visit, "versions")


def _settled(visit: PageRequest, scope: ReadScope, notice: str, warnings: Iterable[str] = ()) -> Response:
    return visit.back_to(REVIEW.format(scope_id=scope.id), notice, warnings)


@post(REVIEW + "/proposals/{proposal_id}/accept", back=review_page, long_fields=("text",))
def accept(visit: PageRequest, scope: WriteScope, proposal_id: int) -> Response:
    saved = proposals.accept(scope, proposal_id, checked(visit.form["text"], "text", required="text" in visit.form))
    return _settled(visit, scope, visit.gettext("Saved as entry %(id)s.", id=saved.id), saved.warnings)


@post(REVIEW + "/proposals/{proposal_id}/dismiss", back=review_page)
def dismiss(visit: PageRequest, scope: WriteScope, proposal_id: int) -> Response:
    proposals.dismiss(scope, proposal_id)
    return _settled(visit, scope, visit.gettext("Dismissed. The same words are not proposed again."))


@post(REVIEW + "/confirm", back=review_page)
def confirm(visit: PageRequest, scope: WriteScope) -> Response:
    code_anchors.confirm(scope, visit.form.number("entry"))
    return _settled(visit, scope, visit.gettext("Confirmed as still true."))


@post(REVIEW + "/prefer", back=review_page)
def prefer(visit: PageRequest, scope: WriteScope) -> Response:
    review.prefer(scope, *_finding(visit))
    return _settled(visit, scope, visit.gettext("Settled. The other entry is obsolete now."))


@post(REVIEW + "/apart", back=review_page)
def keep_apart(visit: PageRequest, scope: WriteScope) -> Response:
    review.keep_apart(scope, *_finding(visit))
    return _settled(visit, scope, visit.gettext("They stay as they are."))


@post(REVIEW + "/reopen", back=review_page)
def reopen(visit: PageRequest, scope: WriteScope) -> Response:
    review.reopen(scope, visit.form.number("entry"), visit.form.number("other"))
    return _settled(visit, scope, visit.gettext("They are up for review again."))


@post(REVIEW + "/merge", back=review_page)
def merge(visit: PageRequest, scope: WriteScope) -> Response:
    ids, versions = _finding(visit)
    review.merge(scope, ids, versions)
    if any(attachments.attachments_of(scope, id) for id in ids[1:]):
        notice = visit.gettext(
            "Merged. The copies are archived, with the files that the entry had already or had no room for."
        )
        return _settled(visit, scope, notice)
    return _settled(visit, scope, visit.gettext("Merged. The copies are archived."))


@post(REVIEW + "/keep", back=review_page)
def keep(visit: PageRequest, scope: WriteScope) -> Response:
    review.keep(scope, visit.form.number("entry"))
    return _settled(visit, scope, visit.gettext("Kept, with higher scores."))


@post(REVIEW + "/archive", back=review_page)
def archive(visit: PageRequest, scope: WriteScope) -> Response:
    review.archive(scope, visit.form.number("entry"))
    return _settled(visit, scope, visit.gettext("Archived. It is left out of lists and searches."))


@get("/scopes/{scope_id}/archived")
def archived_page(visit: PageRequest, scope: ReadScope) -> Response:
    found = review.archived(scope, ARCHIVE_PAGE + 1, (visit.page_number - 1) * ARCHIVE_PAGE)
    page = {"entries": found[:ARCHIVE_PAGE], "has_more": len(found) > ARCHIVE_PAGE}
    return visit.render("data/archived.html", scope=scope, **page)
