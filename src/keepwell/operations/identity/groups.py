"""Groups of people. An operator or the sign-on provider keeps a group's members, and owners give it roles."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from keepwell.access import Caller, OwnerScope, ReadScope
from keepwell.domain.errors import ForbiddenError, InvalidError, NotFoundError, TakenError
from keepwell.domain.identity.accounts import User
from keepwell.domain.text import one_line
from keepwell.operations.core import audit
from keepwell.operations.identity import accounts, membership, roles
from keepwell.storage.db.database import Reader, Transaction
from keepwell.storage.identity import group_rows, member_rows, user_rows
from keepwell.storage.identity.group_rows import Group, GroupRole

MAX_NAME_LENGTH = 256


class Described(NamedTuple):
    group: Group
    people: list[User]
    roles: list[GroupRole]


def _group(db: Reader, group_id: int) -> Group:
    if group := group_rows.by_id(db, group_id):
        return group
    raise NotFoundError("There is no such group.")


def _kept_by_operators(tx: Transaction, caller: Caller, group_id: int) -> Group:
    caller.require_operator()
    member_rows.lock(tx)
    if (group := _group(tx, group_id)).from_provider:
        raise ForbiddenError("The sign-on provider keeps the members of this group. Change them there.")
    return group


def _settle_scopes(tx: Transaction, by: audit.Actor, groups: Iterable[Group]) -> None:
    for scope_id in sorted({role.scope_id for group in groups for role in group_rows.roles_of(tx, group.id)}):
        roles.settle(tx, by, scope_id)


def _insert(tx: Transaction, by: audit.Actor, name: str, from_provider: bool) -> Group:
    audit.record(tx, "group.created", by, detail=name)
    return group_rows.insert(tx, name, from_provider)


def _add(tx: Transaction, by: audit.Actor, group: Group, user: User) -> None:
    if group_rows.add_person(tx, group, user):
        audit.record(tx, "group.member_added", by, account=user.email, detail=group.name)


def _remove(tx: Transaction, by: audit.Actor, group: Group, user: User) -> None:
    if group_rows.remove_person(tx, group, user):
        audit.record(tx, "group.member_removed", by, account=user.email, detail=group.name)


def list_groups(caller: Caller) -> list[Group]:
    """Return the groups that the caller can share a scope with: their own or, for an operator, all."""
    database = caller.runtime.database
    return group_rows.every(database) if caller.user.operator else group_rows.of_user(database, caller.user.id)


def describe(caller: Caller, group_id: int) -> Described:
    caller.require_operator()
    db = caller.runtime.database
    return Described(_group(db, group_id), group_rows.people(db, group_id), group_rows.roles_of(db, group_id))


def create(caller: Caller, name: str, *, from_provider: bool = False) -> int:
    caller.require_operator()
    name = one_line(name, "name", MAX_NAME_LENGTH)
    with caller.runtime.database.transaction() as tx:
        member_rows.lock(tx)
        if any(group.name.casefold() == name.casefold() for group in group_rows.every(tx)):
            raise TakenError("is the name of another group", "name")
        return _insert(tx, caller, name, from_provider).id


def delete(caller: Caller, group_id: int) -> None:
    """Delete a group. Its people lose the scopes that they had only through it."""
    caller.require_operator()
    with caller.runtime.database.transaction() as tx:
        member_rows.lock(tx)
        group, held = _group(tx, group_id), group_rows.roles_of(tx, group_id)
        group_rows.remove(tx, group_id)
        audit.record(tx, "group.deleted", caller, detail=group.name)
        for role in held:
            audit.record(tx, "scope.group_removed", caller, scope_id=role.scope_id, detail=group.name)
            roles.settle(tx, caller, role.scope_id)


def add_people(caller: Caller, group_id: int, emails: Collection[str]) -> list[str]:
    """Put people in a group, and return the addresses that had no account yet.

    With single sign-on, each of those gets an account that waits for its first sign-in. Without it, they are refused.
    """
    runtime = caller.runtime
    with runtime.database.transaction() as tx:
        group = _kept_by_operators(tx, caller, group_id)
        found = {email: user_rows.by_email(tx, email) for email in emails}
        if (unknown := [email for email, user in found.items() if not user]) and not runtime.settings.oidc_issuer:
            raise InvalidError("no account has the address {email}", "email", email=unknown[0])
        for email, user in found.items():
            _add(tx, caller, group, user or accounts.insert_user(runtime, tx, email, by=caller))
        _settle_scopes(tx, caller, [group])
    return unknown


def remove_person(caller: Caller, group_id: int, user_id: int) -> None:
    with caller.runtime.database.transaction() as tx:
        group = _kept_by_operators(tx, caller, group_id)
        if user := user_rows.by_id(tx, user_id):
            _remove(tx, caller, group, user)
            _settle_scopes(tx, caller, [group])


def follow_claim(tx: Transaction, user: User, names: Collection[str]) -> None:
    """Put a person in exactly those of the provider's groups that it names. Operators' groups are left alone."""
    present = {group.name: group for group in group_rows.of_user(tx, user.id)}
    known = {group.name: group for group in group_rows.every(tx)} if set(names) - present.keys() else {}
    named = [known.get(name) or _insert(tx, user, name, True) for name in sorted(set(names) - present.keys())]
    joined = [group for group in named if group.from_provider]
    left = [group for name, group in present.items() if group.from_provider and name not in names]
    for group in joined:
        _add(tx, user, group, user)
    for group in left:
        _remove(tx, user, group, user)
    _settle_scopes(tx, user, [*joined, *left])


def roles_in(scope: ReadScope) -> list[GroupRole]:
    return group_rows.roles_in(scope.runtime.database, scope.id)


def set_role(scope: OwnerScope, group_id: int, role: str, *, only_change: bool = False) -> None:
    """Give a group a role in the scope, or change the one that it has."""
    membership.check_shareable(scope)
    chosen, offered = roles.guest_role(role), [group.id for group in list_groups(scope.caller)]
    with scope.runtime.database.transaction() as tx:
        member_rows.lock(tx)
        present = [each.group_id for each in group_rows.roles_in(tx, scope.id)]
        if only_change and group_id not in present:
            raise NotFoundError("The group no longer has a role here.")
        if group_id not in (*offered, *present):
            raise NotFoundError("There is no such group.")
        group = _group(tx, group_id)
        group_rows.set_role(tx, group.id, scope.id, chosen)
        audit.record(tx, "scope.group_added", scope, detail=f"{group.name}: {chosen}")
        if any(change.before is None for change in roles.settle(tx, scope, scope.id)):
            membership.check_seats(tx, scope)


def remove_role(scope: OwnerScope, group_id: int) -> None:
    with scope.runtime.database.transaction() as tx:
        member_rows.lock(tx)
        for role in group_rows.roles_in(tx, scope.id):
            if role.group_id == group_id:
                group_rows.remove_role(tx, group_id, scope.id)
                audit.record(tx, "scope.group_removed", scope, detail=role.group_name)
                roles.settle(tx, scope, scope.id)
