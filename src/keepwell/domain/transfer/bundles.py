"""A scope's memories and all about them, apart from any one database: what an export or a snapshot holds."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from keepwell.domain.curation.state import Alias, Logged, Resolution, Snapshot, Trust
from keepwell.domain.entries import Content
from keepwell.domain.watches import Watch

Strategy = Literal["merge", "overwrite", "skip_existing"]


class BundledMemory(NamedTuple):
    uid: str
    content: Content  # without `marked_replaced_by`, which is a database's own number
    successor: str | None  # what that mark names
    complete: bool  # False if its source may not know of dates, references and marks
    confidence: float
    importance: float
    created_at: float
    updated_at: float
    archived_at: float | None
    access_count: int
    last_accessed_at: float | None
    last_decayed_at: float | None


class BundledLink(NamedTuple):
    uid: str
    start: str
    end: str
    type: str  # as stored
    label: str | None
    pairwise: bool
    created_at: float


@dataclass(frozen=True, slots=True, kw_only=True)
class Bundle:
    """Memories, links and the changelog come newest first."""

    memories: Sequence[BundledMemory] = ()
    links: Sequence[BundledLink] = ()
    trust: Sequence[Trust] = ()
    resolutions: Sequence[Resolution] = ()
    aliases: Sequence[Alias] = ()
    policy: Mapping[str, Any] = field(default_factory=dict)
    changelog: Sequence[Logged] = ()
    watches: Sequence[Watch] = ()
    snapshots: Iterable[tuple[Snapshot, dict[str, Any]]] = ()  # each with a bundle of its own, written out


@dataclass(slots=True)
class Counts:
    """What was taken from a bundle."""

    memories: int = 0
    links: int = 0
    trust: int = 0
    resolutions: int = 0
    aliases: int = 0
    changelog: int = 0
    watches: int = 0
    snapshots: int = 0
    skipped: int = 0  # already there, or a link that the author rule or a cycle forbids
