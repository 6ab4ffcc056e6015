"""A person's own account: profile, password, sign-ins and plan."""

from starlette.responses import Response

from keepwell.domain.dates import time_zones
from keepwell.operations.core import quotas
from keepwell.operations.identity import credentials, profiles
from keepwell.web import languages
from keepwell.web.page_request import Visit
from keepwell.web.routing import get, post


@get("/account")
def account(visit: Visit) -> Response:
    names = [(code, str(languages.language(code).locale.display_name).capitalize()) for code in languages.CODES]
    sign_ins = credentials.active(visit.caller, "signin")
    return visit.render("account.html", languages=names, zones=time_zones().values(), sign_ins=sign_ins)


@post("/account", back=account)
def set_profile(visit: Visit) -> Response:
    language = languages.language(visit.form["language"])
    profiles.set_profile(visit.caller, visit.form["name"], visit.form["time_zone"], language.code)
    return visit.redirect("/account", language.gettext("Saved."))


@post("/account/email", back=account)
def change_email(visit: Visit) -> Response:
    profiles.change_email(visit.caller, visit.network_address, visit.form["password"], visit.form["email"])
    return visit.redirect("/account", visit.gettext("Saved."))


@post("/account/password", back=account)
def change_password(visit: Visit) -> Response:
    profiles.change_password(visit.caller, visit.network_address, visit.form["password"], visit.form["new_password"])
    return visit.redirect("/account", visit.gettext("Password changed. Your other sign-ins have ended."))


@post("/account/sign-ins/{uuid}/revoke")
def end_sign_in(visit: Visit, uuid: str) -> Response:
    credentials.revoke(visit.caller, ["signin"], uuid)
    return visit.redirect("/account", visit.gettext("That sign-in has ended."))


@post("/account/sign-ins/revoke")
def end_other_sign_ins(visit: Visit) -> Response:
    credentials.revoke_all(visit.caller, ["signin"])
    return visit.redirect("/account", visit.gettext("Your other sign-ins have ended."))


@post("/account/delete", back=account)
def delete(visit: Visit) -> Response:
    profiles.delete_account(visit.caller, visit.network_address, visit.form["password"])
    return visit.sign_out("/login", visit.gettext("Your account and its data are deleted."))


@get("/plan")
def plan(visit: Visit) -> Response:
    return visit.render("plan.html", usage=quotas.usage(visit.caller))
