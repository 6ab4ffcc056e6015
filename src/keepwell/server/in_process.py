"""The whole application inside this process, for `keepwell mcp` when there is no background server."""

import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from starlette.testclient import TestClient

from keepwell.app import create_app
from keepwell.client.connection import HEADERS, Body, HttpConnection, refusal
from keepwell.operations.identity import accounts
from keepwell.runtime import LocalAccess, Runtime, served_settings


class _Connection(HttpConnection):
    def __init__(self, client: TestClient) -> None:
        self._client = client

    def exchange(
        self, method: str, path: str, body: Body | None = None, headers: Mapping[str, str] | None = None
    ) -> Iterator[bytes]:
        answer = self._client.request(method, path, content=body, headers=headers)
        if not answer.is_success:
            raise refusal("Keepwell", answer.status_code, answer.content, answer.headers.get("retry-after"))
        yield answer.content


@contextmanager
def served_in_process() -> Iterator[HttpConnection]:
    """Yield a connection as the data folder's owner. It uses no port, so it also works in a sandbox."""
    key = secrets.token_urlsafe(32)
    runtime = replace(Runtime.open(served_settings()), local=LocalAccess(key, background=True))
    accounts.owner(runtime)
    headers = HEADERS | {"Authorization": f"Bearer {key}"}
    with TestClient(create_app(runtime), runtime.settings.url, headers=headers) as client:
        yield _Connection(client)
