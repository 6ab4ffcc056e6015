"""Which files differ between a commit and the working tree, and which of them are the same file renamed."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from keepwell.client.code.git import Repository
from keepwell.client.code.lines import Lines, committed_lines, working_lines

_LARGEST_SEARCHED = 2 * 1024 * 1024


def name_status(fields: list[str]) -> Iterator[tuple[str, str, str]]:
    """The status letter, old path and new path in the output of `--name-status -z`."""
    remaining = iter(fields)
    for status in remaining:
        letter, old = status.strip()[0], next(remaining)
        yield letter, old, next(remaining) if letter in "RC" else old


class Changes:
    def __init__(self, repository: Repository, commit: str) -> None:
        self.repository = repository
        self.commit = commit
        changes = list(name_status(repository.fields("diff", "--name-status", "-z", "-M", commit, "--")))
        self.touched = {old for letter, old, _ in changes if letter != "A"}
        self.added = {new for letter, _, new in changes if letter == "A"} | set(repository.untracked())
        self.renamed = {old: new for letter, old, new in changes if letter == "R"}
        self._current: dict[str, Lines | None] = {}

    def before(self, path: str) -> Lines:
        return committed_lines(self.repository, self.commit, path)

    def now(self, path: str) -> Lines | None:
        if path not in self._current:
            self._current[path] = working_lines(self.repository, path)
        return self._current[path]

    def successor(self, path: str) -> str | None:
        """What a file of the commit is called now."""
        if self.now(path) is not None:
            return path
        return self.renamed.get(path) or self._renamed_in_steps(path) or self._most_alike(path)

    def predecessor(self, path: str) -> str:
        """What a file of the working tree was called in the commit."""
        if path not in self.added and path not in self.renamed.values():
            return path
        missing = (old for old in sorted(self.touched) if not (self.repository.root / old).exists())
        return next((old for old in missing if self.successor(old) == path), path)

    def written_files(self) -> Iterator[tuple[str, str | None]]:
        """Every file that code may have moved to, with its path in the commit if it had one."""
        edited = {self.renamed.get(old, old): old for old in self.touched}
        for path, old in sorted({**dict.fromkeys(self.added), **edited}.items()):
            file = self.repository.root / path
            if file.is_file() and file.stat().st_size <= _LARGEST_SEARCHED:
                yield path, old

    @cached_property
    def _renames(self) -> list[tuple[str, str, str]]:
        options = ("--reverse", "--topo-order", "--format=", "--name-status", "-z", "-M", "--diff-filter=R")
        return list(name_status(self.repository.fields("log", *options, f"{self.commit}..HEAD", "--")))

    def _renamed_in_steps(self, path: str) -> str | None:
        """A file edited much since its rename no longer looks like the old one, but the history still tells."""
        for _, old, new in self._renames:
            path = new if old == path else path
        return path if self.now(path) is not None else None

    def _most_alike(self, path: str) -> str | None:
        """Git sees no rename until the new file is added, so apply its rule: half the content in common."""
        old = Counter(filter(None, self.before(path)))

        def likeness(candidate: str) -> float:
            new = Counter(filter(None, self.now(candidate) or []))
            return (old & new).total() / max(old.total(), new.total(), 1)

        best = max((new for new, earlier in self.written_files() if earlier is None), key=likeness, default=None)
        return best if best and likeness(best) >= 0.5 else None
