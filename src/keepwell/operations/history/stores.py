"""A scope's history lies in stores: a private one for each person's exchanges, and one that all members share.

A store is a hidden scope. It has an index of its own, so history neither slows nor skews a search of entries, and
nothing that reads the scope itself can come across a record.
"""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import TypeVar

from keepwell.access import ReadScope, WriteScope
from keepwell.domain.entries import MAX_LABEL_LENGTH, Content
from keepwell.domain.errors import PlanLimitError
from keepwell.domain.history import MAX_RECORDS, Captured, Record
from keepwell.domain.metadata import Metadata
from keepwell.domain.text import digest
from keepwell.operations.core import entry_writes
from keepwell.operations.core.entry_writes import NewEntry
from keepwell.storage.db.scoped import ScopeWriter
from keepwell.storage.history import record_rows, store_rows
from keepwell.storage.identity import scope_rows

Access = TypeVar("Access", bound=ReadScope)

FILTERED_FIELDS = ("kind", "client", "conversation", "branch")


def existing(scope: Access, *, private: bool) -> Access | None:
    return next((store for store in scope.history_stores() if store.info.personal == private), None)


def opened(scope: WriteScope, *, private: bool) -> WriteScope:
    """Return the caller's own store or the shared one, and make it if it is missing."""
    while (store := existing(scope, private=private)) is None:
        with scope.transaction() as tx:
            if private not in [
                each.personal for each in store_rows.seen_by(tx.transaction, scope.id, scope.caller.user.id)
            ]:
                owner_id = scope.caller.user.id if private else scope.info.owner_id
                scope_rows.insert_without_members(
                    tx.transaction,
                    owner_id,
                    name="History",
                    personal=private,
                    language=scope.info.language,
                    history_of=scope.id,
                )
    return store


def is_own_copy(scope: ReadScope, record: Record) -> bool:
    """Tell whether a record is the shared copy of one of the caller's exchanges. They are shown the original."""
    return not record.is_private and record.said.kind == "exchange" and record.person_id == scope.caller.user.id


def copy_key(record: Record) -> str:
    """Return the key of an exchange's shared copy. Two people may have captured the same transcript."""
    return f"{record.person_id}:{record.said.key}"


def tombstones_of(said: Captured) -> set[str]:
    """Return the digests by which a forgotten exchange is known: its own, for a fork's copy, and its conversation's."""
    return {record_tombstone(said.key), conversation_tombstone(said.conversation or "")}


def record_tombstone(key: str) -> str:
    return digest(f"record:{key}")


def conversation_tombstone(conversation: str) -> str:
    return digest(f"conversation:{conversation}")


def content_of(said: Captured) -> Content:
    """Return the entry that makes a record searchable. It is a journal entry, since what was said is never outdated."""
    return Content(
        text=said.text,
        event_date=datetime.fromtimestamp(said.at, UTC).date(),
        kind="journal",
        source=" ".join(said.files)[:MAX_LABEL_LENGTH] or None,
        metadata=Metadata({name: value for name in FILTERED_FIELDS if (value := getattr(said, name))}),
    )


def insert(store: WriteScope, tx: ScopeWriter, records: Iterable[Captured]) -> dict[str, int]:
    """Add records, and return their ids by key. Their words are searchable at once, and the backlog embeds them."""
    if not (new := list(records)):
        return {}
    if record_rows.count(tx) + len(new) > MAX_RECORDS:
        raise PlanLimitError(
            "History holds up to {limit:,} records. Keep it for fewer days, or forget some.", limit=MAX_RECORDS
        )
    entries = [NewEntry(content_of(said), columns={"uid": said.key}) for said in new]
    ids = {key: id for id, key in entry_writes.insert(store, tx, entries, announce=False)}
    record_rows.insert_all(tx, {ids[said.key]: said for said in new})
    return ids
