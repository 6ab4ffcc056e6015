"""Reading dates as people write them, and finding the day in a person's time zone."""

import re
import time
from datetime import date, datetime
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from dateutil import parser

from keepwell.domain.errors import InvalidError

MINUTE, HOUR, DAY = 60, 3600, 86400
_UNREADABLE = "is not a date that can be read; write it as YYYY-MM-DD"


def local_day(zone: str, moment: float | None = None) -> date:
    return datetime.fromtimestamp(time.time() if moment is None else moment, ZoneInfo(zone)).date()


def parse_day(text: str, field: str | None = None) -> date:
    """Read a whole date in any usual spelling. A time of day after it is ignored."""
    text = text.strip()
    try:
        return datetime.fromisoformat(text).date()
    except ValueError:
        if len(text) > 64 or not re.search(r"\d{4}", text):
            raise InvalidError(_UNREADABLE, field) from None
    year_first = bool(re.match(r"\d{4}", text))
    try:
        # A part that the text lacks comes from the default, so two defaults expose it.
        whole, other = (parser.parse(text, default=datetime(n, n, n), ignoretz=True).date() for n in (1, 3))  # noqa: DTZ001
        day_first = whole if year_first else parser.parse(text, dayfirst=True, ignoretz=True).date()
    except (ValueError, ArithmeticError):
        raise InvalidError(_UNREADABLE, field) from None
    if whole != other:
        raise InvalidError("needs a year, a month and a day, as YYYY-MM-DD", field)
    if whole != day_first:
        raise InvalidError(
            "could mean {whole} or {day_first}; write it as YYYY-MM-DD",
            field,
            whole=str(whole),
            day_first=str(day_first),
        )
    return whole


@cache
def time_zones() -> dict[str, str]:
    return {name.lower(): name for name in sorted(available_timezones())}


def time_zone(name: str) -> str:
    """Return a time zone's IANA name in its proper spelling, or raise an error if it is unknown."""
    try:
        return time_zones()[name.strip().lower().replace(" ", "_")]
    except KeyError:
        raise InvalidError("is not a known time zone; use a name like Europe/Madrid", "time_zone") from None
