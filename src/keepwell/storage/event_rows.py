"""The changelog of a scope."""

from collections.abc import Collection
from typing import Any, NamedTuple
from uuid import uuid4

from sqlalchemy import delete

from keepwell.storage.scoped import ScopeWriter
from keepwell.storage.sql import among, in_scope
from keepwell.storage.tables import events


class Event(NamedTuple):
    """What happened, for the changelog and for watches. The payload never holds an entry's text."""

    type: str
    entity_type: str
    entity_id: str
    summary: str
    payload: dict[str, Any] | None = None


def insert(tx: ScopeWriter, event: Event) -> None:
    tx.insert_all(events, [event._asdict() | {"uid": str(uuid4()), "actor_id": tx.actor_id, "created_at": tx.now}])


def remove_about(tx: ScopeWriter, entity_ids: Collection[str]) -> None:
    tx.run(delete(events).where(in_scope(events), among(events.c.entity_id, "ids", entity_ids)))
