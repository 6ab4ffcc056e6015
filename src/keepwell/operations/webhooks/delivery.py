"""Sending a watch's webhook, signing it, and deciding whether to try again."""

import hmac
from typing import NamedTuple

from pydantic_core import to_json

from keepwell.domain.curation.state import Logged
from keepwell.domain.watches import Watch
from keepwell.formats.memoryvault import event_row
from keepwell.operations.outbound import guarded_http
from keepwell.runtime import Runtime
from keepwell.storage.background import watch_rows
from keepwell.storage.background.job_rows import Job
from keepwell.storage.db.scoped import ScopeReader
from keepwell.storage.entries import event_rows

RETRY_SECONDS = (2, 10, 60, 600, 3600)
SECRET_PURPOSE = "webhook"


class Outcome(NamedTuple):
    status: int | None = None
    error: str | None = None
    worth_retrying: bool = False


def send(runtime: Runtime, watch: Watch, event: Logged) -> Outcome:
    row = event_row(event)
    headers = {
        "Content-Type": "application/json",
        "X-MemoryVault-Watch-Id": watch.uid,
        "X-Keepwell-Delivery": row.pop("id"),
    }
    body = to_json({"watch_id": watch.uid, **row})
    if watch.sealed_secret:
        if (secret := runtime.sealer.unseal(SECRET_PURPOSE, watch.sealed_secret)) is None:
            return Outcome(error="webhook_secret_unreadable: KEEPWELL_SECRET_KEY has changed; make the watch again")
        headers["X-MemoryVault-Watch-Secret"] = secret
        headers["X-Keepwell-Signature"] = "sha256=" + hmac.digest(secret.encode(), body, "sha256").hex()
    try:
        status, _ = guarded_http.request(runtime.settings, "POST", watch.webhook_url or "", headers, body)
    except guarded_http.NoAnswerError as error:
        if error.reason == "address_not_public":
            return Outcome(error="webhook_address_not_public: KEEPWELL_WEBHOOK_ALLOW_PRIVATE=true allows it")
        return Outcome(error=f"webhook_{error.reason}", worth_retrying=error.reason != "url_invalid")
    code = None if 200 <= status < 300 else f"webhook_status_{status}"
    return Outcome(status, code, worth_retrying=status >= 500 or status in (408, 429))


def deliver(runtime: Runtime, job: Job) -> float | None:
    """Do a webhook job, and say in how many seconds to try again, if at all."""
    db = ScopeReader(runtime.database, job.payload["scope"])
    watch, event = watch_rows.by_uid(db, job.payload["watch"]), event_rows.by_id(db, job.payload["event"])
    if not (watch and watch.active and event):
        return None
    outcome = send(runtime, watch, event)
    if outcome.error != watch.last_error:
        with runtime.database.transaction() as tx:
            watch_rows.set_outcome(tx, db.scope_id, watch.uid, outcome.error)
    return RETRY_SECONDS[job.attempts - 1] if outcome.worth_retrying and job.attempts <= len(RETRY_SECONDS) else None
