"""One scope's disposable index, kept up to date from its change feed."""

import hashlib
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import date
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from keepwell.domain.retrieval import Feed, Indexed, Query, Role
from keepwell.domain.text import fold
from keepwell.search.arrays import Arrays, Column, Floats, Ints, Mask, highest
from keepwell.search.lexical.words import WordIndex
from keepwell.search.metadata_index import MetadataIndex
from keepwell.search.semantic.encoder import Encoder
from keepwell.search.semantic.vectors import VectorIndex
from keepwell.search.threads import STRETCH, carries_thread

NEVER = date.max.toordinal() + 1
NO_AUTHOR = -1
BATCH_CHARACTERS = 1_000_000
OVERHEAD_BYTES = 16_000  # the Python objects around the arrays
QUESTION_TAIL = 120  # An entry asks something if it has a question mark among so many of its last characters.

_FIRST_WORD = re.compile(r"[^\W_]{0,40}")


class Identity(NamedTuple):
    """An index is of no use once one of these has changed."""

    epoch: str
    language: str
    model: str | None


class Snapshot(NamedTuple):
    """An index as of one change. Later changes leave these arrays as they are."""

    made_for: Identity
    counter: int
    arrays: Arrays


class ScopeIndex:
    """Each version of an entry takes a new slot, and the slot of the one before dies. Not thread-safe."""

    def __init__(self, feed: Feed, encoder: Encoder | None) -> None:
        self.made_for = _identity(feed, encoder)
        self._counter = 0
        self.unsaved = 0  # how many entries it has taken from the feed since its last snapshot
        self.language = feed.language
        self.words = WordIndex(feed.language)
        self.vectors = VectorIndex(encoder.dimension, encoder.calibration) if encoder else None
        self._metadata = MetadataIndex()
        self.ids = Column(np.int64)
        self.days = Column(np.int32)
        self.alive = Column(np.bool_)
        self.documents = Column(np.int64)  # a hash that the parts of one text share, or 0
        self.roles = Column(np.int8)
        self.first_words = Column(np.int64)  # a hash; in a conversation, the first word names the speaker
        self.asks = Column(np.bool_)
        self._threads: dict[int, bool] = {}  # by the number of a stretch, once it has been judged
        self._obsolete_since = Column(np.int32)
        self._authors = Column(np.int64)
        # The living entries in the order of saving: for finding an id's slot, and its neighbours.
        self._sorted_ids: Ints = np.empty(0, np.int64)
        self._sorted_slots: Ints = np.empty(0, np.int32)

    def __len__(self) -> int:
        return len(self._sorted_ids)

    @property
    def _columns(self) -> dict[str, Column]:
        public = ("ids", "days", "alive", "documents", "roles", "first_words", "asks")
        return {name: getattr(self, name) for name in (*public, "_obsolete_since", "_authors")}

    @property
    def nbytes(self) -> int:
        parts = (
            *self._columns.values(),
            self._sorted_ids,
            self._sorted_slots,
            self.words,
            self.vectors,
            self._metadata,
        )
        return OVERHEAD_BYTES + sum(part.nbytes for part in parts if part is not None)

    @property
    def revision(self) -> object:
        """A value that changes whenever `nbytes` may have."""
        return self.made_for, self._counter, len(self.ids.values), self.words.waiting

    @property
    def unembedded(self) -> int:
        if self.vectors is None:
            return len(self)
        return int(np.count_nonzero(self.alive.values & (self.vectors.sizes.values == 0)))

    def in_thread(self, slots: Ints, leaders: Ints) -> Mask:
        """Mark the slots that lie in a stretch of conversation. Only the stretches of the leaders are looked at."""
        stretches, marked = self.places(slots) // STRETCH, np.zeros(len(slots), np.bool_)
        leaders = leaders[self.roles.values[leaders] < Role.EXCHANGE]
        for number in set((self.places(leaders) // STRETCH).tolist()) if self.vectors else ():
            if number not in self._threads:
                assert self.vectors
                # The last stretch may be too short to judge, so it borrows entries from the one before.
                stretch = self._sorted_slots[: (number + 1) * STRETCH][-STRETCH:]
                self._threads[number] = carries_thread(self.vectors, stretch, self.neighbours(stretch, 1))
            marked |= self._threads[number] & (stretches == number)
        return marked

    def places(self, slots: Ints) -> Ints:
        """Return where living slots stand in the order of saving."""
        return self._sorted_ids.searchsorted(self.ids.values[slots])

    def is_for(self, feed: Feed, encoder: Encoder | None) -> bool:
        return self.made_for == _identity(feed, encoder)

    def can_follow(self, feed: Feed, encoder: Encoder | None) -> bool:
        """Return False when a rebuild is needed, or would pay because most slots are dead."""
        return self.is_for(feed, encoder) and len(self.ids.values) <= 2 * len(self) + 256

    def catch_up(self, feed: Feed) -> None:
        counter = feed.counter
        if counter > self._counter:
            for batch in _batches(feed.changes(self._counter)):
                self._apply(batch)
            self._counter = counter

    def snapshot(self) -> Snapshot:
        arrays = {name: column.values for name, column in self._columns.items()}
        arrays |= {"alive": self.alive.values.copy(), "sorted_slots": self._sorted_slots}
        for part in (self.words, self._metadata, self.vectors):
            arrays.update(part.arrays() if part else {})
        self.unsaved = 0
        return Snapshot(self.made_for, self._counter, arrays)

    def restore(self, arrays: Arrays, counter: int) -> None:
        """Fill a new index from the arrays of a snapshot."""
        for name, column in self._columns.items():
            column.adopt(arrays[name])
        for part in (self.words, self._metadata, self.vectors):
            if part:
                part.restore(arrays)
        self._sorted_slots = arrays["sorted_slots"]
        self._sorted_ids = self.ids.values[self._sorted_slots]
        self._counter = counter

    def select(self, query: Query, hidden_author: int | None = None) -> tuple[Mask, Mask]:
        """Mark the slots that may be shown, and those left out only for being obsolete."""
        allowed = self.alive.values.copy()
        if hidden_author is not None:
            allowed &= (self._authors.values != hidden_author) | (self.roles.values != Role.EXCHANGE)
        if query.date_from:
            allowed &= self.days.values >= query.date_from.toordinal()
        for last in filter(None, (query.date_to, query.as_of)):
            allowed &= self.days.values <= last.toordinal()
        if query.tags or query.kind is not None:
            allowed &= self.words.labelled(query.tags, query.kind)
        self._metadata.narrow(allowed, query.where)
        if query.author_id is not None:
            allowed &= self._authors.values == query.author_id
        if query.among is not None:
            allowed &= self.marked(query.among)
        if query.include_obsolete:
            return allowed, np.zeros_like(allowed)
        current = self._obsolete_since.values > (query.as_of or date.max).toordinal()
        return allowed & current, allowed & ~current

    def current(self) -> Mask:
        """Mark the slots of the entries that are not obsolete."""
        marked: Mask = self.alive.values & (self._obsolete_since.values == NEVER)
        return marked

    def obsolete(self, slots: Ints) -> Mask:
        marked: Mask = self._obsolete_since.values[slots] != NEVER
        return marked

    def comparable(self, ids: Collection[int]) -> Ints:
        """Return the slots of those of these entries that are current and have vectors, in the same order."""
        assert self.vectors
        slots: Ints = self._sorted_slots[self._places(ids)]
        usable: Mask = ~self.obsolete(slots) & (self.vectors.sizes.values[slots] > 0)
        return slots[usable]

    def newest(self, count: int) -> list[int]:
        """Return the ids of the entries that were saved last."""
        return [int(id) for id in self._sorted_ids[::-1][:count]]

    def marked(self, ids: Collection[int]) -> Mask:
        mask = np.zeros_like(self.alive.values)
        mask[self._sorted_slots[self._places(ids)]] = True
        return mask

    def best(self, slots: Ints, scores: Floats, count: int, above: float) -> Ints:
        """Return the positions of the highest scores, best first. Of equals the most recent wins, whatever its slot."""
        found = highest(scores, count, above)
        chosen = slots[found]
        return found[np.lexsort((self.ids.values[chosen], self.days.values[chosen], scores[found]))[::-1][:count]]

    def neighbours(self, slots: Ints, step: int) -> Ints:
        """Return the slot of the entry saved `step` places after each, or -1 unless it has the same date."""
        places = self.places(slots) + step
        others = self._sorted_slots.take(places, mode="clip")
        inside = (places >= 0) & (places < len(self))
        return np.where(inside & (self.days.values[others] == self.days.values[slots]), others, -1)

    def _places(self, ids: Collection[int]) -> Ints:
        wanted = np.fromiter(ids, np.int64, len(ids))
        places = self._sorted_ids.searchsorted(wanted)
        return places[self._sorted_ids.take(places, mode="clip") == wanted] if len(self) else places[:0]

    def _apply(self, batch: Sequence[Indexed]) -> None:
        latest = {entry.id: entry for entry in batch}
        self.unsaved += len(latest)
        self.words.forget_statistics()
        # A change shifts the entries after it, so the stretches from there on are judged again.
        unchanged = int(self._sorted_ids.searchsorted(min(latest, default=0))) // STRETCH
        self._threads = {number: each for number, each in self._threads.items() if number < unchanged}
        if len(gone := self._places(latest)):
            self.alive.values[self._sorted_slots[gone]] = False
            self._sorted_ids = np.delete(self._sorted_ids, gone)
            self._sorted_slots = np.delete(self._sorted_slots, gone)

        entries = [entry for _, entry in sorted(latest.items()) if not (entry.trashed or entry.archived)]
        if not entries:
            return
        ids = [entry.id for entry in entries]
        places = self._sorted_ids.searchsorted(ids)
        self._sorted_ids = np.insert(self._sorted_ids, places, ids)
        self._sorted_slots = np.insert(self._sorted_slots, places, np.arange(len(ids)) + len(self.ids.values))
        self._metadata.extend(len(self.ids.values), [entry.metadata for entry in entries])
        self.ids.extend(ids)
        self.alive.extend(np.ones(len(ids), np.bool_))
        self.documents.extend([hashed(entry.document) if entry.document else 0 for entry in entries])
        self.roles.extend([entry.role for entry in entries])
        self.first_words.extend([_hashed_word(_FIRST_WORD.findall(entry.text[:40])[0]) for entry in entries])
        self.asks.extend(["?" in entry.text[-QUESTION_TAIL:] for entry in entries])
        self.days.extend([entry.event_date.toordinal() for entry in entries])
        self._obsolete_since.extend(
            [each.obsolete_since.toordinal() if each.obsolete_since else NEVER for each in entries]
        )
        self._authors.extend([NO_AUTHOR if entry.author_id is None else entry.author_id for entry in entries])
        if self.vectors:
            self.vectors.extend([entry.vectors for entry in entries])
        for entry in entries:
            self.words.add(entry)


@lru_cache(maxsize=4_096)
def _hashed_word(word: str) -> int:
    return hashed(fold(word))


def hashed(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=7).digest()) + 1


def _identity(feed: Feed, encoder: Encoder | None) -> Identity:
    return Identity(feed.epoch, feed.language, encoder.name if encoder else None)


def _batches(entries: Iterable[Indexed]) -> Iterator[list[Indexed]]:
    batch, size = [], 0
    for entry in entries:
        batch.append(entry)
        size += len(entry.text) + 200
        if size > BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
