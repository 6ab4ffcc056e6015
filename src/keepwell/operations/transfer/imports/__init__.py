"""Bringing in what was read from files. Importing the same again changes only what changed at the source."""

from collections.abc import Iterator

from keepwell.access import WriteScope
from keepwell.domain.errors import ForbiddenError, InvalidError, TooLargeError
from keepwell.domain.transfer.records import Problem, Reading
from keepwell.operations.core import quotas
from keepwell.operations.transfer.imports.archives import ArchiveImport, MemoryVaultImport
from keepwell.operations.transfer.imports.records import RecordImport
from keepwell.operations.transfer.imports.report import Job, Progress, Report

__all__ = ["Import", "Progress", "Report"]


class Import:
    """Making one works out the plan and writes nothing. `run` carries it out."""

    def __init__(self, scope: WriteScope, reading: Reading) -> None:
        self._problems, self._skipped = list(reading.problems), reading.skipped
        self._jobs: list[Job] = [RecordImport(scope, reading.records)] if reading.records else []
        for export in reading.exports:
            try:
                kind = ArchiveImport if export.format == "keepwell" else MemoryVaultImport
                self._jobs.append(kind(scope, export.file))
            except (InvalidError, TooLargeError, ForbiddenError) as error:
                self._problems.append(Problem(export.file.path, None, error.message))
        # Refuse the whole at once, rather than stop halfway.
        with scope.runtime.database.transaction() as tx:
            quotas.check_room(tx, scope.info.owner_id, scope.plan, "entries", self.report.count("add"))

    @property
    def report(self) -> Report:
        report = Report(problems=list(self._problems), skipped=list(self._skipped))
        for job in self._jobs:
            report.include(job.report)
        return report

    def run(self) -> Iterator[Progress]:
        for job in self._jobs:
            yield from job.run()
