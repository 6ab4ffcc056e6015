"""One run of capture: read what is new, and send it in batches."""

import json
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from keepwell.client.capture import commits, sources
from keepwell.client.capture.records import Record, Recorder
from keepwell.client.capture.sources import Source, Whereabouts
from keepwell.client.capture.switch import switch_file
from keepwell.client.code.git import Repository
from keepwell.client.connection import encoded
from keepwell.client.files import replace_file
from keepwell.domain.errors import InvalidError
from keepwell.formats.transcripts.exchanges import Bookmark
from keepwell.formats.transcripts.reading import Transcript, opened

_BATCH_RECORDS = 100
_BATCH_BYTES = 4_000_000
_CHECKED_BYTES = 512


def progress_file(repository: Repository, scope_uuid: str) -> Path:
    return switch_file(repository.root).with_name(f"keepwell-progress-{scope_uuid}")


class Progress:
    """How far each transcript and the branch have been read. It only saves time: the server stores nothing twice."""

    def __init__(self, file: Path | None = None) -> None:
        self.known: dict[str, Any] = {}
        with suppress(OSError, ValueError):
            self.known = dict(json.loads(file.read_bytes())) if file else {}

    def save(self, file: Path) -> None:
        with suppress(OSError):
            kept = {name: each for name, each in self.known.items() if name == "HEAD" or Path(name).exists()}
            replace_file(file, json.dumps(kept), secret=True)

    def is_unchanged(self, file: Path) -> bool:
        return bool(self.known.get(str(file), {}).get("stamp") == _stamp(file))

    def bookmark(self, file: Path) -> Bookmark | None:
        """Return where to go on reading, unless the file has been rewritten since."""
        with suppress(KeyError, TypeError):
            known = self.known[str(file)]
            if _check(file, (bookmark := Bookmark(*known["bookmark"])).offset) == known["check"]:
                return bookmark
        return None

    def note(self, file: Path, stamp: list[int], bookmark: Bookmark | None = None) -> None:
        self.known[str(file)] = {
            "stamp": stamp,
            "bookmark": bookmark,
            "check": bookmark and _check(file, bookmark.offset),
        }


def _stamp(file: Path) -> list[int]:
    return [(status := file.stat()).st_size, status.st_mtime_ns]


def _check(file: Path, offset: int) -> int:
    with opened(file) as stream:
        stream.seek(max(0, offset - _CHECKED_BYTES))
        return zlib.crc32(stream.read(min(offset, _CHECKED_BYTES) + 100))


class Capture:
    """Reads records. What it could not use is in `problems` and `left_out` afterwards."""

    def __init__(self, repository: Repository | None, progress: Progress, *, with_edits: bool = True) -> None:
        self._repository, self.progress = repository, progress
        self._where = Whereabouts(repository)
        self._recorder = Recorder(repository, self._where, with_edits=with_edits)
        self.problems: list[tuple[Path, str]] = []
        self.files = 0
        self.left_out = 0  # other projects' transcripts in a folder that the user named

    def of_assistants(self, also: Source | None = None) -> Iterator[Record]:
        """Read this repository's conversations where the assistants keep them, and in a file that a hook named."""
        found = {
            source.file: source for source in (*([also] if also else ()), *sources.kept_by_assistants(self._where))
        }
        ours = []
        for source in found.values():
            with suppress(OSError):  # an assistant can delete or move a file at any moment
                if not self.progress.is_unchanged(source.file):
                    if self._where.started_here(source) or self._where.moved_here(source):
                        ours.append(source)
                    else:
                        self.progress.note(source.file, _stamp(source.file))
        return self._read(ours)

    def of_path(self, path: Path) -> Iterator[Record]:
        """Read what the user has named. Of a folder that holds this repository's conversations, only those count."""
        if not path.is_dir():
            return self._read([Source(path)], named=True)
        found = list(map(Source, sources.files_in(path)))
        if not found:
            self.problems.append((path, "It holds no .jsonl, .json or .zip file."))
        folders = {source: sources.start_of(source)[0] for source in found}
        has_ours = any(map(self._where.is_ours, folders.values()))
        chosen = [
            source
            for source, folder in folders.items()
            if not folder or self._where.is_ours(folder) or not (has_ours or self._where.is_anothers(folder))
        ]
        self.left_out = len(found) - len(chosen)
        return self._read(chosen, named=True)

    def of_commits(self) -> Iterator[Record]:
        if self._repository is None:
            return
        head = self._repository.head()
        found = commits.commits(self._repository, self.progress.known.get("HEAD"))
        yield from filter(None, map(self._recorder.of_commit, found))
        self.progress.known["HEAD"] = head

    def _read(self, chosen: Iterable[Source], *, named: bool = False) -> Iterator[Record]:
        """Subagents' edits come last, so that the exchanges which they belong to are there."""
        of_subagents: list[Record] = []
        for source in chosen:
            try:
                for record in self._records(source, named):
                    if record["prompt"]:
                        yield record
                    else:
                        of_subagents.append(record)
            except (InvalidError, OSError) as error:
                self.problems.append((source.file, str(error).removeprefix(f"{source.file}: ")))
        yield from of_subagents

    def _records(self, source: Source, named: bool) -> Iterator[Record]:
        file, where, stamp = source.file, self._where, _stamp(source.file)
        transcript = Transcript(file, self.progress.bookmark(file), source.cwd)
        started_in, remote = sources.start_of(source)
        is_ours, count = named or where.is_ours(started_in, remote), 0
        for count, exchange in enumerate(transcript.exchanges(), 1):
            started_in = started_in or exchange.cwd
            # A conversation can wander off into another repository, and into this one.
            if where.root_of(exchange.cwd) or (is_ours and (named or not where.is_anothers(exchange.cwd))):
                at = exchange.at or stamp[1] / 1e9 + count / 1000
                yield from filter(None, [self._recorder.of_exchange(exchange, started_in, at)])
        self.files += 1
        if not count and stamp[0]:
            known = (
                "No prompt was found in it." if transcript.is_recognised else "It is in no format that Keepwell knows."
            )
            self.problems.append((file, known))
        self.progress.note(file, stamp, transcript.bookmark)


def send(records: Iterable[Record], store: Callable[[list[Record]], dict[str, Any]]) -> Counter[str]:
    """Send records in batches, and add up the counts in the answers."""
    counts, batch, size = Counter[str](), list[Record](), 0
    for record in records:
        batch.append(record)
        size += len(encoded(record))
        if len(batch) == _BATCH_RECORDS or size > _BATCH_BYTES:
            counts.update(store(batch))
            batch, size = [], 0
    if batch:
        counts.update(store(batch))
    return counts
