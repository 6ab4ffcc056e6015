"""BM25 over one scope, with statistics of exactly the entries that are alive."""

import hashlib
import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from keepwell.domain.retrieval import Indexed
from keepwell.search.arrays import Arrays, Column, Floats, Ints, Mask, highest, ranges, starts_of, union
from keepwell.search.lexical.chunks import split
from keepwell.search.lexical.postings import (
    KEY,
    KeyRange,
    Keys,
    Postings,
    append_part,
    arrays_of,
    key_of,
    key_range,
    parts_in,
)
from keepwell.search.lexical.text import Word, terms_of

K1 = 0.9
B = 0.4
TITLE_WEIGHT = 3
WRITTEN_SHARE = 0.2  # of a word's weight; the rest goes to its stem
RARE_ENTRIES = 5  # a word is rare in this many entries or fewer,
RARE_SHARE = 0.002  # or in this share of a large scope
SMALLEST_SAMPLE = 50  # A smaller scope says too little about which words are rare, and counts as this large.

BATCH_CHARACTERS = 2_500_000


class _Reading(NamedTuple):
    """Where one form of a word occurs: its stem, or the word as it is written."""

    slots: Ints
    counts: Ints
    share: float  # of the word's weight


class Occurrences(NamedTuple):
    """What one index holds of a question's words."""

    readings: list[list[_Reading]]  # of each asked word, the loosest first
    lengths: Floats  # by slot
    entries: int  # how many are alive
    words: float  # in all of those together


class Statistics(NamedTuple):
    """What BM25 must know of all the indexes that a search reads, so that their scores can be compared."""

    holders: list[list[int]]  # how many entries hold each reading of each asked word
    entries: int
    mean_length: float

    @classmethod
    def of(cls, found: Sequence[Occurrences]) -> "Statistics":
        by_word = zip(*(each.readings for each in found), strict=True)
        holders = [[sum(len(each.slots) for each in same) for same in zip(*word, strict=True)] for word in by_word]
        entries = sum(each.entries for each in found)
        return cls(holders, entries, sum(each.words for each in found) / max(entries, 1) or 1)

    @property
    def frequencies(self) -> list[int]:
        return [counts[0] for counts in self.holders]

    @property
    def rarity(self) -> list[float]:
        return [_rarity(count, self.entries) for count in self.frequencies]

    @property
    def shares(self) -> list[float]:
        """Divide 1 among the asked words by their rarity."""
        weights = [_rarity(count, max(self.entries, SMALLEST_SAMPLE)) for count in self.frequencies]
        whole = sum(weights)
        return [weight / whole for weight in weights]


class WordMatches(NamedTuple):
    scores: Floats  # by slot; zero where no word matched
    holders: list[Ints]  # of each asked word, sorted
    exact: Ints  # the slots that hold a rare identifier of the question, or all its words if one is rare
    named: bool  # whether they are exact by a distinctive identifier

    def top(self, allowed: Mask, count: int) -> tuple[Ints, Floats]:
        slots = highest(self.scores if allowed.all() else self.scores * allowed, count, above=0)
        return slots, self.scores[slots]

    def held(self, slots: Ints) -> Mask:
        """Return a row for each asked word, which marks the slots that hold it."""
        return np.array([_among(slots, holders) for holders in self.holders], np.bool_).reshape(
            len(self.holders), len(slots)
        )

    def holding_all(self) -> Ints:
        return _common(self.holders)


def match(asked: Sequence[Word], found: Occurrences, statistics: Statistics) -> WordMatches:
    """Score the entries of one index by BM25."""
    scores = np.zeros(len(found.lengths), np.float32)
    for readings, holders in zip(found.readings, statistics.holders, strict=True):
        weighed = zip(readings, holders, strict=True)
        weights = [reading.share * _rarity(count, statistics.entries) * (K1 + 1) for reading, count in weighed]
        # A name is the only form of its stem, so its two readings are scored in one pass.
        if len(readings) == 2 and all(map(np.array_equal, readings[0][:2], readings[1][:2])):
            readings, weights = readings[:1], [sum(weights)]
        for (slots, counts, _), weight in zip(readings, weights, strict=True):
            places = slots.astype(np.intp)
            gains = found.lengths.take(places)
            gains *= K1 * B / statistics.mean_length
            gains += K1 * (1 - B)
            gains += counts
            np.add.at(scores, places, np.divide(counts * np.float32(weight), gains, out=gains))
    slots_by_word = [readings[0].slots for readings in found.readings]
    return WordMatches(scores, slots_by_word, *_exact(asked, slots_by_word, statistics))


