"""Goals and curiosities. Each is a note whose tags hold its state, linked from one root note."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Literal, NamedTuple, TypeVar, get_args

from keepwell.domain.curation.memories import plain, split_tags, tag_fields, tag_set
from keepwell.domain.curation.scores import Scored, by_age, clamp, days_since, r3
from keepwell.domain.entries import Content
from keepwell.domain.links import Relation
from keepwell.domain.text import digest

T = TypeVar("T", bound=str)

Kind = Literal["goal", "curiosity"]
Horizon = Literal["short", "medium", "long"]
Progress = Literal["active", "paused", "done"]

TAG = "objective_node"
ROOT_KEY = "autonomous_objectives_root"
ROOT_SCORES = {"confidence": 0.9, "importance": 0.95}
SCORES = {"goal": {"confidence": 0.84, "importance": 0.82}, "curiosity": {"confidence": 0.72, "importance": 0.74}}
RELATION: dict[Kind, Relation] = {"goal": "supports", "curiosity": "example_of"}

_OPENING = {"goal": "Long-term goal: ", "curiosity": "Curiosity to explore: "}
_URGENCY = {"short": 0.2, "medium": 0.12, "long": 0.06}
_STATE_TAGS = {
    TAG,
    "autonomous_objective",
    *(f"kind_{kind}" for kind in get_args(Kind)),
    *(f"horizon_{horizon}" for horizon in get_args(Horizon)),
    *(f"status_{status}" for status in get_args(Progress)),
}


def root(today: date) -> Content:
    return Content(
        text="Root node for long-term goals and curiosities.",
        event_date=today,
        given_title="Autonomous Objectives Network",
        key=ROOT_KEY,
        source="system",
        tags=("objective_root", "autonomous_objectives", "system_node"),
    )


class State(NamedTuple):
    kind: Kind
    horizon: Horizon
    status: Progress

    @classmethod
    def of(cls, content: Content) -> "State":
        tags = tag_set(content)

        def tagged(prefix: str, values: Sequence[T], default: T) -> T:
            return next((value for value in values if f"{prefix}_{value}" in tags), default)

        return cls(
            tagged("kind", get_args(Kind), "goal"),
            tagged("horizon", get_args(Horizon), "long"),
            tagged("status", get_args(Progress), "active"),
        )


def key_for(kind: Kind, title: str) -> str:
    """Return an objective's key. It keeps the letters of every script, so that non-Latin titles get distinct keys."""
    title = unicodedata.normalize("NFC", plain(title))
    letters = "".join(sign if unicodedata.category(sign)[0] in "LMN" else " " for sign in title)
    return f"objective:{kind}:{'-'.join(letters.split())[:64] or digest(title)[:12]}"


@dataclass(frozen=True, slots=True, kw_only=True)
class Intent:
    """What a call says about an objective. What it leaves out stays as it is."""

    title: str
    text: str | None = None
    kind: Kind | None = None
    horizon: Horizon | None = None
    status: Progress | None = None
    priority: float | None = None
    tags: str | None = None

    def applied(self, old: Content) -> Content:
        was, title = State.of(old), self.title.strip()
        kind, horizon, status = self.kind or was.kind, self.horizon or was.horizon, self.status or was.status
        own_text = "" if old.text == _OPENING[was.kind] + (old.given_title or "") else old.text
        extras = [tag.lower() for tag in (old.tags if self.tags is None else split_tags(self.tags))]
        tags = [TAG, "autonomous_objective", f"kind_{kind}", f"horizon_{horizon}", f"status_{status}"]
        content = replace(
            old,
            text=(self.text or "").strip() or own_text or _OPENING[kind] + title,
            given_title=title,
            kind="note",
            key=key_for(kind, title),
            source="autonomous_objective",
            **tag_fields(",".join(tags + [tag for tag in extras if tag not in _STATE_TAGS])),
        )
        content.check()
        return content


class NextAction(NamedTuple):
    objective: Scored
    state: State

    @property
    def days_since_update(self) -> float:
        return days_since(self.objective.entry.updated_at, self.objective.at)

    @property
    def score(self) -> float:
        freshness = by_age(self.days_since_update, {3: 1, 14: 0.75, 45: 0.45}, 0.2)
        return r3(clamp(0.68 * self.objective.importance + 0.22 * freshness + _URGENCY[self.state.horizon]))
