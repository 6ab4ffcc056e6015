"""The question that a browser tab asks before it keeps a text any longer: has what it quotes been erased?"""

from collections.abc import Iterable

from starlette.responses import Response

from keepwell.access import ReadScope
from keepwell.domain.entries import Entry
from keepwell.domain.errors import ForbiddenError, NotFoundError
from keepwell.operations.history import reading
from keepwell.operations.retrieval import searching
from keepwell.web.forms import Fields, fingerprint, whole_number
from keepwell.web.page_request import NO_STORE, PageRequest
from keepwell.web.routing import get

MAX_ENTRIES = 20


def state_of(entries: Iterable[Entry]) -> str:
    """Return a fingerprint that changes when one of the entries is edited, retired or removed."""
    return fingerprint(repr(sorted((each.id, each.version, each.obsolete, each.archived_at) for each in entries)))


def _is_gone(scope: ReadScope, asked: Fields) -> bool:
    ids = [whole_number(id) for id in asked.all("entry")[:MAX_ENTRIES]]
    records = {whole_number(id) for id in asked.all("record")[:MAX_ENTRIES]}
    if records and len(reading.by_ids(scope, records)) < len(records):
        return True
    if "state" in asked:
        return state_of(searching.get_entries(scope, ids).values()) != asked["state"]
    return len(searching.get_entries(scope, ids, trashed_too=True)) < len(ids)


@get("/drafts/source", gives="data")
def source(visit: PageRequest) -> Response:
    """Answer 410 if the `scope`, the `entry` or the `record` of history that a draft began with is gone for good.

    A draft is a person's own words, so it outlasts the trash and their membership. An answer of Ask is not: it gives
    the `state` of its entries, and ends with any change to them.
    """
    try:
        is_gone = "scope" in visit.query and _is_gone(visit.caller.scope(visit.query.number("scope")), visit.query)
    except NotFoundError:
        is_gone = True
    except ForbiddenError:
        is_gone = "state" in visit.query
    return Response(status_code=410 if is_gone else 204, headers=NO_STORE)
