"""Answers and refusals in OAuth's form."""

from collections.abc import Awaitable, Callable
from typing import Any

from fastapi import Request, Response
from starlette.concurrency import run_in_threadpool

from keepwell.domain.errors import KeepwellError, RateLimitError, UnavailableError
from keepwell.domain.identity.oauth import OAuthError
from keepwell.transport.requests import Json, refusal

_NO_STORE = {"Cache-Control": "no-store"}
_CHALLENGES = {"invalid_client": 'Basic realm="oauth"', "unauthorized": "Bearer"}


def reply(body: Any, status: int = 200) -> Response:
    return Json(body, status, _NO_STORE)


def refused(request: Request, error: KeepwellError) -> Response:
    code = "temporarily_unavailable" if isinstance(error, RateLimitError | UnavailableError) else "invalid_request"
    if isinstance(error, OAuthError):
        code = error.code
    response = refusal(request, error, {"error": code, "error_description": str(error)})
    response.headers.update(_NO_STORE)
    if code in _CHALLENGES:
        response.status_code = 401
        if request.method == "POST":  # on a page, a challenge would open the browser's own password box
            response.headers["WWW-Authenticate"] = _CHALLENGES[code]
    return response


def endpoint(handler: Callable[[Request, bytes], Response]) -> Callable[[Request], Awaitable[Response]]:
    """Run the handler in a thread, with the request's body."""

    async def handle(request: Request) -> Response:
        try:
            return await run_in_threadpool(handler, request, await request.body())
        except KeepwellError as error:
            return refused(request, error)

    handle.__name__, handle.__doc__ = handler.__name__, handler.__doc__
    return handle
