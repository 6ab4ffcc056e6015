"""Finding the entries that a later entry seems to outdate, though nobody has linked the two."""

import re
from collections.abc import Iterable, Mapping, Sequence
from string import digits
from typing import NamedTuple

import numpy as np

from keepwell.domain.retrieval import Change, Feed, Hit, Query
from keepwell.search.arrays import Floats, Ints
from keepwell.search.lexical.languages import announces_change
from keepwell.search.lexical.text import Word, words
from keepwell.search.scope import ScopeIndex
from keepwell.search.semantic.calibration import FAINTEST, Calibration
from keepwell.search.semantic.encoder import Encoded

NEIGHBOURS = 4  # The cosine of the next neighbour after these stands for entries that are merely on the topic.
BEHIND_THE_NEAREST = 0.07  # Each of the two must be the other's nearest entry, give or take this much.
COMPARED_CHARACTERS = 1_000

# A pair's evidence is by how much its cosine stands out from the neighbourhood, and these.
REPEATED_WORDS = 0.5  # This is multiplied by the share of the earlier entry's words that the later one repeats.
WORD_OF_CHANGE = 0.15
SAME_DAY = -0.1  # What is written in one sitting tends to hold together, unless it has a word of change.
LONG_TEXT = -0.25  # A long record says many things, and a later one seldom overturns it whole.
ENOUGH = 0.3

_NUMBERED = re.compile(r"[A-Z]+[-_]?\d{2,}")


class _Pair(NamedTuple):
    old: int  # This is a slot, and so is `new`.
    new: int
    cosine: float
    lead: float  # The cosine stands this far above the neighbourhoods of the two.


