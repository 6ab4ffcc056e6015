"""File references against a checkout: making them, finding them on some code, and checking them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from keepwell.client.api import Api
from keepwell.client.code.drift import Drift, Tracker, anchor_of
from keepwell.client.code.fingerprints import Fingerprint
from keepwell.client.code.git import GitError, Repository, ShallowCloneError
from keepwell.client.code.history import History
from keepwell.client.code.lines import follow, working_lines
from keepwell.client.code.syntax.tokens import Code
from keepwell.client.code.tracing import Tracer
from keepwell.domain.code.anchors import Anchor, split_lines_off
from keepwell.domain.code.refs import GONE, Ref
from keepwell.domain.errors import InvalidError, KeepwellError, NotFoundError

if TYPE_CHECKING:
    from keepwell.dialects.native.code import AnchoredShape
    from keepwell.dialects.native.shapes import RefShape


_ROOT = Anchor(".")
_AS_COPIED = re.compile(r"(?:#L|:)(\d+(?:-L?\d+)?)(?::\d+)?:?$")  # A forge writes #L3-L5, and a compiler :3:7.


@dataclass(frozen=True, slots=True)
class Finding:
    """What became of one file reference. With neither a drift nor a problem, its code has yet to reach this branch."""

    ref: Ref
    drift: Drift | None = None
    problem: str | None = None

    @property
    def stale(self) -> bool:
        return self.drift is not None and self.drift.stale


class AnchoredEntry(NamedTuple):
    id: int
    files: Sequence[Ref]
    imported_from: str | None = None

    @classmethod
    def of(cls, id: int, files: Iterable[RefShape], imported_from: str | None = None) -> AnchoredEntry:
        return cls(id, [Ref(**ref) for ref in files], imported_from)

    def came_from(self, ref: Ref) -> bool:
        """Tell whether the reference names the file that the entry was imported from, which is no anchor."""
        return ref.value == self.imported_from and not ref.is_watched


def anchored_entries(api: Api) -> Iterator[tuple[AnchoredEntry, AnchoredShape]]:
    """Yield each entry that has a file reference, and all that the server says of it."""
    after, more = 0, True
    while more:
        page = api.list_anchored(after)
        for each in page["entries"]:
            yield AnchoredEntry.of(each["id"], each["anchors"], each["imported_from"]), each
        after, more = page["entries"][-1]["id"] if page["entries"] else 0, page["has_more"]


class Checkout:
    """A working tree. Code in a submodule belongs to the submodule's repository, and its own `Checkout` handles it."""

    def __init__(self, folder: Path, *, nested: bool = False) -> None:
        self.repository = Repository(folder, nested=True) if nested else Repository.find(folder)
        self._nested = nested
        self.identity = self.repository.identity()
        self.name = self.identity.name or ""
        self._tracker = Tracker(self.repository)
        self._tracer = Tracer(self.repository, self._tracker)
        self.files = self._tracker.files
        self._has = cache(self.repository.has)

    @cached_property
    def _submodules(self) -> dict[str, Checkout]:
        return {path: Checkout(self.repository.root / path, nested=True) for path in self.repository.submodules()}

    def with_submodules(self) -> list[Checkout]:
        return [self, *(each for inner in self._submodules.values() for each in inner.with_submodules())]

    def anchor(self, typed: str) -> Anchor:
        """Read `PATH[:LINES]` from the current folder or, if there is no such file, from the repository's root."""
        path, lines = split_lines_off(_AS_COPIED.sub(r":\1", typed.replace("\\", "/")))
        here, from_root = Path(path).expanduser(), self.repository.root / path
        place = self.repository.relative(from_root if from_root.exists() and not here.exists() else here) + lines
        return _ROOT if place == _ROOT.path else Anchor.parse(place)

    def owner(self, anchor: Anchor) -> tuple[Checkout, Anchor]:
        """Return the checkout whose repository holds this code, and the anchor from that one's root."""
        for folder, inner in self._submodules.items():
            if anchor.path.startswith(f"{folder}/"):
                return inner.owner(replace(anchor, path=anchor.path.removeprefix(f"{folder}/")))
        return self, anchor

    def pinned(self, anchor: Anchor) -> Ref:
        """Return a reference to code as the working tree has it. Code that is not committed gets no commit."""
        if anchor == _ROOT:
            raise InvalidError("Every commit changes the whole repository. Anchor the entry to a file or a folder.")
        if not (self.repository.root / anchor.path).exists():
            raise NotFoundError(f"{anchor.path} does not exist.")
        owner, anchor = self.owner(anchor)
        if anchor.end is not None:
            on_disk = Code(anchor.path, working_lines(owner.repository, anchor.path) or [])
            if anchor.end > len(on_disk.lines):
                raise InvalidError(f"{anchor.path} has only {len(on_disk.lines)} lines.")
            anchor = owner._renumbered(anchor, on_disk, owner.files.working(anchor.path) or on_disk)
        return owner._pinned(anchor)

    def _pinned(self, anchor: Anchor) -> Ref:
        with suppress(GitError):
            head, then = self.repository.commit("HEAD"), anchor
            if code := self.files.working(anchor.path):
                then = self._renumbered(anchor, code, self.files.committed(head, anchor.path))
            drift = self._tracker.drift(then, head)
            if not drift.stale and drift.now == anchor:
                return self._ref(then, head)
        return self._ref(anchor, None)

    def pinned_at(self, anchor: Anchor, commit: str) -> Ref:
        """Return a reference to code as a commit has it, or raise `GitError` if the commit has no such code."""
        self._tracker.drift(anchor, commit)
        return self._ref(anchor, self.repository.commit(commit))

    def _renumbered(self, anchor: Anchor, code: Code, other: Code) -> Anchor:
        if anchor.start is None or anchor.end is None:
            return anchor
        lines = follow(range(anchor.start - 1, anchor.end), self.files.hunks(code, other))
        return anchor_of(anchor.path, lines) if lines else anchor

    def _ref(self, anchor: Anchor, commit: str | None) -> Ref:
        fingerprint = self._tracer.fingerprint(anchor, commit)
        written = str(fingerprint) if fingerprint else None
        return Ref("file", str(anchor), self.name, at=commit, repo_id=self.identity.repo_id, fingerprint=written)

    def refs(self, entry: AnchoredEntry) -> list[Ref]:
        """Return the entry's file references that are about this repository."""
        # A reference that names no repository is the outer one's, and not every submodule's as well.
        named = (ref for ref in entry.files if ref.repo or ref.repo_id or not self._nested)
        return [ref for ref in named if ref.belongs_to(self.identity, self._has) or self._got_code_of(ref)]

    def _got_code_of(self, ref: Ref) -> bool:
        """Tell whether this repository has the reference's code, where names and remotes leave the repository open.

        Two forks both have the code from before they parted, so only code that came later counts for them.
        """
        fingerprint, theirs = Fingerprint.parse(ref.fingerprint), ref.repository
        if not fingerprint or theirs.compare(self.identity) != "unsure":
            return False
        with suppress(GitError):
            is_telling = fingerprint.former is not None or theirs.root != self.identity.root
            return is_telling and self._tracer.trace(Anchor.parse(ref.value), fingerprint) is not None
        return False

    def lying_on(self, entry: AnchoredEntry, anchor: Anchor, history: History) -> list[Ref]:
        return [ref for ref in self.refs(entry) if self._lies_on(ref, anchor, history)]

    def _lies_on(self, ref: Ref, anchor: Anchor, history: History) -> bool:
        written = Anchor.parse(ref.value)
        if anchor == _ROOT:
            return bool(ref.repo) or os.access(self.repository.root / written.path, os.F_OK)
        under_any_name = [replace(anchor, path=path) for path in history.paths]
        by_name = any(Anchor(written.path).overlaps(each) for each in under_any_name)
        if written.start is None:
            return by_name
        if ref.is_watched:
            with suppress(GitError):
                drift = self._drift(ref)
                return drift.now.overlaps(anchor) if drift and drift.now else by_name and anchor.start is None
        return any(map(written.overlaps, under_any_name))

    def check(self, entry: AnchoredEntry) -> list[Finding]:
        findings = []
        for ref in self.refs(entry):
            try:
                if ref.is_watched:
                    findings.append(Finding(ref, self._drift(ref)))
            except GitError as error:
                findings.append(Finding(ref, problem=str(error)))
        return findings

    def _drift(self, ref: Ref) -> Drift | None:
        """Return what became of a watched reference's code, or None if the code has yet to reach this branch."""
        anchor, fingerprint = Anchor.parse(ref.value), Fingerprint.parse(ref.fingerprint)
        owner, inner = self.owner(anchor)
        if owner is not self:
            drift = owner._drift(replace(ref, value=str(inner), at=self._commit_within(owner, ref.at)))
            folder = anchor.path.removesuffix(inner.path)
            return drift and replace(drift, now=drift.now and replace(drift.now, path=folder + drift.now.path))
        if fingerprint and not (ref.at and self._has(ref.at)):
            return self._tracer.trace(anchor, fingerprint) or self._guess(anchor, fingerprint)
        if not ref.at:
            raise GitError("Its fingerprint is from a newer Keepwell. Upgrade this one.")
        drift = self._tracker.drift(anchor, ref.at)
        if not drift.stale or self.repository.is_in_branch(ref.at):
            return drift
        # The commit is on another branch, or it was rebased or squashed into this one.
        if self.repository.is_yet_to_get(ref.at, anchor.path):
            return None
        fingerprint = fingerprint or self._tracer.fingerprint(anchor, ref.at)
        awaited = fingerprint and self._tracer.is_awaited(anchor, fingerprint)
        return self._tracer.trace(anchor, fingerprint) if fingerprint and awaited else drift

    def effect_on(
        self, ref: Ref, base: str, changed: Mapping[str, Sequence[range]]
    ) -> Literal["touched", "stale"] | None:
        """Tell what the change from `base` to the working tree does to some code, given its lines in each old file."""
        written, fingerprint = Anchor.parse(ref.value), Fingerprint.parse(ref.fingerprint)
        with suppress(GitError):
            names = [written.path] if written.path in changed else self._tracer.names(written.path)
            for anchor in (replace(written, path=name) for name in names):
                if anchor.path not in changed and not any(path.startswith(f"{anchor.path}/") for path in changed):
                    continue
                intact = self._tracer.place(anchor, fingerprint, base) if fingerprint else None
                if (place := intact or anchor).start and place.end:
                    edited = (each.start < place.end and place.start - 1 < each.stop for each in changed[place.path])
                    if not any(edited):
                        return None
                if fingerprint:
                    return "stale" if intact and self._tracker.drift(intact, base).stale else "touched"
                return "stale" if ref.is_watched and (drift := self._drift(ref)) and drift.stale else "touched"
        return None

    def _guess(self, anchor: Anchor, fingerprint: Fingerprint) -> Drift | None:
        drift = self._tracer.guess(anchor, fingerprint)
        if drift is None and self.repository.is_shallow():  # The code may have come and gone in the missing history.
            raise ShallowCloneError("the history of this code")
        return drift

    def _commit_within(self, inner: Checkout, commit: str | None) -> str | None:
        """Return the commit that a submodule had in a commit of this repository."""
        if not (commit and self._has(commit)):
            return commit
        path = inner.repository.root.relative_to(self.repository.root).as_posix()
        return self.files.listing(commit, path).get(path, ("", commit))[1]

    def check_or_assume(self, entry: AnchoredEntry) -> list[Finding]:
        """Check as `check` does, but take code that cannot be followed to be where its reference says, if anywhere."""
        checked = {finding.ref: finding for finding in self.check(entry) if finding.drift}
        return [
            checked.get(ref) or Finding(ref, self._assumed(ref)) for ref in self.refs(entry) if not entry.came_from(ref)
        ]

    def _assumed(self, ref: Ref) -> Drift | None:
        anchor = Anchor.parse(ref.value)
        try:
            self.pinned(anchor)
        except KeepwellError:
            return Drift("gone", None)
        return Drift("changed", anchor)

    @cached_property
    def _unmerged(self) -> list[Anchor]:
        """These are the files in which the working tree differs from the default branch."""
        if (default := self.repository.default_branch()) is None:
            return [_ROOT]
        differing = self.repository.fields("diff", "--name-only", "--no-renames", "-z", default, "--")
        return [Anchor(path) for path in (*differing, *self.repository.untracked())]

    def is_on_default_branch(self, findings: Sequence[Finding]) -> bool:
        """Tell whether all the files that these findings are about are here just as the default branch has them."""
        places = [Anchor.parse(each.ref.value) for each in findings]
        places += [each.drift.now for each in findings if each.drift and each.drift.now]
        return not any(
            file == _ROOT or Anchor(place.path).overlaps(file) for place in places for file in self._unmerged
        )

    def files_now(self, entry: AnchoredEntry, findings: Sequence[Finding]) -> list[Ref]:
        """Return all the entry's file references, anchored to the code as it is."""
        drifts = {finding.ref: finding.drift for finding in findings}
        refs = []
        for ref in entry.files:
            if (drift := drifts.get(ref)) and drift.now is None:
                ref = replace(ref, at=self.repository.head(), fingerprint=GONE)
            elif drift and drift.now:
                owner, anchor = self.owner(drift.now)
                pinned = owner._pinned(anchor)
                if pinned.at or drift.stale:
                    ref = replace(pinned, repo=ref.repo if owner is self else pinned.repo, title=ref.title)
            refs.append(ref)
        return refs
