"""Dynamic confidence and importance: the stored scores, moved by a memory's words, links, use and age."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from keepwell.domain.curation.memories import tag_string
from keepwell.domain.dates import DAY
from keepwell.domain.entries import Entry
from keepwell.domain.links import Relation

MODEL = "memoryvault-dynamic-v2"

_CERTAIN = ("verified", "confirmed", "exact", "measured", "token", "id", "official", "passed")
_HEDGED = ("maybe", "might", "perhaps", "guess", "probably", "vague", "unsure", "i think")
_IMPORTANT = (
    *("goal", "strategy", "deadline", "todo", "must", "critical"),
    *("priority", "plan", "task", "decision", "launch", "ship"),
)
_STRONG_SOURCES = ("api", "system", "log", "metric", "official", "doc", "test", "monitor")
_WEAK_SOURCES = ("rumor", "guess", "hearsay", "vibe", "idea")

LinkCounts = Mapping[Relation, int]
"""This counts a memory's links in both directions, by relation. A relation with no links may be missing."""


def r3(value: float) -> float:
    """Round to three decimals, with halves rounded up."""
    return math.floor(value * 1000 + 0.5) / 1000


def clamp(value: float, low: float = 0, high: float = 1) -> float:
    return max(low, min(high, value))


def days_since(moment: float, now: float) -> float:
    return max(0, now - moment) / DAY


def by_age(days: float, steps: Mapping[float, float], beyond: float) -> float:
    """Return the value of the first step whose limit is above `days`, or `beyond` if there is none."""
    return next((value for limit, value in steps.items() if days < limit), beyond)


class Signals(NamedTuple):
    certainty_hits: int
    hedge_hits: int
    importance_hits: int
    source_trust: float | None
    high_signal_source: bool
    low_signal_source: bool
    content_length: int
    access_count: int
    recall_age_days: float | None


@dataclass(frozen=True, slots=True)
class Scored:
    """A memory with its dynamic scores at one moment, and all that went into them."""

    entry: Entry
    links: LinkCounts
    at: float
    signals: Signals
    confidence_parts: dict[str, float]
    importance_parts: dict[str, float]

    @property
    def link_count(self) -> int:
        return sum(self.links.values())

    @property
    def confidence(self) -> float:
        return r3(clamp(sum(self.confidence_parts.values())))

    @property
    def importance(self) -> float:
        return r3(clamp(sum(self.importance_parts.values())))

    @property
    def quality(self) -> float:
        return 0.6 * self.importance + 0.4 * self.confidence


def idle_days(entry: Entry, now: float) -> float:
    """Return the number of days since the entry was last changed or recalled."""
    return days_since(max(entry.updated_at, entry.last_accessed_at or 0), now)


def _signals(entry: Entry, trust: float | None, now: float) -> Signals:
    content = entry.content
    text = " ".join(filter(None, [content.given_title, content.key, content.text, tag_string(content)])).lower()
    source = (content.source or "").lower()
    return Signals(
        certainty_hits=sum(word in text for word in _CERTAIN),
        hedge_hits=sum(word in text for word in _HEDGED),
        importance_hits=sum(word in text for word in _IMPORTANT),
        source_trust=trust,
        high_signal_source=any(word in source for word in _STRONG_SOURCES),
        low_signal_source=any(word in source for word in _WEAK_SOURCES),
        content_length=len("".join(text.split()).encode("utf-16-le")) // 2,
        access_count=entry.access_count,
        recall_age_days=None if entry.last_accessed_at is None else days_since(entry.last_accessed_at, now),
    )


def score(entry: Entry, links: LinkCounts, trust: float | None, now: float) -> Scored:
    signals, kind, idle = _signals(entry, trust, now), entry.content.kind, idle_days(entry, now)
    has_source = bool((entry.content.source or "").strip())
    trusted = 0 if trust is None else trust - 0.5
    linked = min(0.18, 0.06 * math.log1p(sum(links.values())))
    used = min(0.16, 0.05 * math.log1p(entry.access_count))
    examples = min(0.08, 0.02 * links.get("example_of", 0))
    contradicted = min(0.28, 0.09 * links.get("contradicts", 0))
    recalled = math.inf if signals.recall_age_days is None else signals.recall_age_days
    confidence = {
        "base_confidence": entry.confidence,
        "source_bonus": 0.09 if signals.high_signal_source else 0.04 * has_source,
        "source_trust_delta": 0.4 * trusted,
        "certainty_signal": min(0.2, 0.04 * signals.certainty_hits),
        "type_confidence_bias": {"fact": 0.08, "journal": -0.06}.get(kind, 0),
        "support_signal": min(0.22, 0.05 * links.get("supports", 0)),
        "usage_signal": 0.25 * used,
        "link_signal": 0.35 * linked,
        "example_signal": 0.25 * examples,
        "contradiction_penalty": -contradicted,
        "hedge_penalty": -min(0.2, 0.055 * signals.hedge_hits),
        "source_penalty": -0.07 * signals.low_signal_source,
        "stale_penalty": -min(0.2, 0.16 * idle / 365),
    }
    importance = {
        "base_importance": entry.importance,
        "importance_keyword_signal": min(0.24, 0.045 * signals.importance_hits),
        "source_trust_delta": 0.14 * trusted,
        "content_depth_signal": 0.08 * clamp((signals.content_length - 80) / 420),
        "type_importance_bias": {"note": 0.04, "fact": 0.02, "journal": 0.01}[kind],
        "link_signal": linked,
        "cause_signal": min(0.14, 0.04 * links.get("causes", 0)),
        "example_signal": examples,
        "supersede_signal": min(0.08, 0.02 * links.get("supersedes", 0)),
        "usage_signal": used,
        "recall_recency_signal": by_age(recalled, {2: 0.08, 14: 0.04, 60: 0.015}, 0),
        "recency_signal": by_age(idle, {3: 0.12, 14: 0.07, 60: 0.03}, -min(0.18, 0.18 * (idle - 60) / 365)),
        "contradiction_penalty": -0.25 * contradicted,
    }
    return Scored(entry, links, now, signals, confidence, importance)


class Shift(NamedTuple):
    """New stored scores for a memory."""

    entry: Entry  # as it was
    confidence: float
    importance: float

    @classmethod
    def by(cls, entry: Entry, confidence: float, importance: float) -> "Shift":
        return cls(entry, r3(clamp(entry.confidence + confidence)), r3(clamp(entry.importance + importance)))

    @property
    def moves(self) -> bool:
        return (self.confidence, self.importance) != (self.entry.confidence, self.entry.importance)
