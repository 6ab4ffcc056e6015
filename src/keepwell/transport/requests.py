"""What every route needs: the runtime, the caller, a thread to work in, and a status for a refusal."""

import re
from dataclasses import replace
from typing import Any
from urllib.parse import quote, unquote

from pydantic_core import to_json
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse

from keepwell import access
from keepwell.access import Caller
from keepwell.domain import errors
from keepwell.domain.identity import oauth
from keepwell.domain.text import checked
from keepwell.runtime import Runtime
from keepwell.settings import Settings
from keepwell.transport import cookies
from keepwell.transport.fair_scheduling import FairScheduler
from keepwell.transport.path_prefix import path_of

AT_ROOT = "keepwell.at_root"  # marks an MCP request that was sent to the server's root

_STATUSES: dict[type[errors.KeepwellError], int] = {
    errors.UnauthorizedError: 401,
    errors.PlanLimitError: 402,
    errors.ForbiddenError: 403,
    errors.NotFoundError: 404,
    errors.TakenError: 409,
    errors.StaleError: 409,
    errors.TooLargeError: 413,
    errors.RateLimitError: 429,
    errors.UnavailableError: 503,
}


class Json(JSONResponse):
    def render(self, content: Any) -> bytes:
        return to_json(content)


def status_of(error: errors.KeepwellError) -> int:
    return next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 400)


def runtime_of(request: HTTPConnection) -> Runtime:
    runtime: Runtime = request.app.state.runtime
    return runtime


def bearer_of(request: HTTPConnection) -> str | None:
    """Return the key or the token that a request carries. mem0's clients send it as `Token` or in `X-API-Key`."""
    scheme, _, secret = request.headers.get("authorization", "").strip().partition(" ")
    return secret.strip() if scheme.lower() in ("bearer", "token") else request.headers.get("x-api-key")


def is_own_origin(settings: Settings, headers: Headers) -> bool:
    """Tell whether the request says that it comes from one of this server's own pages."""
    origin = headers.get("origin", "").lower()
    return origin == settings.origin or origin.partition("://")[2] == headers.get("host", "").lower()


def check_same_origin(request: HTTPConnection) -> None:
    """Refuse a change that another site's page asks for. Browsers send one of these headers; programs need neither."""
    headers = request.headers
    if request.scope["method"] in ("GET", "HEAD"):
        return
    foreign = "origin" in headers and not is_own_origin(runtime_of(request).settings, headers)
    if foreign or headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
        raise errors.ForbiddenError("This request came from another site's page, so it was refused.")


async def caller_of(request: HTTPConnection) -> Caller:
    """Identify the caller by the Authorization header, or else by the sign-in cookie."""
    secret = bearer_of(request)
    if not secret and (secret := request.cookies.get(cookies.ACCESS)):
        check_same_origin(request)
    caller = await run_in_threadpool(access.authenticate, runtime_of(request), secret)
    request.scope["keepwell.user"] = caller.user.id  # for the log
    if project_scope := request.headers.get("x-keepwell-scope"):
        return replace(caller, project_scope=checked(unquote(project_scope), "X-Keepwell-Scope", 200))
    return caller


def url_of(request: HTTPConnection) -> str:
    """Return the server's own URL. If none is set, return it as the client wrote it, since clients compare the two."""
    settings, host = runtime_of(request).settings, request.headers.get("host", "").lower()
    if settings.public_url or not re.fullmatch(r"[\w.:\[\]-]+", host, re.ASCII):
        return settings.url
    return f"http://{host}"  # the OriginCheck lets only loopback names and bare addresses through


def refusal(request: HTTPConnection, error: errors.KeepwellError, body: Any) -> Json:
    """Return the HTTP response for an error, with the body that the dialect has worded."""
    headers = {}
    if isinstance(error, errors.RateLimitError):
        headers["Retry-After"] = str(error.retry_after)
    if isinstance(error, errors.UnauthorizedError):
        headers["WWW-Authenticate"] = _challenge(request)
    return Json(body, status_of(error), headers)


def _challenge(request: HTTPConnection) -> str:
    path = "/" if request.scope.get(AT_ROOT) else path_of(request.scope).rstrip("/")
    metadata = f"{url_of(request)}/.well-known/oauth-protected-resource{quote(path)}"
    challenge = f'Bearer realm="mcp", resource_metadata="{metadata}", scope="{oauth.READ} {oauth.WRITE}"'
    return challenge + (', error="invalid_token"' if bearer_of(request) else "")


def scheduler_of(request: HTTPConnection) -> FairScheduler:
    scheduler: FairScheduler = request.app.state.scheduler
    return scheduler
