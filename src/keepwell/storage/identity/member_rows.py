"""Keeping a scope's members in step with its groups.

A member's `role` is the highest of their own role and those of their groups. It is worked out here, whenever one of
those changes, so that the access check reads a single row however many groups there are.
"""

import time
from typing import NamedTuple

from sqlalchemy import delete, select, update

from keepwell.domain.identity.accounts import ROLES, Role
from keepwell.storage.db.database import Reader, Transaction
from keepwell.storage.history import moving
from keepwell.storage.identity import group_rows, scope_rows
from keepwell.storage.tables import members, scopes, tickets


class Change(NamedTuple):
    """A person's role before and after. None means that they are no member."""

    user_id: int
    before: Role | None
    after: Role | None


def lock(tx: Transaction) -> None:
    """Make other changes to accounts, groups and members wait for this transaction."""
    tx.lock("accounts")


def settle(tx: Transaction, scope_id: int, own_roles: dict[int, Role | None] | None = None) -> list[Change]:
    """Set some people's own roles, bring every member's role up to date, and return what changed.

    Someone who is left without a role loses the scope, and their private history moves to their personal scope.
    """
    stored = {row.user_id: row for row in tx.all(select(members).where(members.c.scope_id == scope_id))}
    own = {user_id: row.own_role for user_id, row in stored.items()} | (own_roles or {})
    roles = {user_id: role for user_id, role in own.items() if role}
    for user_id, _, role in group_rows.roles_of_people(tx, scope_id):
        roles[user_id] = max(role, roles.get(user_id, role), key=ROLES.index)
    changes = []
    for user_id in sorted(stored.keys() | roles):
        row, after = stored.get(user_id), {"role": roles.get(user_id), "own_role": own.get(user_id)}
        if row is None:
            tx.insert_all(members, [{"scope_id": scope_id, "user_id": user_id, "created_at": time.time(), **after}])
        elif user_id not in roles:
            moving.move_private(tx, scope_id, user_id)
            scope_rows.remove_member(tx, scope_id, user_id)
        elif (row.role, row.own_role) != tuple(after.values()):
            if not after["own_role"] and row.own_role:
                scope_rows.note_departure(tx, scope_id, user_id)
            tx.run(update(members).filter_by(scope_id=scope_id, user_id=user_id).values(**after))
        if (before := row.role if row else None) != roles.get(user_id):
            changes.append(Change(user_id, before, roles.get(user_id)))
    if any(change.before == "owner" for change in changes):
        _follow_owners(tx, scope_id)
    return changes


def _follow_owners(tx: Transaction, scope_id: int) -> None:
    """Drop the invitations of former owners. If the scope counted against the plan of one, pass that on."""
    owners = [member.user_id for member in by_seniority(tx, scope_id) if member.role == "owner"]
    tx.run(delete(tickets).where(tickets.c.scope_id == scope_id, tickets.c.user_id.not_in(owners)))
    with_shared_history = (scopes.c.id == scope_id) | ((scopes.c.history_of == scope_id) & ~scopes.c.personal)
    tx.run(update(scopes).where(with_shared_history, scopes.c.owner_id.not_in(owners)).values(owner_id=owners[0]))


def by_seniority(db: Reader, scope_id: int) -> list[scope_rows.Member]:
    """Return the members in the order in which they would inherit the scope."""
    return sorted(scope_rows.members_of(db, scope_id), key=lambda each: (each.is_disabled, -ROLES.index(each.role)))
