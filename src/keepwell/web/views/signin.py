"""Signing in, up and out, and the links that set a password."""

import re
from typing import Any

from starlette.background import BackgroundTask
from starlette.responses import Response

from keepwell.domain.dates import time_zones
from keepwell.domain.identity.accounts import FIRST_OWNER
from keepwell.operations.identity import profiles, sessions
from keepwell.web import letters
from keepwell.web.page_request import PageRequest
from keepwell.web.routing import get, post

HOME = "/scopes"


def next_page(visit: PageRequest) -> str:
    """Return where to go afterwards, which must be on this server."""
    wanted = visit.form["next"] or visit.query["next"]
    return wanted if re.fullmatch(r"/(?!/)[\w\-.~/?&=%+]{0,4000}", wanted, re.ASCII) else HOME


def _time_zone(visit: PageRequest) -> str | None:
    """Return the time zone that the browser supplied, unless this machine does not know it."""
    return time_zones().get(visit.form["time_zone"].lower())


def newcomer(visit: PageRequest) -> dict[str, Any]:
    """Return the details of a new account."""
    return {"name": visit.form["name"].strip(), "time_zone": _time_zone(visit), "language": visit.language.code}


@get("/login", public=True)
def login_page(visit: PageRequest) -> Response:
    if visit.signed_in and not visit.error:
        return visit.redirect(next_page(visit))
    return visit.render("signin/login.html", next=next_page(visit))


@post("/login", public=True, back=login_page)
def log_in(visit: PageRequest) -> Response:
    user = sessions.identify(visit.runtime, visit.network_address, visit.form["email"], visit.form["password"])
    return visit.sign_in(user, next_page(visit))


@get(sessions.LINK_PATH + "{ticket}", public=True)
def log_in_by_link(visit: PageRequest, ticket: str) -> Response:
    return visit.sign_in(sessions.identify_by_link(visit.runtime, ticket), next_page(visit), "one-time link")


@post("/logout", public=True)
def log_out(visit: PageRequest) -> Response:
    return visit.sign_out(next_page(visit))


@get("/signup", public=True)
def signup_page(visit: PageRequest) -> Response:
    sessions.check_passwords_are_on(visit.runtime)
    return visit.render("signin/signup.html", next=next_page(visit))


@post("/signup", public=True, back=signup_page)
def sign_up(visit: PageRequest) -> Response:
    form = visit.form
    user = sessions.sign_up(visit.runtime, visit.network_address, form["email"], form["password"], **newcomer(visit))
    return visit.sign_in(user, next_page(visit))


@get("/forgot", public=True)
def forgot_page(visit: PageRequest) -> Response:
    sessions.check_passwords_are_on(visit.runtime)
    return visit.render("signin/forgot.html")


@post("/forgot", public=True, back=forgot_page)
def ask_for_reset(visit: PageRequest) -> Response:
    if not visit.runtime.settings.smtp_url:
        return visit.redirect("/forgot")
    user = profiles.ask_for_reset(visit.runtime, visit.network_address, visit.form["email"])
    response = visit.redirect("/login", visit.gettext("If that address has an account, a link is on its way to it."))
    if user:  # afterwards, so that the wait does not tell which addresses have accounts
        response.background = BackgroundTask(letters.send_reset_link, visit.runtime, user)
    return response


@get("/password/{ticket}", public=True)
def password_page(visit: PageRequest, ticket: str) -> Response:
    holder = profiles.link_holder(visit.runtime, ticket)
    standing = profiles.standing_access(visit.runtime, holder)
    return visit.render("signin/password.html", holder=holder, first=holder.email == FIRST_OWNER, standing=standing)


@post("/password/{ticket}", public=True, back=password_page)
def set_password(visit: PageRequest, ticket: str) -> Response:
    form = visit.form
    user = profiles.set_password_by_link(
        visit.runtime,
        ticket,
        form["password"],
        form["email"],
        form["name"],
        revoke="revoke" in form,
        time_zone=_time_zone(visit),
    )
    return visit.sign_in(user, HOME, "one-time link")
