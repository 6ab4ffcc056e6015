"""Hours, days and weeks in UTC. A week starts on Monday."""

from datetime import UTC, datetime
from typing import Literal

from keepwell.domain.dates import DAY, HOUR

Window = Literal["hour", "day", "week"]

SECONDS: dict[Window, int] = {"hour": HOUR, "day": DAY, "week": 7 * DAY}
_LABELS: dict[Window, str] = {"hour": "%Y-%m-%dT%H:00Z", "day": "%Y-%m-%d", "week": "week of %Y-%m-%d"}
_FIRST_MONDAY = 4 * DAY


def window_start(moment: float, window: Window) -> int:
    return int(moment) - (int(moment) - _FIRST_MONDAY) % SECONDS[window]


def window_label(start: int, window: Window) -> str:
    return datetime.fromtimestamp(start, UTC).strftime(_LABELS[window])