class WordIndex:
    """Slots are numbered in the order of `add`. Entries wait as text until they are needed or fill a batch."""

    def __init__(self, language: str) -> None:
        self._language = language
        self._parts: list[Postings] = []
        self._lengths = Column(np.float32)
        self._waiting: list[tuple[str, Sequence[bytes]]] = []
        self._waiting_characters = 0
        self._total_length: float | None = None

    @property
    def nbytes(self) -> int:
        return sum(part.nbytes for part in self._parts) + self._lengths.nbytes + 2 * self._waiting_characters

    @property
    def waiting(self) -> int:
        """How many entries have yet to be indexed."""
        return len(self._waiting)

    def arrays(self) -> Arrays:
        self.flush()
        return {**arrays_of(self._parts, "words"), "lengths": self._lengths.values}

    def restore(self, arrays: Arrays) -> None:
        self._parts = parts_in(arrays, "words")
        self._lengths.adopt(arrays["lengths"])

    def add(self, entry: Indexed) -> None:
        text = " ".join([entry.text, entry.keywords, *entry.tags])
        if entry.title:
            text += f" {entry.title}" * (TITLE_WEIGHT - entry.text.lstrip("# \n").startswith(entry.title))
        self._waiting.append((text, _label_keys(entry.kind, *entry.tags)))
        self._waiting_characters += len(text) + 100
        if self._waiting_characters > BATCH_CHARACTERS:
            self.flush()

    def forget_statistics(self) -> None:
        """Call this when the set of living slots changes."""
        self._total_length = None

    def flush(self) -> bool:
        """Index the waiting entries, and tell whether there were any."""
        if not self._waiting:
            return False
        part, lengths = _invert(self._waiting, len(self._lengths.values), self._language)
        self._lengths.extend(lengths)
        self._waiting, self._waiting_characters = [], 0
        append_part(self._parts, part)
        return True

    def labelled(self, tags: Sequence[str], kind: str | None) -> Mask:
        """Mark the slots that have all these tags and this kind."""
        self.flush()
        labels = set(_label_keys(kind, *tags))
        held = np.zeros(len(self._lengths.values), np.int16)
        for slots, _ in self._lookup([(key, key) for key in labels]):
            held[slots] += 1
        marked: Mask = held == len(labels)
        return marked

    def occurrences(self, asked: Sequence[Word], alive: Mask, *, unfinished: Word | None = None) -> Occurrences:
        self.flush()
        total = int(np.count_nonzero(alive))
        if self._total_length is None:
            self._total_length = float(self._lengths.values.sum(where=alive, dtype=np.float64))
        forms = [_forms(word, begun=word is unfinished or word.is_hash) for word in asked]
        found = iter(self._lookup([keys for each in forms for key_ranges, _ in each for keys in key_ranges]))

        def reading(key_ranges: list[KeyRange], share: float) -> _Reading:
            slots, counts = next(found) if len(key_ranges) == 1 else _as_one([next(found) for _ in key_ranges])
            if total < len(alive):
                living = alive.take(slots)
                slots, counts = slots[living], counts[living]
            return _Reading(slots, counts, share)

        readings = [[reading(*form) for form in each] for each in forms]
        return Occurrences(readings, self._lengths.values, total, self._total_length)

    def holders(self, words: Sequence[Word], alive: Mask, *, begun: bool = False) -> list[Ints]:
        """Return the living slots that hold each word, in its loosest reading. With `begun`, a word is a prefix."""
        self.flush()
        readings = [_forms(word, begun=begun)[0][0] for word in words]
        found = iter(self._lookup([keys for key_ranges in readings for keys in key_ranges]))
        merged = (next(found) if len(each) == 1 else _as_one([next(found) for _ in each]) for each in readings)
        return [slots[alive.take(slots)] for slots, _ in merged]

    def frequencies(self, words: Sequence[Word], alive: Mask) -> list[int]:
        """Count the living slots that hold each word. This is much quicker than listing them."""
        self.flush()
        readings = [_forms(word, begun=False)[0][0] for word in words]
        firsts, lasts = np.array([each[0] for each in readings], KEY).reshape(-1, 2).T
        counts, all_alive = np.zeros(len(words), np.int64), alive.all()
        for part in self._parts:
            runs = [part.slots[run] for run in part.runs(firsts, lasts)]
            counts += np.array([len(run) if all_alive else np.count_nonzero(alive.take(run)) for run in runs], np.int64)
        return [
            count if len(each) == 1 else len(self.holders([word], alive)[0])
            for word, each, count in zip(words, readings, counts.tolist(), strict=True)
        ]

    def vocabulary(self, key_ranges: Sequence[KeyRange]) -> Keys:
        """Return the terms in these ranges. A term may come twice, and its entries may be gone."""
        self.flush()
        firsts, lasts = np.array(key_ranges, KEY).T
        return np.concatenate(
            [np.empty(0, KEY), *(keys for part in self._parts for keys in part.keys_within(firsts, lasts))]
        )

    def _lookup(self, key_ranges: Sequence[KeyRange]) -> list[tuple[Ints, Ints]]:
        """Return the slots and counts for each range of keys."""
        firsts, lasts = np.array(key_ranges, KEY).reshape(-1, 2).T
        by_part = [part.runs(firsts, lasts) for part in self._parts]
        return [
            (
                np.concatenate([part.slots[run] for part, run in zip(self._parts, runs, strict=True)]),
                np.concatenate([part.counts[run] for part, run in zip(self._parts, runs, strict=True)]),
            )
            for runs in zip(*by_part, strict=True)
        ]


