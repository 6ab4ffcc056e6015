"""The /api routes, and the health check."""

from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import Field
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Match, Route
from starlette.types import Scope

from keepwell.access import Caller, OwnerScope, ReadScope, WriteScope
from keepwell.dialects.memoryvault import shapes
from keepwell.dialects.memoryvault.dialect import SERVER, memoryvault
from keepwell.dialects.memoryvault.inputs import Label, Name, OptionalQuery, whole
from keepwell.dialects.memoryvault.shapes import Shape
from keepwell.domain.entries import KINDS
from keepwell.domain.errors import InvalidError
from keepwell.domain.links import RELATIONS
from keepwell.domain.selection import with_obsolete
from keepwell.domain.transfer.archives import Strategy
from keepwell.formats.limits import MAX_FILE_BYTES
from keepwell.formats.memoryvault import named_counts
from keepwell.operations.curation import graphs, memories, pair_links
from keepwell.operations.transfer import brains
from keepwell.transport.actions.arguments import AnyCase
from keepwell.transport.downloads import Download
from keepwell.transport.requests import Json
from keepwell.transport.visitors import is_browsing

CONFIRMATION = "PURGE ALL DATA"


class Health(Route):
    """`GET /` for a program. A browser's request is left to the pages."""

    def __init__(self) -> None:
        super().__init__("/", self._answer, methods=["GET"], include_in_schema=False)

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        match, child = super().matches(scope)
        return (match, child) if match is Match.FULL and not is_browsing(Headers(scope=scope)) else (Match.NONE, {})

    @staticmethod
    async def _answer(_: Request) -> Response:
        return Json({**SERVER, "status": "ok", "tools": len(memoryvault.tools)}, headers={"Vary": "Accept"})


@memoryvault.route("GET", "/api/memories")
def list_memories(
    scope: ReadScope,
    type: Annotated[Label, AnyCase, Field(description="note, fact or journal; any other is ignored.")] = "",
    search: Annotated[OptionalQuery, Field(description="Text in the id, content, title, key or source.")] = "",
    limit: Annotated[int, whole(1, 500)] = 100,
) -> Shape:
    """List memories, the newest first, with the number of each type."""
    found = memories.list_memories(scope, with_obsolete(kind=type if type in KINDS else None), limit, search)
    kinds, archived = memories.count_by_kind(scope)
    return {
        "memories": [shapes.full(scope, each) for each in found],
        "stats": shapes.by_type(kinds),
        "archived_count": archived,
    }


@memoryvault.route("GET", "/api/graph")
def draw_graph(scope: ReadScope) -> Shape:
    """The newest 1,000 memories, with their links and the edges that shared tags suggest."""
    region, inferred = graphs.drawing(scope), []
    for guess in region.inferred:
        edge: Shape = shapes.inferred(region, guess, "inf") | {"tags": guess.tags, "strength": len(guess.tags)}
        edge["label"] += f" +{len(guess.tags) - 3}" if len(guess.tags) > 3 else ""
        inferred.append(edge)
    nodes = list(map(shapes.timeless, region.memories.values()))
    return {"nodes": nodes, "edges": list(map(shapes.edge, region.links)), "inferred_edges": inferred}


@memoryvault.route("GET", "/api/links/{id:path}")
def list_links(scope: ReadScope, id: Name) -> list[Shape]:
    """List the links of a memory, each with the memory at its other end."""
    return [shapes.linked(*each) for each in pair_links.links_of(scope, id)]


@memoryvault.route("GET", "/api/tools")
def list_tools(caller: Caller) -> Shape:
    """Name MemoryVault's tools and relation types."""
    names = [tool.name for tool in memoryvault.tools]
    return {"server": SERVER, "tool_count": len(names), "tool_names": names, "relation_types": RELATIONS}


@memoryvault.route("GET", "/api/export", bulk=True)
def export_brain(scope: ReadScope, snapshots: bool = True) -> Response:
    """Download the whole brain as one JSON file."""
    document = brains.export_brain(scope, with_snapshots=snapshots)
    return Download(f"memoryvault-export-{datetime.now(UTC).date()}.json", document, "application/json")


@memoryvault.route("POST", "/api/import", max_body_bytes=MAX_FILE_BYTES, bulk=True)
def import_brain(
    scope: WriteScope,
    format: Annotated[str, Field(alias="schema")],
    data: dict[str, Any],
    strategy: Annotated[Strategy, AnyCase] = "merge",
) -> Shape:
    """Take in an export of up to 100 MB, all or nothing. Only the owner may overwrite."""
    counts = brains.import_brain(scope, {"schema": format, "data": data}, strategy)
    return {"ok": True, "strategy": strategy, "imported": named_counts(counts)}


@memoryvault.route("POST", "/api/purge")
def purge_brain(
    scope: OwnerScope, confirm: Annotated[str, Field(description=f"The words {CONFIRMATION}.")] = ""
) -> Shape:
    """Remove everything in the brain for good, its trash, snapshots and changelog included."""
    if confirm != CONFIRMATION:
        raise InvalidError(f'Confirmation required. Send {{ "confirm": "{CONFIRMATION}" }}.')
    return {"ok": True, "purged": brains.purge(scope)._asdict()}
