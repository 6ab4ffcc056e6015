"""A bundle as the file's rows. Several tools answer with the same rows."""

from dataclasses import asdict
from typing import Any

from keepwell.domain.curation.memories import tag_string
from keepwell.domain.curation.state import Alias, Logged, Resolution, Snapshot, Trust
from keepwell.domain.links import as_relation
from keepwell.domain.transfer.bundles import Bundle, BundledLink, BundledMemory, Counts
from keepwell.domain.watches import Watch, compact_json
from keepwell.formats.memoryvault.layout import (
    ALIASES,
    CHANGELOG,
    LINKS,
    MEMORIES,
    POLICY,
    RESOLUTIONS,
    SCHEMA,
    SNAPSHOTS,
    TRUST,
    WATCHES,
    Data,
    by_id,
    day_of,
)


def whole(moment: float | None) -> int | None:
    return None if moment is None else int(moment)


def _present(**fields: Any) -> Data:
    return {name: value for name, value in fields.items() if value}


def _stamps(row: Trust | Resolution | Alias | Watch | BundledMemory) -> Data:
    return {"created_at": int(row.created_at), "updated_at": int(row.updated_at)}


def _memory_row(memory: BundledMemory) -> Data:
    content = memory.content
    own = _present(
        event_date=content.event_date != day_of(memory.created_at) and content.event_date.isoformat(),
        static=content.static,
        refs=list(map(asdict, content.refs)),
        obsolete_since=content.marked_obsolete and content.marked_obsolete.isoformat(),
        replaced_by=memory.successor,
        metadata=content.metadata,
    )
    return {
        "id": memory.uid,
        "type": content.kind,
        "title": content.given_title,
        "key": content.key,
        "content": content.text.strip(),
        "tags": tag_string(content),
        "source": content.source,
        "confidence": memory.confidence,
        "importance": memory.importance,
        "archived_at": whole(memory.archived_at),
        **_stamps(memory),
        **_present(
            access_count=memory.access_count,
            last_accessed_at=whole(memory.last_accessed_at),
            last_decayed_at=whole(memory.last_decayed_at),
            keepwell=own,
        ),
    }


def _link_row(link: BundledLink) -> Data:
    start, end, relation = as_relation(link.start, link.end, link.type)
    row = {"id": link.uid, "from_id": start, "to_id": end, "relation_type": relation, "label": link.label}
    return row | {"created_at": int(link.created_at)} | _present(keepwell=not link.pairwise and {"type": link.type})


def trust_row(trust: Trust) -> Data:
    return {"source_key": trust.source_key, "trust": trust.trust, "notes": trust.notes, **_stamps(trust)}


def resolution_row(row: Resolution) -> Data:
    pair = {"pair_key": row.pair, "a_id": row.a, "b_id": row.b}
    return {**pair, "status": row.status, "canonical_id": row.canonical, "note": row.note, **_stamps(row)}


def alias_row(row: Alias) -> Data:
    ends = {"canonical_memory_id": row.canonical, "alias_memory_id": row.alias}
    return {**ends, "note": row.note, "confidence": row.confidence, **_stamps(row)}


def event_row(line: Logged) -> Data:
    about = {"event_type": line.type, "entity_type": line.entity_type, "entity_id": line.entity_id}
    return {
        "id": line.uid,
        **about,
        "summary": line.summary,
        "payload": line.payload,
        "created_at": int(line.created_at),
    }


def snapshot_row(snapshot: Snapshot) -> Data:
    row = snapshot._asdict()
    return {"id": row.pop("uid"), **row, "created_at": int(snapshot.created_at)}


def _watch_row(watch: Watch) -> Data:
    row = {"name": watch.name, "event_types": compact_json(watch.event_types), "query": watch.query}
    return {**row, "is_active": int(watch.active), **_stamps(watch), **_present(webhook_url=watch.webhook_url)}


def write_data(bundle: Bundle) -> Data:
    data: Data = {
        MEMORIES: list(map(_memory_row, bundle.memories)),
        LINKS: list(map(_link_row, bundle.links)),
        CHANGELOG: [event_row(line) | {"payload": compact_json(line.payload)} for line in bundle.changelog],
        TRUST: list(map(trust_row, bundle.trust)),
        POLICY: dict(bundle.policy),
        RESOLUTIONS: list(map(resolution_row, bundle.resolutions)),
        ALIASES: list(map(alias_row, bundle.aliases)),
        WATCHES: list(map(_watch_row, bundle.watches)),
    }
    # Most of a snapshot is as the brain is now. Such a row is written as its id alone.
    current = by_id(data)
    snapshots = []
    for snapshot, held in bundle.snapshots:
        short = {
            name: [row["id"] if rows.get(row["id"]) == row else row for row in held[name]]
            for name, rows in current.items()
        }
        snapshots.append(snapshot_row(snapshot) | {"data": held | short})
    return data | _present(**{SNAPSHOTS: snapshots})


def write_export(bundle: Bundle, now: float) -> Data:
    data = write_data(bundle)
    stats = {name: len(rows) for name, rows in data.items() if name != POLICY}
    return {"schema": SCHEMA, "exported_at": int(now), "data": data, "stats": stats}


def named_counts(counts: Counts) -> dict[str, int]:
    """By the names of the file's lists."""
    return {
        MEMORIES: counts.memories,
        LINKS: counts.links,
        CHANGELOG: counts.changelog,
        TRUST: counts.trust,
        RESOLUTIONS: counts.resolutions,
        ALIASES: counts.aliases,
        WATCHES: counts.watches,
        **_present(**{SNAPSHOTS: counts.snapshots}),
        "skipped": counts.skipped,
    }
