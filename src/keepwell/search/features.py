"""What is known of each candidate, as numbers. `ranking.py` weighs them and orders the hits."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from keepwell.domain.retrieval import Feed, Role
from keepwell.search.arrays import Floats, Ints, starts_of
from keepwell.search.candidates import REPORTING_DAYS, Candidates, Question
from keepwell.search.lexical.languages import tells_of_the_past
from keepwell.search.semantic.encoder import Encoded
from keepwell.search.semantic.late_interaction import standings, token_matches, token_weights
from keepwell.search.weights import WEIGHTS

MEANING = 0.65  # This share of the base is meaning, as in mem4dev, and the rest is words.
FOREIGN_MEANING = 0.3  # Meaning has this share instead for a question in a script that the model does not know.
LATE = 0.55  # This share of meaning is late interaction, and the rest is the pooled vector.
READ_PASSAGES = 32  # So many passages have their tokens fetched and compared,
READ_TURNS = 80  # or so many in a conversation, whose turns are short and can be lifted from far behind.
RUNNER_UP = 0.1  # A passage is this much less likely to be read for each better passage of the same entry.
AFTERWARDS = 0.75  # A day just after a named period counts this much, against one inside it.
NO_SPEAKER = 0.4  # Surroundings count this much if the question names no speaker, as in one person's own notes.
FULL_TURN = 25  # A turn of a conversation with fewer words than this is more likely to be small talk.
_OF_TURNS = ("previous", "following", "nearby", "day", "reply", "speaker", "substance")


class Meaning(NamedTuple):
    """What the model says of each candidate."""

    similarity: Floats  # the cosine of its closest passage
    standing: Floats  # 0..1, against the other candidates
    opening: Floats  # the same for its first passage alone
    passage: Ints  # the position of its best passage
    detail: Floats  # the mean cosine of the question's tokens with its closest ones, or 0 if they were not read
    familiarity: float = 0  # the same for the closest tokens in any candidate


class Features(NamedTuple):
    base: dict[str, Floats]  # meaning and words, already weighed
    context: dict[str, Floats]  # by the names of `Weights`; a feature that applies to no candidate is left out
    coverage: Floats  # the share of the question's words that each holds
    meaning: Meaning


def features(question: Question, found: Candidates, feeds: Mapping[int, Feed]) -> Features:
    embedded, encoded = found.passages > 0, question.encoded
    coverage = (found.held @ np.array(question.statistics.shares)).round(6)
    bm25 = found.bm25.astype(np.float64) / (found.bm25.max() or 1)
    # Where nothing matches well, the best BM25 is a chance word's, which must not outweigh meaning.
    is_readable = question.is_readable
    words = np.where(embedded, bm25 * coverage**2, bm25) if is_readable else bm25
    nothing = np.zeros_like(words)
    meaning = Meaning(nothing, nothing, nothing, np.zeros_like(found.ids), nothing)
    if encoded and embedded.any():
        meaning = _meaning(question, encoded, found, feeds, words, is_readable)
    by_meaning = meaning.similarity > question.min_similarity

    # Words carry the whole base of an entry that has no vectors, which would otherwise sink below vague matches.
    weight = FOREIGN_MEANING if encoded and encoded.is_foreign else MEANING
    share = embedded * (1.0 if question.query.mode == "semantic" else weight)
    base = {"semantic": share * meaning.standing * by_meaning, "lexical": (1 - share) * words}
    context = _surroundings(question, found, base["semantic"] + base["lexical"])
    if question.query.context:
        context |= {"opening": np.where(embedded, meaning.opening * by_meaning, words), "rare_words": bm25}
        if (is_record := found.roles >= Role.EXCHANGE).any():
            context["history_words"] = bm25 * is_record  # Only a part of a record is encoded.
            if not tells_of_the_past(question.query.question):
                days = np.unique(found.days[is_record])
                context["latest_work"] = is_record * days.searchsorted(found.days) / len(days)
    return Features(base, context, coverage, meaning)


def turn_scale(found: Candidates, parts: Mapping[str, Floats]) -> Floats:
    """Return a factor for each score, so that surroundings reorder a conversation and give it no lead over notes."""
    scale = np.ones(len(found.ids))
    if found.threaded.any():
        alone = np.sum([values for name, values in parts.items() if name not in _OF_TURNS], axis=0)[found.threaded]
        scale[found.threaded] = alone.max() / (np.sum(list(parts.values()), axis=0)[found.threaded].max() or 1)
    return scale


def _surroundings(question: Question, found: Candidates, base: Floats) -> dict[str, Floats]:
    """Return the features that come from a candidate's date, and from the turns around it."""
    context: dict[str, Floats] = {}
    if question.period:
        start, end = question.period
        inside = (found.days >= start) & (found.days <= end + REPORTING_DAYS)
        context["period"] = np.where(found.days <= end, 1.0, AFTERWARDS) * inside
    if not found.threaded.any():
        return context
    turns = found.threaded.nonzero()[0]  # They all come from one index, so their places rise.
    places, days, own = found.places[turns], found.days[turns], base[turns]

    def beside(step: int, values: Floats = own) -> Floats:
        at = places.searchsorted(places + step).clip(max=len(turns) - 1)
        found: Floats = values[at] * ((places[at] == places + step) & (days[at] == days))
        return found

    speaks, day = found.speaks[turns], np.unique(days, return_inverse=True)[1]
    best_of_day = np.zeros_like(own)
    np.maximum.at(best_of_day, day, own)
    of_turns = {
        "day": best_of_day[day],
        "previous": beside(-1),
        "following": beside(1),
        "nearby": np.maximum(beside(-2), beside(2)),
        "speaker": speaks * 1.0,
        "reply": speaks * beside(-1, own * found.asks[turns]),
        "substance": speaks * np.minimum(found.lengths[turns] / FULL_TURN, 1),
    }
    for name, values in of_turns.items():
        context[name] = np.zeros_like(base)
        context[name][turns] = values * (1 if speaks.any() else NO_SPEAKER)
    return context


