"""Adding the pages and their static files to the application."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TypeVar, cast

from fastapi import FastAPI
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from keepwell.transport.mcp_server import Registry
from keepwell.transport.visitors import is_browsing
from keepwell.web import guides, routing, views

__all__ = ["install", "views"]

E = TypeVar("E", bound=Exception)


class _Static(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers["Cache-Control"] = "no-cache"  # so that an upgrade never leaves a page with an old script
        return response


def install(app: FastAPI, registry: Registry) -> None:
    """Add the pages, after every other route. Where a path also serves programs, a browser is answered first."""
    app.state.directory = guides.Directory(app.routes, registry)
    app.mount("/static", _Static(directory=Path(__file__).with_name("static")))
    for page in routing.PAGES:
        routes = app.router.routes
        routes.insert(0 if page.only else len(routes), page.route())
    _answer_browsers(app, HTTPException, routing.error_page)
    _answer_browsers(app, Exception, lambda request, _: routing.failure_page(request))


def _answer_browsers(app: FastAPI, kind: type[E], page: Callable[[Request, E], Response]) -> None:
    """Show a kind of error to a browser as a page. Programs keep getting JSON."""
    for_programs = cast(Callable[..., Awaitable[Response]], app.exception_handlers[kind])

    async def answer(request: Request, error: E) -> Response:
        if is_browsing(request.headers):
            return await run_in_threadpool(page, request, error)
        return await for_programs(request, error)

    app.exception_handlers[kind] = answer
