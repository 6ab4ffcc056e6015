"""Buffered recalls of entries. A read thus never waits for a write, and a recall is not on the change feed."""

import math
import threading
import time
from collections.abc import Iterable, Mapping

from sqlalchemy import BigInteger, Double, bindparam, select, update

from keepwell.domain.entries import Entry
from keepwell.storage.db.database import Database, Transaction
from keepwell.storage.db.sql import among, later
from keepwell.storage.tables import entries

_PRESENT = select(entries.c.id).where(among(entries.c.id, "ids"))
# Waiting for a row that a write holds could deadlock with that write.
_FREE = _PRESENT.with_for_update(key_share=True, skip_locked=True)
_COUNT = (
    update(entries)
    .where(entries.c.id == bindparam("entry"))
    .values(
        access_count=entries.c.access_count + bindparam("times", type_=BigInteger),
        last_accessed_at=later(bindparam("moment", type_=Double), entries.c.last_accessed_at),
    )
)


class Recalls:
    """The recalls that this process has buffered. Those after an entry's `last_accessed_at` are not yet in its row."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._waiting: dict[int, list[float]] = {}
        self._written: dict[int, list[float]] = {}  # by the last flush, for rows that were read just before it

    def add(self, recalled: Iterable[Entry]) -> None:
        now = time.time()
        with self._lock:
            for entry in recalled:
                last = max([entry.last_accessed_at or 0, *self._moments(entry.id)])
                self._waiting.setdefault(entry.id, []).append(max(now, math.nextafter(last, math.inf)))

    def counted(self, entry: Entry) -> Entry:
        """Return the entry with the buffered recalls added that its row does not show yet."""
        with self._lock:
            fresh = [moment for moment in self._moments(entry.id) if moment > (entry.last_accessed_at or 0)]
        if not fresh:
            return entry
        return entry._replace(access_count=entry.access_count + len(fresh), last_accessed_at=fresh[-1])

    def _moments(self, entry_id: int) -> list[float]:
        return self._written.get(entry_id, []) + self._waiting.get(entry_id, [])

    def flush(self, database: Database) -> None:
        """Write the buffered recalls to the database. Call this from one thread at a time."""
        with self._lock:
            self._written = {}
            batch = {id: list(moments) for id, moments in self._waiting.items()}
        if not batch:
            return
        with database.transaction() as tx:
            busy = _write(tx, batch)
        with self._lock:
            self._written = {id: moments for id, moments in batch.items() if id not in busy}
            for id, moments in self._written.items():
                if since := self._waiting.pop(id)[len(moments) :]:
                    self._waiting[id] = since


def _write(tx: Transaction, batch: Mapping[int, list[float]]) -> set[int]:
    """Write a batch of recalls, and return the ids of the locked entries, which must wait for the next flush."""
    free = tx.column(_FREE, ids=batch)
    if free:
        tx.connection.execute(_COUNT, [{"entry": id, "times": len(batch[id]), "moment": batch[id][-1]} for id in free])
    return set(tx.column(_PRESENT, ids=batch.keys() - free))
