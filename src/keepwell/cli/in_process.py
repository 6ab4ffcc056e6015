"""When no server is named, commands call the same routes in this process, as the owner of the data folder."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from pydantic_core import to_json
from starlette.responses import Response

from keepwell.access import Caller, acting_as
from keepwell.cli import local
from keepwell.client.connection import Connection, encoded
from keepwell.dialects.mem4dev import mem4dev
from keepwell.dialects.native import native
from keepwell.operations.core import embedding
from keepwell.operations.identity import accounts
from keepwell.storage.db.patience import if_possible
from keepwell.transport.actions.arguments import parse_json


class InProcess(Connection):
    def __init__(self, caller: Caller) -> None:
        self._caller = caller
        self._endpoints = {
            (method, endpoint.path): endpoint
            for dialect in (mem4dev, native)
            for endpoint in dialect.endpoints
            for method in endpoint.methods
        }

    def send(self, method: str, path: str, arguments: Mapping[str, Any]) -> Iterable[bytes]:
        result = self._endpoints[method, path].call(self._caller, parse_json(encoded(arguments)))
        if isinstance(result, Response):
            return [bytes(result.body)]
        return map(to_json, result if isinstance(result, Iterator) else [result])


@contextmanager
def in_process(*, needs_model: bool) -> Iterator[InProcess]:
    with local.opened() as runtime:
        if needs_model:
            runtime.model.load()
            with if_possible():
                embedding.embed_some(runtime)  # with no server, nothing else works on the backlog
        yield InProcess(acting_as(runtime, accounts.owner(runtime)))
