"""What a file's path says, and which paths an import stays out of."""

import posixpath
import re
from typing import Literal

import re2
from pathspec import GitIgnoreSpec

from keepwell.domain.written_dates import date_in_name
from keepwell.formats.limits import MAX_IGNORE_BYTES

JSON = ("json", "jsonl", "ndjson")
MARKDOWN = ("md", "markdown", "mdx", "mdc", "cursorrules")
IGNORED_FOLDERS = frozenset(
    {
        *(".git", ".hg", ".svn", ".obsidian", ".trash", ".basic-memory", "__macosx", "node_modules", "__pycache__"),
        *(".venv", "venv", "site-packages", ".tox", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".idea"),
    }
)
IGNORE_FILE = ".gitignore"
IN_IGNORED_FOLDER = "A tool's own folder."
IGNORED_BY_GIT = "Git ignores it. Choose it by its name to import it."
UNKNOWN_TYPE = "Not a kind of file that Keepwell reads."

NUMBERED = re.compile(r"(?:[a-z]{2,10}[-_ ]?)??(\d{1,8})(?:$|[-_ .])", re.IGNORECASE)
_INSTRUCTIONS = re.compile(
    r"(?:^|/)(?:(?:claude|claude\.local|agents|gemini|copilot-instructions)\.md|\.cursorrules|\.claude/rules/.*)$|\.mdc$"
    r"|\.instructions\.md$",
    re.IGNORECASE,
)
_LOGSEQ_COPIES = re.compile(r"(?:^|/)logseq/(?:bak|version-files|\.recycle)/")


def extension(path: str) -> str:
    _, dot, found = posixpath.basename(path).lower().rpartition(".")
    return found if dot else ""


def file_type(path: str) -> Literal["markdown", "json", "zip"] | None:
    """Return the type of a file that many formats share. `readers.py` knows every extension that can be imported."""
    found = extension(path)
    return "markdown" if found in MARKDOWN else "json" if found in JSON else "zip" if found == "zip" else None


def is_ignored(path: str) -> bool:
    """Tell whether a file lies in a folder that a tool keeps for itself."""
    return not IGNORED_FOLDERS.isdisjoint(path.lower().split("/")[:-1]) or bool(_LOGSEQ_COPIES.search(path))


def is_instructions(path: str) -> bool:
    """Tell whether a file is one that an assistant reads its instructions from, such as CLAUDE.md."""
    return bool(_INSTRUCTIONS.search(path))


def relative_path(path: str) -> str:
    """Return a name from an upload or a zip as a path that can be a `file` reference."""
    printable = re.sub("[\x00-\x1f\ud800-\udfff]", "\ufffd", path).replace("\\", "/")
    names = (name.strip() for name in printable.split("/"))
    return "/".join(name for name in names if not re.fullmatch(r"\.{0,2}|[A-Za-z]:", name))


def record_number(path: str) -> int | None:
    """Return the number that opens the name of a decision record, as in `0007-use-queues.md`."""
    found = NUMBERED.match(name := posixpath.basename(path))
    return int(found[1]) if found and not date_in_name(name) else None


class IgnoreRules:
    """The `.gitignore` files of a folder that git itself cannot be asked about, such as an upload."""

    def __init__(self) -> None:
        self._by_folder: dict[str, GitIgnoreSpec] = {}

    def add(self, folder: str, content: bytes) -> None:
        lines = content[:MAX_IGNORE_BYTES].decode("utf-8-sig", "replace").splitlines()
        self._by_folder[folder] = valid_patterns(lines)

    def ignores(self, path: str) -> bool:
        """Tell whether a path is ignored. A folder's path ends with a slash, and ignoring it ignores all inside it."""
        ends = [found.end() for found in re.finditer("/(?!$)", path)]
        return bool(self._by_folder) and any(self._excludes(path[:end]) for end in (*ends, len(path)))

    def _excludes(self, path: str) -> bool:
        folder = path.rstrip("/")
        while folder:
            spec = self._by_folder.get(folder := posixpath.dirname(folder))
            if spec and (verdict := spec.check_file(path[len(folder) :].lstrip("/")).include) is not None:
                return verdict
        return False


def valid_patterns(lines: list[str]) -> GitIgnoreSpec:
    """RE2 matches in linear time, whatever patterns a user has written."""
    return GitIgnoreSpec.from_lines(list(filter(_is_valid, lines)), backend="re2")


def _is_valid(line: str) -> bool:
    """Tell whether a pattern can be read. Git skips those that cannot."""
    try:
        GitIgnoreSpec.from_lines([line], backend="re2")
    except (ValueError, re.error, re2.error):
        return False
    return True
