"""The rules for what an import does where the scope and the archive disagree."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, replace
from typing import Any, NamedTuple

from keepwell.domain.curation.duplicates import MERGE_LABELS
from keepwell.domain.entries import Content, Entry
from keepwell.domain.links import REPLACES, Link
from keepwell.domain.transfer.archives import Archive, ArchivedEntry
from keepwell.operations.core import entry_writes
from keepwell.storage.curation import curation_rows, memory_rows
from keepwell.storage.db.scoped import ScopeReader, ScopeWriter
from keepwell.storage.entries import archive_rows, entry_rows, link_rows

SCORES = ("confidence", "importance", "archived_at")
ORIGIN = ("origin", "origin_digest", "provenance")
_USAGE = ("access_count", "last_accessed_at", "last_decayed_at")
_UNKNOWN_TO_MEMORYVAULT = ("event_date", "static", "refs", "marked_obsolete", "marked_replaced_by", "metadata")


class Revision(NamedTuple):
    """What a stored entry becomes. The engine leaves out each column that has its value already."""

    content: Content
    columns: dict[str, Any]


def columns_of(entry: ArchivedEntry, *names: str) -> dict[str, Any]:
    return {name: getattr(entry, name) for name in names}


def staleness_of(entry: ArchivedEntry) -> dict[str, Any]:
    """Return the columns that mark an entry as stale. A copy without the mark says nothing about today's code."""
    return {"stale": entry.stale, "refs_now": list(map(asdict, entry.refs_now)) or None} if entry.stale else {}


class Rules:
    """These rules add what the scope lacks, and leave the rest. Each kind of import overrides what it needs to."""

    keeps_authors = False
    """If this is true, an entry without an author keeps none. Otherwise the importer becomes its author."""
    replaces_links = False
    """If this is true, the archive's link replaces a stored one that has the same id or the same ends."""
    reactivates = False
    """If this is true, an entry becomes current again when the only entry that replaces it is dropped."""

    def revision(self, stored: Entry, brought: ArchivedEntry, content: Content) -> Revision | None:
        """Decide what happens to an entry that both the scope and the archive have.

        `content` is the archive's. Return None to leave the stored entry alone. Any revision also takes it out of the
        trash.
        """
        return None

    def dropped_entries(self, db: ScopeReader, archive: Archive) -> Collection[int]:
        """Return the entries to move to the trash."""
        return ()

    def dropped_links(self, db: ScopeReader, archive: Archive) -> Sequence[Link]:
        return ()

    def clear_curation(self, tx: ScopeWriter, archive: Archive, dropped: Sequence[Link]) -> None:
        """Remove the stored curation that the import overrides.

        This runs after the links, and before the archive's own.
        """


class LaterWins(Rules):
    """The later of two edits wins. Keepwell's own archive is imported by these rules."""

    keeps_authors = True

    def revision(self, stored: Entry, brought: ArchivedEntry, content: Content) -> Revision | None:
        if brought.trashed_at is not None:
            return None
        if brought.now.written_at > stored.updated_at:
            return Revision(
                content, columns_of(brought, *SCORES, *(ORIGIN if brought.origin else ())) | staleness_of(brought)
            )
        return None if stored.trashed_at is None else Revision(stored.content, {})


class ArchiveWins(Rules):
    """Each entry becomes what the archive says, with its times. This is MemoryVault's `merge`."""

    replaces_links = True
    is_complete = False
    """If this is true, fields that the archive omits are cleared, including those that MemoryVault does not know."""
    lowers_usage = False

    def revision(self, stored: Entry, brought: ArchivedEntry, content: Content) -> Revision | None:
        old = stored.content
        if old.text.strip() == content.text != old.text:
            content = replace(content, text=old.text)
        if not (brought.complete or self.is_complete):
            content = replace(content, **{name: getattr(old, name) for name in _UNKNOWN_TO_MEMORYVAULT})
        state = columns_of(brought, *SCORES, *_USAGE, "created_at") | {"updated_at": brought.now.written_at}
        columns = {name: value for name, value in state.items() if self._overrides(name, value, getattr(stored, name))}
        if content != old:
            columns.setdefault("updated_at", stored.updated_at)
        if brought.origin:
            columns |= columns_of(brought, *ORIGIN)
        elif stored.origin and content.text != old.text:
            columns["origin_digest"] = None  # The entry no longer says what its last import said.
        return Revision(content, columns | staleness_of(brought))

    def _overrides(self, name: str, value: float | None, stored: float | None) -> bool:
        if name in _USAGE and not self.lowers_usage:
            return (value or 0) > (stored or 0)
        # The archive has whole seconds, and the stored fraction still orders what was made in one of them.
        return not (name.endswith("_at") and stored is not None and value == int(stored))


