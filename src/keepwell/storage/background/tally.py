"""Counts that a read may raise without waiting for a write.

They are buffered and flushed a few times a second. A crash may lose the last of them.
"""

import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import delete, select

from keepwell.storage.background.recalls import Recalls
from keepwell.storage.db.database import Database, Transaction
from keepwell.storage.db.patience import holding, if_possible
from keepwell.storage.tables import counters

FLUSH_SECONDS = 0.2


class Counter(NamedTuple):
    """A name, and the end of the period that it counts."""

    name: str
    ends_at: int


@dataclass(slots=True)
class _Count:
    stored: int = 0
    pending: int = 0
    read_at: float = 0


class Tally:
    def __init__(self, database: Database) -> None:
        self.recalls = Recalls()
        self._database = database
        self._lock = threading.Lock()
        self._one_flush = threading.Lock()
        self._counts: dict[Counter, _Count] = {}
        self._flushing: dict[Counter, int] = {}
        self._flushes = 0
        self._deferred: dict[Hashable, Callable[[Transaction], None]] = {}

    def total(self, counter: Counter) -> int:
        self._refresh(counter)
        with self._lock:
            count = self._counts.get(counter, _Count())
            return count.stored + count.pending

    def add(self, counter: Counter, limit: int | None = None, amount: int = 1) -> bool:
        """Add to a counter and return True, unless that would pass the limit."""
        if limit is not None:
            self._refresh(counter)
        with self._lock:
            count = self._counts.setdefault(counter, _Count())
            if limit is not None and count.stored + count.pending + amount > limit:
                return False
            count.pending += amount
            return True

    def defer(self, key: Hashable, write: Callable[[Transaction], None]) -> None:
        """Run a small write with the next flush. A later one with the same key takes its place."""
        with self._lock:
            self._deferred[key] = write

    def _refresh(self, counter: Counter) -> None:
        """Learn what other processes have counted."""
        with self._lock:
            count = self._counts.setdefault(counter, _Count())
            known = count.read_at > 0
            if known and (counter in self._flushing or time.monotonic() - count.read_at < FLUSH_SECONDS):
                return
            flushes = self._flushes
        this = (counters.c.name == counter.name) & (counters.c.ends_at == counter.ends_at)
        stored = self._database.value(select(counters.c.count).where(this)) or 0
        with self._lock:
            count = self._counts.setdefault(counter, count)
            # A flush that overlapped the read may be in both figures, and its own result is as fresh.
            if count.read_at == 0 or (flushes == self._flushes and counter not in self._flushing):
                count.stored, count.read_at = stored, time.monotonic()

    def flush(self) -> None:
        with holding(self._one_flush):
            with self._lock:
                idle = time.monotonic() - 60
                self._counts = {
                    key: count for key, count in self._counts.items() if count.pending or count.read_at > idle
                }
                self._flushing = {key: count.pending for key, count in self._counts.items() if count.pending}
                deferred, self._deferred = self._deferred, {}
            totals: dict[Counter, int] = {}
            try:
                if self._flushing or deferred:
                    totals = self._write(deferred)
            finally:
                with self._lock:
                    for key, total in totals.items():
                        count = self._counts[key]
                        count.stored, count.read_at = total, time.monotonic()
                        count.pending -= self._flushing[key]
                    self._flushes += bool(totals)
                    self._flushing = {}
            self.recalls.flush(self._database)

    def flush_if_possible(self) -> None:
        """Flush, unless the database is busy, full or gone. The counts then wait for the next flush."""
        with if_possible():
            self.flush()

    def _write(self, deferred: dict[Hashable, Callable[[Transaction], None]]) -> dict[Counter, int]:
        with self._database.transaction() as tx:
            # Replicas flush one at a time, so that their row locks cannot cross.
            tx.lock("tally")
            for write in deferred.values():
                write(tx)
            return {counter: increase(tx, counter, amount) for counter, amount in self._flushing.items()}


def increase(tx: Transaction, counter: Counter, amount: int = 1) -> int:
    """Raise a counter in the database itself, and return its new value."""
    row = tx.upsert(counters).values(name=counter.name, ends_at=counter.ends_at, count=amount)
    raised = row.on_conflict_do_update(index_elements=["name", "ends_at"], set_={"count": counters.c.count + amount})
    return int(tx.value(raised.returning(counters.c.count)))


def drop_ended(tx: Transaction) -> None:
    tx.run(delete(counters).where(counters.c.ends_at < time.time()))
