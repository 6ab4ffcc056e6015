"""Listing and making scopes."""

from typing import Annotated

from typing_extensions import TypedDict

from keepwell.access import Caller, ReadScope
from keepwell.dialects.native.dialect import API, native
from keepwell.domain.identity.accounts import SecretsPolicy
from keepwell.operations.core import embedding
from keepwell.operations.identity import scopes
from keepwell.transport.actions.arguments import NumberAsText, Text
from keepwell.version import VERSION


class ScopeShape(TypedDict):
    id: int
    uuid: str
    name: str
    role: str
    owner: str
    can_write: bool
    personal: bool
    secrets: SecretsPolicy


class Scopes(TypedDict):
    scopes: list[ScopeShape]


class MadeScope(ScopeShape):
    created: bool


class CurrentScope(TypedDict):
    scope_id: int
    scope_uuid: str
    scope_name: str
    shared: bool  # it has other members than you
    can_write: bool
    user: str
    version: str
    notice: str | None


class Backlog(TypedDict):
    entries: int
    history: int


class Member(TypedDict):
    name: str
    role: str


class Members(TypedDict):
    members: list[Member]


def _scope(scope: ReadScope) -> ScopeShape:
    return {
        "id": scope.id,
        "uuid": scope.info.uuid,
        "name": scope.info.name,
        "role": scope.role,
        "owner": scope.owner_name,
        "can_write": scope.can_write,
        "personal": scope.info.personal,
        "secrets": scope.info.secrets,
    }


@native.route("GET", f"{API}/backlog")
def count_backlog(scope: ReadScope) -> Backlog:
    """Count the entries and the records of history that await embedding, and are so far found only by their words."""
    history = sum(embedding.count_waiting(scope.runtime, store.id) for store in scope.history_stores())
    return {"entries": embedding.count_waiting(scope.runtime, scope.id), "history": history}


@native.route("GET", f"{API}/scope")
def find_scope(scope: ReadScope) -> CurrentScope:
    """Say which scope a name or an id means, or which one is the credential's usual one."""
    return {
        "scope_id": scope.id,
        "scope_uuid": scope.info.uuid,
        "scope_name": scope.info.name,
        "shared": scope.id in scopes.shared_scope_ids(scope.caller),
        "can_write": scope.can_write,
        "user": scope.caller.user.name,
        "version": VERSION,
        "notice": scope.runtime.model.problem,
    }


@native.route("GET", f"{API}/scopes")
def reachable_scopes(caller: Caller) -> Scopes:
    """List the scopes that the credential reaches, the personal one last."""
    return {"scopes": list(map(_scope, caller.scopes()))}


@native.route("GET", f"{API}/members")
def list_members(scope: ReadScope) -> Members:
    """List the people who can read a scope, in person or through a group."""
    return {"members": [{"name": each.name, "role": each.role} for each in scopes.describe_scope(scope).members]}


@native.route("POST", f"{API}/scopes")
def ensure_scope(caller: Caller, name: Annotated[Text, NumberAsText]) -> MadeScope:
    """Return the scope with this name, and make it if there is none. Making one needs a write key to all scopes."""
    scope, created = scopes.ensure_scope(caller, name)
    return MadeScope(**_scope(scope), created=created)
