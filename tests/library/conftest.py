"""One suite for every way to open a memory."""

import inspect
import os
import secrets
from contextlib import ExitStack

import pytest
from anyio.from_thread import start_blocking_portal

from keepwell import AsyncMemory, Memory
from tests.support.databases import empty_database
from tests.support.people import Person
from tests.support.servers import serving


class Awaiting:
    """An `AsyncMemory` on a running event loop, called as if it were a `Memory`."""

    def __init__(self, memory, portal):
        self._memory, self._portal = memory, portal

    def __getattr__(self, name):
        async def call(*args, **kwargs):
            result = getattr(self._memory, name)(*args, **kwargs)
            assert inspect.isawaitable(result)
            return [entry async for entry in result] if name == "list" else await result

        return lambda *args, **kwargs: self._portal.call(lambda: call(*args, **kwargs))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A data folder that stays open, so that each test's scope finds the model loaded."""
    with Memory(path=(path := tmp_path_factory.mktemp("data"))):
        yield path


@pytest.fixture(scope="module")
def remote(tmp_path_factory):
    kind = "postgresql" if os.environ.get("KEEPWELL_TEST_POSTGRES") else "sqlite"
    with empty_database(kind) as url, serving(tmp_path_factory.mktemp("data"), url) as running:
        yield running


@pytest.fixture(params=["path", "url", "async path", "async url"])
def memory(request):
    with ExitStack() as stack:
        if "url" in request.param:
            ana = Person(request.getfixturevalue("remote"))
            place = {"url": ana.server.url, "key": ana.key, "scope": "work"}
        else:
            place = {"path": request.getfixturevalue("folder"), "scope": f"scope {secrets.token_hex(4)}"}
        if "async" in request.param:
            portal = stack.enter_context(start_blocking_portal())
            yield Awaiting(stack.enter_context(portal.wrap_async_context_manager(AsyncMemory(**place))), portal)
        else:
            yield stack.enter_context(Memory(**place))
