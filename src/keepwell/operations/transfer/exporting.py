"""A scope as a file to take away."""

from keepwell.access import ReadScope
from keepwell.domain.errors import TooLargeError
from keepwell.domain.transfer.archives import Archive, Files
from keepwell.formats.exports.archive import write_archive, zipped
from keepwell.formats.exports.markdown_folder import write_folder
from keepwell.operations.identity import scopes
from keepwell.operations.transfer import brains
from keepwell.settings import MEGABYTE
from keepwell.storage.curation import memory_rows
from keepwell.storage.entries import archive_rows

MAX_ATTACHED_BYTES = 1024 * MEGABYTE  # the zip is made in memory


def _gather(scope: ReadScope, *, whole: bool) -> tuple[Archive, Files]:
    if archive_rows.attached_bytes(scope.db) > MAX_ATTACHED_BYTES:
        raise TooLargeError("An export holds up to 1 GB of attachments. Ask the operator for a backup instead.")
    scope.runtime.tally.flush_if_possible()
    with scope.snapshot() as db:
        entries, links, files = archive_rows.contents(db, trashed_too=whole and scope.role == "owner")
    described = scopes.describe_scope(scope)
    archive = Archive(
        name=scope.info.name,
        context=described.context,
        instructions=described.instructions,
        language=scope.info.language,
        context_ranking=scope.info.context_ranking,
        entries=entries,
        links=links,
        curation=brains.export_brain(scope, with_memories=False) if whole else {},
    )
    return archive, files


def as_archive(scope: ReadScope) -> bytes:
    """A zip that imports again with nothing lost. The trash is in it only for the owner, who alone can see it."""
    return write_archive(*_gather(scope, whole=True))


def as_markdown(scope: ReadScope) -> bytes:
    """A zip of one Markdown file per entry."""
    obsolete = {entry.uid for entry in memory_rows.everything(scope.db, archived_too=True) if entry.obsolete}
    return zipped(write_folder(*_gather(scope, whole=False), obsolete))
