"""What is known about a scope's memories beyond their text. Memories are named by their string ids."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, get_args

from keepwell.domain.curation.memories import plain
from keepwell.domain.curation.scores import clamp

Status = Literal["needs_review", "resolved", "superseded", "dismissed"]
STATUSES: tuple[Status, ...] = get_args(Status)

POLICY_RANGES = {
    "decay_days": (1, 3650),
    "max_inferred_edges": (20, 5000),
    "min_link_suggestion_score": (0, 1),
    "retention_days": (7, 36_500),
    "snapshot_retention": (1, 500),
    "path_max_hops": (1, 8),
    "subgraph_default_radius": (1, 6),
}
RETENTIONS = ("retention_days", "snapshot_retention")  # lowering one removes data


@dataclass(frozen=True, slots=True)
class Policy:
    decay_days: int = 30
    max_inferred_edges: int = 360
    min_link_suggestion_score: float = 0.25
    retention_days: int = 3650  # of the changelog
    private_mode: bool = True  # only stored
    snapshot_retention: int = 50
    path_max_hops: int = 5
    subgraph_default_radius: int = 2

    def changed(self, values: Mapping[str, Any]) -> "Policy":
        """Return the policy with these values, each clamped to its range."""
        ranged = {
            name: type(getattr(self, name))(clamp(values[name], *limits))
            for name, limits in POLICY_RANGES.items()
            if name in values
        }
        return replace(self, private_mode=values.get("private_mode", self.private_mode), **ranged)


def source_key(source: str) -> str:
    return plain(source)[:160]


def capped(text: str | None, length: int) -> str | None:
    return (text or "").strip()[:length] or None


def pair_key(one: str, other: str) -> str:
    return "|".join(sorted([one, other]))


class Trust(NamedTuple):
    source_key: str
    trust: float
    notes: str | None
    created_at: float
    updated_at: float


class Resolution(NamedTuple):
    """What was decided about two memories that disagree."""

    uid: str
    a: str
    b: str
    status: Status
    canonical: str | None
    note: str | None
    created_at: float
    updated_at: float

    @property
    def pair(self) -> str:
        return pair_key(self.a, self.b)

    @property
    def loser(self) -> str | None:
        if self.canonical is None or self.status not in ("resolved", "superseded"):
            return None
        return self.b if self.canonical == self.a else self.a


class Alias(NamedTuple):
    """A record that one memory is another name for a second memory."""

    uid: str
    canonical: str
    alias: str
    note: str | None
    confidence: float
    created_at: float
    updated_at: float


class Snapshot(NamedTuple):
    uid: str
    label: str | None
    summary: str | None
    memory_count: int
    link_count: int
    created_at: float


class Logged(NamedTuple):
    """A line of the changelog."""

    uid: str
    type: str
    entity_type: str
    entity_id: str
    summary: str
    payload: Any
    created_at: float
