"""Counts of attempts for rate limits. They are exact across processes, and a period starts at its first attempt."""

import time

from sqlalchemy import select

from keepwell.storage.background import tally
from keepwell.storage.background.tally import Counter
from keepwell.storage.db.database import Reader, Transaction
from keepwell.storage.tables import counters


def add(tx: Transaction, name: str, seconds: int) -> tuple[Counter, int]:
    """Count one more, and return the counter with its new value."""
    tx.lock(name)
    now = int(time.time())
    running = tx.value(select(counters.c.ends_at).where(counters.c.name == name, counters.c.ends_at > now))
    counter = Counter(name, running or now + seconds)
    return counter, tally.increase(tx, counter)


def count(db: Reader, name: str) -> int:
    return db.value(select(counters.c.count).where(counters.c.name == name, counters.c.ends_at > int(time.time()))) or 0


def take_back(tx: Transaction, counter: Counter) -> None:
    tally.increase(tx, counter, -1)
