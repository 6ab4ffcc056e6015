"""Real clients, made easy to call from a plain test."""

import json
from contextlib import ExitStack, asynccontextmanager

import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

GENERATIONS = ["2026-07-28", "legacy"]


class Refused(Exception):
    """A tool's result with `isError`. Its message is the result's text."""


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def http_client(url, key=None, **options):
    # Every server under test is plain HTTP, so loading the certificate store would only cost time.
    return httpx2.Client(base_url=url, headers=bearer(key) if key else {}, timeout=60, verify=False, **options)


class Blocking:
    """The official MCP client, from any async context manager that yields one. `mcp.tool_name(**arguments)` calls."""

    def __init__(self, connection):
        self._stack = ExitStack()
        self.portal = self._stack.enter_context(start_blocking_portal())
        try:
            self.client = self._stack.enter_context(self.portal.wrap_async_context_manager(connection))
        except BaseException:
            self._stack.close()
            raise

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stack.close()

    def tools(self):
        return self.portal.call(self.client.list_tools).tools

    def call(self, tool, /, **arguments):
        """The result's JSON, or its text if it is prose."""
        result = self.portal.call(self.client.call_tool, tool, arguments)
        (content,) = result.content
        if result.is_error:
            raise Refused(content.text)
        return json.loads(content.text) if content.text[:1] in "[{" else content.text

    def __getattr__(self, tool):
        return lambda **arguments: self.call(tool, **arguments)


def mcp_client(url, key, generation=GENERATIONS[0]):
    @asynccontextmanager
    async def connection():
        async with (
            httpx2.AsyncClient(headers=bearer(key), timeout=60, verify=False) as http,
            Client(
                streamable_http_client(url, http_client=http), mode=generation, validate_tool_results=False
            ) as client,
        ):
            yield client

    return Blocking(connection())


def ids(answer):
    return [entry["id"] for entry in answer["entries"]]
