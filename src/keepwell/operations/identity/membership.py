"""Letting other people into a scope, and out of it."""

from typing import Any

from keepwell.access import Caller, OwnerScope, ReadScope
from keepwell.domain.dates import DAY
from keepwell.domain.errors import ForbiddenError, InvalidError, NotFoundError, PlanLimitError, TakenError
from keepwell.domain.identity import passwords
from keepwell.domain.identity.accounts import Role, User, new_secret, normal_email
from keepwell.domain.text import digest
from keepwell.operations.core import quotas, rate_limits
from keepwell.operations.identity import accounts, addresses
from keepwell.runtime import Runtime
from keepwell.storage.db.database import Transaction
from keepwell.storage.db.scrubbing import scrub
from keepwell.storage.history import moving
from keepwell.storage.identity import scope_rows, ticket_rows, user_rows
from keepwell.storage.identity.ticket_rows import Invitation

INVITATION_SECONDS = 7 * DAY


class _LapsedError(NotFoundError):
    def __init__(self) -> None:
        super().__init__("This invitation was used, withdrawn or has expired. Ask for a new one.")


def _role(name: str) -> Role:
    if (name := name.strip().lower()) not in ("reader", "writer"):
        raise InvalidError("must be reader or writer", "role")
    return "reader" if name == "reader" else "writer"


def _lock(tx: Transaction, scope_id: int) -> None:
    tx.lock(f"members:{scope_id}")


def invite(scope: OwnerScope, email: str, role: str) -> str:
    """Invite someone to a scope, and return the link, which replaces any earlier one for that address.

    An open invitation counts against the plan like a member.
    """
    if scope.info.personal:
        raise ForbiddenError("The personal scope cannot be shared. Make a scope for what you want to share.")
    addresses.require_confirmed(scope.caller)
    runtime, owner, ticket = scope.runtime, scope.caller.user, new_secret("")
    details = {"scope_id": scope.id, "email": (email := normal_email(email)), "role": _role(role)}
    rate_limits.spend(runtime, rate_limits.INVITATIONS, owner.uuid)
    with runtime.database.transaction() as tx:
        _lock(tx, scope.id)
        members = scope_rows.members_of(tx, scope.id)
        if any(member.email == email for member in members):
            raise TakenError("is already a member of this scope", "email")
        ticket_rows.drop_invitations(tx, email, scope.id)
        seats, taken = scope.plan.people_per_scope, len(members) - 1 + len(ticket_rows.invitations_to(tx, scope.id))
        if seats is not None and taken >= seats:
            raise PlanLimitError(
                "The plan's limit on guests in a scope is {seats:,}, open invitations included.", seats=seats
            )
        ticket_rows.add(tx, digest(ticket), "invitation", owner.id, INVITATION_SECONDS, **details)
    return f"{runtime.settings.url}/invitations/{ticket}"


def open_invitations(scope: OwnerScope) -> list[Invitation]:
    return ticket_rows.invitations_to(scope.runtime.database, scope.id)


def withdraw(scope: OwnerScope, email: str) -> None:
    with scope.runtime.database.transaction() as tx:
        ticket_rows.drop_invitations(tx, normal_email(email), scope.id)


def find_invitation(runtime: Runtime, ticket: str) -> Invitation:
    if invitation := ticket_rows.invitation(runtime.database, digest(ticket)):
        return invitation
    raise _LapsedError


def has_account(runtime: Runtime, invitation: Invitation) -> bool:
    return user_rows.by_email(runtime.database, invitation.email) is not None


def _join(runtime: Runtime, tx: Transaction, user: User, ticket: str, invitation: Invitation) -> None:
    _lock(tx, invitation.scope_id)
    if not ticket_rows.take(tx, digest(ticket), "invitation"):
        raise _LapsedError
    # Someone who is in already, and has since taken the invited address, keeps their role: it may be the owner's.
    if not scope_rows.membership(tx, user.id, None, invitation.scope_id):
        quotas.check_room(tx, user.id, runtime.settings.plan(user.plan), "accepted_scopes")
        scope_rows.add_member(tx, invitation.scope_id, user.id, invitation.role)


def accept(caller: Caller, ticket: str) -> int:
    """Join a scope, and return its id. The caller needs the invitation's link, and must have the invited address."""
    invitation = find_invitation(caller.runtime, ticket)
    if invitation.email != caller.user.email:
        raise ForbiddenError("This invitation is for another address than the one you are signed in with.")
    with caller.runtime.database.transaction() as tx:
        _join(caller.runtime, tx, caller.user, ticket, invitation)
    return invitation.scope_id


def sign_up_and_accept(runtime: Runtime, ticket: str, password: str, **details: Any) -> User:
    """Make an account for the invited address, and join the scope. `details` go to `accounts.insert_user`."""
    invitation, hash = find_invitation(runtime, ticket), passwords.hashed(password)
    with runtime.database.transaction() as tx:
        user = accounts.insert_user(runtime, tx, invitation.email, password_hash=hash, **details)
        _join(runtime, tx, user, ticket, invitation)
    return user


def set_role(scope: OwnerScope, user_id: int, role: str) -> None:
    with scope.runtime.database.transaction() as tx:
        _lock(tx, scope.id)
        membership = scope_rows.membership(tx, user_id, None, scope.id)
        if membership is None or membership.role == "owner":
            raise NotFoundError("That person is not a guest of this scope.")
        scope_rows.add_member(tx, scope.id, user_id, _role(role))


def _remove(scope: ReadScope, user_id: int) -> None:
    with scope.runtime.database.transaction() as tx:
        _lock(tx, scope.id)
        moving.move_private(tx, scope.id, user_id)
        scope_rows.remove_member(tx, scope.id, user_id)
    scrub(scope.runtime)


def remove_member(scope: OwnerScope, user_id: int) -> None:
    """Remove a person from the scope, which their keys and apps lose too.

    Their entries and what they shared stay, and their private history moves to their personal scope.
    """
    _remove(scope, user_id)


def leave(scope: ReadScope) -> None:
    if scope.role == "owner":
        raise ForbiddenError("The owner cannot leave a scope, only delete it.")
    _remove(scope, scope.caller.user.id)
