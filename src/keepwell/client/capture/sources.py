"""Finding the transcripts of one repository among all that the assistants keep."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from keepwell.assistants import ASSISTANTS
from keepwell.assistants.transcripts.exchanges import Exchange
from keepwell.assistants.transcripts.reading import SUFFIXES, is_database, opened
from keepwell.client.code.git import Repository
from keepwell.client.projects import marker_file, repositories_around
from keepwell.domain.code.repositories import normal_address

_HEAD_BYTES = (65_536, 4_000_000)  # the folder is nearly always in the first, unless a prompt with images comes before
_FOLDER, _REMOTE = (re.compile(rb'"%s": ?("(?:[^"\\]|\\.){1,4096}")' % name) for name in (b"cwd", b"repository_url"))
_NO_TRANSCRIPT = re.compile(r"\.meta\.json$|^(?:journal|history|session_index)\.jsonl$|^(?:logs|sessions-index)\.json$")


class Source(NamedTuple):
    file: Path
    cwd: str | None = None  # for a format that does not record it


class WorkingTrees:
    """Tells whether a folder that a transcript names is this repository's."""

    def __init__(self, repository: Repository | None) -> None:
        """Outside any repository, as when a chat export is read, no folder is ours."""
        self._marker = marker_file(repository.root).resolve() if repository else None
        self._addresses = repository.identity().addresses[:1] if repository else ()
        listed = repository.text("worktree", "list", "--porcelain").splitlines() if repository else []
        linked = [Path(line.removeprefix("worktree ")) for line in listed if line.startswith("worktree ")]
        self.trees = list(dict.fromkeys([repository.root, *linked])) if repository else []
        self.root_of = cache(self._root_of)

    def _root_of(self, folder: str | None) -> Path | None:
        """Return the root of this repository's working tree that holds the folder, if one does."""
        with suppress(OSError, ValueError):
            for root in repositories_around(Path(folder).resolve()) if folder and Path(folder).is_absolute() else ():
                if marker_file(root).resolve() == self._marker:
                    return root
        return None

    def is_ours(self, folder: str | None, remote: str | None = None) -> bool:
        """A working tree that has been deleted since is known by its remote."""
        is_lost = bool(folder and remote) and not os.path.exists(folder or "")  # noqa: PTH110 (it never raises)
        return self.root_of(folder) is not None or (is_lost and normal_address(remote or "") in self._addresses)

    def is_anothers(self, folder: str | None) -> bool:
        with suppress(OSError, ValueError):
            is_here = bool(self._marker and folder) and Path(folder or "").is_absolute() and Path(folder or "").is_dir()
            return is_here and self.root_of(folder) is None and any(repositories_around(Path(folder or "")))
        return False

    def is_worked_in(self, exchange: Exchange) -> bool:
        """An exchange that ran in a folder above several repositories belongs to those whose files it edited."""
        edited = (os.path.join(exchange.cwd or "", edit.path) for edit in exchange.edits)  # noqa: PTH118
        return bool(self.root_of(exchange.cwd)) or (self._is_above(exchange.cwd) and any(map(self.root_of, edited)))

    def _is_above(self, folder: str | None) -> bool:
        is_parent = bool(folder) and any(Path(folder or "") in tree.parents for tree in self.trees)
        return is_parent and not self.is_anothers(folder)

    def has_been_here(self, source: Source) -> bool:
        folder, remote = start_of(source)
        return self.is_ours(folder, remote) or self._is_above(folder) or self._moved_here(source)

    def _moved_here(self, source: Source) -> bool:
        """Claude Code's /cd moves a transcript to the folder that is named after the new project."""
        if _dashed(source.file.parent.name) not in map(_dashed, self.trees):
            return False
        # Several projects can have that name, so the transcript must have been in this one.
        with suppress(OSError), opened(source.file) as stream:
            return any(self.root_of(json.loads(found[1])) for line in stream if (found := _FOLDER.search(line)))
        return False


def start_of(source: Source) -> tuple[str | None, str | None]:
    """Return the folder in which a conversation began, and its remote. Nothing else of the file is read."""
    if is_database(source.file):
        return None, None
    folder, remote = source.cwd or None, None
    with suppress(OSError, EOFError, ValueError), opened(source.file) as stream:
        for size in _HEAD_BYTES:
            if folder is None:
                head = stream.read(size)
                folder = json.loads(found[1]) if (found := _FOLDER.search(head)) else None
                remote = remote or (json.loads(found[1]) if (found := _REMOTE.search(head)) else None)
    return folder, remote


def _dashed(path: str | Path) -> str:
    return re.sub(r"[^a-z0-9]+", "-", str(path).lower()).strip("-")


def files_in(folder: Path, pattern: str = "*") -> list[Path]:
    """Return the files that may be transcripts. A conversation comes before its forks, as far as the files tell."""

    def age(file: Path) -> tuple[str, float]:
        status = file.stat()
        return file.name * file.name.startswith("rollout-"), getattr(status, "st_birthtime", status.st_mtime)

    found = folder.glob(pattern) if pattern.endswith(".db") else folder.rglob(pattern)
    named = (file for file in found if file.name.lower().endswith(SUFFIXES) or is_database(file))
    named = (file for file in named if "tool-results" not in file.parts)
    return sorted((file for file in named if file.is_file() and not _NO_TRANSCRIPT.search(file.name)), key=age)


def kept_by_assistants(where: WorkingTrees) -> Iterator[Source]:
    """Yield every transcript that may be this repository's. `WorkingTrees.has_been_here` tells which are."""
    for assistant in ASSISTANTS.values():
        for folder in assistant.transcript_folders(where.trees):
            yield from (Source(file, folder.cwd) for file in files_in(folder.path, folder.pattern))
