"""Disabling an account, which can be undone, and removing one, which cannot. The caller has checked who asks."""

from keepwell.domain.errors import ForbiddenError
from keepwell.domain.identity.accounts import Role, User
from keepwell.operations.core import audit
from keepwell.runtime import Runtime
from keepwell.storage.db.database import Transaction
from keepwell.storage.db.scoped import ScopeWriter
from keepwell.storage.db.scrubbing import scrub
from keepwell.storage.entries import entry_rows
from keepwell.storage.identity import member_rows, scope_rows, ticket_rows, user_rows


def _keep_an_operator(tx: Transaction, user: User) -> None:
    member_rows.lock(tx)
    if user.operator and not user_rows.has_other_operator(tx, user.id):
        raise ForbiddenError("This is the only operator's account. Make someone else an operator first.")


def set_disabled(runtime: Runtime, by: audit.Actor, user: User, disabled: bool) -> None:
    """End or restore all of an account's access. Nothing is revoked: every check of a credential reads this flag."""
    with runtime.database.transaction() as tx:
        if disabled:
            _keep_an_operator(tx, user)
        user_rows.set_columns(tx, user.id, is_disabled=disabled)
        audit.record(tx, "account.disabled" if disabled else "account.enabled", by, account=user.email)


def remove_account(runtime: Runtime, by: audit.Actor, user: User) -> dict[str, str]:
    """Erase an account, its private history, and the scopes that nobody else is in.

    What it wrote in other scopes stays, without its author. A scope of which it was the only owner passes to the member
    with the highest role who has been there longest. Return the names of those scopes, with their new owners.
    """
    heirs = {}
    with runtime.database.transaction() as tx:
        _keep_an_operator(tx, user)
        ticket_rows.drop_invitations(tx, user.email)
        for scope_id in entry_rows.scopes_with_author(tx, user.id):
            entry_rows.remove_author(ScopeWriter(tx, scope_id, None), user.id)
        for membership in scope_rows.memberships(tx, user.id, None):
            scope = membership.scope
            others = [each for each in member_rows.by_seniority(tx, scope.id) if each.user_id != user.id]
            if not others:
                audit.record(tx, "scope.deleted", by, account=user.email, scope_id=scope.id)
                scope_rows.remove(tx, scope.id)
                continue
            if membership.role == "owner":
                # The account stays a reader until it is deleted, so that its private history is erased and not moved.
                handed_over: dict[int, Role | None] = {user.id: "reader", others[0].user_id: "owner"}
                member_rows.settle(tx, scope.id, handed_over)
                if others[0].role != "owner":
                    heirs[f"{scope.name} ({scope.id})"] = heir = others[0].email
                    detail = f"{others[0].role} → owner"
                    audit.record(tx, "member.role_changed", by, account=heir, scope_id=scope.id, detail=detail)
            audit.record(tx, "member.removed", by, account=user.email, scope_id=scope.id, detail=membership.role)
        for store_id in scope_rows.owned_ids(tx, user.id):
            scope_rows.remove(tx, store_id)
        audit.record(tx, "account.removed", by, account=user.email)
        user_rows.remove(tx, user.id)
    scrub(runtime)
    return heirs
