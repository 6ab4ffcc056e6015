"""The operator's page: accounts, their plans, and ending their access."""

from typing import Any

from starlette.responses import Response

from keepwell.domain.identity.accounts import User
from keepwell.domain.messages import Message
from keepwell.operations.identity import administration
from keepwell.web.page_request import PageRequest
from keepwell.web.routing import get, post

PAGE = 50


def _page(visit: PageRequest, **context: Any) -> Response:
    found = administration.list_users(visit.caller, visit.query["q"], PAGE + 1, (visit.page_number - 1) * PAGE)
    listed = [(user, _stored(user)) for user in found[:PAGE]]
    return visit.render("operator.html", accounts=listed, has_more=len(found) > PAGE, **context)


def _stored(user: User) -> dict[str, str]:
    return {"plan": user.plan, "operator": "on" * user.operator}


@get("/operator")
def operator_page(visit: PageRequest) -> Response:
    return _page(visit)


@post("/operator", back=operator_page)
def add_user(visit: PageRequest) -> Response:
    link = administration.add_user(visit.caller, visit.form["email"], visit.form["name"])
    return _page(visit, link=link, link_for=visit.form["email"])


@post("/operator/users/{user_id}", back=operator_page)
def configure_user(visit: PageRequest, user_id: int) -> Response:
    stored = _stored(administration.account(visit.caller, user_id))
    chosen = stored | visit.changes_to(stored)
    administration.configure_user(visit.caller, user_id, chosen["plan"], bool(chosen["operator"]))
    return visit.back_to("/operator", visit.gettext("Saved."))


@post("/operator/users/{user_id}/password", back=operator_page)
def password_link(visit: PageRequest, user_id: int) -> Response:
    user, link = administration.password_link(visit.caller, user_id)
    return _page(visit, link=link, link_for=user.email)


@post("/operator/users/{user_id}/disable", back=operator_page)
def disable_user(visit: PageRequest, user_id: int) -> Response:
    administration.set_disabled(visit.caller, user_id, True)
    return visit.back_to(
        "/operator", visit.gettext("The account is disabled. Its sign-ins, keys, apps and watches have stopped.")
    )


@post("/operator/users/{user_id}/enable", back=operator_page)
def enable_user(visit: PageRequest, user_id: int) -> Response:
    administration.set_disabled(visit.caller, user_id, False)
    return visit.back_to("/operator", visit.gettext("The account works again."))


@post("/operator/users/{user_id}/remove", back=operator_page)
def remove_user(visit: PageRequest, user_id: int) -> Response:
    heirs = administration.remove_user(visit.caller, user_id)
    passed_on = [
        Message("{email} now owns the scope {scope}.", email=heir, scope=scope) for scope, heir in heirs.items()
    ]
    return visit.back_to("/operator", visit.gettext("The account and its private data are erased."), passed_on)
