"""Which files an import looks at."""

import re
from typing import Literal

from keepwell.formats.limits import MAX_FILE_BYTES, MAX_MARKDOWN_BYTES

FileType = Literal["markdown", "json", "zip"]

IGNORED_FOLDERS = frozenset(
    {
        *(".git", ".hg", ".svn", ".obsidian", ".trash", ".basic-memory", "__macosx", "node_modules", "__pycache__"),
        *(".venv", "venv", "site-packages", ".tox", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".idea"),
    }
)
IN_IGNORED_FOLDER = "A tool's own folder."
UNKNOWN_TYPE = "Not a Markdown, JSON or zip file."

TYPES: dict[str, FileType] = {
    **dict.fromkeys(("md", "markdown", "mdx", "mdc", "cursorrules"), "markdown"),
    **dict.fromkeys(("json", "jsonl", "ndjson"), "json"),
    "zip": "zip",
}


def file_type(path: str) -> FileType | None:
    _, dot, extension = path.lower().rpartition(".")
    return TYPES.get(extension) if dot else None


def size_limit(path: str) -> int:
    return MAX_MARKDOWN_BYTES if file_type(path) == "markdown" else MAX_FILE_BYTES


def is_ignored(path: str) -> bool:
    return not IGNORED_FOLDERS.isdisjoint(path.lower().split("/")[:-1])


def relative_path(path: str) -> str:
    """A name from an upload or a zip, as a path that can be a `file` reference."""
    printable = re.sub("[\x00-\x1f\ud800-\udfff]", "\ufffd", path).replace("\\", "/")
    names = (name.strip() for name in printable.split("/"))
    return "/".join(name for name in names if not re.fullmatch(r"\.{0,2}|[A-Za-z]:", name))
