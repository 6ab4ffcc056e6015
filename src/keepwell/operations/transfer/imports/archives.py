"""Importing an export of a whole scope: Keepwell's own archive, or MemoryVault's file."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from keepwell.access import WriteScope
from keepwell.domain.messages import Message
from keepwell.domain.transfer.archives import Archive
from keepwell.domain.transfer.records import Problem, SourceFile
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
from keepwell.storage.identity import scope_rows


class ArchiveImport(Job):
    def __init__(self, scope: WriteScope, file: SourceFile) -> None:
        self._owned = scope.as_owner()  # An archive brings trash, and entries by other people.
        archive = check(*read_archive(file))
        self._is_empty = listing.is_empty(scope.db)
        self._adopted = _unset_settings(scope, archive) if self._is_empty else {}
        self._owned = replace(self._owned, info=replace(scope.info, **self._adopted))
        super().__init__(Merge(self._owned, archive, LaterWins()), lambda uid: file.path)
        if self._adopted.get("secrets") == "warn":
            problem = Message("The scope takes the archive's policy on secrets, and so stores them as they are.")
            self.report.problems.append(Problem(file.path, None, problem))

    def run(self) -> Iterator[Progress]:
        if self._is_empty:
            self._configure()
        yield from super().run()
        if self.merge.archive.policy:  # The later parts of a large archive hold only attachments, and get no event.
            with self._owned.transaction() as tx:
                brains.record_import(self._owned, tx, self.merge.counts)

    def _configure(self) -> None:
        """Give an empty scope the archived scope's settings, apart from its name and any text that it already has."""
        scope, archive, own = self._owned, self.merge.archive, scopes.describe_scope(self._owned)
        if self._adopted:
            with scope.transaction() as tx:
                scope_rows.set_columns(tx.transaction, scope.id, **self._adopted)
        scopes.configure_scope(
            scope,
            name=scope.info.name,
            context=own.context or archive.context,
            instructions=own.instructions or archive.instructions,
            language=archive.language,
            context_ranking=archive.context_ranking,
        )


def _unset_settings(scope: WriteScope, archive: Archive) -> dict[str, Any]:
    """Return the archive's choices where the scope's owner has made none. An import never makes history expire."""
    database, settings = scope.runtime.database, dict[str, Any]()
    if archive.secrets and not scope_rows.chosen_secrets_policy(database, scope.id):
        settings["secrets"] = archive.secrets
    if archive.history_days and not (scope.info.history_days or scope_rows.has_history(database, scope.id)):
        settings["history_days"] = archive.history_days
    return settings


class MemoryVaultImport(Job):
    def __init__(self, scope: WriteScope, file: SourceFile) -> None:
        archive = brains.read_brain(scope, load_json(decode(file.data)))
        super().__init__(Merge(scope, archive, ArchiveWins()), lambda uid: file.path)

    def run(self) -> Iterator[Progress]:
        scope = self.merge.scope
        brains.merge_at_once(self.merge)
        self.report_refusals()
        yield from (Progress(*step) for step in embedding.catch_up(scope.runtime, scope.id))
