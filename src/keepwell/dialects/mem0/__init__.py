"""mem0's routes: those of its hosted API, and those of its self-hosted server."""

from fastapi import FastAPI

from keepwell.dialects.mem0 import entities, reading, refused, self_hosted, writing
from keepwell.dialects.mem0.dialect import Refusal, mem0
from keepwell.transport import rest

__all__ = ["Refusal", "entities", "install", "mem0", "reading", "self_hosted", "writing"]


def install(app: FastAPI) -> None:
    app.include_router(rest.router_for(mem0))
    app.router.routes += refused.ROUTES
