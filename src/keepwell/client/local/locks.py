"""File locks that the system releases when their process ends, however it ends. So a lock is never stale."""

import os
import sys
import time
from pathlib import Path

if sys.platform == "win32":
    import msvcrt

    _BYTES = 2**20

    def _take(descriptor: int, *, shared: bool) -> None:
        """Windows has no shared lock. A holder takes many bytes, and each process that only looks takes its own."""
        os.lseek(descriptor, os.getpid() % _BYTES if shared else 0, os.SEEK_SET)
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1 if shared else _BYTES)

else:
    import fcntl

    def _take(descriptor: int, *, shared: bool) -> None:
        fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)


def acquire(file: Path, seconds: float = 0, *, shared: bool = False) -> int | None:
    """Lock a file and return its descriptor, or None if another process holds it for that long. Closing unlocks."""
    flags = os.O_RDONLY if shared else os.O_RDWR | os.O_CREAT  # a sandbox may only let a command read
    descriptor, deadline = os.open(file, flags, 0o600), time.monotonic() + seconds
    while True:
        try:
            _take(descriptor, shared=shared)
            return descriptor
        except (BlockingIOError, PermissionError):
            if time.monotonic() >= deadline:
                os.close(descriptor)
                return None
            time.sleep(0.01)


def is_held(file: Path) -> bool:
    if not file.exists():
        return False
    if (descriptor := acquire(file, shared=True)) is not None:
        os.close(descriptor)
    return descriptor is None
