"""The audit log. Rows are only ever added, until they pass its retention."""

from typing import Any

from sqlalchemy import delete, func, select, tuple_

from keepwell.domain.identity.audit import AuditEvent, AuditFilter
from keepwell.storage.db.database import Reader, Transaction
from keepwell.storage.tables import audit_log

_LOG = audit_log.c
_AT_ONCE = 1_000


def add(tx: Transaction, **columns: Any) -> None:
    tx.insert(audit_log, **columns)


def newest(db: Reader, wanted: AuditFilter, limit: int, before: int | None = None) -> list[AuditEvent]:
    """Return the newest rows that match, of those that are older than the row with the id `before`."""
    # A person has fewer rows than an action or a scope. Appending nothing keeps SQLite off the indexes of those two.
    columns = {name: _LOG[name] + "" if wanted.person else _LOG[name] for name in ("action", "scope_uuid")}
    conditions = [column == value for name, column in columns.items() if (value := getattr(wanted, name))]
    if wanted.since is not None:
        conditions.append(_LOG.at >= wanted.since)
    if wanted.until is not None:
        conditions.append(_LOG.at < wanted.until)
    if before:
        at = db.value(select(_LOG.at).where(_LOG.id == before)) or 0.0
        conditions.append(tuple_(_LOG.at, _LOG.id) < (at, before))
    page = select(*_LOG[AuditEvent._fields]).where(*conditions).order_by(_LOG.at.desc(), _LOG.id.desc()).limit(limit)
    # Two queries each stop at the limit, where one with OR would sort all of the person's rows.
    queries = (
        [page.where(column == wanted.person) for column in (_LOG.actor, _LOG.account)] if wanted.person else [page]
    )
    found = {AuditEvent(*row) for query in queries for row in db.all(query)}
    return sorted(found, key=lambda event: (event.at, event.id), reverse=True)[:limit]


def drop_before(tx: Transaction, moment: float) -> None:
    tx.run(delete(audit_log).where(_LOG.at < moment))


def carry_over(present: Reader, backup: Transaction) -> None:
    """Add to a backup the rows that were written after it, so that restoring it shortens no log."""
    later = select(audit_log).where(_LOG.at > (backup.value(select(func.max(_LOG.at))) or 0.0))
    last = 0
    while rows := present.all(later.where(_LOG.id > last).order_by(_LOG.id).limit(_AT_ONCE)):
        backup.insert_all(audit_log, [{name: getattr(row, name) for name in AuditEvent._fields[1:]} for row in rows])
        last = rows[-1].id
