"""Collecting the files of an import from disk, each with where it was found."""

import datetime
import os
import platform
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from keepwell.domain.errors import TooLargeError
from keepwell.domain.transfer.provenance import short_digest
from keepwell.domain.transfer.records import Export, FilePlace, Problem, Skipped, SourceFile
from keepwell.formats import readers
from keepwell.formats.exports.archive import begins_as_archive
from keepwell.formats.limits import MAX_ARCHIVE_BYTES, check_size
from keepwell.formats.paths import (
    IGNORE_FILE,
    IGNORED_BY_GIT,
    IN_IGNORED_FOLDER,
    UNKNOWN_TYPE,
    IgnoreRules,
    file_type,
    is_ignored,
    relative_path,
)


class History(NamedTuple):
    added_on: datetime.date | None = None
    former_paths: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Checkout:
    """What git knows of a working tree. Paths count from its root."""

    repo: str | None
    repo_id: str | None
    commit: str | None
    paths: Collection[str]
    ignored: Collection[str]
    """The path of a folder ends with a slash."""
    history: Callable[[], Mapping[str, History]]


Describer = Callable[[Path], Checkout | None]


@dataclass(slots=True)
class Gathered:
    files: list[SourceFile] = field(default_factory=list)
    archives: list[Export] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)


def gather(paths: Iterable[Path], describe: Describer = lambda root: None) -> Gathered:
    """Read files and folders, naming each file the same way wherever the command runs."""
    gathered, described = Gathered(), cache(describe)
    homes: dict[Path, Home] = {}
    resolved = [(given, Path(os.path.realpath(given))) for given in paths]
    named, seen = {path for _, path in resolved}, set[Path]()
    for given, path in resolved:
        if not os.access(path, os.R_OK):
            problem = "There is no such file or folder, or it cannot be read."
            gathered.problems.append(Problem(str(given), None, problem))
            continue
        top, is_repository = _top(path)
        if top not in homes:
            homes[top] = Home(top, top if is_repository else top.parent, described(top) if is_repository else None)
        for file in homes[top].walk(path, named, gathered) if path.is_dir() else [path]:
            if file not in seen:
                seen.add(file)
                homes[top].add(file, file in named, path if path.is_dir() else None, gathered)
    gathered.unread = [digest for home in homes.values() for digest in home.documents_but(seen)]
    return gathered


def _top(path: Path) -> tuple[Path, bool]:
    """Return the repository's root, or else the vault or the folder, and whether it is a repository."""
    folder = path if path.is_dir() else path.parent
    above = [folder, *folder.parents]
    if repository := next((parent for parent in above if (parent / ".git").exists()), None):
        return repository, True
    return next((parent for parent in above if (parent / ".obsidian").is_dir()), folder), False


def _stands_for(path: Path) -> str:
    return short_digest(f"{platform.node()}:{path}")


class Home:
    """A repository, a vault or a named folder. The names of its files count from `base`."""

    def __init__(self, top: Path, base: Path, checkout: Checkout | None) -> None:
        self._top, self._base, self._checkout = top, base, checkout

    def _name(self, path: Path) -> str:
        return path.relative_to(self._base).as_posix()

    def walk(self, start: Path, named: Collection[Path], gathered: Gathered) -> Iterator[Path]:
        def report(error: OSError) -> None:
            gathered.problems.append(Problem(error.filename, None, f"It cannot be read: {error.strerror}."))

        ignored, rules = set(self._checkout.ignored if self._checkout else ()), IgnoreRules()
        # Git speaks for what lies in its working tree, but not inside an ignored folder or another repository.
        is_ignored_itself = any(f"{self._name(start)}/".startswith(path) for path in ignored if path.endswith("/"))
        beyond_git = [start] if is_ignored_itself or not self._checkout else []
        for folder, folders, files in os.walk(start, onerror=report):
            here = Path(folder)
            if here != self._base and ".git" in (*folders, *files):
                beyond_git.append(here)
            if IGNORE_FILE in files and any(map(here.is_relative_to, beyond_git)):
                with suppress(OSError):
                    rules.add("" if here == self._base else self._name(here), (here / IGNORE_FILE).read_bytes())
            for name, is_folder in [*((name, False) for name in sorted(files)), *((n, True) for n in sorted(folders))]:
                child = here / name
                path = self._name(child) + "/" * is_folder
                reason = IN_IGNORED_FOLDER if is_folder and is_ignored(path) else None
                if not reason and (path in ignored or rules.ignores(path)):
                    reason = IGNORED_BY_GIT
                if reason and child not in named:
                    gathered.skipped.append(Skipped(path.rstrip("/"), reason))
                if reason and is_folder:
                    folders.remove(name)
                elif not reason and (not is_folder or child.is_symlink()):
                    yield child
            folders.sort()

    def add(self, file: Path, named: bool, folder: Path | None, gathered: Gathered) -> None:
        name = self._name(file)
        try:
            # A link in a cloned repository could point at any file on this machine.
            if file.is_symlink():
                gathered.skipped.append(Skipped(name, "A symbolic link. Name it in the command to import it."))
            elif not readers.is_wanted(name) or file.name == IGNORE_FILE or not file.is_file():
                gathered.skipped.append(Skipped(name, UNKNOWN_TYPE))
            elif _is_archive(file, name):
                check_size(file.stat().st_size, MAX_ARCHIVE_BYTES)
                gathered.archives.append(Export("keepwell", SourceFile(name, file)))
            else:
                check_size(file.stat().st_size, readers.load_limit(name))
                gathered.files.append(SourceFile(name, file.read_bytes(), self.place_of(file, named, folder)))
        except TooLargeError as error:
            gathered.problems.append(Problem(name, None, error.message))
        except OSError as error:
            gathered.problems.append(Problem(name, None, f"It cannot be read: {error.strerror}."))

    def documents_but(self, read: Collection[Path]) -> Iterator[str]:
        """Yield a digest of the path of each other document in a repository, to tell a moved file from a copy."""
        for name in filter(readers.is_read, self._checkout.paths if self._checkout else ()):
            if (file := self._base / name) not in read and os.path.lexists(file):
                yield short_digest(relative_path(name))

    def place_of(self, file: Path, named: bool, folder: Path | None) -> FilePlace:
        """Describe a file that was found by reading all of `folder`, if that is given."""
        within = "" if folder == self._top or self._checkout else f"{self._name(folder)}/" if folder else None
        found = FilePlace(home=_stands_for(self._top), location=_stands_for(file), named=named, within=within)
        if (git := self._checkout) is None:
            return found
        added_on, former_paths = git.history().get(self._name(file), History())
        former_paths = tuple(map(relative_path, former_paths))
        return replace(
            found, repo=git.repo, repo_id=git.repo_id, commit=git.commit, added_on=added_on, former_paths=former_paths
        )


def _is_archive(file: Path, name: str) -> bool:
    return file_type(name) == "zip" and not readers.is_companion(name) and begins_as_archive(SourceFile(name, file))
