"""Reading files from commits and from the working tree, in the same form, so that they can be compared."""

import tempfile
from collections.abc import Iterable
from functools import cached_property, lru_cache

from keepwell.client.code.git import GitError, Repository
from keepwell.client.code.lines import Hunk, compare, split_lines, working_lines
from keepwell.client.code.syntax.tokens import MAX_BYTES, Code

_REMEMBERED = 64  # The tokens of this many files are kept in memory.
_SUBMODULE = "160000"


class Files:
    """Reads files as a fresh checkout would have them. It remembers what it has read, so make one for each run."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self.committed = lru_cache(_REMEMBERED)(self._committed)
        self.working = lru_cache(_REMEMBERED)(self._working)
        self.listing = lru_cache(_REMEMBERED)(self._listing)
        self.hunks = lru_cache(_REMEMBERED)(self._hunks)

    def _listing(self, commit: str, path: str) -> dict[str, tuple[str, str]]:
        """Return the mode and the object id of each file that a commit has at or below the path."""
        entries = (each.partition("\t") for each in self._repository.fields("ls-tree", "-r", "-z", commit, "--", path))
        return {name: (about.split()[0], about.split()[2]) for about, _, name in entries}

    def _committed(self, commit: str, path: str) -> Code:
        """Return a file of a commit. It has no lines if the commit lacks it."""
        mode, id = self.listing(commit, path).get(path, ("", ""))
        if mode in ("", _SUBMODULE):
            return Code(path, split_lines(id.encode()))
        return Code(path, split_lines(self._repository.run("cat-file", "--filters", f"{commit}:{path}")))

    def _working(self, path: str) -> Code | None:
        """Return a file of the working tree, or None if there is none. A submodule's one line is its commit."""
        repository, lines = self._repository, working_lines(self._repository, path)
        if lines is None and (repository.root / path / ".git").exists():
            lines = [(Repository(repository.root / path, nested=True).head() or "").encode()]
        elif lines is None and path in self._outside_sparse_checkout:
            lines = split_lines(repository.run("cat-file", "--filters", f":0:{path}"))
        elif lines and path in self._filtered:
            lines = split_lines(self._through_filter(path))
        return None if lines is None else Code(path, lines)

    def _hunks(self, old: Code, new: Code) -> list[Hunk]:
        """Return where two versions differ in more than their spacing and spelling."""
        if old.lines == new.lines:
            return []
        return compare(self._repository, old.normal_lines, new.normal_lines)

    def _through_filter(self, path: str) -> bytes:
        """Return the file as if it were committed and checked out again. A filter may drop parts of it on the way."""
        with tempfile.TemporaryDirectory() as folder:
            apart = {"GIT_OBJECT_DIRECTORY": folder}
            id = self._repository.run("hash-object", "-w", "--", path, environment=apart).decode().strip()
            return self._repository.run("cat-file", "--filters", f"--path={path}", id, environment=apart)

    @cached_property
    def paths(self) -> list[str]:
        """The files of the working tree that git does not ignore."""
        return sorted({*self._repository.fields("ls-files", "-z"), *self._repository.untracked()})

    @cached_property
    def _filtered(self) -> set[str]:
        if not self._repository.run("config", "--get-regexp", r"^filter\.", succeeds_with=(0, 1)):
            return set()
        answers = self._repository.fields("check-attr", "-z", "--stdin", "filter", stdin="\0".join(self.paths))
        # Git LFS gives back what it was given, and would store a copy.
        unfiltered = ("unspecified", "unset", "lfs")
        return {path for path, name in zip(answers[::3], answers[2::3], strict=False) if name not in unfiltered}

    @cached_property
    def _outside_sparse_checkout(self) -> set[str]:
        return {entry[2:] for entry in self._repository.fields("ls-files", "-z", "-t") if entry.startswith("S")}

    def is_searchable(self, path: str) -> bool:
        file = self._repository.root / path
        return file.is_file() and not file.is_symlink() and file.stat().st_size <= MAX_BYTES

    def content(self, path: str) -> bytes:
        """Return the bytes of a searchable file, and of any other none."""
        try:
            return (self._repository.root / path).read_bytes() if self.is_searchable(path) else b""
        except OSError as error:
            raise GitError(f"{path} cannot be read: {error.strerror}.") from None

    def working_ids(self, paths: Iterable[str]) -> dict[str, str]:
        """Return the object ids that these files would get if they were committed."""
        present = [path for path in paths if path.isprintable() and (self._repository.root / path).is_file()]
        quoted = (path.replace("\\", "\\\\").replace('"', '\\"') for path in present)
        ids = self._repository.text("hash-object", "--stdin-paths", stdin="".join(f'"{path}"\n' for path in quoted))
        return dict(zip(present, ids.split(), strict=True))
