"""A scope's changelog. Every event is recorded here, which also fires the watches that match it."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cache, partial
from uuid import uuid4

from keepwell.access import ReadScope
from keepwell.domain.curation.state import Logged
from keepwell.domain.dates import DAY
from keepwell.domain.entries import Content
from keepwell.domain.links import Link, as_relation
from keepwell.domain.watches import Watch, comparable, named_ids
from keepwell.runtime import Runtime
from keepwell.storage.background import job_rows, watch_rows
from keepwell.storage.curation import curation_rows
from keepwell.storage.db.scoped import ScopeReader, ScopeWriter, change_scope
from keepwell.storage.entries import event_rows
from keepwell.storage.entries.event_rows import Event
from keepwell.storage.identity import scope_rows

WEBHOOK = "webhook"
MAX_OWED = 10_000  # webhooks that one watch may have waiting


def record(tx: ScopeWriter, event: Event) -> None:
    record_all(tx, [event])


def record_all(tx: ScopeWriter, events: Iterable[Event]) -> None:
    """Add the events to the changelog in one statement, and fire the watches that they match."""
    if not (lines := [Logged(str(uuid4()), *event, created_at=tx.now) for event in events]):
        return
    event_rows.insert_all(tx, lines)
    watching, fired = watch_rows.newest(tx), defaultdict(list)
    for line in lines if watching else ():
        entry_texts = cache(partial(_entry_texts, tx, line))
        for watch in watching:
            if watch.fires_on(line, entry_texts):
                fired[watch.uid].append(line.uid)
    ids = event_rows.ids_of(tx, set().union(*fired.values())) if fired else {}
    for watch in watching:
        if watch.uid in fired:
            _fire(tx, watch, [ids[uid] for uid in fired[watch.uid]])


def _entry_texts(tx: ScopeWriter, event: Logged) -> list[str]:
    """Return the words of the entries that an event is about. An edit is also about the words that it removed."""
    updated = event.payload.get("updated_fields", {}) if isinstance(event.payload, dict) else {}
    reworded = any(updated.get(name) for name in ("content", "title", "tags"))
    return list(map(comparable, watch_rows.entry_texts(tx, named_ids(event), previous_too=reworded)))


def _fire(tx: ScopeWriter, watch: Watch, event_ids: Sequence[int]) -> None:
    """Queue a webhook job for each event. A job holds only ids, so erasing an entry leaves none of its text there."""
    lane, error = watch_rows.lane(watch.uid), watch.last_error
    if watch.webhook_url:
        room = max(0, MAX_OWED - job_rows.count_in(tx.transaction, lane))
        error = "webhook_backlog_full" if len(event_ids) > room else error
        for id in event_ids[:room]:
            job_rows.add(tx.transaction, WEBHOOK, {"scope": tx.scope_id, "watch": watch.uid, "event": id}, lane=lane)
    stamps = {"last_triggered_at": tx.now, "updated_at": tx.now}
    watch_rows.set_columns(tx.transaction, tx.scope_id, watch.uid, last_error=error, **stamps)


def entry_created(uid: str, content: Content) -> Event:
    payload = {"type": content.kind, "title": content.title, "key": content.key}
    return Event("memory_created", "memory", uid, "Created memory", payload)


def entry_updated(uid: str, old: Content, new: Content, columns: Collection[str] = ()) -> Event:
    """Return the event for an edit. `columns` names what changed besides the content."""
    updated = {
        "content": new.text != old.text,
        "title": new.title != old.title,
        "tags": new.tags != old.tags,
        "source": new.source != old.source,
        "confidence": "confidence" in columns,
        "importance": "importance" in columns,
        "archived": "archived_at" in columns,
    }
    return Event("memory_updated", "memory", uid, "Updated memory", {"updated_fields": updated})


def link_created(link: Link) -> Event:
    return Event("memory_link_created", "memory_link", link.uid, "Created memory link", _ends(link))


def link_removed(link: Link) -> Event:
    ends = _ends(link)
    return Event(
        "memory_link_removed", "memory_link", f"{ends['from_id']}::{ends['to_id']}", "Removed memory link", ends
    )


def _ends(link: Link) -> dict[str, str]:
    start, end, name = as_relation(link.from_uid, link.to_uid, link.type)
    return {"from_id": start, "to_id": end, "relation_type": name}


def changelog(
    scope: ReadScope, limit: int, since: float | None = None, type: str | None = None, entity_id: str | None = None
) -> list[Logged]:
    """Return the scope's events, the newest first. Those of an application's users come only for an `entity_id`."""
    return event_rows.latest(scope.db, limit, since, type, entity_id, every_user=bool(entity_id))


def prune(runtime: Runtime) -> None:
    """Remove from every changelog what is older than its scope's `retention_days`."""
    for scope_id in scope_rows.all_ids(runtime.database):
        db = ScopeReader(runtime.database, scope_id)
        cutoff, earliest = time.time() - curation_rows.policy(db).retention_days * DAY, event_rows.earliest_moment(db)
        if earliest is not None and earliest < cutoff:
            with change_scope(runtime.database, scope_id) as tx:
                event_rows.remove_before(tx, cutoff)
