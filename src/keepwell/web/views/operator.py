"""The operator's page: accounts and their plans."""

from typing import Any

from starlette.responses import Response

from keepwell.operations import operating
from keepwell.web.routing import get, post
from keepwell.web.visit import Visit

PAGE = 50


def _page(visit: Visit, **context: Any) -> Response:
    found = operating.list_users(visit.caller, visit.query["q"], PAGE + 1, (visit.page_number - 1) * PAGE)
    return visit.render("operator.html", accounts=found[:PAGE], has_more=len(found) > PAGE, **context)


@get("/operator")
def operator_page(visit: Visit) -> Response:
    return _page(visit)


@post("/operator", back=operator_page)
def add_user(visit: Visit) -> Response:
    link = operating.add_user(visit.caller, visit.form["email"], visit.form["name"])
    return _page(visit, link=link, link_for=visit.form["email"])


@post("/operator/users/{user_id}", back=operator_page)
def configure_user(visit: Visit, user_id: int) -> Response:
    operating.configure_user(visit.caller, user_id, visit.form["plan"], "operator" in visit.form)
    return visit.redirect("/operator", visit.gettext("Saved."))


@post("/operator/users/{user_id}/password", back=operator_page)
def password_link(visit: Visit, user_id: int) -> Response:
    user, link = operating.password_link(visit.caller, user_id)
    return _page(visit, link=link, link_for=user.email)
