"""How assistants and scripts get in: the Connect page, API keys and connected apps."""

from starlette.responses import Response

from keepwell.domain import oauth
from keepwell.formats.assistant_settings import ASSISTANTS, HttpServer, snippet
from keepwell.operations import keys
from keepwell.transport.requests import url_of
from keepwell.web.grants import grant_from
from keepwell.web.routing import get, post
from keepwell.web.visit import Visit


@get("/connect")
def connect(visit: Visit) -> Response:
    url = url_of(visit.request)
    snippets = {name: snippet(name, HttpServer(f"{url}/mcp")).strip() for name in ASSISTANTS}
    return visit.render("connect.html", url=url, snippets=snippets)


@get("/api-keys")
def keys_page(visit: Visit) -> Response:
    return visit.render("keys.html", keys=keys.active(visit.caller, "key"))


@post("/api-keys", back=keys_page)
def create_key(visit: Visit) -> Response:
    secret = keys.create_key(visit.caller, visit.form["name"], grant_from(visit.form))
    return visit.render("keys.html", keys=keys.active(visit.caller, "key"), secret=secret)


@post("/api-keys/{uuid}/revoke")
def revoke_key(visit: Visit, uuid: str) -> Response:
    keys.revoke(visit.caller, ["key"], uuid)
    return visit.redirect("/api-keys", visit.gettext("The key no longer works."))


@get("/apps")
def apps_page(visit: Visit) -> Response:
    apps = [(app, oauth.destination(app.redirect_uri or "")) for app in keys.active(visit.caller, "oauth")]
    return visit.render("apps.html", apps=apps)


@post("/apps/{uuid}/revoke")
def revoke_app(visit: Visit, uuid: str) -> Response:
    keys.revoke(visit.caller, ["oauth"], uuid)
    return visit.redirect("/apps", visit.gettext("The app is disconnected."))
