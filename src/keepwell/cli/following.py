"""The process that a hook starts when a repository's default branch has moved. It imports the records that changed.

It has nobody to tell of a failure. The next hook tries again, and `keepwell doctor` says when the records lag.
"""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path

from keepwell.client.code.git import GitError, Repository
from keepwell.client.importing.watching import Seen
from keepwell.client.local import locks
from keepwell.client.projects import marker_file
from keepwell.client.target import Target, find_target

_DOCUMENT = re.compile(r"(?i)\.(?:md|markdown|mdx|mdc|rst|adoc|asciidoc|org|txt|cursorrules|adr-dir)$")


def follow(root: Path, folder: Path) -> None:
    if (lock := locks.acquire(marker_file(root).with_name("keepwell-records.lock"))) is None:
        return
    with os.fdopen(lock):
        repository, target = Repository(root), find_target(folder)
        now = as_it_stands(repository, target)
        changed = changed_documents(repository, Seen.load(root, target).commit, now.commit)
        if now.commit and changed != []:
            _send(repository, target, changed)
        now.save(root)


def as_it_stands(repository: Repository, target: Target) -> Seen:
    stamped = Seen.now(repository.root, target, repository.default_branch() or "")
    return stamped._replace(commit=repository.default_commit())


def changed_documents(repository: Repository, before: str | None, after: str | None) -> list[str] | None:
    """Return None if that cannot be told, as at the first look."""
    with suppress(GitError):
        if before and after:
            changed = repository.fields("diff", "--name-only", "--no-renames", "-z", before, after, "--")
            return list(filter(_DOCUMENT.search, changed))
    return None


def _send(repository: Repository, target: Target, changed: list[str] | None) -> None:
    """A scope on this machine may hold a draft from the working tree, so it gets only the records that have changed."""
    from keepwell.cli.importing import send_documents
    from keepwell.cli.session import connected, session_on
    from keepwell.client.importing.documents import documents

    with connected(target, needs_model=True) as connection:
        server = session_on(connection, target)
        only = None if server.is_teams else changed or ()
        if server.can_write and (found := documents(repository, on_default_branch=True, only=only)):
            send_documents(server.api, found)


if __name__ == "__main__":
    follow(Path(sys.argv[1]), Path(sys.argv[2]))
