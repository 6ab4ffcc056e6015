"""Who is calling, and what they may reach. Only this module makes a ReadScope, a WriteScope or an OwnerScope.

A call may do only what both the credential's grant and the person's present membership allow. A membership includes
what the person's groups give them, and a disabled account has none.
"""

import hmac
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from typing import Self

from keepwell.domain.dates import local_day
from keepwell.domain.errors import ForbiddenError, NotFoundError, ReadOnlyError, UnauthorizedError
from keepwell.domain.identity.accounts import LEGACY_SCOPE, Credential, Role, Scope, User
from keepwell.domain.text import digest
from keepwell.runtime import Runtime
from keepwell.settings import Plan
from keepwell.storage.db.scoped import ScopeReader, ScopeWriter, change_scope
from keepwell.storage.history import store_rows
from keepwell.storage.identity import credential_rows, scope_rows, user_rows
from keepwell.storage.identity.scope_rows import Membership


@dataclass(frozen=True, slots=True)
class ReadScope:
    """Proof that the caller may read a scope."""

    caller: "Caller"
    info: Scope
    role: Role
    owner_name: str
    can_write: bool
    is_unnamed: bool = False
    """This is true if neither the call nor its credential names the scope."""
    user: str = ""
    """Lists, searches and reviews see only this user of an application. If it is empty, they see no user's entries."""

    def of_user(self, user: str | None) -> Self:
        return replace(self, user=user or "")

    @property
    def id(self) -> int:
        return self.info.id

    @property
    def runtime(self) -> Runtime:
        return self.caller.runtime

    @property
    def db(self) -> ScopeReader:
        return ScopeReader(self.runtime.database, self.id, self.user)

    @property
    def plan(self) -> Plan:
        """Return the plan of the scope's owner, which applies to every caller."""
        return self.runtime.settings.plan(self.info.owner_plan)

    @contextmanager
    def snapshot(self) -> Iterator[ScopeReader]:
        """Yield a reader whose reads all see one moment."""
        with self.runtime.database.snapshot() as reader:
            yield ScopeReader(reader, self.id, self.user)

    def history_stores(self) -> list[Self]:
        """Return the hidden scopes with the history that the caller may see here: their own store, then the shared one.

        A store that nothing was ever captured into is left out.
        """
        found = store_rows.seen_by(self.runtime.database, self.id, self.caller.user.id)
        return [replace(self, user="", info=replace(store, language=self.info.language)) for store in found]

    def for_writing(self) -> "WriteScope":
        if self.role == "reader":
            raise ForbiddenError("This scope is shared with you for reading only. Its owner can make you a writer.")
        if not self.can_write:
            raise ReadOnlyError
        if self.is_unnamed and scope_rows.is_shared(self.runtime.database, self.id):
            raise ForbiddenError(
                "Other people can now read {name}, so a call must name it to write there. Give the scope {id} if this "
                "is meant for them too, or else your personal scope.",
                name=self.info.name,
                id=self.id,
            )
        return WriteScope(self.caller, self.info, self.role, self.owner_name, True, user=self.user)

    def history_stores_for_removal(self) -> list["WriteScope"]:
        """Return the history stores, for taking one's own words out of them. A member who may only read can do that."""
        if not (self.can_write or (self.role == "reader" and self.caller.credential.write)):
            raise ReadOnlyError
        return [WriteScope(self.caller, each.info, self.role, self.owner_name, True) for each in self.history_stores()]

    def as_owner(self) -> "OwnerScope":
        if self.role != "owner":
            raise ForbiddenError("Only the owner of the scope can do this.")
        self.for_writing()
        return OwnerScope(self.caller, self.info, self.role, self.owner_name, True, user=self.user)


class WriteScope(ReadScope):
    """Proof that the caller may change a scope's entries."""

    @contextmanager
    def transaction(self) -> Iterator[ScopeWriter]:
        with change_scope(self.runtime.database, self.id, self.caller.user.id, self.caller.credential) as tx:
            tx.user = self.user
            yield tx

    def after(self, tx: ScopeWriter) -> ReadScope:
        """Return the scope as of a committed change, for a search that must see it."""
        return replace(self, info=replace(self.info, counter=tx.change, epoch=tx.epoch))


class OwnerScope(WriteScope):
    """Proof that the caller owns a scope, with a credential that may write to it."""


class _LostDefaultError(ForbiddenError):
    def __init__(self) -> None:
        super().__init__("This credential has lost its default scope. Authorize again, or make a new key.")