class StoredWins(ArchiveWins):
    """Only entries that the scope lacks, or has in the trash, are taken. This is MemoryVault's `skip_existing`."""

    replaces_links = False

    def revision(self, stored: Entry, brought: ArchivedEntry, content: Content) -> Revision | None:
        return None if stored.trashed_at is None else super().revision(stored, brought, content)


class OnlyTheArchive(ArchiveWins):
    """Whatever the archive lacks is removed, and such entries go to the trash. This is `overwrite` and `replace`."""

    is_complete = lowers_usage = reactivates = True

    def dropped_entries(self, db: ScopeReader, archive: Archive) -> Collection[int]:
        kept = {entry.uid for entry in archive.entries}
        return [id for uid, id in memory_rows.ids_by_uid(db).items() if uid not in kept]

    def dropped_links(self, db: ScopeReader, archive: Archive) -> Sequence[Link]:
        kept = {(k.uid, k.start, k.end, k.type, k.label, k.pairwise, int(k.created_at)) for k in archive.links}
        return [
            s
            for s in link_rows.everything(db)
            if (s.uid, s.from_uid, s.to_uid, s.type, s.label, s.pairwise, int(s.created_at)) not in kept
        ]

    def clear_curation(self, tx: ScopeWriter, archive: Archive, dropped: Sequence[Link]) -> None:
        curation_rows.remove_seen(tx)


class Rewind(ArchiveWins):
    """A snapshot's entries become as they were, and newer entries stay.

    Replacements, merges and conflict resolutions can hide an entry, so those that came after the snapshot are undone
    wherever they touch one of its entries. Other links that were added since then stay.
    """

    is_complete = True

    def __init__(self, taken_at: float) -> None:
        self._taken_at = taken_at

    def dropped_links(self, db: ScopeReader, archive: Archive) -> Sequence[Link]:
        held = set(archive_rows.ids_by_uids(db, [entry.uid for entry in archive.entries]).values())
        known = {link.uid for link in archive.links}
        replacing = link_rows.of_type(db, REPLACES)
        unknown = [link for link in replacing if link.uid not in known and not held.isdisjoint(link.edge[:2])]
        # A snapshot lacks the links to entries that were archived or in the trash, though they existed.
        others = entry_rows.by_ids(db, {id for link in unknown for id in link.edge[:2]} - held, trashed_too=True)
        unseen = {id for id, entry in others.items() if entry.archived_at or entry.trashed_at}
        return [link for link in unknown if link.created_at > self._taken_at or unseen.isdisjoint(link.edge[:2])]

    def clear_curation(self, tx: ScopeWriter, archive: Archive, dropped: Sequence[Link]) -> None:
        held = {entry.uid for entry in archive.entries}
        # The survivor of a merge has lost the text of the newer copies, so these must be seen again.
        merged = [link.to_id for link in dropped if link.label in MERGE_LABELS and link.to_uid not in held]
        for copy in entry_rows.by_ids(tx, merged, trashed_too=True).values():
            entry_writes.revise(tx, copy, copy.content, archived_at=None)
        standing = {(link.from_uid, link.to_uid) for link in link_rows.of_type(tx, REPLACES)}
        undone = [
            verdict.uid
            for verdict in curation_rows.all_resolutions(tx)
            if verdict.updated_at > self._taken_at or {verdict.a, verdict.b} <= held
            if not held.isdisjoint((verdict.a, verdict.b)) and (verdict.canonical, verdict.loser) not in standing
        ]
        curation_rows.remove_resolutions(tx, undone)
