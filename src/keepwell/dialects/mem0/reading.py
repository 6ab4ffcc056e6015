"""Searching, listing and reading memories."""

from typing import Annotated, Any

from pydantic import Field

from keepwell.access import ReadScope
from keepwell.dialects.mem0 import shapes
from keepwell.dialects.mem0.dialect import mem0
from keepwell.dialects.mem0.filters import condition_of
from keepwell.dialects.mem0.inputs import EXPIRY, IDS, JsonObject, MemoryId, Moment, PageNumber, TopK, day_of
from keepwell.dialects.mem0.shapes import Json
from keepwell.domain.conditions import AllOf, Condition, HasMetadata, IsCurrent, Not
from keepwell.domain.errors import NotFoundError
from keepwell.domain.metadata import parse_where
from keepwell.operations.entries import batches, editing
from keepwell.operations.retrieval import filtering
from keepwell.operations.retrieval.searching import MAX_QUESTION_LENGTH
from keepwell.transport.actions.arguments import Integer, Number, Separated, Text, at_most, between, decoded, text_of

MEMORY = "/v1/memories/{memory_id}/"
Query = Annotated[str, text_of(required=True), Field(description="Its last 10,000 characters are searched for.")]
Filters = Annotated[JsonObject, Field(description="They must name a user, an agent, an app or a run.")]


def with_ids_in_filters(given: dict[str, Any]) -> dict[str, Any]:
    """Move the ids that a call has at its top level into its filters, where both must hold."""
    ids = {name: given[name] for name in IDS if given.get(name) is not None}
    if not ids:
        return given
    filters = {"AND": [decoded(given["filters"]), ids]} if given.get("filters") else ids
    return {name: value for name, value in given.items() if name not in IDS} | {"filters": filters}


def shown(scope: ReadScope, condition: Condition, show_expired: bool, latest_only: bool = True) -> Condition:
    """Narrow a condition to the memories that have not expired and were not replaced, unless those are asked for."""
    expired = HasMetadata(parse_where({EXPIRY: {"lt": str(scope.caller.today)}}))
    return AllOf([condition, *([] if show_expired else [Not(expired)]), *([IsCurrent()] if latest_only else [])])


@mem0.route("GET", "/v1/ping/")
def mem0_ping(scope: ReadScope) -> Json:
    """Check the key. The answer has no address of a person, since mem0's clients would send that to their telemetry."""
    return {"status": "ok", "org_id": scope.caller.user.uuid, "project_id": scope.info.uuid}


@mem0.route("POST", "/v3/memories/search/", adapt=with_ids_in_filters)
def mem0_search(
    scope: ReadScope,
    query: Query,
    filters: Filters,
    top_k: TopK = 10,
    threshold: Annotated[Number, Field(ge=0, le=1, description="The lowest score to show.")] = 0.1,
    fields: Separated[Text] | None = None,
    categories: Separated[Text] | None = None,
    metadata: JsonObject | None = None,
    show_expired: bool = False,
    latest_only: bool = True,
    reference_date: Moment | None = None,
) -> Json:
    """Search memories by meaning, words and dates, the best first."""
    condition = condition_of(filters, categories=categories or None, metadata=metadata or None)
    today = None if reference_date is None else day_of(reference_date)
    question = query.strip()[-MAX_QUESTION_LENGTH:]  # Some clients send all that the user has said so far.
    found = filtering.search(scope, question, shown(scope, condition, show_expired, latest_only), top_k, today)
    found = [(entry, hit) for entry, hit in found if hit.score >= threshold]
    memories = shapes.memories(scope, [entry for entry, _ in found])
    return {"results": shapes.only(fields, list(map(shapes.scored, memories, (hit for _, hit in found))))}


@mem0.route("POST", "/v3/memories/", adapt=with_ids_in_filters)
def mem0_list(
    scope: ReadScope,
    filters: Filters,
    page: PageNumber = 1,
    page_size: Annotated[Integer, between(1), at_most(200)] = 100,
    start_date: Text | None = None,
    end_date: Text | None = None,
    categories: Separated[Text] | None = None,
    keywords: Text | None = None,
    metadata: JsonObject | None = None,
    fields: Separated[Text] | None = None,
    show_expired: bool = False,
    latest_only: bool = True,
) -> Json:
    """List memories, the newest first, up to 200 a page."""
    days = {operator: day for operator, day in (("gte", start_date), ("lte", end_date)) if day}
    beside = {"created_at": days, "categories": categories, "keywords": keywords, "metadata": metadata}
    condition = condition_of(filters, **{name: value for name, value in beside.items() if value})
    condition = shown(scope, condition, show_expired, latest_only)
    entries, count = filtering.page(scope, condition, page_size, (page - 1) * page_size)
    results = shapes.only(fields, shapes.memories(scope, entries))
    return shapes.page(scope, "/v3/memories/", page, page_size, count, results)


@mem0.route("GET", MEMORY)
def mem0_get(scope: ReadScope, memory_id: MemoryId) -> Json:
    """Read one memory."""
    return shapes.memories(scope, batches.require(scope.db, [memory_id]))[0]


@mem0.route("GET", MEMORY + "history/")
def mem0_history(scope: ReadScope, memory_id: MemoryId) -> list[Json]:
    """List the versions of a memory, the oldest first. Those of a deleted memory come without their texts."""
    if (entry := batches.entries(scope, [memory_id], trashed_too=True).get(memory_id)) is None:
        raise NotFoundError("Memory not found: {uid}", uid=memory_id)
    return shapes.history(entry, editing.versions_of(scope, entry))
