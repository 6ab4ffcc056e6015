"""The server and the scope that a command works on."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import typer

from keepwell.cli.output import say, warn
from keepwell.client import projects
from keepwell.client.connection import Connection, HttpConnection
from keepwell.client.local import background
from keepwell.client.local.background import Background, StartError
from keepwell.client.target import Target, find_target
from keepwell.domain.errors import UnauthorizedError

ScopeOption = Annotated[
    str | None, typer.Option("--scope", help="The scope's id or name.", show_default="the repository's, or your first")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]

Origin = Literal["named", "project", "usual"]


class Session(NamedTuple):
    connection: Connection
    scope_id: int
    scope_name: str
    origin: Origin = "named"

    def call(self, method: str, path: str, /, **arguments: Any) -> Any:
        """Call one of Keepwell's own routes in this scope."""
        return self.connection.call(method, path, scope=self.scope_id, **arguments)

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


def current_target(folder: Path | None = None) -> Target:
    target = find_target(folder.absolute() if folder else Path.cwd())
    if target.ignored:
        warn(f"{target.ignored}\nUsing {target.url} instead.")
    return target


def remote(target: Target) -> HttpConnection:
    from keepwell.client.remote import Remote

    assert target.url
    if not target.key:
        raise UnauthorizedError(
            f"There is no key for {target.url}. Make one in its web app, and set KEEPWELL_KEY beside KEEPWELL_URL, "
            f"or run: keepwell connect CLIENT --url {target.url} --key KEY"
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
        from keepwell.cli.installation.in_process import in_process

        with in_process(needs_model=needs_model) as embedded:
            yield embedded


@contextmanager
def session(scope: str | None, *, needs_model: bool = False) -> Iterator[Session]:
    target = current_target()
    with connected(target, needs_model=needs_model) as connection:
        found = connection.call("GET", "/api/keepwell/scope", scope=scope or target.scope)
        origin: Origin = "named" if scope else "project" if target.scope else "usual"
        yield Session(connection, found["scope_id"], found["scope_name"], origin)
