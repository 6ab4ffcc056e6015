"""The MCP server: which tools a credential sees, and how a call is answered."""

import logging
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.shared.exceptions import MCPError
from pydantic_core import to_json

from keepwell.access import Caller
from keepwell.domain.errors import KeepwellError
from keepwell.transport.actions.declarations import Dialect, Prompt, Tool
from keepwell.transport.fair_scheduling import FairScheduler
from keepwell.transport.monitoring import request_logging
from keepwell.version import VERSION

log = logging.getLogger(__name__)

Context = ServerRequestContext[Any]


class McpRequest(NamedTuple):
    caller: Caller
    listing: str  # a toolset, or the name of one dialect


class Resource(NamedTuple):
    """A fixed Markdown resource."""

    title: str
    text: str


@dataclass(frozen=True)
class Registry:
    dialects: Sequence[Dialect]
    instructions: str
    documents: Mapping[str, Resource]

    @property
    def tools(self) -> list[Tool]:
        return [tool for dialect in self.dialects for tool in dialect.tools]

    def listed(self, asked: McpRequest) -> list[Tool]:
        """Return the tools that this client is shown.

        Any tool can still be called by name, and checks its own access.
        """
        return [
            tool
            for tool in self.tools
            if asked.listing in ("all", tool.dialect.toolset, tool.dialect.name)
            and (asked.caller.credential.write or not tool.writes)
        ]


@cache
def definition(tool: Tool, in_project: bool = False) -> types.Tool:
    """Describe a tool. A client that works in a project need not name the scope."""
    schema = tool.schema
    if in_project and (optional := tool.required_scope_arguments):
        described = {
            name: schema["properties"][name] | {"description": "Omit it for this project's scope."} for name in optional
        }
        required = [name for name in schema["required"] if name not in optional]
        schema = schema | {"required": required, "properties": schema["properties"] | described}
    return types.Tool(
        name=tool.name,
        title=tool.title,
        description=tool.description + tool.dialect.description_suffix,
        input_schema=schema,
        annotations=types.ToolAnnotations(
            read_only_hint=not tool.writes, destructive_hint=tool.destructive, open_world_hint=False
        ),
        _meta={"anthropic/alwaysLoad": True} if tool.always_load else None,
    )


def _prompt_definition(prompt: Prompt) -> types.Prompt:
    arguments = [
        types.PromptArgument(name=name, description=field.description, required=field.is_required())
        for name, field in prompt.arguments.model_fields.items()
    ]
    return types.Prompt(name=prompt.name, title=prompt.title, description=prompt.description, arguments=arguments)


def _answer(tool: Tool, caller: Caller, arguments: Any) -> types.CallToolResult:
    try:
        result, refused = tool.call(caller, arguments), False
    except KeepwellError as error:
        result, refused = tool.dialect.refusal(error), True
    # Text alone: some clients hide the text from the model when structured content comes with it.
    text = result if isinstance(result, str) else to_json(result).decode()
    return types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=refused)


def mcp_server(
    registry: Registry, scheduler: FairScheduler, request_of: Callable[[Context], McpRequest]
) -> Server[Any]:
    by_name = {tool.name: tool for tool in registry.tools}
    prompts = {prompt.name: prompt for dialect in registry.dialects for prompt in dialect.prompts}

    async def list_tools(context: Context, _: Any) -> types.ListToolsResult:
        asked = request_of(context)
        in_project = asked.caller.project_scope is not None
        return types.ListToolsResult(tools=[definition(tool, in_project) for tool in registry.listed(asked)])

    async def call_tool(context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        if (tool := by_name.get(params.name)) is None:
            raise MCPError(types.INVALID_PARAMS, f"Unknown tool: {params.name[:100]}")
        caller, started = request_of(context).caller, time.perf_counter()
        try:
            async with scheduler.bulk(caller, writes=tool.writes) if tool.bulk else nullcontext():
                answer = await scheduler.run(
                    caller, lambda: _answer(tool, caller, params.arguments or {}), writes=tool.writes
                )
        except Exception:
            log.exception("The tool %s failed", tool.name)
            request_logging.record_tool_call(tool.name, "failed", time.perf_counter() - started)
            raise MCPError(types.INTERNAL_ERROR, request_logging.apology()) from None
        request_logging.record_tool_call(
            tool.name, "refused" if answer.is_error else "ok", time.perf_counter() - started
        )
        return answer

    async def list_prompts(_context: Context, _: Any) -> types.ListPromptsResult:
        return types.ListPromptsResult(prompts=list(map(_prompt_definition, prompts.values())))

    async def get_prompt(context: Context, params: types.GetPromptRequestParams) -> types.GetPromptResult:
        if (prompt := prompts.get(params.name)) is None:
            raise MCPError(types.INVALID_PARAMS, f"Unknown prompt: {params.name[:100]}")
        caller = request_of(context).caller
        try:
            text = await scheduler.run(caller, lambda: prompt.call(caller, params.arguments or {}))
        except KeepwellError as error:
            raise MCPError(types.INVALID_PARAMS, str(error)) from None
        message = types.PromptMessage(role="user", content=types.TextContent(type="text", text=text))
        return types.GetPromptResult(description=prompt.description, messages=[message])

    async def list_resources(_context: Context, _: Any) -> types.ListResourcesResult:
        resources = [
            types.Resource(uri=uri, name=document.title, description=document.title, mime_type="text/markdown")
            for uri, document in registry.documents.items()
        ]
        return types.ListResourcesResult(resources=resources)

    async def list_templates(_context: Context, _: Any) -> types.ListResourceTemplatesResult:
        return types.ListResourceTemplatesResult(resource_templates=[])

    async def read_resource(_: Context, params: types.ReadResourceRequestParams) -> types.ReadResourceResult:
        if (document := registry.documents.get(params.uri)) is None:
            raise MCPError(types.INVALID_PARAMS, "Unknown resource", {"uri": params.uri})
        contents = types.TextResourceContents(uri=params.uri, mime_type="text/markdown", text=document.text)
        return types.ReadResourceResult(contents=[contents])

    server: Server[Any] = Server(
        "keepwell",
        version=VERSION,
        instructions=registry.instructions,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_prompts=list_prompts,
        on_get_prompt=get_prompt,
        on_list_resources=list_resources,
        on_list_resource_templates=list_templates,
        on_read_resource=read_resource,
        # No schema uses `x-mcp-header`. Without this, every call would list all tools to find that out.
        get_tool_input_schema=lambda name: None,
    )
    server.middleware.clear()  # tracing, which nothing here collects
    return server
