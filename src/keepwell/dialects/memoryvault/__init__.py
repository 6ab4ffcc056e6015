"""MemoryVault's tools and routes."""

from fastapi import FastAPI

from keepwell.dialects.memoryvault import (
    auth,
    brain,
    curation,
    discovery,
    events,
    graph,
    memories,
    objectives,
    retrieval,
    routes,
)
from keepwell.dialects.memoryvault.dialect import Refusal, memoryvault
from keepwell.transport import rest
from keepwell.transport.mcp_http import McpAliases

__all__ = [
    "Refusal",
    "brain",
    "curation",
    "discovery",
    "events",
    "graph",
    "install",
    "memories",
    "memoryvault",
    "objectives",
    "retrieval",
]


def install(app: FastAPI) -> None:
    app.router.routes.append(routes.Health())
    app.include_router(rest.router_for(memoryvault))
    app.include_router(auth.router)
    app.add_middleware(McpAliases)
