"""The places that a repository was captured to. What is forgotten in one place must go from all of them."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from keepwell.cli.session import connected
from keepwell.client.api import Api
from keepwell.client.capture.sending import exchange_tombstones
from keepwell.client.capture.switch import switches
from keepwell.client.code.git import NotARepositoryError, Repository
from keepwell.client.local.folder import Folder
from keepwell.client.target import Target, key_for, read_saved, url_in_environment
from keepwell.domain.errors import InvalidError, KeepwellError, NotFoundError


def repository_here() -> Repository | None:
    with suppress(NotARepositoryError):
        return Repository.find(Path.cwd())
    return None


def earlier_places(repository: Repository | None) -> Iterator[Target]:
    """Yield each place that the repository has been captured to and that the person still has a key for."""
    saved = read_saved()
    for place, switch in switches(repository.root).items() if repository else ():
        key = key_for(place, saved) if place == url_in_environment() else saved.keys.get(place)
        if key or place == Folder().place:
            yield Target(place if key else None, key, switch.scope, "capture")


def share_tombstones(repository: Repository | None) -> list[str]:
    """Exchange tombstones with the repository's places, and return a sentence for each that is out of reach."""
    failures = []
    for other in earlier_places(repository):
        try:
            with connected(other) as connection:
                try:
                    exchange_tombstones(Api(connection, other.scope), repository)
                except (NotFoundError, InvalidError):  # The person has left the scope, and their history with them.
                    exchange_tombstones(Api(connection), repository)
        except KeepwellError as error:
            failures.append(f"{other.url or Folder().path} also has history of this repository: {error}")
    return failures
