"""Scoring candidates: meaning and words make the base, and context adds to it."""

import numpy as np

from keepwell.domain.retrieval import Feed, Hit, Query
from keepwell.search.arrays import Floats, Ints, Mask, starts_of
from keepwell.search.candidates import Candidates
from keepwell.search.semantic.encoder import Encoded
from keepwell.search.semantic.late_interaction import late_scores, token_weights

MEANING = 0.65  # of the base; the rest is words
FOREIGN_MEANING = 0.3  # for a question in a script that the model does not know
LATE = 0.62  # of meaning; the rest is the pooled vector
PREVIOUS = 0.3  # of the base of the entry saved just before
FOLLOWING = 0.2
SAME_DAY = 0.3  # of the day's best base
NAMED_PERIOD = 0.4
RECENCY = 0.02
RECENCY_HALF_LIFE_DAYS = 180

READ_PASSAGES = 40  # how many have their tokens fetched and compared
RUNNER_UP = 0.1  # the handicap for each better passage of the same entry


def rank(found: Candidates, feed: Feed, query: Query, encoded: Encoded | None) -> list[Hit]:
    if not len(found.ids):
        return []
    embedded = found.passages > 0
    similarity = np.zeros(len(found.ids))
    similarity[embedded] = np.maximum.reduceat(found.cosines, starts_of(found.passages[embedded]))
    words = found.bm25.astype(np.float64) / (found.bm25.max() or 1)
    meaning, passage = np.zeros_like(words), np.zeros_like(found.ids)
    if encoded and embedded.any():
        meaning, passage = _meaning(found, feed, query, encoded, similarity, words)
    by_meaning = similarity > query.min_similarity

    # Words carry the whole base of an entry that has no vectors, which would otherwise sink below vague matches.
    weight = FOREIGN_MEANING if encoded and encoded.is_foreign else MEANING
    share = embedded * (1.0 if query.mode == "semantic" else weight)
    parts = {"semantic": share * meaning * by_meaning, "lexical": (1 - share) * words}
    base = parts["semantic"] + parts["lexical"]
    ceiling = 1 + RECENCY
    if query.context:
        parts |= _context(found, base)
        ceiling += PREVIOUS + SAME_DAY + NAMED_PERIOD * (found.in_period is not None)
    age = np.maximum(query.today.toordinal() - found.days, 0)
    parts["recency"] = RECENCY * 0.5 ** (age / RECENCY_HALF_LIFE_DAYS)
    if found.exact.any():
        parts["exact"] = _exact_lift(np.sum(list(parts.values()), axis=0), found.exact)

    table = np.array(list(parts.values()))
    table /= max(ceiling, table.sum(axis=0).max())
    scores = table.sum(axis=0).clip(max=1)
    order = np.lexsort((found.ids, found.days, scores))[::-1]
    order = order[(by_meaning | (found.bm25 > 0))[order]]
    columns = (found.ids, scores, similarity * by_meaning, found.bm25, table.T, passage, found.exact & found.named)
    names, asked = list(parts), sum(found.rarity.values()) or 1
    return [
        Hit(entry_id, score, cosine or None, bm25 or None, bm25 / asked, names, values, position, named)
        for entry_id, score, cosine, bm25, values, position, named in zip(
            *(column[order].tolist() for column in columns), strict=True
        )
    ]


def _meaning(
    found: Candidates, feed: Feed, query: Query, encoded: Encoded, similarity: Floats, words: Floats
) -> tuple[Floats, Ints]:
    """Each candidate's standing in meaning, 0..1, and the position of its best passage."""
    embedded = found.passages > 0
    owners = np.arange(len(found.ids)).repeat(found.passages)
    starts = starts_of(found.passages)
    positions = np.arange(len(owners)) - starts[owners]
    pooled = _spread(found.cosines.astype(np.float64), similarity[embedded].min())

    # Tokens are fetched only for the passages that can plausibly reach the top.
    promise = (pooled + words[owners]) / 2
    if query.context:
        base = np.zeros_like(words)
        np.maximum.at(base, owners, promise)
        promise = promise + np.sum(list(_context(found, base).values()), axis=0)[owners]
    # An entry's further passages queue behind its best, so that one long entry cannot take every place.
    places = np.empty_like(positions)
    places[np.lexsort((-found.cosines, owners))] = positions
    read = np.lexsort((-owners, -found.days[owners], RUNNER_UP * places - promise))[:READ_PASSAGES]
    wanted = list(zip(found.ids[owners[read]].tolist(), positions[read].tolist(), strict=True))
    bits = feed.token_bits(wanted)
    read = read[[key in bits for key in wanted]]

    late = pooled
    if len(read) > 1:
        weights = token_weights(query.question, encoded.tokens, found.rarity)
        raw = late_scores(encoded, weights, [bits[key] for key in wanted if key in bits])
        late = np.zeros_like(pooled)
        late[read] = _spread(raw, raw.min())
    scores = (1 - LATE) * pooled + LATE * late
    best = np.lexsort((-scores, owners))[starts[embedded]]
    meaning, passage = np.zeros_like(words), np.zeros_like(found.ids)
    meaning[embedded], passage[embedded] = scores[best], positions[best]
    return meaning, passage


def _spread(values: Floats, low: float) -> Floats:
    """Map `low` to 0 and the highest to 1. Values that hardly differ all stay near 1."""
    top = values.max()
    spread: Floats = np.maximum(1 - (top - values) / max(top - low, 0.1), 0)
    return spread


def _context(found: Candidates, base: Floats) -> dict[str, Floats]:
    padded = np.append(base, 0)  # position -1 stands for no neighbour
    _, day = np.unique(found.days, return_inverse=True)
    best_of_day = np.zeros_like(base)
    np.maximum.at(best_of_day, day, base)
    parts = {
        "neighbour": np.maximum(PREVIOUS * padded[found.previous], FOLLOWING * padded[found.following]),
        "day": SAME_DAY * best_of_day[day],
    }
    if found.in_period is not None:
        parts["period"] = _period(found, base + parts["neighbour"] + parts["day"], found.in_period)
    return parts


def _period(found: Candidates, scores: Floats, in_period: Floats) -> Floats:
    """A fixed lift, and for entries with all the words, what the best of them lags behind the leader."""
    whole = found.complete & (in_period == 1)
    behind = scores.max() - scores[whole].max() if whole.any() else 0
    lift: Floats = NAMED_PERIOD * in_period + behind * whole
    return lift


def _exact_lift(scores: Floats, exact: Mask) -> Floats:
    """Just enough, and the same for each, to put the exact matches ahead of all others."""
    behind = scores[~exact].max(initial=0) - scores[exact].min()
    lift: Floats = exact * max(behind + 0.01, 0.0)
    return lift
