"""Scoring candidates: meaning and words make the base, and context adds to it."""

from typing import NamedTuple

import numpy as np

from keepwell.domain.retrieval import Evidence, Feed, Hit, Query
from keepwell.search.arrays import Floats, Ints, Mask, starts_of
from keepwell.search.candidates import Candidates
from keepwell.search.semantic.calibration import FAINTEST
from keepwell.search.semantic.encoder import Encoded
from keepwell.search.semantic.late_interaction import standings, token_matches, token_weights
from keepwell.search.semantic.reranker import Reranker

MEANING = 0.65  # of the base; the rest is words
FOREIGN_MEANING = 0.3  # for a question in a script that the model does not know
LATE = 0.55  # of meaning; the rest is the pooled vector
COVERAGE_POWER = 2  # Words count by this power of the share of the question that an entry holds.
PREVIOUS = 0.3  # of the base of the entry saved just before
FOLLOWING = 0.2
SAME_DAY = 0.3  # of the day's best base
NAMED_PERIOD = 0.4
RECENCY = 0.02
RECENCY_HALF_LIFE_DAYS = 180
RERANKED = 16  # A reranker reads the best passage of this many entries,
RERANKER = 0.01  # and each unit of its log odds counts this much. With more, it misorders notes and records.
RERANKER_IN_THREADS = 0.06  # It knows better in a thread,
RERANKER_IN_CONTEXT = 0.03  # where it reads each passage again, after the entry before it.

READ_PASSAGES = 24  # This many have their tokens fetched and compared,
READ_IN_THREADS = 40  # or this many where context can lift an entry from far behind.
RUNNER_UP = 0.1  # the handicap for each better passage of the same entry
BACKGROUND_PLACE = 20  # The entry in this place shows how close the question is to the run of the scope's entries.
FEWEST_FOR_BACKGROUND = 4


class _Meaning(NamedTuple):
    """What the model says of each candidate."""

    standing: Floats  # 0..1, against the other candidates
    passage: Ints  # the position of its best passage
    detail: Floats  # the raw late interaction of that passage
    familiarity: float = 0


def rank(found: Candidates, feed: Feed, query: Query, encoded: Encoded | None) -> list[Hit]:
    return rank_with_evidence(found, feed, query, encoded)[0]


def rank_with_evidence(
    found: Candidates, feed: Feed, query: Query, encoded: Encoded | None, reranker: Reranker | None = None
) -> tuple[list[Hit], Evidence]:
    """Return the hits, the best first, and what the verdict needs to know about the question."""
    if not len(found.ids):
        return [], Evidence()
    embedded = found.passages > 0
    similarity = np.zeros(len(found.ids))
    similarity[embedded] = np.maximum.reduceat(found.cosines, starts_of(found.passages[embedded]))
    words = found.bm25.astype(np.float64) / (found.bm25.max() or 1)
    if found.readable:
        # Where nothing matches well, the best BM25 is a chance word's, which must not outweigh meaning.
        words[embedded] *= found.coverage[embedded] ** COVERAGE_POWER
    meaning = _Meaning(np.zeros_like(words), np.zeros_like(found.ids), np.zeros_like(words))
    if encoded and embedded.any():
        meaning = _meaning(found, feed, query, encoded, similarity, words)
    by_meaning = similarity > found.min_similarity

    # Words carry the whole base of an entry that has no vectors, which would otherwise sink below vague matches.
    weight = FOREIGN_MEANING if encoded and encoded.is_foreign else MEANING
    share = embedded * (1.0 if query.mode == "semantic" else weight)
    parts = {"semantic": share * meaning.standing * by_meaning, "lexical": (1 - share) * words}
    base = parts["semantic"] + parts["lexical"]
    parts |= _context(found, base)
    ceiling = 1 + RECENCY + (PREVIOUS + SAME_DAY) * found.threaded + NAMED_PERIOD * (found.in_period is not None)
    age = np.maximum(query.today.toordinal() - found.days, 0)
    parts["recency"] = RECENCY * 0.5 ** (age / RECENCY_HALF_LIFE_DAYS)
    shown = by_meaning | (found.bm25 > 0) | found.recalled
    if reranker and query.mode != "lexical" and not query.as_you_type:
        sums = np.sum(list(parts.values()), axis=0) * shown
        parts["reranker"] = _reranked(reranker, feed, query.question, found, meaning.passage, sums)
    if found.exact.any():
        parts["exact"] = _exact_lift(np.sum(list(parts.values()), axis=0), found.exact)
    repeats = np.zeros_like(shown)
    if found.documents.any():
        sums = np.sum(list(parts.values()), axis=0) * shown
        if (repeats := _repeats(found.documents, sums) & shown).any():
            parts["repeat"] = _repeat_drop(sums, repeats, shown)

    table = np.array(list(parts.values()))
    table /= max(ceiling, table.sum(axis=0).max())
    scores = table.sum(axis=0).clip(max=1)
    order = np.lexsort((found.ids, found.days, scores))[::-1]
    order = order[shown[order]]
    reported = np.where(found.recalled & embedded, np.maximum(similarity, FAINTEST), similarity * by_meaning)
    columns = (found.ids, scores, reported, found.bm25, found.coverage, table.T)
    marks = (meaning.passage, found.exact & found.named, meaning.detail, repeats, found.recalled)
    names = list(parts)
    hits = [
        Hit(
            entry_id,
            score,
            cosine or None,
            bm25 or None,
            coverage,
            names,
            values,
            at,
            named,
            detail,
            repeat,
            found.shares,
            recalled=recalled,
        )
        for entry_id, score, cosine, bm25, coverage, values, at, named, detail, repeat, recalled in zip(
            *(column[order].tolist() for column in (*columns, *marks)), strict=True
        )
    ]
    return hits, Evidence(
        by_meaning=bool(encoded and embedded.any()),
        readable=found.readable,
        foreign=bool(encoded and encoded.is_foreign),
        fragmented=bool(encoded and encoded.is_fragmented),
        background=_background(similarity, found.searched),
        familiarity=meaning.familiarity,
        passages=found.searched_passages,
        unknown_code=found.unknown_code,
    )


