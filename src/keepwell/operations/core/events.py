"""The changelog, and the one way into it, which also fires watches."""

import time
from functools import cache, partial
from uuid import uuid4

from keepwell.access import ReadScope
from keepwell.domain.curation.state import Logged
from keepwell.domain.dates import DAY
from keepwell.domain.entries import Content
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
    logged = Logged(str(uuid4()), *event, created_at=tx.now)
    event_id = event_rows.insert(tx, logged)
    if watching := watch_rows.newest(tx):
        entry_texts = cache(partial(_entry_texts, tx, logged))
        for watch in watching:
            if watch.fires_on(logged, entry_texts):
                _fire(tx, watch, event_id)


def _entry_texts(tx: ScopeWriter, event: Logged) -> list[str]:
    """Return the words of the entries that an event is about. An edit is also about the words that it removed."""
    updated = event.payload.get("updated_fields", {}) if isinstance(event.payload, dict) else {}
    reworded = any(updated.get(name) for name in ("content", "title", "tags"))
    return list(map(comparable, watch_rows.entry_texts(tx, named_ids(event), previous_too=reworded)))


def _fire(tx: ScopeWriter, watch: Watch, event_id: int) -> None:
    """The job commits with the change, and holds only ids, so that removing data leaves none behind in it."""
    lane, error = watch_rows.lane(watch.uid), watch.last_error
    if watch.webhook_url and job_rows.count_in(tx.transaction, lane) >= MAX_OWED:
        error = "webhook_backlog_full"
    elif watch.webhook_url:
        job_rows.add(tx.transaction, WEBHOOK, {"scope": tx.scope_id, "watch": watch.uid, "event": event_id}, lane=lane)
    stamps = {"last_triggered_at": tx.now, "updated_at": tx.now}
    watch_rows.set_columns(tx.transaction, tx.scope_id, watch.uid, last_error=error, **stamps)


def entry_created(uid: str, content: Content) -> Event:
    payload = {"type": content.kind, "title": content.title, "key": content.key}
    return Event("memory_created", "memory", uid, "Created memory", payload)


def changelog(
    scope: ReadScope, limit: int, since: float | None = None, type: str | None = None, entity_id: str | None = None
) -> list[Logged]:
    """Return the scope's events, the newest first."""
    return event_rows.latest(scope.db, limit, since, type, entity_id)


def prune(runtime: Runtime) -> None:
    """Remove from every changelog what is older than its scope's `retention_days`."""
    for scope_id in scope_rows.all_ids(runtime.database):
        db = ScopeReader(runtime.database, scope_id)
        cutoff, earliest = time.time() - curation_rows.policy(db).retention_days * DAY, event_rows.earliest_moment(db)
        if earliest is not None and earliest < cutoff:
            with change_scope(runtime.database, scope_id) as tx:
                event_rows.remove_before(tx, cutoff)
