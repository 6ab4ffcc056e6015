"""Moving a scope's entries to another installation in small archives, so that neither side holds them all at once.

The entries travel first, and then their links. Taking a part twice changes nothing, so a move can be run again.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from keepwell.access import ReadScope, WriteScope
from keepwell.domain.entries import Content, Entry
from keepwell.domain.text import digest
from keepwell.domain.transfer.archives import Archive, ArchivedEntry, ArchivedLink, Person
from keepwell.domain.transfer.provenance import entry_tombstone, file_tombstone
from keepwell.domain.transfer.records import SourceFile
from keepwell.formats.exports.archive import Manifest, read_archive, write_archive
from keepwell.operations.core import audit
from keepwell.operations.identity import scopes
from keepwell.operations.transfer.engine.merge import Merge
from keepwell.operations.transfer.engine.rules import LaterWins, Revision
from keepwell.operations.transfer.imports.archive_rules import check
from keepwell.settings import MEGABYTE
from keepwell.storage.entries import archive_rows, entry_rows, link_rows, listing
from keepwell.storage.history import store_rows

MAX_PART_BYTES = 100 * MEGABYTE  # unpacked; an entry with all of its attachments fits
_AT_ONCE = 50


def parts_of(scope: ReadScope, without: Collection[int] = ()) -> Iterator[bytes]:
    """Yield archives that together hold the entries outside the trash, with their versions, files and links."""
    audit.record_alone(scope.runtime, "scope.exported", scope, detail="move")
    about, me = scopes.describe_scope(scope), digest(scope.caller.user.email)
    empty, left_out = Manifest(name="", entries=()), set(without)

    def batches() -> Iterator[list[int]]:
        every = archive_rows.id_batches(scope.db, _AT_ONCE)
        return filter(None, ([id for id in ids if id not in left_out] for ids in every))

    def part(ids: Sequence[int], links: Sequence[ArchivedLink] = (), *, with_files: bool = False) -> bytes:
        entries, files = archive_rows.contents(scope.db, ids, with_files=with_files)
        entries = tuple(each for each in entries if each.trashed_at is None)
        own = (
            replace(each, author=None) if each.author and each.author.address_digest == me else each for each in entries
        )
        listed = tuple(replace(each, attachments=()) if each.attachments and not with_files else each for each in own)
        return write_archive(replace(empty, entries=listed, links=tuple(links)), files)

    yield write_archive(
        replace(empty, context=about.context, instructions=about.instructions, language=scope.info.language), {}
    )
    for ids in batches():
        yield part(ids)
        yield from (part([id], with_files=True) for id in archive_rows.with_attachments(scope.db, ids))
    for ids in batches():
        # Both ends travel again with a link or a mark, since the other side may know one under another id.
        marks = {id: entry.content.marked_replaced_by for id, entry in entry_rows.by_ids(scope.db, ids).items()}
        if marked := [end for pair in marks.items() if pair[1] for end in pair if end and end not in left_out]:
            yield part(marked)
        links = [
            link for link in link_rows.touching(scope.db, ids) if link.from_id in marks and link.to_id not in left_out
        ]
        for start in range(0, len(links), _AT_ONCE):
            some = links[start : start + _AT_ONCE]
            yield part([end for link in some for end in link.edge[:2]], list(map(archive_rows.archived_link, some)))


class _Arriving(LaterWins):
    """The later of two edits wins, and what the team has deleted stays deleted."""

    keeps_authors = False

    def revision(self, stored: Entry, brought: ArchivedEntry, content: Content) -> Revision | None:
        return None if stored.trashed_at else super().revision(stored, brought, content)


def take_part(scope: WriteScope, data: bytes) -> Merge:
    """Merge one part into the scope, as a writer may: the caller becomes the author, and nothing is removed."""
    part = check(*read_archive(SourceFile("part.zip", data), MAX_PART_BYTES))
    if not part.entries and scope.role == "owner":
        _adopt_settings(scope, part)
    twins = _twins(scope, part.entries)
    erased = {each.uid for each in part.entries if each.uid not in twins and _was_erased(scope, each)}
    entries = tuple(
        _as_arriving(scope, each, twins)
        for each in part.entries
        if not (each.uid in twins or each.uid in erased or each.trashed_at)
    )
    links = tuple(
        replace(link, start=twins.get(link.start, link.start), end=twins.get(link.end, link.end))
        for link in part.links
        if not {link.start, link.end} <= twins.keys() and erased.isdisjoint((link.start, link.end))
    )
    merge = Merge(scope, Archive(entries=entries, links=links, files=part.files), _Arriving())
    for _ in merge.run():
        pass
    return merge


def _adopt_settings(scope: WriteScope, part: Archive) -> None:
    """Give a scope that is still empty the language of the moved one, and its texts where it has none."""
    if listing.is_empty(scope.db):
        own = scopes.describe_scope(scope)
        scopes.configure_scope(
            scope.as_owner(),
            name=scope.info.name,
            context=own.context or part.context,
            instructions=own.instructions or part.instructions,
            language=part.language,
            context_ranking=scope.info.context_ranking,
        )


def _was_erased(scope: WriteScope, entry: ArchivedEntry) -> bool:
    """Tell whether the team has erased this entry, or its own entry of the same file."""
    files = (file_tombstone(ref.repo, ref.value) for ref in entry.now.refs[:1] if entry.origin)
    return bool(store_rows.buried(scope.db, [entry_tombstone(entry.uid), *files]))


def _twins(scope: WriteScope, entries: Sequence[ArchivedEntry]) -> dict[str, str]:
    """Return the scope's own string id for each entry that a colleague has imported from the same source.

    A repository's file is the same source whatever it says now. Any other file must also have the same text.
    """
    imported = {each.uid: each for each in entries if each.origin}
    stored = archive_rows.by_origins(scope.db, [each.origin or "" for each in imported.values()])
    present = {each.uid for each in stored}
    return {
        uid: other.uid
        for uid, entry in imported.items()
        for other in stored
        if uid not in present and (other.origin, other.content.user) == (entry.origin, entry.now.user)
        if other.content.text == entry.now.text or any(ref.repo_id for ref in entry.now.refs)
    }


def _as_arriving(scope: WriteScope, entry: ArchivedEntry, twins: dict[str, str]) -> ArchivedEntry:
    """Make an entry the caller's. An owner may keep its author's name. Only the team's own check marks it as stale."""
    me = Person(scope.caller.user.name, digest(scope.caller.user.email))
    versions = tuple(
        replace(each, editor=me, marked_replaced_by=twins.get(each.marked_replaced_by or "", each.marked_replaced_by))
        for each in entry.versions
    )
    author = Person(entry.author.name) if entry.author and scope.role == "owner" else me
    return replace(entry, versions=versions, author=author, stale=None, refs_now=())
