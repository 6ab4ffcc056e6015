"""Filling a large scope straight through storage, since saving a million entries would take hours."""

import itertools
from collections.abc import Iterator
from datetime import timedelta

import numpy as np

from keepwell.access import Caller
from keepwell.domain.entries import Content
from keepwell.operations import embedding, scopes, writing
from keepwell.storage.feed import Embedding

TAGS = 20
DAYS = 1_000
_BATCH = 5_000


class Filler:
    """The first `real` entries are embedded. Later ones take those vectors in turn, with noise: they are synthetic."""

    def __init__(self, owner: Caller, texts: Iterator[str], real: int = 10_000) -> None:
        self._owner, self._texts, self._real = owner, texts, real
        self._pool: list[Embedding] = []
        self._noise = np.random.default_rng(0)

    def scope(self, name: str, size: int) -> int:
        """The id of the scope with this name, which is made and filled unless an earlier run did so."""
        if made := [scope.id for scope in self._owner.scopes() if scope.info.name == name]:
            return made[0]
        scope = self._owner.scope(scopes.create_scope(self._owner, name)).for_writing()
        first_day = self._owner.today - timedelta(DAYS)
        contents = (
            Content(text=text, event_date=first_day + timedelta(n * DAYS // size), tags=(f"tag{n % TAGS}",))
            for n, text in zip(range(size), self._texts, strict=False)
        )
        while batch := [(content, self._embedding(content)) for content in itertools.islice(contents, _BATCH)]:
            with scope.transaction() as tx:
                for content, made_of_it in batch:
                    writing.insert(tx, content, made_of_it)
        return scope.id

    def _embedding(self, content: Content) -> Embedding:
        if len(self._pool) < self._real:
            self._pool.append(embedding.embed(self._owner.runtime, content))
            return self._pool[-1]
        model, passages = self._pool[self._noise.integers(len(self._pool))]
        return Embedding(model, [passage._replace(vector=self._shaken(passage.vector)) for passage in passages])

    def _shaken(self, vector: bytes) -> bytes:
        values = np.frombuffer(vector, np.int8) + self._noise.integers(-30, 31, len(vector))
        return values.clip(-127, 127).astype(np.int8).tobytes()
