"""Real servers on loopback: in a thread of the test, or as the `keepwell` command."""

import json
import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache, lru_cache
from http.server import ThreadingHTTPServer
from typing import NamedTuple

import httpx2
import uvicorn

from keepwell.app import create_app
from keepwell.operations.identity import accounts
from keepwell.runtime import Runtime
from keepwell.search.semantic.model import DEFAULT_MODEL, Model
from keepwell.settings import Settings
from tests.support.clients import http_client


def eventually(condition, seconds=60):
    """Wait for background work. The limit only turns a hang into a failure."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


@cache
def real_model():
    """The default model. It reads each text once, since many tests save the same ones."""
    model = Model(DEFAULT_MODEL)
    model.load()
    assert model.encoder, model.problem
    model.encoder._read = lru_cache(maxsize=2_000)(model.encoder._read)
    return model


class Server(NamedTuple):
    url: str
    runtime: Runtime
    app: object
    welcome: accounts.Welcome | None


@contextmanager
def serving(data_dir, database_url=None, wrap=lambda app: app, **settings):
    """The whole application in a thread, where a test can reach its runtime and move its clock."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        port = listener.getsockname()[1]
        runtime = Runtime.open(Settings(data_dir=data_dir, database_url=database_url, port=port, **settings))
        if "embedding_model" not in settings:
            runtime = replace(runtime, model=real_model())
        welcome = accounts.prepare_to_serve(runtime)
        app = create_app(runtime)
        config = uvicorn.Config(wrap(app), log_config=None, timeout_graceful_shutdown=2, timeout_keep_alive=600)
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            eventually(lambda: server.started and runtime.model.settled)
            yield Server(f"http://127.0.0.1:{port}", runtime, app, welcome)
        finally:
            server.should_exit = True
            thread.join()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Installation:
    """A data folder and a database, used through the `keepwell` command as an operator would."""

    def __init__(self, data_dir, database_url=None, **variables):
        self.data_dir = data_dir
        self.environment = {
            "KEEPWELL_DATA_DIR": str(data_dir),
            "KEEPWELL_DATABASE_URL": database_url or "",
            **variables,
        }

    def command(self, arguments, variables):
        return {
            "args": [sys.executable, "-m", "keepwell", *map(str, arguments)],
            "env": os.environ | self.environment | variables,
        }

    def run(self, *arguments, cwd=None, input=None, **variables):
        return subprocess.run(
            **self.command(arguments, variables), cwd=cwd, input=input, capture_output=True, text=True, timeout=300
        )

    def admin(self, *arguments, **variables):
        done = self.run("admin", *arguments, **variables)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def start(self, *arguments, port=None, cwd=None, stdout=subprocess.PIPE, **variables):
        port = port or free_port()
        command = self.command(["serve", "--port", port, *arguments], variables)
        return Process(subprocess.Popen(**command, cwd=cwd, stdout=stdout, stderr=subprocess.STDOUT, text=True), port)

    @contextmanager
    def serving(self, *arguments, **options):
        with self.start(*arguments, **options) as process:
            yield process.ready()


class Process:
    def __init__(self, popen, port):
        self.popen, self.port, self.url = popen, port, f"http://127.0.0.1:{port}"
        self._lines = []
        self._reader = threading.Thread(target=lambda: self._lines.extend(popen.stdout or ()), daemon=True)
        self._reader.start()

    @property
    def output(self):
        return "".join(self._lines)

    @property
    def log(self):
        return [json.loads(line) for line in list(self._lines) if line.startswith("{")]

    def state(self):
        """What /readyz says, once it says 200."""
        assert self.popen.poll() is None, self.output
        with suppress(httpx2.TransportError), http_client(self.url) as http:
            answer = http.get("/readyz")
            return answer.json() if answer.status_code == 200 else None

    def ready(self):
        eventually(self.state, 180)
        return self

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.popen.terminate()
        self.popen.wait(60)
        self._reader.join()


@contextmanager
def listening(handler, tls=None):
    """Yield a plain HTTP server on loopback, which speaks HTTPS if it is given a TLS context."""
    quiet = type("Quiet", (handler,), {"log_message": lambda *_: None})
    with ThreadingHTTPServer(("127.0.0.1", 0), quiet) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
