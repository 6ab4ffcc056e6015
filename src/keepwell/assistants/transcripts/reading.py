"""The way in: tell a transcript's format from its records, and stream its exchanges."""

import json
import re
import sys
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import ijson

from keepwell.assistants import ASSISTANTS
from keepwell.assistants.transcripts.chat_exports import exchanges_in
from keepwell.assistants.transcripts.exchanges import Bookmark, Exchange, LineReader, Record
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


class Transcript:
    """One file. After `exchanges` has ended, `bookmark` tells where a later reading of the grown file can start."""

    def __init__(self, file: Path, bookmark: Bookmark | None = None, cwd: str | None = None) -> None:
        """`cwd` is the project's folder, for the formats that do not record it."""
        self.file, self.bookmark, self._cwd = file, bookmark, cwd
        self.is_recognised = False
        self.problem: str | None = None  # This says why a part, or all of it, gave nothing.

    def exchanges(self) -> Iterator[Exchange]:
        is_empty = True
        for exchange in self._read():
            is_empty = False
            yield exchange
        if is_empty and not self.problem and self.file.stat().st_size:
            self.problem = (
                "No prompt was found in it." if self.is_recognised else "It is in no format that Keepwell knows."
            )

    def _read(self) -> Iterator[Exchange]:
        name = self.file.name.lower()
        try:
            if name.endswith(".zip"):
                with zipfile.ZipFile(self.file) as archive:
                    for member in filter(_EXPORTED.search, archive.namelist()):
                        with archive.open(member) as stream:
                            yield from self._from_json(stream)
            else:
                with opened(self.file) as stream:
                    yield from self._from_json(stream) if name.endswith(".json") else self._from_lines(stream)
        except (OSError, EOFError, zipfile.BadZipFile, zstd.ZstdError, ijson.JSONError) as error:
            raise InvalidError(f"cannot be read: {str(error).partition(chr(10))[0]}", str(self.file)) from error

    def _reader(self, record: Record) -> LineReader | None:
        kind = next((each for each in _READERS.values() if each.recognises(record)), None)
        return self._new(kind, {"cwd": self._cwd} | kind.state_at(self.file)) if kind else None

    def _new(self, kind: type[LineReader], state: Record) -> LineReader:
        self.is_recognised = True
        return kind(self.file.name.partition(".")[0], state)

    def _from_json(self, stream: IO[bytes]) -> Iterator[Exchange]:
        head = stream.read(_HEAD_BYTES)
        stream.seek(3 if head.startswith(b"\xef\xbb\xbf") else 0)
        is_list = head.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"[")
        events = ijson.parse(_of_limited_depth(ijson.basic_parse(stream, use_float=True)))
        for whole in ijson.items(events, "item" if is_list else ""):
            with suppress(*_ODD_RECORD):
                if reader := self._reader(whole):  # An assistant's older versions may write a chat as one object.
                    reader.read(whole)
                    yield from reader.rest()
                else:
                    yield from exchanges_in(whole)
                    self.is_recognised = True

    def _from_lines(self, stream: IO[bytes]) -> Iterator[Exchange]:
        reader, offset, marks = None, 0, list[Bookmark]()
        if self.bookmark:
            offset = stream.seek(self.bookmark.offset)
            reader = self._new(_READERS[self.bookmark.state["client"]], self.bookmark.state)

        def noted(exchanges: Iterator[Exchange]) -> Iterator[Exchange]:
            for exchange in exchanges:
                marks[:] = [*marks[-1:], exchange.bookmark] if exchange.bookmark else marks
                yield exchange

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
            if reader and len(reader.open) > reader.open_at_once:
                yield from noted(reader.closed())
        if reader:
            yield from noted(reader.rest())
            if marks and reader.can_resume:  # the last two exchanges may still grow
                self.bookmark = Bookmark(marks[0].offset, marks[0].state | {"client": reader.client})


def _of_limited_depth(events: Iterator[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    """The parser keeps the path of each open list, so its memory grows with the square of the depth."""
    depth = 0
    for event in events:
        if (depth := depth + _NESTING.get(event[0], 0)) > MAX_DEPTH:
            raise ijson.JSONError(f"it is nested more than {MAX_DEPTH} levels deep")
        yield event
