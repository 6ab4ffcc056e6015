"""Embedding a scope's entries again on request."""

import time
from typing import NamedTuple

from keepwell.access import WriteScope
from keepwell.domain.errors import UnavailableError
from keepwell.operations.core import embedding
from keepwell.storage.curation import memory_rows
from keepwell.storage.entries import entry_rows, feed

_BATCH = 64


class Reindexed(NamedTuple):
    embedded: list[str]
    queued: int  # left to the backlog
    archived: int  # these are in no index
    changes: list[int]


def _check_model(scope: WriteScope) -> None:
    if scope.runtime.model.encoder is None:
        raise UnavailableError("Reindexing is unavailable. {problem}", problem=scope.runtime.model.problem)


def queue_all(scope: WriteScope) -> None:
    """Leave every entry to the backlog, which the worker embeds."""
    _check_model(scope)
    with scope.transaction() as tx:
        feed.mark_for_embedding(tx)


def reindex(scope: WriteScope, limit: int, *, archived_too: bool, seconds: float) -> Reindexed:
    """Embed the entries that were updated last, for so long at most."""
    _check_model(scope)
    chosen = memory_rows.last_updated(scope.db, limit, archived_too=archived_too)
    waiting = [entry for entry in chosen if entry.archived_at is None]
    archived, deadline = len(chosen) - len(waiting), time.monotonic() + seconds
    embedded, changes = [], []
    while waiting and time.monotonic() < deadline:
        batch, waiting = waiting[:_BATCH], waiting[_BATCH:]
        made = {entry.id: (entry.content, embedding.embed(scope.runtime, entry.content)) for entry in batch}
        with scope.transaction() as tx:
            for entry in entry_rows.by_ids(tx, made).values():
                if embedding.same_meaning(made[entry.id][0], entry.content):
                    embedding.store(tx, entry.id, made[entry.id][1])
        embedded += [entry.uid for entry in batch]
        changes.append(tx.change)
    if waiting:
        with scope.transaction() as tx:
            entry_rows.set_columns(tx, [entry.id for entry in waiting], model="")
        changes.append(tx.change)
    return Reindexed(embedded, len(waiting), archived, changes)
