"""MemoryVault's answers. Times are whole seconds."""

from collections.abc import Iterable
from statistics import fmean
from typing import Any

from keepwell.access import ReadScope
from keepwell.domain.curation.inferred_links import Inferred
from keepwell.domain.curation.memories import tag_string
from keepwell.domain.curation.scores import Scored, Shift, r3
from keepwell.domain.entries import Entry
from keepwell.domain.links import RELATIONS, Link
from keepwell.domain.secrets.screening import screen_fields
from keepwell.formats.memoryvault import whole
from keepwell.operations.curation.graphs import Region

Shape = dict[str, Any]

PREVIEW_LENGTH = 300


def mean(values: Iterable[float]) -> float | None:
    return r3(fmean(values)) if (values := list(values)) else None


def brief(entry: Entry) -> Shape:
    return {"id": entry.uid, "type": entry.content.kind, "title": entry.content.given_title, "key": entry.content.key}


def _written(entry: Entry) -> Shape:
    content = entry.content
    return brief(entry) | {"content": content.text, "tags": tag_string(content), "source": content.source}


def stamps(entry: Entry) -> Shape:
    return {"created_at": int(entry.created_at), "updated_at": int(entry.updated_at)}


def preview(entry: Entry) -> Shape:
    """With the stored scores, and the start of the text."""
    scores = {"confidence": entry.confidence, "importance": entry.importance}
    return _written(entry) | {
        "content": entry.content.text[:PREVIEW_LENGTH],
        **scores,
        "created_at": int(entry.created_at),
    }


def dynamic(memory: Scored) -> Shape:
    return {"confidence": memory.confidence, "importance": memory.importance}


def scores(memory: Scored) -> Shape:
    now = dynamic(memory)
    stored = {"base_confidence": memory.entry.confidence, "base_importance": memory.entry.importance}
    return now | {f"dynamic_{name}": value for name, value in now.items()} | stored


def link_counts(memory: Scored) -> Shape:
    typed = {f"{relation}_count": memory.links.get(relation, 0) for relation in RELATIONS if relation != "related"}
    return {"link_count": memory.link_count, **typed}


def timeless(memory: Scored) -> Shape:
    return _written(memory.entry) | scores(memory) | link_counts(memory)


def lite(memory: Scored) -> Shape:
    return timeless(memory) | stamps(memory.entry)


def node(memory: Scored) -> Shape:
    entry = memory.entry
    return lite(memory) | {"access_count": entry.access_count, "last_accessed_at": whole(entry.last_accessed_at)}


def full(scope: ReadScope, memory: Scored) -> Shape:
    times = {"archived_at": whole(memory.entry.archived_at), "last_decayed_at": whole(memory.entry.last_decayed_at)}
    return node(memory) | times | {"brain_id": scope.info.uuid}


def by_type(counts: dict[str, int]) -> list[Shape]:
    return [{"type": kind, "count": count} for kind, count in counts.items()]


def shift(change: Shift) -> Shape:
    return {
        "id": change.entry.uid,
        "confidence_before": change.entry.confidence,
        "confidence_after": change.confidence,
        "importance_before": change.entry.importance,
        "importance_after": change.importance,
    }


def edge(link: Link, id_name: str = "id") -> Shape:
    return {
        id_name: link.uid,
        "from_id": link.from_uid,
        "to_id": link.to_uid,
        "relation_type": link.relation,
        "label": link.label,
    }


def linked(link: Link, other: Scored) -> Shape:
    direction = "from" if link.to_id == other.entry.id else "to"
    about = {"link_id": link.uid, "relation_type": link.relation, "label": link.label, "direction": direction}
    return about | {"memory": lite(other)}


def inferred(region: Region, guess: Inferred, prefix: str) -> Shape:
    start, end = sorted(region.memories[id].entry.uid for id in guess.pair)
    ends = {"id": f"{prefix}-{start}-{end}", "from_id": start, "to_id": end}
    return {**ends, "label": "shared: " + ", ".join(guess.tags[:3]), "inferred": True, "score": guess.score}


def graph(region: Region) -> Shape:
    return {
        "node_count": len(region.memories),
        "edge_count": len(region.links),
        "inferred_edge_count": len(region.inferred),
        "depth_by_node": {region.memories[id].entry.uid: depth for id, depth in region.depths.items()},
        "nodes": list(map(node, region.memories.values())),
        "edges": list(map(edge, region.links)),
        "inferred_edges": [
            inferred(region, each, "inferred") | {"relation_type": "related"} for each in region.inferred
        ],
    }


def secret_warnings(scope: ReadScope, **written: Any) -> Shape:
    """Return what to add to the reply to a write, which is nothing unless the written fields held a secret."""
    _, warnings = screen_fields(written, "redact" if scope.info.secrets == "redact" else "warn")
    return {"warnings": warnings} if warnings else {}


def screened_note(scope: ReadScope, field: str, note: str | None) -> tuple[str | None, Shape]:
    """Return a note as the scope's policy on secrets lets it be stored, and what to add to the reply."""
    fields, warnings = screen_fields({field: note}, scope.info.secrets)
    return fields[field], {"warnings": warnings} if warnings else {}
