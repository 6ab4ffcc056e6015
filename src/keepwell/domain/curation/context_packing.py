"""Ordering what a search found by what it is worth, and packing it into a budget of tokens."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from keepwell.domain.curation.graph import SIGNAL, LinksOf
from keepwell.domain.curation.scores import Scored, r3
from keepwell.domain.links import Link
from keepwell.domain.retrieval import Verdict

MIN_TOKENS_TO_CUT = 120


class Match(NamedTuple):
    memory: Scored
    fused: float  # retrieval's own score
    best: float  # that of the best match
    superseded_by: Sequence[str]
    conflict_loser: bool
    verdict: Verdict = "answered"  # of the whole search
    maybe_replaced_by: str | None = None

    @property
    def relevance(self) -> float:
        penalty = 0.2 * self.memory.entry.obsolete + 0.25 * self.conflict_loser
        return r3(max(0, 0.75 * self.fused / self.best + 0.25 * self.memory.quality - penalty))


def by_relevance(matches: Iterable[Match]) -> list[Match]:
    return sorted(matches, key=lambda match: (match.relevance, match.memory.entry.updated_at), reverse=True)


class Reach(NamedTuple):
    relevance: float
    via: Link | None = None  # towards the memory; None for one that the search found


def widen(found: Mapping[int, float], hops: int, links_of: LinksOf) -> dict[int, Reach]:
    """Add the neighbours of what was found, each by its best link."""
    reached = {id: Reach(relevance) for id, relevance in found.items()}
    frontier = dict(reached)
    for depth in range(1, hops + 1):
        links, fresh = links_of(frontier), dict[int, Reach]()
        for id, (relevance, _) in frontier.items():
            for link in links[id]:
                # A contradiction weighs less than nothing, so it is never followed.
                other, passed = link.other(id), relevance * SIGNAL[link.relation] * 0.5**depth
                if other not in reached and passed >= 0.05 and passed > fresh.get(other, Reach(0)).relevance:
                    fresh[other] = Reach(passed, link.away_from(id))
        reached |= fresh
        frontier = fresh
    return reached


class Piece(NamedTuple):
    memory: Scored
    reach: Reach
    text: str
    truncated: bool = False

    @classmethod
    def of(cls, memory: Scored, reach: Reach) -> "Piece":
        uid, content = memory.entry.uid, memory.entry.content
        return cls(
            memory, reach, f"({content.kind}) {content.given_title or content.key or uid} [id: {uid}]\n{content.text}"
        )

    @property
    def utility(self) -> float:
        return 0.6 * self.reach.relevance + 0.4 * self.memory.quality

    @property
    def tokens(self) -> int:
        return math.ceil(len(self.text) / 4)


def pack(pieces: Iterable[Piece], budget: int, limit: int) -> list[Piece]:
    """Return the most useful pieces that fit the budget. One that is too large is cut, or skipped if room is short."""
    packed: list[Piece] = []
    for piece in sorted(pieces, key=lambda piece: -piece.utility):
        if piece.tokens > budget >= MIN_TOKENS_TO_CUT:
            piece = piece._replace(text=piece.text[: 4 * budget - 2] + "…", truncated=True)
        if piece.tokens <= budget and len(packed) < limit:
            packed.append(piece)
            budget -= piece.tokens
    return packed
