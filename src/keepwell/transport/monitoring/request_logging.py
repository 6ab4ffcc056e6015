"""Each request gets an id, a line in the log and a place in the metrics."""

import logging
import re
import secrets
import time
from collections.abc import Sequence
from contextvars import ContextVar
from http import HTTPMethod
from typing import Any, Literal

from starlette.datastructures import Headers
from starlette.routing import BaseRoute, Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from keepwell.operations.core import audit
from keepwell.runtime import Runtime
from keepwell.transport.monitoring import metrics
from keepwell.transport.monitoring.logs import REQUEST_ID

log = logging.getLogger(__name__)

Outcome = Literal["ok", "refused", "failed"]

_USABLE_ID = re.compile(r"[\w.-]{1,64}", re.ASCII)
_POLLED = ("/readyz", "/metrics")
_NOTES: ContextVar[dict[str, Any]] = ContextVar("notes")


class Observer:
    """The outermost layer of the application."""

    def __init__(self, app: ASGIApp, routes: Sequence[BaseRoute], runtime: Runtime) -> None:
        self._app = app
        self._patterns: dict[Any, str] = {
            route.endpoint: route.path for route in reversed(routes) if isinstance(route, Route)
        }
        self._runtime = runtime

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        given = Headers(scope=scope).get("x-request-id", "")
        request_id = given if _USABLE_ID.fullmatch(given) else secrets.token_hex(8)
        started, status, failure = time.perf_counter(), 500, None

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message.get("headers", ()), (b"x-request-id", request_id.encode())]
            await send(message)

        REQUEST_ID.set(request_id)
        audit.NETWORK_ADDRESS.set(scope["client"][0][:64] if scope.get("client") else None)
        _NOTES.set({})
        try:
            await self._app(scope, receive, send_with_id)
        except Exception as error:  # it has been answered by now, as far as it could be
            status, failure = 500, error
        finally:
            self._record(scope, status, time.perf_counter() - started, failure)

    def _record(self, scope: Scope, status: int, seconds: float, failure: Exception | None) -> None:
        # The route's pattern and never the path, which in a one-time link is the secret.
        # FastAPI says which route it chose only for its own kind; Starlette's are known by their endpoint.
        route = scope["route"].path if "route" in scope else self._patterns.get(scope.get("endpoint"), "other")
        method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
        metrics.REQUESTS.labels(method, route, status).inc()
        metrics.REQUEST_SECONDS.labels(route).observe(seconds)
        metrics.INDEX_BYTES.set(self._runtime.indexes.bytes_used)
        level = logging.ERROR if failure else logging.DEBUG if route in _POLLED else logging.INFO
        fields = {
            "method": method,
            "route": route,
            "status": status,
            "ms": round(seconds * 1000, 1),
            "user": scope.get("keepwell.user"),
            **_NOTES.get(),
        }
        log.log(level, "request", exc_info=failure, extra={"fields": fields})


def record_tool_call(tool: str, outcome: Outcome, seconds: float) -> None:
    metrics.TOOL_CALLS.labels(tool, outcome).inc()
    metrics.TOOL_SECONDS.labels(tool).observe(seconds)
    _NOTES.get({}).update(tool=tool, outcome=outcome)


def apology() -> str:
    """Return the message that a client gets for an unexpected error."""
    request_id = REQUEST_ID.get()
    return "The server failed unexpectedly." + (f" Its log has more under request {request_id}." if request_id else "")
