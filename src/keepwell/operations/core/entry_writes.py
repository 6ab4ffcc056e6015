"""The two steps by which every entry is written: `insert` and `revise`. They run inside an operation's transaction.

Both apply the scope's policy on secrets. An operation may also apply it earlier, so that it embeds the text that will
be stored and can warn its caller.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple
from uuid import uuid4

from keepwell.access import WriteScope
from keepwell.domain.entries import Content, Entry
from keepwell.domain.errors import EntryNotFoundError, InvalidError
from keepwell.domain.secrets.screening import screen
from keepwell.operations.core import events, obsolete, quotas
from keepwell.operations.core.embedding import same_meaning
from keepwell.storage.curation import curation_rows
from keepwell.storage.db.scoped import ScopeReader, ScopeWriter
from keepwell.storage.entries import entry_rows, feed
from keepwell.storage.entries.feed import Embedding

DEFAULT_SCORES = {"confidence": 0.7, "importance": 0.5}


def require(db: ScopeReader, entry_id: int) -> Entry:
    """Return the entry. One that is in the trash or in another scope counts as missing."""
    entry = entry_rows.by_ids(db, [entry_id]).get(entry_id)
    if entry is None:
        raise EntryNotFoundError(entry_id)
    return entry


def check_same_user(one: Content, other: Content, field: str) -> None:
    if one.user != other.user:
        raise InvalidError("must belong to the same user", field)


class NewEntry(NamedTuple):
    content: Content
    embedding: Embedding = Embedding()  # without one, the entry joins the backlog
    columns: Mapping[str, Any] = {}  # its string id, scores, times and the like, where they are not the defaults


def _admitted(tx: ScopeWriter, new: NewEntry, stored: Content | None = None) -> NewEntry:
    """Redact or refuse the entry's secrets, if the scope's policy says so. A redacted text loses its embedding."""
    if tx.secrets == "warn":
        return new
    content = screen(new.content, tx.secrets, stored).content
    return NewEntry(content, new.embedding if same_meaning(content, new.content) else Embedding(), new.columns)


def insert(
    scope: WriteScope, tx: ScopeWriter, new: Sequence[NewEntry], *, announce: bool = True
) -> list[tuple[int, str]]:
    """Add entries within the owner's quota, record an event for each, and return each one's number and string id.

    `announce` is off only where MemoryVault's changelog has another event for the call, which the caller records.
    """
    by_uid = {each.columns.get("uid") or str(uuid4()): _admitted(tx, each) for each in new}
    live = {uid: each.content for uid, each in by_uid.items() if not each.columns.get("trashed_at")}
    quotas.check_room_for_entries(scope, tx, len(live))
    rows = {
        uid: (content, {**DEFAULT_SCORES, **columns, **made.columns})
        for uid, (content, made, columns) in by_uid.items()
    }
    ids = entry_rows.insert_all(tx, rows)
    for uid, each in by_uid.items():
        feed.store_passages(tx, ids[uid], each.embedding, replace=False)
    if announce:
        events.record_all(tx, (events.entry_created(uid, content) for uid, content in live.items()))
    obsolete.settle(tx, [ids[uid] for uid, each in by_uid.items() if each.content.marked_obsolete])
    return [(ids[uid], uid) for uid in by_uid]


def revise(tx: ScopeWriter, entry: Entry, content: Content, embedding: Embedding | None = None, **columns: Any) -> None:
    """Change an entry, with a new version if its content differs. New text without its embedding joins the backlog."""
    old = entry.content
    content = replace(content, user=old.user)  # Not even an import moves an entry to another user.
    content, embedding, _ = _admitted(tx, NewEntry(content, embedding or Embedding()), old)
    if not same_meaning(old, content):
        columns |= embedding.columns
        feed.store_passages(tx, entry.id, embedding, replace=True)
    if content.text != old.text:
        curation_rows.reopen_dismissed(tx, entry.id)
    if entry.stale and _files(content) != _files(old) and "refs_now" not in columns:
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
    return {(ref.value, ref.at or ref.fingerprint) for ref in content.refs if ref.is_watched}
