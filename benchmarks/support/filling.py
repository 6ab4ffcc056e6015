"""Filling a large scope straight through storage, since saving a million entries would take hours."""

import itertools
from collections.abc import Iterator
from datetime import timedelta
from uuid import uuid4

import numpy as np
from sqlalchemy import select

from keepwell.access import Caller, WriteScope
from keepwell.domain.entries import Content
from keepwell.domain.metadata import Metadata
from keepwell.domain.text import digest
from keepwell.operations.core import embedding, entry_writes
from keepwell.operations.identity import scopes
from keepwell.storage.db.scoped import ScopeWriter
from keepwell.storage.db.sql import in_scope
from keepwell.storage.entries.feed import Embedding
from keepwell.storage.tables import entries, entry_tags, passages

TAGS = 20
DAYS = 1_000
_BATCH = 5_000


class Filler:
    """The first `real` entries are embedded. Later ones take those vectors in turn, with noise: they are synthetic."""

    def __init__(self, owner: Caller, texts: Iterator[str], real: int = 10_000) -> None:
        self._owner, self._texts, self._real = owner, texts, real
        self._pool: list[Embedding] = []
        self._made = {scope.info.name: scope.id for scope in owner.scopes()}
        self._noise = np.random.default_rng(0)

    def scope(self, name: str, size: int) -> int:
        """The id of the scope with this name, which is made and filled unless an earlier run did so."""
        if name in self._made:
            return self._made[name]
        scope = self._owner.scope(scopes.create_scope(self._owner, name)).for_writing()
        first_day = self._owner.today - timedelta(DAYS)
        contents = (
            Content(
                text=text,
                event_date=first_day + timedelta(n * DAYS // size),
                tags=(f"tag{n % TAGS}",),
                metadata=Metadata({"group": n % TAGS}),
            )
            for n, text in zip(range(size), self._texts, strict=False)
        )
        self.add(scope, contents)
        return scope.id

    def add(self, scope: WriteScope, contents: Iterator[Content]) -> None:
        while batch := [(content, self._embedding(content)) for content in itertools.islice(contents, _BATCH)]:
            with scope.transaction() as tx:
                _store(tx, batch)

    def _embedding(self, content: Content) -> Embedding:
        if len(self._pool) < self._real:
            self._pool.append(embedding.embed(self._owner.runtime, content))
            return self._pool[-1]
        model, passages = self._pool[self._noise.integers(len(self._pool))]
        return Embedding(model, [passage._replace(vector=self._shaken(passage.vector)) for passage in passages])

    def _shaken(self, vector: bytes) -> bytes:
        values = np.frombuffer(vector, np.int8) + self._noise.integers(-30, 31, len(vector))
        return values.clip(-127, 127).astype(np.int8).tobytes()


def _store(tx: ScopeWriter, batch: list[tuple[Content, Embedding]]) -> None:
    """The rows that a save would make, apart from its event, in three statements."""
    stamps = {"created_at": tx.now, "updated_at": tx.now, "author_id": tx.actor_id, "editor_id": tx.actor_id}
    common = {"change": tx.change, "version": 1, **stamps, **entry_writes.DEFAULT_SCORES}
    rows = [
        {name: getattr(content, name) for name in Content.__slots__}
        | {"uid": str(uuid4()), "digest": digest(content.text), **common, **made.columns}
        for content, made in batch
    ]
    tx.insert_all(entries, rows)
    ids = tx.column(select(entries.c.id).where(in_scope(entries), entries.c.change == tx.change).order_by(entries.c.id))
    stored = list(zip(ids, batch, strict=True))
    tags = [{"entry_id": id, "key": tag, "name": tag} for id, (content, _) in stored for tag in content.tags]
    parts = [
        {"entry_id": id, "position": n, "start": each.start, "stop": each.end, "token_bits": each.token_bits}
        for id, (_, made) in stored
        for n, each in enumerate(made.passages)
    ]
    tx.insert_all(entry_tags, tags)
    tx.insert_all(passages, parts)
