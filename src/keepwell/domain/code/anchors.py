"""The value of a `file` reference: a path in a repository, and perhaps some of its lines."""

import re
from dataclasses import dataclass

from keepwell.domain.errors import InvalidError

_LINES = re.compile(r":L?([0-9]+)(?:-L?([0-9]+))?$")
_ABSOLUTE = re.compile(r"/|[A-Za-z]:/")
_UNPRINTABLE = re.compile("[\x00-\x1f\ud800-\udfff]")
_MAX_DIGITS = 9


@dataclass(frozen=True, slots=True)
class Anchor:
    """A file or folder, from the repository's root. Lines count from 1, include both ends, and come as a pair."""

    path: str
    start: int | None = None
    end: int | None = None

    @classmethod
    def parse(cls, value: str) -> "Anchor":
        """Read `path`, `path:LINE` or `path:START-END`."""
        value = value.strip()
        lines = _LINES.search(value)
        if not lines:
            return cls(_normal_path(value))
        first, last = lines[1], lines[2] or lines[1]
        if max(len(first), len(last)) > _MAX_DIGITS or not 1 <= int(first) <= int(last):
            raise InvalidError("Lines count from 1 and the first comes before the last, as in src/app.py:10-20.")
        return cls(_normal_path(value[: lines.start()]), int(first), int(last))

    def __str__(self) -> str:
        if self.start is None:
            return self.path
        return f"{self.path}:{self.start}" if self.start == self.end else f"{self.path}:{self.start}-{self.end}"

    def overlaps(self, other: "Anchor") -> bool:
        """Tell whether the two share any code. A folder holds its files, and a file all its lines."""
        if self.path != other.path:
            return other.path.startswith(f"{self.path}/") or self.path.startswith(f"{other.path}/")
        if self.start is None or self.end is None or other.start is None or other.end is None:
            return True
        return self.start <= other.end and other.start <= self.end


def split_lines_off(value: str) -> tuple[str, str]:
    """Return the path, and the `:LINES` after it, if any."""
    lines = _LINES.search(value)
    return (value[: lines.start()], lines[0]) if lines else (value, "")


def _normal_path(path: str) -> str:
    path = path.replace("\\", "/")
    names = [name for name in path.split("/") if name not in ("", ".")]
    if not names or _UNPRINTABLE.search(path):
        raise InvalidError("Name a file or folder, as in src/app.py or src/app.py:10-20.")
    if _ABSOLUTE.match(path) or ".." in names:
        raise InvalidError("Give the path from the repository's root, with no leading / and no '..'.")
    return "/".join(names)
