"""The commits behind some code, and the pull requests and issues that they name."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

from keepwell.client.code.changes import Changes, name_status
from keepwell.client.code.git import Repository, ShallowCloneError
from keepwell.client.code.lines import committed_lines, follow, working_lines
from keepwell.client.code.syntax.tokens import Code
from keepwell.domain.code.anchors import Anchor
from keepwell.domain.errors import InvalidError, NotFoundError

_PULL_REQUEST = re.compile(
    r"\(#(\d{1,9})\)(?=(?: \(#\d+\))*\"?$)|\b(?:pull request|PR):? ?#?(\d{1,9})\b|merge request \S*!(\d{1,9})\b"
    r"|/(?:pulls?|merge_requests|pull-requests)/(\d{1,9})\b",
    re.IGNORECASE | re.MULTILINE,
)
_ISSUE = re.compile(
    r"(?<![A-Za-z0-9])(?!(?:UTF|SHA|ISO|AES)-)([A-Z][A-Z0-9]{1,9}-\d+)|(?<![\w&])(#\d+)\b|/issues/(\d+)\b"
)
_ISSUE_IN_BRANCH = re.compile(r"[/']([a-z]{2,10}-\d+)(?![.\d])")


@dataclass(frozen=True, slots=True)
class Commit:
    id: str
    author: str
    date: date
    message: str

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]

    @property
    def pull_requests(self) -> tuple[int, ...]:
        return tuple(dict.fromkeys(int("".join(groups)) for groups in _PULL_REQUEST.findall(self.message)))

    @property
    def issues(self) -> tuple[str, ...]:
        """The issues that the message names, by a key such as FERRY-212 or a number such as #31."""
        keys = [key or number or f"#{linked}" for key, number, linked in _ISSUE.findall(self.message)]
        if self.subject.startswith("Merge"):
            keys += [key.upper() for key in _ISSUE_IN_BRANCH.findall(self.subject)]
        pull_requests = {f"#{number}" for number in self.pull_requests}
        return tuple(key for key in dict.fromkeys(keys) if key not in pull_requests)


@dataclass(frozen=True, slots=True)
class History:
    """The past of some code. Each list has the newest first."""

    paths: tuple[str, ...]
    """The path now, then the earlier ones."""
    commits: tuple[Commit, ...] = ()
    merges: tuple[Commit, ...] = ()
    """The merges that brought those commits in."""

    @property
    def pull_requests(self) -> tuple[int, ...]:
        return tuple(dict.fromkeys(number for commit in self.commits + self.merges for number in commit.pull_requests))

    @property
    def issues(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(key for commit in self.commits + self.merges for key in commit.issues))


def history(repository: Repository, anchor: Anchor) -> History:
    """Return the history of a file, a folder, or lines as the working tree numbers them."""
    if repository.is_shallow():
        raise ShallowCloneError("the older history")
    head = repository.head()
    file = repository.root / anchor.path
    ids: list[str] = []
    paths = [anchor.path]
    if head and file.is_dir() and anchor.start is None:
        ids, paths = _folder_log(repository, anchor.path)
    elif head:
        changes = Changes(repository, head)
        committed = changes.predecessor(anchor.path)
        ids, earlier = _file_log(repository, committed)
        paths += earlier
        if anchor.start is not None and anchor.end is not None:
            ids = _line_log(changes, committed, anchor.path, range(anchor.start - 1, anchor.end))
    if not ids and not file.exists():
        raise NotFoundError(f"{anchor.path} is neither in the working tree nor in its history.")
    merges = _merges(repository, ids) if ids else []
    return History(tuple(dict.fromkeys(paths)), _commits(repository, ids), _commits(repository, merges))


