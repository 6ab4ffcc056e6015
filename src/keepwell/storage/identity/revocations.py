"""Carrying over to a backup what has been taken away from people since it was made, before it replaces the database.

The two databases are compared by UUIDs. What the present one merely lacks proves nothing, since it may itself have been
restored from an older backup.
"""

import time
from typing import NamedTuple

from sqlalchemy import delete, or_, select, update

from keepwell.storage.db.database import Reader, Transaction
from keepwell.storage.db.sql import among
from keepwell.storage.history import moving
from keepwell.storage.identity import credential_rows, scope_rows, user_rows
from keepwell.storage.tables import credentials, departures, grants, members, scopes, tickets, tokens, users

_GUESTS = (
    select(users.c.uuid, scopes.c.uuid.label("scope_uuid"), users.c.email, scopes.c.name, *members.c)
    .join_from(members, users)
    .join(scopes, scopes.c.id == members.c.scope_id)
    .where(members.c.role != "owner")
)
_GRANTS = (
    select(credentials.c.uuid, scopes.c.uuid.label("scope_uuid"), *grants.c["credential_id", "scope_id"])
    .join_from(grants, credentials)
    .join(scopes, scopes.c.id == grants.c.scope_id)
)


class Withheld(NamedTuple):
    credentials: int  # These would have worked again.
    memberships: int  # These stay ended, or stay read-only.
    accounts: int  # These keep their newer password, or stay without an operator's rights.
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
        is_operator = then[uuid].operator and (
            now[uuid].operator or not user_rows.has_other_operator(backup, then[uuid].id)
        )
        password_hash = now[uuid].password_hash or then[uuid].password_hash
        accounts += (password_hash, is_operator) != (then[uuid].password_hash, then[uuid].operator)
        user_rows.set_columns(backup, then[uuid].id, password_hash=password_hash, operator=is_operator)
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


def _memberships(
    present: Reader, backup: Transaction, departed: set[tuple[str, str | None]], deleted: set[str]
) -> tuple[int, list[tuple[str, str]]]:
    roles = {guest[:2]: guest.role for guest in present.all(_GUESTS)}
    existing = {*present.column(select(scopes.c.uuid)), *present.column(select(users.c.uuid))}
    withheld, unexplained = 0, []
    for guest in backup.all(_GUESTS):
        role = roles.get(guest[:2])
        if role is None and (guest[:2] in departed or guest.uuid in deleted):
            moving.move_private(backup, guest.scope_id, guest.user_id)
            scope_rows.remove_member(backup, guest.scope_id, guest.user_id)
            withheld += 1
        elif role is None and existing.issuperset(guest[:2]):
            unexplained.append((guest.email, guest.name))
        elif (role, guest.role) == ("reader", "writer"):
            backup.run(update(members).filter_by(scope_id=guest.scope_id, user_id=guest.user_id).values(role=role))
            withheld += 1
    return withheld, unexplained
