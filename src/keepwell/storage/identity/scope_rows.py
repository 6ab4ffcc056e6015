"""Scopes, their members, and what an owner's scopes hold in all."""

import time
from typing import Any, NamedTuple
from uuid import uuid4

from sqlalchemy import BigInteger, bindparam, delete, func, or_, select, update
from sqlalchemy import exists as exists_

from keepwell.domain.identity.accounts import Role, Scope, SecretsPolicy
from keepwell.storage.db import erasure_rows
from keepwell.storage.db.database import Reader, Transaction
from keepwell.storage.db.prepared import often
from keepwell.storage.db.scoped import random_epoch
from keepwell.storage.entries.entry_rows import LIVE
from keepwell.storage.tables import attachments, departures, entries, grants, group_roles, members, scopes, users
from keepwell.storage.tables.people import SECRETS_POLICY

_DERIVED = {"owner_plan": users.c.plan, "secrets": SECRETS_POLICY}
SCOPE_COLUMNS = [_DERIVED[name] if name in _DERIVED else scopes.c[name] for name in Scope.__slots__]
_IS_VISIBLE = scopes.c.history_of.is_(None)
_IS_SHARED = or_(
    exists_().where(members.c.scope_id == scopes.c.id, members.c.user_id != scopes.c.owner_id),
    exists_().where(group_roles.c.scope_id == scopes.c.id),
)
_MEMBERSHIPS = (
    select(members.c.role, grants.c.write, grants.c.position, users.c.name, *SCOPE_COLUMNS)
    .join_from(members, scopes, scopes.c.id == members.c.scope_id)
    .join(users, users.c.id == scopes.c.owner_id)
    .outerjoin(
        grants,
        (grants.c.scope_id == scopes.c.id) & (grants.c.credential_id == bindparam("credential", type_=BigInteger)),
    )
    .where(members.c.user_id == bindparam("user"))
)
_ONE_MEMBERSHIP = often(_MEMBERSHIPS.where(members.c.scope_id == bindparam("scope_id")))
_PERSONAL = _MEMBERSHIPS.where(scopes.c.personal)


class Membership(NamedTuple):
    """A person's place in a scope, and what one of their credentials was granted there."""

    role: Role
    granted_write: bool | None  # None without a grant
    grant_position: int | None
    owner_name: str
    scope: Scope


class Member(NamedTuple):
    user_id: int
    name: str
    email: str
    role: Role
    own_role: Role | None  # None if they are here only through groups
    is_disabled: bool


class Holdings(NamedTuple):
    scopes: int
    entries: int
    storage_bytes: int
    accepted_scopes: int


def _memberships(db: Reader, statement: Any, **parameters: Any) -> list[Membership]:
    return [Membership(row[0], row[1], row[2], row[3], Scope(*row[4:])) for row in db.all(statement, **parameters)]


def memberships(db: Reader, user_id: int, credential_id: int | None) -> list[Membership]:
    statement = _MEMBERSHIPS.order_by(scopes.c.personal, scopes.c.id)
    return _memberships(db, statement, user=user_id, credential=credential_id)


def membership(db: Reader, user_id: int, credential_id: int | None, scope_id: int | None) -> Membership | None:
    """Return a person's membership of a scope, or of their personal scope if `scope_id` is None."""
    statement = _PERSONAL if scope_id is None else _ONE_MEMBERSHIP
    found = _memberships(db, statement, user=user_id, credential=credential_id, scope_id=scope_id)
    return found[0] if found else None


def exists(db: Reader, scope_id: int) -> bool:
    return db.value(select(scopes.c.id).where(scopes.c.id == scope_id, _IS_VISIBLE)) is not None


def any_exist(db: Reader) -> bool:
    return db.value(select(scopes.c.id).limit(1)) is not None


def id_and_owner(db: Reader, uuid: str) -> tuple[int, int] | None:
    row = db.first(select(scopes.c.id, scopes.c.owner_id).where(scopes.c.uuid == uuid))
    return (row.id, row.owner_id) if row else None


def uuid_and_name(db: Reader, scope_id: int) -> tuple[str | None, str | None]:
    row = db.first(select(scopes.c.uuid, scopes.c.name).where(scopes.c.id == scope_id))
    return (row.uuid, row.name) if row else (None, None)


def all_ids(db: Reader) -> list[int]:
    return db.column(select(scopes.c.id).order_by(scopes.c.id))


def insert(tx: Transaction, owner_id: int, *, uuid: str | None = None, **columns: Any) -> int:
    scope_id = insert_without_members(tx, owner_id, uuid=uuid, **columns)
    add_member(tx, scope_id, owner_id, "owner")
    return scope_id


def insert_without_members(tx: Transaction, owner_id: int, *, uuid: str | None = None, **columns: Any) -> int:
    columns |= {"uuid": uuid or str(uuid4()), "epoch": random_epoch(), "created_at": time.time()}
    return tx.insert(scopes, owner_id=owner_id, **columns)


