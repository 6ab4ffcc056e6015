"""The process's indexes, one for each scope and each of its users, under one memory budget."""

import threading
import unicodedata
from collections import OrderedDict
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace

import numpy as np

from keepwell.domain.retrieval import Change, Feed, Hit, Query, Ranking
from keepwell.search import successors
from keepwell.search.cache import IndexCache
from keepwell.search.candidates import Gathered, gather
from keepwell.search.changes import LONGEST_STATEMENT, Pair
from keepwell.search.lexical import spelling
from keepwell.search.lexical.text import asked_words, unfinished_word
from keepwell.search.ranking import rank, rank_further
from keepwell.search.scope import ScopeIndex
from keepwell.search.semantic.calibration import Calibration
from keepwell.search.semantic.encoder import Encoder
from keepwell.search.semantic.reranker import Reranker

REVIEWED_ENTRIES = 1_000  # A review of a scope looks around its newest entries, up to this many,
REVIEWED_COMPARISONS = 2_000_000  # and fewer where each has many others to be compared with.
COMPARED_PASSAGES = 4
CACHED_FROM = 1_000  # An index is written to the cache when so many of its entries are not there yet,
CACHED_SHARE = 0.03  # and at least this share of them. Fewer are quickly read from the feed.
ALLOCATOR_SLACK = 1.25  # indexes that come and go leave holes in the heap, which the process pays for too

_Key = tuple[int, str]  # a scope's id, and a user


@dataclass(slots=True)
class _Held:
    lock: threading.Lock = field(default_factory=threading.Lock)
    index: ScopeIndex | None = None
    feed: Feed | None = None  # the one that the index followed last
    nbytes: int = 0
    users: int = 0


