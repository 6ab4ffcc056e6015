"""A record on its way in, and what it has to write, given what an earlier import made of it."""

import posixpath
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

from keepwell.domain.code.refs import Ref
from keepwell.domain.entries import Content
from keepwell.domain.errors import InvalidError
from keepwell.domain.secrets.screening import cleaned
from keepwell.domain.text import digest
from keepwell.domain.transfer.provenance import FileFacts, LooseLink, Provenance
from keepwell.domain.transfer.records import Record
from keepwell.operations.transfer.imports.stored import FIRST, Stored, part_key, wording_digest


@dataclass(eq=False)
class Incoming:
    record: Record
    refresh: bool
    source: str = ""
    stored: Stored | None = None
    twin: Stored | None = None
    """For a new file, this is a file of the same name from another source."""
    contents: dict[str, Content] = field(default_factory=dict)
    """These are filled only for a record that has something to write."""
    uids: dict[str, str] = field(default_factory=dict)
    origin: str = ""
    """A file keeps the origin that it got when it was first imported, wherever it has moved since."""
    remembered_links: tuple[LooseLink, ...] = ()

    @cached_property
    def texts(self) -> dict[str, str]:
        return {part_key(number): text for number, text in enumerate((self.record.text, *self.record.more), 1)}

    @cached_property
    def digests(self) -> dict[str, str]:
        """Return the digest of what each part says. Neither the place of a file nor its neighbours affect it."""
        record = self.record
        exported = record.exported and replace(record.exported, file="", attachments=())
        own = () if record.file else (record.obsolete, record.references, exported)
        said = record.title, record.date, record.tags, record.kind, record.metadata, *own
        return {part: digest(ascii((text, *said))) for part, text in self.texts.items()}

    @cached_property
    def digest(self) -> str:
        return self.record.file.digest if self.record.file else digest(" ".join(self.digests.values()))

    def _has_changed(self, stored: Stored, part: str) -> bool:
        """Keepwell 0.1 did not note what a file said, so its files count as unchanged."""
        return (known := stored.provenances[part]) is not None and known.digest != self.digest

    @cached_property
    def kept_edits(self) -> list[str]:
        """Return the parts that were edited, and that now read differently though the record has not changed."""
        if self.refresh or (stored := self.stored) is None:
            return []
        differing = (part for part in stored.live if stored.parts[part].origin_digest != self.digests.get(part))
        return [part for part in differing if not self._has_changed(stored, part) and stored.is_edited(part)]

    @cached_property
    def parts(self) -> list[str]:
        """Return the parts that the record has once it is imported."""
        return self.stored.live if self.kept_edits and self.stored and self.stored.is_whole else list(self.texts)

    @cached_property
    def rewritten(self) -> list[str]:
        """Return the parts whose entries are written from the record. The others keep their later edits."""
        if self.refresh or (stored := self.stored) is None:
            return self.parts
        if self.kept_edits and stored.is_whole:
            return []
        same = {part for part in stored.live if stored.parts[part].origin_digest == self.digests.get(part)}
        return [part for part in self.parts if part not in same and part not in self.kept_edits]

    @cached_property
    def facts(self) -> FileFacts | None:
        """Return the facts to remember. A file keeps its known place unless this import shows a new one."""
        if (new := self.record.file) is None:
            return None
        new = replace(new, former_paths=(), within=None)
        if not (self.stored and self.stored.provenance and (old := self.stored.facts)):
            return new
        is_uploaded = new.home is None and posixpath.basename(new.path) == posixpath.basename(old.path)
        is_by_another_way = not new.repo and new.location is not None and new.location == old.location
        is_in_another_clone = new.repo_id and (new.repo_id, new.path, new.digest) == (old.repo_id, old.path, old.digest)
        if is_uploaded or is_by_another_way or is_in_another_clone:
            return replace(
                old, digest=new.digest, names=new.names, number=new.number, status=new.status, covers=new.covers
            )
        return new

    @property
    def has_moved(self) -> bool:
        return bool(self.facts and self.stored and self.stored.facts and self.facts.path != self.stored.facts.path)

    @property
    def is_up_to_date(self) -> bool:
        """Tell whether the record has nothing to write, not even to its entries' provenance."""
        if self.rewritten or self.stored is None or (self.record.exported and self.record.exported.attachments):
            return False
        return all(self.stored.provenances[part] == self.provenance(part) for part in self.parts)

    def references(self, given: tuple[Ref, ...]) -> tuple[Ref, ...]:
        """Return the references for an entry. An upload of a known file does not replace its path by a bare name."""
        own, facts = self.record.file, self.facts
        if own and facts and given and given[0].value == own.path:
            with suppress(InvalidError):
                return (Ref.parse("file", facts.path, facts.repo, repo_id=facts.repo_id), *given[1:])
        return given

    def provenance(self, part: str) -> Provenance:
        known = (self.stored and self.stored.provenances.get(part)) or Provenance()
        if part in self.rewritten:
            content = self.contents[part]
            written = tuple(dict.fromkeys(map(wording_digest, (content, cleaned(content)))))
            known = Provenance(metadata_keys=tuple(content.metadata), written=written)
        return Provenance(
            source=self.source,
            digest=self.digest,
            parts=len(self.parts),
            metadata_keys=known.metadata_keys,
            written=known.written,
            file=self.facts if part == FIRST else None,
            loose_links=self.remembered_links if part == FIRST else (),
        )
