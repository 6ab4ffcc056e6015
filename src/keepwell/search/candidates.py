"""Choosing the entries worth scoring. This is the only part of a search that needs the scope's index."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from keepwell.domain.retrieval import Query
from keepwell.search.arrays import Floats, Ints, Mask, union
from keepwell.search.lexical.languages import language_of_question, names_activity
from keepwell.search.lexical.text import Word, asked_words, unfinished_word
from keepwell.search.lexical.words import WordMatches
from keepwell.search.periods import may_name_date, named_periods
from keepwell.search.scope import ScopeIndex
from keepwell.search.semantic.calibration import Calibration
from keepwell.search.semantic.encoder import Encoded

LEADERS = 5  # of each source; their neighbours become candidates
REPORTING_DAYS = 7  # people write about things afterwards
AFTERWARDS = 0.75  # what those days count, against a day inside the period


class Further(NamedTuple):
    """The entries that hold every word of the question and are not candidates. Only the best are listed."""

    ids: list[int]
    bm25: list[float]
    total: int


@dataclass(frozen=True, slots=True)
class Candidates:
    """Arrays with a value per candidate, in the order of saving, unless noted."""

    ids: Ints
    days: Ints
    documents: Ints  # equal for the parts of one text, and 0 for an entry that was not imported
    bm25: Floats
    coverage: Floats
    exact: Mask
    named: bool  # whether the exact ones are so by a distinctive identifier
    complete: Mask  # has all the words that the question has besides its date
    in_period: Floats | None  # 0..1; None when the question names no date
    recalled: Mask  # lies in the period, of a question that names nothing else
    previous: Ints  # the position of the same day's entry saved just before, or -1
    following: Ints
    previous_ids: Ints  # the id of the entry saved just before, even if it is no candidate, or -1
    passages: Ints  # how many each has
    cosines: Floats  # of all their passages, end to end
    rarity: dict[Word, float]  # by asked word
    shares: dict[str, float]  # by asked word as written; they sum to 1
    omitted_obsolete: list[int]
    truncated: bool
    threaded: bool  # whether neighbours and days count
    readable: bool  # whether the model knows the question's script and the scope's language
    unknown_code: bool
    searched: int  # how many entries met the conditions
    searched_passages: int
    further: Further
    calibration: Calibration
    min_similarity: float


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


def gather(
    index: ScopeIndex, query: Query, encoded: Encoded | None, calibration: Calibration | None = None
) -> Candidates:
    calibration = calibration or Calibration()
    min_similarity = calibration.match if query.min_similarity is None else query.min_similarity
    allowed, obsolete = index.select(query)
    asked = asked_words(query.question, index.language)
    if unfinished := unfinished_word(query.question, index.language) if query.as_you_type else None:
        asked = (*(word for word in asked if word.written != unfinished.written), unfinished)
    matches = index.words.match(asked, index.alive.values, unfinished=unfinished)
    by_words = query.mode != "semantic" or encoded is None
    sources = [_Source(index, matches.top, 0, 0)] if by_words else []
    if index.vectors and encoded:
        nearest = partial(index.vectors.nearest, encoded.vector, index.vectors.scan(encoded.vector))
        sources.append(_Source(index, nearest, min_similarity, calibration.clear))

    count = query.candidates
    best, omitted = _best_current(sources, allowed, obsolete, count)
    chosen = [slots[:count] for slots in best]
    exact = matches.exact[allowed[matches.exact] & by_words]
    exact = exact[index.best(exact, matches.scores[exact], count, above=0)]
    period = _period(index, query, allowed) if query.context else None
    if period:
        inside = allowed & (index.days.values >= period[0]) & (index.days.values <= period[1] + REPORTING_DAYS)
        chosen += [source.best(inside, (count + 1) // 2)[0] for source in sources]
    undated = [not (period and may_name_date(word.written, index.language)) for word in asked]
    recalled: Ints = np.empty(0, np.intp)
    if period and query.mode == "hybrid" and not any(map(_is_subject, asked, undated)):
        # "What happened yesterday?" has neither words nor meaning in common with its answers.
        recalled = (allowed & (index.days.values >= period[0]) & (index.days.values <= period[1])).nonzero()[0]
        chosen.append(recalled[index.best(recalled, np.ones(len(recalled), np.float32), count, above=0)])
    threaded = query.context and index.threaded
    if threaded:
        leaders = np.concatenate([slots[:LEADERS] for slots in chosen])
        beside = np.concatenate([index.neighbours(leaders, -1), index.neighbours(leaders, 1)])
        chosen.append(beside[(beside >= 0) & allowed[beside]])
    slots = union([*chosen, exact])
    slots = slots[index.ids.values[slots].argsort()]

    days = index.days.values[slots]
    adjacent = np.zeros(len(slots), np.bool_)
    before: Ints = np.full(len(slots), -1)
    if threaded:
        before = index.neighbours(slots, -1)
        adjacent[:-1] = before[1:] == slots[:-1]
    positions = np.arange(len(slots))
    held = matches.held(slots) & by_words
    counts = list(map(len, matches.holders))
    shares = index.words.shares(counts, len(index))
    is_recalled = np.isin(slots, recalled) if len(recalled) else np.zeros(len(slots), np.bool_)
    subject = [bool(period and count and kept) for count, kept in zip(counts, undated, strict=True)]
    is_exact = (slots[:, None] == exact).any(axis=1)
    if len(exact) and not matches.named:
        # A number or a product's name that is mentioned in passing must not outweigh the rest of the question.
        whole = np.dot(np.multiply(shares, [bool(word.whole) for word in asked]), held).round(6)
        is_exact &= whole[is_exact].max() == whole.max()
    passages: Ints = np.zeros(len(slots), np.int32)
    cosines: Floats = np.empty(0, np.float32)
    if index.vectors and encoded:
        passages, cosines = index.vectors.compare(encoded.vector, slots)
    return Candidates(
        ids=index.ids.values[slots],
        days=days,
        documents=index.documents.values[slots],
        coverage=np.dot(shares, held).round(6),
        bm25=matches.scores[slots] * by_words,
        exact=is_exact,
        named=matches.named,
        complete=np.logical_and.reduce(held[np.array(subject, np.bool_)], initial=any(subject)) | is_recalled,
        in_period=_closeness(days, *period) if period else None,
        recalled=is_recalled,
        previous=np.where(adjacent[positions - 1], positions - 1, -1),
        following=np.where(adjacent, positions + 1, -1),
        previous_ids=np.where(before >= 0, index.ids.values[before], -1),
        passages=passages,
        cosines=cosines,
        rarity=dict(zip(asked, matches.rarity, strict=True)),
        shares={word.written: share for word, share in zip(asked, shares, strict=True)},
        omitted_obsolete=sorted(set(index.ids.values[omitted].tolist()), reverse=True),
        truncated=any(len(slots) > count for slots in (*best, recalled)),
        threaded=threaded,
        readable=bool(encoded and not encoded.is_foreign and _reads(calibration, query.question, index.language)),
        unknown_code=any(
            kept and not count and word.is_code for word, count, kept in zip(asked, counts, undated, strict=True)
        ),
        searched=int(np.count_nonzero(allowed)),
        searched_passages=index.vectors.passages_of(allowed) if index.vectors else 0,
        further=Further([], [], 0)
        if query.further is None
        else _further(index, matches, allowed, slots, query.further),
        calibration=calibration,
        min_similarity=min_similarity,
    )


def _is_subject(word: Word, undated: bool) -> bool:
    return word.is_identifier or (undated and not names_activity(word.written))


def _reads(calibration: Calibration, question: str, language: str) -> bool:
    # A scope's language is English until someone sets it, so the question's own words have a say.
    return calibration.reads(language) and calibration.reads(language_of_question(question, language))


def _further(index: ScopeIndex, matches: WordMatches, allowed: Mask, candidates: Ints, count: int) -> Further:
    others = allowed.copy()
    others[candidates] = False
    slots = matches.holding_all()
    slots = slots[others[slots]]
    documents = index.documents.values[slots]
    if documents.any():
        # The parts of one document take one place, which a candidate may have taken already.
        first = np.zeros(len(slots), np.bool_)
        by_id = index.ids.values[slots].argsort()
        first[by_id[np.unique(documents[by_id], return_index=True)[1]]] = True
        slots = slots[(documents == 0) | (first & ~np.isin(documents, index.documents.values[candidates]))]
    best = slots[index.best(slots, matches.scores[slots], max(count, 1), above=0)]
    return Further(index.ids.values[best].tolist(), matches.scores[best].tolist(), len(slots))


def _period(index: ScopeIndex, query: Query, allowed: Mask) -> tuple[int, int] | None:
    """Return the likeliest reading of the question's date that has entries."""
    days = index.days.values
    for period in named_periods(query.question, query.today, index.language):
        start, end = (day.toordinal() for day in period)
        if (allowed & (days >= start) & (days <= end + REPORTING_DAYS)).any():
            return start, end
    return None


def _closeness(days: Ints, start: int, end: int) -> Floats:
    return np.where(days <= end, 1.0, AFTERWARDS) * ((days >= start) & (days <= end + REPORTING_DAYS))


def _best_current(sources: list[_Source], allowed: Mask, obsolete: Mask, count: int) -> tuple[list[Ints], Ints]:
    """Return each source's best, with one over to show that there are more, and the obsolete ones among the best."""
    best, omitted = [], []
    either = allowed | obsolete
    for source in sources:
        slots, scores = source.best(either, 2 * count)
        current = allowed[slots]
        omitted.append(slots[:count][(~current & (scores >= source.clear))[:count]])
        crowded_out = len(slots) == 2 * count and np.count_nonzero(current) <= count
        best.append(source.best(allowed, count + 1)[0] if crowded_out else slots[current])
    return best, np.concatenate(omitted)
