"""MCP on standard input and output, from the data folder of this machine, as its owner."""

from dataclasses import replace

import anyio
from mcp.server.stdio import stdio_server

from keepwell.access import acting_as
from keepwell.app import CATALOG
from keepwell.cli import local
from keepwell.operations.identity import accounts
from keepwell.transport.fair_scheduling import Turns
from keepwell.transport.mcp_server import Visit, mcp_server
from keepwell.worker import Worker


def serve_stdio(toolset: str, project_scope: str | None = None) -> None:
    async def serve(visit: Visit) -> None:
        server = mcp_server(CATALOG, Turns(), lambda _: visit)
        async with stdio_server() as (reader, writer):
            await server.run(reader, writer, server.create_initialization_options())

    with local.opened() as runtime, Worker(runtime).running():
        caller = replace(acting_as(runtime, accounts.owner(runtime)), project_scope=project_scope)
        anyio.run(serve, Visit(caller, toolset))
