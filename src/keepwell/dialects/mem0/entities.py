"""The users, agents, apps and runs that have memories, and the events of calls."""

from typing import Annotated, Literal

from keepwell.access import OwnerScope, ReadScope
from keepwell.dialects.mem0 import shapes
from keepwell.dialects.mem0.dialect import mem0
from keepwell.dialects.mem0.filters import condition_of
from keepwell.dialects.mem0.inputs import OTHER_IDS, MemoryId, Name, PageNumber
from keepwell.dialects.mem0.shapes import Json
from keepwell.domain.curation.state import Logged
from keepwell.operations.entries import batches
from keepwell.operations.retrieval import filtering
from keepwell.transport.actions.arguments import AnyCase, Integer, at_most, between

EntityType = Annotated[Literal["user", "agent", "app", "run"], AnyCase]
_TYPES = {"": "user"} | {key: key.removesuffix("_id") for key in OTHER_IDS}


@mem0.route("GET", "/v1/entities/")
def mem0_entities(
    scope: ReadScope, page: PageNumber = 1, page_size: Annotated[Integer, between(1), at_most(10_000)] = 10_000
) -> Json:
    """List the users, agents, apps and runs that have memories, up to 10,000 a page."""
    found, totals = filtering.owners(scope, OTHER_IDS, page_size, (page - 1) * page_size)
    results = [
        {
            "id": each.name,
            "name": each.name,
            "type": _TYPES[each.key],
            "created_at": shapes.moment(each.created_at),
            "updated_at": shapes.moment(each.updated_at),
            "owner": scope.owner_name,
            "metadata": {},
        }
        for each in found
    ]
    counts = {f"total_{type}s": totals.get(key, 0) for key, type in _TYPES.items()}
    return shapes.page(scope, "/v1/entities/", page, page_size, sum(totals.values()), results) | counts


@mem0.route("DELETE", "/v2/entities/{entity_type}/{name:path}/")
def mem0_forget(scope: OwnerScope, entity_type: EntityType, name: Name) -> Json:
    """Erase for good all memories of a user, an agent, an app or a run."""
    event_id = batches.erase_matching(scope, condition_of({f"{entity_type}_id": {"in": [name]}}))
    return {"message": "The entity and its memories are erased.", "event_id": event_id}


mem0.alias("DELETE", "/v1/entities/{entity_type}/{name:path}/", mem0_forget)


def _events(scope: ReadScope, lines: list[Logged]) -> list[Json]:
    entries = batches.entries(scope, [uid for line in lines for uid in (line.payload or {}).get("ids", ())])
    return [shapes.event(line, entries) for line in lines]


@mem0.route("GET", "/v1/event/{event_id}/")
def mem0_event(scope: ReadScope, event_id: MemoryId) -> Json:
    """Read the event of an add or a deletion. It has always succeeded by the time that its id is known."""
    return _events(scope, [batches.by_id(scope, event_id)])[0]


@mem0.route("GET", "/v1/events/")
def mem0_events(
    scope: ReadScope, page: PageNumber = 1, page_size: Annotated[Integer, between(1), at_most(100)] = 50
) -> Json:
    """List events, the newest first."""
    lines, count = batches.page(scope, page_size, (page - 1) * page_size)
    return shapes.page(scope, "/v1/events/", page, page_size, count, _events(scope, lines))
