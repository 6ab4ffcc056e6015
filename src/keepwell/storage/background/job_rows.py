"""Background jobs. Taking one leases it, so it runs on one replica and is taken again after a crash."""

import time
from collections.abc import Collection
from typing import Any, NamedTuple

from sqlalchemy import delete, func, select, update

from keepwell.storage.db.database import Database, Reader, Transaction
from keepwell.storage.db.sql import among
from keepwell.storage.tables import jobs

LEASE_SECONDS = 60


class Job(NamedTuple):
    id: int
    kind: str
    payload: dict[str, Any]
    attempts: int  # this one included


def add(
    tx: Transaction,
    kind: str,
    payload: dict[str, Any] | None = None,
    *,
    singleton: bool = False,
    lane: str | None = None,
) -> None:
    """Queue a job. A `singleton` is not added while another job of its kind exists."""
    row = {"kind": kind, "singleton": kind if singleton else None, "payload": payload or {}, "lane": lane}
    tx.run(tx.upsert(jobs).values(run_at=time.time(), attempts=0, **row).on_conflict_do_nothing())


def exists(db: Reader, kind: str) -> bool:
    return db.value(select(jobs.c.id).where(jobs.c.singleton == kind)) is not None


def count_in(db: Reader, lane: str) -> int:
    return int(db.value(select(func.count()).where(jobs.c.lane == lane)))


def count_of(db: Reader, kind: str, scope_id: int) -> int:
    """Count the jobs of a kind whose payload names this scope."""
    return int(
        db.value(select(func.count()).where(jobs.c.kind == kind, jobs.c.payload["scope"].as_integer() == scope_id))
    )


def count_due(db: Reader) -> int:
    return int(db.value(select(func.count()).where(jobs.c.run_at <= time.time())))


def due_lanes(db: Reader, limit: int) -> list[str]:
    """Return the lanes that have a due job, the one that has waited longest first."""
    due = select(jobs.c.lane).where(jobs.c.run_at <= time.time(), jobs.c.lane.is_not(None))
    return db.column(due.group_by(jobs.c.lane).order_by(func.min(jobs.c.run_at)).limit(limit))


def remove_lanes(tx: Transaction, lanes: Collection[str]) -> None:
    tx.run(delete(jobs).where(among(jobs.c.lane, "lanes", lanes)))


def take(database: Database, kinds: Collection[str], lane: str | None = None) -> Job | None:
    """Lease and return the job that has been due longest. If none is due, nothing is written."""
    due = (jobs.c.run_at <= time.time()) & jobs.c.kind.in_(list(kinds)) & (jobs.c.lane == lane)
    while job_id := database.value(select(jobs.c.id).where(due).order_by(jobs.c.run_at).limit(1)):
        lease = update(jobs).where(jobs.c.id == job_id, due)
        lease = lease.values(run_at=time.time() + LEASE_SECONDS, attempts=jobs.c.attempts + 1)
        with database.transaction() as tx:
            if row := tx.first(lease.returning(jobs.c.id, jobs.c.kind, jobs.c.payload, jobs.c.attempts)):
                return Job(*row)
    return None


def renew(database: Database, ids: Collection[int]) -> None:
    """Extend the leases of jobs that are still running."""
    with database.transaction() as tx:
        tx.run(update(jobs).where(among(jobs.c.id, "ids", ids)).values(run_at=time.time() + LEASE_SECONDS))


def settle(database: Database, job: Job, again_in: float | None) -> None:
    """Finish the job, or have it run again after a while."""
    this = jobs.c.id == job.id
    with database.transaction() as tx:
        tx.run(
            delete(jobs).where(this)
            if again_in is None
            else update(jobs).where(this).values(run_at=time.time() + again_in)
        )
