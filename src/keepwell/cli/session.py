"""The server and the scope that a command works on."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from keepwell.cli.output import warn
from keepwell.client.connection import Connection, Remote
from keepwell.client.target import Target, find_target
from keepwell.domain.errors import UnauthorizedError

ScopeOption = Annotated[
    str | None, typer.Option("--scope", help="The scope's id or name.", show_default="the repository's, or your first")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]


class Session(NamedTuple):
    connection: Connection
    scope_id: int
    scope_name: str

    def call(self, method: str, path: str, /, **arguments: Any) -> Any:
        """Call one of Keepwell's own routes in this scope."""
        return self.connection.call(method, path, scope=self.scope_id, **arguments)


def current_target() -> Target:
    target = find_target(Path.cwd())
    if target.ignored:
        warn(f"{target.ignored}\nUsing {target.url} instead.")
    return target


def remote(target: Target) -> Remote:
    assert target.url
    if not target.key:
        raise UnauthorizedError(
            f"There is no key for {target.url}. Make one in its web app, and set KEEPWELL_KEY beside KEEPWELL_URL, "
            f"or run: keepwell connect CLIENT --url {target.url} --key KEY"
        )
    return Remote(target.url, target.key)


@contextmanager
def session(scope: str | None, *, needs_model: bool = False) -> Iterator[Session]:
    target = current_target()
    with ExitStack() as stack:
        connection: Connection
        if target.url:
            connection = remote(target)
        else:
            from keepwell.cli.in_process import in_process

            connection = stack.enter_context(in_process(needs_model=needs_model))
        found = connection.call("GET", "/api/keepwell/scope", scope=scope or target.scope)
        yield Session(connection, found["scope_id"], found["scope_name"])
