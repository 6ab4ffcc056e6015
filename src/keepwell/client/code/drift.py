"""What has become of anchored code since the commit at which it was anchored."""

import difflib
import os
import re
from dataclasses import dataclass
from typing import Literal

from keepwell.client.code.changes import Changes
from keepwell.client.code.files import Files
from keepwell.client.code.git import GitError, Repository
from keepwell.client.code.lines import Lines, follow, overlap
from keepwell.client.code.passages import AnchoredLines
from keepwell.client.code.syntax.tokens import Code
from keepwell.domain.code.anchors import Anchor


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
        self.files = Files(repository)
        self._changes: dict[str, Changes] = {}

    def drift(self, anchor: Anchor, at: str) -> Drift:
        if at not in self._changes:
            self._changes[at] = Changes(self._repository, self._repository.commit(at), self.files)
        changes = self._changes[at]
        files = list(self.files.listing(changes.commit, anchor.path))
        if anchor.start is None or anchor.end is None:
            if files:
                return _file(changes, anchor.path) if files == [anchor.path] else _folder(changes, anchor.path, files)
        elif files == [anchor.path] and anchor.start <= len(old := changes.before(anchor.path)):
            return _lines(changes, anchor, range(anchor.start - 1, min(anchor.end, len(old))))
        raise AnchorNotFoundError(f"{anchor} does not exist in commit {changes.commit[:12]}. Was it committed by then?")


def _file(changes: Changes, path: str) -> Drift:
    anchor = Anchor(path)
    if path not in changes.touched:
        return Drift("unchanged", anchor)
    old, successor = changes.files.committed(changes.commit, path), changes.successor(path)
    new = changes.files.working(successor) if successor else None
    if new is None:
        if moved := _in_another_file(changes, old, range(len(old.lines)), besides=None):
            return Drift("moved", moved)
        return Drift("gone", None, _diff(anchor, old.lines, None, []))
    if new.lines == old.lines or new.whole_digest == old.whole_digest:
        return Drift("unchanged" if successor == path else "moved", Anchor(new.path))
    return Drift("changed", Anchor(new.path), _diff(anchor, old.lines, Anchor(new.path), new.lines))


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


def _lines(changes: Changes, anchor: Anchor, lines: range) -> Drift:
    if anchor.path not in changes.touched:
        return Drift("unchanged", anchor)
    files, path = changes.files, changes.successor(anchor.path)
    old = files.committed(changes.commit, anchor.path)
    new = (path and files.working(path)) or Code(anchor.path, [])
    place, intact = _in_same_file(files, old, lines, new)
    if intact:
        return Drift("unchanged", anchor) if (path, place) == (anchor.path, lines) else moved_to(new.path, place)
    block, remains = old.lines[lines.start : lines.stop], new.lines[place.start : place.stop]
    # If an edited version stands in its place, the original turning up elsewhere is a copy.
    if not _alike(block, remains) and (moved := _in_another_file(changes, old, lines, besides=path)):
        return Drift("moved", moved)
    if any(remains):
        now = anchor_of(new.path, place)
        return Drift("changed", now, _diff(anchor, block, now, remains))
    return Drift("gone", None, _diff(anchor, block, None, []))


def _in_same_file(files: Files, old: Code, lines: range, new: Code) -> tuple[range, bool]:
    """Return where the lines, or what took their place, lie in the new version, and whether they mean the same."""
    hunks = files.hunks(old, new)
    place, span = follow(lines, hunks), old.span(lines)
    same_text = old.lines[lines.start : lines.stop] == new.lines[place.start : place.stop]
    if not span:
        return place, same_text or (bool(place) and not new.span(place))
    passage = AnchoredLines.of(old, span)
    # An identical passage that was there all along is not this one, moved.
    twins = [follow(old.lines_of(twin), hunks) for twin in passage.find(old) if twin != span]
    found = passage.find(new)

    def signs(candidate: range) -> tuple[bool, bool, int, int]:
        there = new.lines_of(candidate)
        is_twin = any(overlap(there, twin) for twin in twins)
        return (
            overlap(there, place),
            not is_twin,
            passage.neighbours_in(new, candidate),
            -abs(there.start - place.start),
        )

    best = max(found, key=signs, default=None)
    if best is not None:
        in_place, no_twin, neighbours, _ = signs(best)
        if (in_place and (same_text or no_twin or neighbours == 2)) or (not same_text and passage.has_all_copies(new)):
            there = place if in_place and same_text else new.lines_of(best)
            return there, not passage.changed_block(new, best)
    return place, same_text


def _in_another_file(changes: Changes, old: Code, lines: range, besides: str | None) -> Anchor | None:
    span = old.span(lines)
    if not span or not (passage := AnchoredLines.of(old, span)).word_length:
        return None
    files = changes.files
    for path, earlier in changes.written_files():
        new = files.working(path) if path != besides and passage.may_be_in(files.content(path)) else None
        if new and (found := list(map(new.lines_of, passage.find(new)))):
            before = files.committed(changes.commit, earlier) if earlier else Code(path, [])
            twins = [follow(before.lines_of(twin), files.hunks(before, new)) for twin in passage.find(before)]
            if len(found) > len(twins):
                return anchor_of(path, min(found, key=lambda place: any(overlap(place, twin) for twin in twins)))
    return None


def _alike(old: Lines, new: Lines) -> bool:
    old_words, new_words = (re.findall(rb"\w+|\S", b" ".join(lines))[:2000] for lines in (old, new))
    return difflib.SequenceMatcher(None, old_words, new_words).ratio() > 0.6


def anchor_of(path: str, lines: range) -> Anchor:
    return Anchor(path, lines.start + 1, lines.stop)


def moved_to(path: str, lines: range) -> Drift:
    return Drift("moved", anchor_of(path, lines))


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
