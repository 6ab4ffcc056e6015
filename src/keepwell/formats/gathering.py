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
from keepwell.domain.transfer.provenance import Listing, short_digest
from keepwell.domain.transfer.records import Export, Problem, Skipped, SourceFile, Whereabouts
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
    commits: tuple[str, ...]
    """These are the latest commits, beginning with the one that is checked out."""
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
    listings: list[Listing] = field(default_factory=list)


def gather(paths: Iterable[Path], describe: Describer = lambda root: None) -> Gathered:
    """Read files and folders, naming each file the same way wherever the command runs."""
    gathered, described = Gathered(), cache(describe)
    homes: dict[Path, _Home] = {}
    resolved = [(given, Path(os.path.realpath(given))) for given in paths]
    named, seen = {path for _, path in resolved}, set[Path]()
    for given, path in resolved:
        if not os.access(path, os.R_OK):
            problem = "There is no such file or folder, or it cannot be read."
            gathered.problems.append(Problem(str(given), None, problem))
            continue
        top, is_repository = _top(path)
        if top not in homes:
            homes[top] = _Home(top, top if is_repository else top.parent, described(top) if is_repository else None)
        for file in homes[top].walk(path, named, gathered) if path.is_dir() else [path]:
            if file not in seen:
                seen.add(file)
                homes[top].add(file, file in named, gathered)
        homes[top].covers.append(path)
    gathered.listings = [listing for home in homes.values() for listing in home.listings()]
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


class _Home:
    """A repository, a vault or a named folder. The names of its files count from `base`."""

    def __init__(self, top: Path, base: Path, checkout: Checkout | None) -> None:
        self._base, self._checkout, self._id = base, checkout, _stands_for(top)
        self._seen: set[str] = set()
        self.covers: list[Path] = []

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
                self._seen.add(path)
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

    def add(self, file: Path, named: bool, gathered: Gathered) -> None:
        name = self._name(file)
        self._seen.add(name)
        try:
            # A link in a cloned repository could point at any file on this machine.
            if file.is_symlink():
                gathered.skipped.append(Skipped(name, "A symbolic link. Name it in the command to import it."))
            elif not readers.is_wanted(name) or file.name == IGNORE_FILE or not file.is_file():
                gathered.skipped.append(Skipped(name, UNKNOWN_TYPE))
            elif _is_archive(file, name):
                check_size(file.stat().st_size, MAX_ARCHIVE_BYTES)
                gathered.archives.append(Export("keepwell", SourceFile(name, file.read_bytes())))
            else:
                check_size(file.stat().st_size, readers.load_limit(name))
                gathered.files.append(SourceFile(name, file.read_bytes(), self._whereabouts(file, name, named)))
        except TooLargeError as error:
            gathered.problems.append(Problem(name, None, error.message))
        except OSError as error:
            gathered.problems.append(Problem(name, None, f"It cannot be read: {error.strerror}."))

    def _whereabouts(self, file: Path, name: str, named: bool) -> Whereabouts:
        found = Whereabouts(home=self._id, location=_stands_for(file), named=named)
        if (git := self._checkout) is None:
            return found
        added_on, former_paths = git.history().get(name, History())
        former_paths = tuple(map(relative_path, former_paths))
        commit = next(iter(git.commits), None)
        return replace(
            found, repo=git.repo, repo_id=git.repo_id, commit=commit, added_on=added_on, former_paths=former_paths
        )

    def listings(self) -> Iterator[Listing]:
        def digests(names: Iterable[str]) -> tuple[str, ...]:
            return tuple(short_digest(relative_path(name)) for name in sorted(names) if readers.is_read(name))

        if git := self._checkout:
            there = {name for name in (*git.paths, *git.ignored) if readers.is_read(name)}
            there = {name for name in there if os.path.lexists(self._base / name)}
            yield Listing(home=self._id, paths=digests(there | self._seen), commits=git.commits)
            return
        folders = {path if path.is_dir() else path.parent: False for path in self.covers}
        folders |= {path: True for path in self.covers if path.is_dir()}
        for folder, is_deep in folders.items():
            with suppress(OSError):
                names = self._seen if is_deep else map(self._name, folder.iterdir())
                yield Listing(
                    home=self._id, folder=relative_path(self._name(folder)), deep=is_deep, paths=digests(names)
                )


def _is_archive(file: Path, name: str) -> bool:
    if file_type(name) != "zip" or readers.is_companion(name):
        return False
    with file.open("rb") as opened:
        return begins_as_archive(opened)
