"""Finding a repository's decision records and instruction files. This loads none of the formats' readers."""

import io
import posixpath
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import PurePosixPath

from keepwell.client.code.git import Repository
from keepwell.formats.paths import file_type, is_ignored, is_instructions

_ADR_DIR = ".adr-dir"  # adr-tools notes its folder here
_RECORDS_FOLDER = re.compile(
    r"(?i)adrs?|decisions|(architecture[-_ ]?)?decision[-_ ]?(records?|log)|architecture[-_ ]?decisions"
)
_OTHER_RECORD = re.compile(r"(?i)\D*\d.*\.(?:rst|adoc|asciidoc|org)")
# What lies in these is about other projects, or is an example.
_NOT_OURS = re.compile(r"(?i)vendor|third[-_]?party|tests?|test[-_]?data|fixtures|examples?|templates")


def _may_be_document(path: str) -> bool:
    return file_type(path) == "markdown" or bool(_OTHER_RECORD.fullmatch(posixpath.basename(path)))


class Tree:
    """The files of a commit or, with none, of the working tree. What git ignores is private, and left out."""

    def __init__(self, repository: Repository, commit: str | None = None) -> None:
        self._repository, self._commit = repository, commit
        if commit:
            listed = [line.split("\t", 1) for line in repository.fields("ls-tree", "-r", "-z", commit)]
            self._blobs = {path: about.split()[2] for about, path in listed if " blob " in about}
            self._links = {path for about, path in listed if about.startswith("120000")}
        else:
            paths = repository.fields("ls-files", "-z", "--cached", "--others", "--exclude-standard")
            self._blobs = dict.fromkeys(paths, "")
        self.paths = self._blobs.keys()

    def read(self, paths: Collection[str]) -> dict[str, bytes]:
        found = {}
        if self._commit:
            asked = "".join(f"{self._blobs[path]}\n" for path in paths)
            answer = io.BytesIO(self._repository.run("cat-file", "--batch", stdin=asked))
            return {path: answer.read(int(answer.readline().split()[2]) + 1)[:-1] for path in paths}
        for path in paths:
            with suppress(OSError):
                if not (file := self._repository.root / path).is_symlink():
                    found[path] = file.read_bytes()
        return found

    def real_path(self, path: str) -> str | None:
        """CLAUDE.md is often a link to AGENTS.md. A link that leaves the repository is not followed."""
        if self._commit and path in self._links:
            path = posixpath.normpath(posixpath.join(path, "..", self.read([path])[path].decode(errors="replace")))
            return path if path in self.paths and path not in self._links else None
        if not self._commit and (file := self._repository.root / path).is_symlink():
            path = posixpath.normpath(posixpath.join(path, "..", file.readlink().as_posix()))
        return path if path in self.paths else None

    def records_folders(self) -> list[str]:
        named = self.read(self.paths & {_ADR_DIR}).get(_ADR_DIR, b"").decode(errors="replace").strip()
        parents = (
            [each for each in file.parents[:-1] if each == PurePosixPath(named) or _RECORDS_FOLDER.fullmatch(each.name)]
            for file in map(PurePosixPath, self._ours())
        )
        return sorted({str(found[-1]) for found in parents if found})

    def instruction_files(self) -> list[str]:
        found = (self.real_path(path) for path in self._markdown() if is_instructions(path))
        return sorted(set(filter(None, found)))

    def _markdown(self) -> Iterable[str]:
        return (path for path in self._ours() if file_type(path) == "markdown")

    def _ours(self) -> Iterable[str]:
        documents = (path for path in self.paths if _may_be_document(path) and not is_ignored(path))
        return (path for path in documents if not any(map(_NOT_OURS.fullmatch, path.split("/")[:-1])))


def unmerged(repository: Repository, paths: Iterable[str]) -> set[str]:
    """Return those of the paths that are records or instruction files, and that the default branch has never had."""
    tip, folders = repository.default_commit(), tuple(f"{each}/" for each in Tree(repository).records_folders())
    documents = {
        path
        for path in set(paths).difference(Tree(repository, tip).paths if tip else ())
        if any(map(_RECORDS_FOLDER.fullmatch, path.split("/")[:-1]))
        or path.startswith(folders)
        or is_instructions(path)
    }
    return {path for path in documents if not (tip and repository.text("rev-list", "-1", tip, "--", path))}
