"""MemoryVault's tools and routes."""

from fastapi import FastAPI

from keepwell.dialects.memoryvault import auth
from keepwell.transport.declarations import Dialect

memoryvault = Dialect(
    name="memoryvault", toolset="memoryvault", locate=lambda caller, /, **_: caller.default_scope(), refusal=str
)


def install(app: FastAPI) -> None:
    app.include_router(auth.router)
