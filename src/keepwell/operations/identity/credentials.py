"""Making API keys, and listing and revoking credentials of every kind."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from keepwell.access import Caller
from keepwell.domain.errors import InvalidError
from keepwell.domain.identity.accounts import KEY_PREFIX, MAX_NAME_LENGTH, Toolset, User, new_secret
from keepwell.domain.text import digest, one_line
from keepwell.storage.db.database import Transaction
from keepwell.storage.identity import credential_rows, scope_rows
from keepwell.storage.identity.credential_rows import Issued
from keepwell.storage.identity.scope_rows import Membership

MAX_KEYS = 500  # of one account


@dataclass(frozen=True, slots=True, kw_only=True)
class Grant:
    """What a person lets a credential do."""

    scopes: Mapping[int, bool] | None = None  # id to write access; None means all, future ones too
    write: bool = False  # with all scopes
    default_scope_id: int | None = None
    toolset: Toolset = "core"

    @property
    def writes(self) -> bool:
        return self.write if self.scopes is None else any(self.scopes.values())


def insert_credential(tx: Transaction, user: User, kind: str, name: str, grant: Grant, **columns: Any) -> int:
    memberships = scope_rows.memberships(tx, user.id, None)
    reached = {membership.scope.id for membership in memberships}
    if grant.scopes is not None:
        if not grant.scopes:
            raise InvalidError("choose at least one scope", "scopes")
        if foreign := grant.scopes.keys() - reached:
            raise InvalidError("{email} has no scope {foreign}", "scopes", email=user.email, foreign=min(foreign))
        reached = set(grant.scopes)
    if grant.default_scope_id is not None and grant.default_scope_id not in reached:
        raise InvalidError("must be one of the scopes that are granted", "default_scope")
    return credential_rows.insert(
        tx,
        user.id,
        grant.scopes or {},
        kind=kind,
        name=one_line(name, "name", MAX_NAME_LENGTH),
        all_scopes=grant.scopes is None,
        write=grant.writes,
        default_scope_id=grant.default_scope_id,
        usual_scope_id=grant.default_scope_id or _usual_scope_id(tx, user, grant, memberships),
        names_usual_scope=grant.default_scope_id is not None or grant.scopes is not None,
        toolset=grant.toolset,
        **columns,
    )


def _usual_scope_id(tx: Transaction, user: User, grant: Grant, memberships: Sequence[Membership]) -> int:
    """Return the first of the selected scopes or, if all are granted, the oldest that nobody else can read.

    The personal scope comes last in both cases.
    """
    if grant.scopes is not None:
        return min(grant.scopes, key=lambda id: id == memberships[-1].scope.id)
    shared = scope_rows.shared_ids(tx, user.id)
    return next(each.scope.id for each in memberships if each.scope.id not in shared)


def insert_key(tx: Transaction, user: User, name: str, grant: Grant) -> str:
    secret = new_secret(KEY_PREFIX)
    credential_id = insert_credential(tx, user, "key", name, grant, hint=secret[-4:])
    credential_rows.add_token(tx, credential_id, digest(secret), "bearer")
    return secret


def create_key(caller: Caller, name: str, grant: Grant) -> str:
    """Make an API key, and return its secret, which cannot be read again."""
    with caller.runtime.database.transaction() as tx:
        if sum(key.active for key in credential_rows.of_user(tx, caller.user.id, ["key"])) >= MAX_KEYS:
            raise InvalidError("An account can have {limit} keys. Revoke one first.", limit=MAX_KEYS)
        return insert_key(tx, caller.user, name, grant)


def issued(caller: Caller, *kinds: str) -> list[Issued]:
    """Return the caller's credentials of these kinds, including revoked and expired ones."""
    return credential_rows.of_user(caller.runtime.database, caller.user.id, kinds)


def active(caller: Caller, *kinds: str) -> list[Issued]:
    return [credential for credential in issued(caller, *kinds) if credential.active]


def revoke(caller: Caller, kinds: Collection[str], uuid: str) -> int:
    """Revoke one of the caller's credentials, and return how many were revoked. Another person's counts as missing."""
    with caller.runtime.database.transaction() as tx:
        mine = credential_rows.of_user(tx, caller.user.id, kinds)
        return credential_rows.revoke(tx, [each.id for each in mine if each.uuid == uuid])


def revoke_in(tx: Transaction, user: User, kinds: Collection[str], keep: int | None = None) -> int:
    mine = credential_rows.of_user(tx, user.id, kinds)
    return credential_rows.revoke(tx, [each.id for each in mine if each.active and each.id != keep])


def revoke_all(caller: Caller, kinds: Collection[str], *, keep_current: bool = True) -> int:
    with caller.runtime.database.transaction() as tx:
        return revoke_in(tx, caller.user, kinds, caller.credential.id if keep_current else None)
