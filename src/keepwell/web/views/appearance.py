"""Choosing a theme."""

from starlette.responses import Response

from keepwell.domain.dates import DAY
from keepwell.transport import cookies
from keepwell.web import themes
from keepwell.web.page_request import PageRequest
from keepwell.web.routing import get, post
from keepwell.web.themes import Look


@get("/appearance")
def appearance(visit: PageRequest) -> Response:
    return visit.render("appearance.html")


@post("/appearance")
def choose(visit: PageRequest) -> Response:
    look = Look.of(f"{visit.form['theme'] or visit.look.theme}.{visit.form['mode'] or visit.look.mode}")
    response = Response(status_code=204) if "quietly" in visit.form else visit.redirect("/appearance")
    cookies.put(response, visit.runtime.settings, themes.COOKIE, str(look), 400 * DAY)  # the most that browsers allow
    return response
