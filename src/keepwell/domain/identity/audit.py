"""The rows of the audit log, and the forms in which they are exported."""

import csv
import io
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal, NamedTuple, get_args

Action = Literal[
    "signin.succeeded",
    "signin.failed",
    "signin.ended",
    "account.created",
    "account.linked",
    "account.unlinked",
    "account.email_changed",
    "account.password_changed",
    "account.link_issued",
    "account.configured",
    "account.disabled",
    "account.enabled",
    "account.removed",
    "key.created",
    "key.revoked",
    "app.approved",
    "app.revoked",
    "group.created",
    "group.deleted",
    "group.member_added",
    "group.member_removed",
    "invitation.sent",
    "invitation.withdrawn",
    "member.added",
    "member.role_changed",
    "member.removed",
    "scope.group_added",
    "scope.group_removed",
    "scope.created",
    "scope.configured",
    "scope.exported",
    "scope.purged",
    "scope.deleted",
    "watch.created",
    "watch.configured",
    "watch.deleted",
    "entry.erased",
    "attachment.erased",
    "user.forgotten",
    "history.erased",
    "history.exported",
    "audit.exported",
    "server.command",
]
ACTIONS: tuple[Action, ...] = get_args(Action)

_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


class AuditEvent(NamedTuple):
    id: int
    at: float
    action: Action
    actor: str | None  # the email address of whoever acted; None for a stranger and for `keepwell admin`
    credential: str | None
    address: str | None  # This is the network address.
    account: str | None  # the email address of the account that was acted on
    scope_uuid: str | None
    scope_name: str | None
    detail: str | None

    @property
    def exported(self) -> dict[str, object]:
        return self._asdict() | {"at": datetime.fromtimestamp(self.at, UTC).isoformat(timespec="milliseconds")}


@dataclass(frozen=True, slots=True, kw_only=True)
class AuditFilter:
    """Which rows to read. An empty field matches every row."""

    person: str = ""  # This address is the actor's or the account's.
    action: str = ""
    scope_uuid: str = ""
    since: float | None = None
    until: float | None = None


def as_json_lines(events: Iterable[AuditEvent]) -> Iterator[str]:
    return (json.dumps(event.exported) + "\n" for event in events)


def as_csv(events: Iterable[AuditEvent]) -> Iterator[str]:
    """Yield the lines of a CSV file. Its byte order mark tells Excel that it is UTF-8."""
    yield "\ufeff" + _csv_line(AuditEvent._fields)
    for event in events:
        yield _csv_line(event.exported.values())


def _csv_line(values: Iterable[object]) -> str:
    """Write one row. A cell that a spreadsheet would run as a formula starts with an apostrophe instead."""
    cells = ("" if value is None else str(value) for value in values)
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_ALL).writerow(
        "'" * cell.lstrip().startswith(_FORMULA_STARTS) + cell for cell in cells
    )
    return line.getvalue()
