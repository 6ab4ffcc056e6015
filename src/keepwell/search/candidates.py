"""Choosing the entries worth scoring. This is the only part of a search that needs the scope's index."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from keepwell.domain.retrieval import Query
from keepwell.search.arrays import Floats, Ints, Mask, union
from keepwell.search.lexical.text import Word, asked_words, words
from keepwell.search.periods import may_name_date, named_periods
from keepwell.search.scope import ScopeIndex
from keepwell.search.semantic.encoder import Encoded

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
    named: bool  # whether the exact ones are so by an identifier
    complete: Mask  # has all the words that the question has besides its date
    in_period: Floats | None  # 0..1; None when the question names no date
    previous: Ints  # the position of the same day's entry saved just before, or -1
    following: Ints
    passages: Ints  # how many each has
    cosines: Floats  # of all their passages, end to end
    rarity: dict[Word, float]  # by asked word
    omitted_obsolete: list[int]
    truncated: bool


@dataclass(frozen=True, slots=True)
class _Source:
    """A way to find entries."""

    index: ScopeIndex
    top: Callable[[Mask, int], tuple[Ints, Floats]]  # at least so many of the best allowed slots, and their scores
    floor: float  # a match scores above this,
    clear: float  # and one beyond doubt, above this

    def best(self, allowed: Mask, count: int) -> tuple[Ints, Floats]:
        slots, scores = self.top(allowed, count)
        order = self.index.best(slots, scores, count, above=self.floor)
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
    sources = [_Source(index, matches.top, 0, 0)] if by_words else []
    if index.vectors and encoded:
        nearest = partial(index.vectors.nearest, encoded.vector, index.vectors.scan(encoded.vector))
        sources.append(_Source(index, nearest, query.min_similarity, CLEAR_SIMILARITY))

    count = query.candidates
    best, omitted = _best_current(sources, allowed, obsolete, count)
    chosen = [slots[:count] for slots in best]
    exact = matches.exact[allowed[matches.exact] & by_words]
    exact = exact[index.best(exact, matches.scores[exact], count, above=0)]
    period = _period(index, query, allowed) if query.context else None
    if period:
        inside = allowed & (index.days.values >= period[0]) & (index.days.values <= period[1] + REPORTING_DAYS)
        chosen += [source.best(inside, (count + 1) // 2)[0] for source in sources]
    if query.context:
        leaders = np.concatenate([slots[:LEADERS] for slots in chosen])
        beside = np.concatenate([index.neighbours(leaders, -1), index.neighbours(leaders, 1)])
        chosen.append(beside[(beside >= 0) & allowed[beside]])
    slots = union([*chosen, exact])
    slots = slots[index.ids.values[slots].argsort()]

    days = index.days.values[slots]
    adjacent = np.append(index.neighbours(slots[:-1], 1) == slots[1:], False)[: len(slots)]
    positions = np.arange(len(slots))
    subject = [not may_name_date(word.written, index.language) for word in asked] if period and by_words else []
    passages: Ints = np.zeros(len(slots), np.int32)
    cosines: Floats = np.empty(0, np.float32)
    if index.vectors and encoded:
        passages, cosines = index.vectors.compare(encoded.vector, slots)
    return Candidates(
        ids=index.ids.values[slots],
        days=days,
        bm25=matches.scores[slots] * by_words,
        exact=(slots[:, None] == exact).any(axis=1),
        named=matches.named,
        complete=matches.complete(slots, subject),
        in_period=_closeness(days, *period) if period else None,
        previous=np.where(adjacent[positions - 1], positions - 1, -1),
        following=np.where(adjacent, positions + 1, -1),
        passages=passages,
        cosines=cosines,
        rarity=dict(zip(asked, matches.rarity, strict=True)),
        omitted_obsolete=sorted(set(index.ids.values[omitted].tolist()), reverse=True),
        truncated=any(len(slots) > count for slots in best),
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


def _best_current(sources: list[_Source], allowed: Mask, obsolete: Mask, count: int) -> tuple[list[Ints], Ints]:
    """Each source's best, with one over to show that there are more; and the obsolete that would be among them."""
    best, omitted = [], []
    either = allowed | obsolete
    for source in sources:
        slots, scores = source.best(either, 2 * count)
        current = allowed[slots]
        omitted.append(slots[:count][(~current & (scores >= source.clear))[:count]])
        crowded_out = len(slots) == 2 * count and np.count_nonzero(current) <= count
        best.append(source.best(allowed, count + 1)[0] if crowded_out else slots[current])
    return best, np.concatenate(omitted)
