"""Using the server that has the data folder, and starting one in the background when none has."""

import os
import socket
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress

from keepwell.client.connection import TIMEOUT_SECONDS, Body, HttpConnection
from keepwell.client.local import locks, loopback
from keepwell.client.local.folder import Announcement, Folder, these_settings, this_build
from keepwell.domain.errors import KeepwellError, UnavailableError

START_SECONDS = 600  # the first start downloads the model, and the first after an upgrade migrates the database
STOP_SECONDS = 40
SLOW_SECONDS = 8  # after which a person is told what they are waiting for
STOP_PATH = "/stop"

_POLL_SECONDS = 0.02
_LOG_BYTES = 1_000_000
_launched: list[object] = []


class StartError(UnavailableError):
    """The server did not start, or is out of reach, as from a sandbox. The caller can open the folder itself."""


def is_wanted() -> bool:
    return os.environ.get("KEEPWELL_BACKGROUND", "").strip().lower() not in ("off", "false", "no", "0")


class Background(HttpConnection):
    """Calls the folder's server, and starts one whenever there is none: it may have left after an idle time."""

    def __init__(self, timeout: float = TIMEOUT_SECONDS, *, waits: bool = True) -> None:
        """With `waits` off, a call that finds no server starts one and fails, as a hook must."""
        self.folder, self._timeout, self._waits = Folder(), timeout, waits

    def exchange(
        self, method: str, path: str, body: Body | None = None, headers: Mapping[str, str] | None = None
    ) -> Iterator[bytes]:
        return loopback.exchange(*self.connect(), method, path, body or b"", headers or {})

    def connect(self) -> tuple[socket.socket, Announcement]:
        deadline = time.monotonic() + STOP_SECONDS
        while True:
            server = self.server()
            try:
                return loopback.connect(server, self._timeout), server
            except OSError as error:
                # `keepwell serve` is announced before it listens. A background server listens while it is announced.
                is_coming = self.folder.server() != server or (
                    not server.background and isinstance(error, ConnectionError)
                )
                if not (self._waits and is_coming) or time.monotonic() > deadline:
                    problem = f"Process {server.pid} has {self.folder.path}, but cannot be reached: {error.strerror}."
                    raise StartError(problem) from error
                time.sleep(_POLL_SECONDS)

    def server(self, *, same_settings: bool = False, when_slow: Callable[[], object] = lambda: None) -> Announcement:
        """Return the running server, after replacing a background one that is of an older build.

        With `same_settings`, one that was started with other variables is replaced too. Hooks and assistants do not ask
        for that: their variables often differ from the terminal's, and each would keep replacing the other's server.
        """
        server = self.folder.server()
        if (
            server
            and server.background
            and (server.build < this_build() or (same_settings and server.settings != these_settings()))
        ):
            self._ask_to_stop(server)
        elif server:
            return server
        try:
            return self._start(server, when_slow)
        except OSError as error:
            raise StartError(f"The data folder {self.folder.path} cannot be used: {error.strerror}.") from error

    def stop(self) -> Announcement | None:
        """Stop the background server, wait until it has let go of the folder, and return what it had announced."""
        deadline, stopped = time.monotonic() + STOP_SECONDS, None
        while self.folder.is_served():
            if server := self.folder.server():
                if not server.background or stopped not in (None, server):
                    break
                self._ask_to_stop(stopped := server)
            if time.monotonic() > deadline:
                raise UnavailableError(f"The server of {self.folder.path} did not stop. Its log is {self.folder.log}.")
            time.sleep(_POLL_SECONDS)
        return stopped

    def _ask_to_stop(self, server: Announcement) -> None:
        with suppress(OSError, KeepwellError):  # it is stopping already
            b"".join(loopback.exchange(loopback.connect(server, 2), server, "POST", STOP_PATH, b"", {}))

    def _start(self, outdated: Announcement | None, when_slow: Callable[[], object]) -> Announcement:
        """Wait for a server. Of many commands that arrive together, the one with the start lock launches it."""
        folder, started = self.folder, time.monotonic()
        folder.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        told = False
        launcher: int | None = None
        has_ended: Callable[[], bool] | None = None
        try:
            while (server := folder.server()) in (None, outdated):
                if not folder.is_served():
                    launcher = locks.acquire(folder.start_lock) if launcher is None else launcher
                    if has_ended and has_ended() and not folder.is_served():
                        raise StartError(f"The background server did not start. Its log is {folder.log}.")
                    if launcher is not None and not has_ended and not folder.is_served():
                        has_ended = _launch(folder)
                if not self._waits:
                    raise UnavailableError("The background server is starting.")
                if (waited := time.monotonic() - started) > START_SECONDS:
                    raise UnavailableError(f"The background server is still starting. Its log is {folder.log}.")
                if waited > SLOW_SECONDS and not told:
                    when_slow()
                    told = True
                time.sleep(_POLL_SECONDS)
        finally:
            if launcher is not None:
                os.close(launcher)
        assert server
        return server


def _launch(folder: Folder) -> Callable[[], bool]:
    is_long = folder.log.exists() and folder.log.stat().st_size > _LOG_BYTES
    with open(folder.log, "wb" if is_long else "ab", opener=lambda name, mode: os.open(name, mode, 0o600)) as log:
        command = [sys.executable, "-P", "-m", "keepwell.server.background"]
        return detached(command, log.fileno(), KEEPWELL_DATA_DIR=str(folder.path))


def detached(command: list[str], log: int | None = None, **variables: str) -> Callable[[], bool]:
    """Start a process that outlives this one and its terminal. Return a function that tells whether it has ended."""
    import subprocess

    flags = breakaway = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
        breakaway = subprocess.CREATE_BREAKAWAY_FROM_JOB  # Closing an assistant ends all processes in its job.
    output = log or subprocess.DEVNULL

    def start(flags: int) -> "subprocess.Popen[bytes]":
        return subprocess.Popen(
            command,
            env=os.environ | variables,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
            creationflags=flags,
        )

    try:
        process = start(flags | breakaway)
    except PermissionError:  # The job does not let its processes go.
        process = start(flags)
    _launched.append(process)  # Python warns if it forgets a child that is still running
    return lambda: process.poll() is not None
