"""Calling Keepwell's own routes inside this process, on a data folder, as its owner."""

import os
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

from pydantic_core import to_json

from keepwell.access import Caller, acting_as
from keepwell.client.connection import Connection, encoded, files_among
from keepwell.dialects.native import bulk, native  # noqa: F401
from keepwell.domain.errors import UnavailableError
from keepwell.operations.core import embedding
from keepwell.operations.identity import accounts
from keepwell.runtime import Runtime
from keepwell.settings import Settings
from keepwell.storage.db.patience import if_possible
from keepwell.transport.actions.arguments import parse_json
from keepwell.transport.downloads import Download
from keepwell.worker import Worker

_ENDPOINTS = {(method, endpoint.path): endpoint for endpoint in native.endpoints for method in endpoint.methods}


class InProcess(Connection):
    """A connection that needs no server. Arguments still pass through JSON, so that it behaves as a remote one does."""

    def __init__(self, caller: Caller) -> None:
        self._caller, self._process = caller, os.getpid()

    def check_process(self) -> None:
        """Refuse a forked child. It inherits SQLite's connections without their locks, and would lose what it saves."""
        if self.is_inherited:
            raise UnavailableError(
                "This folder was open when the process was forked, so the child cannot use it safely. Close every "
                "Memory of the folder before the fork and open it afterwards, or start the child with `spawn`."
            )

    @property
    def is_inherited(self) -> bool:
        return os.getpid() != self._process

    def send(self, method: str, path: str, arguments: Mapping[str, Any]) -> Iterable[bytes]:
        self.check_process()
        given = parse_json(encoded(arguments)) | files_among(arguments)
        result = _ENDPOINTS[method, path].call(self._caller, given)
        if isinstance(result, Download):
            return result.pieces
        return map(to_json, result if isinstance(result, Iterator) else [result])


@dataclass
class _Folder:
    connection: InProcess
    resources: ExitStack
    users: int = 0


_folders: dict[str, _Folder] = {}
_folders_lock = threading.Lock()


@contextmanager
def opened(settings: Settings, *, needs_model: bool = True, is_brief: bool = False) -> Iterator[InProcess]:
    """Open a data folder, and run its background jobs. A brief use does only those that are due at its end."""
    with closing(Runtime.open(settings)) as runtime:
        if needs_model:
            runtime.model.load()
        if needs_model and is_brief:
            with if_possible():
                embedding.embed_some(runtime)
        with nullcontext() if is_brief else Worker(runtime).running():
            yield InProcess(acting_as(runtime, accounts.owner(runtime)))
        Worker(runtime).finish_due_jobs()


@contextmanager
def embedded(settings: Settings) -> Iterator[InProcess]:
    """Open a data folder. Callers in one process that open the same folder share its model and indexes."""
    name = os.path.realpath(settings.data_dir) + (settings.database if settings.database_url else "")
    with _folders_lock:
        if name not in _folders:
            _folders[name] = _Folder((resources := ExitStack()).enter_context(opened(settings)), resources)
        folder = _folders[name]
        folder.users += 1
    try:
        yield folder.connection
    finally:
        with _folders_lock:
            folder.users -= 1
            if not (folder.users or folder.connection.is_inherited):  # Only the parent may finish the folder's work.
                _folders.pop(name).resources.close()
