"""/authorize: where a person signs in, and decides what an app may do."""

from urllib.parse import urlencode

from starlette.responses import Response

from keepwell.domain.errors import InvalidError, KeepwellError, TakenError
from keepwell.domain.identity import oauth
from keepwell.domain.identity.accounts import User
from keepwell.domain.identity.oauth import Authorization
from keepwell.operations.identity import oauth_clients, sessions
from keepwell.transport.oauth import authorizing, replies
from keepwell.transport.origin_checks import POLICY_WITHOUT_FORM_ACTION
from keepwell.transport.visitors import is_browsing
from keepwell.web import guides
from keepwell.web.grants import grant_from
from keepwell.web.page_request import PageRequest
from keepwell.web.routing import get, post
from keepwell.web.views.portal import render_guide


def _parameters(visit: PageRequest) -> dict[str, str]:
    return {name: value for name in authorizing.PARAMETERS if (value := visit.form[name] or visit.query[name])}


@get("/authorize", public=True)
def consent_page(visit: PageRequest) -> Response:
    parameters = _parameters(visit)
    try:
        asked = authorizing.read(visit.request, parameters)
    except KeepwellError as error:
        if not is_browsing(visit.request.headers):
            return replies.refused(visit.request, error)
        if not parameters:
            return render_guide(visit, [guides.AUTHORIZE])
        raise InvalidError("The app sent a request that cannot be used: {reason}", reason=error.message) from None
    response = visit.render(
        "oauth/consent.html" if visit.signed_in else "oauth/login.html",
        asked=asked,
        destination=oauth.destination(asked.redirect_uri),
        parameters=parameters,
        here=f"/authorize?{urlencode(parameters)}",
    )
    # Chromium applies `form-action` to every redirect that follows the form. A callback may send the browser on to
    # any site, or to any app's own scheme such as `claude:`, and no list of sources can allow all of those.
    response.headers["Content-Security-Policy"] = POLICY_WITHOUT_FORM_ACTION
    return response


@post("/authorize", public=True, back=consent_page)
def decide(visit: PageRequest) -> Response:
    form, parameters = visit.form, _parameters(visit)
    asked = authorizing.read(visit.request, parameters)
    if form["decision"] == "deny":
        return _answer(visit, asked, error="access_denied")
    if form["decision"] == "allow" and visit.signed_in:
        return _answer(
            visit,
            asked,
            code=oauth_clients.approve(visit.runtime, visit.caller.user, asked, grant_from(form), visit.caller),
        )
    if form["decision"]:  # their sign-in ended while the page was open
        return visit.redirect(f"/authorize?{urlencode(parameters)}")
    if form["then"] == "consent":
        return visit.sign_in(_identify(visit), f"/authorize?{urlencode(parameters)}")
    return _approve_at_once(visit, asked)


def _answer(visit: PageRequest, asked: Authorization, **result: str) -> Response:
    return visit.redirect(authorizing.callback(visit.request, asked, _parameters(visit).get("state", ""), **result))


def _identify(visit: PageRequest) -> User:
    form, credentials = visit.form, (visit.runtime, visit.network_address, visit.form["email"], visit.form["password"])
    if form["auth_mode"] != "signup":
        return sessions.identify(*credentials)
    try:
        return sessions.sign_up(*credentials, personal_scope=form["brain_name"].strip() or "Personal")
    except TakenError:
        raise TakenError("Account already exists.", "email") from None


def _approve_at_once(visit: PageRequest, asked: Authorization) -> Response:
    """MemoryVault's form: giving the password, or AUTH_SECRET, is the consent to what the app asked for."""
    if visit.form["auth_mode"] == "token":
        caller = sessions.identify_by_auth_secret(visit.runtime, visit.network_address, visit.form["legacy_token"])
        code = oauth_clients.approve_as_asked(visit.runtime, caller.user, asked, caller.default_scope().id)
    else:
        code = oauth_clients.approve_as_asked(visit.runtime, _identify(visit), asked)
    response = _answer(visit, asked, code=code)
    response.status_code = 302
    return response
