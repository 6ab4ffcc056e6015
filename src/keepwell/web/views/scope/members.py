"""Who is in a scope, and invitations from both ends."""

from typing import Any

from starlette.responses import Response

from keepwell.access import OwnerScope, ReadScope
from keepwell.domain.errors import NotFoundError
from keepwell.domain.identity.accounts import normal_email, normal_emails
from keepwell.domain.text import shortened
from keepwell.operations.identity import groups, membership, scopes
from keepwell.operations.outbound import mail
from keepwell.web.page_request import PageRequest
from keepwell.web.routing import get, post
from keepwell.web.views.signin import newcomer

MEMBERS = "/scopes/{scope_id}/members"


def _page(visit: PageRequest, scope: ReadScope, **context: Any) -> Response:
    invitations = membership.open_invitations(scope.as_owner()) if scope.role == "owner" else []
    group_roles = groups.roles_in(scope)
    present = {each.group_id for each in group_roles}
    return visit.render(
        "scope/members.html",
        scope=scope,
        members=scopes.describe_scope(scope).members,
        invitations=invitations,
        group_roles=group_roles,
        through=membership.groups_of_members(scope),
        other_groups=[(each.id, each.name) for each in groups.list_groups(visit.caller) if each.id not in present],
        **context,
    )


def _back(visit: PageRequest, scope: ReadScope, notice: str) -> Response:
    return visit.redirect(MEMBERS.format(scope_id=scope.id), notice)


@get(MEMBERS)
def members(visit: PageRequest, scope: ReadScope) -> Response:
    return _page(visit, scope)


@post(MEMBERS, back=members)
def invite(visit: PageRequest, scope: OwnerScope) -> Response:
    links = membership.invite_all(scope, normal_emails(visit.form["email"]), visit.form["role"])
    if unsent := {email: link for email, link in links.items() if not _mail(visit, scope, email, link)}:
        return _page(visit, scope, links=unsent)
    return _back(visit, scope, visit.gettext("Invitation sent to %(email)s.", email=shortened(", ".join(links), 500)))


def _mail(visit: PageRequest, scope: OwnerScope, email: str, link: str) -> bool:
    names = {"inviter": visit.caller.user.name, "scope": scope.info.name}
    subject = visit.gettext("%(inviter)s invited you to %(scope)s", **names)
    text = visit.gettext(
        "%(inviter)s invited you to the scope “%(scope)s” in Keepwell.\n\n%(link)s\n\nThe link works for seven days.",
        link=link,
        **names,
    )
    return mail.send(visit.runtime.settings, mail.Letter(email, subject, text))


@post("/scopes/{scope_id}/groups", back=members)
def set_group_role(visit: PageRequest, scope: OwnerScope) -> Response:
    groups.set_role(scope, visit.form.number("group"), visit.form["role"], only_change="only_change" in visit.form)
    return _back(visit, scope, visit.gettext("Saved."))


@post("/scopes/{scope_id}/groups/{group_id}/remove", back=members)
def remove_group(visit: PageRequest, scope: OwnerScope, group_id: int) -> Response:
    groups.remove_role(scope, group_id)
    return _back(visit, scope, visit.gettext("The group no longer has a role here."))


@post(MEMBERS + "/withdraw", back=members)
def withdraw(visit: PageRequest, scope: OwnerScope) -> Response:
    if normal_email(visit.form["email"]) not in [each.email for each in membership.open_invitations(scope)]:
        raise NotFoundError("That invitation is no longer open. If it was accepted, the person is among the members.")
    membership.withdraw(scope, visit.form["email"])
    return _back(visit, scope, visit.gettext("Invitation withdrawn."))


@post(MEMBERS + "/{user_id}/role", back=members)
def set_role(visit: PageRequest, scope: OwnerScope, user_id: int) -> Response:
    membership.set_role(scope, user_id, visit.form["role"])
    return _back(visit, scope, visit.gettext("Saved."))


@post(MEMBERS + "/{user_id}/remove", back=members)
def remove(visit: PageRequest, scope: OwnerScope, user_id: int) -> Response:
    if user_id == visit.caller.user.id:
        return leave(visit, scope)
    membership.remove_member(scope, user_id)
    if user_id in membership.groups_of_members(scope):
        return _back(visit, scope, visit.gettext("They now have only the role that their group gives them."))
    return _back(visit, scope, visit.gettext("Removed. Their keys and apps no longer reach this scope."))


@post("/scopes/{scope_id}/leave", back=members)
def leave(visit: PageRequest, scope: ReadScope) -> Response:
    membership.leave(scope)
    if visit.caller.user.id in membership.groups_of_members(scope):
        return _back(visit, scope, visit.gettext("You now have only the role that your group gives you."))
    return visit.redirect(
        "/scopes", visit.gettext("You left the scope. Any private history of yours is now in your personal scope.")
    )


@get("/invitations/{ticket}", public=True)
def invitation_page(visit: PageRequest, ticket: str) -> Response:
    invitation = membership.find_invitation(visit.runtime, ticket)
    known = membership.has_account(visit.runtime, invitation)
    return visit.render("signin/invitation.html", invitation=invitation, has_account=known)


@post("/invitations/{ticket}", public=True, back=invitation_page)
def accept(visit: PageRequest, ticket: str) -> Response:
    if visit.signed_in:
        return visit.redirect(f"/scopes/{membership.accept(visit.caller, ticket)}")
    scope_id = membership.find_invitation(visit.runtime, ticket).scope_id
    user = membership.sign_up_and_accept(visit.runtime, ticket, visit.form["password"], **newcomer(visit))
    return visit.sign_in(user, f"/scopes/{scope_id}")