@dataclass(frozen=True, slots=True)
class Caller:
    runtime: Runtime
    user: User
    credential: Credential
    project_scope: str | None = None
    """This is the id or name of the scope of the client's repository. Calls that name no scope use it."""
    has_author_rule: bool = False
    """This is true in the dialects in which a writer may link and replace only entries of their own."""

    @property
    def today(self) -> date:
        return local_day(self.user.time_zone)

    @property
    def plan(self) -> Plan:
        return self.runtime.settings.plan(self.user.plan)

    def require_operator(self) -> None:
        if not self.user.operator:
            raise ForbiddenError("Only an operator of this server can do this.")

    def scopes(self) -> list[ReadScope]:
        """Return every scope that the credential reaches, with the personal one last."""
        return [scope for membership in self._memberships() if (scope := self._opened(membership))]

    def scope(self, scope_id: int) -> ReadScope:
        if scope := self._reached(scope_id):
            return scope
        if scope_rows.exists(self.runtime.database, scope_id):
            raise ForbiddenError("This credential has no access to scope {scope_id}.", scope_id=scope_id)
        raise NotFoundError("Scope {scope_id} does not exist.", scope_id=scope_id)

    def personal_scope(self) -> ReadScope:
        if scope := self._reached(None):
            return scope
        raise ForbiddenError(
            "These memories live in your personal scope, which this credential does not include. "
            "Authorize again, or make a key, with the personal scope or all scopes."
        )

    def default_scope(self) -> ReadScope:
        """Return the scope of MemoryVault's calls: the chosen one, else the personal one, else the first granted."""
        chosen = self.credential.default_scope_id
        scope = self._reached(chosen)
        if scope is None and chosen is None:
            scope = next((self._opened(each) for each in self._memberships() if each.grant_position == 0), None)
        if scope is None:  # A save or a purge that was meant for it must not land in another.
            raise _LostDefaultError
        return scope

    def usual_scope(self) -> ReadScope:
        """Return the scope of Keepwell's own calls that name none. It is always the same one."""
        credential = self.credential
        if scope := self._reached(credential.usual_scope_id):
            return replace(scope, is_unnamed=not credential.names_usual_scope)
        if credential.kind == "local":  # The owner has deleted that scope, and cannot make this credential anew.
            return self.personal_scope()
        raise _LostDefaultError

    def _memberships(self) -> list[Membership]:
        return scope_rows.memberships(self.runtime.database, self.user.id, self.credential.id)

    def _reached(self, scope_id: int | None) -> ReadScope | None:
        membership = scope_rows.membership(self.runtime.database, self.user.id, self.credential.id, scope_id)
        return self._opened(membership) if membership else None

    def _opened(self, membership: Membership) -> ReadScope | None:
        credential, write = self.credential, membership.granted_write
        if credential.all_scopes or (credential.kind == "legacy" and membership.scope.uuid == LEGACY_SCOPE):
            write = credential.write
        if write is None or self.user.is_disabled:
            return None
        role = membership.role
        return ReadScope(self, membership.scope, role, membership.owner_name, write and role != "reader")


def authenticate(runtime: Runtime, secret: str | None) -> Caller:
    """Return the caller that a key, an access token or AUTH_SECRET stands for."""
    caller = _holder_of(runtime, secret)
    if caller.user.is_disabled:
        raise UnauthorizedError("This account is disabled. Ask the server's operator.")
    return caller


def _holder_of(runtime: Runtime, secret: str | None) -> Caller:
    if not secret:
        raise UnauthorizedError("Send a key in the header `Authorization: Bearer <key>`.")
    hash = digest(secret)
    legacy = runtime.settings.auth_secret
    if legacy and hmac.compare_digest(hash, digest(legacy.get_secret_value())):
        return _legacy_caller(runtime)
    if runtime.local and hmac.compare_digest(hash, digest(runtime.local.key)):
        return _local_caller(runtime)
    bearer = credential_rows.by_bearer(runtime.database, hash, runtime.settings.audience)
    if bearer is None:
        raise UnauthorizedError("The key or token is unknown, expired or revoked.")
    now = time.time()
    if bearer.credential.id is not None and now - (bearer.last_used_at or 0) >= 1 and not bearer.user.is_disabled:
        note_use = partial(credential_rows.set_columns, credential_id=bearer.credential.id, last_used_at=now)
        runtime.tally.defer(("used", bearer.credential.id), note_use)
    return Caller(runtime, bearer.user, bearer.credential)


def _local_caller(runtime: Runtime) -> Caller:
    if (owner := user_rows.first_operator(runtime.database)) is None:
        raise UnauthorizedError("This installation has no owner. Restarting the server makes one.")
    return acting_as(runtime, owner)


def _legacy_caller(runtime: Runtime) -> Caller:
    found = scope_rows.id_and_owner(runtime.database, LEGACY_SCOPE)
    owner = found and user_rows.by_id(runtime.database, found[1])
    if not found or not owner:
        raise UnauthorizedError("The scope of AUTH_SECRET was deleted. Restarting the server makes a new one.")
    credential = Credential(None, "legacy", "AUTH_SECRET", False, True, found[0], "memoryvault", found[0], True)
    return Caller(runtime, owner, credential)


def acting_as(runtime: Runtime, user: User) -> Caller:
    """Return a caller with all of a person's access, for code that has established who they are by other means."""
    return Caller(runtime, user, Credential(None, "local", "local", True, True, None, "core", user.usual_scope_id))
