"""What earlier imports brought: files, notes and memories. A long one was split, and has an entry for each part."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count

from keepwell.access import ReadScope
from keepwell.domain.entries import Content, Entry
from keepwell.domain.text import digest
from keepwell.domain.transfer.provenance import MAX_SOURCE_LENGTH, FileFacts, Provenance
from keepwell.domain.transfer.records import whole_of
from keepwell.formats.paths import record_number
from keepwell.storage.db.scoped import ScopeReader
from keepwell.storage.entries import entry_rows, origin_rows
from keepwell.storage.entries.origin_rows import Imported

FIRST = ""
"""A part's key is the prefix that its origin adds to the origin of the whole. The first part has none."""


def part_key(number: int) -> str:
    return FIRST if number == 1 else f"part:{number}:"


def wording_digest(content: Content) -> str:
    return digest(ascii((content.text, content.title, sorted(tag.casefold() for tag in content.tags))))[:16]


@dataclass(eq=False)
class Stored:
    db: ScopeReader
    origin: str
    source: str = ""
    parts: dict[str, Imported] = field(default_factory=dict)
    provenances: dict[str, Provenance | None] = field(default_factory=dict)

    @property
    def provenance(self) -> Provenance | None:
        return self.provenances.get(FIRST)

    @cached_property
    def entries(self) -> dict[str, Entry]:
        found = entry_rows.by_ids(self.db, [each.id for each in self.parts.values()], trashed_too=True)
        return {part: found[each.id] for part, each in self.parts.items()}

    @cached_property
    def live(self) -> list[str]:
        return [part for part, each in self.parts.items() if each.trashed_at is None]

    @property
    def is_whole(self) -> bool:
        """Tell whether none of its parts has been deleted."""
        return FIRST in self.live and len(self.live) >= (self.provenance.parts if self.provenance else 1)

    def is_edited(self, part: str) -> bool:
        entry, known = self.entries[part], self.provenances[part]
        return wording_digest(entry.content) not in known.written if known and known.written else entry.version > 1

    @cached_property
    def facts(self) -> FileFacts | None:
        """Return the facts of its file, or None if it had an id of its own."""
        return self.provenance.file if self.provenance and self.provenance.file else self._inferred_facts()

    def _inferred_facts(self) -> FileFacts | None:
        """Work out what can be known of a file that Keepwell 0.1 imported, which kept only its path."""
        kind, _, identity = self.origin.partition(":")
        if kind not in ("file", "entity") or not (entry := self.entries.get(FIRST)):
            return None
        ref = next((ref for ref in entry.content.refs[:1] if ref.type == "file"), None)
        if kind == "entity":
            repo, path = ref.repo if ref else None, f"{ref.value if ref else ''}/{identity.replace('/', '∕')}"
        elif ref and (identity.endswith(ref.value) or re.fullmatch(r"(?:.*:)?[0-9a-f]{64}", identity)):
            repo, path = ref.repo, ref.value
        else:
            repo, path = identity.split(":", 1) if re.match(r"[^/: ]+:", identity) else (None, identity)
        with suppress(UnicodeError):  # That version read a zip's names in the wrong encoding.
            path = path.encode("cp437").decode()
        return FileFacts(path=path, digest="", repo=repo, names=(entry.content.label,), number=record_number(path))


def everything(db: ScopeReader) -> list[Stored]:
    """Return all that was imported, the oldest first. Each file has the name of its source."""
    rows, found = origin_rows.everything(db), dict[tuple[str, str], Stored]()
    # An archive may have brought another file under the same origin, and then the sources tell the parts apart.
    shared = {origin for origin, uses in Counter(row.origin for row in rows).items() if uses > 1}
    for row in rows:
        provenance, whole = Provenance.loads(row.provenance), whole_of(row.origin)
        key = whole, provenance.source or provenance.batch if provenance and whole in shared else ""
        item = found.get(key) or found.setdefault(key, Stored(db, whole, provenance.source if provenance else ""))
        part = row.origin.removesuffix(whole)
        item.parts[part], item.provenances[part] = row, provenance
    names, of_batch = {item.source for item in found.values()}, dict[str, str]()
    for item in found.values():
        if not item.source and item.facts:
            batch = item.provenance.batch if item.provenance else plain_name(item.facts)
            if batch not in of_batch:
                names.add(of_batch.setdefault(batch, unused_name(item.facts, names)))
            item.source = of_batch[batch]
    return list(found.values())


def plain_name(facts: FileFacts) -> str:
    return (facts.repo or facts.path.partition("/")[0])[: MAX_SOURCE_LENGTH - 10]


def unused_name(facts: FileFacts, taken: Iterable[str]) -> str:
    """Name a source after its repository or its folder, with a number if another source has that name."""
    folded, name = {each.casefold() for each in taken}, plain_name(facts)
    return next(each for n in count(1) if (each := name + f" {n}" * (n > 1)).casefold() not in folded)


def source_names(scope: ReadScope) -> list[str]:
    return sorted({item.source for item in everything(scope.db) if item.source and item.live}, key=str.casefold)
