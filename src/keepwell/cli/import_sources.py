"""Reading the files of `keepwell import` on this machine, with what git knows of them."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from functools import cache, partial
from pathlib import Path

from keepwell.client.code.git import GitError, Repository
from keepwell.domain.transfer.records import Reading
from keepwell.formats import readers
from keepwell.formats.gathering import Checkout, History
from keepwell.formats.reading import read_paths

_COMMITS_SENT = 2_000
_COMMITS_SEARCHED = 20_000
_FORMER_PATHS = 10
_ABBREVIATED = 12
_BY_EXTENSION = {"GIT_LITERAL_PATHSPECS": "0", "GIT_ICASE_PATHSPECS": "1"}


def read(paths: Sequence[Path]) -> Reading:
    """Files are read here, so that the server is sent only what is to be imported."""
    return read_paths(paths, _checkout)


def _checkout(root: Path) -> Checkout | None:
    """Return None if git cannot answer. The folder is then imported like any other."""
    with suppress(GitError):
        repository = Repository.find(root)
        if repository.root.resolve() == root:
            identity = repository.identity()
            return Checkout(
                repo=identity.name,
                repo_id=identity.repo_id,
                commits=tuple(commit[:_ABBREVIATED] for commit in repository.recent_commits(_COMMITS_SENT)),
                paths=repository.fields("ls-files", "-z", "--cached", "--others", "--exclude-standard"),
                ignored=repository.fields(
                    "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"
                ),
                history=cache(partial(_histories, repository)),
            )
    return None


def _histories(repository: Repository) -> dict[str, History]:
    """Return when each document was first committed and what it was called before, by its path now."""
    if repository.head() is None:
        return {}
    staged = _changes(repository, "diff", "--cached", "--diff-filter=R")
    committed = _changes(repository, "log", f"--max-count={_COMMITS_SEARCHED}", "--diff-filter=AR", "--format=%x01%as")
    histories: dict[str, History] = {}
    # Going back in time, this maps the name that a file had then to the one that it has now.
    names: dict[str, str | None] = {}
    day, fields = None, iter([*staged, *committed])
    for status in (field.strip() for field in fields):
        if status.startswith("\x01"):
            with suppress(ValueError):
                day = date.fromisoformat(status[1:])
        elif status:
            former = next(fields, "") if status.startswith("R") else None
            path = next(fields, "")
            now, names[path] = names.get(path, path), None
            if former:
                names[former] = now
            if now:
                earlier = histories.get(now, History()).former_paths
                histories[now] = History(day, (*earlier, *filter(None, [former]))[:_FORMER_PATHS])
    return histories


def _changes(repository: Repository, *command: str) -> list[str]:
    documents = [f"*.{extension}" for extension in sorted(readers.DOCUMENT_EXTENSIONS)]
    # A partial clone may be unable to fetch what it needs to find a file that was renamed and edited.
    for renames in ("-M", "-M100%"):
        with suppress(GitError):
            arguments = (*command, renames, "--name-status", "-z", "--", *documents)
            return repository.run(*arguments, environment=_BY_EXTENSION).decode(errors="replace").split("\0")
    return []
