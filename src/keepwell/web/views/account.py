"""A person's own account: profile, password, sign-ins and plan."""

from urllib.parse import urlencode

from starlette.responses import Response

from keepwell.domain.dates import time_zones
from keepwell.operations.core import quotas
from keepwell.operations.identity import addresses, credentials, profiles, single_sign_on
from keepwell.transport.origin_checks import POLICY_WITHOUT_FORM_ACTION
from keepwell.web import languages, letters
from keepwell.web.page_request import PageRequest
from keepwell.web.routing import get, post


@get("/account")
def account(visit: PageRequest) -> Response:
    names = [(code, languages.language(code).name) for code in languages.CODES]
    sign_ins = credentials.active(visit.caller, "signin")
    standing = profiles.standing_access(visit.runtime, visit.caller.user)
    choices = {"languages": names, "zones": time_zones().values()}
    response = visit.render(
        "account.html",
        stored=_profile(visit),
        sign_ins=sign_ins,
        standing=standing,
        has_password=profiles.has_password(visit.caller),
        is_recent=profiles.signed_in_recently(visit.caller),
        is_linked=(is_linked := single_sign_on.is_linked(visit.caller)),
        **choices,
    )
    if visit.runtime.settings.oidc_issuer and not is_linked:  # The form that links the account leads to the provider.
        response.headers["Content-Security-Policy"] = POLICY_WITHOUT_FORM_ACTION
    return response


def _profile(visit: PageRequest) -> dict[str, str]:
    return {name: getattr(visit.caller.user, name) for name in ("name", "time_zone", "language")}


@post("/account", back=account)
def set_profile(visit: PageRequest) -> Response:
    chosen = _profile(visit) | visit.changes_to(_profile(visit))
    language = languages.language(chosen["language"])
    profiles.set_profile(visit.caller, chosen["name"], chosen["time_zone"], language.code)
    return visit.redirect("/account", language.gettext("Saved."))


@post("/account/email", back=account)
def change_email(visit: PageRequest) -> Response:
    by_mail = profiles.change_email(visit.caller, visit.network_address, visit.form["password"], visit.form["email"])
    return visit.redirect("/account", visit.gettext("A link is on its way.") if by_mail else visit.gettext("Saved."))


@post("/account/email/again", back=account)
def send_confirmation_again(visit: PageRequest) -> Response:
    addresses.ask_again(visit.caller)
    waiting = visit.caller.user.unconfirmed_email
    return visit.redirect("/account", visit.gettext("A link is on its way.") if waiting else None)


@post("/account/email/cancel")
def cancel_change_of_email(visit: PageRequest) -> Response:
    addresses.cancel_change(visit.caller)
    return visit.redirect("/account", visit.gettext("Your address is %(email)s.", email=visit.caller.user.email))


@get("/account/email/confirm/{ticket}", public=True)
def confirm_email(visit: PageRequest, ticket: str) -> Response:
    """The link in the letter. It needs a sign-in, so a mail scanner that opens it uses nothing up."""
    if not visit.signed_in:
        return visit.redirect(
            f"/login?{urlencode({'next': visit.path})}", visit.gettext("Sign in to confirm your address.")
        )
    email = addresses.confirm(visit.caller, ticket)
    letters.tell_of_new_address(visit.runtime, visit.caller.user, email)
    return visit.redirect("/account", visit.gettext("Your address %(email)s is confirmed.", email=email))


@post("/account/password", back=account)
def change_password(visit: PageRequest) -> Response:
    form, revoke = visit.form, "revoke" in visit.form
    profiles.change_password(visit.caller, visit.network_address, form["password"], form["new_password"], revoke=revoke)
    notice = visit.gettext("Password changed. Your other sign-ins have ended.")
    if revoke:
        notice += " " + visit.gettext("Your keys and apps no longer work, and your watches are paused.")
    return visit.redirect("/account", notice)


@post("/account/sign-ins/{uuid}/revoke")
def end_sign_in(visit: PageRequest, uuid: str) -> Response:
    credentials.revoke(visit.caller, ["signin"], uuid)
    return visit.redirect("/account", visit.gettext("That sign-in has ended."))


@post("/account/sign-ins/revoke")
def end_other_sign_ins(visit: PageRequest) -> Response:
    credentials.revoke_all(visit.caller, ["signin"])
    return visit.redirect("/account", visit.gettext("Your other sign-ins have ended."))


@post("/account/delete", back=account)
def delete(visit: PageRequest) -> Response:
    profiles.delete_account(visit.caller, visit.network_address, visit.form["password"])
    return visit.sign_out("/login", visit.gettext("Your account and its data are deleted."))


@get("/plan")
def plan(visit: PageRequest) -> Response:
    return visit.render("plan.html", usage=quotas.usage(visit.caller))
