"""Searching memories with their scores taken into account, and packing what is found for a prompt."""

from functools import partial
from typing import Literal, NamedTuple

from keepwell.access import ReadScope
from keepwell.domain.curation import context_packing
from keepwell.domain.curation.context_packing import Match, Piece
from keepwell.domain.entries import Entry
from keepwell.domain.errors import UnavailableError
from keepwell.domain.retrieval import Verdict
from keepwell.domain.selection import Selection
from keepwell.operations.curation import conflicts, scoring
from keepwell.operations.retrieval import searching
from keepwell.operations.retrieval.searching import Search
from keepwell.storage.entries import link_rows

Mode = Literal["lexical", "semantic", "hybrid"]

CANDIDATES = 40


class Pack(NamedTuple):
    pieces: list[Piece]
    superseded: list[str]
    conflict_losers: list[str]
    left_over: int
    verdict: Verdict = "answered"


class _Retrieved(NamedTuple):
    scored: list[tuple[Entry, float]]
    verdict: Verdict
    outdated_by: dict[int, str]  # by the id of an entry, the string id of a later one that seems to outdate it


def _retrieve(scope: ReadScope, query: str, kind: str | None, mode: Mode, min_similarity: float = -1) -> _Retrieved:
    """Return the best matches with their scores. A query that is a memory's id finds it first."""
    if mode == "semantic" and scope.runtime.model.encoder is None:
        raise UnavailableError("Semantic search is unavailable. {problem}", problem=scope.runtime.model.problem)
    selection = Selection(kind=kind, include_obsolete=True)
    search = partial(Search, question=query, selection=selection, limit=CANDIDATES, falling_scores=True)
    found = searching.find(scope, search(mode=mode))
    if not found.results and mode != "semantic":
        found = searching.find(scope, search(mode="lexical", as_you_type=True))
    named = [entry for entry in scoring.active_by_uids(scope.db, [query.strip()]) if kind in (None, entry.content.kind)]
    scored = [(entry, 1.0) for entry in named] + [
        (entry, hit.score)
        for entry, hit in found.results
        if hit and (hit.bm25 or (hit.similarity or 0) >= min_similarity) and entry.uid != query.strip()
    ]
    uids = {entry.id: entry.uid for entry, _ in found.results}
    later = {
        entry.id: uids[hit.maybe_replaced_by] for entry, hit in found.results if hit and hit.maybe_replaced_by in uids
    }
    return _Retrieved(scored, "answered" if named else found.verdict, later)


def search_memories(
    scope: ReadScope, query: str, *, kind: str | None, mode: Mode, limit: int, min_similarity: float = -1
) -> list[Match]:
    found, verdict, later = _retrieve(scope, query, kind, mode, min_similarity)
    entries = [entry for entry, _ in found]
    losers = conflicts.losers(scope.db, entries)
    successors = link_rows.successors(scope.db, [entry.id for entry in entries if entry.obsolete])
    matches = context_packing.by_relevance(
        Match(
            memory, fused, found[0][1], successors.get(entry.id, []), entry.uid in losers, verdict, later.get(entry.id)
        )
        for memory, (entry, fused) in zip(scoring.scored(scope, entries), found, strict=True)
    )[:limit]
    scoring.recall(scope, (match.memory for match in matches))
    return matches


def pack_context(
    scope: ReadScope, query: str, *, kind: str | None, mode: Mode, budget: int, hops: int, limit: int
) -> Pack | None:
    """Gather the matches and what is linked to them into a budget. Return None if nothing matches."""
    found, verdict, _ = _retrieve(scope, query, kind, mode)
    if not found:
        return None
    seeds = {entry.id: fused / found[0][1] for entry, fused in found}
    reached = context_packing.widen(seeds, hops, partial(link_rows.links_at, scope.db))
    memories = scoring.scored_by_id(scope, reached)
    current = [memory.entry for memory in memories.values() if not memory.entry.obsolete]
    losers = conflicts.losers(scope.db, current)
    offered = [Piece.of(memories[entry.id], reached[entry.id]) for entry in current if entry.uid not in losers]
    pieces = context_packing.pack(offered, budget, limit)
    scoring.recall(scope, (piece.memory for piece in pieces))
    superseded = [memory.entry.uid for memory in memories.values() if memory.entry.obsolete]
    return Pack(
        pieces, superseded, [entry.uid for entry in current if entry.uid in losers], len(offered) - len(pieces), verdict
    )
