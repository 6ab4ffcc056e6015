"""Importing an export of a whole scope: Keepwell's own archive, or MemoryVault's file."""

from collections.abc import Iterator

from keepwell.access import WriteScope
from keepwell.domain.selection import Selection
from keepwell.domain.transfer.records import SourceFile
from keepwell.formats.exports.archive import read_archive
from keepwell.formats.values import decode, load_json
from keepwell.operations.core import embedding
from keepwell.operations.identity import scopes
from keepwell.operations.transfer import brains
from keepwell.operations.transfer.engine.merge import Merge, Progress
from keepwell.operations.transfer.engine.rules import ArchiveWins, LaterWins
from keepwell.operations.transfer.imports.archive_rules import check
from keepwell.operations.transfer.imports.report import Job
from keepwell.storage.entries import listing


class ArchiveImport(Job):
    def __init__(self, scope: WriteScope, file: SourceFile) -> None:
        self._owned = scope.as_owner()  # An archive brings trash, and entries by other people.
        super().__init__(Merge(self._owned, check(*read_archive(file.data)), LaterWins()), lambda uid: file.path)

    def run(self) -> Iterator[Progress]:
        if not listing.page(self._owned.db, Selection(include_obsolete=True), 1):
            self._configure()
        yield from super().run()
        if self.merge.archive.policy:  # The later parts of a large archive hold only attachments, and get no event.
            with self._owned.transaction() as tx:
                brains.record_import(self._owned, tx, self.merge.counts)

    def _configure(self) -> None:
        """Give an empty scope the archived scope's settings, apart from its name and any text that it already has."""
        scope, archive, own = self._owned, self.merge.archive, scopes.describe_scope(self._owned)
        scopes.configure_scope(
            scope,
            name=scope.info.name,
            context=own.context or archive.context,
            instructions=own.instructions or archive.instructions,
            language=archive.language,
            context_ranking=archive.context_ranking,
        )


class MemoryVaultImport(Job):
    def __init__(self, scope: WriteScope, file: SourceFile) -> None:
        archive = brains.read_brain(scope, load_json(decode(file.data)))
        super().__init__(Merge(scope, archive, ArchiveWins()), lambda uid: file.path)

    def run(self) -> Iterator[Progress]:
        scope = self.merge.scope
        brains.merge_at_once(self.merge)
        self.report_refusals()
        yield from (Progress(*step) for step in embedding.catch_up(scope.runtime, scope.id))
