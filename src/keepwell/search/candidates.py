"""Choosing the entries worth scoring. This is the only part of a search that needs the scope's index."""

from dataclasses import dataclass

import numpy as np

from keepwell.domain.retrieval import Query
from keepwell.search.arrays import Floats, Ints, Mask, highest
from keepwell.search.encoder import Encoded
from keepwell.search.periods import named_periods
from keepwell.search.scope import ScopeIndex
from keepwell.search.text import Word, asked_words, words
from keepwell.search.vectors import Vector

SIMILARITY_FLOOR = 0.1
CLEAR_SIMILARITY = 0.3  # unrelated texts seldom come this close
LEADERS = 5  # of each source; their neighbours become candidates
REPORTING_DAYS = 7  # people write about things afterwards
AFTERWARDS = 0.75  # what those days count, against a day inside the period


@dataclass(frozen=True, slots=True)
class Candidates:
    """Arrays with a value per candidate, in the order of saving, unless noted."""

    ids: Ints
    days: Ints
    bm25: Floats
    exact: Mask
    in_period: Floats | None  # 0..1; None when the question names no date
    previous: Ints  # the position of the same day's entry saved just before, or -1
    following: Ints
    passages: Ints  # how many each has
    cosines: Floats  # of all their passages, end to end
    rarity: dict[Word, float]  # by asked word
    omitted_obsolete: list[int]
    truncated: bool


class _Sources:
    """Every entry's standing by words and by meaning, from which the best under any condition are drawn."""

    def __init__(self, index: ScopeIndex, bm25: Floats | None, vector: Vector | None) -> None:
        self._index = index
        self._bm25 = bm25
        self._vector = vector
        self._scanned = index.vectors.scan(vector) if index.vectors and vector is not None else None

    def best(self, allowed: Mask, count: int, floor: float = SIMILARITY_FLOOR) -> list[tuple[Ints, Floats]]:
        """Slots and their scores for each source, best first."""
        found = []
        if self._bm25 is not None:
            slots = highest(self._bm25 * allowed, count, above=0)
            found.append(self._first(slots, self._bm25[slots], count, above=0))
        if self._index.vectors and self._vector is not None and self._scanned is not None:
            slots, cosines = self._index.vectors.nearest(self._vector, self._scanned, allowed, count)
            found.append(self._first(slots, cosines, count, above=floor))
        return found

    def _first(self, slots: Ints, scores: Floats, count: int, above: float) -> tuple[Ints, Floats]:
        order = self._index.best(slots, scores, count, above)
        return slots[order], scores[order]


def gather(index: ScopeIndex, query: Query, encoded: Encoded | None) -> Candidates:
    allowed, obsolete = index.select(query)
    asked = asked_words(query.question, index.language)
    unfinished = None
    if query.as_you_type and query.question[-1:].isalnum():
        # The start of a word may look like a stop word: "the" of "theme".
        *_, unfinished = None, *words(query.question, index.language)
        if unfinished:
            asked = (*(word for word in asked if word.written != unfinished.written), unfinished)
    matches = index.words.match(asked, index.alive.values, unfinished=unfinished)
    by_words = query.mode != "semantic" or encoded is None
    sources = _Sources(index, matches.scores if by_words else None, encoded.vector if encoded else None)

    count = query.candidates
    best = sources.best(allowed, count + 1)
    chosen = [slots[:count] for slots, _ in best]
    exact = matches.exact[allowed[matches.exact] & by_words]
    exact = exact[index.best(exact, matches.scores[exact], count, above=0)]
    period = _period(index, query, allowed) if query.context else None
    if period:
        inside = allowed & (index.days.values >= period[0]) & (index.days.values <= period[1] + REPORTING_DAYS)
        chosen += [slots for slots, _ in sources.best(inside, (count + 1) // 2)]
    if query.context:
        leaders = np.concatenate([slots[:LEADERS] for slots in chosen])
        beside = np.concatenate([index.neighbours(leaders, -1), index.neighbours(leaders, 1)])
        chosen.append(beside[(beside >= 0) & allowed[beside]])
    slots = np.unique(np.concatenate([*chosen, exact]))
    slots = slots[index.ids.values[slots].argsort()]

    days = index.days.values[slots]
    adjacent = np.append(index.neighbours(slots[:-1], 1) == slots[1:], False)[: len(slots)]
    positions = np.arange(len(slots))
    passages: Ints = np.zeros(len(slots), np.int32)
    cosines: Floats = np.empty(0, np.float32)
    if index.vectors and encoded:
        passages, cosines = index.vectors.compare(encoded.vector, slots)
    return Candidates(
        ids=index.ids.values[slots],
        days=days,
        bm25=matches.scores[slots] * by_words,
        exact=(slots[:, None] == exact).any(axis=1),
        in_period=_closeness(days, *period) if period else None,
        previous=np.where(adjacent[positions - 1], positions - 1, -1),
        following=np.where(adjacent, positions + 1, -1),
        passages=passages,
        cosines=cosines,
        rarity=dict(zip(asked, matches.rarity, strict=True)),
        omitted_obsolete=_omitted(index, sources, obsolete, best, count),
        truncated=any(len(slots) > count for slots, _ in best),
    )


def _period(index: ScopeIndex, query: Query, allowed: Mask) -> tuple[int, int] | None:
    """The likeliest reading of the question's date that has entries."""
    days = index.days.values
    for period in named_periods(query.question, query.today, index.language):
        start, end = (day.toordinal() for day in period)
        if (allowed & (days >= start) & (days <= end + REPORTING_DAYS)).any():
            return start, end
    return None


def _closeness(days: Ints, start: int, end: int) -> Floats:
    return np.where(days <= end, 1.0, AFTERWARDS) * ((days >= start) & (days <= end + REPORTING_DAYS))


def _omitted(
    index: ScopeIndex, sources: _Sources, obsolete: Mask, best: list[tuple[Ints, Floats]], count: int
) -> list[int]:
    """The obsolete entries that clearly match, and well enough to have been candidates."""
    if not obsolete.any():
        return []
    ids: set[int] = set()
    for (slots, scores), (_, current) in zip(sources.best(obsolete, count, CLEAR_SIMILARITY), best, strict=True):
        cut_off = current[count - 1] if len(current) >= count else 0
        ids.update(index.ids.values[slots[scores >= cut_off]].tolist())
    return sorted(ids, reverse=True)
