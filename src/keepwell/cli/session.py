"""The server and the scope that a command works on."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import typer

from keepwell.cli.output import say, warn
from keepwell.client import projects
from keepwell.client.api import Api
from keepwell.client.connection import Connection, HttpConnection
from keepwell.client.local import background
from keepwell.client.local.background import Background, StartError
from keepwell.client.target import Target, find_target
from keepwell.client.upgrade_notice import notice_once
from keepwell.domain.errors import UnauthorizedError, UnavailableError
from keepwell.version import OLDEST_SERVER, version_numbers

ScopeOption = Annotated[
    str | None, typer.Option("--scope", help="The scope's id or name.", show_default="the repository's, or your first")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]

Origin = Literal["named", "project", "usual"]


class Session(NamedTuple):
    api: Api
    scope_id: int
    scope_name: str
    scope_uuid: str
    is_teams: bool  # Only what is on the repository's default branch may change a team's scope.
    can_write: bool
    origin: Origin

    @property
    def option(self) -> str:
        """Return what a suggested command needs at its end to work in this scope too."""
        return f" --scope {self.scope_id}" * (self.origin == "named")

    def say_scope(self) -> None:
        """Say which scope was used, if neither the user nor the repository chose it."""
        if self.origin == "usual":
            in_repository = any(projects.repositories_around(Path.cwd()))
            advice = " To give this repository its own, run: keepwell setup" * in_repository
            say((f"This is the scope {self.scope_name}.{advice}", "dim"), stderr=True)


def current_target() -> Target:
    target = find_target(Path.cwd())
    if target.ignored:
        warn(f"{target.ignored}\nUsing {target.url or 'the memory on this machine'} instead.")
    if notice := notice_once(target, "terminal"):
        warn(notice)
    return target


def key_command(target: Target) -> str:
    """Return the command that stores a new key for the target's server, and leaves all other folders as they are."""
    return (
        f"keepwell login {target.url}" if target.is_bound else f"keepwell connect CLIENT --url {target.url} --key KEY"
    )


def remote(target: Target) -> HttpConnection:
    from keepwell.client.remote import Remote

    assert target.url
    if not target.key:
        raise UnauthorizedError(
            f"There is no key for {target.url}. Make one in its web app, and set KEEPWELL_KEY beside KEEPWELL_URL, "
            f"or run: {key_command(target)}"
        )
    return Remote(target.url, target.key)


def background_server(*, same_settings: bool = True) -> Background | None:
    """Return the data folder's server, once it runs. It is None if the folder has to be opened in this process."""
    if not background.is_wanted():
        return None
    connection = Background()
    waiting = "Keepwell is starting. The first start downloads its model, and an upgrade may update the database."
    try:
        connection.server(same_settings=same_settings, when_slow=lambda: say((waiting, "dim"), stderr=True))
        connection.connect()[0].close()
    except StartError as error:
        warn(error)
        return None
    return connection


@contextmanager
def connected(target: Target, *, needs_model: bool = False) -> Iterator[Connection]:
    if connection := remote(target) if target.url else background_server():
        yield connection
    else:
        from keepwell.library.embedded import opened
        from keepwell.runtime import served_settings

        with opened(served_settings(), needs_model=needs_model, is_brief=True) as embedded:
            yield embedded


@contextmanager
def session(scope: str | None, *, needs_model: bool = False) -> Iterator[Session]:
    target = current_target()
    with connected(target, needs_model=needs_model) as connection:
        origin: Origin = "named" if scope else "project" if target.scope else "usual"
        yield session_on(connection, target._replace(scope=scope or target.scope), origin)


def session_on(connection: Connection, target: Target, origin: Origin = "project") -> Session:
    found = Api(connection, target.scope).find_scope()
    if version_numbers(found["version"]) < OLDEST_SERVER:
        raise UnavailableError(f"{target.url} is version {found['version']}, which is too old. Upgrade that server.")
    # Only a call that names a shared scope may save there, so a default must not pass for a name.
    api = Api(connection, None if origin == "usual" and not target.is_bound else found["scope_id"])
    is_teams = bool(target.url) or found["shared"]
    return Session(
        api, found["scope_id"], found["scope_name"], found["scope_uuid"], is_teams, found["can_write"], origin
    )
