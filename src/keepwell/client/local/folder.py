"""What a server leaves in its data folder so that commands on the same machine can find it and use it.

The server holds a lock for as long as it lives, and announces its port and a random key in a file that only its user
can read. An announcement counts only while the lock is held, so the key is never sent to whoever has the port next.
"""

import json
import os
import re
import zlib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from keepwell import version
from keepwell.client.files import replace_file
from keepwell.client.local import locks

# These variables say how a command finds its server. Every other one of Keepwell's says how that server behaves.
_OF_THE_CLIENT = {"KEEPWELL_URL", "KEEPWELL_KEY", "KEEPWELL_DATA_DIR", "KEEPWELL_BACKGROUND"}


class Announcement(NamedTuple):
    background: bool  # False for `keepwell serve`
    url: str  # for a browser
    host: str
    port: int
    key: str
    pid: int
    build: list[int]
    settings: str

    @property
    def version(self) -> str:
        return ".".join(map(str, self.build[:-1]))


def this_build() -> list[int]:
    """Return the version's numbers and the time of its installation, which also orders two builds of one version."""
    return [*map(int, re.findall(r"\d+", version.VERSION)[:3]), int(Path(version.__file__).stat().st_mtime)]


def these_settings() -> str:
    """Return a checksum of the variables that a server started from this process would follow."""
    chosen = (name for name, value in os.environ.items() if value and name.startswith("KEEPWELL_"))
    return _checksum(repr([(name, os.environ[name]) for name in sorted(chosen) if name not in _OF_THE_CLIENT]))


def _checksum(text: str) -> str:
    return f"{zlib.crc32(os.fsencode(text)):08x}"


class Folder:
    """The data folder that the environment names."""

    def __init__(self) -> None:
        if named := os.environ.get("KEEPWELL_DATA_DIR"):
            self.path = Path(named).expanduser().absolute()
        else:
            import platformdirs

            self.path = platformdirs.user_data_path("keepwell", appauthor=False)
        # One folder can serve several databases, and a command must never reach another one than it was told to.
        database = os.environ.get("KEEPWELL_DATABASE_URL")
        stem = f"server-{_checksum(database)}" if database else "server"
        self.place = str(self.path / stem)  # tells this memory from any other on the machine
        self.lock, self.start_lock, self.announcement, self.log = (
            self.path / f"{stem}.{ending}" for ending in ("lock", "start-lock", "json", "log")
        )

    def is_served(self) -> bool:
        """Tell whether a server has the folder. It may still be starting."""
        return locks.is_held(self.lock)

    def server(self) -> Announcement | None:
        """Return the announcement of the server that has the folder, once it has made one."""
        with suppress(OSError, ValueError, TypeError, KeyError):
            if self.is_served():
                written = json.loads(self.announcement.read_bytes())
                return Announcement(*(written[name] for name in Announcement._fields))
        return None

    def take(self, seconds: float) -> int | None:
        """Take the folder for a server, and return the lock's descriptor. It is None if another server has it."""
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not self.is_served():  # so that no client reads a dead server's announcement once the lock is held again
            self.announcement.unlink(missing_ok=True)
        return locks.acquire(self.lock, seconds)

    def announce(self, server: Announcement) -> None:
        replace_file(self.announcement, json.dumps(server._asdict()), secret=True)
