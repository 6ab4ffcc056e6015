"""What a caller has: scopes, their context, and a plan."""

from datetime import date

from typing_extensions import TypedDict

from keepwell.access import Caller, ReadScope
from keepwell.dialects.mem4dev.dialect import API, CATALOG_VERSION, mem4dev
from keepwell.dialects.mem4dev.shapes import Ok
from keepwell.operations.assist.guide import GUIDE
from keepwell.operations.core import quotas
from keepwell.operations.identity import scopes


class ScopeShape(TypedDict):
    scope_id: int
    scope_name: str
    can_read: bool
    can_write: bool
    shared: bool
    role: str
    owner: str
    personal: bool


class Scopes(Ok):
    scopes: list[ScopeShape]


class PlanUsage(Ok):
    """A limit of null means that there is none."""

    plan: str
    limits: dict[str, int | None]
    usage: dict[str, int]
    remaining: dict[str, int | None]
    renews_on: date


def _scope(scope: ReadScope, shared: bool) -> ScopeShape:
    return {
        "scope_id": scope.id,
        "scope_name": scope.info.name,
        "can_read": True,
        "can_write": scope.can_write,
        "shared": shared,
        "role": scope.role,
        "owner": scope.owner_name,
        "personal": scope.info.personal,
    }


@mem4dev.tool("List scopes")
@mem4dev.route("GET", f"{API}/scopes")
def list_scopes(caller: Caller) -> Scopes:
    """List the scopes you can reach, shared ones too, with the scope_id that other calls need."""
    shared = scopes.shared_scope_ids(caller)
    return {"ok": True, "scopes": [_scope(scope, scope.id in shared) for scope in caller.scopes()]}


@mem4dev.tool("Plan and usage")
@mem4dev.route("GET", f"{API}/plan")
def get_plan_usage(caller: Caller) -> PlanUsage:
    """Show your plan's limits and what is used of them: scopes, entries, interactions this month and storage."""
    usage = quotas.usage(caller)
    limits = usage.plan.model_dump(exclude={"hourly_limits"})
    return {
        "ok": True,
        "plan": usage.plan_name,
        "limits": limits,
        "usage": usage.used,
        "remaining": {name: limits[name] and max(0, limits[name] - used) for name, used in usage.used.items()},
        "renews_on": usage.renews_on,
    }


@mem4dev.tool("Usage guide")
def get_usage_guide(caller: Caller) -> dict[str, object]:
    """Read how to search cheaply and how to write and link entries. Call it first, once per conversation."""
    return {"ok": True, "catalog_version": CATALOG_VERSION, "guide": GUIDE}


@mem4dev.tool("Scope context")
def get_scope_context(scope: ReadScope) -> dict[str, object]:
    """Read a scope's context (people, rules, vocabulary), its query instructions and who you are in it."""
    described, user = scopes.describe_scope(scope), scope.caller.user
    return {
        "ok": True,
        **_scope(scope, len(described.members) > 1),
        "context": described.context,
        "query_instructions": described.instructions,
        "current_user": {"name": user.name, "email": user.email, "role": scope.role, "time_zone": user.time_zone},
        "members": [{"name": member.name, "role": member.role} for member in described.members],
        "today": scope.caller.today,
    }
