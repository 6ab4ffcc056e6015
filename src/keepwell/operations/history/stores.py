"""A scope's history lies in stores: a private one for each person's exchanges, and one that all members share.

A store is a hidden scope. It has an index of its own, so history neither slows nor skews a search of entries, and
nothing that reads the scope itself can come across a record.
"""

from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime
from typing import TypeVar

from keepwell.access import ReadScope, WriteScope
from keepwell.domain.entries import MAX_LABEL_LENGTH, Content
from keepwell.domain.errors import PlanLimitError
from keepwell.domain.history import MAX_FILES, MAX_RECORDS, Captured, Record
from keepwell.domain.metadata import Metadata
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


def content_of(said: Captured) -> Content:
    """Return the entry that makes a record searchable. Only a turn that was taken back is obsolete."""
    day = datetime.fromtimestamp(said.at, UTC).date()
    return Content(
        text=said.text,
        event_date=day,
        kind="journal",
        marked_obsolete=day if said.taken_back else None,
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


def grow(tx: ScopeWriter, stored: Record, sent: Captured) -> Captured | None:
    """Add to a record what another reading of it brings, and return the result if that is anything.

    A text never gets shorter: a fork or a rewind may hold only the start of an answer.
    """
    old = stored.said
    had = {edit[:2] for edit in record_rows.edits_of(tx, [stored.id])[stored.id]} if sent.edits else set()
    edits = [edit for edit in sent.edits if edit[:2] not in had]
    is_same_answer = bool(sent.prompt) and sent.answer == old.answer  # A later reader may clean the prompt better.
    fuller = sent if len(sent.text) > len(old.text) or is_same_answer else old
    is_itself = sent.conversation == old.conversation and (bool(sent.prompt) or sent.taken_back)
    grown = replace(
        old,
        prompt=fuller.prompt,
        answer=fuller.answer,
        conclusion_length=fuller.conclusion_length,
        taken_back=sent.taken_back if is_itself else old.taken_back,
        files=tuple(dict.fromkeys(old.files + sent.files))[:MAX_FILES],
        commit=sent.commit,  # a rebase gives it another
        refs=(sent.refs or old.refs) if edits or fuller.text != old.text else old.refs,
    )
    if grown == old and not edits:
        return None
    entry_writes.revise(tx, entry_writes.require(tx, stored.id), content_of(grown))
    record_rows.rewrite(tx, stored.id, grown)
    record_rows.add_edits(tx, [(stored.id, edit) for edit in edits])
    return grown
