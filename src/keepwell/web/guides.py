"""What the portal and the guides say of the server's routes, from their declarations."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from fastapi.routing import APIRoute, iter_route_contexts
from starlette.requests import Request
from starlette.routing import BaseRoute, compile_path

from keepwell.transport.mcp_http import MELSO_PATH
from keepwell.transport.mcp_server import Registry
from keepwell.transport.oauth.authorizing import PARAMETERS

HEALTH = "operations"  # the tag of routes whose own answer a monitor must get, whatever it says that it accepts


class Argument(NamedTuple):
    name: str
    schema: dict[str, Any]
    required: bool = False


@dataclass(frozen=True)
class Call:
    group: str
    methods: Sequence[str]
    path: str
    access: str
    description: str
    arguments: Sequence[Argument] = field(default_factory=list)

    @property
    def shown_path(self) -> str:
        return self.path.replace(":path}", "}")


# These two have no declaration of their own: one is an ASGI app, and the other a page.
MCP = Call("mcp", ["POST", "GET"], "/mcp", "read", "The tools, over MCP's streamable HTTP or its older event stream.")
AUTHORIZE = Call(
    "oauth",
    ["GET", "POST"],
    "/authorize",
    "person",
    "An assistant brings you here to sign in and to choose what it may do. It must use PKCE with S256.",
    [Argument(name, {"type": "string"}, at < 4) for at, name in enumerate(PARAMETERS)],
)


def _arguments(declared: dict[str, Any]) -> list[Argument]:
    def schema_of(part: dict[str, Any]) -> Any:
        return part.get("schema") or part["content"].get("application/json", {}).get("schema", {"properties": {}})

    arguments = [Argument(each["name"], schema_of(each), each["required"]) for each in declared.get("parameters", ())]
    body = schema_of(declared["requestBody"]) if "requestBody" in declared else {"properties": {}}
    return arguments + [
        Argument(name, each, name in body.get("required", ())) for name, each in body["properties"].items()
    ]


def _declared(routes: Sequence[BaseRoute]) -> Iterator[tuple[Call, bool]]:
    """Each route that has a tag, and whether it is listed or only another path to one that is."""
    for route in iter_route_contexts(routes):
        if isinstance(route.original_route, APIRoute) and route.path and route.tags:
            extra, methods = route.openapi_extra or {}, sorted(route.methods or ())
            about = " ".join(route.description.split())
            call = Call(route.tags[0], methods, route.path, extra.get("x-access", "public"), about, _arguments(extra))
            yield call, route.include_in_schema


def _by(name: str, calls: Iterable[Call]) -> dict[str, list[Call]]:
    groups: dict[str, list[Call]] = {}
    for call in calls:
        groups.setdefault(getattr(call, name), []).append(call)
    return groups


class Directory:
    def __init__(self, routes: Sequence[BaseRoute], registry: Registry) -> None:
        melso = Call("mcp", MCP.methods, MELSO_PATH, "read", "The same as `/mcp`, but it lists only Melso's tools.")
        declared = [(MCP, True), (melso, True), *_declared(routes), (AUTHORIZE, True)]
        self.registry = registry
        self.groups = _by("group", (call for call, listed in declared if listed))
        guided = _by("path", (call for call, _ in declared if call.group != HEALTH and call is not AUTHORIZE))
        self._guides: list[tuple[re.Pattern[str], list[Call]]] = [
            (compile_path(path)[0], calls) for path, calls in sorted(guided.items(), key=lambda item: "{" in item[0])
        ]

    def calls_at(self, path: str) -> list[Call]:
        spellings = (path, path.rstrip("/"))
        return next((calls for pattern, calls in self._guides if any(map(pattern.match, spellings))), [])


def directory_of(request: Request) -> Directory:
    directory: Directory = request.app.state.directory
    return directory
