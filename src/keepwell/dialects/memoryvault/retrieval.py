"""Finding memories: by a query, by when they were made, and by how due they are for review."""

import math
import time
from typing import Annotated

from pydantic import Field

from keepwell.access import ReadScope, WriteScope
from keepwell.dialects.memoryvault import shapes
from keepwell.dialects.memoryvault.dialect import memoryvault
from keepwell.dialects.memoryvault.inputs import (
    Days,
    Flag,
    Kind,
    Mode,
    Moment,
    Query,
    Score,
    Tag,
    given,
    sieve,
    whole,
    within,
)
from keepwell.dialects.memoryvault.shapes import Shape
from keepwell.domain.curation import time_windows
from keepwell.domain.curation.context_packing import Match, Piece
from keepwell.domain.curation.decay import Due
from keepwell.domain.curation.scores import r3
from keepwell.domain.dates import DAY
from keepwell.domain.errors import InvalidError
from keepwell.operations.curation import decay, scored_search, time_clusters
from keepwell.operations.retrieval import reindexing
from keepwell.transport.actions.arguments import AnyCase


def _match(scope: ReadScope, match: Match) -> Shape:
    flags = given(
        superseded_by=match.superseded_by if match.memory.entry.obsolete else None,
        conflict_loser=match.conflict_loser or None,
        maybe_replaced_by=match.maybe_replaced_by,
    )
    scores = {"fused_score": r3(match.fused), "relevance_score": match.relevance, "verdict": match.verdict}
    return shapes.full(scope, match.memory) | {"retrieval": scores | flags}


@memoryvault.tool("Search memories by relevance", always_load=True)
def memory_search(
    scope: ReadScope,
    query: Query,
    type: Kind | None = None,
    mode: Mode = "hybrid",
    limit: Annotated[int, whole(1, 20)] = 20,
    min_score: Annotated[float, within(-1, 1), Field(description="The least cosine for a match by meaning.")] = -1,
) -> list[Shape] | str:
    """Search by meaning and by words, the most relevant first. Superseded memories rank lower and are marked."""
    matches = scored_search.search_memories(scope, query, kind=type, mode=mode, limit=limit, min_similarity=min_score)
    return [_match(scope, match) for match in matches] or "No memories found."


def _piece(number: int, piece: Piece) -> Shape:
    via = piece.reach.via
    return {
        "ref": number,
        **shapes.brief(piece.memory.entry),
        "relevance": r3(piece.reach.relevance),
        "utility": r3(piece.utility),
        **shapes.dynamic(piece.memory),
        "tokens_estimate": piece.tokens,
        "truncated": piece.truncated,
        **given(included_via=via and {"via": via.from_uid, "relation": via.relation}),
    }


@memoryvault.tool("Pack context")
def memory_context_pack(
    scope: ReadScope,
    query: Query,
    token_budget: Annotated[int, whole(200, 12_000)] = 2000,
    mode: Mode = "hybrid",
    hops: Annotated[int, whole(0, 2)] = 1,
    type: Kind | None = None,
    max_memories: Annotated[int, whole(1, 50)] = 25,
) -> Shape | str:
    """Gather what is known about a subject into one text that fits a token budget: the best matches and the memories
    linked to them, less those that were superseded or lost a conflict.
    """
    pack = scored_search.pack_context(
        scope, query, kind=type, mode=mode, budget=token_budget, hops=hops, limit=max_memories
    )
    if pack is None or not pack.pieces:
        return "No memories fit the requested token budget." if pack else "No memories found for context pack."
    return {
        "query": query.strip(),
        "verdict": pack.verdict,
        "mode": mode,
        "hops": hops,
        "token_budget": token_budget,
        "used_tokens_estimate": sum(piece.tokens for piece in pack.pieces),
        "memory_count": len(pack.pieces),
        "context": "\n\n".join(f"[{number}] {piece.text}" for number, piece in enumerate(pack.pieces, 1)),
        "memories": [_piece(number, piece) for number, piece in enumerate(pack.pieces, 1)],
        "excluded": {
            "superseded": pack.superseded,
            "conflict_losers": pack.conflict_losers,
            "over_budget_count": pack.left_over,
        },
    }


