"""Which files differ between a commit and the working tree, and which of them are the same file renamed."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from keepwell.client.code.files import Files
from keepwell.client.code.git import Repository
from keepwell.client.code.lines import Lines


def name_status(fields: list[str]) -> Iterator[tuple[str, str, str]]:
    """Yield the status letter, old path and new path in the output of `--name-status -z`."""
    remaining = iter(fields)
    for status in remaining:
        letter, old = status.strip()[0], next(remaining)
        yield letter, old, next(remaining) if letter in "RC" else old


class Changes:
    def __init__(self, repository: Repository, commit: str, files: Files | None = None) -> None:
        self.files = files or Files(repository)
        self.repository = repository
        self.commit = commit
        changes = list(name_status(repository.with_renames("diff", "--name-status", "-z", commit, "--")))
        self.touched = {old for letter, old, _ in changes if letter != "A"}
        self.added = {new for letter, _, new in changes if letter == "A"} | set(repository.untracked())
        self.renamed = {old: new for letter, old, new in changes if letter == "R"}

    def before(self, path: str) -> Lines:
        return self.files.committed(self.commit, path).lines

    def now(self, path: str) -> Lines | None:
        code = self.files.working(path)
        return code.lines if code else None

    def successor(self, path: str) -> str | None:
        """Return what a file of the commit is called now."""
        if self.now(path) is not None:
            return path
        return self.renamed.get(path) or self._renamed_in_steps(path) or self._most_alike(path)

    def predecessor(self, path: str) -> str:
        """Return what a file of the working tree was called in the commit."""
        if path not in self.added and path not in self.renamed.values():
            return path
        missing = (old for old in sorted(self.touched) if not (self.repository.root / old).exists())
        return next((old for old in missing if self.successor(old) == path), path)

    def written_files(self) -> Iterator[tuple[str, str | None]]:
        """Yield every file that code may have moved to, with its path in the commit if it had one."""
        edited = {self.renamed.get(old, old): old for old in self.touched}
        for path, old in sorted({**dict.fromkeys(self.added), **edited}.items()):
            if self.files.is_searchable(path):
                yield path, old

    @cached_property
    def _renames(self) -> list[tuple[str, str, str]]:
        options = ("--reverse", "--topo-order", "--format=", "--name-status", "-z", "--diff-filter=R")
        return list(name_status(self.repository.with_renames("log", *options, f"{self.commit}..HEAD", "--")))

    def _renamed_in_steps(self, path: str) -> str | None:
        """Follow a file through the history, which knows a rename even when later edits left no likeness."""
        for _, old, new in self._renames:
            path = new if old == path else path
        return path if self.now(path) is not None else None

    def _most_alike(self, path: str) -> str | None:
        """Return the new file that has half its lines in common, as git would if it were added and not reformatted."""
        old = _wording(self.before(path))

        def likeness(candidate: str) -> float:
            new = _wording(self.now(candidate) or [])
            return (old & new).total() / max(old.total(), new.total(), 1)

        best = max((new for new, earlier in self.written_files() if earlier is None), key=likeness, default=None)
        return best if best and likeness(best) >= 0.5 else None


def _wording(lines: Lines) -> Counter[bytes]:
    return Counter(filter(None, (line.translate(None, b" \t'\",;") for line in lines)))
