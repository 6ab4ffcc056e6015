"""Records, each matched by its origin with the entry that an earlier import made of it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from typing import NamedTuple
from uuid import NAMESPACE_URL, uuid5

from keepwell.access import WriteScope
from keepwell.domain.entries import Content, Entry
from keepwell.domain.errors import InvalidError, KeepwellError, TooLargeError
from keepwell.domain.links import RELATES_TO, REPLACES, Edge, Link
from keepwell.domain.refs import Ref, with_ref
from keepwell.domain.tags import clean_tags
from keepwell.domain.text import checked, digest, heading, shortened
from keepwell.domain.transfer.records import (
    EXPORTED,
    MAX_ORIGIN_LENGTH,
    MAX_RECORDS,
    Problem,
    Record,
    RecordLink,
    Skipped,
    whole_of,
)
from keepwell.operations.core import embedding, entry_writes, events, quotas
from keepwell.operations.core.entry_writes import NewEntry
from keepwell.operations.entries import editing, links, trash
from keepwell.operations.identity import scopes
from keepwell.operations.transfer.imports.report import Action, Change, Progress, Report
from keepwell.storage.db.scoped import ScopeWriter
from keepwell.storage.entries import entry_rows, link_rows, origin_rows
from keepwell.storage.entries.event_rows import Event
from keepwell.storage.entries.feed import Embedding
from keepwell.storage.entries.origin_rows import Imported

_LINKS_AT_ONCE = 50  # few enough that other writers hardly wait


class _Write(NamedTuple):
    record: Record
    content: Content
    successor_day: date | None
    earlier: Imported | None

    @property
    def digest(self) -> str:
        record = self.record
        said = (record.text, record.title, record.date, record.tags, record.obsolete, record.kind, self.successor_day)
        return digest(repr((*said, self.content.refs)))


class RecordImport:
    def __init__(self, scope: WriteScope, records: Sequence[Record]) -> None:
        if len(records) > MAX_RECORDS:
            raise TooLargeError(
                "An import takes up to {limit:,} records. Import the files in several parts.", limit=MAX_RECORDS
            )
        self._scope = scope
        self.report = Report()
        known = origin_rows.by_origin(scope.db)
        wanted = self._readable(self._from_elsewhere(records), known)
        self._records = {write.record.origin: write.record for write in wanted}
        self._writes = [write for write in wanted if not _is_settled(write)]
        kept = {write.earlier.id: write.record.origin for write in wanted if write.earlier}
        self._leftovers = [
            each.id
            for origin, each in known.items()
            if whole_of(origin) in self._records and each.id not in kept and each.trashed_at is None
        ]
        self._new_links, self._old_links = self._plan_links(kept, {each.id: each.uid for each in known.values()})
        self._describe(len(wanted))

    def run(self) -> Iterator[Progress]:
        done, total = 0, len(self._writes) + len(self._new_links)
        if self.report.language:
            scopes.set_language(self._scope.as_owner(), self.report.language)
        for batch, made in embedding.in_batches(self._scope.runtime, self._writes, _to_embed):
            self._write(batch, made)
            yield Progress(done := done + len(batch), total)
        self._drop_leftovers()
        for start in range(0, len(self._new_links), _LINKS_AT_ONCE):
            self._link(pairs := self._new_links[start : start + _LINKS_AT_ONCE])
            yield Progress(done := done + len(pairs), total)

    def _from_elsewhere(self, records: Sequence[Record]) -> list[Record]:
        """Without the scope's own Markdown export, which says less than the entries that it was made from."""
        origins = (whole_of(record.origin).partition(":") for record in records)
        uids = [uid for source, _, uid in origins if source == EXPORTED and uid.isprintable()]
        own = {f"{EXPORTED}:{uid}": entry.id for uid, entry in entry_rows.by_uids(self._scope.db, uids).items()}
        self.report.skipped += [
            Skipped(_file_of(record), f"An export of entry {own[record.origin]} of this scope. Edit the entry itself.")
            for record in records
            if record.origin in own
        ]
        return [record for record in records if whole_of(record.origin) not in own]

    def _readable(self, records: Sequence[Record], known: Mapping[str, Imported]) -> list[_Write]:
        origins = {record.origin for record in records}
        # A file that was renamed, or imported by another path, is known by its text.
        movable = {
            each.digest: each
            for origin, each in known.items()
            if origin not in origins and "file:" in origin and each.trashed_at is None
        }
        successor_days: dict[str, date] = {}
        for record in records:
            for link in record.links:
                if link.type == REPLACES and record.date:
                    successor_days[link.target] = min(record.date, successor_days.get(link.target, date.max))
        writes: dict[str, _Write] = {}
        for record in records:
            try:
                content = self._content(record)
            except KeepwellError as error:
                self._problem(record, error.message)
                continue
            earlier = known.get(record.origin)
            if earlier is None and "file:" in record.origin:
                earlier = movable.pop(digest(record.text.strip()), None)
            day = successor_days.get(record.part_of or record.origin)
            writes[record.origin] = _Write(record, content, day, earlier)
        return list(writes.values())

    def _content(self, record: Record) -> Content:
        checked(record.origin, "origin", MAX_ORIGIN_LENGTH, required=True)
        today = self._scope.caller.today
        content = Content(
            text=record.text,
            event_date=min(record.date or today, today),
            given_title=None if record.title == heading(record.text) else record.title,
            kind=record.kind,
            tags=clean_tags(record.tags),
        )
        content.check()
        if record.date and record.date > today and not record.part_of:
            self._problem(record, f"Its date, {record.date}, is in the future, so the record is dated today.")
        refs: tuple[Ref, ...] = ()
        for given in record.references:
            try:
                refs = with_ref(refs, Ref.parse(given.type, given.value, given.repo))
            except InvalidError as error:
                self._problem(record, f"A reference is left out: {error}")
        return replace(content, refs=refs)

    def _plan_links(
        self, origin_of: Mapping[int, str], uid_of: Mapping[int, str]
    ) -> tuple[list[tuple[Record, RecordLink]], list[Link]]:
        """The links to add, and those that an import made and the records no longer state."""
        stated = {
            _pair(record.origin, link.type, link.target): (record, link)
            for record in self._records.values()
            for link in record.links
            if link.target in self._records
        }
        stored = {
            _pair(origin_of[link.from_id], link.type, origin_of[link.to_id]): link
            for link in link_rows.touching(self._scope.db, origin_of, trashed_too=True)
            if link.from_id in origin_of and link.to_id in origin_of
        }
        dropped = [
            link
            for pair, link in stored.items()
            if pair not in stated and link.uid == _link_uid(uid_of[link.from_id], link.type, uid_of[link.to_id])
        ]
        return [each for pair, each in stated.items() if pair not in stored], dropped

    def _describe(self, total: int) -> None:
        report = self.report
        for record, content, _, earlier in self._writes:
            action: Action = "update" if earlier and earlier.trashed_at is None else "add"
            report.changes.append(Change(action, content.label, _file_of(record), record.obsolete))
        for entry in entry_rows.by_ids(self._scope.db, self._leftovers).values():
            file = _file_of(self._records[whole_of(entry.origin or "")])
            report.changes.append(Change("remove", entry.content.label, file, entry.obsolete))
        report.language = scopes.language_for(self._scope, (write.content.text for write in self._writes))
        report.unchanged = total - len(self._writes)
        report.links_added, report.links_removed = len(self._new_links), len(self._old_links)

    def _write(self, batch: Sequence[_Write], made: Sequence[Embedding | None]) -> None:
        scope = self._scope
        with scope.transaction() as tx:
            # Asked again under the lock, in case the same import is running twice.
            known = origin_rows.by_origin(tx, [write.record.origin for write in batch])
            ids = [each.id if (each := known.get(write.record.origin, write.earlier)) else 0 for write in batch]
            stored = entry_rows.by_ids(tx, ids, trashed_too=True)
            live = sum(entry.trashed_at is None for entry in stored.values())
            quotas.check_room_for_entries(scope, tx, len(batch) - live)
            for write, entry_id, made_of_it in zip(batch, ids, made, strict=True):
                _store(scope, tx, write, stored.get(entry_id), made_of_it)

    def _drop_leftovers(self) -> None:
        if not (self._leftovers or self._old_links):
            return
        with self._scope.transaction() as tx:
            for link in self._old_links:
                try:
                    links.remove(self._scope, tx, link)
                except KeepwellError:  # it is another author's to remove, or an end has gone meanwhile
                    self.report.links_removed -= 1
            for entry in entry_rows.by_ids(tx, self._leftovers).values():
                events.record(tx, Event("memory_deleted", "memory", entry.uid, "Deleted memory"))
            trash.discard(tx, self._leftovers, reactivate=False)

    def _link(self, pairs: Sequence[tuple[Record, RecordLink]]) -> None:
        with self._scope.transaction() as tx:
            known = origin_rows.by_origin(tx, {end for record, link in pairs for end in (record.origin, link.target)})
            for record, link in pairs:
                try:
                    with tx.savepoint():
                        start, end = known[record.origin], known[link.target]
                        label = link.label and shortened(checked(link.label, "label"), 200)
                        uid = _link_uid(start.uid, link.type, end.uid)
                        links.add(self._scope, tx, Edge(start.id, end.id, link.type), label=label, uid=uid)
                except (KeepwellError, KeyError) as error:
                    self.report.links_added -= 1
                    self._problem(record, f"Its link to {_file_of(self._records[link.target])} is left out: {error}")

    def _problem(self, record: Record, message: str) -> None:
        place = f"'{shortened(record.title or record.text, 40)}'"
        self.report.problems.append(Problem(_file_of(record), place, message))


