"""How far a repository's transcripts and commits have been sent. It only saves time: a server stores nothing twice."""

import json
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any

from keepwell.assistants.transcripts.exchanges import Bookmark, Exchange
from keepwell.assistants.transcripts.reading import is_database, opened
from keepwell.client.capture.switch import switch_file
from keepwell.client.files import replace_file

_CHECKED_BYTES = 512
_REMEMBERED = 50  # conversations, and turns of each


def progress_file(root: Path, scope_uuid: str) -> Path:
    return switch_file(root).with_name(f"keepwell-progress-{scope_uuid}")


@dataclass
class Progress:
    files: dict[str, Any] = field(default_factory=dict)
    turns: dict[str, list[list[Any]]] = field(default_factory=dict)  # the last ones of each conversation, by its id
    head: str | None = None  # The commits up to this one have been read.
    branches: int | None = None  # This checksum changes with any commit, push or fetch.
    checkpoint: str | None = None  # The server lacks this once it has been restored from an earlier backup.

    @classmethod
    def load(cls, file: Path) -> "Progress":
        with suppress(OSError, ValueError, TypeError):
            return cls(**json.loads(file.read_bytes()))
        return cls()

    def save(self, file: Path) -> None:
        with suppress(OSError):
            self.files = {name: each for name, each in self.files.items() if Path(name).exists()}
            replace_file(file, json.dumps(asdict(self)), secret=True)

    def is_unchanged(self, file: Path) -> bool:
        return bool(self.files.get(str(file), {}).get("stamp") == stamp_of(file))

    def bookmark(self, file: Path) -> Bookmark | None:
        """Return where to go on reading, unless the file has been rewritten since."""
        with suppress(KeyError, TypeError):
            known = self.files[str(file)]
            if _check(file, (bookmark := Bookmark(*known["bookmark"])).offset) == known["check"]:
                return bookmark
        return None

    def vanished(self, present: Sequence[Exchange]) -> Iterator[Exchange]:
        """Note the turns that some conversations have now, and yield those that they have lost as taken back."""
        keys = {exchange.key for exchange in present}
        for name, turns in groupby(present, key=lambda exchange: exchange.conversation):
            now = list(turns)
            for key, at in self.turns.pop(name, ()):
                if key not in keys:
                    yield Exchange(now[0].client, name, key, at, "", now[0].cwd, taken_back=True)
            self.turns[name] = [[exchange.key, exchange.at] for exchange in now[-_REMEMBERED:]]
        self.turns = dict(list(self.turns.items())[-_REMEMBERED:])

    def note(self, file: Path, stamp: list[int], bookmark: Bookmark | None = None) -> None:
        check = bookmark and _check(file, bookmark.offset)
        self.files[str(file)] = {"stamp": stamp, "bookmark": bookmark, "check": check}


def stamp_of(file: Path) -> list[int]:
    """A database's latest changes are in its log."""
    log = file.with_name(f"{file.name}-wal")
    statuses = [file.stat(), *([log.stat()] if file.suffix == ".db" and log.exists() else [])]
    return [number for status in statuses for number in (status.st_size, status.st_mtime_ns)]


def _check(file: Path, offset: int) -> int:
    if is_database(file):
        return 0
    with opened(file) as stream:
        stream.seek(max(0, offset - _CHECKED_BYTES))
        return zlib.crc32(stream.read(min(offset, _CHECKED_BYTES) + 100))