def rank_further(found: Candidates) -> list[Hit]:
    """Score the entries that hold every word and are not candidates. Only their words have been compared."""
    scale = (1 - MEANING) / float(found.bm25.max(initial=0) or 1)
    return [
        Hit(entry_id, scale * bm25, None, bm25, 1, ["lexical"], [scale * bm25], 0, False, asked=found.shares)
        for entry_id, bm25 in zip(found.further.ids, found.further.bm25, strict=True)
    ]


def _reranked(
    reranker: Reranker, feed: Feed, question: str, found: Candidates, passages: Ints, scores: Floats
) -> Floats:
    """Return a lift for each of the leaders. It is never negative, so they stay ahead of those that were not read."""
    leaders = np.lexsort((found.ids, scores))[::-1][:RERANKED]
    leaders = leaders[scores[leaders] > 0]
    wanted = list(zip(found.ids[leaders].tolist(), passages[leaders].tolist(), strict=True))
    read, lifts = feed.passage_texts(wanted), np.zeros_like(scores)
    if len(read) < 2:
        return lifts
    leaders, texts = leaders[[key in read for key in wanted]], [read[key] for key in wanted if key in read]
    odds = (RERANKER_IN_THREADS if found.threaded else RERANKER) * reranker.scores(question, texts)
    if found.threaded:
        keys = [(id, 0) for id in found.previous_ids[leaders].tolist()]
        before = feed.passage_texts([key for key in keys if key[0] >= 0])
        joined = [f"{before.get(key, '')}\n{text}" for key, text in zip(keys, texts, strict=True)]
        odds += RERANKER_IN_CONTEXT * reranker.scores(question, joined)
    lifts[leaders] = odds - odds.min()
    return lifts


def _background(similarity: Floats, searched: int) -> float:
    place = min(BACKGROUND_PLACE, searched)
    return float(np.sort(similarity)[-place]) if FEWEST_FOR_BACKGROUND <= place <= len(similarity) else 0


def _repeats(documents: Ints, scores: Floats) -> Mask:
    """Mark each part of a document but its best."""
    order = np.argsort(-scores, kind="stable")
    repeats: Mask = documents != 0
    repeats[order[np.unique(documents[order], return_index=True)[1]]] = False
    return repeats


def _repeat_drop(scores: Floats, repeats: Mask, shown: Mask) -> Floats:
    """Return what to add to the scores so that the further parts of documents follow all other hits, in order."""
    kept = min(0.99 * scores[shown & ~repeats].min() / scores[repeats].max(), 1)
    drop: Floats = repeats * scores * (kept - 1)
    return drop


