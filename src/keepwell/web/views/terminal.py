"""Where a person approves the terminal that `keepwell login` is signing in."""

from starlette.responses import Response

from keepwell.operations.identity import terminals
from keepwell.web.page_request import PageRequest
from keepwell.web.routing import get, post


def _code_form(visit: PageRequest) -> Response:
    return visit.render("signin/terminal.html")


@get("/terminal", back=_code_form)
def terminal_page(visit: PageRequest) -> Response:
    if not visit.query["code"]:
        return _code_form(visit)
    return visit.render("signin/terminal.html", asked=terminals.waiting(visit.caller, visit.query["code"]))


@post("/terminal", back=_code_form)
def decide(visit: PageRequest) -> Response:
    terminals.decide(visit.caller, visit.form["code"], allow=(allow := visit.form["decision"] == "allow"))
    said = (
        visit.gettext("The terminal is signed in. You can go back to it.")
        if allow
        else visit.gettext("The terminal was not let in.")
    )
    return visit.redirect("/scopes", said)
