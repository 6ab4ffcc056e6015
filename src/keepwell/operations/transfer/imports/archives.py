"""Keepwell's own archive, merged into a scope by id. Where both have an entry, the one written later wins."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from keepwell.access import WriteScope
from keepwell.domain.curation.graph import closing_cycles
from keepwell.domain.entries import Entry
from keepwell.domain.links import REPLACES, Link
from keepwell.domain.selection import Selection
from keepwell.domain.text import digest
from keepwell.domain.transfer.archives import ArchivedEntry, ArchivedFile, ArchivedLink, Person
from keepwell.domain.transfer.records import SourceFile
from keepwell.formats.exports.archive import read_archive
from keepwell.operations.core import embedding, entry_writes, obsolete, quotas
from keepwell.operations.core.entry_writes import NewEntry
from keepwell.operations.entries import attachments, editing, trash
from keepwell.operations.identity import scopes
from keepwell.operations.transfer import brains
from keepwell.operations.transfer.imports.archive_rules import check, content_of
from keepwell.operations.transfer.imports.report import Change, Progress, Report
from keepwell.storage.db.scoped import ScopeReader, ScopeWriter
from keepwell.storage.entries import archive_rows, attachment_rows, entry_rows, link_rows, listing
from keepwell.storage.entries.feed import Embedding

_AT_ONCE = 100


class ArchiveImport:
    def __init__(self, scope: WriteScope, file: SourceFile) -> None:
        self._scope = scope.as_owner()  # an archive brings trash, and entries by other people
        self._archive, self._files = read_archive(file.data)
        check(self._archive, self._files)
        self._members = {digest(member.email): member.user_id for member in scopes.describe_scope(scope).members}
        entries, links = self._archive.entries, self._archive.links
        stored = entry_rows.by_uids(scope.db, [entry.uid for entry in entries], trashed_too=True)
        self._writes = [entry for entry in entries if _is_news(entry, stored.get(entry.uid))]
        replaced = {link.end for link in links if link.type == REPLACES}
        changes = [
            Change(
                "update" if (old := stored.get(entry.uid)) and old.trashed_at is None else "add",
                content_of(now := entry.versions[-1]).label,
                file.path,
                entry.uid in replaced or now.marked_obsolete is not None,
            )
            for entry in self._writes
        ]
        new_links = len(links) - len(link_rows.by_uids(scope.db, [link.uid for link in links]))
        new_files = sum(len(_missing_files(scope.db, entry, stored.get(entry.uid))) for entry in entries)
        self.report = Report(changes, len(entries) - len(changes), new_links, attachments_added=new_files)

    def run(self) -> Iterator[Progress]:
        scope, archive, done = self._scope, self._archive, 0
        if not listing.page(scope.db, Selection(include_obsolete=True), 1):
            self._configure()
        total = len(self._writes) + len(archive.entries)
        for batch, made in embedding.in_batches(
            scope.runtime, self._writes, lambda each: content_of(each.versions[-1])
        ):
            with scope.transaction() as tx:
                for entry, made_of_it in zip(batch, made, strict=True):
                    self._store(tx, entry, made_of_it)
            yield Progress(done := done + len(batch), total)
        # Marks and links name other entries, so they wait until all are there.
        stored = entry_rows.by_uids(scope.db, [entry.uid for entry in archive.entries], trashed_too=True)
        ids = {uid: entry.id for uid, entry in stored.items()}
        for start in range(0, len(archive.entries), _AT_ONCE):
            with scope.transaction() as tx:
                self._complete(tx, batch := archive.entries[start : start + _AT_ONCE], ids)
            yield Progress(done := done + len(batch), total)
        with scope.transaction() as tx:
            _link(tx, archive.links, ids)
            self._mark(tx, ids)
        if archive.curation:
            brains.import_brain(scope, archive.curation)

    def _configure(self) -> None:
        """An empty scope becomes like the archived one, apart from its name and any text that it has already."""
        scope, archive, own = self._scope, self._archive, scopes.describe_scope(self._scope)
        scopes.configure_scope(
            scope,
            name=scope.info.name,
            context=own.context or archive.context,
            instructions=own.instructions or archive.instructions,
            language=archive.language,
            context_ranking=archive.context_ranking,
        )

    def _user(self, person: Person | None) -> int | None:
        return self._members.get(person.address_digest or "") if person else None

    def _store(self, tx: ScopeWriter, entry: ArchivedEntry, made: Embedding | None) -> None:
        now, author = entry.versions[-1], self._user(entry.author)
        old = entry_rows.by_uids(tx, [entry.uid], trashed_too=True).get(entry.uid)
        if entry.trashed_at is None and (old is None or old.trashed_at is not None):
            quotas.check_room_for_entries(self._scope, tx)
        if old is None:
            columns: dict[str, Any] = {name: getattr(entry, name) for name in archive_rows.STATE} | {
                "uid": entry.uid,
                "version": now.number,
                "updated_at": now.written_at,
                "editor_id": self._user(now.editor),
                "author_id": author,
                "author_name": entry.author.name if entry.author and author is None else None,
                "refs_now": list(map(asdict, entry.refs_now)),
            }
            entry_writes.insert(self._scope, tx, [NewEntry(content_of(now), made or Embedding(), columns)])
            return
        if old.trashed_at is not None:
            trash.revive(tx, [old.id])
        if now.written_at > old.updated_at:
            scores = {name: getattr(entry, name) for name in ("confidence", "importance", "archived_at")}
            editing.apply(tx, old, content_of(now), made, **scores)

    def _complete(self, tx: ScopeWriter, batch: Sequence[ArchivedEntry], ids: Mapping[str, int]) -> None:
        """Add the versions and attachments that are missing."""
        stored = entry_rows.by_uids(tx, [entry.uid for entry in batch], trashed_too=True)
        present = archive_rows.version_numbers(tx, [entry.id for entry in stored.values()])
        for entry, old in ((entry, stored[entry.uid]) for entry in batch if entry.uid in stored):
            for each in entry.versions[:-1]:
                if each.number < old.version and (old.id, each.number) not in present:
                    content = content_of(each, ids.get(each.marked_replaced_by or ""))
                    entry_rows.add_version(tx, old.id, each.number, content, self._user(each.editor), each.written_at)
            for file in _missing_files(tx, entry, old):
                attachments.store(self._scope, tx, old.id, file.name, self._files[file.path], file.created_at)

    def _mark(self, tx: ScopeWriter, ids: Mapping[str, int]) -> None:
        successors = {
            ids[entry.uid]: ids[successor]
            for entry in self._archive.entries
            if (successor := entry.versions[-1].marked_replaced_by) and {entry.uid, successor} <= ids.keys()
        }
        marks = [
            (successors[id], id)
            for id, entry in entry_rows.by_ids(tx, successors, trashed_too=True).items()
            if entry.content.marked_obsolete and not entry.content.marked_replaced_by
        ]
        for new, old in set(marks) - closing_cycles(link_rows.replacements(tx), marks):
            entry_rows.set_columns(tx, [old], marked_replaced_by=new)
        obsolete.settle(tx, successors)


def _is_news(entry: ArchivedEntry, stored: Entry | None) -> bool:
    if stored is None:
        return True
    now = entry.versions[-1]
    newer = now.written_at > stored.updated_at
    return entry.trashed_at is None and (stored.trashed_at is not None or newer)


def _missing_files(db: ScopeReader, entry: ArchivedEntry, stored: Entry | None) -> list[ArchivedFile]:
    had = attachment_rows.of_entry(db, stored.id) if stored and entry.attachments else []
    missing = [file for file in entry.attachments if file.created_at not in {each.created_at for each in had}]
    return missing[: attachments.MAX_PER_ENTRY - len(had)]


def _link(tx: ScopeWriter, archived: Sequence[ArchivedLink], ids: Mapping[str, int]) -> None:
    stored = link_rows.load(tx, link_rows.ALL_LINKS)
    uids, edges = {link.uid for link in stored}, {link.edge for link in stored}
    wanted = (
        Link(link.uid, ids[link.start], ids[link.end], link.type, link.label, link.pairwise, link.created_at)
        for link in archived
        if link.start in ids and link.end in ids and link.uid not in uids
    )
    new = {link.edge: link for link in wanted if link.edge not in edges}
    replacing = [edge[:2] for edge in new if edge.type == REPLACES]
    closing = closing_cycles(link_rows.replacements(tx), replacing)
    link_rows.insert_all(tx, (link for edge, link in new.items() if edge.type != REPLACES or edge[:2] not in closing))
    obsolete.settle(tx, {old for _, old in replacing})
