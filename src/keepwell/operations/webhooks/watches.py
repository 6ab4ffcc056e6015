"""Managing watches. A webhook's URL is often a secret itself, so even listing watches needs write access."""

import time
from collections.abc import Iterable
from uuid import uuid4

from keepwell.access import WriteScope
from keepwell.domain import watches
from keepwell.domain.curation.state import Logged, capped
from keepwell.domain.errors import InvalidError, NotFoundError
from keepwell.domain.text import checked
from keepwell.domain.watches import MAX_WATCHES, Watch
from keepwell.operations.core import audit, events
from keepwell.operations.webhooks import delivery
from keepwell.operations.webhooks.delivery import Outcome
from keepwell.storage.background import watch_rows
from keepwell.storage.db.scoped import ScopeReader, ScopeWriter
from keepwell.storage.entries.event_rows import Event


def _require(db: ScopeReader, uid: str) -> Watch:
    if (watch := watch_rows.by_uid(db, uid)) is None:
        raise NotFoundError("Watch not found.")
    return watch


def check_room(tx: ScopeWriter, adding: int = 1) -> None:
    if len(watch_rows.newest(tx)) + adding > MAX_WATCHES:
        raise InvalidError("A scope can have {limit} watches. Delete one first.", limit=MAX_WATCHES)


def list_watches(scope: WriteScope) -> list[Watch]:
    """Return the scope's watches, the newest first."""
    return watch_rows.newest(scope.db)


def create_watch(
    scope: WriteScope,
    name: str,
    *,
    event_types: Iterable[str] = (),
    query: str | None = None,
    webhook_url: str | None = None,
    secret: str | None = None,
    active: bool = True,
    entries_only: bool = False,
) -> Watch:
    name, query = checked(name, "name", required=True).strip()[:120], capped(checked(query or "", "query"), 200)
    types, url = watches.event_types(event_types), watches.webhook_url(webhook_url)
    if (secret := capped(secret, 200)) and not (secret.isascii() and secret.isprintable()):
        raise InvalidError("travels in a header, so it must be printable ASCII", "secret")
    sealed = secret and scope.runtime.sealer.seal(delivery.SECRET_PURPOSE, secret.rstrip())
    with scope.transaction() as tx:
        check_room(tx)
        watch = Watch(
            str(uuid4()),
            name,
            types,
            query,
            url,
            active,
            tx.now,
            tx.now,
            sealed_secret=sealed,
            entries_only=entries_only,
        )
        watch_rows.insert(tx, watch)
        audit.record(tx.transaction, "watch.created", scope, detail=watch.uid)
        payload = {"event_types": types}
        events.record(tx, Event("memory_watch_created", "memory_watch", watch.uid, "Created memory watch", payload))
    return watch


def delete_watch(scope: WriteScope, uid: str) -> None:
    with scope.transaction() as tx:
        watch_rows.remove(tx, [_require(tx, uid).uid])
        audit.record(tx.transaction, "watch.deleted", scope, detail=uid)
        events.record(tx, Event("memory_watch_deleted", "memory_watch", uid, "Deleted memory watch"))


def set_active(scope: WriteScope, uid: str, active: bool) -> None:
    """Pause or resume a watch. Whoever resumes one that Keepwell had paused becomes its maker."""
    with scope.transaction() as tx:
        if _require(tx, uid).paused_because and active:
            watch_rows.take_over(tx, uid)
        watch_rows.set_columns(tx.transaction, scope.id, uid, active=active, updated_at=tx.now)
        audit.record(tx.transaction, "watch.configured", scope, detail=f"{uid}: {'active' if active else 'paused'}")
        summary = "Updated memory watch activation"
        events.record(tx, Event("memory_watch_updated", "memory_watch", uid, summary, {"active": active}))


def try_watch(scope: WriteScope, uid: str) -> Outcome | None:
    """Send a test event now, once. Return None if the watch has no webhook."""
    watch, now = _require(scope.db, uid), time.time()
    if not watch.webhook_url:
        return None
    event = Logged(str(uuid4()), "watch_test", "memory_watch", uid, "Manual watch test", {"mode": "test"}, now)
    outcome = delivery.send(scope.runtime, watch, event)
    with scope.runtime.database.transaction() as tx:
        watch_rows.set_columns(tx, scope.id, uid, last_triggered_at=now, updated_at=now)
        watch_rows.set_outcome(tx, scope.id, uid, outcome.error)
    return outcome
