"""Running the application under uvicorn, and greeting its first owner."""

import json
import logging
import logging.config
import multiprocessing
import os
import secrets
import signal
import socket
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from dataclasses import replace
from multiprocessing.process import BaseProcess
from pathlib import Path

import uvicorn
from fastapi import FastAPI

from keepwell import garbage
from keepwell.app import create_app
from keepwell.client.local.background import Background
from keepwell.client.local.folder import Announcement, Folder, these_settings, this_build
from keepwell.domain.errors import UnavailableError
from keepwell.operations.identity import accounts
from keepwell.operations.identity.accounts import Welcome
from keepwell.runtime import LocalAccess, Runtime, read_settings
from keepwell.server.background import PATIENCE_SECONDS
from keepwell.settings import Settings
from keepwell.transport.monitoring import logs, metrics

log = logging.getLogger(__name__)

GRACE_SECONDS = 20
# A proxy must be the one to close an idle connection, or it sends a request into a closing one. Caddy waits 120 s.
IDLE_SECONDS = 130


def application() -> FastAPI:
    """Make the application that each worker serves."""
    logging.captureWarnings(True)
    # A short call gives up the interpreter at each query, and waits this long to get it back from a busy thread.
    sys.setswitchinterval(0.001)
    if supervisor := multiprocessing.parent_process():
        threading.Thread(target=_stop_after, args=[supervisor], daemon=True).start()
    runtime = Runtime.open(read_settings())
    if (announced := Folder().server()) and announced.pid == (supervisor.pid if supervisor else os.getpid()):
        runtime = replace(runtime, local=LocalAccess(announced.key, background=False))
    app = create_app(runtime)
    garbage.collect_as_usual()
    return app


def _stop_after(supervisor: BaseProcess) -> None:
    """Workers that outlived a killed supervisor would keep its port from the next start."""
    supervisor.join()
    signal.raise_signal(signal.SIGTERM)


def run(workers: int) -> None:
    settings = read_settings()
    logging.config.dictConfig(logs.configuration(settings.log_level))
    with closing(Runtime.open(settings)) as runtime:
        _take_folder(settings)
        with suppress(OSError):  # a server must start on a full disk too
            settings.url_file.write_text(settings.url, "utf-8")
        if welcome := accounts.prepare_to_serve(runtime):
            _greet(settings, welcome)
        if not runtime.database.is_sqlite and settings.secret_key is None:
            log.warning("KEEPWELL_SECRET_KEY is not set. Replicas with other data folders need it, the same on each.")
    print(f"Keepwell is starting at {settings.url}, with its data folder at {settings.data_dir}", flush=True)
    with _shared_metrics() if workers > 1 and settings.metrics_token else nullcontext():
        uvicorn.run(
            f"{__name__}:application",
            factory=True,
            host=settings.host,
            port=settings.port,
            workers=workers,
            log_config=logs.configuration(settings.log_level),
            access_log=False,  # it would show the secrets in one-time links
            server_header=False,
            forwarded_allow_ips=settings.trusted_proxies,
            timeout_graceful_shutdown=GRACE_SECONDS,
            timeout_keep_alive=IDLE_SECONDS,
            timeout_worker_healthcheck=60,  # a worker that is parsing a large import is slow to answer, and not hung
        )


def _announcement(settings: Settings) -> Announcement:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings.host, settings.host)
    address = str(socket.getaddrinfo(host, settings.port, type=socket.SOCK_STREAM)[0][4][0])
    key = secrets.token_urlsafe(32)
    return Announcement(False, settings.url, address, settings.port, key, os.getpid(), this_build(), these_settings())


def _take_folder(settings: Settings) -> None:
    """Take over from a background server, so that commands on this machine use this one.

    A second `keepwell serve` on the folder, or one on a full disk, runs all the same, and is only not announced.
    """
    folder = Folder()
    with suppress(OSError, UnavailableError):
        Background().stop()
        if folder.take(PATIENCE_SECONDS) is not None:
            folder.announce(_announcement(settings))


@contextmanager
def _shared_metrics() -> Iterator[None]:
    # The files are mapped, and to write to a mapped file on a full disk ends the process.
    memory = Path("/dev/shm")
    with tempfile.TemporaryDirectory(prefix="keepwell-", dir=memory if os.access(memory, os.W_OK) else None) as folder:
        os.environ[metrics.SHARED_FOLDER] = folder
        yield


def _greet(settings: Settings, welcome: Welcome) -> None:
    """Secrets go to a terminal or to a private file, never to what may be a log."""
    url, header = settings.url, f'"Authorization: Bearer {welcome.key}"'
    entry = {"scope_id": welcome.scope_id, "entries": [{"entry_text": "Decision: we keep our decisions in Keepwell."}]}
    text = f"""
Welcome to Keepwell. This key is shown only once:

  {welcome.key}

Connect Claude Code:

  claude mcp add --transport http keepwell {url}/mcp --scope user --header {header}

Or save an entry with curl:

  curl {url}/api/v1/entries/bulk -H {header} -H "Content-Type: application/json" -d '{json.dumps(entry)}'

Set your email and password for the web app (this link works once):

  {welcome.password_link}
"""
    if sys.stdout.isatty():
        print(text)
        return
    path = settings.welcome_file
    with open(path, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(text)
    print(f"Your first key and how to use it are in {path}")
