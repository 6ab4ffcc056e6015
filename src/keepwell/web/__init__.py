"""The web app."""

from pathlib import Path

from fastapi import FastAPI
from starlette.responses import Response
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from keepwell.web import routing, views

__all__ = ["install", "views"]


class _Static(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers["Cache-Control"] = "no-cache"  # so that an upgrade never leaves a page with an old script
        return response


def install(app: FastAPI) -> None:
    """Add the pages. Where a path also serves programs, a browser is answered first."""
    app.mount("/static", _Static(directory=Path(__file__).with_name("static")))
    for page in routing.PAGES:
        routes = app.router.routes
        routes.insert(0 if page.browsers_only else len(routes), page.route())
