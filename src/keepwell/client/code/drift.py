"""What has become of anchored code since the commit at which it was anchored."""

import difflib
import os
import re
from dataclasses import dataclass
from typing import Literal

from keepwell.client.code.changes import Changes
from keepwell.client.code.git import GitError, Repository
from keepwell.client.code.lines import Hunk, Lines, compare, follow, occurrences
from keepwell.domain.anchors import Anchor


class AnchorNotFoundError(GitError):
    """The reference names a file or lines that its own commit does not have."""


@dataclass(frozen=True, slots=True)
class Drift:
    state: Literal["unchanged", "moved", "changed", "gone"]
    now: Anchor | None
    """Where the code, or what took its place, lies in the working tree."""
    diff: str = ""

    @property
    def stale(self) -> bool:
        return self.state in ("changed", "gone")


class Tracker:
    """Follows anchors into the working tree. It remembers what it has read, so make one for each run."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._changes: dict[str, Changes] = {}

    def drift(self, anchor: Anchor, at: str) -> Drift:
        if at not in self._changes:
            self._changes[at] = Changes(self._repository, self._repository.commit(at))
        changes = self._changes[at]
        files = self._repository.fields("ls-tree", "-r", "-z", "--name-only", changes.commit, "--", anchor.path)
        if anchor.start is None or anchor.end is None:
            if files:
                return _file(changes, anchor.path) if files == [anchor.path] else _folder(changes, anchor.path, files)
        elif files == [anchor.path] and anchor.start <= len(old := changes.before(anchor.path)):
            return _lines(changes, anchor, old, range(anchor.start - 1, min(anchor.end, len(old))))
        raise AnchorNotFoundError(f"{anchor} does not exist in commit {changes.commit[:12]}. Was it committed by then?")

    def locate(self, anchor: Anchor, at: str | None) -> Anchor | None:
        """Where an anchor lies now, or None if its code is gone. With no commit to go by, it is taken as written."""
        return self.drift(anchor, at).now if at else anchor


def _file(changes: Changes, path: str) -> Drift:
    anchor = Anchor(path)
    if path not in changes.touched:
        return Drift("unchanged", anchor)
    old, successor = changes.before(path), changes.successor(path)
    if successor is None:
        if moved := _in_another_file(changes, old, besides=None):
            return Drift("moved", moved)
        return Drift("gone", None, _diff(anchor, old, None, []))
    new = changes.now(successor) or []
    if new == old:
        return Drift("unchanged" if successor == path else "moved", Anchor(successor))
    return Drift("changed", Anchor(successor), _diff(anchor, old, Anchor(successor), new))


def _folder(changes: Changes, folder: str, files: list[str]) -> Drift:
    drifts = [_file(changes, path) for path in files]
    places = [drift.now.path for drift in drifts if drift.now]
    if not any(place.startswith(f"{folder}/") for place in places):
        # Each file's place, less the part that was below the folder, tells where the folder went.
        homes = [
            drift.now.path.rsplit("/", path.count("/") - folder.count("/"))[0]
            for path, drift in zip(files, drifts, strict=True)
            if drift.now
        ]
        home = max(homes, key=homes.count, default=None)
    else:
        home = folder
    added = sorted(path for path in changes.added - set(places) if path.startswith(f"{folder}/"))
    diff = "".join(drift.diff for drift in drifts)
    diff += "".join(_diff(None, [], Anchor(path), changes.now(path) or []) for path in added)
    if home is None and not added:
        return Drift("gone", None, diff)
    if diff:
        return Drift("changed", Anchor(home or folder), diff)
    return Drift("unchanged" if places == files else "moved", Anchor(home or folder))


def _lines(changes: Changes, anchor: Anchor, old: Lines, span: range) -> Drift:
    if anchor.path not in changes.touched:
        return Drift("unchanged", anchor)
    block = old[span.start : span.stop]
    path = changes.successor(anchor.path)
    new = (changes.now(path) or []) if path else []
    hunks = compare(changes.repository, old, new)
    place = follow(span, hunks)
    remains = new[place.start : place.stop]
    if path and (found := place if remains == block else _in_same_file(block, span, old, new, hunks)):
        if path == anchor.path and found == span:
            return Drift("unchanged", anchor)
        return Drift("moved", _anchor(path, found))
    # If an edited version stands in its place, the original turning up elsewhere is a copy.
    if not _alike(block, remains) and (moved := _in_another_file(changes, block, besides=path)):
        return Drift("moved", moved)
    if path and any(remains):
        return Drift("changed", _anchor(path, place), _diff(anchor, block, _anchor(path, place), remains))
    return Drift("gone", None, _diff(anchor, block, None, []))


def _in_same_file(block: Lines, span: range, old: Lines, new: Lines, hunks: list[Hunk]) -> range | None:
    """An identical passage that was there all along is not this one, moved."""
    twins = [follow(twin, hunks) for twin in occurrences(block, old) if twin != span]
    found = occurrences(block, new)
    if len(found) <= len(twins):
        return None
    return min((place for place in found if place not in twins), key=lambda place: abs(place.start - span.start))


def _in_another_file(changes: Changes, block: Lines, besides: str | None) -> Anchor | None:
    # Blank lines at its edges seldom travel with a passage.
    core = b"\n".join(block).strip(b"\n").split(b"\n")
    if not re.search(rb"[\w\x80-\xff]", b"".join(core)):
        return None
    for path, earlier in changes.written_files():
        lines = changes.now(path) or []
        if path != besides and occurrences(core, lines):
            old = changes.before(earlier) if earlier else []
            if place := _in_same_file(core, range(0), old, lines, compare(changes.repository, old, lines)):
                return _anchor(path, place)
    return None


def _alike(old: Lines, new: Lines) -> bool:
    old_words, new_words = (re.findall(rb"\w+|\S", b" ".join(lines))[:2000] for lines in (old, new))
    return difflib.SequenceMatcher(None, old_words, new_words).ratio() > 0.6


def _anchor(path: str, lines: range) -> Anchor:
    return Anchor(path, lines.start + 1, lines.stop)


def _diff(before: Anchor | None, old: Lines, after: Anchor | None, new: Lines) -> str:
    names = [os.fsencode(side.path).decode(errors="replace") if side else "/dev/null" for side in (before, after)]
    header = f"--- {names[0]}\n+++ {names[1]}\n"
    if any(b"\0" in line for line in (*old, *new)):
        return f"{header}The binary file differs.\n"
    offsets = {sign: (side.start or 1) - 1 if side else 0 for sign, side in (("-", before), ("+", after))}

    def renumber(line: str) -> str:
        if not line.startswith("@@"):
            return line
        return re.sub(r"([-+])(\d+)", lambda side: f"{side[1]}{int(side[2]) + offsets[side[1]]}", line)

    old_text, new_text = ([line.decode(errors="replace") + "\n" for line in lines] for lines in (old, new))
    return header + "".join(map(renumber, list(difflib.unified_diff(old_text, new_text))[2:]))
