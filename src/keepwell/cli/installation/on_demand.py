"""The background server: the whole application on a loopback port, for one user, until it has been idle a while."""

import gc
import hmac
import logging.config
import os
import secrets
import socket
import sys
import threading
import time
from contextlib import suppress
from dataclasses import replace

import uvicorn
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from keepwell import access
from keepwell.app import create_app
from keepwell.cli.installation.server import GRACE_SECONDS, announcement
from keepwell.client.local.background import STOP_PATH
from keepwell.client.local.folder import Folder
from keepwell.domain.errors import KeepwellError
from keepwell.operations.core import embedding
from keepwell.operations.identity import accounts, sessions
from keepwell.runtime import LocalAccess, Runtime, read_settings
from keepwell.transport import cookies
from keepwell.transport.monitoring import logs
from keepwell.transport.requests import bearer_of
from keepwell.worker import Worker

_WATCH_SECONDS = 0.5


class Door:
    """Lets in only who can read the data folder, and a browser that `keepwell open` has signed in."""

    def __init__(self, app: ASGIApp, runtime: Runtime, key: str) -> None:
        self._app, self._runtime, self._key = app, runtime, key.encode()
        self._inside, self._last_left = 0, time.monotonic()
        self.asked_to_stop = threading.Event()

    @property
    def idle_seconds(self) -> float:
        return 0 if self._inside else time.monotonic() - self._last_left

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request, app = Request(scope), self._app
        has_key = hmac.compare_digest((bearer_of(request) or "").encode(), self._key)
        if has_key and scope["path"] == STOP_PATH:
            self.asked_to_stop.set()
            app = Response(status_code=204)
        elif not (
            has_key or scope["path"].startswith(sessions.LINK_PATH) or await run_in_threadpool(self._knows, request)
        ):
            refusal = "This Keepwell is private to the user who started it. To sign in, run: keepwell open"
            return await PlainTextResponse(refusal, 403)(scope, receive, send)
        self._inside += 1
        try:
            return await app(scope, receive, send)
        finally:
            self._inside, self._last_left = self._inside - 1, time.monotonic()

    def _knows(self, request: Request) -> bool:
        with suppress(KeepwellError):
            return access.authenticate(self._runtime, request.cookies.get(cookies.ACCESS)).credential.kind == "signin"
        return False


def serve(folder: Folder) -> None:
    listener = socket.create_server(("127.0.0.1", 0), backlog=512)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    key = secrets.token_urlsafe(32)
    try:
        settings = read_settings(host="127.0.0.1", port=listener.getsockname()[1], public_url=None)
        logging.config.dictConfig(logs.configuration("warning"))
        runtime = replace(Runtime.open(settings), local=LocalAccess(key, background=True))
        accounts.owner(runtime)
    except KeepwellError as error:
        sys.exit(str(error))
    door = Door(create_app(runtime), runtime, key)
    config = uvicorn.Config(
        door, log_config=None, access_log=False, proxy_headers=False, timeout_graceful_shutdown=GRACE_SECONDS
    )
    server = uvicorn.Server(config)
    runtime.model.load()  # before the announcement, so that the first search is as good as the next
    sys.setswitchinterval(0.001)
    gc.freeze()
    folder.announce(announcement(settings, key, background=True))
    threading.Thread(target=_leave_when_done, args=[server, door, runtime, folder], daemon=True).start()
    server.run([listener])
    if folder.announcement.exists():
        folder.announcement.unlink()
        Worker(runtime).finish_due_jobs()
        runtime.close()
    os._exit(0)  # a download of the model may still be running, and would keep the folder from the next server


def _leave_when_done(server: uvicorn.Server, door: Door, runtime: Runtime, folder: Folder) -> None:
    """End the server when it is asked to, when it is idle with nothing left to embed, or when its folder has gone."""
    try:
        while not door.asked_to_stop.wait(_WATCH_SECONDS) and folder.announcement.exists() and folder.lock.exists():
            if door.idle_seconds > 60 * runtime.settings.idle_minutes and not embedding.has_backlog(runtime):
                break
    finally:
        server.should_exit = True
