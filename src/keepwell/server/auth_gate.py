"""The check of credentials in front of the background server's application."""

import asyncio
import hmac
import time
from contextlib import suppress

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Match
from starlette.types import ASGIApp, Receive, Scope, Send

from keepwell import access
from keepwell.client.local.background import STOP_PATH
from keepwell.dialects.native import native
from keepwell.domain.errors import KeepwellError
from keepwell.operations.identity import sessions
from keepwell.runtime import Runtime
from keepwell.transport import cookies, downloads
from keepwell.transport.actions import endpoint_calls
from keepwell.transport.requests import bearer_of

_PRIVATE = "This Keepwell is private to the user who started it. To sign in, run: keepwell open"


class AuthGate:
    """Lets in only who can read the data folder, and a browser that `keepwell open` has signed in.

    The whole application takes seconds to load. Until it has, the routes that commands and hooks call answer by
    themselves, and all other requests wait.
    """

    def __init__(self, runtime: Runtime, key: str) -> None:
        self._runtime, self._key, self._bare = runtime, key.encode(), endpoint_calls.bare_app(native, runtime)
        self._inside, self._last_left = 0, time.monotonic()
        self.whole: asyncio.Future[ASGIApp] = asyncio.get_running_loop().create_future()
        self.is_awaited = self.is_asked_to_stop = False

    @property
    def idle_seconds(self) -> float:
        return 0 if self._inside else time.monotonic() - self._last_left

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        has_key = hmac.compare_digest((bearer_of(request) or "").encode(), self._key)
        if has_key and scope["path"] == STOP_PATH:
            self.is_asked_to_stop = True
            return await Response(status_code=204)(scope, receive, send)
        if not (has_key or await run_in_threadpool(self._knows, request)):
            return await PlainTextResponse(_PRIVATE, 403)(scope, receive, send)
        self._inside += 1
        try:
            return await (await self._app_for(scope, has_key))(scope, receive, send)
        finally:
            self._inside, self._last_left = self._inside - 1, time.monotonic()

    async def _app_for(self, scope: Scope, has_key: bool) -> ASGIApp:
        if not self.whole.done():
            if has_key and any(route.matches(scope)[0] is Match.FULL for route in self._bare.routes):
                return self._bare
            self.is_awaited = True
        return await asyncio.shield(self.whole)

    def _knows(self, request: Request) -> bool:
        """Tell whether a browser is signed in, or brings a link that this server made."""
        path = request.scope["path"]
        if path.startswith(downloads.PATH):  # the link is the credential, and only someone who was let in gets one
            return True
        if path.startswith(sessions.LINK_PATH) and sessions.is_live_link(self._runtime, path.rpartition("/")[2]):
            return True
        with suppress(KeepwellError):
            return access.authenticate(self._runtime, request.cookies.get(cookies.ACCESS)).credential.kind == "signin"
        return False
