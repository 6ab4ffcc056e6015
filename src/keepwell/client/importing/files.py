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

_COMMITS_SEARCHED = 20_000
_FORMER_PATHS = 10
ABBREVIATED = 12
_BY_EXTENSION = {"GIT_LITERAL_PATHSPECS": "0", "GIT_ICASE_PATHSPECS": "1"}


def read(paths: Sequence[Path]) -> Reading:
    return read_paths(paths, _checkout)


def _checkout(root: Path) -> Checkout | None:
    """Return None if git cannot answer. The folder is then imported like any other."""
    with suppress(GitError):
        if (repository := Repository.find(root)).root.resolve() == root:
            return checkout_of(repository)
    return None


def checkout_of(repository: Repository, commit: str | None = None) -> Checkout:
    """Describe a commit of the default branch or, with none, the working tree."""
    identity, default, head = repository.identity(), repository.default_commit(), repository.head()
    shared = commit or (head and default and repository.run("merge-base", head, default, succeeds_with=(0, 1)).decode())
    return Checkout(
        repo=identity.name,
        repo_id=identity.repo_id,
        commit=shared[:ABBREVIATED] if shared else None,
        paths=() if commit else repository.fields("ls-files", "-z", "--cached", "--others", "--exclude-standard"),
        ignored=() if commit else repository.fields("ls-files", "-z", "-oi", "--exclude-standard", "--directory"),
        history=cache(partial(_histories, repository, commit)) if commit or head else dict,
    )


def _histories(repository: Repository, commit: str | None) -> dict[str, History]:
    """Return when each document was first committed and what it was called before, by its path now."""
    staged = [] if commit else _changes(repository, "diff", "--cached", "--diff-filter=R")
    log = "log", f"--max-count={_COMMITS_SEARCHED}", "--diff-filter=AR", "--format=%x01%as", commit or "HEAD"
    committed = _changes(repository, *log)
    histories: dict[str, History] = {}
    # Going back in time, this maps the name that a file had then to the one that it has now.
    names: dict[str, str | None] = {}
    day, fields = None, iter([*staged, *committed])
    for status in (field.strip() for field in fields):
        if status.startswith("\x01"):
            with suppress(ValueError):
                day = date.fromisoformat(status[1:])
        elif status:  # A name that a later file has taken belongs to that file.
            former = next(fields, "") if status.startswith("R") else None
            path = next(fields, "")
            now, is_reused, names[path] = names.get(path, path), former in names, None
            if former:
                names[former] = now
            if now:
                earlier = histories.get(now, History()).former_paths
                histories[now] = History(
                    day, (*earlier, *([former] if former and not is_reused else []))[:_FORMER_PATHS]
                )
    return histories


def _changes(repository: Repository, *command: str) -> list[str]:
    documents = [f"*.{extension}" for extension in sorted(readers.DOCUMENT_EXTENSIONS)]
    # A partial clone may be unable to fetch what it needs to find a file that was renamed and edited.
    for renames in ("-M", "-M100%"):
        with suppress(GitError):
            arguments = (*command, renames, "--name-status", "-z", "--", *documents)
            return repository.run(*arguments, environment=_BY_EXTENSION).decode(errors="replace").split("\0")
    return []
