"""Writing an archive in MemoryVault's export format. Several of its tools answer with the same rows."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import asdict
from functools import cache
from typing import Any

from keepwell.domain.curation.memories import tag_string
from keepwell.domain.curation.state import Alias, Logged, Resolution, Snapshot, Trust
from keepwell.domain.links import REPLACES, as_relation
from keepwell.domain.transfer.archives import Archive, ArchivedEntry, ArchivedLink, Counts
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
    day_of,
)
from keepwell.spools import Spool, SpoolFile


def whole(moment: float | None) -> int | None:
    return None if moment is None else int(moment)


def _present(**fields: Any) -> Data:
    return {name: value for name, value in fields.items() if value}


def _stamps(row: Trust | Resolution | Alias | Watch) -> Data:
    return {"created_at": int(row.created_at), "updated_at": int(row.updated_at)}


def _memory_row(entry: ArchivedEntry) -> Data:
    content = entry.now.content()
    own = _present(
        event_date=content.event_date != day_of(entry.created_at) and content.event_date.isoformat(),
        static=content.static,
        refs=list(map(asdict, content.refs)),
        obsolete_since=content.marked_obsolete and content.marked_obsolete.isoformat(),
        replaced_by=entry.now.marked_replaced_by,
        metadata=content.metadata,
        user=content.user,
        origin=entry.origin,
        origin_digest=entry.origin_digest,
        provenance=entry.provenance,
        stale=entry.stale,
        refs_now=list(map(asdict, entry.refs_now)),
        attachments=[{"name": file.name, "created_at": file.created_at} for file in entry.attachments],
    )
    return {
        "id": entry.uid,
        "type": content.kind,
        "title": content.given_title,
        "key": content.key,
        "content": content.text.strip(),
        "tags": tag_string(content),
        "source": content.source,
        "confidence": entry.confidence,
        "importance": entry.importance,
        "archived_at": whole(entry.archived_at),
        "created_at": int(entry.created_at),
        "updated_at": int(entry.now.written_at),
        **_present(
            access_count=entry.access_count,
            last_accessed_at=whole(entry.last_accessed_at),
            last_decayed_at=whole(entry.last_decayed_at),
            keepwell=own,
        ),
    }


def _link_row(link: ArchivedLink) -> Data:
    start, end, relation = as_relation(link.start, link.end, link.type)
    row = {"id": link.uid, "from_id": start, "to_id": end, "relation_type": relation, "label": link.label}
    # Restoring a snapshot undoes the replacements that came after it, so a whole second is too coarse for those.
    exact = link.type == REPLACES and link.created_at % 1 and link.created_at
    own = _present(type=not link.pairwise and link.type, created_at=exact)
    return row | {"created_at": int(link.created_at)} | _present(keepwell=own)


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
    added = _present(webhook_url=watch.webhook_url, keepwell=_present(entries_only=watch.entries_only))
    return {**row, "is_active": int(watch.active), **_stamps(watch), **added}


def _logged_row(line: Logged) -> Data:
    return event_row(line) | {"payload": compact_json(line.payload)}


def write_data(
    archive: Archive, entries: Iterable[ArchivedEntry], links: Iterable[ArchivedLink], file: SpoolFile | None = None
) -> Data:
    """Write an archive with these entries and links, which have the newest first. The long lists become spools."""
    file = file or SpoolFile()
    data: Data = {
        MEMORIES: Spool(map(_memory_row, entries), file),
        LINKS: Spool(map(_link_row, links), file),
        CHANGELOG: Spool(map(_logged_row, archive.changelog), file),
        TRUST: list(map(trust_row, archive.trust)),
        POLICY: dict(archive.policy),
        RESOLUTIONS: list(map(resolution_row, archive.resolutions)),
        ALIASES: list(map(alias_row, archive.aliases)),
        WATCHES: list(map(_watch_row, archive.watches)),
    }
    current = cache(lambda name: set(map(_digest, data[name] if name in (MEMORIES, LINKS) else ())))

    def shortened(name: str, rows: Iterable[Data]) -> Spool[Data | str]:
        """Most of a snapshot is as the brain is now. Such a row is written as its id alone."""
        return Spool((row["id"] if current(name) and _digest(row) in current(name) else row for row in rows), file)

    snapshots = [
        snapshot_row(snapshot)
        | {"data": {name: rows if name == POLICY else shortened(name, rows) for name, rows in held.items()}}
        for snapshot, held in archive.snapshots
    ]
    return data | _present(**{SNAPSHOTS: snapshots})


def _digest(row: Data) -> bytes:
    return hashlib.blake2b(json.dumps(row, sort_keys=True).encode(), digest_size=16).digest()


def write_export(archive: Archive, entries: Iterable[ArchivedEntry], links: Iterable[ArchivedLink], now: float) -> Data:
    data = write_data(archive, entries, links)
    stats = {name: len(rows) for name, rows in data.items() if name != POLICY}
    return {"schema": SCHEMA, "exported_at": int(now), "data": data, "stats": stats}


def named_counts(counts: Counts) -> dict[str, int]:
    """Return the counts under the names of the file's lists."""
    return {
        MEMORIES: counts.memories,
        LINKS: counts.links,
        CHANGELOG: counts.changelog,
        TRUST: counts.trust,
        RESOLUTIONS: counts.resolutions,
        ALIASES: counts.aliases,
        WATCHES: counts.watches,
        **_present(**{SNAPSHOTS: counts.snapshots}, paused_webhooks=counts.paused_webhooks),
        "skipped": counts.skipped,
    }
