"""What a browser finds at the addresses that serve programs: the portal, and a guide to each route."""

from starlette.requests import Request
from starlette.responses import Response

from keepwell.transport.path_prefix import path_of
from keepwell.transport.requests import url_of
from keepwell.transport.visitors import is_browsing
from keepwell.version import VERSION
from keepwell.web.guides import Call, directory_of
from keepwell.web.page_request import PageRequest
from keepwell.web.routing import get
from keepwell.web.views.signin import HOME


def _browsing(request: Request) -> bool:
    return is_browsing(request.headers)


def _wants_a_guide(request: Request) -> bool:
    """Some HTTP libraries accept HTML too. Those send a credential, or name what they are really after."""
    headers = request.headers
    if not is_browsing(headers) or "authorization" in headers:
        return False
    accepts_data = any(type in headers.get("accept", "") for type in ("application/json", "text/event-stream"))
    return not accepts_data and bool(directory_of(request).calls_at(path_of(request.scope)))


@get("/", public=True, only=_browsing)
def front_door(visit: PageRequest) -> Response:
    return visit.redirect(HOME) if visit.signed_in else portal(visit)


@get("/api", public=True, only=_browsing)
def portal(visit: PageRequest) -> Response:
    directory = directory_of(visit.request)
    return visit.render("portal/portal.html", directory=directory, version=VERSION, url=url_of(visit.request))


def render_guide(visit: PageRequest, calls: list[Call]) -> Response:
    registry = directory_of(visit.request).registry
    return visit.render("portal/guide.html", calls=calls, registry=registry, url=url_of(visit.request))


@get("/{path:path}", public=True, only=_wants_a_guide)
def guide(visit: PageRequest, path: str) -> Response:
    return render_guide(visit, directory_of(visit.request).calls_at(f"/{path}"))


@get("/view", public=True)
def viewer(visit: PageRequest) -> Response:
    """Where MemoryVault has its viewer."""
    return visit.redirect(HOME)


@get("/view.js", public=True, gives="file")
def viewer_script(visit: PageRequest) -> Response:
    """For a copy of that viewer's page which a browser has kept."""
    return Response(f'location.replace("{visit.runtime.settings.path_prefix}{HOME}");\n', media_type="text/javascript")
