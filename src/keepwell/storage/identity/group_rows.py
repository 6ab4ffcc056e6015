"""Groups, the people in them, and their roles in scopes. After a change, the caller settles the scopes' members."""

from typing import NamedTuple
from uuid import uuid4

from sqlalchemy import ColumnElement, delete, func, select, true

from keepwell.domain.identity.accounts import Role, User
from keepwell.storage.db.database import Reader, Transaction
from keepwell.storage.identity.user_rows import USER_COLUMNS
from keepwell.storage.tables import departures, group_members, group_roles, groups, scopes, users


class Group(NamedTuple):
    id: int
    uuid: str
    name: str
    from_provider: bool
    size: int


class GroupRole(NamedTuple):
    group_id: int
    group_name: str
    scope_id: int
    scope_name: str
    role: Role


_SIZE = select(func.count()).where(group_members.c.group_id == groups.c.id).scalar_subquery()


def _groups(db: Reader, condition: ColumnElement[bool]) -> list[Group]:
    rows = db.all(select(*groups.c[Group._fields[:-1]], _SIZE).where(condition))
    return sorted((Group(*row) for row in rows), key=lambda group: group.name.casefold())


def every(db: Reader) -> list[Group]:
    return _groups(db, true())


def by_id(db: Reader, group_id: int) -> Group | None:
    return next(iter(_groups(db, groups.c.id == group_id)), None)


def of_user(db: Reader, user_id: int) -> list[Group]:
    return _groups(db, groups.c.id.in_(select(group_members.c.group_id).where(group_members.c.user_id == user_id)))


def insert(tx: Transaction, name: str, from_provider: bool) -> Group:
    uuid = str(uuid4())
    return Group(tx.insert(groups, uuid=uuid, name=name, from_provider=from_provider), uuid, name, from_provider, 0)


def remove(tx: Transaction, group_id: int) -> None:
    for role in roles_of(tx, group_id):
        remove_role(tx, group_id, role.scope_id)
    tx.run(delete(groups).where(groups.c.id == group_id))


def people(db: Reader, group_id: int) -> list[User]:
    statement = select(*USER_COLUMNS).join_from(group_members, users).where(group_members.c.group_id == group_id)
    return [User(*row) for row in db.all(statement.order_by(users.c.email))]


def add_person(tx: Transaction, group: Group, user: User) -> bool:
    """Put a person in a group, and tell whether they are new to it."""
    row = tx.upsert(group_members).values(group_id=group.id, user_id=user.id).on_conflict_do_nothing()
    return tx.first(row.returning(group_members.c.user_id)) is not None


def remove_person(tx: Transaction, group: Group, user: User) -> bool:
    """Take a person out of a group, and tell whether they were in it."""
    if was_in := tx.run(delete(group_members).filter_by(group_id=group.id, user_id=user.id)):
        tx.insert(departures, user_uuid=user.uuid, scope_uuid=group.uuid)
    return bool(was_in)


def _roles(db: Reader, condition: ColumnElement[bool]) -> list[GroupRole]:
    statement = select(*groups.c["id", "name"], *scopes.c["id", "name"], group_roles.c.role)
    statement = statement.join_from(group_roles, groups).join(scopes).where(condition)
    return [GroupRole(*row) for row in db.all(statement.order_by(groups.c.name, scopes.c.id))]


def roles_of(db: Reader, group_id: int) -> list[GroupRole]:
    return _roles(db, groups.c.id == group_id)


def roles_in(db: Reader, scope_id: int) -> list[GroupRole]:
    return _roles(db, scopes.c.id == scope_id)


def set_role(tx: Transaction, group_id: int, scope_id: int, role: Role) -> None:
    row = tx.upsert(group_roles).values(group_id=group_id, scope_id=scope_id, role=role)
    tx.run(row.on_conflict_do_update(index_elements=["scope_id", "group_id"], set_={"role": role}))


def remove_role(tx: Transaction, group_id: int, scope_id: int) -> None:
    tx.run(delete(group_roles).filter_by(group_id=group_id, scope_id=scope_id))
    group_uuid = tx.value(select(groups.c.uuid).where(groups.c.id == group_id))
    tx.insert(
        departures, user_uuid=group_uuid, scope_uuid=tx.value(select(scopes.c.uuid).where(scopes.c.id == scope_id))
    )


def roles_of_people(db: Reader, scope_id: int) -> list[tuple[int, str, Role]]:
    """Return the id of each person whom a group lets into the scope, with that group's name and role."""
    statement = select(group_members.c.user_id, groups.c.name, group_roles.c.role).join_from(group_roles, groups)
    rows = db.all(statement.join(group_members).where(group_roles.c.scope_id == scope_id).order_by(groups.c.name))
    return [(user_id, name, role) for user_id, name, role in rows]
