"""Keeps one account from taking what all share: the threads, the interpreter, memory and SQLite's one writer."""

import math
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import TypeVar
from weakref import WeakValueDictionary

import anyio

from keepwell.access import Caller

T = TypeVar("T")

CALLS_AT_ONCE = 4  # of one account, in one process; further ones wait their turn
COMPANY_SECONDS = 30  # for so long after a call, its account counts as present


class _Account:
    def __init__(self) -> None:
        self.calls = anyio.CapacityLimiter(CALLS_AT_ONCE)
        self.one_at_a_time = anyio.Semaphore(1)
        self.bulk = anyio.Semaphore(1)
        self.rests_until = 0.0


class Turns:
    def __init__(self) -> None:
        self._accounts: WeakValueDictionary[int, _Account] = WeakValueDictionary()
        self._latest: int | None = None
        self._before_latest_at = -math.inf  # when an account other than the latest last called
        self._latest_at = self._before_latest_at

    async def run(self, caller: Caller, work: Callable[[], T]) -> T:
        """Busy threads slow down every other one, so in company an account with a queue gets a single thread."""
        account = self._arrive(caller)
        floods = not account.calls.available_tokens
        async with account.calls:
            if floods and self._has_company(caller):
                async with account.one_at_a_time:
                    return await anyio.to_thread.run_sync(work)
            return await anyio.to_thread.run_sync(work)

    @asynccontextmanager
    async def bulk(self, caller: Caller) -> AsyncIterator[None]:
        """For work on a whole scope: one at a time, and in company with a rest as long as the last one took."""
        account = self._arrive(caller)
        async with account.bulk:
            if self._has_company(caller):
                await anyio.sleep(max(account.rests_until - time.monotonic(), 0))
            started = time.monotonic()
            try:
                yield
            finally:
                account.rests_until = 2 * time.monotonic() - started

    def _arrive(self, caller: Caller) -> _Account:
        if caller.user.id != self._latest:
            self._latest, self._before_latest_at = caller.user.id, self._latest_at
        self._latest_at = time.monotonic()
        return self._accounts.get(caller.user.id) or self._accounts.setdefault(caller.user.id, _Account())

    def _has_company(self, caller: Caller) -> bool:
        other_at = self._before_latest_at if caller.user.id == self._latest else self._latest_at
        return time.monotonic() - other_at < COMPANY_SECONDS
