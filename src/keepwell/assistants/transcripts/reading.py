"""The way in: tell a transcript's format from its records, and stream its exchanges."""

import json
import re
import sqlite3
import sys
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import ijson

from keepwell.assistants import ASSISTANTS
from keepwell.assistants.transcripts.chat_exports import exchanges_in
from keepwell.assistants.transcripts.exchanges import Bookmark, Exchange, LineReader, Record, RewoundError
from keepwell.assistants.transcripts.long_lines import CHUNK_BYTES, MAX_LINE_BYTES, rest_of_line
from keepwell.domain.errors import InvalidError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

SUFFIXES = (".jsonl", ".jsonl.zst", ".json", ".zip")
MAX_DEPTH = 200  # of the lists and objects in a .json file
_HEAD_BYTES = 400
_ODD_RECORD = (ValueError, LookupError, TypeError, AttributeError, StopIteration, RecursionError)
_READERS = {reader.client: reader for each in ASSISTANTS.values() if (reader := each.reader())}
_NESTING = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}
_EXPORTED = re.compile(r"(?:^|/)conversations(?:-\d+)?\.json$")


def opened(file: Path) -> IO[bytes]:
    stream: Any = zstd.open(file) if file.suffix.lower() == ".zst" else file.open("rb", CHUNK_BYTES)
    return stream  # type: ignore[no-any-return]


def is_database(file: Path) -> bool:
    return any(reader.is_database(file) for reader in _READERS.values())


class Transcript:
    """One file. After `exchanges` has ended, `bookmark` tells where a later reading of the grown file can start."""

    def __init__(self, file: Path, bookmark: Bookmark | None = None, cwd: str | None = None) -> None:
        """`cwd` is the project's folder, for the formats that do not record it."""
        self.file, self.bookmark, self._cwd = file, bookmark, cwd
        self.is_recognised = self.drops_turns_taken_back = False
        self.problem: str | None = None  # This says why a part, or all of it, gave nothing.

    def exchanges(self) -> Iterator[Exchange]:
        is_empty = True
        for exchange in self._read():
            is_empty = False
            yield exchange
        if is_empty and not (self.problem or is_database(self.file)) and self.file.stat().st_size:
            self.problem = (
                "No prompt was found in it." if self.is_recognised else "It is in no format that Keepwell knows."
            )

    def _read(self) -> Iterator[Exchange]:
        name = self.file.name.lower()
        try:
            if name.endswith(".zip"):
                yield from self._from_zip(self.file)
            elif database := next((each for each in _READERS.values() if each.is_database(self.file)), None):
                yield from self._from_database(database)
            else:
                with opened(self.file) as stream:
                    yield from self._from_json(stream) if name.endswith(".json") else self._from_lines(stream)
        except (OSError, EOFError, zipfile.BadZipFile, zstd.ZstdError, ijson.JSONError, sqlite3.Error) as error:
            raise InvalidError(f"cannot be read: {str(error).partition(chr(10))[0]}", str(self.file)) from error

    def _reader(self, record: Record) -> LineReader | None:
        kind = next((each for each in _READERS.values() if each.recognises(record)), None)
        return self._new(kind, {"cwd": self._cwd} | kind.state_at(self.file)) if kind else None

    def _new(self, kind: type[LineReader], state: Record) -> LineReader:
        self.is_recognised, self.drops_turns_taken_back = True, kind.drops_turns_taken_back
        return kind(self.file.name.partition(".")[0], state)

    def _from_database(self, kind: type[LineReader]) -> list[Exchange]:
        reader = self._new(kind, dict(self.bookmark.state) if self.bookmark else {})
        for record in reader.records_in(self.file):
            with suppress(*_ODD_RECORD):
                reader.read(record)
        self.bookmark = Bookmark(0, reader.state)
        return reader.finished()

    def _from_zip(self, file: Path | IO[bytes], *, is_inner: bool = False) -> Iterator[Exchange]:
        """An export from OpenAI's privacy portal holds the conversations in a second zip."""
        with zipfile.ZipFile(file) as archive:
            for member in archive.namelist():
                if _EXPORTED.search(member) or (member.lower().endswith(".zip") and not is_inner):
                    with archive.open(member) as stream:
                        is_json = member.endswith(".json")
                        yield from self._from_json(stream) if is_json else self._from_zip(stream, is_inner=True)

    def _from_json(self, stream: IO[bytes]) -> Iterator[Exchange]:
        head = stream.read(_HEAD_BYTES)
        stream.seek(3 if head.startswith(b"\xef\xbb\xbf") else 0)
        is_list = head.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"[")
        events = ijson.parse(_of_limited_depth(ijson.basic_parse(stream, use_float=True)))
        for whole in ijson.items(events, "item" if is_list else ""):
            with suppress(*_ODD_RECORD):
                if reader := self._reader(whole):  # An assistant's older versions may write a chat as one object.
                    reader.read(whole)
                    yield from reader.finished()
                else:
                    yield from exchanges_in(whole)
                    self.is_recognised = True

    def _from_lines(self, stream: IO[bytes]) -> list[Exchange]:
        try:
            reader = self._read_lines(stream)
        except RewoundError:
            self.bookmark, _ = None, stream.seek(0)
            reader = self._read_lines(stream)
        found = reader.finished() if reader else []
        marks = [each.bookmark for each in found if each.bookmark and not each.taken_back]
        if reader and marks and reader.can_resume:  # The last two exchanges may still grow.
            self.bookmark = Bookmark(marks[-2:][0].offset, marks[-2:][0].state | {"client": reader.client})
        return found

    def _read_lines(self, stream: IO[bytes]) -> LineReader | None:
        reader, offset = None, 0
        if self.bookmark:
            offset = stream.seek(self.bookmark.offset)
            reader = self._new(_READERS[self.bookmark.state["client"]], self.bookmark.state)
            reader.is_resumed = True
        while line := stream.readline(CHUNK_BYTES):
            is_noise, start = reader is not None and reader.is_noise(line[:_HEAD_BYTES]), offset
            offset += len(line)
            if len(line) == CHUNK_BYTES and not line.endswith(b"\n"):
                line, offset = rest_of_line(line, stream, keep=not is_noise), stream.tell()
                if not (line or is_noise):
                    self.problem = f"A line of over {MAX_LINE_BYTES // 10**6} MB of short texts was left out."
            if is_noise:
                continue
            try:  # a half-written last line fails here too, and is read again next time
                record = json.loads(line)
                if reader := reader or self._reader(record):
                    reader.offset = start
                    reader.read(record)
            except _ODD_RECORD:
                continue
        return reader


def _of_limited_depth(events: Iterator[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    """The parser keeps the path of each open list, so its memory grows with the square of the depth."""
    depth = 0
    for event in events:
        if (depth := depth + _NESTING.get(event[0], 0)) > MAX_DEPTH:
            raise ijson.JSONError(f"it is nested more than {MAX_DEPTH} levels deep")
        yield event
