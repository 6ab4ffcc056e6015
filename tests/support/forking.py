"""Servers that start in a moment, for tests that kill many: each is forked from a process that has done the imports."""

import multiprocessing
import os
from contextlib import contextmanager

from keepwell.server import foreground
from tests.support.servers import eventually, free_port, listens

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["keepwell.server.foreground", "psycopg", "pytest"])


def _serve(environment):
    os.environ.update(environment)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    foreground.run(workers=1)


@contextmanager
def forked(installation):
    """The URL of a server, and the function that sends it SIGKILL."""
    port = free_port()
    variables = installation.environment | {"KEEPWELL_PORT": str(port), "KEEPWELL_LOG_LEVEL": "error"}
    process = _FORKS.Process(target=_serve, args=[variables])
    process.start()
    try:
        eventually(lambda: listens(port), 180)
        yield f"http://127.0.0.1:{port}", process.kill
    finally:
        process.kill()
        process.join()
