"""The entry point for imports. Each file goes to the reader that recognises it, and its findings become records."""

import codecs
import json
import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from keepwell.domain.errors import KeepwellError, TooLargeError
from keepwell.domain.messages import Message
from keepwell.domain.transfer.records import Problem, Reading, SourceFile
from keepwell.formats import readers
from keepwell.formats.assembly import assemble
from keepwell.formats.counting import TooManyRecordsError, check_count, records_in
from keepwell.formats.drafts import Container, Findings
from keepwell.formats.exports.archive import begins_as_archive
from keepwell.formats.gathering import Describer, gather
from keepwell.formats.limits import MAX_UNPACKED_BYTES, Allowance, check_size
from keepwell.formats.markup.documents import PLAIN_TEXT, read_documents
from keepwell.formats.paths import (
    IGNORE_FILE,
    IGNORED_BY_GIT,
    IN_IGNORED_FOLDER,
    JSON,
    UNKNOWN_TYPE,
    IgnoreRules,
    is_ignored,
    relative_path,
)
from keepwell.formats.sources import File

_NOT_KNOWN = {
    **dict.fromkeys(JSON, "JSON, but it holds no memories in a form that Keepwell knows."),
    "txt": PLAIN_TEXT,
}


def read_files(files: Iterable[SourceFile]) -> Reading:
    """Read files of any format. Each ends up in the records, the exports, the problems or the skipped."""
    homes: dict[str | None, list[SourceFile]] = defaultdict(list)
    for file in files:
        homes[file.found.home if file.found else None].append(replace(file, path=relative_path(file.path)))
    reader = _Reader()
    for together in homes.values():
        reader.read_together(together)
    return reader.finish()


def read_paths(paths: Iterable[Path], describe: Describer = lambda root: None) -> Reading:
    """Read files and folders on disk. `describe` supplies what git knows of a repository."""
    gathered = gather(paths, describe)
    reading = read_files(gathered.files)
    reading.exports += gathered.archives
    reading.problems[:0] = gathered.problems
    reading.skipped[:0] = gathered.skipped
    reading.unread = gathered.unread
    return reading


class _Reader:
    def __init__(self) -> None:
        self._findings, self._allowance = Findings(), Allowance(MAX_UNPACKED_BYTES)
        self._count = 0

    def read_together(self, sources: Sequence[SourceFile]) -> None:
        """Read the files of one folder, repository, zip or upload."""
        findings, unread, again = self._findings, dict[str, File](), []
        for source in self._admitted(sources):
            if source.path in unread:  # Two files that were uploaded one by one can share a name.
                again.append(source)
            else:
                unread[source.path] = File(source, unread)
                self._count += records_in(source)
                check_count(self._count)
        for reader in readers.READERS:
            for file in [file for file in unread.values() if file.extension in reader.extensions]:
                with self._reporting(file.path, unread):
                    if file.path in unread and not _is_empty(file) and reader.takes(file):
                        reader.read(unread.pop(file.path), findings)
        for file in list(unread.values()):
            with self._reporting(file.path, unread):
                self._explain(file)
        read_documents(findings)
        containers, findings.containers = findings.containers, []
        for container in containers:
            with self._reporting(container.file.path, {}):
                self._unpack(container)
        if again:
            self.read_together(again)

    def finish(self) -> Reading:
        findings = self._findings
        records = assemble(findings.drafts) + findings.records
        problems = findings.problems + [problem for draft in findings.drafts for problem in draft.problems]
        return Reading(records, findings.exports, problems, findings.skipped)

    def _admitted(self, sources: Sequence[SourceFile]) -> Iterator[SourceFile]:
        rules = IgnoreRules()
        for source in sources:
            if posixpath.basename(source.path) == IGNORE_FILE:
                rules.add(posixpath.dirname(source.path), source.data)
        for source in sources:
            if is_ignored(source.path):
                self._findings.skip(source.path, IN_IGNORED_FOLDER)
            elif not readers.is_wanted(source.path):
                self._findings.skip(source.path, UNKNOWN_TYPE)
            elif not File(source, {}).found.named and rules.ignores(source.path):
                self._findings.skip(source.path, IGNORED_BY_GIT)
            else:
                yield source

    def _explain(self, file: File) -> None:
        """Say why no reader took a file."""
        if file.size > readers.size_limit(file.path) and begins_as_archive(file.source):
            raise TooLargeError("The archive is too large to upload. Use `keepwell import`, which sends it in parts.")
        check_size(file.size, readers.size_limit(file.path))
        if _is_empty(file) and readers.is_read(file.path):
            self._findings.skip(file.path, "The file is empty.")
        elif file.extension not in JSON or (error := file.json_error) is None:
            self._findings.skip(file.path, _NOT_KNOWN.get(file.extension, UNKNOWN_TYPE))
        elif isinstance(error, json.JSONDecodeError):
            problem = Message(
                "The file is not valid JSON: {reason} (column {column}).", reason=error.msg, column=error.colno
            )
            self._findings.problems.append(Problem(file.path, f"line {error.lineno}", problem))
        else:
            reason = error.message if isinstance(error, KeepwellError) else str(error)
            self._findings.problems.append(Problem(file.path, None, reason))

    def _unpack(self, container: Container) -> None:
        wanted = {id(each) for each in container.members if readers.is_wanted(each.path) and not is_ignored(each.path)}
        self._allowance.take(sum(each.size for each in container.members if id(each) in wanted))
        sources = []
        for member in container.members:
            with self._reporting(member.path, {}):
                if id(member) in wanted:
                    check_size(member.size, readers.load_limit(member.path))
                sources.append(SourceFile(member.path, member.read() if id(member) in wanted else b"", member.found))
        self.read_together(sources)

    @contextmanager
    def _reporting(self, path: str, unread: dict[str, File]) -> Iterator[None]:
        try:
            yield
        except TooManyRecordsError:
            raise
        except KeepwellError as error:
            unread.pop(path, None)
            self._findings.problems.append(Problem(path, None, error.message))


def _is_empty(file: File) -> bool:
    return file.size < 4_096 and not file.data.removeprefix(codecs.BOM_UTF8).strip()
