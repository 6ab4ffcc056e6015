"""Importing records. Each becomes an entry of an archive, under the id that an earlier import gave it, if any."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from functools import cached_property, partial
from itertools import chain, count, pairwise
from typing import NamedTuple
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
from keepwell.domain.transfer.provenance import BEHIND, FileFacts, Following, LooseLink, file_tombstone
from keepwell.domain.transfer.records import EXPORTED, Exported, Problem, Reading, Record, Skipped
from keepwell.formats.counting import check_count
from keepwell.formats.values import clean, one_line
from keepwell.operations.entries import links
from keepwell.operations.identity import scopes
from keepwell.operations.transfer.engine.linking import CYCLE
from keepwell.operations.transfer.engine.merge import Merge, Progress
from keepwell.operations.transfer.engine.rules import ORIGIN
from keepwell.operations.transfer.imports import pairing, record_links, record_rules, stored
from keepwell.operations.transfer.imports.incoming import Incoming
from keepwell.operations.transfer.imports.record_links import Linkable, Stated
from keepwell.operations.transfer.imports.record_rules import Intent, SourceWins
from keepwell.operations.transfer.imports.report import Job
from keepwell.operations.transfer.imports.stored import FIRST
from keepwell.spools import Spool
from keepwell.storage.entries import archive_rows, entry_rows, link_rows
from keepwell.storage.history import store_rows

_TWIN = (
    "It is a new entry. Entry {entry} came from a file of the same name, in the source '{source}'. "
    "To update such entries instead, name that source."
)
_NEAR_TWIN = "It is a new entry. Entry {entry} came from a file of the same name, in another folder."
_EDIT_REPLACED = "It has changed, and replaces an edit of entry {entry}. The edit stays as version {version}: {url}"
_EDIT_KEPT = "Entry {entry} was edited since its import, so its text stays. To read the file again, use --refresh."
_OTHER_USER = (
    "Entry {entry} was imported from it for another user, or for none, and stays as it is. "
    "Import it into another scope, or delete that entry for good first."
)
_DELETED = "Its entry was deleted. To bring it back, import the file with `keepwell import`."


class ImportOptions(NamedTuple):
    source: str | None = None
    """The user gave the files' source this name."""
    refresh: bool = False
    """A record rewrites its entry even if it has not changed since the last import."""
    following: Following | None = None


