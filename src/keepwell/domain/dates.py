"""Spans of time, and the day in a person's time zone."""

import time
from datetime import date, datetime
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from keepwell.domain.errors import InvalidError

MINUTE, HOUR, DAY = 60, 3600, 86400


def local_day(zone: str, moment: float | None = None) -> date:
    return datetime.fromtimestamp(time.time() if moment is None else moment, ZoneInfo(zone)).date()


@cache
def time_zones() -> dict[str, str]:
    return {name.lower(): name for name in sorted(available_timezones())}


def time_zone(name: str) -> str:
    """Return a time zone's IANA name in its proper spelling, or raise an error if it is unknown."""
    try:
        return time_zones()[name.strip().lower().replace(" ", "_")]
    except KeyError:
        raise InvalidError("is not a known time zone; use a name like Europe/Madrid", "time_zone") from None
