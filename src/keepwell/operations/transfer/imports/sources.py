"""The sources of an import, as they come in and as earlier imports stored them.

A source is a file, a note or a memory. A long one is split, so it has one record, or one entry, for each part.
"""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property

from keepwell.domain.code.refs import Ref
from keepwell.domain.dates import local_day
from keepwell.domain.entries import Content, Entry
from keepwell.domain.errors import InvalidError
from keepwell.domain.text import digest
from keepwell.domain.transfer.file_identity import Verdict
from keepwell.domain.transfer.places import File
from keepwell.domain.transfer.provenance import FileFacts, Provenance
from keepwell.domain.transfer.records import Record, ReleasedReading, part_origin, whole_of
from keepwell.formats.paths import record_number
from keepwell.operations.transfer.imports.record_rules import refs_of
from keepwell.storage.db.scoped import ScopeReader
from keepwell.storage.entries import entry_rows, origin_rows
from keepwell.storage.entries.origin_rows import Imported

FIRST = ""
"""A part's key is the prefix that its origin adds to the origin of the whole. The first part has none."""


def part_of(origin: str) -> str:
    return origin.removesuffix(whole_of(origin))


@dataclass(eq=False)
class Stored:
    """A source as an earlier import left it."""

    db: ScopeReader
    origin: str
    parts: dict[str, Imported] = field(default_factory=dict)
    provenances: dict[str, Provenance | None] = field(default_factory=dict)
    loaded: dict[int, Entry] | None = None

    @property
    def provenance(self) -> Provenance | None:
        return self.provenances.get(FIRST)

    def entry(self, part: str) -> Entry | None:
        if self.loaded is None:
            self.loaded = entry_rows.by_ids(self.db, [each.id for each in self.parts.values()], trashed_too=True)
        return self.loaded.get(self.parts[part].id) if part in self.parts else None

    @cached_property
    def live(self) -> list[str]:
        return [part for part, each in self.parts.items() if each.trashed_at is None]

    @property
    def is_in_trash(self) -> bool:
        return not self.live

    @cached_property
    def file(self) -> File | None:
        """Return the file that the source was, or None if it had an id of its own."""

        def read() -> str:
            return "\n".join(entry.content.text for part in self.parts if (entry := self.entry(part)))

        if self.provenance and self.provenance.file:
            return File(self.provenance.file, read, self.provenance.batch, self.is_in_trash)
        if not (facts := self._inferred_facts()):
            return None
        return File(facts, read, f"{facts.repo}:" if facts.repo else facts.path.partition("/")[0], self.is_in_trash)

    def _inferred_facts(self) -> FileFacts | None:
        """Work out what can be known of a file that Keepwell 0.1 imported, which kept only its path."""
        kind, _, identity = self.origin.partition(":")
        if kind not in ("file", "entity") or not (entry := self.entry(FIRST)):
            return None
        ref = next((ref for ref in entry.content.refs[:1] if ref.type == "file"), None)
        if kind == "entity":
            repo, path = ref.repo if ref else None, f"{ref.value if ref else ''}/{identity.replace('/', '∕')}"
        elif ref and (identity.endswith(ref.value) or re.fullmatch(r"(?:.*:)?[0-9a-f]{64}", identity)):
            repo, path = ref.repo, ref.value
        else:
            repo, path = identity.split(":", 1) if re.match(r"[^/: ]+:", identity) else (None, identity)
        day = entry.content.event_date
        was_undated = abs((day - local_day("UTC", entry.created_at)).days) <= 1
        return FileFacts(
            path=path,
            digest=self.parts[FIRST].digest,
            date=None if was_undated else day,
            repo=repo,
            names=(entry.content.label,),
            number=record_number(path),
        )


