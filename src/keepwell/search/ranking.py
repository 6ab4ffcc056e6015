"""Scoring candidates and putting them in order. The order may differ from the scores', but never changes a score."""

from collections.abc import Mapping, Sequence

import numpy as np

from keepwell.domain.retrieval import Feed, Hit, Verdict
from keepwell.search import successors
from keepwell.search.arrays import Floats, Ints, Mask
from keepwell.search.candidates import Candidates, Gathered, Question
from keepwell.search.features import MEANING, Features, features, turn_scale
from keepwell.search.semantic.calibration import FAINTEST
from keepwell.search.semantic.reranker import Reranker
from keepwell.search.verdict import judge
from keepwell.search.weights import WEIGHTS

RECENCY = 0.02  # Today's entry gains this much, which settles near ties.
RECENCY_HALF_LIFE_DAYS = 180
LOOKUP_WORDS = 2  # Someone who types only so many words, one of them rare, wants the entry that holds them.
RERANKED = 16  # A reranker reads the best passage of this many candidates.
RERANKER = 0.03  # Each unit of its log odds counts this much,
RERANKER_IN_THREADS = 0.06  # or this much for a turn of a conversation, which it reads after the turn before.


def rank(gathered: Gathered, feeds: Mapping[int, Feed], reranker: Reranker | None) -> tuple[list[Hit], Verdict]:
    question, found = gathered.question, gathered.candidates
    if not len(found.ids):
        return [], "nothing"
    known = features(question, found, feeds)
    by_meaning = known.meaning.similarity > question.min_similarity
    shown = by_meaning | (found.bm25 > 0) | found.recalled
    parts = score(question, found, known)
    if reranker and question.query.mode != "lexical" and not (question.query.as_you_type or question.query.unasked):
        leaders = order(question, found, sum(parts.values(), np.zeros(len(shown))), shown)[0][:RERANKED]
        parts["reranker"] = _reranked(reranker, feeds, question, found, known.meaning.passage, leaders)
    table = np.array(list(parts.values()))
    table /= max(1 + RECENCY + (WEIGHTS.opening + WEIGHTS.rare_words) * question.query.context, table.sum(axis=0).max())
    scores = table.sum(axis=0).clip(0, 1)

    ranked, repeats = order(question, found, scores, shown)
    verdict, matches = judge(gathered, known, ranked)
    relations = successors.among(question, found, known, scores, ranked, matches, feeds)
    similarity = known.meaning.similarity
    reported = np.where(found.recalled & (found.passages > 0), similarity.clip(FAINTEST), similarity * by_meaning)
    measures = (found.ids, found.scope_ids, scores, reported, found.bm25, known.coverage, table.T)
    marks = (known.meaning.passage, found.named, repeats, ~relations.matches)
    names, asked = list(parts), question.shares
    hits = [
        Hit(
            id,
            scope_id,
            total,
            cosine or None,
            bm25 or None,
            coverage,
            names,
            shares,
            at,
            named,
            repeat,
            related,
            asked,
        )
        for id, scope_id, total, cosine, bm25, coverage, shares, at, named, repeat, related in zip(
            *(column[relations.order].tolist() for column in (*measures, *marks)), strict=True
        )
    ]
    replaced, later = relations.replaced_by, relations.later
    return [
        hit._replace(maybe_replaced_by=replaced.get(hit.id), later=later.get(hit.id))
        if hit.id in replaced or hit.id in later
        else hit
        for hit in hits
    ], verdict


def score(question: Question, found: Candidates, known: Features) -> dict[str, Floats]:
    """Return the parts of each candidate's score, by name."""
    age = np.maximum(question.query.today.toordinal() - found.days, 0)
    weighed = {name: getattr(WEIGHTS, name) * values for name, values in known.context.items()}
    parts = known.base | weighed | {"recency": RECENCY * 0.5 ** (age / RECENCY_HALF_LIFE_DAYS)}
    scale = turn_scale(found, parts)
    return {name: values * scale for name, values in parts.items()}


def order(question: Question, found: Candidates, scores: Floats, shown: Mask) -> tuple[Ints, Mask]:
    """Return the positions of the candidates to show, in order, and mark each part of a document but its best.

    Those with a rare identifier of the question come first, and then those of a named period that hold all the other
    words. The further parts of a document come last. Within each group the best score wins, and then the latest.
    """
    is_lookup = sum(bool(word.whole) for word in question.words) <= LOOKUP_WORDS
    keys = (
        found.ids,
        found.days,
        scores,
        _dated_and_complete(question, found),
        found.exact if is_lookup else found.named,
    )
    ranked = np.lexsort(keys)[::-1]
    ranked = ranked[shown[ranked]]
    repeats: Mask = found.documents != 0
    if repeats.any():
        repeats[ranked[np.unique(found.documents[ranked], return_index=True)[1]]] = False
        ranked = ranked[repeats[ranked].argsort(kind="stable")]
    return ranked, repeats


def rank_further(gathered: Gathered) -> list[Hit]:
    """Score the entries that hold every word and are not candidates. Only their words have been compared."""
    scale, asked = (1 - MEANING) / float(gathered.candidates.bm25.max(initial=0) or 1), gathered.question.shares
    return [
        Hit(id, scope_id, scale * bm25, None, bm25, 1, ["lexical"], [scale * bm25], asked=asked)
        for bm25, id, scope_id in gathered.further
    ]


def _dated_and_complete(question: Question, found: Candidates) -> Mask:
    if not question.period:
        return found.recalled
    subject = np.logical_and(question.undated, question.statistics.frequencies)
    inside = (found.days >= question.period[0]) & (found.days <= question.period[1])
    marked: Mask = found.recalled | (inside & subject.any() & found.held[:, subject].all(axis=1))
    return marked


def _reranked(
    reranker: Reranker, feeds: Mapping[int, Feed], question: Question, found: Candidates, passages: Ints, leaders: Ints
) -> Floats:
    """Return a boost for each of the leaders. It is never negative, so they stay ahead of those that were not read."""
    texts = _passage_texts(feeds, found.scope_ids[leaders], found.ids[leaders], passages[leaders])
    previous = np.where(found.threaded, found.previous_ids, -1)[leaders]
    before = _passage_texts(feeds, found.scope_ids[leaders], previous, np.zeros_like(leaders))
    odds = reranker.scores(question.query.question, [f"{a}\n{b}".strip() for a, b in zip(before, texts, strict=True)])
    boosts = np.zeros(len(found.ids))
    weight = RERANKER_IN_THREADS if found.threaded[leaders].all() else RERANKER
    boosts[leaders] = weight * (odds - odds.min(initial=np.inf))
    return boosts


def _passage_texts(feeds: Mapping[int, Feed], scope_ids: Ints, ids: Ints, positions: Ints) -> Sequence[str]:
    keys = list(zip(ids.tolist(), positions.tolist(), strict=True))
    wanted = [key for key in keys if key[0] >= 0]
    read = {key: text for id in set(scope_ids.tolist()) for key, text in feeds[id].passage_texts(wanted).items()}
    return [read.get(key, "") for key in keys]
