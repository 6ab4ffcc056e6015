"""Reading git's patches: which lines a change edits or removes, and which commits wrote those lines."""

import codecs
import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from keepwell.client.code.git import Repository

MAX_COMMITS = 300  # of the changed files, that are searched for the lines
_PATCH = ("-U0", "--no-color", "--no-ext-diff", "--no-textconv", "--src-prefix=a/", "--dst-prefix=b/")
_PATH = re.compile(rb'^(?:(?:---|\+\+\+) (?="?[ab]/)|rename (?:from|to) )(.*?)\t?$', re.MULTILINE)
_HUNK = re.compile(rb"^@@ -(\d+)(?:,(\d+))? ", re.MULTILINE)
_TELLING = 10  # A line with fewer letters and digits, such as a brace, stands in too many commits.
_NO_WORD = bytes(byte for byte in range(128) if not chr(byte).isalnum() and byte != ord("\n"))


class FilePatch(NamedTuple):
    old_path: str
    text: bytes

    @property
    def old_lines(self) -> list[range]:
        """Return the lines that the patch edits or removes. An empty range is a place where it adds some."""
        sizes = ((int(start), int(size or 1)) for start, size in _HUNK.findall(self.text))
        return [range(start - bool(size), start - bool(size) + size) for start, size in sizes]

    def words(self, sign: bytes) -> set[bytes]:
        """Return the added or the removed lines as their letters and digits, which a formatter leaves alone."""
        lines = b"\n".join(re.findall(rb"\n" + re.escape(sign) + rb"(.*)", self.text))
        return {line for line in lines.translate(None, _NO_WORD).split(b"\n") if len(line) >= _TELLING}


def _files_in(patch: bytes) -> Iterator[FilePatch]:
    for section in (b"\n" + patch).split(b"\ndiff --git ")[1:]:
        header, found, hunks = section.partition(b"\n@@ ")
        if named := _PATH.search(header):
            path = codecs.escape_decode(named[1][1:-1])[0] if named[1].startswith(b'"') else named[1]
            yield FilePatch(os.fsdecode(path if named[0].startswith(b"rename") else path[2:]), found + hunks)


def changes_since(repository: Repository, commit: str) -> dict[str, FilePatch]:
    """Return how the working tree differs from a commit in more than spacing. A new file is listed by its own path."""
    patch = repository.run("diff", *_PATCH, "-M", "--ignore-all-space", "--ignore-blank-lines", commit, "--")
    return {each.old_path: each for each in _files_in(patch) if each.text}


def writers(repository: Repository, commit: str, changes: Mapping[str, FilePatch]) -> dict[str, Counter[str]]:
    """Return the commits that last wrote the edited and removed lines, each with its number of lines in each file.

    A line is known by its words, so one reading of the history serves all files. `git blame` takes one for each.
    """
    wanted = {path: words for path, patch in changes.items() if (words := patch.words(b"-")) and path.isprintable()}
    root = f"log.showRoot={not repository.is_shallow()}"  # The oldest commit of a shallow clone seems to write all.
    log = "-c", root, "log", *_PATCH, "--no-renames", "--no-merges", f"-{MAX_COMMITS}", "--format=%x00%H", "--stdin"
    found: dict[str, Counter[str]] = {}
    for each in repository.run(*log, stdin="\n".join([commit, "--", *wanted, ""])).split(b"\n\0") if wanted else ():
        id, _, patch = each.lstrip(b"\0").partition(b"\n")
        for file in (file for file in _files_in(patch) if wanted.get(file.old_path)):
            if written := (file.words(b"+") & wanted[file.old_path]) - file.words(b"-"):
                wanted[file.old_path] -= written
                found.setdefault(id.decode(), Counter())[file.old_path] = len(written)
    return found
