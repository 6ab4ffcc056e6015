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

from keepwell.domain.errors import InvalidError
from keepwell.formats.transcripts.chat_exports import exchanges_in
from keepwell.formats.transcripts.claude_code import ClaudeCode
from keepwell.formats.transcripts.codex import Codex
from keepwell.formats.transcripts.cursor import Cursor
from keepwell.formats.transcripts.exchanges import Bookmark, Exchange, LineReader, Record
from keepwell.formats.transcripts.gemini import Gemini

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

SUFFIXES = (".jsonl", ".jsonl.zst", ".json", ".zip")
MAX_LINE_BYTES = 24_000_000  # without its images
_CHUNK_BYTES = 262_144
_HEAD_BYTES = 400
_ODD_RECORD = (ValueError, LookupError, TypeError, AttributeError, StopIteration, RecursionError)
_READERS = {reader.client: reader for reader in (ClaudeCode, Codex, Gemini, Cursor)}
_EXPORTED = re.compile(r"(?:^|/)conversations(?:-\d+)?\.json$")


def opened(file: Path) -> IO[bytes]:
    stream: Any = zstd.open(file) if file.suffix.lower() == ".zst" else file.open("rb", _CHUNK_BYTES)
    return stream  # type: ignore[no-any-return]


class Transcript:
    """One file. After `exchanges` has ended, `bookmark` tells where a later reading of the grown file can start."""

    def __init__(self, file: Path, bookmark: Bookmark | None = None, cwd: str | None = None) -> None:
        """`cwd` is the project's folder, for the formats that do not record it."""
        self.file, self.bookmark, self._cwd = file, bookmark, cwd
        self.is_recognised = False

    def exchanges(self) -> Iterator[Exchange]:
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
        if "payload" in record or record.keys() >= {"id", "instructions"}:
            client = "codex"
        elif "projectHash" in record or record.get("type") == "gemini":
            client = "gemini"
        elif record.keys() >= {"role", "message"}:
            client = "cursor"
        elif (
            record.get("type") in ("user", "assistant", "attachment", "queue-operation") and "content" not in record
        ) or "operation" in record:
            client = "claude"
        else:
            return None
        return self._new(client, self._surroundings(client))

    def _new(self, client: str, state: Record) -> LineReader:
        self.is_recognised = True
        return _READERS[client](self.file.name.partition(".")[0], state)

    def _surroundings(self, client: str) -> Record:
        """Return what only a file's place tells: its project, and the conversation that a subagent worked for."""
        folder, state = self.file.parent, dict[str, Any](cwd=self._cwd)
        if client == "cursor" and folder.name == "subagents":
            state["parent"] = folder.parent.name
        if client == "gemini":
            state["parent"] = folder.name
            for marker in (parent / ".project_root" for parent in folder.parents[:2]):
                with suppress(OSError):
                    state["cwd"] = marker.read_text("utf-8", "replace").strip()
        return state

    def _from_json(self, stream: IO[bytes]) -> Iterator[Exchange]:
        head = stream.read(_HEAD_BYTES)
        stream.seek(3 if head.startswith(b"\xef\xbb\xbf") else 0)
        is_list = head.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"[")
        for whole in ijson.items(stream, "item" if is_list else "", use_float=True):
            with suppress(*_ODD_RECORD):
                if "messages" in whole and "sessionId" in whole:  # an older chat of Gemini CLI
                    (reader := self._new("gemini", self._surroundings("gemini"))).read(whole)
                    yield from reader.rest()
                else:
                    yield from exchanges_in(whole)
                    self.is_recognised = True

    def _from_lines(self, stream: IO[bytes]) -> Iterator[Exchange]:
        reader, offset, marks = None, 0, list[Bookmark]()
        if self.bookmark:
            offset, reader = (
                stream.seek(self.bookmark.offset),
                self._new(self.bookmark.state["client"], self.bookmark.state),
            )

        def noted(exchanges: Iterator[Exchange]) -> Iterator[Exchange]:
            for exchange in exchanges:
                marks[:] = [*marks[-1:], exchange.bookmark] if exchange.bookmark else marks
                yield exchange

        while line := stream.readline(_CHUNK_BYTES):
            is_noise, start = reader is not None and reader.is_noise(line[:_HEAD_BYTES]), offset
            offset += len(line)
            if len(line) == _CHUNK_BYTES and not line.endswith(b"\n"):
                line, offset = _whole_line(line, stream, keep=not is_noise), stream.tell()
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


def _whole_line(start: bytes, stream: IO[bytes], *, keep: bool) -> bytes:
    """Read the rest of a long line, without the bulk of its images: a chunk with no quote, space or escape is one."""
    chunks, size = [start], len(start)
    while chunk := stream.readline(_CHUNK_BYTES):
        is_last = chunk.endswith(b"\n")
        if keep := keep and size < MAX_LINE_BYTES:
            is_image = not (is_last or b'"' in chunk or b" " in chunk or b"\\" in chunk)
            chunks.append(chunk[:8] if is_image else chunk)  # its start may end an escape
            size += len(chunks[-1])
        if is_last:
            break
    return b"".join(chunks) if keep else b""
