"""Merging an archive into a scope, entry by entry according to their string ids."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

from keepwell.access import WriteScope
from keepwell.domain.curation.graph import closing_cycles
from keepwell.domain.entries import Content, Entry
from keepwell.domain.errors import InvalidError
from keepwell.domain.links import Link
from keepwell.domain.secrets.screening import screen
from keepwell.domain.text import digest
from keepwell.domain.transfer.archives import Archive, ArchivedEntry, ArchivedLink, Counts, Person
from keepwell.domain.watches import IMPORTED
from keepwell.operations.core import embedding, entry_writes, events, obsolete, quotas
from keepwell.operations.core.entry_writes import NewEntry
from keepwell.operations.entries import trash
from keepwell.operations.identity import scopes
from keepwell.operations.transfer.engine import attaching, curation, linking, screening
from keepwell.operations.transfer.engine.rules import SCORES, Revision, Rules
from keepwell.spools import Spool, batched
from keepwell.storage.curation import memory_rows
from keepwell.storage.db.scoped import ScopeReader, ScopeWriter
from keepwell.storage.entries import archive_rows, entry_rows, link_rows, origin_rows
from keepwell.storage.entries.event_rows import Event
from keepwell.storage.entries.feed import Embedding

# Each of these is few enough for one transaction that other writers hardly wait.
_ENTRIES_AT_ONCE = 100
_LINKS_AT_ONCE = 1_000
_READ_AT_ONCE = 500


class Progress(NamedTuple):
    done: int
    total: int


class Step(NamedTuple):
    """What becomes of one of the archive's entries."""

    brought: ArchivedEntry
    stored: Entry | None
    revision: Revision

    @property
    def adds(self) -> bool:
        return self.stored is None or self.stored.trashed_at is not None

    @property
    def changes(self) -> bool:
        """Tell whether a reader would see a difference in a stored entry. Its bookkeeping does not count."""
        content, columns = self.revision
        return self.stored is not None and (content != self.stored.content or not columns.keys().isdisjoint(SCORES))

    @property
    def to_embed(self) -> Content | None:
        content = self.revision.content
        return None if self.stored and embedding.same_meaning(self.stored.content, content) else content


@dataclass(frozen=True, slots=True)
class Plan:
    steps: Sequence[Step]  # An entry that needs no write has none.
    dropped_entries: list[Entry]
    new_links: Sequence[ArchivedLink]
    dropped_links: Sequence[Link]
    new_attachments: int
    paused_webhooks: int


