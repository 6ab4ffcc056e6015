"""What all of mem4dev's calls share."""

from typing import Annotated, Any

from pydantic import Field

from keepwell.access import Caller, ReadScope
from keepwell.dialects.mem4dev import shapes
from keepwell.transport.actions.arguments import Positive
from keepwell.transport.actions.declarations import Dialect

CATALOG_VERSION = "2026-10-22.2"
API = "/api/v1"
ROUTE_HOURLY = 120


def _locate(caller: Caller, /, **scope_arguments: Any) -> ReadScope:
    return caller.scope(scope_arguments["scope_id"])


mem4dev = Dialect(
    name="mem4dev",
    toolset="core",
    locate=_locate,
    scope_arguments={"scope_id": (Annotated[Positive, Field(description="From list_scopes.")], ...)},
    refusal=shapes.refusal,
    description_suffix=f" Catalog version {CATALOG_VERSION}",
)
