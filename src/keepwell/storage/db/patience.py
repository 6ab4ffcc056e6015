"""Writes that a read can do without, such as storing usage counts. They give way, so that no read waits for a write."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from threading import Lock

from keepwell.domain.errors import UnavailableError

PATIENCE_SECONDS = 0.5

_optional = ContextVar("optional", default=False)


@contextmanager
def if_possible() -> Iterator[None]:
    """Abandon the block quietly if the database is unavailable, or if another writer holds it for over a moment."""
    token = _optional.set(True)
    try:
        with suppress(UnavailableError):
            yield
    finally:
        _optional.reset(token)


def is_optional() -> bool:
    """Return whether the caller is inside `if_possible`."""
    return _optional.get()


@contextmanager
def holding(lock: Lock) -> Iterator[None]:
    """Hold a lock that writers share. Inside `if_possible`, wait for it only a moment."""
    if not lock.acquire(timeout=PATIENCE_SECONDS if is_optional() else -1):
        raise UnavailableError("The database cannot be reached or written to now. Try again shortly.")
    try:
        yield
    finally:
        lock.release()
