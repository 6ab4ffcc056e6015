"""How far a repository's transcripts and commits have been sent. It only saves time: a server stores nothing twice."""

import json
import zlib
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from keepwell.assistants.transcripts.exchanges import Bookmark
from keepwell.assistants.transcripts.reading import opened
from keepwell.client.capture.switch import switch_file
from keepwell.client.files import replace_file

_CHECKED_BYTES = 512


def progress_file(root: Path, scope_uuid: str) -> Path:
    return switch_file(root).with_name(f"keepwell-progress-{scope_uuid}")


@dataclass
class Progress:
    files: dict[str, Any] = field(default_factory=dict)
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

    def note(self, file: Path, stamp: list[int], bookmark: Bookmark | None = None) -> None:
        check = bookmark and _check(file, bookmark.offset)
        self.files[str(file)] = {"stamp": stamp, "bookmark": bookmark, "check": check}


def stamp_of(file: Path) -> list[int]:
    return [(status := file.stat()).st_size, status.st_mtime_ns]


def _check(file: Path, offset: int) -> int:
    with opened(file) as stream:
        stream.seek(max(0, offset - _CHECKED_BYTES))
        return zlib.crc32(stream.read(min(offset, _CHECKED_BYTES) + 100))