def _rarity(holders: int, total: int) -> float:
    return math.log(1 + (total - holders + 0.5) / (holders + 0.5))


def _forms(word: Word, *, begun: bool) -> list[tuple[list[KeyRange], float]]:
    """Return the keys that stand for a word, loosest reading first, with each reading's share of its weight."""
    stems, written = [key_range(stem) for stem in word.stems], key_range(word.written)
    if begun:
        return [([*stems, written, key_range(word.written, prefix=True)], 1)]
    return [(stems, 1 - WRITTEN_SHARE), ([written], WRITTEN_SHARE)] if stems else [([written], 1)]


def _as_one(found: list[tuple[Ints, Ints]]) -> tuple[Ints, Ints]:
    """Count several terms as one word."""
    slots, places = np.unique(np.concatenate([slots for slots, _ in found]), return_inverse=True)
    counts = np.zeros(len(slots), np.uint8)
    np.maximum.at(counts, places, np.concatenate([counts for _, counts in found]))
    return slots, counts


def _exact(asked: Sequence[Word], holders: list[Ints], statistics: Statistics) -> tuple[Ints, bool]:
    rare, counts = max(RARE_ENTRIES, RARE_SHARE * statistics.entries), statistics.frequencies
    rarely = [(word, slots) for word, slots, count in zip(asked, holders, counts, strict=True) if 0 < count <= rare]
    if named := [slots for word, slots in rarely if word.is_distinctive]:
        return union(named).astype(np.intp), True
    if named := [slots for word, slots in rarely if word.is_identifier]:
        return union(named).astype(np.intp), False
    return _common(holders if rarely else []), False


def _common(holders: list[Ints]) -> Ints:
    """Return the slots that hold every one of the words."""
    common, *others = sorted(holders, key=len) or [np.empty(0, np.intp)]
    for slots in others:
        if len(common):
            common = common[_among(common, slots)]
    return common.astype(np.intp)


def _among(slots: Ints, holders: Ints) -> Mask:
    if not len(holders):
        return np.zeros(len(slots), np.bool_)
    # A word's holders are sorted, as slots only ever rise.
    found: Mask = holders.take(holders.searchsorted(slots.astype(holders.dtype)), mode="clip") == slots
    return found


@lru_cache(maxsize=1024)
def _label_keys(kind: str | None, *tags: str) -> Sequence[bytes]:
    """Tags and kinds are matched whole, under keys that no word can have."""
    labels = [f"#{tag}" for tag in tags] + ([] if kind is None else [f"={kind}"])
    return [b"\x01" + hashlib.blake2b(label.encode(errors="replace"), digest_size=16).digest() for label in labels]


def _invert(entries: Sequence[tuple[str, Sequence[bytes]]], first_slot: int, language: str) -> tuple[Postings, Floats]:
    """Index texts with their labels, and count their words."""
    chunks, occurrences, owners = split([text for text, _ in entries])
    keys: list[bytes] = []
    sizes, lengths = np.empty(len(chunks), np.intp), np.empty(len(chunks))
    for number, chunk in enumerate(chunks):
        terms, lengths[number] = terms_of(chunk, language)
        sizes[number] = len(terms)
        keys += map(key_of, terms)
    places: dict[bytes, int] = {}
    labels = [places.setdefault(label, len(keys) + len(places)) for _, each in entries for label in each]
    label_owners = np.arange(len(entries), dtype=np.int32).repeat([len(each) for _, each in entries])
    distinct, numbers = np.unique(np.array([*keys, *places], KEY), return_inverse=True)

    numbers = numbers.astype(np.int32)
    repeats = sizes[occurrences]
    expanded = np.append(numbers[ranges(starts_of(sizes)[occurrences], repeats)], numbers[labels])
    postings = Postings.count(distinct, expanded, np.append(owners.repeat(repeats), label_owners), first_slot)
    return postings, np.bincount(owners, lengths[occurrences], len(entries)).astype(np.float32)
