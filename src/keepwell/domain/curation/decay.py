"""How unused memories lose score over time, and come up for review."""

from typing import NamedTuple

from keepwell.domain.curation.scores import Shift, days_since, idle_days, r3
from keepwell.domain.entries import Entry

MAX_PERIODS = 3


class Decay(NamedTuple):
    """Which memories fade, and how much of each score they lose in a period."""

    period_days: float
    max_links: int = 1
    confidence: float = 0.01
    importance: float = 0.03


class Fade(NamedTuple):
    shift: Shift
    link_count: int
    idle_days: float
    periods: float


def fade(entry: Entry, link_count: int, decay: Decay, now: float) -> Fade:
    idle = min(idle_days(entry, now), days_since(entry.last_decayed_at or 0, now))
    periods = min(idle / decay.period_days, MAX_PERIODS) if decay.period_days else float(idle > 0)
    return Fade(Shift.by(entry, -decay.confidence * periods, -decay.importance * periods), link_count, idle, periods)


class Due(NamedTuple):
    entry: Entry
    link_count: int
    age_days: float
    stale_days: float

    @classmethod
    def of(cls, entry: Entry, link_count: int, now: float) -> "Due":
        return cls(entry, link_count, days_since(entry.created_at, now), idle_days(entry, now))

    @property
    def parts(self) -> dict[str, float]:
        return {
            "importance_signal": 0.35 * self.entry.importance,
            "confidence_gap": 0.25 * (1 - self.entry.confidence),
            "staleness_signal": 0.25 * min(self.stale_days / 90, 1),
            "isolation_signal": 0.15 / (1 + self.link_count),
        }

    @property
    def urgency(self) -> float:
        return r3(sum(self.parts.values()))
