"""Making API keys, and listing and revoking credentials of every kind."""

import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from keepwell.access import Caller
from keepwell.domain.dates import DAY
from keepwell.domain.errors import InvalidError
from keepwell.domain.identity.accounts import KEY_PREFIX, MAX_NAME_LENGTH, Toolset, User, new_secret
from keepwell.domain.identity.audit import Action
from keepwell.domain.text import digest, one_line
from keepwell.operations.core import audit
from keepwell.storage.db.database import Transaction
from keepwell.storage.identity import credential_rows, scope_rows
from keepwell.storage.identity.credential_rows import Issued
from keepwell.storage.identity.scope_rows import Membership

MAX_KEYS = 500  # of one account
MAX_KEY_DAYS = 3_650

_MADE: dict[str, Action] = {"signin": "signin.succeeded", "oauth": "app.approved"}
_ENDED: dict[str, Action] = {"signin": "signin.ended", "oauth": "app.revoked"}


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


def insert_credential(
    tx: Transaction, user: User, kind: str, name: str, grant: Grant, *, by: audit.Actor, note: str = "", **columns: Any
) -> int:
    """Store a credential and record that, with the `note` if there is one. Return its id."""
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
    credential_id = credential_rows.insert(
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
    reach = "all scopes" if grant.scopes is None else f"scopes {', '.join(map(str, grant.scopes))}"
    access = "" if kind == "signin" else f"{'writes' if grant.writes else 'reads'} {reach}"
    _record(tx, _MADE.get(kind, "key.created"), by, credential_id, access, note)
    return credential_id


def _record(tx: Transaction, action: Action, by: audit.Actor, credential_id: int, *notes: str) -> None:
    user, credential = credential_rows.holder_and_credential(tx, credential_id)
    label = audit.credential_label(credential.kind, credential.name, credential.uuid)
    audit.record(tx, action, by, account=user.email, detail="; ".join(filter(None, (label, *notes))))


def _usual_scope_id(tx: Transaction, user: User, grant: Grant, memberships: Sequence[Membership]) -> int:
    """Return the first of the selected scopes or, if all are granted, the oldest that nobody else can read.

    The personal scope comes last in both cases.
    """
    if grant.scopes is not None:
        return min(grant.scopes, key=lambda id: id == memberships[-1].scope.id)
    shared = scope_rows.shared_ids(tx, user.id)
    return next(each.scope.id for each in memberships if each.scope.id not in shared)


def insert_key(
    tx: Transaction,
    user: User,
    name: str,
    grant: Grant,
    *,
    by: audit.Actor,
    days: int | None = None,
    prefix: str = KEY_PREFIX,
) -> str:
    if days is not None and not 1 <= days <= MAX_KEY_DAYS:
        raise InvalidError("must be a number of days from 1 to {limit:,}", "expires", limit=MAX_KEY_DAYS)
    if sum(key.active for key in credential_rows.of_user(tx, user.id, ["key"])) >= MAX_KEYS:
        raise InvalidError("An account can have {limit} keys. Revoke one first.", limit=MAX_KEYS)
    secret, lifetime, note = new_secret(prefix), days * DAY if days else None, f"for {days} days" if days else ""
    columns = {"hint": secret[-4:], "expires_at": time.time() + lifetime if lifetime else None}
    credential_id = insert_credential(tx, user, "key", name, grant, by=by, note=note, **columns)
    credential_rows.add_token(tx, credential_id, digest(secret), "bearer", lifetime)
    return secret


def create_key(caller: Caller, name: str, grant: Grant, days: int | None = None) -> str:
    """Make an API key, which lasts for `days` or else for good. Return its secret, which cannot be read again."""
    with caller.runtime.database.transaction() as tx:
        return insert_key(tx, caller.user, name, grant, by=caller, days=days)


def issued(caller: Caller, *kinds: str) -> list[Issued]:
    """Return the caller's credentials of these kinds, including revoked and expired ones."""
    return credential_rows.of_user(caller.runtime.database, caller.user.id, kinds)


def active(caller: Caller, *kinds: str) -> list[Issued]:
    return [credential for credential in issued(caller, *kinds) if credential.active]


def revoke_ids(tx: Transaction, by: audit.Actor, ids: Collection[int], note: str = "") -> int:
    """Revoke credentials and record that. Return how many were not revoked already."""
    revoked = [id for id in ids if credential_rows.revoke(tx, [id])]
    for id in revoked:
        kind = credential_rows.holder_and_credential(tx, id)[1].kind
        _record(tx, _ENDED.get(kind, "key.revoked"), by, id, note)
    return len(revoked)


def revoke_by_holder(tx: Transaction, credential_id: int) -> None:
    """Revoke a credential at the wish of someone who has shown one of its tokens."""
    revoke_ids(tx, credential_rows.holder_and_credential(tx, credential_id)[0], [credential_id])


def revoke(caller: Caller, kinds: Collection[str], uuid: str) -> int:
    """Revoke one of the caller's credentials, and return how many were revoked. Another person's counts as missing."""
    with caller.runtime.database.transaction() as tx:
        mine = credential_rows.of_user(tx, caller.user.id, kinds)
        return revoke_ids(tx, caller, [each.id for each in mine if each.uuid == uuid])


def revoke_in(tx: Transaction, by: audit.Actor, user: User, kinds: Collection[str], keep: int | None = None) -> int:
    mine = credential_rows.of_user(tx, user.id, kinds)
    return revoke_ids(tx, by, [each.id for each in mine if each.active and each.id != keep])


def revoke_all(caller: Caller, kinds: Collection[str], *, keep_current: bool = True) -> int:
    with caller.runtime.database.transaction() as tx:
        return revoke_in(tx, caller, caller.user, kinds, caller.credential.id if keep_current else None)
