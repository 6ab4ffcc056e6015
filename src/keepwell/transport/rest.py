"""Declared endpoints as FastAPI routes, with their part of the OpenAPI document."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import AsyncExitStack
from typing import Annotated, Any, get_origin

from fastapi import APIRouter, Depends, Request, Response

from keepwell.transport.actions.declarations import Dialect, Endpoint
from keepwell.transport.actions.endpoint_calls import JSON_LINES, answer

SECURITY_SCHEMES = {"bearer": {"type": "http", "scheme": "bearer", "description": "An API key or an access token."}}
_REFUSALS = {
    400: "An argument is missing or wrong.",
    401: "The credential is missing, unknown or revoked.",
    402: "A quota of the scope owner's plan is used up.",
    403: "The credential may not do this in that scope.",
    404: "The scope or the entry does not exist.",
    409: "Someone else changed the entry first, or the idempotency key was used for another request.",
    429: "The hourly limit is reached.",
    503: "The database cannot be reached or written to.",
}


def router_for(dialect: Dialect, refusal_shape: type | None = None) -> APIRouter:
    """Return the dialect's routes. Given `refusal_shape`, they describe their answers, which only OpenAPI needs."""
    router = APIRouter(tags=[dialect.name])
    for endpoint in dialect.endpoints:
        for position, method in enumerate(endpoint.methods):
            router.add_api_route(
                endpoint.path,
                _handler(endpoint),
                methods=[method],
                name=endpoint.name,
                operation_id=endpoint.name
                + (f"_{method.lower()}" if position else "")
                + "_alias" * bool(endpoint.alias_of),
                description=endpoint.description,
                responses=_responses(endpoint, refusal_shape) if refusal_shape else None,
                max_body_size=endpoint.max_body_bytes,
                openapi_extra={"security": [{"bearer": []}], "x-access": endpoint.access, **_inputs(endpoint, method)},
            )
    return router


def _responses(endpoint: Endpoint, refusal_shape: type) -> dict[int | str, dict[str, Any]]:
    returns = endpoint.hints["return"]
    return {
        200: {"content": {JSON_LINES: {}}}
        if get_origin(returns) is Iterator
        else {"model": None if returns is Response else returns},
        413: {"description": "The body is over its limit."},
        **{status: {"description": text, "model": refusal_shape} for status, text in _REFUSALS.items()},
    }


def _inputs(endpoint: Endpoint, method: str) -> dict[str, Any]:
    file_argument = endpoint.file_argument if method == "PUT" else None
    schema, has_body = endpoint.schema, method not in ("GET", "DELETE") and not file_argument
    required = schema.get("required", ())
    in_path = {name for name in schema["properties"] if f"{{{name}}}" in endpoint.path.replace(":path}", "}")}
    parameters = [
        {"name": name, "in": "path" if name in in_path else "query", "required": name in required}
        | ({"content": {"application/json": {"schema": each}}} if each["type"] == "object" else {"schema": each})
        for name, each in schema["properties"].items()
        if (name in in_path or not has_body) and name != file_argument
    ]
    if file_argument:
        content = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
        return {"parameters": parameters, "requestBody": {"required": True, "content": content}}
    if not has_body:
        return {"parameters": parameters}
    body = schema | {"properties": {name: each for name, each in schema["properties"].items() if name not in in_path}}
    if required:
        body["required"] = [name for name in required if name not in in_path]
    return {
        "parameters": parameters,
        "requestBody": {"required": True, "content": {"application/json": {"schema": body}}},
    }


async def _until_answered() -> AsyncIterator[AsyncExitStack]:
    """Yield a stack that is closed once the answer has been sent. For a stream, that is after the handler returns."""
    async with AsyncExitStack() as stack:
        yield stack


Held = Annotated[AsyncExitStack, Depends(_until_answered)]


def _handler(endpoint: Endpoint) -> Callable[..., Awaitable[Response]]:
    async def handle(request: Request, held: Held) -> Response:
        return await answer(endpoint, held, request)

    return handle
