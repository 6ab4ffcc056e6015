"""`AsyncMemory`: the methods of `Memory`, awaited."""

import os
import threading
from collections.abc import AsyncIterator, Callable, Coroutine, Generator
from functools import partial, wraps
from itertools import islice
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from anyio.to_thread import run_sync

from keepwell.domain.errors import KeepwellError
from keepwell.library.memory import Day, Entries, Memory, Tags, User, Where
from keepwell.library.results import Entry

P = ParamSpec("P")
T = TypeVar("T")

_AT_ONCE = 500  # entries that an iteration takes from its thread in one step


def _awaited(
    method: Callable[Concatenate[Memory, P], T],
) -> Callable[Concatenate["AsyncMemory", P], Coroutine[Any, Any, T]]:
    @wraps(method)
    async def in_thread(self: "AsyncMemory", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await run_sync(lambda: method(self._opened(), *args, **kwargs))

    return in_thread


class AsyncEntries:
    """The result of `AsyncMemory.list`. Iterate over it with `async for`, or await it to get a list of all."""

    def __init__(self, entries: AsyncIterator[Entry]) -> None:
        self._entries = entries

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Entry:
        return await anext(self._entries)

    def __await__(self) -> Generator[Any, None, Entries]:
        async def collected() -> Entries:
            return [entry async for entry in self]

        return collected().__await__()


class AsyncMemory:
    """`Memory` for asyncio and Trio. Each call runs in a thread, so neither the model nor the disk blocks the loop.

    It opens when it is entered with `async with`, or else at its first call.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        url: str | None = None,
        key: str | None = None,
        scope: str | int | None = None,
    ) -> None:
        self._open: Callable[[], Memory] | None = partial(Memory, path, url=url, key=key, scope=scope)
        self._memory: Memory | None = None
        self._lock = threading.Lock()

    async def __aenter__(self) -> Self:
        await run_sync(self._opened)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Finish the background work that is due, and let go of the folder."""
        await run_sync(self._close)

    add: Callable[..., Coroutine[Any, Any, Any]] = _awaited(Memory.add)  # It returns an entry, or a list of them.
    add_many = _awaited(Memory.add_many)
    get = _awaited(Memory.get)
    update = _awaited(Memory.update)
    delete = _awaited(Memory.delete)
    restore = _awaited(Memory.restore)
    link = _awaited(Memory.link)
    unlink = _awaited(Memory.unlink)
    search = _awaited(Memory.search)
    forget_user = _awaited(Memory.forget_user)

    def list(
        self,
        where: Where | None = None,
        tags: Tags | None = None,
        *,
        user: User | None = None,
        since: Day | None = None,
        until: Day | None = None,
        include_obsolete: bool = False,
    ) -> AsyncEntries:
        """Iterate over all the current entries that pass the filters, the last saved first."""

        async def entries() -> AsyncIterator[Entry]:
            rest = await _awaited(Memory.list)(
                self, where, tags, user=user, since=since, until=until, include_obsolete=include_obsolete
            )
            while some := await run_sync(lambda: [*islice(rest, _AT_ONCE)]):
                for entry in some:
                    yield entry

        return AsyncEntries(entries())

    def _opened(self) -> Memory:
        with self._lock:
            if self._open is None:
                raise KeepwellError("This Memory is closed.")
            self._memory = self._memory or self._open()
            return self._memory

    def _close(self) -> None:
        with self._lock:
            self._open = None
            if self._memory:
                self._memory.close()
