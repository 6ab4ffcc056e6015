"""`keepwell mcp`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Literal

import typer

from keepwell.cli.session import background_server, remote
from keepwell.client.connection import HttpConnection
from keepwell.client.relay import relay
from keepwell.client.target import find_target


def mcp(
    tools: Annotated[
        Literal["keepwell", "core", "memoryvault", "all"] | None,
        typer.Option(case_sensitive=False, help="Which tools are listed."),
    ] = None,
    project: Annotated[
        str | None, typer.Option(help="The repository whose scope the tools use.", show_default="the current folder")
    ] = None,
) -> None:
    """Serve MCP on standard input and output: from the data folder, or from the server if one is named."""
    folder = Path(project) if project and Path(project).is_dir() else Path.cwd()  # an editor may have none open
    target = find_target(folder.absolute())
    path = f"/mcp?tools={tools or ('' if target.url else 'core')}"
    if target.url:
        server = remote(target)
        return relay(lambda: server, path, target.scope, folder)
    with ExitStack() as stack:

        def connect() -> HttpConnection:
            if connection := background_server(same_settings=False):
                return connection
            from keepwell.server.in_process import served_in_process

            return stack.enter_context(served_in_process())

        return relay(connect, path, target.scope, folder, greets=tools == "keepwell")
