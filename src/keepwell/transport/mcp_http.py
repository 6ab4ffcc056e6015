"""MCP over HTTP: streamable in both protocol generations, and the old HTTP+SSE transport on the same URL."""

from collections import Counter
from contextlib import AbstractAsyncContextManager

from mcp.server.auth.middleware.bearer_auth import AuthenticatedUser
from mcp.server.auth.provider import AccessToken
from mcp.server.sse import SseServerTransport
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from keepwell.access import Caller
from keepwell.domain.errors import InvalidError, KeepwellError, RateLimitError, UnauthorizedError
from keepwell.domain.identity.accounts import TOOLSETS
from keepwell.transport.actions.arguments import without_lone_surrogates
from keepwell.transport.fair_scheduling import FairScheduler
from keepwell.transport.mcp_server import Context, McpRequest, Registry, mcp_server
from keepwell.transport.path_prefix import path_of
from keepwell.transport.requests import AT_ROOT, caller_of, refusal

MAX_STREAMS = 16  # of one credential, in one process
MELSO_PATH = "/api/mcp"
PATHS = ("/mcp", MELSO_PATH)

OWN_TOOLS = "keepwell"  # This is the name of a dialect, whose tools are then the only ones listed.


def request_of(context: Context) -> McpRequest:
    assert context.request is not None
    asked: McpRequest = context.request.scope["keepwell.request"]
    return asked


def _listing(request: Request, caller: Caller) -> str:
    if chosen := request.query_params.get("tools", "").strip().lower():
        if chosen not in (OWN_TOOLS, *TOOLSETS):
            raise InvalidError(f"must be one of {', '.join((OWN_TOOLS, *TOOLSETS))}", "tools")
        return chosen
    return "melso" if path_of(request.scope).rstrip("/") == MELSO_PATH else caller.credential.toolset


class McpGate:
    """An ASGI app: it authenticates, then hands the request to the SDK."""

    def __init__(self, registry: Registry, scheduler: FairScheduler) -> None:
        self._server = mcp_server(registry, scheduler, request_of)
        self._manager = StreamableHTTPSessionManager(self._server, stateless=True, json_response=True)
        self._sse = SseServerTransport(PATHS[0])
        self._streams: Counter[str] = Counter()
        self._stream_listings: dict[str, str] = {}

    def running(self) -> AbstractAsyncContextManager[None]:
        return self._manager.run()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        try:
            caller = await caller_of(request)
            scope["keepwell.request"] = McpRequest(caller, _listing(request, caller))
            if request.method == "POST":
                await self._post(request, caller, send)
            elif _opens_old_stream(request):
                await self._stream(request, caller, send)
            else:
                await self._manager.handle_request(scope, receive, send)
        except KeepwellError as error:
            code = "invalid_token" if isinstance(error, UnauthorizedError) else "invalid_request"
            await refusal(request, error, {"error": code, "error_description": str(error)})(scope, receive, send)

    async def _post(self, request: Request, caller: Caller, send: Send) -> None:
        scope = request.scope
        unread = [without_lone_surrogates(await request.body())]

        async def receive() -> Message:
            return {"type": "http.request", "body": unread.pop()} if unread else await request.receive()

        if "session_id" in request.query_params:
            # The announced URL cannot carry `?tools=`, so a message is listed what its stream asked for.
            holder = _hold(scope, caller)
            scope["keepwell.request"] = McpRequest(caller, self._stream_listings.get(holder, caller.credential.toolset))
            await self._sse.handle_post_message(scope, receive, send)
        else:
            # The answer is JSON whatever was asked for, and the SDK refuses a request that does not say so.
            MutableHeaders(scope=scope)["accept"] = "application/json, text/event-stream"
            await self._manager.handle_request(scope, receive, send)

    async def _stream(self, request: Request, caller: Caller, send: Send) -> None:
        holder = _hold(request.scope, caller)
        if self._streams[holder] >= MAX_STREAMS:
            raise RateLimitError(f"A credential can keep {MAX_STREAMS} event streams open. Close one first.", 15)
        self._streams[holder] += 1
        self._stream_listings[holder] = request.scope["keepwell.request"].listing
        try:
            async with self._sse.connect_sse(request.scope, request.receive, send) as (reader, writer):
                await self._server.run(reader, writer, self._server.create_initialization_options())
        finally:
            self._streams[holder] -= 1
            if not self._streams[holder]:
                del self._streams[holder], self._stream_listings[holder]


class McpAliases:
    """Serves clients that mistake the server's root for the MCP endpoint, or `/mcp` for the server's root."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            prefix, path = scope.get("root_path", ""), path_of(scope)
            if path == "/" and _speaks_mcp(Request(scope)):
                scope["path"], scope[AT_ROOT] = prefix + PATHS[0], True
            elif path.startswith("/mcp/") and path != "/mcp/":
                scope["path"] = prefix + path.removeprefix("/mcp")
        await self._app(scope, receive, send)


def _speaks_mcp(request: Request) -> bool:
    headers = request.headers
    posts_json = request.method == "POST" and "application/json" in headers.get("content-type", "").lower()
    return posts_json or "text/event-stream" in headers.get("accept", "") or "mcp-protocol-version" in headers


def _opens_old_stream(request: Request) -> bool:
    headers = request.headers
    wants_events = "text/event-stream" in headers.get("accept", "")
    return request.method == "GET" and wants_events and "mcp-protocol-version" not in headers


def _hold(scope: Scope, caller: Caller) -> str:
    """Tell the SDK whose request this is, so that only a stream's own credential can post to it."""
    holder = f"{caller.user.id}:{caller.credential.id}"
    scope["user"] = AuthenticatedUser(AccessToken(token="", client_id=holder, scopes=[]))
    return holder
