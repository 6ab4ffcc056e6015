"""MCP on standard input and output, from the data folder of this machine, as its owner."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import anyio
from mcp.server.stdio import stdio_server
from pydantic import Field

from keepwell.access import Caller, acting_as
from keepwell.app import CATALOG
from keepwell.cli import local
from keepwell.client import why_tool
from keepwell.dialects.native import native
from keepwell.operations.identity import accounts
from keepwell.transport.actions.arguments import Positive, Text
from keepwell.transport.fair_scheduling import Turns
from keepwell.transport.mcp_server import Catalog, Visit, mcp_server
from keepwell.worker import Worker


def _with_why(folder: Path) -> Catalog:
    def why(
        caller: Caller, path: Annotated[Text, Field(description=why_tool.PATH)], line: Positive | None = None
    ) -> str:
        return why_tool.answer(folder, {"path": path, "line": line})

    why.__doc__ = why_tool.DESCRIPTION
    here = replace(native, tools=[], endpoints=[], prompts=[])
    here.tool(why_tool.TITLE)(why)
    return replace(CATALOG, dialects=[*CATALOG.dialects, here])


def serve_stdio(toolset: str, project_scope: str | None = None, folder: Path = Path()) -> None:
    async def serve(visit: Visit) -> None:
        server = mcp_server(_with_why(folder), Turns(), lambda _: visit)
        async with stdio_server() as (reader, writer):
            await server.run(reader, writer, server.create_initialization_options())

    with local.opened() as runtime, Worker(runtime).running():
        caller = replace(acting_as(runtime, accounts.owner(runtime)), project_scope=project_scope)
        anyio.run(serve, Visit(caller, toolset))
