"""Gathering a scope into an archive, and writing that as a file to take away."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, replace
from functools import partial
from itertools import chain

from keepwell.access import ReadScope
from keepwell.domain.errors import TooLargeError
from keepwell.domain.transfer.archives import Archive, ArchivedEntry, ArchivedLink, Files
from keepwell.domain.watches import Watch
from keepwell.formats.exports.archive import manifest_file, manifest_of
from keepwell.formats.exports.markdown_folder import write_folder
from keepwell.formats.exports.streams import zipped
from keepwell.operations.core import audit
from keepwell.operations.identity import scopes
from keepwell.operations.transfer import snapshot_store
from keepwell.settings import MEGABYTE
from keepwell.spools import Spool, batched
from keepwell.storage.background import watch_rows
from keepwell.storage.curation import curation_rows
from keepwell.storage.db.scoped import ScopeReader
from keepwell.storage.entries import archive_rows, event_rows
from keepwell.storage.identity import scope_rows

MAX_ATTACHED_BYTES = 1024 * MEGABYTE  # A larger archive would not import again.
_AT_ONCE = 200


def curation(db: ScopeReader) -> Archive:
    return Archive(
        trust=curation_rows.all_trust(db),
        resolutions=curation_rows.all_resolutions(db),
        aliases=curation_rows.all_aliases(db),
        policy=asdict(curation_rows.policy(db)),
    )


def newest(
    scope: ReadScope, db: ScopeReader, *, archived_too: bool = True
) -> tuple[Iterator[ArchivedEntry], Iterator[ArchivedLink]]:
    """Return the entries outside the trash and their links, the newest first. They are read from `db` as needed."""

    def entries() -> Iterator[ArchivedEntry]:
        for uids in map(dict, batched(archive_rows.newest_ids(db, archived_too=archived_too), _AT_ONCE)):
            found = {entry.uid: entry for entry in _some_entries(scope, db, uids.keys(), with_versions=False)}
            yield from (found[uid] for uid in uids.values())

    return entries(), archive_rows.newest_links(db, archived_too=archived_too)


def with_history(scope: ReadScope, db: ScopeReader, archive: Archive, *, with_snapshots: bool = True) -> Archive:
    """Add the changelog, the watches and the snapshots to an archive. Snapshots are read as they are written."""
    snapshots = snapshot_store.exported(db) if with_snapshots else ()
    return replace(
        archive, changelog=Spool(event_rows.each_latest(db)), watches=_watches(scope, db), snapshots=snapshots
    )


def _watches(scope: ReadScope, db: ScopeReader) -> list[Watch]:
    """A webhook's secret is never exported, and its URL only to a caller who may write."""
    return [watch if scope.can_write else watch._replace(webhook_url=None) for watch in watch_rows.newest(db)]


def _some_entries(
    scope: ReadScope, db: ScopeReader, ids: Collection[int], *, with_versions: bool
) -> Sequence[ArchivedEntry]:
    counted = scope.runtime.tally.recalls.counted
    return archive_rows.contents(db, ids, with_versions=with_versions, with_files=False, adjust=counted)[0]


def _entries(scope: ReadScope, db: ScopeReader, *, trashed_too: bool, with_versions: bool) -> Iterator[ArchivedEntry]:
    for ids in archive_rows.id_batches(db, _AT_ONCE, trashed_too=trashed_too):
        yield from _some_entries(scope, db, ids, with_versions=with_versions)


def _files_of(db: ScopeReader, id: int) -> Files:
    return archive_rows.contents(db, [id], with_versions=False)[1]


def _all_files(db: ScopeReader, *, trashed_too: bool) -> Iterator[tuple[str, bytes]]:
    for ids in archive_rows.id_batches(db, _AT_ONCE, trashed_too=trashed_too):
        for id in archive_rows.with_attachments(db, ids):
            yield from _files_of(db, id).items()


def _begin(scope: ReadScope, format: str) -> None:
    if archive_rows.attached_bytes(scope.db) > MAX_ATTACHED_BYTES:
        raise TooLargeError("An export holds up to 1 GB of attachments. Ask the operator for a backup instead.")
    audit.record_alone(scope.runtime, "scope.exported", scope, detail=format)


def as_archive(scope: ReadScope) -> Iterator[bytes]:
    """Return a zip that imports again with nothing lost. Only the owner's has the trash, which nobody else can see."""
    _begin(scope, "archive")
    info, described, trashed_too = scope.info, scopes.describe_scope(scope), scope.role == "owner"
    with scope.snapshot() as db:
        archive = replace(
            with_history(scope, db, curation(db)),
            name=info.name,
            context=described.context,
            instructions=described.instructions,
            language=info.language,
            context_ranking=info.context_ranking,
            secrets=scope_rows.chosen_secrets_policy(scope.runtime.database, scope.id),
            history_days=info.history_days,
        )
        manifest = manifest_file(
            manifest_of(archive),
            _entries(scope, db, trashed_too=trashed_too, with_versions=True),
            archive_rows.each_link(db, trashed_too=trashed_too),
        )
        return zipped(chain([manifest], _all_files(db, trashed_too=trashed_too)))


def as_markdown(scope: ReadScope) -> Iterator[bytes]:
    """Return a zip with one Markdown file for each entry."""
    _begin(scope, "markdown")
    with scope.snapshot() as db:
        files = write_folder(
            partial(_entries, scope, db, trashed_too=False, with_versions=False),
            archive_rows.each_link(db, trashed_too=False),
            curation_rows.all_resolutions(db),
            lambda entry: _files_of(db, archive_rows.ids_by_uids(db, [entry.uid])[entry.uid]),
        )
        return zipped(files)