def _meaning(
    question: Question, encoded: Encoded, found: Candidates, feeds: Mapping[int, Feed], words: Floats, is_readable: bool
) -> Meaning:
    calibration, embedded = question.calibration, found.passages > 0
    owners, starts = np.arange(len(found.ids)).repeat(found.passages), starts_of(found.passages)
    positions = np.arange(len(owners)) - starts[owners]
    similarity = np.maximum.reduceat(found.cosines.astype(np.float64), starts[embedded])
    pooled = _spread(found.cosines.astype(np.float64), similarity.min(), calibration.least_spread)

    read = _most_promising(question, found, (pooled + words[owners]) / 2, owners, positions)
    wanted = list(zip(found.ids[owners[read]].tolist(), positions[read].tolist(), strict=True))
    bits: dict[tuple[int, int], bytes] = {}
    scope_ids = found.scope_ids[owners[read]].tolist()
    for scope_id in set(scope_ids):
        bits |= feeds[scope_id].token_bits([key for key, id in zip(wanted, scope_ids, strict=True) if id == scope_id])
    read = read[[key in bits for key in wanted]]

    late, details, familiarity = pooled, np.zeros(len(found.ids)), 0.0
    if len(read):
        rarity = dict(zip(question.words, question.statistics.rarity, strict=True))
        weights = token_weights(question.query.question, encoded.tokens, rarity)
        matches = calibration.of_tokens(token_matches(encoded, [bits[key] for key in wanted if key in bits]))
        np.maximum.at(details, owners[read], (matches * weights).sum(axis=1))
        familiarity = float((matches.max(axis=0) * weights).sum())
        # A shared word has its part of the score already, so here it counts for no more than a synonym.
        raw = standings(np.minimum(matches, calibration.synonym) if is_readable else matches, weights)
        late = np.zeros_like(pooled)
        # The scale starts at the middle passage, since the worst is often an outlier that would flatten the rest.
        late[read] = _spread(raw, np.sort(raw)[(len(raw) - 1) // 2], calibration.least_spread)
    scores = (1 - LATE) * pooled + LATE * late
    best = np.lexsort((-scores, owners))[starts[embedded]]
    columns = np.zeros((4, len(found.ids)))
    columns[:, embedded] = similarity, scores[best], scores[starts[embedded]], positions[best]
    return Meaning(columns[0], columns[1], columns[2], columns[3].astype(np.intp), details, familiarity)


def _most_promising(question: Question, found: Candidates, promise: Floats, owners: Ints, positions: Ints) -> Ints:
    """Choose the passages that can plausibly reach the top, given a first guess at each one's base."""
    base = np.zeros(len(found.ids))
    np.maximum.at(base, owners, promise)
    boosts = {name: getattr(WEIGHTS, name) * values for name, values in _surroundings(question, found, base).items()}
    promise = (promise + sum(boosts.values(), np.zeros_like(base))[owners]) * turn_scale(found, boosts | {"": base})[
        owners
    ]
    better = np.empty_like(positions)
    better[np.lexsort((-found.cosines, owners))] = positions
    handicap = RUNNER_UP * np.minimum(better, positions + 1)  # A first passage is often read, as it counts twice.
    read: Ints = np.lexsort((-found.ids[owners], -found.days[owners], handicap - promise))
    return read[: READ_TURNS if found.threaded[owners[read[0]]] else READ_PASSAGES]


def _spread(values: Floats, low: float, least: float) -> Floats:
    """Map `low` to 0 and the highest to 1. Values that differ by much less than `least` all stay near 1."""
    top = values.max()
    spread: Floats = np.maximum(1 - (top - values) / max(top - low, least), 0)
    return spread
