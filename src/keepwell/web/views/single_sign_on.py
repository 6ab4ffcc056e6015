"""The way to the sign-on provider, and back."""

from starlette.responses import RedirectResponse, Response

from keepwell.domain.identity.accounts import User
from keepwell.operations.identity import profiles, single_sign_on
from keepwell.transport import cookies
from keepwell.transport.requests import url_of
from keepwell.web.page_request import NO_STORE, PageRequest
from keepwell.web.routing import get, post
from keepwell.web.views.account import account
from keepwell.web.views.signin import next_page

CALLBACK = "/sso/callback"


def _cookie(state: str) -> str:
    """Each attempt has a cookie of its own, so that two tabs can sign in at once."""
    return f"sso_{state[:8]}"


def _to_provider(visit: PageRequest, next: str, link: User | None = None) -> Response:
    callback, afresh = url_of(visit.request) + CALLBACK, visit.signed_in is not None
    started = single_sign_on.start(visit.runtime, visit.network_address, callback, next, afresh=afresh, link=link)
    response = RedirectResponse(started.url, 303, NO_STORE)
    cookies.put(
        response, visit.runtime.settings, _cookie(started.state), started.sealed, single_sign_on.ATTEMPT_SECONDS
    )
    return response


@get("/sso", public=True)
def start(visit: PageRequest) -> Response:
    return _to_provider(visit, next_page(visit))


@post("/account/sso", back=account)
def link(visit: PageRequest) -> Response:
    profiles.confirm(visit.caller, visit.network_address, visit.form["password"])
    return _to_provider(visit, "/account", visit.caller.user)


@get(CALLBACK, public=True)
def finish(visit: PageRequest) -> Response:
    answer = {name: visit.query[name] for name in ("state", "code", "iss", "error")}
    sealed = visit.request.cookies.get(cookie := _cookie(answer["state"]), "")
    finished = single_sign_on.finish(
        visit.runtime, visit.network_address, sealed, answer, visit.signed_in, language=visit.language.code
    )
    notice = None
    if finished.was_taken_over:
        notice = visit.gettext(
            "This address was never confirmed, so the account's earlier password, keys and apps no longer work."
        )
    response = visit.sign_in(finished.user, finished.next, "single sign-on", notice)
    cookies.put(response, visit.runtime.settings, cookie, "", 0)
    return response
