"""The operator's pages of groups."""

from starlette.responses import Response

from keepwell.domain.identity.accounts import normal_emails
from keepwell.operations.identity import groups
from keepwell.web.page_request import PageRequest
from keepwell.web.routing import get, post

GROUP = "/groups/{group_id}"


@get("/groups")
def groups_page(visit: PageRequest) -> Response:
    visit.caller.require_operator()
    return visit.render("groups.html", groups=groups.list_groups(visit.caller))


@post("/groups", back=groups_page)
def create(visit: PageRequest) -> Response:
    group_id = groups.create(visit.caller, visit.form["name"], from_provider="from_provider" in visit.form)
    return visit.redirect(GROUP.format(group_id=group_id))


@get(GROUP)
def group_page(visit: PageRequest, group_id: int) -> Response:
    return visit.render("group.html", **groups.describe(visit.caller, group_id)._asdict())


@post(GROUP, back=group_page)
def add_people(visit: PageRequest, group_id: int) -> Response:
    notice = visit.gettext("Saved.")
    if new := groups.add_people(visit.caller, group_id, normal_emails(visit.form["email"])):
        notice = visit.gettext("Saved. New accounts that wait for a first sign-in: %(count)s.", count=len(new))
    return visit.redirect(visit.path, notice)


@post(GROUP + "/people/{user_id}/remove", back=group_page)
def remove_person(visit: PageRequest, group_id: int, user_id: int) -> Response:
    groups.remove_person(visit.caller, group_id, user_id)
    return visit.redirect(GROUP.format(group_id=group_id), visit.gettext("Saved."))


@post(GROUP + "/delete", back=groups_page)
def delete(visit: PageRequest, group_id: int) -> Response:
    groups.delete(visit.caller, group_id)
    return visit.redirect("/groups", visit.gettext("The group was deleted."))