class Indexes:
    """Thread-safe. Work on a scope holds only that scope's lock; the least recently used scopes leave first."""

    def __init__(self, budget_bytes: int, cache: IndexCache | None = None) -> None:
        self.cache = cache
        self._budget = budget_bytes
        self._lock = threading.Lock()  # guards the two below, and each holder's `nbytes` and `users`
        self._scopes: OrderedDict[_Key, _Held] = OrderedDict()
        self.bytes_used = 0

    def search(
        self, feeds: Sequence[Feed], encoder: Encoder | None, query: Query, reranker: Reranker | None = None
    ) -> Ranking:
        """Rank the entries of some scopes together. If a scope of entries is among them, it comes first."""
        gathered, unembedded = self.gather(feeds, encoder, query)
        if gathered is None:
            return Ranking()
        hits, verdict = rank(gathered, {feed.scope_id: feed for feed in feeds}, reranker)
        if encoder and hits and query.mode == "hybrid" and gathered.candidates.exact.any():
            hits[0] = self._with_later(hits[0], feeds[0], encoder, query)
        question = gathered.question.query.question
        return Ranking(
            hits,
            verdict,
            gathered.omitted_obsolete,
            gathered.truncated,
            unembedded,
            None if question == query.question else question,
            rank_further(gathered),
            gathered.further_count,
        )

    def gather(self, feeds: Sequence[Feed], encoder: Encoder | None, query: Query) -> tuple[Gathered | None, int]:
        """Return the candidates, or None if the scopes are empty, and how many entries await embedding."""
        if corrected := self._corrected(feeds, encoder, query):
            query = replace(query, question=corrected)
        by_meaning = query.mode != "lexical" and query.question.strip()
        encoded = encoder.encode_question(query.question) if encoder and by_meaning else None
        with self._all_current(feeds, encoder) as indexes:
            calibration = encoder.calibration if encoder else Calibration()
            gathered = gather(indexes, query, encoded, calibration) if indexes else None
            return gathered, sum(index.unembedded for _, index in indexes)

    def _with_later(self, hit: Hit, feed: Feed, encoder: Encoder, query: Query) -> Hit:
        """Look beyond the candidates, because a name that only the earlier entry holds does not find the later one."""
        if hit.scope_id != feed.scope_id or hit.later or hit.maybe_replaced_by:
            return hit
        with self._current(feed, encoder) as index:
            later = dict(successors.around(index, feed, encoder.calibration, [hit.id], Pair.is_worth_reading)).get(
                hit.id
            )
            return (
                hit._replace(later=later) if later and (index.select(query)[0] & index.marked([later])).any() else hit
            )

    def _corrected(self, feeds: Sequence[Feed], encoder: Encoder | None, query: Query) -> str | None:
        """Return the question with its misspelt words corrected, or None if it has none."""
        question, language = unicodedata.normalize("NFC", query.question), feeds[0].language
        asked = asked_words(question, language)
        doubtful = [
            word for word in asked if spelling.may_be_misspelt(word) and not (encoder and encoder.knows(word.whole))
        ]
        if not doubtful:
            return None
        with self._all_current(feeds, encoder) as indexes:
            if not indexes:
                return None
            vocabulary = spelling.Vocabulary([(index.words, index.alive.values) for _, index in indexes])
            last = unfinished_word(question, language) if query.as_you_type else None
            if last and last in doubtful and len(vocabulary.holders([last], begun=True)[0]):
                doubtful.remove(last)
            corrected = spelling.corrected(question, asked, doubtful, vocabulary)
        return None if corrected == question else corrected

    def possible_changes(self, feed: Feed, encoder: Encoder | None, ids: Sequence[int]) -> list[Change]:
        """Return the pairs with one of these entries in which a reader should check whether one outdates the other."""
        if encoder is None:
            return []
        with self._current(feed, encoder) as index:
            return successors.around(index, feed, encoder.calibration, ids, Pair.is_worth_reading)

    def likely_changes(self, feed: Feed, encoder: Encoder | None) -> list[Change]:
        """Return the pairs with one of the scope's newest entries in which one seems to outdate the other."""
        if encoder is None:
            return []
        with self._current(feed, encoder) as index:
            affordable = max(REVIEWED_COMPARISONS // (len(index) + 1), successors.CHECKED_HITS)
            newest = feed.statements(index.newest(min(affordable, REVIEWED_ENTRIES)))
            short = [id for id, said in newest.items() if len(said.text) <= LONGEST_STATEMENT]
            return successors.around(index, feed, encoder.calibration, short, Pair.is_change)

    def similar(
        self,
        feed: Feed,
        encoder: Encoder | None,
        vectors: Sequence[bytes],
        *,
        limit: int = 3,
        exclude: Collection[int] = (),
    ) -> list[tuple[int, float]]:
        """Return the ids of current entries that closely resemble these passages, with the cosine, closest first."""
        if encoder is None or not vectors or limit < 1:
            return []
        closest: dict[int, float] = {}
        with self._current(feed, encoder) as index:
            assert index.vectors
            allowed = index.current() & ~index.marked(exclude)
            # Each costs a scan, so a long text is sampled evenly.
            for passage in vectors[:: -(-len(vectors) // COMPARED_PASSAGES)]:
                vector = np.frombuffer(passage, np.int8)
                slots, cosines = index.vectors.nearest(vector, index.vectors.scan(vector), allowed, limit)
                best = index.best(slots, cosines, limit, above=encoder.calibration.resemblance)
                for entry_id, cosine in zip(
                    index.ids.values[slots[best]].tolist(), cosines[best].tolist(), strict=True
                ):
                    closest[entry_id] = max(min(cosine, 1.0), closest.get(entry_id, 0))
        return sorted(closest.items(), key=lambda pair: (-pair[1], -pair[0]))[:limit]

    def build(self, feed: Feed, encoder: Encoder | None) -> None:
        with self._current(feed, encoder) as index:
            index.words.flush()

    def tidy(self) -> None:
        """Index the words that saves have left waiting, and bring the cache up to date. Busy scopes are skipped."""
        with self._lock:
            scopes = list(self._scopes.items())
        for key, held in scopes:
            if not held.lock.acquire(blocking=False):
                continue
            try:
                index, feed, snapshot = held.index, held.feed, None
                if index is not None and index.words.flush():
                    self._account(key, held)
                if self.cache and not key[1] and index and index.unsaved >= max(CACHED_FROM, CACHED_SHARE * len(index)):
                    snapshot = index.snapshot()
            finally:
                held.lock.release()
            if self.cache and feed and snapshot:
                self.cache.save(feed, snapshot)

    @contextmanager
    def _all_current(self, feeds: Sequence[Feed], encoder: Encoder | None) -> Iterator[list[tuple[Feed, ScopeIndex]]]:
        """Hold the indexes that are not empty. Their locks are taken in one order, so two searches cannot deadlock."""
        for feed in (feed for feed in feeds[1:] if (feed.scope_id, feed.user) not in self._scopes):
            self.build(feed, encoder)  # A large store takes a while, and must not hold up the others meanwhile.
        with ExitStack() as stack:
            by_id = sorted(feeds, key=lambda feed: feed.scope_id)
            held = [(feed, stack.enter_context(self._current(feed, encoder))) for feed in by_id]
            yield [(feed, index) for feed, index in held if len(index)]

    @contextmanager
    def _current(self, feed: Feed, encoder: Encoder | None) -> Iterator[ScopeIndex]:
        key = feed.scope_id, feed.user
        with self._lock:
            held = self._scopes.get(key) or self._scopes.setdefault(key, _Held())
            self._scopes.move_to_end(key)
            held.users += 1
        with held.lock:
            before = held.index.revision if held.index is not None else None
            try:
                # Held only once caught up: an index that a failure left half changed must not be used again.
                index, held.index = held.index, None
                # Only a scope's own index is cached. Its users have small ones, and may be very many.
                if self.cache and not feed.user and (index is None or not index.is_for(feed, encoder)):
                    index = None  # Its memory is free before the next is read.
                    index = self.cache.load(feed, encoder)
                if index is None or not index.can_follow(feed, encoder):
                    index = ScopeIndex(feed, encoder)
                index.catch_up(feed)
                held.index, held.feed = index, feed
                yield index
            finally:
                if held.index is None or held.index.revision != before or self.bytes_used > self._budget:
                    self._account(key, held)
                with self._lock:
                    held.users -= 1

    def _account(self, key: _Key, held: _Held) -> None:
        """Record the scope's size, and drop idle others until the budget holds."""
        nbytes = int(held.index.nbytes * ALLOCATOR_SLACK) if held.index is not None else 0
        with self._lock:
            if self._scopes.get(key) is not held:
                return
            self.bytes_used += nbytes - held.nbytes
            held.nbytes = nbytes
            while self.bytes_used > self._budget:
                idle = (each for each, other in self._scopes.items() if not other.users and other is not held)
                if (oldest := next(idle, None)) is None:
                    break
                self.bytes_used -= self._scopes.pop(oldest).nbytes
