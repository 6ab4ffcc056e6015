"""Reading what is new in a repository's conversations and commits, apart from what the person has kept out."""

import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from keepwell.assistants.transcripts.exchanges import Exchange
from keepwell.assistants.transcripts.reading import Transcript, is_database
from keepwell.client.api import NewRecord
from keepwell.client.capture import commits, sources, strays
from keepwell.client.capture.progress import Progress, stamp_of
from keepwell.client.capture.records import Recorder, record_key
from keepwell.client.capture.sources import Source, WorkingTrees
from keepwell.client.choices import Choices, all_tombstones
from keepwell.client.code.git import Repository
from keepwell.domain.errors import InvalidError
from keepwell.domain.history import record_tombstone, tombstones_of


class Capture:
    """Reads records. What it could not use is in `problems`, `left_out` and `forgotten` afterwards."""

    def __init__(
        self,
        repository: Repository | None,
        chosen: Choices,
        progress: Progress | None = None,
        *,
        with_edits: bool = True,
    ) -> None:
        self.repository, self.progress, self._chosen = repository, progress or Progress(), chosen
        self._trees = WorkingTrees(repository)
        self._recorder = Recorder(repository, self._trees, with_edits=with_edits)
        self._buried, self._skipped = all_tombstones(), set(chosen.skipped)
        self.problems: list[tuple[Path, str]] = []
        self.files = 0
        self.elsewhere: list[Path] = []  # These hold its conversations from a folder that was renamed or deleted.
        self.left_out = 0  # other projects' transcripts in a folder that the user named
        self.forgotten: set[str] = set()  # the tombstones of the records that were left out as forgotten or erased
        self.paused = 0  # exchanges from while capture was off

    def of_assistants(self, also: Source | None = None) -> Iterator[NewRecord]:
        """Read this repository's conversations where the assistants keep them, and in a file that a hook named."""
        return self._records(self._exchanges(self._changed_sources(also)))

    def look_elsewhere(self) -> None:
        if self.repository:
            self.elsewhere = strays.places_with_code_of(self.repository, self._trees)

    def keys(self) -> set[str]:
        """Return the keys of all this repository's exchanges."""
        return {record_key(exchange) for exchange, _ in self._exchanges(self._changed_sources())}

    def of_path(self, path: Path) -> Iterator[NewRecord]:
        """Read what the user has named. Of a folder that holds this repository's conversations, only those count."""
        if not path.is_dir():
            return self._records(self._exchanges([Source(path)], named=True))
        found = list(map(Source, sources.files_in(path)))
        if not found:
            self.problems.append((path, "It holds no .jsonl, .json or .zip file."))
        folders = {source: sources.start_of(source)[0] for source in found}
        has_ours = any(map(self._trees.is_ours, folders.values()))
        chosen = [
            source
            for source, folder in folders.items()
            if not folder or self._trees.is_ours(folder) or not (has_ours or self._trees.is_anothers(folder))
        ]
        self.left_out = len(found) - len(chosen)
        return self._records(self._exchanges(chosen, named=True))

    def of_commits(self) -> Iterator[NewRecord]:
        if self.repository and self._chosen.commits and (head := self.repository.head()):
            ids = commits.listed(self.repository, head, self.progress.head)
            yield from self.of_commit_ids(ids, self.repository.unpushed(head) if ids else ())
            self.progress.head = head

    def of_commit_ids(self, ids: list[str], unpushed: Collection[str] = ()) -> Iterator[NewRecord]:
        assert self.repository
        for commit in commits.telling(self.repository, ids):
            record = self._recorder.of_commit(commit, pushed=commit.id not in unpushed)
            if record and not self._is_forgotten(record["key"]):
                yield record

    def branches_have_moved(self) -> bool:
        """Tell whether anything was committed, pushed or fetched since this was last asked."""
        before = self.progress.branches
        self.progress.branches = zlib.crc32(repr(self.repository and self.repository.branches()).encode())
        return self.progress.branches != before

    def _is_forgotten(self, key: str, conversation: str | None = None) -> bool:
        """What a forgotten conversation has said since gets a tombstone too, which keeps its forks' copies out."""
        if not self._buried or self._buried.isdisjoint(tombstones_of(key, conversation)):
            return False
        self._buried.add(own := record_tombstone(key))
        self.forgotten.add(own)
        return True

    def _changed_sources(self, also: Source | None = None) -> list[Source]:
        found = {each.file: each for each in (*([also] if also else ()), *sources.kept_by_assistants(self._trees))}
        ours = []
        for source in found.values():
            with suppress(OSError):  # an assistant can delete or move a file at any moment
                if not self.progress.is_unchanged(source.file):
                    if is_database(source.file) or self._trees.has_been_here(source):
                        ours.append(source)
                    else:
                        self.progress.note(source.file, stamp_of(source.file))
        return ours

    def _records(self, exchanges: Iterable[tuple[Exchange, str | None]]) -> Iterator[NewRecord]:
        """Subagents' edits come last, so that the exchanges which they belong to are there."""
        of_subagents: list[NewRecord] = []
        for exchange, started_in in exchanges:
            key = record_key(exchange)
            if key in self._skipped or self._chosen.was_paused_at(exchange.at or 0):
                self.paused += bool(exchange.prompt)
            elif self._is_forgotten(key, exchange.conversation):
                continue
            elif (record := self._recorder.of_exchange(exchange, started_in)) and record["prompt"]:
                yield record
            elif record:
                of_subagents.append(record)
        yield from of_subagents

    def _exchanges(self, chosen: Iterable[Source], *, named: bool = False) -> Iterator[tuple[Exchange, str | None]]:
        """Yield each exchange that took place in this repository, with the folder in which its conversation began."""
        for source in chosen:
            try:
                yield from self._exchanges_in(source, named)
            except (InvalidError, OSError) as error:
                self.problems.append((source.file, str(error).removeprefix(f"{source.file}: ")))

    def _exchanges_in(self, source: Source, named: bool) -> Iterator[tuple[Exchange, str | None]]:
        file, trees, stamp = source.file, self._trees, stamp_of(source.file)
        transcript = Transcript(file, self.progress.bookmark(file), source.cwd)
        started_in, remote = sources.start_of(source)
        is_ours = (named and not is_database(file)) or trees.is_ours(started_in, remote)
        kept = []
        for count, exchange in enumerate(transcript.exchanges(), 1):
            started_in = exchange.cwd if is_database(file) else started_in or exchange.cwd
            # A conversation can wander off into another repository, and into this one.
            if trees.is_worked_in(exchange) or (is_ours and (named or not trees.is_anothers(exchange.cwd))):
                exchange.at = exchange.at or stamp[1] / 1e9 + count / 1000
                kept += [exchange] * (transcript.drops_turns_taken_back and bool(exchange.prompt))
                yield exchange, started_in
        yield from ((exchange, started_in) for exchange in self.progress.vanished(kept))
        self.files += 1
        if problem := transcript.problem:
            self.problems.append((file, problem))
        self.progress.note(file, stamp, transcript.bookmark)