def _folder_log(repository: Repository, folder: str) -> tuple[list[str], list[str]]:
    """Return the commits that touched a folder's files, and the folder with the names that they had outside it."""

    def selection(paths: Iterable[str]) -> str:
        return "".join(f"{line}\n" for line in ("HEAD", "--", *paths))

    # Git follows the renames of one file only, so each round goes one move further back.
    options = ("--stdin", "--full-diff", "--diff-filter=R", "--name-status", "-z", "--format=")
    paths, latest = {folder}, {folder} - {"."}
    while latest:
        renames = name_status(repository.with_renames("log", *options, stdin=selection(latest)))
        moved_in = {old for _, old, new in renames if new in latest or new.startswith(f"{folder}/")}
        latest = {old for old in moved_in - paths if old.isprintable() and not old.startswith(f"{folder}/")}
        paths |= latest
    ids = repository.text("rev-list", "--topo-order", "--stdin", stdin=selection(paths)).split()
    return ids, [folder, *sorted(paths - {folder})]


def _file_log(repository: Repository, path: str) -> tuple[list[str], list[str]]:
    """Return the commits that touched a file, and the names that it had in them."""
    options = ("--follow", "--topo-order", "--name-status", "-z", "--format=%x00//%H")
    entries: list[list[str]] = []
    for field in repository.with_renames("log", *options, "HEAD", "--", path):
        # No path starts with a slash.
        if field.startswith("//"):
            entries.append([])
        entries[-1].append(field)
    ids: list[str] = []
    paths: list[str] = []
    for mark, *fields in entries:
        ids.append(mark[2:].strip())
        for letter, old, new in name_status(fields):
            if letter == "C":
                # Git follows copies too, but the original's past is another file's.
                return ids, [*paths, new]
            paths += [new, old]
    return ids, paths


def _line_log(changes: Changes, committed: str, path: str, span: range) -> list[str]:
    repository = changes.repository
    lines = working_lines(repository, path)
    if lines is None:
        raise NotFoundError(f"{path} is not a file in the working tree.")
    if span.start >= len(lines):
        raise InvalidError(f"{path} has only {len(lines)} lines.")
    if not repository.fields("ls-tree", "-z", changes.commit, "--", committed):
        return []
    # Git counts the lines of the file as it is stored, before any filter.
    stored = Code(path, committed_lines(repository, changes.commit, committed))
    span = follow(range(span.start, min(span.stop, len(lines))), changes.files.hunks(Code(path, lines), stored))
    if not span:
        return []
    options = ("--no-patch", "--format=%H", f"-L{span.start + 1},{span.stop}:{committed}")
    return "".join(repository.with_renames("log", *options)).split()


def _merges(repository: Repository, ids: list[str]) -> list[str]:
    graph = repository.text("rev-list", "--parents", "HEAD", "--not", f"{ids[-1]}^@", "--").split("\n")
    parents = {commit: rest for commit, *rest in map(str.split, graph)}
    # Walking first parents first reaches each commit by way of the earliest merge that holds it.
    brought_by: dict[str, str | None] = {}
    stack: list[tuple[str, str | None]] = [(graph[0].split()[0], None)]
    while stack:
        commit, merge = stack.pop()
        if commit in parents and commit not in brought_by:
            brought_by[commit] = merge
            stack += [(side, commit) for side in parents[commit][1:]]
            stack += [(first, merge) for first in parents[commit][:1]]
    merges: set[str] = set()
    for commit in ids:
        while (merge := brought_by.get(commit)) and merge not in merges:
            merges.add(commit := merge)
    return [commit for commit in parents if commit in merges]


def _commits(repository: Repository, ids: Iterable[str]) -> tuple[Commit, ...]:
    wanted = "".join(f"{commit}\n" for commit in ids)
    if not wanted:
        return ()
    log = repository.text("log", "--no-walk=unsorted", "--stdin", "-z", "--format=%H%n%aN%n%as%n%B", stdin=wanted)
    entries = (entry.split("\n", 3) for entry in log.split("\0") if entry)
    return tuple(Commit(id_, author, date.fromisoformat(day), text.strip()) for id_, author, day, text in entries)