@dataclass(eq=False)
class Incoming:
    """A source as this import has it."""

    origin: str
    records: dict[str, Record] = field(default_factory=dict)
    contents: dict[str, Content] = field(default_factory=dict)
    """These are filled only for a source that has something to write."""
    stored: Stored | None = None
    verdict: Verdict = field(default_factory=Verdict)
    resembles: Stored | None = None
    refresh: bool = False
    stored_as: str = ""
    """A file keeps the origin that it got when it was first imported, wherever it has moved since."""

    def __post_init__(self) -> None:
        self.stored_as = self.origin

    @property
    def first(self) -> Record:
        return self.records.get(FIRST) or next(iter(self.records.values()))

    @cached_property
    def file(self) -> File | None:
        if (facts := self.first.file) is None:
            return None
        misread = self.first.released.path if self.first.released else None
        return File(facts, lambda: "\n".join(each.text for each in self.records.values()), misread_path=misread)

    @cached_property
    def digests(self) -> dict[str, str]:
        """Return the digest of what each part says. Neither the place of a file nor its neighbours affect it."""

        def said(record: Record) -> tuple[object, ...]:
            exported = record.exported and replace(record.exported, file="", attachments=())
            own = () if self.file else (record.obsolete, record.references, exported)
            return record.text, record.title, record.date, record.tags, record.kind, record.metadata, *own

        return {part: digest(ascii(said(record))) for part, record in self.records.items()}

    @cached_property
    def digest(self) -> str:
        return self.file.facts.digest if self.file else digest(" ".join(self.digests.values()))

    @cached_property
    def is_unchanged(self) -> bool:
        """Tell whether the entries are all there and say what the source does, apart from later edits in Keepwell."""
        if self.refresh or (stored := self.stored) is None:
            return False
        released, known = self.first.released, stored.provenance
        expected = known.parts if known else len((released and released.texts) or self.records)
        # An import that was cut off, or a restored snapshot, can leave the parts in different states.
        states = {each and each.digest for each in map(stored.provenances.get, stored.live)}
        is_whole = len(stored.live) == expected and all(stored.parts[part].origin_digest for part in stored.live)
        return is_whole and len(states) == 1 and self.is_as_imported(stored)

    @property
    def is_as_released(self) -> bool:
        """Tell whether the entries stay what Keepwell 0.1 made of the source."""
        known = self.stored.provenance if self.stored else None
        return self.is_unchanged and not self._is_reread and (known is None or known.as_released)

    @property
    def has_moved(self) -> bool:
        return self.verdict.moved if self.file else bool(self.stored and self.stored.origin != self.origin)

    @cached_property
    def _is_reread(self) -> bool:
        """Tell whether the source must be read again. A moved file must, since its title may come from its name."""
        return not self.is_unchanged or self.has_moved

    @cached_property
    def parts(self) -> list[str]:
        """Return the parts that the source has once it is imported."""
        return list(self.records if self._is_reread or self.stored is None else self.stored.live)

    @cached_property
    def is_up_to_date(self) -> bool:
        """Tell whether the source has nothing to write, not even to its entries' provenance."""
        if self._is_reread or self.stored is None or (self.first.exported and self.first.exported.attachments):
            return False
        return all(self.stored.provenances[part] == self.provenance(part) for part in self.parts)

    def rewrites(self, part: str) -> bool:
        """Tell whether a part's entry is rewritten from its record. If the record has not changed, later edits stay."""
        if not self._is_reread:
            return False
        return self.refresh or not (self.stored and part in self.stored.live and self._has_part(part, self.stored))

    @cached_property
    def is_rewritten(self) -> bool:
        """Tell whether any part is rewritten.

        A decision's status is written in one part, but applies to all of them.
        """
        return any(map(self.rewrites, self.parts))

    @property
    def facts(self) -> FileFacts | None:
        return self.verdict.facts

    def references(self, given: tuple[Ref, ...]) -> tuple[Ref, ...]:
        """Return the references for an entry. An upload of a known file does not replace its path by a bare name."""
        own, facts = self.first.file, self.facts
        if own and facts and given and given[0].value == own.path:
            with suppress(InvalidError):
                return (Ref.parse("file", facts.path, facts.repo, repo_id=facts.repo_id), *given[1:])
        return given

    def provenance(self, part: str) -> Provenance:
        known = self.stored and self.stored.provenances.get(part)
        keys = tuple(self.contents[part].metadata) if self.rewrites(part) else known.metadata_keys if known else ()
        return Provenance(
            batch=self.file.batch if self.file else "",
            digest=self.digest,
            parts=len(self.parts),
            metadata_keys=keys,
            as_released=self.is_as_released,
            file=self.facts if part == FIRST else None,
            loose_links=self.first.loose_links if part == FIRST else (),
        )

    def is_as_imported(self, stored: Stored) -> bool:
        """Tell whether the source has stayed the same since it was imported, however it would be read today."""
        if stored.provenance is None:
            return self._is_as_released(stored)
        return stored.provenance.digest == self.digest

    def _has_part(self, part: str, stored: Stored) -> bool:
        if part in stored.parts and stored.parts[part].origin_digest == self.digests[part]:
            return True
        r = self.records[part]
        as_read = ReleasedReading(path="", title=r.title, date=r.date, tags=r.tags, kind=r.kind)
        known = stored.provenances.get(part)
        return (known is None or known.as_released) and self._has_released_digest(stored, part, r.text, as_read)

    def _is_as_released(self, stored: Stored) -> bool:
        if (released := self.first.released) is None:
            return set(stored.live) <= self.records.keys() and all(self._has_part(p, stored) for p in self.records)
        texts = {part_origin("", number): text for number, text in enumerate(released.texts, 1)}
        texts = texts or {part: record.text for part, record in self.records.items()}
        matches = (self._has_released_digest(stored, part, text, released) for part, text in texts.items())
        return set(stored.live) <= texts.keys() and all(matches)

    def _has_released_digest(self, stored: Stored, part: str, text: str, reading: ReleasedReading) -> bool:
        """Tell whether the stored digest is the one that Keepwell 0.1 would have made of this part.

        That version also hashed the file's path and obsolete state, so those are tried as the entry has them.
        """
        if (entry := stored.entry(part)) is None:
            return False
        record, since = self.first, entry.content.marked_obsolete
        sources = [(Ref("file", ref.value, ref.repo),) for ref in entry.content.refs[:1] if ref.type == "file"]
        if stored.file:
            sources.append((Ref("file", stored.file.facts.path, stored.file.facts.repo),))
        standings: list[tuple[bool, date | None]] = [
            (record.obsolete, day) for day in (None, since, entry.obsolete_since)
        ]
        if record.file or record.exported:
            standings += [(not obsolete, day) for obsolete, day in standings]
        return any(
            stored.parts[part].origin_digest
            == digest(repr((text, reading.title, reading.date, reading.tags, obsolete, reading.kind, day, refs)))
            for refs in (*sources, refs_of(self.records.get(part, record).references))
            for obsolete, day in dict.fromkeys(standings)
        )


def grouped(records: Sequence[Record]) -> list[Incoming]:
    found: dict[str, Incoming] = {}
    for record in records:
        whole = whole_of(record.origin)
        source = found.get(whole) or found.setdefault(whole, Incoming(whole))
        source.records[part_of(record.origin)] = record
    return list(found.values())


def stored_sources(db: ScopeReader) -> list[Stored]:
    rows, sources = origin_rows.everything(db), dict[tuple[str, str], Stored]()
    # An archive may have brought another file under the same origin, and then the batches tell the parts apart.
    shared = {origin for origin, uses in Counter(row.origin for row in rows).items() if uses > 1}
    for row in rows:
        provenance, whole = Provenance.loads(row.provenance), whole_of(row.origin)
        key = whole, provenance.batch if provenance and whole in shared else ""
        source = sources.get(key) or sources.setdefault(key, Stored(db, whole))
        source.parts[part_of(row.origin)], source.provenances[part_of(row.origin)] = row, provenance
    return list(sources.values())
