"""Turning text into vectors: before a write, or afterwards for what was saved without a model."""

import os
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from keepwell.domain.entries import Content
from keepwell.domain.history import Record
from keepwell.runtime import Runtime
from keepwell.spools import batched
from keepwell.storage.db.scoped import ScopeReader, ScopeWriter, change_scope
from keepwell.storage.entries import entry_rows, feed
from keepwell.storage.entries.feed import Embedding
from keepwell.storage.history import record_rows
from keepwell.storage.identity import scope_rows

T = TypeVar("T")

_STORED_AT_ONCE = 25
_BATCH = 64
_BATCH_SECONDS = 2
_MOST_THREADS = 8
_NICENESS = 5


def embed(runtime: Runtime, content: Content) -> Embedding:
    """Call this before the transaction: SQLite has one writer, and a slow model inside would hold up every save."""
    encoder = runtime.model.encoder
    return Embedding(encoder.name, encoder.embed(content.title or "", content.text)) if encoder else Embedding()


def in_batches(
    runtime: Runtime, items: Iterable[T], content_of: Callable[[T], Content | None]
) -> Iterator[tuple[Sequence[T], list[Embedding | None]]]:
    """Batches small enough for one transaction each. The next is embedded while the caller stores this one."""

    def embedded(batch: Sequence[T]) -> tuple[Sequence[T], list[Embedding | None]]:
        return batch, [embed(runtime, content) if content else None for content in map(content_of, batch)]

    with ThreadPoolExecutor(1) as pool:
        ahead = None
        for batch in batched(items, _STORED_AT_ONCE):
            ready, ahead = ahead, pool.submit(embedded, batch)
            if ready:
                yield ready.result()
        if ahead:
            yield ahead.result()


def same_meaning(one: Content, other: Content) -> bool:
    """Whether one embedding serves both."""
    return (one.title, one.text) == (other.title, other.text)


def store(tx: ScopeWriter, entry_id: int, embedding: Embedding) -> None:
    entry_rows.set_columns(tx, [entry_id], **embedding.columns)
    feed.store_passages(tx, entry_id, embedding, replace=True)


def count_pending(runtime: Runtime) -> int:
    encoder = runtime.model.encoder
    return feed.count_backlog(runtime.database, encoder.name if encoder else None)


def count_waiting(runtime: Runtime, scope_id: int) -> int:
    encoder = runtime.model.encoder
    return len(feed.backlog_of_scope(ScopeReader(runtime.database, scope_id), encoder.name)) if encoder else 0


def has_backlog(runtime: Runtime) -> bool:
    encoder = runtime.model.encoder
    return bool(encoder and feed.backlog(runtime.database, encoder.name, 1))


def embed_some(runtime: Runtime) -> int:
    """Work on the backlog for a moment, and return how many entries that reached."""
    if (encoder := runtime.model.encoder) is None:
        return 0
    waiting = defaultdict(list)
    for scope_id, entry_id in feed.backlog(runtime.database, encoder.name, _BATCH):
        waiting[scope_id].append(entry_id)
    return _embed_waiting(runtime, waiting, _give_way)


def _give_way() -> None:
    """Let the system prefer other threads to this one. Only Linux gives each thread a priority of its own."""
    if sys.platform == "linux":
        os.nice(_NICENESS)


def catch_up(runtime: Runtime, scope_id: int) -> Iterator[tuple[int, int]]:
    """Embed one scope's backlog, and yield how much of it is done. The worker helps, from the newest end."""
    db, total = ScopeReader(runtime.database, scope_id), 0
    while (encoder := runtime.model.encoder) and (waiting := feed.backlog_of_scope(db, encoder.name)):
        total = max(total, len(waiting))
        yield total - len(waiting), total
        _embed_waiting(runtime, {scope_id: waiting[:_BATCH]})


def _embed_stored(runtime: Runtime, content: Content, record: Record | None) -> Embedding:
    encoder = runtime.model.encoder
    if encoder and record and record.said.text == content.text:  # It may have grown between the two readings.
        return Embedding(encoder.name, encoder.embed_record(record.said))
    return embed(runtime, content)


def _embed_waiting(
    runtime: Runtime, waiting: Mapping[int, Sequence[int]], start_thread: Callable[[], None] | None = None
) -> int:
    """Encode on all cores but one, which is left for requests."""
    deadline, reached = time.monotonic() + _BATCH_SECONDS, 0
    threads = min(max((os.cpu_count() or 1) - 1, 1), _MOST_THREADS)
    for scope_id, ids in waiting.items():
        db, made = ScopeReader(runtime.database, scope_id), {}
        entries, records = entry_rows.by_ids(db, ids), record_rows.by_ids(db, ids)
        with ThreadPoolExecutor(threads, initializer=start_thread) as pool:
            contents = {id: entries[id].content for id in ids if id in entries}
            work = {id: pool.submit(_embed_stored, runtime, contents[id], records.get(id)) for id in contents}
            for id, future in work.items():
                if reached and time.monotonic() > deadline:
                    pool.shutdown(cancel_futures=True)
                    break
                made[id] = (contents[id], future.result())
                reached += 1
        if not made:
            continue
        with change_scope(runtime.database, scope_id) as tx:
            for entry in entry_rows.by_ids(tx, made).values():
                content, embedding = made[entry.id]
                if same_meaning(content, entry.content):
                    store(tx, entry.id, embedding)
    return reached


def rebuild_indexes(runtime: Runtime, *, embed_again: bool = False) -> int:
    """Have every process rebuild every index. Return how many entries that put in the backlog."""
    queued = 0
    for scope_id in scope_rows.all_ids(runtime.database):
        with change_scope(runtime.database, scope_id) as tx:
            queued += feed.mark_for_embedding(tx) if embed_again else 0
            tx.new_epoch()
    runtime.drop_outdated_indexes()
    return queued
