"""Reading the audit log. Operators read all of it, and owners read what is about their scope."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time
from zoneinfo import ZoneInfo

from keepwell.access import Caller, OwnerScope
from keepwell.domain.dates import DAY
from keepwell.domain.errors import InvalidError
from keepwell.domain.identity.audit import ACTIONS, AuditEvent, AuditFilter
from keepwell.domain.text import checked
from keepwell.operations.core import audit
from keepwell.runtime import Runtime
from keepwell.storage.identity import audit_rows

_AT_ONCE = 1_000


def filter_of(
    person: str, action: str, since: date | None, until: date | None, time_zone: str, scope_uuid: str = ""
) -> AuditFilter:
    """Return the filter that someone typed. Both days are included, as they run in the time zone."""
    if (action := action.strip().lower()) and action not in ACTIONS:
        raise InvalidError("must be one of {choices}", "action", choices=", ".join(ACTIONS))
    zone = ZoneInfo(time_zone)
    return AuditFilter(
        person=checked(person, "person", 254).strip().lower(),
        scope_uuid=scope_uuid,
        action=action,
        since=datetime.combine(since, time.min, zone).timestamp() if since else None,
        until=datetime.combine(until, time.max, zone).timestamp() if until else None,
    )


@dataclass(frozen=True, slots=True)
class AuditView:
    """The part of the log that someone may read, and has asked for."""

    runtime: Runtime
    wanted: AuditFilter
    reader: audit.Actor = None

    def page(self, limit: int, before: int | None = None) -> list[AuditEvent]:
        return audit_rows.newest(self.runtime.database, self.wanted, limit, before)

    def export(self) -> Iterator[AuditEvent]:
        """Record that the log is exported, and return all the rows, the newest first."""
        audit.record_alone(self.runtime, "audit.exported", self.reader)
        return self._all()

    def _all(self) -> Iterator[AuditEvent]:
        before = None
        while events := self.page(_AT_ONCE, before):
            yield from events
            before = events[-1].id


def of_server(caller: Caller, wanted: AuditFilter) -> AuditView:
    caller.require_operator()
    return AuditView(caller.runtime, wanted, caller)


def of_scope(scope: OwnerScope, wanted: AuditFilter) -> AuditView:
    return AuditView(scope.runtime, replace(wanted, scope_uuid=scope.info.uuid), scope)


def expire(runtime: Runtime) -> None:
    if days := runtime.settings.audit_days:
        with runtime.database.transaction() as tx:
            audit_rows.drop_before(tx, datetime.now(UTC).timestamp() - days * DAY)
