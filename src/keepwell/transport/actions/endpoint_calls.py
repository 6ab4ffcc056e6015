"""Answering a request to a declared endpoint. This needs only Starlette, which loads much sooner than FastAPI."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import AsyncExitStack
from functools import partial
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from pydantic_core import to_json
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from keepwell.domain.errors import InvalidError, KeepwellError
from keepwell.runtime import Runtime
from keepwell.settings import MEGABYTE
from keepwell.transport.actions.arguments import parse_json
from keepwell.transport.actions.declarations import Dialect, Endpoint
from keepwell.transport.fair_scheduling import FairScheduler
from keepwell.transport.requests import Json, caller_of, refusal, scheduler_of
from keepwell.version import VERSION, version_numbers

JSON_LINES = "application/x-ndjson"
_UNNAMED_COMMAND = "keepwell/0.2"  # Up to this version, the command sent no User-Agent.


async def answer(endpoint: Endpoint, held: AsyncExitStack, request: Request) -> Response:
    """Answer a request. A bulk endpoint keeps its turn in `held`, which the caller closes after sending the answer."""

    def work() -> Response:
        if endpoint.check_body:
            endpoint.check_body(body)
        given = _arguments(request, body) | files
        result = endpoint.call(caller, endpoint.adapt(given) if endpoint.adapt else given)
        if isinstance(result, Iterator):
            lines = _lines(result, endpoint, partial(scheduler_of(request).run, caller, writes=endpoint.writes))
            return StreamingResponse(lines, media_type=JSON_LINES, headers={"X-Accel-Buffering": "no"})
        return result if isinstance(result, Response) else Json(result)

    try:
        caller = await caller_of(request)  # before the body, so that a stranger's is never read
        _check_command(endpoint, request.headers.get("user-agent", _UNNAMED_COMMAND))
        if endpoint.bulk:  # also before the body, so that an account has one large one in memory
            await held.enter_async_context(scheduler_of(request).bulk(caller, writes=endpoint.writes))
        if endpoint.file_argument and request.method == "PUT":
            body, files = b"", {endpoint.file_argument: await _body_as_file(request, held)}
        else:
            body, files = await request.body(), {}
        return await scheduler_of(request).run(caller, work, writes=endpoint.writes)
    except KeepwellError as error:
        return refusal(request, error, (endpoint.dialect.route_refusal or endpoint.dialect.refusal)(error))


async def _body_as_file(request: Request, held: AsyncExitStack) -> IO[bytes]:
    file = held.enter_context(SpooledTemporaryFile(MEGABYTE))  # noqa: SIM115
    async for chunk in request.stream():
        await run_in_threadpool(file.write, chunk)
    return file


def _check_command(endpoint: Endpoint, user_agent: str) -> None:
    program, _, version = user_agent.partition("/")
    if program == "keepwell" and version_numbers(version) < endpoint.oldest_command:
        raise InvalidError(f"This `keepwell` command is too old for the server. Upgrade it to version {VERSION}.")


async def _lines(
    items: Iterator[Any], endpoint: Endpoint, in_turn: Callable[[Callable[[], Any]], Awaitable[Any]]
) -> AsyncIterator[bytes]:
    """Yield each item as a line of JSON. The status has been sent by now, so a refusal becomes the last line."""
    try:
        while (item := await in_turn(lambda: next(items, None))) is not None:
            yield to_json(item) + b"\n"
    except KeepwellError as error:
        yield to_json(endpoint.dialect.refusal(error)) + b"\n"


def _arguments(request: Request, body: bytes) -> dict[str, Any]:
    sent = parse_json(body) if body.strip() else {}
    if not isinstance(sent, dict):
        raise InvalidError("The body must be a JSON object.")
    query = request.query_params
    in_query = {name: values if len(values := query.getlist(name)) > 1 else values[0] for name in query}
    in_header = {"idempotency_key": key} if (key := request.headers.get("idempotency-key")) else {}
    return in_header | in_query | sent | request.path_params


def bare_app(dialect: Dialect, runtime: Runtime) -> Starlette:
    """Return an application with only a dialect's quick routes. It has no OpenAPI document, so it starts quickly."""
    quick = [endpoint for endpoint in dialect.endpoints if not endpoint.bulk]
    app = Starlette(
        routes=[Route(each.path, partial(answer, each, AsyncExitStack()), methods=list(each.methods)) for each in quick]
    )
    app.state.runtime, app.state.scheduler = runtime, FairScheduler()
    return app
