"""How assistants and scripts get in: the Connect page, API keys and connected apps."""

from starlette.responses import Response

from keepwell.assistants import ASSISTANTS
from keepwell.assistants.base import HttpServer
from keepwell.assistants.settings import snippet
from keepwell.domain.identity import oauth
from keepwell.operations.identity import credentials, scopes
from keepwell.transport.requests import url_of
from keepwell.web.grants import grant_from
from keepwell.web.page_request import PageRequest
from keepwell.web.routing import get, post


def _is_private(visit: PageRequest) -> bool:
    """A background server changes its port, and takes no key or app."""
    return bool(visit.runtime.local and visit.runtime.local.background)


@get("/connect")
def connect(visit: PageRequest) -> Response:
    url = url_of(visit.request)
    snippets = {name: snippet(each, HttpServer(f"{url}/mcp")).strip() for name, each in ASSISTANTS.items()}
    return visit.render("connect.html", url=url, snippets=snippets, private=_is_private(visit))


@get("/api-keys")
def keys_page(visit: PageRequest) -> Response:
    return _keys(visit)


def _keys(visit: PageRequest, **shown: str) -> Response:
    keys = [key for key in credentials.issued(visit.caller, "key") if not key.revoked_at]
    shared = scopes.shared_scope_ids(visit.caller)
    return visit.render("keys.html", keys=keys, shared=shared, private=_is_private(visit), **shown)


@post("/api-keys", back=keys_page)
def create_key(visit: PageRequest) -> Response:
    days = visit.form.number("expires") if visit.form["expires"] else None
    secret = credentials.create_key(visit.caller, visit.form["name"], grant_from(visit.form), days)
    return _keys(visit, secret=secret)


@post("/api-keys/{uuid}/revoke")
def revoke_key(visit: PageRequest, uuid: str) -> Response:
    credentials.revoke(visit.caller, ["key"], uuid)
    return visit.redirect("/api-keys", visit.gettext("The key no longer works."))


@get("/apps")
def apps_page(visit: PageRequest) -> Response:
    apps = [(app, oauth.destination(app.redirect_uri or "")) for app in credentials.active(visit.caller, "oauth")]
    return visit.render("apps.html", apps=apps, shared=scopes.shared_scope_ids(visit.caller))


@post("/apps/{uuid}/revoke")
def revoke_app(visit: PageRequest, uuid: str) -> Response:
    credentials.revoke(visit.caller, ["oauth"], uuid)
    return visit.redirect("/apps", visit.gettext("The app is disconnected."))
