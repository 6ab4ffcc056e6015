"""Noticing, without running git, that a repository's default branch has moved since its records were last imported."""

import json
import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from keepwell.client.files import replace_file
from keepwell.client.local.background import detached
from keepwell.client.projects import marker_file
from keepwell.client.target import Target

WAIT_SECONDS = 2.5  # A longer import goes on by itself, and the next hook has its records.


class Seen(NamedTuple):
    place: str = ""
    branch: str = ""
    commit: str | None = None
    stamps: list[int] | None = None

    @classmethod
    def load(cls, root: Path, target: Target) -> "Seen":
        with suppress(OSError, ValueError, TypeError):
            if (seen := cls(*json.loads(_file(root).read_bytes()))).place == _place(target):
                return seen
        return cls()

    @classmethod
    def now(cls, root: Path, target: Target, branch: str) -> "Seen":
        """Git keeps a branch in a file of its own or in one of two tables. `origin/HEAD` only names another branch."""
        folder, stamps = marker_file(root).parent, []
        for path in (branch.rpartition("/")[0] or "refs/heads", "refs/remotes", "packed-refs", "reftable"):
            with suppress(OSError):
                stamps.append((folder / path).stat().st_mtime_ns)
        return cls(_place(target), branch, None, stamps)

    def save(self, root: Path) -> None:
        replace_file(_file(root), json.dumps(self), secret=False)


def _file(root: Path) -> Path:
    return marker_file(root).with_name("keepwell-records")


def _place(target: Target) -> str:
    return f"{target.place} {target.scope}"


def follow_if_moved(root: Path, folder: Path, target: Target) -> None:
    """Import the changed records in a process of its own, and wait a little for it."""
    seen = Seen.load(root, target)
    if target.scope and seen.stamps != Seen.now(root, target, seen.branch).stamps:
        has_ended = detached([sys.executable, "-P", "-m", "keepwell.cli.following", os.fspath(root), os.fspath(folder)])
        deadline = time.monotonic() + WAIT_SECONDS
        while not has_ended() and time.monotonic() < deadline:
            time.sleep(0.01)
