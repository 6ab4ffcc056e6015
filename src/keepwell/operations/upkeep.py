"""Hourly housekeeping."""

from keepwell.operations import trash
from keepwell.runtime import Runtime
from keepwell.storage import credential_rows, people_rows, tally


def sweep(runtime: Runtime) -> None:
    trash.expire(runtime)
    with runtime.database.transaction() as tx:
        tally.drop_ended(tx)
        people_rows.drop_expired_tickets(tx)
        credential_rows.drop_expired_tokens(tx)
