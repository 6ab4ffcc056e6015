"""File references against a checkout: making them, finding them on some code, and checking them."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from keepwell.client.code.drift import Drift, Tracker
from keepwell.client.code.git import GitError, Repository
from keepwell.client.code.history import History
from keepwell.client.code.lines import committed_lines, compare, follow, working_lines
from keepwell.client.connection import Connection
from keepwell.domain.anchors import Anchor, split_lines_off
from keepwell.domain.errors import InvalidError, NotFoundError
from keepwell.domain.refs import Ref

Summary = Mapping[str, Any]
"""An entry, as the server lists it."""

_ROOT = Anchor(".")
_AS_COPIED = re.compile(r"(?:#L|:)(\d+(?:-L?\d+)?)(?::\d+)?:?$")  # a forge's #L3-L5, a compiler's :3:7


@dataclass(frozen=True, slots=True)
class Finding:
    """What became of one file reference. With no drift, it was not checked: `problem` says why, or else its
    code is still to reach this branch.
    """

    ref: Ref
    drift: Drift | None = None
    problem: str | None = None

    @property
    def stale(self) -> bool:
        return self.drift is not None and self.drift.stale


def anchored_entries(connection: Connection, scope_id: int) -> Iterator[Summary]:
    after, more = 0, True
    while more:
        page = connection.call("GET", "/api/keepwell/anchored", scope=scope_id, after=after)
        yield from page["entries"]
        after, more = page["entries"][-1]["id"] if page["entries"] else 0, page["has_more"]


class Checkout:
    def __init__(self, folder: Path) -> None:
        self.repository = Repository.find(folder)
        self.name = self.repository.name()
        self.identity = self.repository.identity()
        self._tracker = Tracker(self.repository)
        self._has = cache(self.repository.has)

    def anchor(self, typed: str) -> Anchor:
        """`PATH[:LINES]` from the current folder or, if there is no such file, from the repository's root."""
        path, lines = split_lines_off(_AS_COPIED.sub(r":\1", typed.replace("\\", "/")))
        here, from_root = Path(path).expanduser(), self.repository.root / path
        place = self.repository.relative(from_root if from_root.exists() and not here.exists() else here) + lines
        return _ROOT if place == _ROOT.path else Anchor.parse(place)

    def pinned(self, anchor: Anchor) -> Ref:
        """A reference to code as the working tree has it. It has no commit if that code is not committed yet."""
        repository = self.repository
        if anchor == _ROOT:
            raise InvalidError("Every commit changes the whole repository. Anchor the entry to a file or a folder.")
        if not (repository.root / anchor.path).exists():
            raise NotFoundError(f"{anchor.path} does not exist.")
        now = working_lines(repository, anchor.path) or []
        if anchor.end is not None and anchor.end > len(now):
            raise InvalidError(f"{anchor.path} has only {len(now)} lines.")
        with suppress(GitError):
            head, then = repository.commit("HEAD"), anchor
            if anchor.start is not None and anchor.end is not None:
                hunks = compare(repository, now, committed_lines(repository, head, anchor.path))
                lines = follow(range(anchor.start - 1, anchor.end), hunks)
                then = Anchor(anchor.path, lines.start + 1, lines.stop) if lines else anchor
            drift = self._tracker.drift(then, head)
            if not drift.stale and drift.now == anchor:
                return Ref("file", str(then), self.name, at=head, repo_id=self.identity.repo_id)
        return Ref("file", str(anchor), self.name, repo_id=self.identity.repo_id)

    def refs(self, entry: Summary) -> list[Ref]:
        """The entry's file references that may be about this repository. A commit tells it under any name."""
        return [ref for ref in _files(entry) if ref.belongs_to(self.identity, self._has)]

    def lying_on(self, entry: Summary, anchor: Anchor, history: History) -> list[Ref]:
        return [ref for ref in self.refs(entry) if self._lies_on(ref, anchor, history)]

    def _lies_on(self, ref: Ref, anchor: Anchor, history: History) -> bool:
        written = Anchor.parse(ref.value)
        if anchor == _ROOT:
            return bool(ref.repo) or os.access(self.repository.root / written.path, os.F_OK)
        under_any_name = [replace(anchor, path=path) for path in history.paths]
        by_name = any(Anchor(written.path).overlaps(each) for each in under_any_name)
        if written.start is None:
            return by_name
        if ref.at:
            with suppress(GitError):
                now = self._tracker.locate(written, ref.at)
                return now.overlaps(anchor) if now else by_name and anchor.start is None
        return any(map(written.overlaps, under_any_name))

    def check(self, entry: Summary) -> list[Finding]:
        findings = []
        for ref in self.refs(entry):
            try:
                if ref.at:
                    drift = self._tracker.drift(anchor := Anchor.parse(ref.value), ref.at)
                    awaited = drift.stale and self.repository.is_yet_to_get(ref.at, anchor.path)
                    findings.append(Finding(ref, None if awaited else drift))
            except GitError as error:
                findings.append(Finding(ref, problem=str(error)))
        return findings

    def check_or_assume(self, entry: Summary) -> list[Finding]:
        """As `check`, but code whose commit is lost, or was never given, is taken to be where the reference says."""
        return [
            finding if finding.drift else Finding(finding.ref, Drift("changed", Anchor.parse(finding.ref.value)))
            for finding in self.check(entry) or map(Finding, self.refs(entry))
        ]

    def files_now(self, entry: Summary, findings: Sequence[Finding]) -> tuple[list[dict[str, Any]], bool]:
        """All its file references, anchored to the code as it is, and whether all that code is committed."""
        drifts = {finding.ref: finding.drift for finding in findings}
        refs, committed = [], True
        for ref in _files(entry):
            if (drift := drifts.get(ref)) and drift.now is None:
                ref = replace(ref, at=None)  # it still tells where the code was, and is no longer checked
            elif drift and drift.now and (pinned := self.pinned(drift.now)).at:
                ref = replace(ref, value=pinned.value, at=pinned.at)
            elif drift and drift.stale:
                committed = False
            refs.append(asdict(ref))
        return refs, committed


def _files(entry: Summary) -> list[Ref]:
    return [Ref(**ref) for ref in entry.get("anchors", entry["files"])]