def _to_embed(write: _Write) -> Content | None:
    return None if write.earlier and write.earlier.digest == digest(write.content.text.strip()) else write.content


def _is_settled(write: _Write) -> bool:
    """Whether the source is as it was last time. Edits made since in Keepwell then stay."""
    earlier = write.earlier
    wanted = (write.record.origin, write.digest, None)
    return earlier is not None and (earlier.origin, earlier.origin_digest, earlier.trashed_at) == wanted


def _store(scope: WriteScope, tx: ScopeWriter, write: _Write, entry: Entry | None, made: Embedding | None) -> None:
    record, content = write.record, write.content
    source = {"origin": record.origin, "origin_digest": write.digest}
    old = entry.content if entry else content
    day = content.event_date if record.date else old.event_date
    since = (write.successor_day or old.marked_obsolete or day) if record.obsolete else None
    # References added by hand stay. The first one is the source, which may have moved.
    refs = content.refs
    for ref in old.refs[1:] if old.refs and old.refs[0].type == "file" and not old.refs[0].at else old.refs:
        refs = with_ref(refs, ref)
    content = replace(
        old.with_tags(content.tags),
        text=content.text,
        given_title=content.given_title,
        kind=content.kind,
        event_date=day,
        refs=refs,
        marked_obsolete=since,
        marked_replaced_by=old.marked_replaced_by if since else None,
    )
    if entry is None:
        entry_writes.insert(scope, tx, [NewEntry(content, made or Embedding(), source)])
        return
    if entry.trashed_at is not None:
        trash.revive(tx, [entry.id])
        events.record(tx, Event("memory_restored", "memory", entry.uid, "Restored memory"))
    editing.apply(tx, entry, content, made)
    entry_rows.set_columns(tx, [entry.id], **source)


def _pair(start: str, type: str, end: str) -> tuple[str, str, str]:
    return (min(start, end), type, max(start, end)) if type == RELATES_TO else (start, type, end)


def _link_uid(start: str, type: str, end: str) -> str:
    """An id that tells an import's link from one made by hand."""
    return str(uuid5(NAMESPACE_URL, f"keepwell:import:{start}:{type}:{end}"))


def _file_of(record: Record) -> str:
    return next((ref.value for ref in record.references if ref.type == "file"), record.origin)
