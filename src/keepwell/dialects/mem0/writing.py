"""Adding, updating and deleting memories."""

from collections.abc import Mapping
from typing import Annotated, Any
from uuid import uuid4

from pydantic import Field
from pydantic_core import to_json

from keepwell.access import WriteScope
from keepwell.dialects.mem0 import shapes
from keepwell.dialects.mem0.dialect import mem0
from keepwell.dialects.mem0.filters import condition_of
from keepwell.dialects.mem0.inputs import EXPIRY, IDS, MAX_BATCH, Expiry, JsonObject, MemoryId, Moment, OneName
from keepwell.dialects.mem0.reading import MEMORY
from keepwell.dialects.mem0.shapes import Json
from keepwell.domain import chat
from keepwell.domain.dates import local_day
from keepwell.domain.entries import MAX_TEXT_LENGTH, Content, Entry
from keepwell.domain.errors import InvalidError
from keepwell.domain.metadata import Metadata, check_metadata
from keepwell.domain.text import digest, shortened
from keepwell.operations.entries import batches, editing, users
from keepwell.operations.entries.editing import Edit
from keepwell.operations.entries.saving import Receipt, Saved
from keepwell.settings import MEGABYTE
from keepwell.storage.db.scoped import ScopeWriter
from keepwell.transport.actions.arguments import Arguments, Listed, Tags, Text, text_of

MAX_BODY_BYTES = 16 * MEGABYTE
_NOT_OFFERED = {
    "immutable": "is not offered. Keepwell keeps each earlier version of a memory instead",
    "excludes": "is not offered. Keepwell stores each message word for word, so leave out what it must not keep",
}

MemoryText = Annotated[str, text_of(MAX_TEXT_LENGTH, required=True)]


def with_ids_at_top(given: dict[str, Any]) -> dict[str, Any]:
    """Take an add's ids out of `filters`, where some clients put them, and refuse what could not be honoured."""
    if name := next(filter(given.get, _NOT_OFFERED), None):
        raise InvalidError(_NOT_OFFERED[name], name)
    given = {name: value for name, value in given.items() if value is not None}
    filters = given.pop("filters", {})
    if not isinstance(filters, dict) or filters.keys() - set(IDS):
        raise InvalidError("of an add can hold only user_id, agent_id, app_id and run_id", "filters")
    if name := next((name for name in given.keys() & filters.keys() if given[name] != filters[name]), None):
        raise InvalidError("differs from the one in filters", name)
    if isinstance(given.get("messages"), str):
        given["messages"] = [{"role": "user", "content": given["messages"]}]
    elif isinstance(given.get("messages"), list):  # Vercel's provider sends null in place of a tool's call.
        given["messages"] = [each for each in given["messages"] if each is not None]
    return filters | given


@mem0.route("POST", "/v3/memories/add/", adapt=with_ids_at_top, max_body_bytes=MAX_BODY_BYTES)
def mem0_add(
    scope: WriteScope,
    messages: Listed[dict[str, Any]],
    user_id: OneName | None = None,
    agent_id: OneName | None = None,
    app_id: OneName | None = None,
    run_id: OneName | None = None,
    metadata: JsonObject | None = None,
    infer: Annotated[bool, Field(description="Also draw facts later, if the scope does that.")] = True,
    timestamp: Moment | None = None,
    expiration_date: Expiry | None = None,
    categories: Tags | None = None,
    idempotency_key: Annotated[str, text_of(200)] | None = None,
) -> Json:
    """Save each message as a memory, word for word. One that the user has said already has the event `NONE`."""
    own = {"agent_id": agent_id, "app_id": app_id, "run_id": run_id}
    if not (user_id or any(own.values())):
        raise InvalidError("Give at least one of user_id, agent_id, app_id and run_id.")
    shared = Content(
        text="",
        event_date=local_day(scope.caller.user.time_zone, timestamp),
        tags=tuple(categories or ()),
        metadata=(metadata or {}) | {name: value for name, value in (own | {EXPIRY: expiration_date}).items() if value},
        user=user_id or "",
    )
    said, event_id = chat.spoken(messages), str(uuid4())
    request = to_json([said, user_id, own, timestamp], fallback=str).decode()

    def record(tx: ScopeWriter, saved: Mapping[int, Saved]) -> None:
        batches.record(tx, event_id, "add", [each.uid for each in saved.values() if not each.duplicate])

    saved = users.save_messages(
        scope,
        said,
        shared,
        draw_facts=infer,
        created_at=timestamp,
        receipt=Receipt(idempotency_key, digest(request)) if idempotency_key else None,
        then=record,
    )
    stored = batches.entries(scope, [each.uid for each in saved])
    answer = {
        "message": "The memories are saved.",
        "status": "SUCCEEDED",
        "event_id": event_id,
        "results": [
            shapes.result(stored[each.uid], "NONE" if each.duplicate else "ADD") for each in saved if each.uid in stored
        ],
    }
    return answer | ({"warnings": warnings} if (warnings := [w for each in saved for w in each.warnings]) else {})