def _meaning(
    found: Candidates, feed: Feed, query: Query, encoded: Encoded, similarity: Floats, words: Floats
) -> _Meaning:
    least = found.calibration.least_spread
    embedded = found.passages > 0
    owners = np.arange(len(found.ids)).repeat(found.passages)
    starts = starts_of(found.passages)
    positions = np.arange(len(owners)) - starts[owners]
    pooled = _spread(found.cosines.astype(np.float64), similarity[embedded].min(), least)

    # Tokens are fetched only for the passages that can plausibly reach the top.
    promise = (pooled + words[owners]) / 2
    if found.threaded or found.in_period is not None:
        base = np.zeros_like(words)
        np.maximum.at(base, owners, promise)
        promise = promise + np.sum(list(_context(found, base).values()), axis=0)[owners]
    # An entry's further passages queue behind its best, so that one long entry cannot take every place.
    places = np.empty_like(positions)
    places[np.lexsort((-found.cosines, owners))] = positions
    read = np.lexsort((-owners, -found.days[owners], RUNNER_UP * places - promise))
    read = read[: READ_IN_THREADS if found.threaded else READ_PASSAGES]
    wanted = list(zip(found.ids[owners[read]].tolist(), positions[read].tolist(), strict=True))
    bits = feed.token_bits(wanted)
    read = read[[key in bits for key in wanted]]

    late, details, familiarity = pooled, np.zeros_like(pooled), 0.0
    if len(read):
        weights = token_weights(query.question, encoded.tokens, found.rarity)
        matches = found.calibration.of_tokens(token_matches(encoded, [bits[key] for key in wanted if key in bits]))
        details[read], familiarity = (matches * weights).sum(axis=1), float((matches.max(axis=0) * weights).sum())
        if found.readable and not found.threaded:
            # A shared word has its part of the score already, so here it counts for no more than a synonym.
            matches = np.minimum(matches, found.calibration.synonym)
        raw = standings(matches, weights)
        late = np.zeros_like(pooled)
        # The scale starts at the middle passage, since the worst is often an outlier that would flatten the rest.
        late[read] = _spread(raw, np.sort(raw)[(len(raw) - 1) // 2], least)
    scores = (1 - LATE) * pooled + LATE * late
    best = np.lexsort((-scores, owners))[starts[embedded]]
    standing, passage, detail = np.zeros_like(words), np.zeros_like(found.ids), np.zeros_like(words)
    standing[embedded], passage[embedded], detail[embedded] = scores[best], positions[best], details[best]
    return _Meaning(standing, passage, detail, familiarity)


def _spread(values: Floats, low: float, least: float) -> Floats:
    """Map `low` to 0 and the highest to 1. Values that differ by much less than `least` all stay near 1."""
    top = values.max()
    spread: Floats = np.maximum(1 - (top - values) / max(top - low, least), 0)
    return spread


def _context(found: Candidates, base: Floats) -> dict[str, Floats]:
    parts = {}
    if found.threaded:
        padded = np.append(base, 0)  # Position -1 stands for no neighbour.
        _, day = np.unique(found.days, return_inverse=True)
        best_of_day = np.zeros_like(base)
        np.maximum.at(best_of_day, day, base)
        parts["neighbour"] = np.maximum(PREVIOUS * padded[found.previous], FOLLOWING * padded[found.following])
        parts["day"] = SAME_DAY * best_of_day[day]
    if found.in_period is not None:
        parts["period"] = _period(found, sum(parts.values(), base), found.in_period)
    return parts


def _period(found: Candidates, scores: Floats, in_period: Floats) -> Floats:
    """Return a fixed lift, and for entries with all the words, what the best of them lags behind the leader."""
    whole = found.complete & (in_period == 1)
    behind = scores.max() - scores[whole].max() if whole.any() else 0
    lift: Floats = NAMED_PERIOD * in_period + behind * whole
    return lift


def _exact_lift(scores: Floats, exact: Mask) -> Floats:
    """Return a lift, the same for each, that is just enough to put the exact matches ahead of all others."""
    behind = scores[~exact].max(initial=0) - scores[exact].min()
    lift: Floats = exact * max(behind + 0.01, 0.0)
    return lift
