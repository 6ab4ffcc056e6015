"""The users of the application whose memory a scope is."""

from starlette.responses import Response

from keepwell.access import OwnerScope, ReadScope
from keepwell.domain.entries import MAX_USER_LENGTH
from keepwell.operations.entries import users
from keepwell.web.page_request import PageRequest
from keepwell.web.routing import get, post

USERS = "/scopes/{scope_id}/users"
PAGE = 50


@get(USERS)
def users_page(visit: PageRequest, scope: ReadScope) -> Response:
    found = users.page(scope, PAGE + 1, (visit.page_number - 1) * PAGE, visit.query["q"].strip()[:MAX_USER_LENGTH])
    return visit.render("scope/users.html", scope=scope, users=found[:PAGE], has_more=len(found) > PAGE)


@post(USERS + "/forget", back=users_page)
def forget_user(visit: PageRequest, scope: OwnerScope) -> Response:
    count = users.forget(scope, visit.form["name"])
    notice = visit.gettext("The user is forgotten.") if count else visit.gettext("That user was forgotten already.")
    return visit.back_to(USERS.format(scope_id=scope.id), notice)
