"""The HTTP application: it wires dialects, transports and pages to one runtime."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from typing import Any

import anyio
from fastapi import FastAPI, Request, Response
from fastapi.openapi.utils import get_openapi
from fastapi.routing import iter_route_contexts
from starlette.routing import Route
from starlette.types import ASGIApp

from keepwell.dialects import mem0, mem4dev, memoryvault, native
from keepwell.dialects.melso import melso
from keepwell.dialects.native import bulk  # noqa: F401
from keepwell.domain.errors import UnavailableError
from keepwell.operations.assist import guide
from keepwell.operations.core import embedding
from keepwell.runtime import Runtime
from keepwell.settings import MEGABYTE
from keepwell.transport import downloads, mcp_http, oauth, rest
from keepwell.transport.error_handlers import HANDLERS
from keepwell.transport.fair_scheduling import FairScheduler
from keepwell.transport.mcp_http import McpGate
from keepwell.transport.mcp_server import Registry, Resource
from keepwell.transport.monitoring import metrics
from keepwell.transport.monitoring.request_logging import Observer
from keepwell.transport.origin_checks import OriginCheck
from keepwell.transport.path_prefix import PathPrefix
from keepwell.transport.requests import Json, runtime_of
from keepwell.version import VERSION
from keepwell.web import mounting
from keepwell.worker import Worker

MAX_BODY_BYTES = MEGABYTE

REGISTRY = Registry(
    dialects=[mem4dev.mem4dev, melso, memoryvault.memoryvault, native.native, mem0.mem0],
    instructions=guide.INSTRUCTIONS,
    documents={"keepwell://guide": Resource("Using Keepwell", guide.GUIDE)},
)


class _App(FastAPI):
    def build_middleware_stack(self) -> ASGIApp:
        return Observer(super().build_middleware_stack(), self.routes, self.state.runtime)

    def openapi(self) -> dict[str, Any]:
        document, described = super().openapi(), _dialects_described()
        document["paths"] |= described["paths"]
        document["components"] = described["components"] | {"securitySchemes": rest.SECURITY_SCHEMES}
        return document


@cache
def _dialects_described() -> dict[str, Any]:
    """Describing the dialects' answers takes a second, so it waits until someone asks for the OpenAPI document."""
    routers = [
        rest.router_for(mem4dev.mem4dev, mem4dev.Refusal),
        rest.router_for(native.native, native.Refusal),
        rest.router_for(memoryvault.memoryvault, memoryvault.Refusal),
        rest.router_for(mem0.mem0, mem0.Refusal),
    ]
    return get_openapi(title="Keepwell", version=VERSION, routes=[r for each in routers for r in each.routes])


def readyz(request: Request) -> Response:
    """Answers 200 once the database is ready and the model has loaded or is known to be unavailable."""
    runtime = runtime_of(request)
    is_settled = runtime.model.settled  # This is read first, since the model may load while the rest is read.
    try:
        state = {"meaning": runtime.model.encoder is not None, "pending": embedding.count_pending(runtime)}
    except UnavailableError as error:
        return Json({"error": str(error)}, 503)
    return Json(state, 200 if is_settled else 503)


def create_app(runtime: Runtime) -> FastAPI:
    scheduler = FairScheduler()
    gate = McpGate(REGISTRY, scheduler)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        if runtime.database.is_sqlite:  # sign-ins wait for its lock in threads too, and must leave some to readers
            anyio.to_thread.current_default_thread_limiter().total_tokens = 200
        try:
            with Worker(runtime).running():
                async with gate.running():
                    yield
        finally:
            runtime.close()

    app = _App(
        title="Keepwell",
        version=VERSION,
        lifespan=lifespan,
        # A Route, since a mount would answer with a redirect that clients do not follow.
        routes=[Route(path + slash, gate) for path in mcp_http.PATHS for slash in ("", "/")],
        max_body_size=MAX_BODY_BYTES,
        exception_handlers=HANDLERS,
        telemetry={"tracing": False, "metrics": False, "logs": False},
        docs_url=None,  # those pages load their scripts from a CDN
        redoc_url=None,
    )
    app.state.runtime, app.state.scheduler = runtime, scheduler
    app.include_router(rest.router_for(mem4dev.mem4dev))
    app.include_router(rest.router_for(native.native))
    app.add_api_route(downloads.PATH + "{ticket}", downloads.download_by_link, include_in_schema=False)
    app.include_router(oauth.router)
    app.include_router(metrics.router)
    app.add_api_route("/readyz", readyz, tags=["operations"])
    memoryvault.install(app)
    mem0.install(app)
    mounting.install(app, REGISTRY)
    app.add_middleware(OriginCheck, settings=runtime.settings)
    if prefix := runtime.settings.path_prefix:
        paths = [route.path for route in iter_route_contexts(app.routes) if route.path]
        app.add_middleware(PathPrefix, prefix=prefix, own_paths=[*paths, "/static"])
    return app