class Merge:
    """One archive on its way into one scope. Nothing is written before `run` or `run_in`.

    Without `announce`, the changes get no events of their own, and the caller records one for the whole.
    """

    def __init__(self, scope: WriteScope, archive: Archive, rules: Rules, *, announce: bool = True) -> None:
        if scope.info.secrets != "warn":
            archive = screening.with_clean_surroundings(archive)
        self.scope, self.archive, self._rules, self._announces = scope, archive, rules, announce
        self.counts = Counts()
        self.written = 0
        """This counts the entries that have been added or changed so far."""
        self.refused_links: list[tuple[Link, str]] = []
        self.undropped_links: list[Link] = []
        self.warnings: dict[str, Sequence[str]] = {}
        """These are the warnings about secrets in the written entries, by the entries' string ids."""
        self.refused_entries: dict[str, InvalidError] = {}

    @cached_property
    def plan(self) -> Plan:
        db, archive = self.scope.db, self.archive
        batches = batched(archive.entries, _READ_AT_ONCE)
        steps = (step for some in batches for step in self._steps(db, some, _stored(db, some)))
        return Plan(
            Spool(step for step in steps if step.adds or step.changes or step.revision.columns),
            list(entry_rows.by_ids(db, self._rules.dropped_entries(db, archive)).values()),
            Spool(link for some in batched(archive.links, _READ_AT_ONCE) for link in self._new_links(db, some)),
            self._rules.dropped_links(db, archive),
            sum(self._new_attachments(db, some) for some in batched(self._with_more, _READ_AT_ONCE)),
            sum(watch.last_error == IMPORTED for watch in curation.new_watches(db, archive.watches)),
        )

    def _new_links(self, db: ScopeReader, links: Sequence[ArchivedLink]) -> Iterator[ArchivedLink]:
        ids = self._ids(db, _ends(links))
        starts = {ids[link.start] for link in links if link.start in ids}
        present = {(k.from_uid, k.type, k.to_uid) for k in link_rows.touching(db, starts, trashed_too=True)}
        taken = {link.uid for link in link_rows.by_uids(db, [link.uid for link in links])}
        ends = ids.keys() | {uid for uid in _ends(links) if uid in self._own and uid not in self.refused_entries}
        return (
            k
            for k in links
            if {k.start, k.end} <= ends and k.uid not in taken and (k.start, k.type, k.end) not in present
        )

    def _new_attachments(self, db: ScopeReader, entries: Sequence[ArchivedEntry]) -> int:
        ids = archive_rows.ids_by_uids(db, [entry.uid for entry in entries])
        return sum(each.file.path in self.archive.files for each in attaching.missing(db, entries, ids))

    @cached_property
    def _with_more(self) -> Sequence[ArchivedEntry]:
        """Return the entries that have more than their current version says: files, earlier versions or a successor."""
        return Spool(e for e in self.archive.entries if e.attachments or e.versions[1:] or e.now.marked_replaced_by)

    def run(self) -> Iterator[Progress]:
        """Carry out the plan in short transactions. What is done stays done, and running again does the rest."""
        scope, plan = self.scope, self.plan
        links = self.archive.links if self._rules.replaces_links else plan.new_links
        done, total = 0, len(plan.steps) + len(self._with_more) + len(links)
        if plan.dropped_entries:
            with scope.transaction() as tx:
                self._drop_entries(tx)
        for steps, made in embedding.in_batches(scope.runtime, plan.steps, lambda step: step.to_embed):
            embedded = {step.brought.uid: (step.revision.content, one) for step, one in zip(steps, made, strict=True)}
            with scope.transaction() as tx:
                written = self._write_entries(tx, [step.brought for step in steps], embedded)
            self.written += written
            yield Progress(done := done + len(steps), total)
        for entries in batched(self._with_more, _ENTRIES_AT_ONCE):
            with scope.transaction() as tx:
                self._complete(tx, entries)
            yield Progress(done := done + len(entries), total)
        with scope.transaction() as tx:
            dropped = self._drop_links(tx)
        for some in batched(links, _LINKS_AT_ONCE):
            with scope.transaction() as tx:
                self._add_links(tx, some)
            yield Progress(done := done + len(some), total)
        with scope.transaction() as tx:
            self._finish(tx, dropped)

    def run_in(self, tx: ScopeWriter) -> Counts:
        """Merge all or nothing, inside the caller's transaction. New texts join the backlog of embedding."""
        self._drop_entries(tx)
        self.written = self._write_entries(tx, self.archive.entries, {})
        for refusal in self.refused_entries.values():
            raise refusal
        self._complete(tx, self.archive.entries)
        dropped = self._drop_links(tx)
        self._add_links(tx, self.archive.links)
        self._finish(tx, dropped)
        return self.counts

    def _steps(self, db: ScopeReader, entries: Sequence[ArchivedEntry], stored: Mapping[str, Entry]) -> list[Step]:
        origins = origin_rows.by_ids(db, [entry.id for entry in stored.values() if entry.origin])
        successors = archive_rows.ids_by_uids(db, {uid for entry in entries if (uid := entry.now.marked_replaced_by)})
        steps = []
        for entry in entries:
            if (old := stored.get(entry.uid)) is None:
                if revision := self._screened(entry, Revision(entry.now.content(), {})):
                    steps.append(Step(entry, None, revision))
                continue
            # Any other successor waits for `_mark`, when all entries are there and cycles can be seen.
            successor = successors.get(entry.now.marked_replaced_by or "")
            content = entry.now.content(successor if successor == old.content.marked_replaced_by else None)
            if revision := self._screened(entry, self._rules.revision(old, entry, content), old.content):
                has = old._asdict() | (origins[old.id]._asdict() if old.origin else {})
                columns = {name: value for name, value in revision.columns.items() if has.get(name) != value}
                if "updated_at" in revision.columns and revision.content != old.content:
                    columns["updated_at"] = revision.columns["updated_at"]  # A new version would get the time now.
                steps.append(Step(entry, old, Revision(revision.content, columns)))
        return steps

    def _screened(self, entry: ArchivedEntry, revision: Revision | None, old: Content | None = None) -> Revision | None:
        """Apply the scope's policy on secrets to a revision. A revision that the scope refuses is left out."""
        if revision is None:
            return None
        try:
            content, warnings = screen(revision.content, self.scope.info.secrets, old)
        except InvalidError as refusal:
            self.refused_entries[entry.uid] = refusal
            return None
        if warnings and content != old:
            self.warnings[entry.uid] = warnings
        return revision._replace(content=content)

    def _drop_entries(self, tx: ScopeWriter) -> None:
        dropped = entry_rows.by_ids(tx, self._rules.dropped_entries(tx, self.archive))
        self._announce(tx, (Event("memory_deleted", "memory", e.uid, "Deleted memory") for e in dropped.values()))
        if dropped:
            trash.discard(tx, list(dropped), reactivate=self._rules.reactivates)

    def _write_entries(
        self,
        tx: ScopeWriter,
        entries: Sequence[ArchivedEntry],
        embedded: Mapping[str, tuple[Content, Embedding | None]],
    ) -> int:
        """Write a batch of entries.

        Each is decided again under the lock, since the scope may have changed meanwhile.
        """
        stored = _stored(tx, entries)
        in_trash = [entry for entry in entries if entry.uid in stored and stored[entry.uid].trashed_at is not None]
        revived = [stored[step.brought.uid] for step in self._steps(tx, in_trash, stored)] if in_trash else []
        if revived:
            quotas.check_room_for_entries(self.scope, tx, len(revived))
            trash.revive(tx, [entry.id for entry in revived])
            # Reviving may take marks off entries. The rules must still see which ones were in the trash.
            touched = entry_rows.by_uids(tx, memory_rows.changed_uids(tx, stored), trashed_too=True)
            stored |= {uid: entry._replace(trashed_at=stored[uid].trashed_at) for uid, entry in touched.items()}
        happened = [Event("memory_restored", "memory", entry.uid, "Restored memory") for entry in revived]
        steps, new = self._steps(tx, entries, stored), []
        for step in steps:
            content, columns = step.revision
            planned, made = embedded.get(step.brought.uid, (content, None))
            made = made if made and embedding.same_meaning(planned, content) else None
            if step.stored is None:
                new.append(NewEntry(content, made or Embedding(), self._columns(step.brought)))
            elif columns or step.changes:
                entry_writes.revise(tx, step.stored, content, made, **columns)
                if step.changes:
                    happened.append(events.entry_updated(step.stored.uid, step.stored.content, content, columns))
        if new:
            entry_writes.insert(self.scope, tx, new, announce=self._announces)
        self._announce(tx, happened)
        self.counts.memories += len(steps)
        self.counts.skipped += len(entries) - len(steps)
        return len(new) + len({event.entity_id for event in happened})

    def _columns(self, entry: ArchivedEntry) -> dict[str, Any]:
        author, editor = self._user(entry.author), self._user(entry.now.editor)
        if not (entry.author or self._rules.keeps_authors):
            author = editor = self.scope.caller.user.id
        return {name: getattr(entry, name) for name in archive_rows.STATE} | {
            "uid": entry.uid,
            "version": entry.now.number,
            "updated_at": entry.now.written_at,
            "editor_id": editor,
            "author_id": author,
            "author_name": entry.author.name if entry.author and author is None else None,
            "refs_now": list(map(asdict, entry.refs_now)) or None,
        }

    @cached_property
    def _members(self) -> dict[str | None, int]:
        return {digest(member.email): member.user_id for member in scopes.describe_scope(self.scope).members}

    def _user(self, person: Person | None) -> int | None:
        return self._members.get(person.address_digest) if person else None

    def _complete(self, tx: ScopeWriter, entries: Sequence[ArchivedEntry]) -> None:
        """Add the earlier versions and the attachments that are missing."""
        stored = _stored(tx, entries := [entry for entry in entries if entry.attachments or entry.versions[1:]])
        ids = {uid: entry.id for uid, entry in stored.items()}
        marks = {uid for entry in entries for version in entry.versions if (uid := version.marked_replaced_by)}
        successors, present = archive_rows.ids_by_uids(tx, marks), archive_rows.version_numbers(tx, ids.values())
        for entry, old in ((entry, stored[entry.uid]) for entry in entries if entry.uid in stored):
            for each in entry.versions[:-1]:
                if each.number < old.version and (old.id, each.number) not in present:
                    content = each.content(successors.get(each.marked_replaced_by or ""))
                    entry_rows.add_version(tx, old.id, each.number, content, self._user(each.editor), each.written_at)
        self.counts.lost_attachments += attaching.supply(self.scope, tx, entries, self.archive.files, ids)

    def _ids(self, db: ScopeReader, uids: Iterable[str]) -> dict[str, int]:
        """Return the numbers of entries that the archive names. Only its own entries may be in the trash."""
        wanted = set(uids)
        others = archive_rows.ids_by_uids(db, wanted - self._own, trashed_too=False)
        return archive_rows.ids_by_uids(db, wanted & self._own) | others

    @cached_property
    def _own(self) -> set[str]:
        return {entry.uid for entry in self.archive.entries}

    def _drop_links(self, tx: ScopeWriter) -> list[Link]:
        result = linking.remove(self.scope, tx, self._rules.dropped_links(tx, self.archive))
        self._announce(tx, map(events.link_removed, result.removed))
        self.undropped_links += [link for link, _ in result.refused]
        self.counts.skipped += len(result.refused)
        return result.removed

    def _add_links(self, tx: ScopeWriter, links: Sequence[ArchivedLink]) -> None:
        ids = self._ids(tx, _ends(links))
        result = linking.add(self.scope, tx, links, ids, replacing=self._rules.replaces_links)
        self._announce(tx, [*map(events.link_removed, result.removed), *map(events.link_created, result.added)])
        self.refused_links += result.refused
        self.counts.links += result.confirmed + len(result.added)
        self.counts.skipped += result.passed_over + len(result.refused)

    def _finish(self, tx: ScopeWriter, dropped: Sequence[Link]) -> None:
        archive = self.archive
        self._mark(tx)
        self._rules.clear_curation(tx, archive, dropped)
        pairs = [(each.a, each.b) for each in archive.resolutions] + [(k.canonical, k.alias) for k in archive.aliases]
        curation.write(self.scope, tx, archive, self._ids(tx, chain.from_iterable(pairs)), self.counts)

    def _mark(self, tx: ScopeWriter) -> None:
        """Name the successor of each entry that is marked as obsolete, unless that would close a cycle."""
        successors = {e.uid: e.now.marked_replaced_by for e in self._with_more if e.now.marked_replaced_by}
        ids = archive_rows.ids_by_uids(tx, set(successors.values()))
        unnamed = {
            (ids[successors[uid]], entry.id): entry
            for uid, entry in entry_rows.by_uids(tx, successors, trashed_too=True).items()
            if successors[uid] in ids and entry.content.marked_obsolete and not entry.content.marked_replaced_by
        }
        closing = closing_cycles(link_rows.replacements(tx), list(unnamed)) if unnamed else set()
        for (successor, _), entry in ((pair, entry) for pair, entry in unnamed.items() if pair not in closing):
            entry_writes.revise(tx, entry, entry.content, marked_replaced_by=successor)
        obsolete.settle(tx, [entry.id for entry in unnamed.values()])

    def _announce(self, tx: ScopeWriter, happened: Iterable[Event]) -> None:
        if self._announces:
            events.record_all(tx, happened)


def _stored(db: ScopeReader, entries: Sequence[ArchivedEntry]) -> dict[str, Entry]:
    return entry_rows.by_uids(db, [entry.uid for entry in entries], trashed_too=True)


def _ends(links: Iterable[ArchivedLink]) -> Iterator[str]:
    return (uid for link in links for uid in (link.start, link.end))
