"""What the tools are, and how they have changed from release to release."""

import base64
import hashlib
import json
import re
import time
from typing import Annotated, Any

from keepwell.access import Caller
from keepwell.dialects.memoryvault.dialect import SERVER, memoryvault
from keepwell.dialects.memoryvault.inputs import Flag, Moment, OptionalName, whole
from keepwell.dialects.memoryvault.shapes import Shape
from keepwell.domain.errors import InvalidError, NotFoundError
from keepwell.transport.actions.declarations import Tool

# The newest first. A tool that no later release added is from the first.
RELEASES: list[dict[str, Any]] = [
    {
        "id": "memoryvault-0.1.0",
        "version": "0.1.0",
        "released_at": 1798156800,
        "summary": "The tools of MemoryVault 1.14.0, over Keepwell's store and search.",
        "changes": [
            {"type": "added", "target": "tool", "name": "all", "description": "Memories, graph, upkeep and events."},
            {
                "type": "added",
                "target": "endpoint",
                "name": "/api",
                "description": "Reading, export, import and purge.",
            },
        ],
    }
]


def _hash(text: str) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(text.encode()).digest()).decode().rstrip("=")


def _introduced_in(tool: Tool) -> str:
    adding = (
        release
        for release in RELEASES
        for change in release["changes"]
        if (change["type"], change["name"]) == ("added", tool.name)
    )
    return str(next(adding, RELEASES[-1])["version"])


def _described(tool: Tool, with_schema: bool, with_hashes: bool) -> Shape:
    shaped: Shape = {"name": tool.name, "description": tool.description, "introduced_in": _introduced_in(tool)}
    shaped |= {"deprecated": False, "deprecated_in": None, "replaced_by": None, "notes": None}
    if with_schema:
        shaped["input_schema"] = tool.schema
    if with_hashes:
        schema = json.dumps(tool.schema, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
        shaped |= {"schema_hash": _hash(schema), "definition_hash": _hash(f"{tool.name}\n{tool.description}\n{schema}")}
    return shaped


@memoryvault.tool("Describe the tools")
def tool_manifest(
    caller: Caller,
    tool: OptionalName | None = None,
    include_schema: Flag = True,
    include_hashes: Flag = True,
    include_deprecated: Flag = True,
) -> Shape:
    """Describe one tool or all, with schemas, and hashes that tell whether a cached definition is out of date."""
    chosen = [each for each in memoryvault.tools if not tool or each.name == tool]
    if not chosen:
        raise NotFoundError(f"Unknown tool: {tool}")
    return {
        "server": SERVER,
        "generated_at": int(time.time()),
        "hash_algorithm": "sha256/base64url" if include_hashes else None,
        "requested_tool": tool or None,
        "tool_count": len(chosen),
        "deprecated_count": 0,
        "tools": [_described(each, include_schema, include_hashes) for each in chosen],
    }


def _numbers(version: str) -> tuple[int, ...]:
    if not (match := re.fullmatch(r"v?(\d{1,9})\.(\d{1,9})\.(\d{1,9})([-+].*)?", version)):
        raise InvalidError('must be a version such as "0.1.0"', "since_version")
    return tuple(map(int, match.groups()[:3]))


@memoryvault.tool("Release notes")
def tool_changelog(
    caller: Caller,
    since_version: OptionalName | None = None,
    since: Moment | None = None,
    limit: Annotated[int, whole(1, 100)] = 20,
) -> Shape:
    """List what Keepwell's releases changed in these tools, the newest first."""
    after = _numbers(since_version) if since_version else ()
    entries = [each for each in RELEASES if _numbers(each["version"]) > after and each["released_at"] >= (since or 0)]
    return {
        "server": SERVER,
        "latest_version": RELEASES[0]["version"],
        "filter": {"since_version": since_version or None, "since": since and int(since), "limit": limit},
        "count": len(entries[:limit]),
        "entries": entries[:limit],
    }
