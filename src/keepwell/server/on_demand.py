"""The background server: the whole application on a loopback port, for one user, until it has been idle a while."""

import asyncio
import logging.config
import os
import secrets
import socket
import sys
import threading
import time
from dataclasses import replace
from typing import TYPE_CHECKING

import uvicorn

from keepwell import garbage
from keepwell.client.local.folder import Announcement, Folder, these_settings, this_build
from keepwell.domain.errors import KeepwellError
from keepwell.operations.core import embedding
from keepwell.operations.identity import accounts
from keepwell.runtime import LocalAccess, Runtime, read_settings
from keepwell.storage.db.patience import if_possible
from keepwell.transport.monitoring import logs

if TYPE_CHECKING:
    from fastapi import FastAPI

    from keepwell.server.auth_gate import AuthGate

GRACE_SECONDS = 20
_WATCH_SECONDS = 0.25
_QUIET_SECONDS = 0.3  # loading would slow the first command down, so it waits for this long a pause
_LATEST_LOAD_SECONDS = 3


def serve(folder: Folder) -> None:
    listener = socket.create_server(("127.0.0.1", 0), backlog=512)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    try:
        settings = read_settings(host="127.0.0.1", port=listener.getsockname()[1], public_url=None)
        logging.config.dictConfig(logs.configuration("warning"))
        runtime = replace(Runtime.open(settings), local=LocalAccess(secrets.token_urlsafe(32), background=True))
        accounts.owner(runtime)
    except KeepwellError as error:
        sys.exit(str(error))
    asyncio.run(_serve(folder, runtime, listener))


async def _serve(folder: Folder, runtime: Runtime, listener: socket.socket) -> None:
    (model := threading.Thread(target=runtime.model.load)).start()  # beside the imports, on another core
    from keepwell.server.auth_gate import AuthGate

    assert runtime.local
    settings, key = runtime.settings, runtime.local.key
    gate = AuthGate(runtime, key)
    quiet = {"log_config": None, "access_log": False, "proxy_headers": False, "lifespan": "off", "ws": "none"}
    server = uvicorn.Server(uvicorn.Config(gate, timeout_graceful_shutdown=GRACE_SECONDS, **quiet))  # type: ignore[arg-type]
    model.join()  # before the announcement, so that the first search is as good as the next
    os.chdir(folder.path.anchor)  # Windows cannot delete a project that a process sits in.
    sys.setswitchinterval(0.001)
    folder.announce(
        Announcement(True, settings.url, settings.host, settings.port, key, os.getpid(), this_build(), these_settings())
    )
    serving = asyncio.create_task(server.serve([listener]))
    latest = time.monotonic() + _LATEST_LOAD_SECONDS
    while gate.idle_seconds < _QUIET_SECONDS and not gate.is_awaited and time.monotonic() < latest:
        await asyncio.sleep(0.01)
    app = await asyncio.to_thread(_whole_application, runtime)
    async with app.router.lifespan_context(app):
        gate.whole.set_result(app)
        while not serving.done() and not await asyncio.to_thread(_is_done, gate, runtime, folder):
            await asyncio.wait([serving], timeout=_WATCH_SECONDS)
        if not folder.lock.exists():
            os._exit(0)  # the folder has gone, and nothing must make it again
        folder.announcement.unlink(missing_ok=True)
        await asyncio.sleep(0.05)  # for a command that has just read it
        server.should_exit = True
        await serving
        await asyncio.to_thread(_finish_due_jobs, runtime)
    os._exit(0)  # a download of the model may still be running, and would keep the folder from the next server


def _whole_application(runtime: Runtime) -> "FastAPI":
    from keepwell.app import create_app

    app = create_app(runtime)
    garbage.collect_as_usual()
    return app


def _finish_due_jobs(runtime: Runtime) -> None:
    from keepwell.worker import Worker

    Worker(runtime).finish_due_jobs()


def _is_done(gate: "AuthGate", runtime: Runtime, folder: Folder) -> bool:
    """The server ends when it is asked to, when no command can find it, or when it is idle with nothing to embed."""
    if gate.is_asked_to_stop or folder.server() is None:
        return True
    is_idle = gate.idle_seconds > 60 * runtime.settings.idle_minutes
    with if_possible():
        return is_idle and not embedding.has_backlog(runtime)
    return is_idle
