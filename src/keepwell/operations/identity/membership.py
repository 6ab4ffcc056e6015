"""Letting other people into a scope, and out of it."""

from collections.abc import Sequence
from typing import Any

from keepwell.access import Caller, OwnerScope, ReadScope
from keepwell.domain.dates import DAY
from keepwell.domain.errors import ForbiddenError, NotFoundError, PlanLimitError, TakenError
from keepwell.domain.identity import passwords
from keepwell.domain.identity.accounts import ROLES, Role, User, new_secret, normal_email
from keepwell.domain.text import digest
from keepwell.operations.core import audit, quotas, rate_limits
from keepwell.operations.identity import accounts, addresses, roles, sessions
from keepwell.runtime import Runtime
from keepwell.storage.db.database import Transaction
from keepwell.storage.db.scrubbing import scrub
from keepwell.storage.identity import group_rows, member_rows, scope_rows, ticket_rows, user_rows
from keepwell.storage.identity.ticket_rows import Invitation

INVITATION_SECONDS = 7 * DAY


class _LapsedError(NotFoundError):
    def __init__(self) -> None:
        super().__init__("This invitation was used, withdrawn or has expired. Ask for a new one.")


def check_shareable(scope: ReadScope) -> None:
    if scope.info.personal:
        raise ForbiddenError("The personal scope cannot be shared. Make a scope for what you want to share.")


def check_seats(tx: Transaction, scope: OwnerScope) -> None:
    """Raise an error if the scope has more guests than its plan allows. An open invitation counts like a member."""
    if (seats := scope.plan.people_per_scope) is None:
        return
    if len(scope_rows.members_of(tx, scope.id)) - 1 + len(ticket_rows.invitations_to(tx, scope.id)) > seats:
        raise PlanLimitError(
            "The plan's limit on guests in a scope is {seats:,}, open invitations included.", seats=seats
        )


def invite_all(scope: OwnerScope, emails: Sequence[str], role: str) -> dict[str, str]:
    """Invite people to a scope, and return the link of each, which replaces any earlier one for that address.

    Those who are members in person already are left out.
    """
    check_shareable(scope)
    addresses.require_confirmed(scope.caller)
    runtime, owner, role, links = scope.runtime, scope.caller.user, roles.guest_role(role), {}
    rate_limits.spend(runtime, rate_limits.INVITATIONS, *[owner.uuid] * len(emails))
    with runtime.database.transaction() as tx:
        member_rows.lock(tx)
        inside = {member.email for member in scope_rows.members_of(tx, scope.id) if member.own_role}
        for email in (each for each in emails if each not in inside):
            ticket, details = new_secret(""), {"scope_id": scope.id, "email": email, "role": role}
            ticket_rows.drop_invitations(tx, email, scope.id)
            ticket_rows.add(tx, digest(ticket), "invitation", owner.id, INVITATION_SECONDS, **details)
            audit.record(tx, "invitation.sent", scope, account=email, detail=role)
            links[email] = f"{runtime.settings.url}/invitations/{ticket}"
        if not links:
            raise TakenError("is already a member of this scope", "email")
        check_seats(tx, scope)
    return links


def open_invitations(scope: OwnerScope) -> list[Invitation]:
    return ticket_rows.invitations_to(scope.runtime.database, scope.id)


def withdraw(scope: OwnerScope, email: str) -> None:
    with scope.runtime.database.transaction() as tx:
        ticket_rows.drop_invitations(tx, email := normal_email(email), scope.id)
        audit.record(tx, "invitation.withdrawn", scope, account=email)


def find_invitation(runtime: Runtime, ticket: str) -> Invitation:
    if invitation := ticket_rows.invitation(runtime.database, digest(ticket)):
        return invitation
    raise _LapsedError


def has_account(runtime: Runtime, invitation: Invitation) -> bool:
    return user_rows.by_email(runtime.database, invitation.email) is not None


def _join(runtime: Runtime, tx: Transaction, by: audit.Actor, user: User, ticket: str, invitation: Invitation) -> None:
    member_rows.lock(tx)
    if not ticket_rows.take(tx, digest(ticket), "invitation"):
        raise _LapsedError
    # Someone who is in already, and has since taken the invited address, keeps their role: it may be an owner's.
    if not any(each.user_id == user.id and each.own_role for each in scope_rows.members_of(tx, invitation.scope_id)):
        quotas.check_room(tx, user.id, runtime.settings.plan(user.plan), "accepted_scopes")
        _set_own_role(tx, by, invitation.scope_id, user, invitation.role)