class RecordImport(Job):
    def __init__(self, scope: WriteScope, reading: Reading, options: ImportOptions) -> None:
        check_count(sum(1 + len(record.more) for record in reading.records))
        made = _ArchiveOfRecords(scope, reading, options)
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

    def __init__(self, scope: WriteScope, reading: Reading, options: ImportOptions) -> None:
        self._scope, self._now, self._today = scope, time.time(), scope.caller.today
        self.problems: list[Problem] = []
        self.skipped: list[Skipped] = []
        self.file_of: dict[str, str] = {}
        self._intents: dict[str, Intent] = {}
        self._files: dict[str, bytes] = {}
        incoming = [Incoming(record, options.refresh) for record in self._from_elsewhere(reading.records)]
        self._stored = stored.everything(scope.db)
        pairing.pair_up(incoming, self._stored, options.source, set(reading.unread))
        incoming = list(self._of_same_user(incoming))
        if options.following:
            incoming = self._to_follow(incoming, options.following)
        self._incoming = [new for new in incoming if not new.rewritten or self._is_readable(new)]
        paired = {new.stored for new in self._incoming}
        self._others = [old for old in self._stored if old not in paired and FIRST in old.live]
        self._assign_ids()
        self._by_origin = {new.record.origin: new.uids[FIRST] for new in self._incoming}
        self._links = self._plan_links()
        to_write = [new for new in self._incoming if self._has_news(new)]
        self.up_to_date = sum(len(new.parts) for new in self._incoming) - sum(len(new.parts) for new in to_write)
        entries = Spool(
            chain((self._entry(new, part) for new in to_write for part in new.parts), self._newly_replaced())
        )
        links = (ArchivedLink(k.uid, k.start, k.end, k.type, k.label, False, self._now) for k in self._links.added)
        dismissed = [each for new in to_write for each in self._dismissals(new.record)]
        self.archive = Archive(entries=entries, links=Spool(links), files=self._files, resolutions=dismissed)
        self.rules = SourceWins(self._intents, self._leftovers(), self._links.dropped)
        for new in to_write:
            self._report_on(new)

    def _report(self, record: Record, message: str) -> None:
        place = f"'{shortened(one_line(record.title or record.text[:200]), 40)}'"
        self.problems.append(Problem(_file_of(record), place, message))

    def _report_on(self, new: Incoming) -> None:
        if new.twin and new.twin.source == new.source:
            self._report(new.record, Message(_NEAR_TWIN, entry=new.twin.parts[FIRST].id))
        elif new.twin:
            self._report(new.record, Message(_TWIN, entry=new.twin.parts[FIRST].id, source=new.twin.source))
        if (old := new.stored) is None:
            return
        for part in old.live:
            if part in new.kept_edits and not old.provenance:
                self._report(new.record, Message(_EDIT_KEPT, entry=old.parts[part].id))
            elif (part in new.rewritten or part not in new.parts) and old.is_edited(part):
                entry, scope = old.entries[part], self._scope
                url = f"{scope.runtime.settings.url}/scopes/{scope.id}/entries/{entry.id}"
                self._report(new.record, Message(_EDIT_REPLACED, entry=entry.id, version=entry.version, url=url))

    def _from_elsewhere(self, records: Sequence[Record]) -> list[Record]:
        """Leave out the scope's own Markdown export, which may be older than the entries that it was made from."""
        by_origin = {record.origin: record for record in records}
        origins = (origin.partition(":") for origin in by_origin)
        uids = [uid for kind, _, uid in origins if kind == EXPORTED and uid.isprintable()]
        reason = "An export of entry {entry} of this scope. Edit the entry itself."
        for uid, id in archive_rows.ids_by_uids(self._scope.db, uids, trashed_too=False).items():
            self.skipped.append(Skipped(_file_of(by_origin.pop(f"{EXPORTED}:{uid}")), Message(reason, entry=id)))
        return list(by_origin.values())

    def _of_same_user(self, incoming: Sequence[Incoming]) -> Iterator[Incoming]:
        """Leave out each record that would write one user's words into an entry that is not theirs."""
        for new in incoming:
            parts = new.stored.parts.values() if new.stored else ()
            if other := next((part for part in parts if part.user != new.record.user), None):
                self.skipped.append(Skipped(_file_of(new.record), Message(_OTHER_USER, entry=other.id)))
            else:
                yield new

    def _to_follow(self, incoming: Sequence[Incoming], following: Following) -> list[Incoming]:
        """Leave out what was deleted, and everything if the scope has seen a later state of the branch."""
        commits, sources = {None, *following.commits}, {new.source for new in incoming}
        unknown = (
            old for old in self._stored if old.source in sources and old.facts and old.facts.commit not in commits
        )
        is_behind = any(entry.updated_at >= following.committed_at for old in unknown for entry in old.entries.values())
        erased, followed = {*store_rows.all_tombstones(self._scope.db), *following.tombstones}, []
        for new in incoming:
            facts = new.record.file
            tombstones = (
                {file_tombstone(facts.repo, path) for path in (facts.path, *facts.former_paths)} if facts else set()
            )
            if is_behind or (not new.stored.is_whole if new.stored else tombstones & erased):
                self.skipped.append(Skipped(_file_of(new.record), BEHIND if is_behind else _DELETED))
            else:
                followed.append(new)
        return followed

    def _is_readable(self, new: Incoming) -> bool:
        try:
            first = record_rules.content_of(new.record, self._today, partial(self._report, new.record))
            new.contents = {part: replace(first, text=text) for part, text in new.texts.items()}
            for content in list(new.contents.values())[1:]:
                content.check()
        except KeepwellError as error:
            self._report(new.record, error.message)
            return False
        return True

    def _has_news(self, new: Incoming) -> bool:
        is_due = not new.is_up_to_date or new.uids[FIRST] in self._restated
        return is_due and (bool(new.contents) or self._is_readable(new))

    def _assign_ids(self) -> None:
        """Give each record the origin that it is stored under, and each of its parts an entry's id.

        A new id is derived and not random, so that two runs of the same import at once add each entry only once.
        """
        origins = {old.origin for old in self._stored}
        taken = {part.uid for old in self._stored for part in old.parts.values()}
        for new in self._incoming:
            new.origin = new.stored.origin if new.stored else _unused(new.record.origin, origins)
            new.uids = {part: row.uid for part, row in new.stored.parts.items()} if new.stored else {}
            for part in new.texts.keys() - new.uids.keys():
                seed = f"keepwell:{self._scope.info.uuid}:{part}{new.origin}:{new.digest}"
                new.uids[part] = next(
                    u for n in count() if (u := str(uuid5(NAMESPACE_URL, f"{seed}:{n}"))) not in taken
                )
            self.file_of |= dict.fromkeys(new.uids.values(), _file_of(new.record))

    def _plan_links(self) -> record_links.Changes:
        stated, files = [], []
        together = defaultdict[str | None, set[str]](set)  # An upload can repeat the files of several sources.
        for new in self._incoming:
            uid, record, parts = new.uids[FIRST], new.record, [new.uids[part] for part in new.parts]
            stated += [Stated(later, "continues", earlier) for earlier, later in pairwise(parts)]
            targets = ((link, self._by_origin.get(link.target, uid)) for link in record.links)
            stated += [Stated(uid, link.type, end, link.label) for link, end in targets if end != uid]
            if facts := record.file or (record.exported and FileFacts(path=record.exported.file, digest="")):
                together[facts.home].add(new.source)
                files.append(Linkable(uid, facts, together[facts.home], record.loose_links))
        for old in self._others if files else ():
            if old.facts:
                loose_links = old.provenance.loose_links if old.provenance else ()
                files.append(Linkable(uid := old.parts[FIRST].uid, old.facts, {old.source}, loose_links))
                self.file_of[uid] = old.facts.path
        incoming = {new.uids[part] for new in self._incoming for part in new.parts}
        followed, lost = record_links.follow(files, incoming)
        for new in self._incoming:
            nowhere = lost.get(new.uids[FIRST], [])
            new.remembered_links = record_links.worth_remembering(new.record.loose_links, nowhere)
            self.problems += [_unlinked(new.record, link) for link in dict.fromkeys(nowhere) if link.problem_at]
        ids = [part.id for new in self._incoming if new.stored for part in new.stored.parts.values()]
        stated = [link._replace(label=_label(link.label)) for link in (*stated, *followed)]
        planned = record_links.changes(stated, link_rows.touching(self._scope.db, ids, trashed_too=True), incoming)
        for link in planned.circular:
            problem = Message(
                "Its link to {file} is left out. {reason}", file=self.file_of[link.end], reason=Message(CYCLE)
            )
            self.problems.append(Problem(self.file_of[link.start], None, problem))
        return planned

    @cached_property
    def _successor_days(self) -> dict[str, date | None]:
        """Return, for each entry that an import's link replaces, the earliest known date of its successors."""
        successors = {start for start, _ in self._links.replacements}
        days = {uid: e.content.event_date for uid, e in entry_rows.by_uids(self._scope.db, successors).items()}
        rewritten = {new.uids[FIRST]: new for new in self._incoming if new.rewritten}
        days |= {uid: new.contents[FIRST].event_date for uid, new in rewritten.items() if new.record.date}
        found: dict[str, list[date]] = defaultdict(list)
        for start, end in self._links.replacements:
            if start in days or start in rewritten:
                found[end] += [days[start]] if start in days else []
        return {uid: min(dates, default=None) for uid, dates in found.items()}

    @cached_property
    def _restated(self) -> set[str]:
        """Return the entries that gain or lose a successor, or whose successor has changed."""
        changed = {new.uids[FIRST] for new in self._incoming if new.rewritten}
        ends = {end for start, end in self._links.replacements if start in changed}
        ends |= {link.end for link in self._links.added if link.type == REPLACES}
        return ends | {link.to_uid for link in self._links.dropped if link.type == REPLACES}

    def _entry(self, new: Incoming, part: str) -> ArchivedEntry:
        record, old, first_uid, uid = new.record, new.stored, new.uids[FIRST], new.uids[part]
        content, exported = new.contents.get(part) or new.contents[FIRST], record.exported or Exported()
        rewrites = part in new.rewritten
        # A link replaces only the first part of a file, so every part is marked as well.
        is_replaced = first_uid in self._successor_days and bool(record.file or record.obsolete)
        day = exported.obsolete_since if record.exported else self._successor_days.get(first_uid)
        since = (day or content.event_date) if record.obsolete or is_replaced else None
        self._intents[uid] = Intent(
            text=rewrites,
            source=rewrites or new.has_moved,
            # A decision's status is written in one part, but applies to all of them.
            standing=bool(new.rewritten) or (first_uid in self._restated and not record.exported),
            dated=record.date is not None,
            replaced=day is not None,
            exported=record.exported is not None,
            former_keys=known.metadata_keys if old and (known := old.provenances.get(part)) else (),
        )
        content = replace(content, marked_obsolete=since, refs=new.references(content.refs))
        successor, author = self._by_origin.get(exported.replaced_by or ""), self._author(exported.author)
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
            origin=part + new.origin,
            origin_digest=old.parts[part].origin_digest if old and not rewrites else new.digests[part],
            provenance=new.provenance(part).dumps(),
            attachments=tuple(self._attachments(record)),
        )

    def _dismissals(self, record: Record) -> Iterator[Resolution]:
        for link in record.exported.kept_apart if record.exported else ():
            if (one := self._by_origin[record.origin]) != (other := self._by_origin.get(link.target, one)):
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
        for old in self._others:
            if (first_uid := old.parts[FIRST].uid) not in self._restated or first_uid not in self._successor_days:
                continue
            day = self._successor_days[first_uid]
            for part in old.live if links.may_replace(self._scope, old.entries[FIRST]) else ():
                if not (entry := old.entries[part]).content.marked_obsolete:
                    self._intents[entry.uid] = Intent(standing=True, replaced=day is not None)
                    self.file_of[entry.uid] = self.file_of.get(first_uid, old.origin)
                    version = ArchivedVersion.of(replace(entry.content, marked_obsolete=day or self._today), self._now)
                    state = {name: getattr(entry, name) for name in ("confidence", "importance", "created_at")}
                    origin = {name: getattr(old.parts[part], name) for name in ORIGIN}
                    yield ArchivedEntry(uid=entry.uid, versions=(version,), **state, **origin)

    def _leftovers(self) -> list[int]:
        """Return the parts that a text which has shrunk no longer has."""
        pairs = ((new, new.stored) for new in self._incoming if new.stored)
        return [old.parts[part].id for new, old in pairs for part in old.live if part not in new.parts]


def _unlinked(record: Record, link: LooseLink) -> Problem:
    template = "No single imported record matches '{name}', so it is not linked. If it exists, import its folder."
    return Problem(
        _file_of(record), link.problem_at, Message(template, name=link.href or link.name or f"ADR {link.number}")
    )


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
