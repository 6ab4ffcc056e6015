"""Bringing in what was read from files. Importing the same again changes only what changed at the source."""

from collections.abc import Iterator

from keepwell.access import WriteScope
from keepwell.domain.errors import ForbiddenError, InvalidError, TooLargeError
from keepwell.domain.transfer.records import Problem, Reading
from keepwell.operations.core import quotas
from keepwell.operations.transfer.imports.archives import ArchiveImport, MemoryVaultImport
from keepwell.operations.transfer.imports.records import ImportOptions, RecordImport
from keepwell.operations.transfer.imports.report import Job, Progress, Report

__all__ = ["Import", "ImportOptions", "Progress", "Report"]


class Import:
    """A planned import. Constructing it writes nothing, and `run` carries the plan out."""

    def __init__(self, scope: WriteScope, reading: Reading, options: ImportOptions | None = None) -> None:
        self._problems, self._skipped = list(reading.problems), reading.skipped
        self._jobs: list[Job] = []
        if reading.records:
            self._jobs.append(RecordImport(scope, reading, options or ImportOptions()))
        for export in reading.exports:
            try:
                kind = ArchiveImport if export.format == "keepwell" else MemoryVaultImport
                self._jobs.append(kind(scope, export.file))
            except (InvalidError, TooLargeError, ForbiddenError) as error:
                self._problems.append(Problem(export.file.path, None, error.message))
        # It is better to refuse the whole at once than to stop halfway.
        with scope.runtime.database.transaction() as tx:
            quotas.check_room(tx, scope.info.owner_id, scope.plan, "entries", self.report.count("add"))

    @property
    def report(self) -> Report:
        report = Report(problems=list(self._problems), skipped=list(self._skipped))
        for job in self._jobs:
            report.include(job.report)
        return report

    @property
    def written(self) -> int:
        """Return how many entries have been added or changed so far."""
        return sum(job.merge.written for job in self._jobs)

    def run(self) -> Iterator[Progress]:
        for job in self._jobs:
            yield from job.run()