class ChangeFinder:
    """Two entries make a change when they are far closer to each other than to any other, and share their words.

    Searches, saves and Review judge a pair alike, except that a question can rule one out. A finder serves one call,
    under the index's lock.
    """

    def __init__(self, index: ScopeIndex, feed: Feed, calibration: Calibration, asked: Iterable[Word] = ()) -> None:
        self._asked = set(map(_term, asked))
        assert index.vectors
        self._index, self._vectors, self._feed, self._calibration = index, index.vectors, feed, calibration
        self._nearest: dict[int, dict[int, float]] = {}

    def among(self, ids: Sequence[int], leading: int) -> list[Change]:
        """Return the changes within these entries that involve one of the `leading` first."""
        slots = self._index.comparable(ids)
        if len(slots) < 2:
            return []
        # The entries at hand show part of each neighbourhood, which rules out most pairs without a scan.
        cosines, leads = self._leads_among(slots, np.arange(len(slots))[:leading])
        rows, columns = (leads >= self._calibration.same_subject).nonzero()
        if not len(rows):
            return []
        lesser = np.minimum(leads[rows, columns], self._leads_among(slots, columns)[1][np.arange(len(rows)), rows])
        found = (slots[rows], slots[columns], cosines[rows, columns], lesser)
        return self._judge([self._pair(*each) for each in zip(*(array.tolist() for array in found), strict=True)])

    def around(self, ids: Sequence[int]) -> list[Change]:
        """Return the changes that involve one of these entries. Each entry costs a scan of the scope."""
        slots = self._index.comparable(ids).tolist()
        least = self._calibration.neighbourhood + self._calibration.same_subject
        found = ((slot, *each) for slot in slots for each in self._neighbours(slot).items() if each[1] >= least)
        return self._judge([self._pair(slot, other, cosine, self._lead(slot, cosine)) for slot, other, cosine in found])

    def beyond(self, ids: Sequence[int], query: Query) -> list[Change]:
        """Return the change of the first entry, if its successor passes the query's filters and is not among these."""
        missed = [change for change in self.around(ids[:1]) if change.old == ids[0] and change.new not in ids]
        return [change for change in missed if (self._index.select(query)[0] & self._index.marked([change.new])).any()]

    def successor(self, change: Change, encoded: Encoded, asked: Mapping[str, float]) -> Hit:
        """Return a hit for a successor that owes its place to the hit that it outdates."""
        _, cosines = self._vectors.compare(encoded.vector, self._index.comparable([change.new]))
        similarity = max(float(cosines.max()), FAINTEST)
        return Hit(change.new, 0, similarity, None, 0, [], [], int(cosines.argmax()), False, asked=asked)

    def _leads_among(self, slots: Ints, rows: Ints) -> tuple[Floats, Floats]:
        """Return the cosines of the slots at some positions with all the others, and the lead of each cosine."""
        cosines = self._vectors.between(slots[rows], slots)
        cosines[np.arange(len(rows)), rows] = -1
        return cosines, self._leads(cosines, np.sort(cosines)[:, ::-1])

    def _leads(self, cosines: Floats, neighbours: Floats) -> Floats:
        """Return how far cosines stand out from a row of neighbours, the nearest first. Only the nearest's does."""
        crowd = neighbours[:, NEIGHBOURS : NEIGHBOURS + 1].max(
            axis=1, keepdims=True, initial=self._calibration.neighbourhood
        )
        counts = (cosines >= neighbours[:, :1] - BEHIND_THE_NEAREST) & (crowd < self._calibration.series)
        leads: Floats = (cosines - crowd) * counts
        return leads

    def _pair(self, one: int, other: int, cosine: float, lead: float) -> _Pair:
        old, new = sorted((one, other), key=self._time)
        return _Pair(old, new, cosine, lead)

    def _time(self, slot: int) -> tuple[int, int]:
        return int(self._index.days.values[slot]), self._id(slot)

    def _id(self, slot: int) -> int:
        return int(self._index.ids.values[slot])

    def _neighbours(self, slot: int) -> dict[int, float]:
        """Return the current entries that are nearest to one, the nearest first, with their cosines."""
        if slot not in self._nearest:
            vector, allowed = self._vectors.opening(slot), self._index.current()
            allowed[slot] = False
            slots, _ = self._vectors.nearest(vector, self._vectors.scan(vector), allowed, 2 * NEIGHBOURS)
            cosines = self._vectors.between(np.array([slot]), slots)[0]
            order = self._index.best(slots, cosines, NEIGHBOURS + 1, above=-1)
            self._nearest[slot] = dict(zip(slots[order].tolist(), cosines[order].tolist(), strict=True))
        return self._nearest[slot]

    def _lead(self, slot: int, cosine: float) -> float:
        neighbours = list(self._neighbours(slot).values()) or [1.0]
        return float(self._leads(np.array([[cosine]]), np.array([neighbours]))[0, 0])

    def _judge(self, pairs: Sequence[_Pair]) -> list[Change]:
        """Return the pairs with enough evidence. An entry with several successors is given the latest."""
        documents = self._index.documents.values
        pairs = [pair for pair in pairs if pair.lead >= self._calibration.same_subject]
        pairs = [pair for pair in pairs if not documents[pair.old] or documents[pair.old] != documents[pair.new]]
        if not pairs:
            return []
        said = self._feed.statements({self._id(slot) for pair in pairs for slot in pair[:2]})
        changes = []
        for pair in sorted({pair[:2]: pair for pair in pairs}.values(), key=lambda pair: self._time(pair.new)):
            change = Change(self._id(pair.old), self._id(pair.new))
            old, new = said.get(change.old), said.get(change.new)
            if old is None or new is None or (old.key and new.key and old.key != new.key):
                continue
            needed = max(ENOUGH - self._wording(pair, old.text, new.text), self._calibration.same_subject)
            if pair.lead >= needed and all(self._lead(slot, pair.cosine) >= needed for slot in pair[:2]):
                changes.append(change)
        return list({change.old: change for change in self._feed.undecided(changes)}.values()) if changes else []

    def _wording(self, pair: _Pair, old_text: str, new_text: str) -> float:
        """Return the evidence that the two texts and their dates give."""
        index = self._index
        old, new = (list(words(text[:COMPARED_CHARACTERS], index.language)) for text in (old_text, new_text))
        if [word.written for word in old] == [word.written for word in new]:
            return -np.inf  # A repeat changes nothing.
        # Numbers are left out, because they are what tends to change.
        subject = {_term(word): word for word in old if not word.stop and not word.written[0].isdigit()}
        repeated = set(map(_term, new))
        announced = announces_change(new_text[:COMPARED_CHARACTERS], index.language)
        # "Ocean bookings..." is not outdated by "Road bookings..." for someone who asks about the ocean.
        named = {*list(subject)[:1], *(_term(word) for word in old if word.is_identifier)}
        if not announced and ((named - repeated) & self._asked or _name_other_codes(old, new)):
            return -np.inf
        weights = index.words.shares(index.words.frequencies(list(subject.values()), index.alive.values), len(index))
        same_day = self._time(pair.old)[0] == self._time(pair.new)[0]
        return (
            REPEATED_WORDS * sum(weight for term, weight in zip(subject, weights, strict=True) if term in repeated)
            + (WORD_OF_CHANGE if announced else SAME_DAY * same_day)
            + LONG_TEXT * (max(len(old_text), len(new_text)) > COMPARED_CHARACTERS)
        )


def _name_other_codes(old: Sequence[Word], new: Sequence[Word]) -> bool:
    """Tell whether each text is about a code of its own from one series, such as ERR_4012 and ERR_4021."""
    earlier, later = ({word.written for word in text if _NUMBERED.fullmatch(word.whole)} for text in (old, new))
    series = ({code.rstrip(digits) for code in codes} for codes in (earlier - later, later - earlier))
    return bool(set.intersection(*series))


def _term(word: Word) -> str:
    return word.stems[0] if word.stems else word.written


def successors_first(hits: Sequence[Hit], changes: Sequence[Change]) -> list[Hit]:
    """Flag each outdated hit, and lift its successor to just before it, unless the successor is ahead already."""
    successors = dict(changes)
    waiting = {hit.id: hit for hit in hits}
    ordered: list[Hit] = []

    def place(hit: Hit, score: float) -> None:
        if successors.get(hit.id) in waiting:
            place(waiting.pop(successors[hit.id]), score)
        if score > hit.score:
            hit = hit._replace(score=score, signals=[*hit.signals, "newer"], shares=[*hit.shares, score - hit.score])
        ordered.append(hit._replace(maybe_replaced_by=successors[hit.id]) if hit.id in successors else hit)

    for hit in hits:
        if waiting.pop(hit.id, None):
            place(hit, hit.score)
    return ordered
