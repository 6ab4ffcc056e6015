"""Hourly housekeeping."""

import logging
import time

from keepwell.domain.dates import DAY
from keepwell.domain.errors import NotErasedError
from keepwell.operations.entries import trash
from keepwell.operations.history import privacy
from keepwell.operations.identity import audit_log
from keepwell.runtime import Runtime
from keepwell.storage.background import job_rows, tally
from keepwell.storage.db.scrubbing import scrub
from keepwell.storage.identity import client_rows, credential_rows, terminal_rows, ticket_rows

log = logging.getLogger(__name__)

ENDED_CREDENTIALS_SECONDS = 30 * DAY  # for so long a sign-in that has expired is still listed


def sweep(runtime: Runtime) -> None:
    trash.expire(runtime)
    privacy.expire(runtime)
    audit_log.expire(runtime)
    with runtime.database.transaction() as tx:
        tally.drop_ended(tx)
        ticket_rows.drop_expired(tx)
        client_rows.drop_expired(tx)
        terminal_rows.drop_expired(tx)
        credential_rows.drop_expired_before(tx, time.time() - ENDED_CREDENTIALS_SECONDS)
        credential_rows.drop_expired_tokens(tx)
    try:
        scrub(runtime)
    except NotErasedError as error:
        log.warning("An erasure is unfinished, and is tried again in an hour. %s", error)


def finish_erasures(runtime: Runtime) -> None:
    scrub(runtime)


def count_due_jobs(runtime: Runtime) -> int:
    return job_rows.count_due(runtime.database)
