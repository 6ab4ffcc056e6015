"""Collecting the files of an import from disk."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from keepwell.domain.errors import TooLargeError
from keepwell.domain.transfer.records import Export, Problem, Skipped, SourceFile
from keepwell.formats.exports.archive import begins_as_archive
from keepwell.formats.limits import MAX_ARCHIVE_BYTES, check_size
from keepwell.formats.paths import IGNORED_FOLDERS, IN_IGNORED_FOLDER, UNKNOWN_TYPE, file_type, size_limit


@dataclass(slots=True)
class Gathered:
    files: list[SourceFile] = field(default_factory=list)
    archives: list[Export] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)


def gather(paths: Iterable[Path]) -> Gathered:
    """Read files and folders, naming each file the same way wherever the command runs."""
    gathered = Gathered()
    seen: set[Path] = set()
    for given in paths:
        path = Path(os.path.realpath(given))
        if not os.access(path, os.R_OK):
            gathered.problems.append(
                Problem(str(given), None, "There is no such file or folder, or it cannot be read.")
            )
            continue
        base = _base(path)
        for file in _walk(path, base, gathered) if path.is_dir() else [path]:
            if file not in seen:
                seen.add(file)
                _add(file, file.relative_to(base).as_posix(), gathered)
    return gathered


def _base(path: Path) -> Path:
    """Names count from the repository's root. Outside one, they start with the name of the vault or folder."""
    folder = path if path.is_dir() else path.parent
    above = [folder, *folder.parents]
    repository = next((parent for parent in above if (parent / ".git").exists()), None)
    return repository or next((parent for parent in above if (parent / ".obsidian").is_dir()), folder).parent


def _walk(top: Path, base: Path, gathered: Gathered) -> Iterator[Path]:
    def report(error: OSError) -> None:
        gathered.problems.append(Problem(error.filename, None, f"It cannot be read: {error.strerror}."))

    for folder, folders, files in os.walk(top, onerror=report):
        for name in sorted(folders):
            child = Path(folder, name)
            if name.lower() in IGNORED_FOLDERS:
                folders.remove(name)
                gathered.skipped.append(Skipped(child.relative_to(base).as_posix(), IN_IGNORED_FOLDER))
            elif child.is_symlink():
                yield child
        folders.sort()
        yield from (Path(folder, name) for name in sorted(files))


def _is_archive(file: Path) -> bool:
    with file.open("rb") as opened:
        return begins_as_archive(opened)


def _add(file: Path, name: str, gathered: Gathered) -> None:
    try:
        # A link in a cloned repository could point at any file on this machine.
        if file.is_symlink():
            gathered.skipped.append(Skipped(name, "A symbolic link. Name it in the command to import it."))
        elif file_type(name) is None or not file.is_file():
            gathered.skipped.append(Skipped(name, UNKNOWN_TYPE))
        elif file_type(name) == "zip" and _is_archive(file):
            check_size(file.stat().st_size, MAX_ARCHIVE_BYTES)
            gathered.archives.append(Export("keepwell", SourceFile(name, file.read_bytes())))
        else:
            check_size(file.stat().st_size, size_limit(name))
            gathered.files.append(SourceFile(name, file.read_bytes()))
    except TooLargeError as error:
        gathered.problems.append(Problem(name, None, error.message))
    except OSError as error:
        gathered.problems.append(Problem(name, None, f"It cannot be read: {error.strerror}."))
