"""Importing records. Each becomes an entry of an archive, under the id that an earlier import gave it, if any."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from functools import cached_property, partial
from itertools import count
from uuid import NAMESPACE_URL, uuid4, uuid5

from keepwell.access import WriteScope
from keepwell.domain.curation.state import Resolution
from keepwell.domain.entries import MAX_LABEL_LENGTH
from keepwell.domain.errors import KeepwellError
from keepwell.domain.links import REPLACES
from keepwell.domain.messages import Message
from keepwell.domain.text import digest, shortened
from keepwell.domain.transfer.archives import (
    Archive,
    ArchivedEntry,
    ArchivedFile,
    ArchivedLink,
    ArchivedVersion,
    Person,
)
from keepwell.domain.transfer.provenance import Listing
from keepwell.domain.transfer.records import (
    EXPORTED,
    Exported,
    Problem,
    Record,
    Skipped,
    Unlinked,
    whole_of,
)
from keepwell.formats.counting import check_count
from keepwell.formats.values import clean, one_line
from keepwell.operations.entries import links
from keepwell.operations.identity import scopes
from keepwell.operations.transfer.engine.merge import Merge, Progress
from keepwell.operations.transfer.engine.rules import ORIGIN
from keepwell.operations.transfer.imports import pairing, record_links, record_rules, sources
from keepwell.operations.transfer.imports.record_links import Linkable, Stated
from keepwell.operations.transfer.imports.record_rules import Intent, SourceWins
from keepwell.operations.transfer.imports.report import Job
from keepwell.operations.transfer.imports.sources import FIRST, Incoming, Stored
from keepwell.storage.entries import archive_rows, entry_rows, link_rows

_IN_DOUBT = (
    "Entry {entry} came from a file of the same name, but this may be another file, so it is a new entry. "
    "If they are one file, delete the older entry."
)


class RecordImport(Job):
    def __init__(
        self, scope: WriteScope, records: Sequence[Record], listings: Sequence[Listing] = (), *, refresh: bool = False
    ) -> None:
        check_count(len(records))
        made = _ArchiveOfRecords(scope, records, listings, refresh)
        super().__init__(Merge(scope, made.archive, made.rules), lambda uid: made.file_of.get(uid, uid))
        self.report.problems += made.problems
        self.report.unchanged += made.up_to_date
        self.report.skipped += made.skipped
        texts = (step.revision.content.text for step in self.merge.plan.steps if step.adds)
        self.report.language = scopes.language_for(scope, texts)

    def run(self) -> Iterator[Progress]:
        if self.report.language:
            scopes.set_language(self.merge.scope.as_owner(), self.report.language)
        yield from super().run()


class _ArchiveOfRecords:
    """The records as an archive, with the rules that say what each may change."""

    def __init__(
        self, scope: WriteScope, records: Sequence[Record], listings: Sequence[Listing], refresh: bool
    ) -> None:
        self._scope, self._now, self._today = scope, time.time(), scope.caller.today
        self.problems: list[Problem] = []
        self.skipped: list[Skipped] = []
        self.file_of: dict[str, str] = {}
        self._intents: dict[str, Intent] = {}
        self._files: dict[str, bytes] = {}
        incoming, self._stored = sources.grouped(self._from_elsewhere(records)), sources.stored_sources(scope.db)
        pairing.pair_up(scope.db, incoming, self._stored, listings, refresh)
        self._incoming = [source for source in incoming if source.is_up_to_date or self._is_readable(source)]
        paired = {source.stored for source in self._incoming}
        self._others = [each for each in self._stored if each not in paired and not each.is_in_trash]
        self._uids = self._assign_ids()
        self._links = self._plan_links()
        to_write = [source for source in self._incoming if self._has_news(source)]
        entries = [self._entry(source, part) for source in to_write for part in source.parts]
        self.up_to_date = sum(len(source.parts) for source in self._incoming) - len(entries)
        entries += self._newly_replaced()
        links = (ArchivedLink(k.uid, k.start, k.end, k.type, k.label, False, self._now) for k in self._links.added)
        dismissed = [each for source in to_write for each in self._dismissals(source.first)]
        self.archive = Archive(entries=tuple(entries), links=tuple(links), files=self._files, resolutions=dismissed)
        self.rules = SourceWins(self._intents, self._leftovers(), self._links.dropped)

    def _report(self, record: Record, message: str) -> None:
        place = f"'{shortened(one_line(record.title or record.text[:200]), 40)}'"
        self.problems.append(Problem(_file_of(record), place, message))

    def _from_elsewhere(self, records: Sequence[Record]) -> list[Record]:
        """Leave out the scope's own Markdown export, which may be older than the entries that it was made from."""
        origins = (whole_of(record.origin).partition(":") for record in records)
        uids = [uid for source, _, uid in origins if source == EXPORTED and uid.isprintable()]
        ids = archive_rows.ids_by_uids(self._scope.db, uids, trashed_too=False)
        own = {f"{EXPORTED}:{uid}": id for uid, id in ids.items()}
        reason = "An export of entry {entry} of this scope. Edit the entry itself."
        self.skipped += [Skipped(_file_of(r), Message(reason, entry=own[r.origin])) for r in records if r.origin in own]
        return [record for record in records if whole_of(record.origin) not in own]

    def _is_readable(self, source: Incoming) -> bool:
        for part, record in source.records.items():
            try:
                source.contents[part] = record_rules.content_of(record, self._today, partial(self._report, record))
            except KeepwellError as error:
                self._report(record, error.message)
                return False
        return True

    def _has_news(self, source: Incoming) -> bool:
        if not source.is_up_to_date:
            return True
        return self._uids.get(source.origin) in self._restated and self._is_readable(source)

    def _assign_ids(self) -> dict[str, str]:
        """Give each source the origin that it is stored under, and return the entry's id for each record's origin.

        A new id is derived and not random, so that two runs of the same import at once add each entry only once.
        """
        origins = {each.origin for each in self._stored}
        taken = {part.uid for each in self._stored for part in each.parts.values()}
        uids = {}
        for source in self._incoming:
            stored = source.stored
            if source.file:
                source.stored_as = stored.origin if stored else _unused(source.origin, origins)
            for part in (*source.records, *source.parts):
                if stored and part in stored.parts:
                    uid = stored.parts[part].uid
                else:
                    seed = f"keepwell:{self._scope.info.uuid}:{part}{source.stored_as}:{source.digest}"
                    uid = next(u for n in count() if (u := str(uuid5(NAMESPACE_URL, f"{seed}:{n}"))) not in taken)
                uids[part + source.origin] = uid
                self.file_of[uid] = _file_of(source.first)
            if source.resembles and FIRST in source.resembles.parts:
                self._report(source.first, Message(_IN_DOUBT, entry=source.resembles.parts[FIRST].id))
        return uids

    def _plan_links(self) -> record_links.Changes:
        present = {part + source.origin for source in self._incoming for part in source.parts}
        uids = {origin: uid for origin, uid in self._uids.items() if origin in present}
        stated = [
            Stated(uids[record.origin], link.type, uids[link.target], _label(link.label))
            for source in self._incoming
            for record in source.records.values()
            for link in record.links
            if record.origin in uids and link.target in uids and link.target != record.origin
        ]
        files = [
            Linkable(uids[source.origin], source.facts, source.file.batch, source.first.loose_links)
            for source in self._incoming
            if source.file and source.facts and source.origin in uids
        ]
        for each in self._others if files else ():
            if each.file and FIRST in each.parts and each.parts[FIRST].trashed_at is None:
                loose_links = each.provenance.loose_links if each.provenance else ()
                files.append(Linkable(uid := each.parts[FIRST].uid, each.file.facts, each.file.batch, loose_links))
                self.file_of[uid] = each.file.facts.path
        incoming = set(uids.values())
        followed, lost = record_links.follow(files, incoming)
        self.problems += [Unlinked.of(self.file_of[file.uid], link) for file, link in lost]
        ids = [part.id for source in self._incoming if source.stored for part in source.stored.parts.values()]
        as_released = {uids[part + s.origin] for s in self._incoming if s.is_as_released for part in s.parts}
        stored = link_rows.touching(self._scope.db, ids, trashed_too=True)
        followed = [link._replace(label=_label(link.label)) for link in followed]
        return record_links.changes(stated, followed, stored, incoming, as_released)

    @cached_property
    def _successor_days(self) -> dict[str, date | None]:
        """Return, for each entry that an import's link replaces, the earliest known date of its successors."""
        stated = {self._uids[s.origin]: s for s in self._incoming if s.origin in self._uids and not s.is_unchanged}
        successors = {start for start, _ in self._links.replacements}
        days = {uid: e.content.event_date for uid, e in entry_rows.by_uids(self._scope.db, successors).items()}
        days |= {uid: source.contents[FIRST].event_date for uid, source in stated.items() if source.first.date}
        found: dict[str, list[date]] = defaultdict(list)
        for start, end in self._links.replacements:
            if start in days or start in self._incoming_uids:
                found[end] += [days[start]] if start in days else []
        return {uid: min(dates, default=None) for uid, dates in found.items()}

    @cached_property
    def _incoming_uids(self) -> set[str]:
        return set(self._uids.values())

    @cached_property
    def _restated(self) -> set[str]:
        """Return the entries that gain or lose a successor, or whose successor has changed."""
        changed = {self._uids.get(source.origin) for source in self._incoming if not source.is_unchanged}
        ends = {end for start, end in self._links.replacements if start in changed}
        ends |= {link.end for link in self._links.added if link.type == REPLACES}
        return ends | {link.to_uid for link in self._links.dropped if link.type == REPLACES}

    def _entry(self, source: Incoming, part: str) -> ArchivedEntry:
        stored, first_uid, uid = source.stored, self._uids.get(source.origin), self._uids[part + source.origin]
        record = source.records.get(part, source.first)
        content = source.contents.get(part) or source.contents[sources.part_of(record.origin)]
        exported, earlier = record.exported or Exported(), stored.parts.get(part) if stored else None
        rewrites = source.rewrites(part)
        # A link replaces only the first part of a file, so every part is marked as well.
        is_replaced = first_uid in self._successor_days and bool(source.file or record.obsolete)
        day = exported.obsolete_since if record.exported else self._successor_days.get(first_uid or "")
        since = (day or content.event_date) if record.obsolete or is_replaced else None
        self._intents[uid] = Intent(
            text=rewrites,
            source=rewrites or (source.has_moved and not source.origin.startswith(EXPORTED)),
            standing=source.is_rewritten or (first_uid in self._restated and not record.exported),
            dated=record.date is not None,
            replaced=day is not None,
            exported=record.exported is not None,
            former_keys=known.metadata_keys if stored and (known := stored.provenances.get(part)) else (),
        )
        content = replace(content, marked_obsolete=since, refs=source.references(content.refs))
        successor, author = self._uids.get(exported.replaced_by or ""), self._author(exported.author)
        return ArchivedEntry(
            uid=uid,
            versions=(ArchivedVersion.of(content, self._now, editor=author, successor=successor),),
            author=author,
            confidence=exported.confidence,
            importance=exported.importance,
            created_at=exported.created_at or self._now,
            archived_at=exported.archived_at,
            stale=exported.stale,
            refs_now=record_rules.refs_of(exported.references_now),
            origin=part + source.stored_as,
            origin_digest=earlier.origin_digest if earlier and not rewrites else source.digests[part],
            provenance=source.provenance(part).dumps(),
            attachments=() if source.is_as_released else tuple(self._attachments(record)),
        )

    def _dismissals(self, record: Record) -> Iterator[Resolution]:
        for link in record.exported.kept_apart if record.exported else ():
            if (one := self._uids.get(record.origin)) and (other := self._uids.get(link.target)) and one != other:
                yield Resolution(str(uuid4()), one, other, "dismissed", None, _label(link.label), self._now, self._now)

    def _attachments(self, record: Record) -> Iterator[ArchivedFile]:
        for attachment, content in record_rules.attached(record, partial(self._report, record)):
            self._files[path := str(len(self._files))] = content
            yield ArchivedFile(attachment.name, attachment.created_at, path)

    @cached_property
    def _members(self) -> dict[str, list[Person]]:
        found = defaultdict(list)
        for member in scopes.describe_scope(self._scope).members:
            found[member.name].append(Person(member.name, digest(member.email)))
        return found

    def _author(self, name: str | None) -> Person | None:
        """Return a record's author.

        Only the owner may import entries under other people's names, as with an archive.
        """
        if not name or self._scope.role != "owner":
            return None
        return self._members[name][0] if len(self._members[name]) == 1 else Person(name)

    def _newly_replaced(self) -> Iterator[ArchivedEntry]:
        """Yield the parts of the files that this import replaces without bringing them, so that all become obsolete."""
        for each in self._others:
            if FIRST not in each.parts or (first_uid := each.parts[FIRST].uid) not in self._restated:
                continue
            for part, row in each.parts.items():
                if (entry := each.entry(part)) and first_uid in self._successor_days and self._may_replace(each):
                    day = self._successor_days[first_uid]
                    self._intents[row.uid] = Intent(standing=True, replaced=day is not None)
                    self.file_of[row.uid] = self.file_of.get(first_uid, each.origin)
                    version = ArchivedVersion.of(replace(entry.content, marked_obsolete=day or self._today), self._now)
                    state = {name: getattr(entry, name) for name in ("confidence", "importance", "created_at")}
                    origin = {name: getattr(row, name) for name in ORIGIN}
                    if entry.trashed_at is None and not entry.content.marked_obsolete:
                        yield ArchivedEntry(uid=row.uid, versions=(version,), **state, **origin)

    def _may_replace(self, stored: Stored) -> bool:
        return bool((entry := stored.entry(FIRST)) and links.may_replace(self._scope, entry))

    def _leftovers(self) -> list[int]:
        """Return the parts that a text which has shrunk no longer has."""
        ids = []
        for source in (source for source in self._incoming if FIRST in source.records):
            for part, each in source.stored.parts.items() if source.stored else ():
                if part not in source.parts and each.trashed_at is None:
                    ids.append(each.id)
                    self.file_of[each.uid] = _file_of(source.first)
        return ids


def _unused(origin: str, origins: set[str]) -> str:
    """Reserve an origin for a new file. Another file of the same name may have the plain one."""
    origins.add(found := next(each for n in count(1) if (each := origin + f"#{n}" * (n > 1)) not in origins))
    return found


def _label(label: str | None) -> str | None:
    return clean(label or "")[:MAX_LABEL_LENGTH] or None


def _file_of(record: Record) -> str:
    if record.exported:
        return clean(record.exported.file or record.origin)
    return clean(next((ref.value for ref in record.references if ref.type == "file"), record.origin))