def with_cleared_expiry(given: dict[str, Any]) -> dict[str, Any]:
    """Here null clears the day, and does not stand for an argument that is left out."""
    return given | {EXPIRY: ""} if given.get(EXPIRY, "") is None else given


def _edit(
    scope: WriteScope, entry: Entry, text: str | None, metadata: Json | None, at: float | None, expiry: str | None
) -> Edit:
    if (text, metadata, at, expiry) == (None, None, None, None):
        raise InvalidError("Give at least one of text, metadata, timestamp and expiration_date.")
    kept = dict(entry.content.metadata) if metadata is None else metadata | shapes.promoted(entry.content)
    if expiry is not None:
        kept = {name: value for name, value in kept.items() if name != EXPIRY} | ({EXPIRY: expiry} if expiry else {})
    check_metadata(kept)
    fields: Json = {"text": text} if text else {}
    fields |= {} if (metadata, expiry) == (None, None) else {"metadata": Metadata(kept)}
    if at is None:
        return Edit(fields=fields)
    return Edit(fields=fields | {"event_date": local_day(scope.caller.user.time_zone, at)}, columns={"created_at": at})


@mem0.route("PUT", MEMORY, adapt=with_cleared_expiry, max_body_bytes=MAX_BODY_BYTES)
def mem0_update(
    scope: WriteScope,
    memory_id: MemoryId,
    text: MemoryText | None = None,
    metadata: Annotated[JsonObject | None, Field(description="Takes the place of all its metadata.")] = None,
    timestamp: Moment | None = None,
    expiration_date: Annotated[Expiry | None, Field(description="Null clears it.")] = None,
) -> Json:
    """Correct a memory. The earlier version is kept."""
    (entry,) = batches.require(scope.db, [memory_id])
    edited = editing.edit_entry(scope, entry.id, _edit(scope, entry, text, metadata, timestamp, expiration_date))
    return shapes.memories(scope, [edited.entry])[0]


@mem0.route("DELETE", MEMORY)
def mem0_delete(scope: WriteScope, memory_id: MemoryId, delete_linked: bool = False) -> Json:
    """Move a memory to the trash. `delete_linked` also takes the facts drawn from it, and all that it replaced."""
    others = batches.delete(scope, [memory_id], linked_too=delete_linked)
    return {"message": "The memory is deleted.", "cascade_count": others}


def without_unknown(given: dict[str, Any]) -> dict[str, Any]:
    """Refuse a condition that is not understood, since to ignore it would delete more than was meant."""
    for name, value in given.items():
        if value is None or name not in (*IDS, "metadata", "filters", "org_id", "project_id", "source"):
            raise InvalidError("is not a condition that a deletion takes", shortened(name, 100))
    return {name: to_json(value).decode() if isinstance(value, dict) else value for name, value in given.items()}


@mem0.route("DELETE", "/v1/memories/", adapt=without_unknown)
def mem0_delete_all(
    scope: WriteScope,
    user_id: Text | None = None,
    agent_id: Text | None = None,
    app_id: Text | None = None,
    run_id: Text | None = None,
    metadata: Annotated[Text | None, Field(description="An object, as JSON text.")] = None,
    filters: Annotated[Text | None, Field(description="An object, as JSON text.")] = None,
) -> Json:
    """Move to the trash the memories that meet all of these conditions, of which one must name an id."""
    ids = {"user_id": user_id, "agent_id": agent_id, "app_id": app_id, "run_id": run_id}
    event_id = batches.delete_matching(scope, condition_of(filters, metadata=metadata, **ids))
    return {"message": "The memories are deleted.", "event_id": event_id}


class Named(Arguments):
    memory_id: MemoryId


class Change(Named):
    text: MemoryText | None = None
    metadata: JsonObject | None = None


@mem0.route("PUT", "/v1/batch/", max_body_bytes=MAX_BODY_BYTES)
def mem0_batch_update(
    scope: WriteScope, memories: Annotated[Listed[Change], Field(min_length=1, max_length=MAX_BATCH)]
) -> Json:
    """Correct up to 1,000 memories. If one of them is missing, none is changed."""
    entries = batches.require(scope.db, [each.memory_id for each in memories])
    edits = [_edit(scope, old, new.text, new.metadata, None, None) for old, new in zip(entries, memories, strict=True)]
    for entry, edit in zip(entries, edits, strict=True):
        editing.edit_entry(scope, entry.id, edit)
    return {"message": f"Successfully updated {len(memories)} memories"}


@mem0.route("DELETE", "/v1/batch/")
def mem0_batch_delete(
    scope: WriteScope, memories: Annotated[Listed[Named], Field(min_length=1, max_length=MAX_BATCH)]
) -> Json:
    """Move up to 1,000 memories to the trash. If one of them is missing, none is deleted."""
    batches.delete(scope, uids := {each.memory_id for each in memories})
    return {"message": f"Successfully deleted {len(uids)} memories"}
