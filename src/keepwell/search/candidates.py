"""Choosing the entries worth scoring. This is the only part of a search that needs the indexes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from keepwell.domain.retrieval import Feed, Query, Role
from keepwell.search.arrays import Floats, Ints, Mask, union
from keepwell.search.lexical.languages import language_of_question, names_activity
from keepwell.search.lexical.text import Word, asked_words, unfinished_word
from keepwell.search.lexical.words import Statistics, WordMatches, match
from keepwell.search.periods import may_name_date, named_periods
from keepwell.search.scope import ScopeIndex, hashed
from keepwell.search.semantic.calibration import Calibration
from keepwell.search.semantic.encoder import Encoded
from keepwell.search.semantic.vectors import Vector

LEADERS = 5  # by words, and again by meaning; in a thread, their neighbours become candidates
FEW_ENTRIES = 2_000  # In a larger scope, only the leaders' stretches are checked for a thread.
REPORTING_DAYS = 7  # People write about things afterwards, so the days after a named period count too.


class Question(NamedTuple):
    """A query, and what the model and the indexes know of its words."""

    query: Query
    encoded: Encoded | None
    calibration: Calibration
    language: str
    words: Sequence[Word]
    statistics: Statistics
    period: tuple[int, int] | None  # the first and the last day that it names

    @property
    def min_similarity(self) -> float:
        return self.calibration.match if self.query.min_similarity is None else self.query.min_similarity

    @property
    def shares(self) -> dict[str, float]:
        return {word.written: share for word, share in zip(self.words, self.statistics.shares, strict=True)}

    @property
    def undated(self) -> list[bool]:
        """For each word, whether it is no part of the date that the question names."""
        return [not (self.period and may_name_date(word.written, self.language)) for word in self.words]

    @property
    def is_readable(self) -> bool:
        """Whether the model knows the question's script and language, and the scope's language."""
        if not self.encoded or self.encoded.is_foreign or not self.calibration.reads(self.language):
            return False
        # A scope's language is English until someone sets it, so the question's own words have a say.
        return self.calibration.reads(language_of_question(self.query.question, self.language))

    @property
    def has_unknown_code(self) -> bool:
        """Whether it has an identifier such as `BK-5012` that no entry holds."""
        counted = zip(self.words, self.statistics.frequencies, self.undated, strict=True)
        return any(undated and not count and word.is_code for word, count, undated in counted)


class Candidates(NamedTuple):
    """Arrays with a row for each candidate, by index and then in the order of saving."""

    ids: Ints
    scope_ids: Ints
    places: Ints  # in its index's order of saving
    days: Ints
    roles: Ints
    obsolete: Mask
    documents: Ints  # equal for the parts of one text, and 0 for an entry that was not imported
    lengths: Floats  # in words
    bm25: Floats
    held: Mask  # a column for each word of the question
    exact: Mask  # holds a rare identifier of the question, or all its words if one is rare
    named: Mask  # is exact by a distinctive identifier
    recalled: Mask  # lies in the period, of a question that names nothing else
    threaded: Mask  # is a turn of a conversation
    speaks: Mask  # opens with a word of the question, as a turn opens with its speaker
    asks: Mask  # ends with a question
    previous_ids: Ints  # of the turn before, even if that is no candidate, or -1
    passages: Ints  # how many it has
    cosines: Floats  # These two have a row for each passage instead, end to end.
    vectors: Vector


class FullWordMatch(NamedTuple):
    """An entry that holds every word of the question and is no candidate."""

    bm25: float
    id: int
    scope_id: int


class Gathered(NamedTuple):
    question: Question
    candidates: Candidates
    omitted_obsolete: list[int]
    truncated: bool
    searched_passages: int
    further: list[FullWordMatch]  # the best of them, the best first
    further_count: int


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
    indexes: Sequence[tuple[Feed, ScopeIndex]], query: Query, encoded: Encoded | None, calibration: Calibration
) -> Gathered:
    """Take candidates from indexes that are not empty. Words are weighed as if all entries were in one index."""
    language = indexes[0][1].language
    asked = asked_words(query.question, language)
    if unfinished := unfinished_word(query.question, language) if query.as_you_type else None:
        asked = (*(word for word in asked if word.written != unfinished.written), unfinished)
    occurrences = [index.words.occurrences(asked, index.alive.values, unfinished=unfinished) for _, index in indexes]
    selected = [index.select(query, feed.hidden_author) for feed, index in indexes]
    days = [(index.days.values, allowed) for (_, index), (allowed, _) in zip(indexes, selected, strict=True)]
    period = _period(query, language, days) if query.context else None
    question = Question(query, encoded, calibration, language, asked, Statistics.of(occurrences), period)
    parts = [
        _gather_one(question, feed.scope_id, index, match(asked, found, question.statistics), found.lengths, *masks)
        for (feed, index), found, masks in zip(indexes, occurrences, selected, strict=True)
    ]
    columns = zip(*(part.candidates for part in parts), strict=True)
    found = Candidates._make(map(np.concatenate, columns)) if parts[1:] else parts[0].candidates
    if found.exact.any() and not found.named.any():
        # A number or a product's name that is mentioned in passing must not outweigh the rest of the question.
        whole = (found.held @ np.multiply(question.statistics.shares, [bool(word.whole) for word in asked])).round(6)
        found = found._replace(exact=found.exact & (whole[found.exact].max() == whole.max()))
    return Gathered(
        question,
        found,
        [id for part in parts for id in part.omitted_obsolete],
        any(part.truncated for part in parts),
        sum(part.searched_passages for part in parts),
        sorted((each for part in parts for each in part.further), key=lambda each: -each.bm25)[: query.further or 1],
        sum(part.further_count for part in parts),
    )


def _gather_one(
    question: Question,
    scope_id: int,
    index: ScopeIndex,
    matches: WordMatches,
    lengths: Floats,
    allowed: Mask,
    obsolete: Mask,
) -> Gathered:
    query, encoded, count = question.query, question.encoded, question.query.candidates
    by_words = query.mode != "semantic" or encoded is None
    sources = [_Source(index, matches.top, 0, 0)] if by_words else []
    if index.vectors and encoded:
        nearest = partial(index.vectors.nearest, encoded.vector, index.vectors.scan(encoded.vector))
        sources.append(_Source(index, nearest, question.min_similarity, question.calibration.clear))

    best, omitted = _best_current(sources, allowed, obsolete, count)
    exact = matches.exact[allowed[matches.exact] & by_words]
    exact = exact[index.best(exact, matches.scores[exact], count, above=0)]
    in_period, recalled = _of_period(question, index, sources, allowed)
    chosen = [*(slots[:count] for slots in best), *in_period]
    leaders = np.concatenate([slots[:LEADERS] for slots in chosen]) if query.context else exact[:0]
    if len(turns := leaders[index.in_thread(leaders, leaders)]):
        beside = np.concatenate([index.neighbours(turns, step) for step in (-2, -1, 1, 2)])
        chosen.append(beside[(beside >= 0) & allowed[beside]])
    slots = union([*chosen, exact])
    slots = slots[index.ids.values[slots].argsort()]

    is_exact, before = (slots[:, None] == exact).any(axis=1), index.neighbours(slots, -1)
    first_words = [hashed(word.written) for word in question.words]
    compared = np.zeros(len(slots), np.int32), np.empty(0, np.float32), np.empty((0, 0), np.int8)
    candidates = Candidates(
        index.ids.values[slots],
        np.full(len(slots), scope_id),
        index.places(slots),
        index.days.values[slots],
        index.roles.values[slots],
        index.obsolete(slots),
        index.documents.values[slots],
        lengths[slots],
        matches.scores[slots] * by_words,
        matches.held(slots).T & by_words,
        is_exact,
        is_exact & matches.named,
        np.isin(slots, recalled) if len(recalled) else np.zeros(len(slots), np.bool_),
        index.in_thread(slots, slots if query.context and len(index) <= FEW_ENTRIES else turns),
        (index.first_words.values[slots, None] == first_words).any(axis=1),
        index.asks.values[slots],
        np.where(before >= 0, index.ids.values[before], -1),
        *(index.vectors.compare(encoded.vector, slots) if index.vectors and encoded else compared),
    )
    further = exact[:0] if query.further is None else _holding_all(index, matches, allowed, slots)
    listed = further[index.best(further, matches.scores[further], query.further or 1, above=0)]
    return Gathered(
        question,
        candidates,
        sorted(set(index.ids.values[omitted[index.roles.values[omitted] < Role.EXCHANGE]].tolist()), reverse=True),
        any(len(slots) > count for slots in (*best, recalled)),
        index.vectors.passages_of(allowed) if index.vectors else 0,
        [FullWordMatch(float(matches.scores[slot]), int(index.ids.values[slot]), scope_id) for slot in listed],
        len(further),
    )


def _of_period(question: Question, index: ScopeIndex, sources: list[_Source], allowed: Mask) -> tuple[list[Ints], Ints]:
    """Return the best slots of the period that the question names, and all of them if it names nothing else."""
    recalled: Ints = np.empty(0, np.intp)
    if not question.period:
        return [], recalled
    (start, end), days, count = question.period, index.days.values, question.query.candidates
    inside = allowed & (days >= start) & (days <= end + REPORTING_DAYS)
    best = [source.best(inside, (count + 1) // 2)[0] for source in sources]
    if question.query.mode == "hybrid" and not any(map(_is_subject, question.words, question.undated)):
        # "What happened yesterday?" has neither words nor meaning in common with its answers.
        recalled = (inside & (days <= end)).nonzero()[0]
        best.append(recalled[index.best(recalled, np.ones(len(recalled), np.float32), count, above=0)])
    return best, recalled


def _is_subject(word: Word, undated: bool) -> bool:
    return word.is_identifier or (undated and not names_activity(word.written))


def _holding_all(index: ScopeIndex, matches: WordMatches, allowed: Mask, candidates: Ints) -> Ints:
    """Return the slots that hold every word of the question and are not candidates."""
    slots = matches.holding_all()
    if not len(slots):
        return slots
    others = allowed.copy()
    others[candidates] = False
    slots = slots[others[slots]]
    documents = index.documents.values[slots]
    if documents.any():
        # The parts of one document take one place, which a candidate may have taken already.
        first = np.zeros(len(slots), np.bool_)
        by_id = index.ids.values[slots].argsort()
        first[by_id[np.unique(documents[by_id], return_index=True)[1]]] = True
        slots = slots[(documents == 0) | (first & ~np.isin(documents, index.documents.values[candidates]))]
    return slots


def _period(query: Query, language: str, dated: Sequence[tuple[Ints, Mask]]) -> tuple[int, int] | None:
    """Return the likeliest reading of the question's date that has entries, given each index's days and selection."""
    for period in named_periods(query.question, query.today, language):
        start, end = (day.toordinal() for day in period)
        if any((allowed & (days >= start) & (days <= end + REPORTING_DAYS)).any() for days, allowed in dated):
            return start, end
    return None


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
