"""Gathering a scope into an archive, and writing that as a file to take away."""

from dataclasses import asdict, replace

from keepwell.access import ReadScope
from keepwell.domain.errors import TooLargeError
from keepwell.domain.transfer.archives import Archive
from keepwell.formats.exports.archive import manifest_of, write_archive, zipped
from keepwell.formats.exports.markdown_folder import write_folder
from keepwell.operations.core import audit
from keepwell.operations.identity import scopes
from keepwell.operations.transfer import snapshot_store
from keepwell.settings import MEGABYTE
from keepwell.storage.background import watch_rows
from keepwell.storage.curation import curation_rows
from keepwell.storage.db.scoped import ScopeReader
from keepwell.storage.entries import archive_rows, event_rows
from keepwell.storage.identity import scope_rows

MAX_ATTACHED_BYTES = 1024 * MEGABYTE  # The zip is made in memory.


def gather(
    scope: ReadScope,
    db: ScopeReader,
    *,
    archived_too: bool = True,
    trashed_too: bool = False,
    with_versions: bool = False,
    with_files: bool = False,
) -> Archive:
    """Return the scope's entries, links, trust, verdicts, aliases and policy."""
    if with_files and archive_rows.attached_bytes(db) > MAX_ATTACHED_BYTES:
        raise TooLargeError("An export holds up to 1 GB of attachments. Ask the operator for a backup instead.")
    entries, links, files = archive_rows.contents(
        db,
        archived_too=archived_too,
        trashed_too=trashed_too,
        with_versions=with_versions,
        with_files=with_files,
        adjust=scope.runtime.tally.recalls.counted,
    )
    return Archive(
        entries=entries,
        links=links,
        files=files,
        trust=curation_rows.all_trust(db),
        resolutions=curation_rows.all_resolutions(db),
        aliases=curation_rows.all_aliases(db),
        policy=asdict(curation_rows.policy(db)),
    )


def with_history(scope: ReadScope, db: ScopeReader, archive: Archive, *, with_snapshots: bool = True) -> Archive:
    """Add the changelog, the watches and the snapshots to an archive. They are read from `db` as they are written.

    A webhook's secret is never added, and its URL is added only for a caller who may write.
    """
    return replace(
        archive,
        changelog=event_rows.latest(db),
        watches=[watch if scope.can_write else watch._replace(webhook_url=None) for watch in watch_rows.newest(db)],
        snapshots=snapshot_store.exported(db) if with_snapshots else (),
    )


def as_archive(scope: ReadScope) -> bytes:
    """Return a zip that imports again with nothing lost. Only the owner's has the trash, which nobody else can see."""
    audit.record_alone(scope.runtime, "scope.exported", scope, detail="archive")
    info, described = scope.info, scopes.describe_scope(scope)
    with scope.snapshot() as db:
        archive = replace(
            gather(scope, db, trashed_too=scope.role == "owner", with_versions=True, with_files=True),
            name=info.name,
            context=described.context,
            instructions=described.instructions,
            language=info.language,
            context_ranking=info.context_ranking,
            secrets=scope_rows.chosen_secrets_policy(scope.runtime.database, scope.id),
            history_days=info.history_days,
        )
        manifest = manifest_of(with_history(scope, db, archive))
    return write_archive(manifest, archive.files)


def as_markdown(scope: ReadScope) -> bytes:
    """Return a zip with one Markdown file for each entry."""
    audit.record_alone(scope.runtime, "scope.exported", scope, detail="markdown")
    with scope.snapshot() as db:
        archive = gather(scope, db, with_files=True)
    obsolete = {link.end for link in archive.links if link.type == "replaces"}
    obsolete |= {entry.uid for entry in archive.entries if entry.now.marked_obsolete}
    return zipped(write_folder(archive, archive.files, obsolete))
