"""What a person has forgotten, paused or turned off. It holds on this machine, for every clone, server and scope.

`setup --undo` leaves this file alone, so that setting up again brings nothing back.
"""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

from keepwell.client.capture import switch
from keepwell.client.code.git import Repository
from keepwell.client.files import replace_file, settings_folder
from keepwell.client.local import locks
from keepwell.client.projects import marker_file
from keepwell.domain.code.repositories import RepoIdentity
from keepwell.domain.errors import InvalidError, UnavailableError

_LOCK_SECONDS = 30


@dataclass
class Choices:
    """The choices for one repository or, with no `git_folder`, for what was captured outside any."""

    git_folder: str | None
    name: str | None
    repo_id: str | None
    capture: bool = True
    commits: bool = True
    pauses: list[list[float]] = field(default_factory=list)  # Each has its start and, once it is over, its end.
    before_pause: list[str] = field(default_factory=list)  # These exchanges existed when the present pause began.
    skipped: list[str] = field(default_factory=list)  # These exchanges appeared during a pause.
    tombstones: list[str] = field(default_factory=list)  # These are digests of what was forgotten or erased.

    @property
    def is_paused(self) -> bool:
        return bool(self.pauses) and len(self.pauses[-1]) == 1

    def was_paused_at(self, moment: float) -> bool:
        return any(start <= moment and all(moment < each for each in end) for start, *end in self.pauses)


def _file() -> Path:
    return settings_folder() / "choices.json"


def _read_all() -> list[Choices]:
    try:
        return [Choices(**each) for each in json.loads(_file().read_bytes())]
    except FileNotFoundError:
        return []
    except (OSError, ValueError, TypeError):
        remedy = "cannot be read. Mend it, or delete it, which lets what you forgot or paused be captured again."
        raise InvalidError(remedy, str(_file())) from None


def _among(known: list[Choices], repository: Repository | None) -> Choices:
    """Return the repository's choices. If the list has none, they are added to it."""
    folder = str(marker_file(repository.root).parent.resolve()) if repository else None
    identity = repository.identity() if repository else RepoIdentity()
    for each in known:
        if each.git_folder == folder or identity.is_clone_of(each.name, each.repo_id):
            return each
    noted = switch.refusals_in(repository.root) if repository else {}
    known.append(Choices(folder, identity.name, identity.repo_id, **noted))
    return known[-1]


def choices_for(repository: Repository | None) -> Choices:
    return _among(_read_all(), repository)


def all_tombstones() -> set[str]:
    """Return the tombstones of every repository, since a conversation can move from one to another."""
    return {tombstone for each in _read_all() for tombstone in each.tombstones}


@contextmanager
def changing(repository: Repository | None) -> Iterator[Choices]:
    """Yield the repository's choices, and store the changes. A hook's capture may be doing the same."""
    settings_folder().mkdir(parents=True, exist_ok=True)
    if (lock := locks.acquire(_file().with_suffix(".lock"), _LOCK_SECONDS)) is None:
        raise UnavailableError(f"Another process is changing {_file()}. Try again.")
    try:
        yield _among(known := _read_all(), repository)
        replace_file(_file(), json.dumps(list(map(asdict, known))), secret=True)
    finally:
        os.close(lock)


def bury(repository: Repository | None, tombstones: Iterable[str]) -> None:
    if new := set(tombstones) - set(choices_for(repository).tombstones):
        with changing(repository) as choices:
            choices.tombstones = sorted(new.union(choices.tombstones))
