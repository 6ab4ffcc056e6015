"""How the lines of one version of a file correspond to those of another. Ranges here count from 0."""

import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from keepwell.client.code.git import Repository

_HUNK = re.compile(rb"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)

Lines = list[bytes]


@dataclass(frozen=True, slots=True)
class Hunk:
    old: range
    new: range


def split_lines(content: bytes) -> Lines:
    """Return the lines without their ends and trailing spaces, which checkouts and editors change on their own."""
    return [line.rstrip() for line in content.removesuffix(b"\n").split(b"\n")] if content else []


def committed_lines(repository: Repository, commit: str, path: str) -> Lines:
    return split_lines(repository.run("cat-file", "blob", f"{commit}:{path}"))


def working_lines(repository: Repository, path: str) -> Lines | None:
    file = repository.root / path
    # A symbolic link must not bring a file from outside the repository into a diff.
    if not file.parent.resolve().is_relative_to(repository.root.resolve()):
        return None
    if file.is_symlink():
        return [bytes(file.readlink())]
    return split_lines(file.read_bytes()) if file.is_file() else None


def compare(repository: Repository, old: Lines, new: Lines) -> list[Hunk]:
    """Return where two versions differ. Git compares them, as difflib takes quadratic time and aligns less well."""
    if old == new:
        return []
    with tempfile.TemporaryDirectory() as folder:
        files = {Path(folder, "old"): old, Path(folder, "new"): new}
        for file, lines in files.items():
            file.write_bytes(b"".join(line + b"\n" for line in lines))
        options = ("--no-index", "--no-ext-diff", "--no-textconv", "--no-color", "--text", "--histogram")
        spacing = ("--unified=0", "--inter-hunk-context=0")
        patch = repository.run("diff", *options, *spacing, "--", *map(str, files), succeeds_with=(0, 1))
    return [Hunk(_range(hunk[1], hunk[2]), _range(hunk[3], hunk[4])) for hunk in _HUNK.finditer(patch)]


def follow(lines: range, hunks: list[Hunk]) -> range:
    """Return where the lines, or what took their place, lie afterwards. It is empty if they were only removed."""
    start, stop = lines.start, lines.stop
    for hunk in hunks:
        if hunk.old.stop <= lines.start:
            start = lines.start + hunk.new.stop - hunk.old.stop
        elif hunk.old.start <= lines.start:
            # Where a run of lines was edited one for one, each keeps its place in the run.
            start = hunk.new.start + (lines.start - hunk.old.start if len(hunk.old) == len(hunk.new) else 0)
        if hunk.old.start < lines.stop:
            in_step = hunk.old.stop <= lines.stop or len(hunk.old) == len(hunk.new)
            stop = hunk.new.stop + (lines.stop - hunk.old.stop if in_step else 0)
    return range(start, stop)


def overlap(one: range, other: range) -> bool:
    return max(one.start, other.start) < min(one.stop, other.stop)


def occurrences(block: Lines, lines: Lines) -> list[range]:
    starts = (index for index, line in enumerate(lines) if line == block[0])
    return [range(start, start + len(block)) for start in starts if lines[start : start + len(block)] == block]


def _range(first: bytes, count: bytes | None) -> range:
    length = 1 if count is None else int(count)
    # An empty side names the line before it.
    start = int(first) - 1 if length else int(first)
    return range(start, start + length)