def set_columns(tx: Transaction, scope_id: int, **columns: Any) -> None:
    tx.run(update(scopes).where(scopes.c.id == scope_id).values(**columns))


def renew_epochs(tx: Transaction) -> None:
    for scope_id in all_ids(tx):
        set_columns(tx, scope_id, epoch=random_epoch())


def remove(tx: Transaction, scope_id: int) -> None:
    """Delete a scope and the stores of its history."""
    erasure_rows.add(tx, "scope", scope_id)
    tx.run(delete(scopes).where((scopes.c.id == scope_id) | (scopes.c.history_of == scope_id)))


def owned_ids(db: Reader, owner_id: int) -> list[int]:
    return db.column(select(scopes.c.id).where(scopes.c.owner_id == owner_id).order_by(scopes.c.id))


def notes(db: Reader, scope_id: int) -> tuple[str, str]:
    """Return the scope's context and its instructions for answers."""
    row = db.first(select(scopes.c.context, scopes.c.instructions).where(scopes.c.id == scope_id))
    return (row.context, row.instructions) if row else ("", "")


def chosen_secrets_policy(db: Reader, scope_id: int) -> SecretsPolicy | None:
    policy: SecretsPolicy | None = db.value(select(scopes.c.secrets).where(scopes.c.id == scope_id))
    return policy


def owner_id(db: Reader, scope_id: int) -> int | None:
    owner: int | None = db.value(select(scopes.c.owner_id).where(scopes.c.id == scope_id, _IS_VISIBLE))
    return owner


def facts_error(db: Reader, scope_id: int) -> str | None:
    error: str | None = db.value(select(scopes.c.facts_error).where(scopes.c.id == scope_id))
    return error


def has_history(db: Reader, scope_id: int) -> bool:
    stores = select(scopes.c.id).where(scopes.c.history_of == scope_id)
    return db.value(select(entries.c.id).where(entries.c.scope_id.in_(stores)).limit(1)) is not None


def add_member(tx: Transaction, scope_id: int, user_id: int, role: Role) -> None:
    """Give a person a role without regard to groups. `member_rows.settle` takes those into account."""
    roles = {"role": role, "own_role": role}
    row = tx.upsert(members).values(scope_id=scope_id, user_id=user_id, created_at=time.time(), **roles)
    tx.run(row.on_conflict_do_update(index_elements=["scope_id", "user_id"], set_=roles))


def remove_member(tx: Transaction, scope_id: int, user_id: int) -> None:
    """Remove a member, with their grants and watches."""
    if tx.run(delete(members).filter_by(scope_id=scope_id, user_id=user_id)):
        note_departure(tx, scope_id, user_id)
        erasure_rows.add(tx, "member", scope_id, user_id=user_id)


def note_departure(tx: Transaction, scope_id: int, user_id: int) -> None:
    user_uuid = tx.value(select(users.c.uuid).where(users.c.id == user_id))
    tx.insert(departures, user_uuid=user_uuid, scope_uuid=uuid_and_name(tx, scope_id)[0])


def members_of(db: Reader, scope_id: int) -> list[Member]:
    """Return the members in the order in which they joined."""
    statement = select(*users.c["id", "name", "email"], *members.c["role", "own_role"], users.c.is_disabled)
    statement = statement.join_from(members, users).where(members.c.scope_id == scope_id)
    return [Member(*row) for row in db.all(statement.order_by(members.c.created_at, users.c.id))]


def shared_ids(db: Reader, user_id: int) -> set[int]:
    """Return the ids of the person's scopes that others can read, or will once they join a group."""
    mine = select(members.c.scope_id).where(members.c.user_id == user_id)
    return set(db.column(select(scopes.c.id).where(scopes.c.id.in_(mine), _IS_SHARED)))


def is_shared(db: Reader, scope_id: int) -> bool:
    return db.value(select(scopes.c.id).where(scopes.c.id == scope_id, _IS_SHARED)) is not None


def count_entries(db: Reader, owner_id: int) -> int:
    owned = select(scopes.c.id).where(scopes.c.owner_id == owner_id, _IS_VISIBLE)
    return int(db.value(select(func.count()).where(entries.c.scope_id.in_(owned), LIVE)))


def holdings(db: Reader, owner_id: int) -> Holdings:
    """Return what counts against an owner's plan. The personal scope does not count, but its entries do."""
    owned = (scopes.c.owner_id == owner_id) & _IS_VISIBLE
    stored = select(func.sum(attachments.c.size)).join_from(attachments, scopes, scopes.c.id == attachments.c.scope_id)
    return Holdings(
        scopes=db.value(select(func.count()).where(owned, ~scopes.c.personal)),
        entries=count_entries(db, owner_id),
        storage_bytes=int(db.value(stored.where(owned)) or 0),
        accepted_scopes=db.value(
            select(func.count()).where(members.c.user_id == owner_id, members.c.own_role != "owner")
        ),
    )
