"""Carrying over to a backup what has been taken away from people since it was made, before it replaces the database.

The two databases are compared by UUIDs. What the present one merely lacks proves nothing, since it may itself have been
restored from an older backup.
"""

import time
from itertools import groupby
from typing import NamedTuple

from sqlalchemy import delete, or_, select, update

from keepwell.domain.identity.accounts import ROLES, Role
from keepwell.storage.db.database import Reader, Transaction
from keepwell.storage.db.sql import among
from keepwell.storage.identity import audit_rows, credential_rows, identity_rows, member_rows, user_rows
from keepwell.storage.tables import (
    credentials,
    departures,
    grants,
    group_members,
    group_roles,
    groups,
    identities,
    members,
    scopes,
    terminal_requests,
    tickets,
    tokens,
    users,
)

Departed = set[tuple[str, str | None]]

_MEMBERS = (
    select(users.c.uuid, scopes.c.uuid.label("scope_uuid"), users.c.email, scopes.c.name, *members.c)
    .join_from(members, users)
    .join(scopes, scopes.c.id == members.c.scope_id)
    .where(members.c.own_role.is_not(None))
)
_IN_GROUPS = select(users.c.uuid, groups.c.uuid, *group_members.c).join_from(group_members, users).join(groups)
_GROUP_ROLES = select(groups.c.uuid, scopes.c.uuid, *group_roles.c).join_from(group_roles, groups).join(scopes)
_IDENTITIES = select(users.c.uuid, *identities.c).join_from(identities, users)
_GRANTS = (
    select(credentials.c.uuid, scopes.c.uuid.label("scope_uuid"), *grants.c["credential_id", "scope_id"])
    .join_from(grants, credentials)
    .join(scopes, scopes.c.id == grants.c.scope_id)
)


class Withheld(NamedTuple):
    credentials: int  # These would have worked again.
    memberships: int  # These stay ended, or stay read-only.
    accounts: int  # These keep their newer password, stay disabled, or stay without an operator's rights.
    deleted_accounts: list[str]  # These are back, without their credentials and the scopes shared with them.
    unexplained: list[tuple[str, str]]  # These people are in these scopes again, and no removal is on record.


def carry_over(present: Reader, backup: Transaction) -> Withheld | None:
    """Change the backup so that it lets nobody in again. Return None if the present database knows nothing of it."""
    now, then = ({user.uuid: user for user in db.all(select(users))} for db in (present, backup))
    departed = {(row.user_uuid, row.scope_uuid) for row in present.all(select(departures))}
    deleted = {uuid for uuid in then.keys() - now if (uuid, None) in departed}
    if not (deleted or now.keys() & then):
        return None
    accounts = 0
    for uuid in now.keys() & then:
        is_last_operator = then[uuid].operator and not user_rows.has_other_operator(backup, then[uuid].id)
        was_taken_over = then[uuid].email_is_unproved and not now[uuid].email_is_unproved
        columns = {
            "operator": then[uuid].operator and (now[uuid].operator or is_last_operator),
            "is_disabled": then[uuid].is_disabled or (now[uuid].is_disabled and not is_last_operator),
            "password_hash": now[uuid].password_hash or (None if was_taken_over else then[uuid].password_hash),
        }
        accounts += any(getattr(then[uuid], name) != value for name, value in columns.items())
        user_rows.set_columns(backup, then[uuid].id, **columns)
    audit_rows.carry_over(present, backup)
    _identities(present, backup, departed)
    backup.run(delete(terminal_requests))
    backup.run(delete(tickets).where(~among(tickets.c.hash, "hashes", present.column(select(tickets.c.hash)))))
    revoked = _credentials(present, backup, [then[uuid].id for uuid in deleted])
    memberships, unexplained = _memberships(present, backup, departed, deleted)
    known = {(row.user_uuid, row.scope_uuid) for row in backup.all(select(departures))}
    backup.insert_all(departures, [{"user_uuid": user, "scope_uuid": scope} for user, scope in departed - known])
    return Withheld(revoked, memberships, accounts, sorted(then[uuid].email for uuid in deleted), unexplained)


