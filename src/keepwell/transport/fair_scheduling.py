"""Queues that keep one account from using up the threads, the interpreter, memory or SQLite's one writer.

An account's reads and its writes have separate queues, since a write may wait for a lock and a read must not.
"""

import math
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, nullcontext
from typing import TypeVar
from weakref import WeakValueDictionary

import anyio

from keepwell.access import Caller

T = TypeVar("T")

CALLS_AT_ONCE = 4  # in each queue of an account, in one process; further ones wait their turn
WRITES_AT_ONCE = 30  # of all accounts, which leaves some of the 40 threads to reads
COMPANY_SECONDS = 30  # for so long after a call, its account counts as present


class _Queue:
    def __init__(self) -> None:
        self.calls = anyio.CapacityLimiter(CALLS_AT_ONCE)
        self.one_at_a_time = anyio.Semaphore(1)
        self.bulk = anyio.Semaphore(1)
        self.rests_until = 0.0


class FairScheduler:
    def __init__(self) -> None:
        self._queues: WeakValueDictionary[tuple[int, bool], _Queue] = WeakValueDictionary()
        self._writers = anyio.Semaphore(WRITES_AT_ONCE)
        self._latest: int | None = None
        self._before_latest_at = -math.inf  # when an account other than the latest last called
        self._latest_at = self._before_latest_at

    async def run(self, caller: Caller, work: Callable[[], T], *, writes: bool = False) -> T:
        """Do the work in a thread when its turn comes.

        Busy threads slow all others down, so a full queue gets only one thread while other accounts are calling.
        """
        queue = self._arrive(caller, writes)
        floods = not queue.calls.available_tokens
        async with (
            queue.calls,
            queue.one_at_a_time if floods and self._has_company(caller) else nullcontext(),
            self._writers if writes else nullcontext(),
        ):
            return await anyio.to_thread.run_sync(work)

    @asynccontextmanager
    async def bulk(self, caller: Caller, *, writes: bool = False) -> AsyncIterator[None]:
        """Run an account's whole-scope requests one at a time.

        While other accounts are calling, each such request first waits as long as the previous one took.
        """
        queue = self._arrive(caller, writes)
        async with queue.bulk:
            if self._has_company(caller):
                await anyio.sleep(max(queue.rests_until - time.monotonic(), 0))
            started = time.monotonic()
            try:
                yield
            finally:
                queue.rests_until = 2 * time.monotonic() - started

    def _arrive(self, caller: Caller, writes: bool) -> _Queue:
        if caller.user.id != self._latest:
            self._latest, self._before_latest_at = caller.user.id, self._latest_at
        self._latest_at = time.monotonic()
        key = (caller.user.id, writes)
        return self._queues.get(key) or self._queues.setdefault(key, _Queue())

    def _has_company(self, caller: Caller) -> bool:
        other_at = self._before_latest_at if caller.user.id == self._latest else self._latest_at
        return time.monotonic() - other_at < COMPANY_SECONDS