@memoryvault.tool("Embed memories again")
def memory_reindex(
    scope: WriteScope,
    limit: Annotated[int, whole(1, 2000)] = 500,
    include_archived: Flag = False,
    wait_for_index: Flag = True,
    wait_timeout_seconds: Annotated[int, whole(1, 900)] = 180,
) -> Shape:
    """Embed the latest-updated memories again. It is seldom needed: every write keeps the index up to date."""
    started = time.monotonic()
    done = reindexing.reindex(
        scope, limit, archived_too=include_archived, seconds=wait_timeout_seconds * wait_for_index
    )
    last = str(done.changes[-1]) if done.changes else None
    return {
        "processed": len(done.embedded) + done.queued + done.archived,
        "include_archived": include_archived,
        "upserted": len(done.embedded) + done.queued,
        "deleted": done.archived,
        "skipped": 0,
        "mutation_count": len(done.changes),
        "probe_vector_id": done.embedded[0] if done.embedded else None,
        "wait_for_index": wait_for_index,
        "wait_timeout_seconds": wait_timeout_seconds,
        "index_ready": not done.queued,
        "wait_attempts": int(wait_for_index),
        "wait_elapsed_ms": round((time.monotonic() - started) * 1000) * wait_for_index,
        "waited_for_mutation_id": last if wait_for_index else None,
        "processed_up_to_mutation": None if done.queued else last,
    }


@memoryvault.tool("Memories over time")
def memory_temporal_cluster(
    scope: ReadScope,
    start: Moment | None = None,
    end: Moment | None = None,
    window: Annotated[time_windows.Window, AnyCase] = "day",
    type: Kind | None = None,
    tag: Tag | None = None,
    include_links: Flag = True,
    limit_per_window: Annotated[int, whole(1, 200)] = 50,
) -> Shape:
    """Group memories by the hour, day or week (UTC) in which they were made. It covers the last week by default."""
    last = math.floor(time.time() + 1 if end is None else end)
    first = last - 7 * DAY if start is None else math.floor(start)
    if first >= last:
        raise InvalidError("must be before end", "start")
    found = time_clusters.timeline(
        scope, sieve(type, tag, created_from=first, created_before=last), window, limit_per_window
    )
    clusters = [
        {
            "window_start": opens,
            "window_end": min(opens + time_windows.SECONDS[window], last),
            "label": time_windows.window_label(opens, window),
            "memory_count": len(entries),
            "memories": list(map(shapes.preview, entries)),
            **given(links=list(map(shapes.edge, links)) if include_links and len(entries) > 1 else None),
        }
        for opens, entries, links in found.clusters
    ]
    counts = {"total_memories": found.total, "cluster_count": len(clusters), **given(truncated=found.truncated or None)}
    return {"range": {"start": first, "end": last}, "window": window, **counts, "clusters": clusters}


def _due(due: Due, breakdown: bool) -> Shape:
    return {
        **shapes.preview(due.entry),
        **shapes.stamps(due.entry),
        "link_count": due.link_count,
        "access_count": due.entry.access_count,
        "age_days": r3(due.age_days),
        "stale_days": r3(due.stale_days),
        "urgency_score": due.urgency,
        **given(urgency_breakdown={name: r3(part) for name, part in due.parts.items()} if breakdown else None),
    }


@memoryvault.tool("Memories due for review")
def memory_spaced_repetition(
    scope: ReadScope,
    min_importance: Score = 0.4,
    min_age_days: Days = 7,
    max_confidence: Score = 0.8,
    limit: Annotated[int, whole(1, 50)] = 15,
    include_score_breakdown: Flag = True,
) -> Shape:
    """List memories that matter but are uncertain, long unused or isolated, the most urgent to check first."""
    filters = {"min_importance": min_importance, "min_age_days": min_age_days, "max_confidence": max_confidence}
    scanned, due = decay.due_for_review(scope, **filters)
    shown = [_due(each, include_score_breakdown) for each in due[:limit]]
    return {"candidates_scanned": scanned, "review_count": len(shown), "filters": filters, "memories": shown}
