"""The way in: tell each file's format, and turn them all into records."""

import io
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from keepwell.domain.errors import KeepwellError, TooLargeError
from keepwell.domain.messages import Message
from keepwell.domain.transfer.records import Export, Problem, Reading, Skipped, SourceFile
from keepwell.formats.assembly import assemble
from keepwell.formats.drafts import Findings
from keepwell.formats.exports.archive import MANIFEST, begins_as_archive
from keepwell.formats.exports.knowledge_graph import is_knowledge_graph, read_knowledge_graph
from keepwell.formats.exports.memory_lists import read_memory_list
from keepwell.formats.gathering import gather
from keepwell.formats.limits import MAX_UNPACKED_BYTES, check_size
from keepwell.formats.markup.documents import read_documents
from keepwell.formats.markup.markdown import Document, parse_document
from keepwell.formats.paths import IN_IGNORED_FOLDER, UNKNOWN_TYPE, file_type, is_ignored, relative_path, size_limit
from keepwell.formats.values import decode, load_json
from keepwell.formats.zips import Unpacker


def read_files(files: Iterable[SourceFile]) -> Reading:
    """Every file ends up in the records, the exports, the problems or the skipped. Links stay within the records."""
    reader = _Reader()
    for file in files:
        reader.read(SourceFile(relative_path(file.path), file.data))
    return reader.finish()


def read_paths(paths: Iterable[Path]) -> Reading:
    gathered = gather(paths)
    reading = read_files(gathered.files)
    reading.exports += gathered.archives
    reading.problems[:0] = gathered.problems
    reading.skipped[:0] = gathered.skipped
    return reading


class _Reader:
    def __init__(self) -> None:
        self._reading = Reading()
        self._findings = Findings()
        self._documents: list[Document] = []
        self._unpacker = Unpacker(MAX_UNPACKED_BYTES)

    def read(self, file: SourceFile) -> None:
        if not self._wants(file.path):
            return
        with self._reporting(file.path):
            if len(file.data) > size_limit(file.path) and begins_as_archive(io.BytesIO(file.data)):
                raise TooLargeError(
                    "The archive is too large to upload. Use `keepwell import`, which sends it in parts."
                )
            check_size(len(file.data), size_limit(file.path))
            if file_type(file.path) == "zip":
                self._read_zip(file)
            elif not (text := decode(file.data)).strip():
                self._skip(file.path, "The file is empty.")
            elif file_type(file.path) == "json":
                self._read_json(file, text)
            else:
                self._documents.append(parse_document(file.path, text))

    def finish(self) -> Reading:
        read_documents(sorted(self._documents, key=lambda doc: doc.path), self._findings, self._reading.skipped)
        assemble(self._findings, self._reading)
        return self._reading

    def _read_zip(self, file: SourceFile) -> None:
        archive = self._unpacker.open(file.data)
        if MANIFEST in archive.namelist():
            self._reading.exports.append(Export("keepwell", file))
            return
        named = [(relative_path(info.filename), info) for info in archive.infolist() if info.filename[-1:] != "/"]
        if not named:
            self._skip(file.path, "The zip is empty.")
        wanted = [(path, member) for path, member in named if self._wants(path, zipped=True)]
        self._unpacker.reserve([member for _, member in wanted])
        for path, member in wanted:
            with self._reporting(path):
                check_size(member.file_size, size_limit(path))
                self.read(SourceFile(path, self._unpacker.read(archive, member)))

    def _read_json(self, file: SourceFile, text: str) -> None:
        try:
            data = load_json(text)
        except (ValueError, KeepwellError) as error:
            if is_knowledge_graph(text) and "memoryvault_export_v1" not in text[:200]:
                read_knowledge_graph(file.path, text, self._findings)
            elif isinstance(error, json.JSONDecodeError):
                problem: str = Message(
                    "The file is not valid JSON: {reason} (column {column}).", reason=error.msg, column=error.colno
                )
                self._reading.problems.append(Problem(file.path, f"line {error.lineno}", problem))
            else:
                problem = error.message if isinstance(error, KeepwellError) else str(error)
                self._reading.problems.append(Problem(file.path, None, problem))
            return
        if isinstance(data, dict) and data.get("schema") == "memoryvault_export_v1":
            self._reading.exports.append(Export("memoryvault", file))
        elif isinstance(data, dict) and str(data.get("type")).lower() in ("entity", "relation"):
            read_knowledge_graph(file.path, json.dumps(data), self._findings)
        elif not read_memory_list(file.path, data, self._findings):
            self._skip(file.path, "JSON, but it holds no memories in a form that Keepwell knows.")

    def _wants(self, path: str, *, zipped: bool = False) -> bool:
        if is_ignored(path):
            self._skip(path, IN_IGNORED_FOLDER)
        elif file_type(path) is None:
            self._skip(path, UNKNOWN_TYPE)
        elif zipped and file_type(path) == "zip":
            self._skip(path, "A zip inside a zip. Import it by itself.")
        else:
            return True
        return False

    def _skip(self, path: str, reason: str) -> None:
        self._reading.skipped.append(Skipped(path, reason))

    @contextmanager
    def _reporting(self, path: str) -> Iterator[None]:
        try:
            yield
        except KeepwellError as error:
            self._reading.problems.append(Problem(path, None, error.message))
