"""How mem0's routes show memories, their history, events and pages."""

from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any
from uuid import NAMESPACE_URL, uuid5

from keepwell.access import ReadScope
from keepwell.dialects.mem0.inputs import EXPIRY, OTHER_IDS
from keepwell.domain.chat import ROLE
from keepwell.domain.curation.state import Logged
from keepwell.domain.entries import Content, Entry, Version
from keepwell.domain.retrieval import Hit
from keepwell.domain.text import digest
from keepwell.operations.retrieval import searching

Json = dict[str, Any]


def moment(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat()


def promoted(content: Content) -> Json:
    """Return the part of an entry's metadata that mem0 shows as fields of the memory."""
    found = {name: content.metadata[name] for name in (*OTHER_IDS, EXPIRY) if name in content.metadata}
    return found | ({ROLE: role} if (role := content.metadata.get(ROLE)) in ("user", "assistant") else {})


def _owners_and_metadata(content: Content) -> Json:
    own = promoted(content)
    metadata = {name: value for name, value in content.metadata.items() if name not in own}
    return {"user_id": content.user or None, **dict.fromkeys((*OTHER_IDS, EXPIRY)), **own, "metadata": metadata or None}


def memories(scope: ReadScope, entries: Sequence[Entry]) -> list[Json]:
    successors = searching.get_entries(scope, [entry.replaced_by for entry in entries if entry.replaced_by])
    return [
        {
            "id": entry.uid,
            "memory": entry.content.text,
            **_owners_and_metadata(entry.content),
            "session_id": entry.content.metadata.get("run_id"),
            "categories": list(entry.content.tags),
            "hash": digest(entry.content.text)[:32],
            "created_at": moment(entry.created_at),
            "updated_at": moment(entry.updated_at),
            "replaced_by": successors[entry.replaced_by].uid if entry.replaced_by in successors else None,
            "lifecycle_state": "superseded" if entry.obsolete else "active",
            "structured_attributes": None,
            "synthesized": False,
        }
        for entry in entries
    ]


def scored(memory: Json, hit: Hit) -> Json:
    breakdown = {"semantic": round(hit.similarity or 0, 4), "bm25": round(hit.coverage, 4), "entity": 0}
    return memory | {"score": round(hit.score, 6), "score_breakdown": breakdown}


def only(fields: Collection[str] | None, shown: list[Json]) -> list[Json]:
    """Keep the fields that a call asks for, and always the id and the score."""
    kept = {"id", "score", *(fields or ())}
    return [{name: value for name, value in each.items() if name in kept} for each in shown] if fields else shown


def history(entry: Entry, versions: Sequence[Version]) -> list[Json]:
    """Show each version, the oldest first. Of an entry in the trash, only the steps are shown, without its words."""

    def step(number: int, event: str, at: float, old: Content | None, new: Content | None) -> Json:
        old, new = (None, None) if entry.trashed_at else (old, new)
        return {
            "id": str(uuid5(NAMESPACE_URL, f"{entry.uid}/{number}")),
            "memory_id": entry.uid,
            "event": event,
            "input": [{"role": new.metadata.get(ROLE, "user"), "content": new.text}] if new else [],
            "old_memory": old and old.text,
            "new_memory": new and new.text,
            "user_id": entry.content.user or None,
            "metadata": new and _owners_and_metadata(new)["metadata"],
            "created_at": moment(at),
            "updated_at": moment(at),
        }

    earlier = [None, *(each.content for each in versions[:0:-1])]
    steps = [
        step(each.number, "UPDATE" if before else "ADD", each.written_at, before, each.content)
        for before, each in zip(earlier, versions[::-1], strict=True)
    ]
    return steps + ([step(0, "DELETE", entry.trashed_at, None, None)] if entry.trashed_at else [])


def result(entry: Entry, event: str = "ADD") -> Json:
    """Show a saved memory. The hosted API has its text inside `data`, and the self-hosted server beside it."""
    return {"id": entry.uid, "memory": entry.content.text, "data": {"memory": entry.content.text}, "event": event}


def event(line: Logged, entries: Mapping[str, Entry]) -> Json:
    payload, at = line.payload or {}, moment(line.created_at)
    return {
        "id": line.entity_id,
        "event_type": str(payload.get("action")).upper(),
        "status": "SUCCEEDED",
        "payload": {},
        "results": [result(entries[uid]) for uid in payload.get("ids", ()) if uid in entries],
        "error": None,
        **dict.fromkeys(("created_at", "updated_at", "started_at", "completed_at"), at),
    }


def page(scope: ReadScope, path: str, number: int, size: int, count: int, results: list[Json]) -> Json:
    def address(other: int) -> str:
        return f"{scope.runtime.settings.url}{path}?page={other}&page_size={size}"

    return {
        "count": count,
        "next": address(number + 1) if number * size < count else None,
        "previous": address(number - 1) if number > 1 else None,
        "results": results,
    }