def _credentials(present: Reader, backup: Transaction, deleted_users: list[int]) -> int:
    """Revoke what was revoked. Every other credential keeps its present tokens, so a spent one stays spent."""
    ids = {row.uuid: row.id for row in backup.all(select(*credentials.c["uuid", "id"]))}
    both = [row for row in present.all(select(credentials)) if row.uuid in ids]
    ended = or_(
        among(credentials.c.id, "ids", [ids[row.uuid] for row in both if row.revoked_at]),
        among(credentials.c.user_id, "users", deleted_users),
    )
    in_force = or_(credentials.c.expires_at.is_(None), credentials.c.expires_at > time.time())
    revoked = credential_rows.revoke(backup, backup.column(select(credentials.c.id).where(ended, in_force)))
    for row in both:
        credential_rows.set_columns(backup, ids[row.uuid], expires_at=row.expires_at)
        credential_rows.drop_tokens(backup, ids[row.uuid])
        held = present.all(select(tokens).where(tokens.c.credential_id == row.id))
        backup.insert_all(tokens, [token._asdict() | {"credential_id": ids[row.uuid]} for token in held])
    # A grant ends with its membership, and a later invitation does not revive it.
    granted, standing = {grant[:2] for grant in present.all(_GRANTS)}, {row.uuid for row in both}
    existing = set(present.column(select(scopes.c.uuid)))
    for grant in backup.all(_GRANTS):
        if grant.uuid in standing and grant.scope_uuid in existing and grant[:2] not in granted:
            backup.run(delete(grants).filter_by(credential_id=grant.credential_id, scope_id=grant.scope_id))
    return revoked


def _identities(present: Reader, backup: Transaction, departed: Departed) -> None:
    linked = {(row.issuer, row.subject) for row in present.all(_IDENTITIES)}
    for row in backup.all(_IDENTITIES):
        if (row.uuid, identity_rows.LINK) in departed and (row.issuer, row.subject) not in linked:
            backup.run(delete(identities).filter_by(issuer=row.issuer, subject=row.subject))


def _groups(present: Reader, backup: Transaction, departed: Departed, deleted: set[str]) -> int:
    """Keep people out of the groups that they have left, and groups out of the scopes that they have lost."""
    withheld, inside = 0, {row[:2] for row in present.all(_IN_GROUPS)}
    for row in backup.all(_IN_GROUPS):
        if row[:2] not in inside and (row[:2] in departed or row[0] in deleted):
            withheld += backup.run(delete(group_members).filter_by(group_id=row.group_id, user_id=row.user_id))
    roles = {row[:2]: row.role for row in present.all(_GROUP_ROLES)}
    for row in backup.all(_GROUP_ROLES):
        key = {"group_id": row.group_id, "scope_id": row.scope_id}
        if row[:2] not in roles and row[:2] in departed:
            withheld += backup.run(delete(group_roles).filter_by(**key))
        elif (roles.get(row[:2]), row.role) == ("reader", "writer"):
            withheld += backup.run(update(group_roles).filter_by(**key).values(role="reader"))
    return withheld


def _memberships(
    present: Reader, backup: Transaction, departed: Departed, deleted: set[str]
) -> tuple[int, list[tuple[str, str]]]:
    now = {member[:2]: member.own_role for member in present.all(_MEMBERS)}
    existing = {*present.column(select(scopes.c.uuid)), *present.column(select(users.c.uuid))}
    ids = {user.uuid: user.id for user in backup.all(select(users)) if user.uuid not in deleted}
    withheld, unexplained = _groups(present, backup, departed, deleted), []
    for scope_uuid, rows in groupby(backup.all(_MEMBERS.order_by(scopes.c.id)), lambda member: member.scope_uuid):
        then = list(rows)
        roles: dict[int, Role | None] = {member.user_id: member.own_role for member in then}
        for member in then:
            if role := now.get(member[:2]):
                roles[member.user_id] = min(role, member.own_role, key=ROLES.index)
            elif member[:2] in departed or member.uuid in deleted:
                roles[member.user_id] = None
            elif existing.issuperset(member[:2]):
                unexplained.append((member.email, member.name))
        if "owner" not in roles.values():  # The scope was handed over. Its former owners keep it only if nobody can.
            heirs = [
                ids[user] for (user, at), role in now.items() if (at, role) == (scope_uuid, "owner") and user in ids
            ]
            roles |= dict.fromkeys(heirs or [member.user_id for member in then if member.own_role == "owner"], "owner")
        withheld += sum(roles[member.user_id] not in (member.own_role, "owner") for member in then)
        member_rows.settle(backup, then[0].scope_id, roles)
    return withheld, unexplained