def accept(caller: Caller, ticket: str) -> int:
    """Join a scope, and return its id. The caller needs the invitation's link, and must have the invited address."""
    invitation = find_invitation(caller.runtime, ticket)
    if invitation.email != caller.user.email:
        raise ForbiddenError("This invitation is for another address than the one you are signed in with.")
    with caller.runtime.database.transaction() as tx:
        _join(caller.runtime, tx, caller, caller.user, ticket, invitation)
    return invitation.scope_id


def sign_up_and_accept(runtime: Runtime, ticket: str, password: str, **details: Any) -> User:
    """Make an account for the invited address, and join the scope. `details` go to `accounts.insert_user`."""
    sessions.check_passwords_are_on(runtime)
    invitation, hash = find_invitation(runtime, ticket), passwords.hashed(password)
    with runtime.database.transaction() as tx:
        user = accounts.insert_user(runtime, tx, invitation.email, password_hash=hash, **details)
        _join(runtime, tx, user, user, ticket, invitation)
    return user


def _set_own_role(tx: Transaction, by: audit.Actor, scope_id: int, user: User, role: Role | None) -> None:
    if not roles.settle(tx, by, scope_id, {user.id: role}):  # A group gives them as much, so only this row shows it.
        audit.record(
            tx, "member.role_changed", by, account=user.email, scope_id=scope_id, detail=f"own: {role or 'none'}"
        )


def _change(scope: ReadScope, user_id: int, role: Role | None) -> None:
    """Change a member's own role, or take it away. The scope keeps an owner who can sign in."""
    runtime = scope.runtime
    with runtime.database.transaction() as tx:
        member_rows.lock(tx)
        members = {member.user_id: member for member in member_rows.by_seniority(tx, scope.id)}
        if not (member := members.pop(user_id, None)) or not (user := user_rows.by_id(tx, user_id)):
            raise NotFoundError("That person is not a member of this scope.")
        if role == member.role:  # Saving what a group gives them must not make it outlast the group.
            return
        given = [(name, at) for id, name, at in group_rows.roles_of_people(tx, scope.id) if id == user_id]
        if given and not (role or member.own_role):
            raise ForbiddenError(
                "This membership comes from the group {name}, and ends only with it.", name=given[0][0]
            )
        for name, at in given if role else ():
            if ROLES.index(at) > ROLES.index(role or at):
                raise ForbiddenError("The group {name} gives this person a higher role.", name=name)
        if member.role == "owner" and role != "owner":
            heir = next((each for each in members.values() if each.role == "owner" and not each.is_disabled), None)
            if heir is None:
                raise ForbiddenError("A scope needs an owner. Make someone else an owner first, or delete the scope.")
            if user_id == scope.info.owner_id and (payer := user_rows.by_id(tx, heir.user_id)):
                quotas.check_room(tx, payer.id, runtime.settings.plan(payer.plan), "scopes")
        _set_own_role(tx, scope, scope.id, user, role)


def set_role(scope: OwnerScope, user_id: int, role: str) -> None:
    """Change a member's role. To hand a scope over, its owner makes someone else an owner and then steps down."""
    _change(scope, user_id, "owner" if role.strip().lower() == "owner" else roles.guest_role(role))


def remove_member(scope: OwnerScope, user_id: int) -> None:
    """Remove a person from the scope, which their keys and apps lose too. What a group gives them stays.

    Their entries and what they shared stay, and their private history moves to their personal scope.
    """
    _change(scope, user_id, None)
    scrub(scope.runtime)


def leave(scope: ReadScope) -> None:
    _change(scope, scope.caller.user.id, None)
    scrub(scope.runtime)


def groups_of_members(scope: ReadScope) -> dict[int, list[str]]:
    """Return the names of the groups through which each member is in the scope."""
    found: dict[int, list[str]] = {}
    for user_id, name, _ in group_rows.roles_of_people(scope.runtime.database, scope.id):
        found.setdefault(user_id, []).append(name)
    return found


def appoint_owner(runtime: Runtime, user: User, scope_id: int) -> None:
    """Make someone an owner of a shared scope on an operator's word, as when its only owner is disabled."""
    with runtime.database.transaction() as tx:
        member_rows.lock(tx)
        if not scope_rows.is_shared(tx, scope_id):
            raise NotFoundError("There is no shared scope {scope_id}.", scope_id=scope_id)
        _set_own_role(tx, None, scope_id, user, "owner")
