"""Quotas and hourly limits. Reaching a limit blocks further use, and never deletes anything."""

import math
import time
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Literal, NamedTuple

from keepwell.access import Caller, ReadScope, WriteScope
from keepwell.domain.dates import HOUR
from keepwell.domain.errors import PlanLimitError, RateLimitError
from keepwell.domain.messages import Message
from keepwell.settings import MEGABYTE, Plan
from keepwell.storage.background.tally import Counter
from keepwell.storage.db.database import Transaction
from keepwell.storage.db.scoped import ScopeWriter
from keepwell.storage.entries import attachment_rows
from keepwell.storage.identity import scope_rows

Quota = Literal["scopes", "entries", "storage_bytes", "accepted_scopes"]
_FULL = {
    "scopes": Message("Your plan's limit on own scopes is {limit:,}. Delete one, or ask for a larger plan."),
    "accepted_scopes": Message(
        "Your plan's limit on scopes from other accounts is {limit:,}. Leave one, or ask for a larger plan."
    ),
    "entries": Message(
        "In the plan of this scope's owner, the limit on entries is {limit:,}, for all their scopes together. "
        "The owner can remove some, or ask for a larger plan."
    ),
}


class Hourly(NamedTuple):
    """A limit on calls in a clock hour, which holds on plans with hourly limits."""

    counter: str
    limit: int


@dataclass(frozen=True, slots=True)
class Usage:
    plan_name: str
    plan: Plan
    used: dict[str, int]  # by the name of the plan's quota
    renews_on: date


def _next_month() -> datetime:
    now = datetime.now(UTC)
    return datetime(now.year + now.month // 12, now.month % 12 + 1, 1, tzinfo=UTC)


def _interactions(user_id: int) -> Counter:
    return Counter(f"interactions:{user_id}", int(_next_month().timestamp()))


def count_interaction(caller: Caller, scope: ReadScope | None, hourly: Hourly | None = None) -> None:
    """Count a call against the plan of the scope's owner, or refuse it. A call that is refused here is not counted.

    A call that names no scope is never refused, because callers need it to learn of the limit and to list scopes.
    """
    tally, now = caller.runtime.tally, int(time.time())
    hour = None
    if hourly and caller.plan.hourly_limits:
        hour = Counter(hourly.counter, now - now % HOUR + HOUR)
        if not tally.add(hour, hourly.limit):
            wait = hour.ends_at - now
            raise RateLimitError(
                "The limit is {limit} such calls an hour. Try again in {wait} seconds.",
                wait,
                limit=hourly.limit,
                wait=wait,
            )
    owner_id, plan = (scope.info.owner_id, scope.plan) if scope else (caller.user.id, caller.plan)
    if not tally.add(_interactions(owner_id), plan.interactions) and scope:
        if hour:
            tally.add(hour, amount=-1)
        raise PlanLimitError(
            "The plan of this scope's owner allows {limit:,} interactions a month, and they are used up. "
            "They renew on {date}.",
            limit=plan.interactions,
            date=_next_month().date(),
        )


def refund_interaction(caller: Caller, scope: ReadScope | None) -> None:
    """Take back the count of a call that was refused later. Its hourly count stays, since that limits attempts."""
    caller.runtime.tally.add(_interactions(scope.info.owner_id if scope else caller.user.id), amount=-1)


def check_room(tx: Transaction, owner_id: int, plan: Plan, quota: Quota, adding: int = 1) -> None:
    """Raise an error if the addition would pass a quota. The result holds until the transaction ends."""
    if (limit := getattr(plan, quota)) is None or adding <= 0:
        return
    tx.lock(f"plan:{owner_id}")
    if (used := getattr(scope_rows.holdings(tx, owner_id), quota)) + adding <= limit:
        return
    if quota == "storage_bytes":
        raise _storage_is_full(limit, used, attachment_rows.bytes_in_trash(tx, owner_id))
    raise PlanLimitError(_FULL[quota].template, limit=limit)


def _storage_is_full(limit: int, used: int, trashed: int) -> PlanLimitError:
    sizes = {
        name: math.ceil(size / MEGABYTE) for name, size in (("limit", limit), ("used", used), ("trashed", trashed))
    }
    if trashed:
        return PlanLimitError(
            "In the plan of this scope's owner, the limit on attachments is {limit:,} MB, and {used:,} MB are used, "
            "{trashed:,} MB of them by entries in the trash. The owner can delete those for good on the Trash page.",
            **sizes,
        )
    return PlanLimitError(
        "In the plan of this scope's owner, the limit on attachments is {limit:,} MB, and {used:,} MB are used. "
        "The owner can remove some, or ask for a larger plan.",
        **sizes,
    )


def check_room_for_entries(scope: WriteScope, tx: ScopeWriter, adding: int = 1) -> None:
    if not scope.info.history_of:
        check_room(tx.transaction, scope.info.owner_id, scope.plan, "entries", adding)


def usage(caller: Caller) -> Usage:
    runtime, user = caller.runtime, caller.user
    used = scope_rows.holdings(runtime.database, user.id)._asdict()
    used["interactions"] = runtime.tally.total(_interactions(user.id))
    name = user.plan if user.plan in runtime.settings.plans else runtime.settings.default_plan
    return Usage(name, caller.plan, used, _next_month().date())
