"""The changelog, and watches on it."""

from typing import Annotated, Literal

from pydantic import Field

from keepwell.access import ReadScope, WriteScope
from keepwell.dialects.memoryvault.dialect import SERVER, memoryvault
from keepwell.dialects.memoryvault.inputs import Flag, Moment, Names, OptionalName, given, whole
from keepwell.dialects.memoryvault.shapes import Shape
from keepwell.domain.errors import InvalidError
from keepwell.domain.watches import Watch
from keepwell.formats.memoryvault import event_row
from keepwell.operations.core import events
from keepwell.operations.webhooks import watches
from keepwell.transport.actions.arguments import AnyCase, Text


@memoryvault.tool("Read the changelog")
def memory_changelog(
    scope: ReadScope,
    limit: Annotated[int, whole(1, 200)] = 25,
    since: Moment | None = None,
    event_type: OptionalName | None = None,
    entity_id: OptionalName | None = None,
) -> Shape:
    """List the changes to the brain, the newest first, whichever client made them."""
    lines = events.changelog(scope, limit, since, event_type, entity_id)
    return {"server_version": SERVER["version"], "count": len(lines), "entries": list(map(event_row, lines))}


def _watch(watch: Watch) -> Shape:
    return {
        "id": watch.uid,
        "name": watch.name,
        "event_types": watch.event_types,
        "query": watch.query,
        "webhook_url": watch.webhook_url,
        "is_active": watch.active,
        "created_at": int(watch.created_at),
        "updated_at": int(watch.updated_at),
        "last_triggered_at": watch.last_triggered_at and int(watch.last_triggered_at),
        "last_error": watch.last_error,
    }


@memoryvault.tool("Watch for changes")
def memory_watch(
    scope: WriteScope,
    mode: Annotated[Literal["create", "list", "delete", "set_active", "test"], AnyCase] = "list",
    id: OptionalName | None = None,
    name: Text | None = None,
    event_types: Annotated[Names | None, Field(description="Changelog event types; all by default.")] = None,
    query: Annotated[Text | None, Field(description="Text that the event, or its memory, must hold.")] = None,
    webhook_url: Text | None = None,
    secret: Annotated[Text | None, Field(description="Sent in a header, and signs each webhook.")] = None,
    active: Flag | None = None,
    limit: Annotated[int, whole(1, 500)] = 100,
) -> Shape:
    """Create, list, delete, pause or test watches. A watch posts each change that it matches to its webhook."""
    if mode == "list":
        listed = list(map(_watch, watches.list_watches(scope)[:limit]))
        return {"count": len(listed), "watches": listed}
    if mode == "create":
        options = given(event_types=event_types, query=query, webhook_url=webhook_url, secret=secret, active=active)
        return {"watch": _watch(watches.create_watch(scope, name or "", **options))}
    if not id:
        raise InvalidError(f"is required for {mode} mode", "id")
    if mode == "delete":
        watches.delete_watch(scope, id)
        return {"deleted": True, "id": id}
    if mode == "set_active":
        if active is None:
            raise InvalidError("is required for set_active mode", "active")
        watches.set_active(scope, id, active)
        return {"id": id, "active": active}
    if (outcome := watches.try_watch(scope, id)) is None:
        return {"id": id, "tested": True, "delivered": False, "reason": "No webhook_url configured."}
    return {
        "id": id,
        "tested": True,
        "delivered": not outcome.error,
        **given(status=outcome.status, error=outcome.error),
    }
