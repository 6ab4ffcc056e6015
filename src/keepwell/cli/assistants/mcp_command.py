"""`keepwell mcp`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Literal

import typer

from keepwell.cli.session import background_server, remote
from keepwell.client.relay import relay
from keepwell.client.target import find_target


def mcp(
    tools: Annotated[
        Literal["core", "memoryvault", "all"] | None, typer.Option(case_sensitive=False, help="Which tools are listed.")
    ] = None,
    project: Annotated[
        str | None, typer.Option(help="The repository whose scope the tools use.", show_default="the current folder")
    ] = None,
) -> None:
    """Serve MCP on standard input and output: from the data folder, or from the server if one is named."""
    folder = Path(project) if project and Path(project).is_dir() else Path.cwd()  # an editor may have none open
    target = find_target(folder.absolute())
    with ExitStack() as stack:
        connection = remote(target) if target.url else background_server(same_settings=False)
        if connection is None:
            from keepwell.server.in_process import served_in_process

            connection = stack.enter_context(served_in_process())
        relay(connection, f"/mcp?tools={tools or ('' if target.url else 'core')}", target.scope, folder)
