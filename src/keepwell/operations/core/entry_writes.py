"""The steps that writes are made of. They run inside an operation's transaction and record no event."""

from typing import Any
from uuid import uuid4

from keepwell.domain.entries import Content, Entry
from keepwell.domain.errors import EntryNotFoundError
from keepwell.operations.core import obsolete
from keepwell.operations.core.embedding import same_meaning
from keepwell.storage.db.scoped import ScopeReader, ScopeWriter
from keepwell.storage.entries import entry_rows, feed
from keepwell.storage.entries.feed import Embedding

DEFAULT_SCORES = {"confidence": 0.7, "importance": 0.5}


def require(db: ScopeReader, entry_id: int) -> Entry:
    """The entry, unless it is in the trash or in another scope."""
    entry = entry_rows.by_ids(db, [entry_id]).get(entry_id)
    if entry is None:
        raise EntryNotFoundError(entry_id)
    return entry


def insert(tx: ScopeWriter, content: Content, embedding: Embedding, **columns: Any) -> tuple[int, str]:
    """Add an entry, and return its two ids."""
    columns = DEFAULT_SCORES | {"uid": str(uuid4())} | columns | embedding.columns
    entry_id = entry_rows.insert(tx, content, **columns)
    feed.store_passages(tx, entry_id, embedding, replace=False)
    if content.marked_obsolete:
        obsolete.settle(tx, [entry_id])
    return entry_id, columns["uid"]


def revise(tx: ScopeWriter, entry: Entry, content: Content, embedding: Embedding | None = None, **columns: Any) -> None:
    """Change an entry, with a new version if its content differs. New text without its embedding joins the backlog."""
    old = entry.content
    if not same_meaning(old, content):
        embedding = embedding or Embedding()
        columns |= embedding.columns
        feed.store_passages(tx, entry.id, embedding, replace=True)
    if entry.stale and _files(content) != _files(old):
        columns["stale"] = None  # to anchor an entry anew is to confirm it
    if content != old:
        entry_rows.rewrite(tx, entry, content, **columns)
    elif columns:
        entry_rows.set_columns(tx, [entry.id], **columns)
    if (content.marked_obsolete, content.marked_replaced_by) != (old.marked_obsolete, old.marked_replaced_by):
        obsolete.settle(tx, [entry.id])
    if content.event_date != old.event_date:
        obsolete.settle(tx, obsolete.replaced_by(tx, [entry.id]))


def _files(content: Content) -> set[tuple[str, str | None]]:
    return {(ref.value, ref.at) for ref in content.refs if ref.at}
