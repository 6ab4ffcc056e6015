"""Answers to the errors that no route has answered itself."""

from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from keepwell.domain.errors import KeepwellError, UnavailableError
from keepwell.transport.monitoring.logs import REQUEST_ID
from keepwell.transport.monitoring.request_logging import apology
from keepwell.transport.requests import Json, refusal


def _body(code: str, message: str, **more: Any) -> dict[str, Any]:
    return {"ok": False, "error": {"code": code, "message": message, **more}}


async def _http(_: Request, error: HTTPException) -> Response:
    code = "not_found" if error.status_code == 404 else "invalid_request"
    return Json(_body(code, error.detail), error.status_code, error.headers)


async def _refused(request: Request, error: KeepwellError) -> Response:
    code = "unavailable" if isinstance(error, UnavailableError) else "invalid_request"
    return refusal(request, error, _body(code, str(error)))


async def _client_left(_request: Request, _error: ClientDisconnect) -> Response:
    return Response(status_code=499)  # nobody reads it but the log, where nginx has made this number known


async def _unexpected(_request: Request, _error: Exception) -> Response:
    return Json(_body("internal_error", apology(), request_id=REQUEST_ID.get()), 500)


HANDLERS: dict[Any, Any] = {
    HTTPException: _http,
    KeepwellError: _refused,
    ClientDisconnect: _client_left,
    Exception: _unexpected,
}
