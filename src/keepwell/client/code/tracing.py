"""Following an anchor by its fingerprint, when its commit is unknown or was squashed away.

The way is to find some commit of this branch that has the same code. From there the `Tracker` follows it as usual.
"""

from contextlib import suppress
from dataclasses import replace
from functools import cache

from keepwell.client.code.changes import name_status
from keepwell.client.code.drift import Drift, Tracker, anchor_of, moved_to
from keepwell.client.code.fingerprints import NOTHING, Fingerprint, TrunkVersion, folder_digest
from keepwell.client.code.git import GitError, Repository
from keepwell.client.code.lines import follow
from keepwell.client.code.passages import CONTEXT, AnchoredLines
from keepwell.client.code.syntax.languages import language_of
from keepwell.client.code.syntax.tokens import Code
from keepwell.domain.code.anchors import Anchor

MAX_VERSIONS = 200  # This many of a file's latest versions are searched.
_DISTINCTIVE = 8  # A passage with fewer tokens is too common to be recognised in an unrelated file.
_LINKS = ("120000", "160000")  # These are the modes of symbolic links and submodules.


class Tracer:
    def __init__(self, repository: Repository, tracker: Tracker) -> None:
        self._repository, self._tracker, self._files = repository, tracker, tracker.files
        self.names = cache(self._names_of)

    def fingerprint(self, anchor: Anchor, commit: str | None = None) -> Fingerprint | None:
        """Take the fingerprint of code in a commit, or in the working tree. Blank lines have none."""
        base, path = self._repository.fork_point(commit), anchor.path
        if self._is_folder(path, commit):
            digest, former = self._folder_digest(path, commit), self._folder_digest(path, base) if base else NOTHING
            return Fingerprint("folder", digest, None if former == digest else TrunkVersion(former))
        code = self._code(path, commit)
        old = self._files.committed(base, path) if base else Code(path, [])
        if anchor.start is None or anchor.end is None:
            passage = AnchoredLines.of(code, range(len(code.tokens))) if code.tokens else None
            is_new = old.whole_digest != code.whole_digest
            return Fingerprint("file", code.whole_digest, TrunkVersion(old.whole_digest) if is_new else None, passage)
        lines = range(anchor.start - 1, anchor.end)
        if not (span := code.span(lines)):
            return None
        passage = AnchoredLines.of(code, span)
        return Fingerprint("lines", 0, self._former(old, code, lines, passage), passage)

    def _former(self, old: Code, code: Code, lines: range, passage: AnchoredLines) -> TrunkVersion | None:
        if (found := passage.best_in(old)) and not passage.changed_block(old, found):
            return None
        # What lay between the nearest lines that both versions have is what the new code replaces.
        hunks = self._files.hunks(code, old)
        was = follow(lines, hunks)
        for hunk in hunks:
            if hunk.old.start <= lines.stop and lines.start <= hunk.old.stop:
                was = range(min(was.start, hunk.new.start), max(was.stop, hunk.new.stop))
        span, size = old.span(was), len(old.tokens)
        start, stop = max(span.start - CONTEXT, 0), min(span.stop + CONTEXT, size)
        return TrunkVersion(
            old.digest(start, stop), stop - start, (span.start < CONTEXT) + 2 * (span.stop + CONTEXT > size)
        )

    def trace(self, anchor: Anchor, fingerprint: Fingerprint) -> Drift | None:
        """Return what became of the code, or None if neither the working tree nor the history has ever had it."""
        for named in (replace(anchor, path=path) for path in self.names(anchor.path)):
            if place := self.place(named, fingerprint, None):
                return Drift("unchanged" if place == anchor else "moved", place)
            for commit in self._versions(named.path):
                with suppress(GitError):  # A partial clone may lack this version.
                    if place := self.place(named, fingerprint, commit):
                        return self._tracker.drift(place, commit)
        return None

    def _names_of(self, path: str) -> list[str]:
        """Return a path and the names that this branch has since given its file, perhaps before the code arrived."""
        names = [path]
        options = ("-1", "--full-diff", "--name-status", "-z", "--format=", "--ignore-missing", "HEAD", "--")
        while not self._exists(names[-1]):
            last_change = name_status(self._repository.with_renames("log", *options, names[-1]))
            renamed = {old: new for letter, old, new in last_change if letter == "R" and new not in names}
            if names[-1] not in renamed:
                break
            names.append(renamed[names[-1]])
        return names

    def _as_named_now(self, anchor: Anchor) -> Anchor:
        return replace(anchor, path=self.names(anchor.path)[-1])

    def guess(self, anchor: Anchor, fingerprint: Fingerprint) -> Drift | None:
        """Return what became of code that `trace` did not find, or None if it seems not to have arrived."""
        anchor = self._as_named_now(anchor)
        if self.is_awaited(anchor, fingerprint) and self._exists(anchor.path):
            return None
        code, passage = self._code(anchor.path, None), fingerprint.passage
        remains = (passage.best_in(code) or passage.remains_in(code)) if passage and anchor.start else None
        if remains and passage and self._resembles(code, remains, passage):
            return Drift("changed", anchor_of(anchor.path, code.lines_of(remains)))
        if anchor.start is None and self._exists(anchor.path):
            return Drift("changed", anchor)
        if moved := self._elsewhere(anchor, fingerprint):
            return moved
        if remains:
            return Drift("changed", anchor_of(anchor.path, code.lines_of(remains)))
        is_new_file = fingerprint.former is not None and fingerprint.former.digest == NOTHING
        return None if is_new_file and not self._exists(anchor.path) else Drift("gone", None)

    def is_awaited(self, anchor: Anchor, fingerprint: Fingerprint) -> bool:
        """Tell whether the working tree still has what the anchored code was written to replace."""
        if (former := fingerprint.former) is None:
            return False
        anchor = self._as_named_now(anchor)
        if fingerprint.kind == "folder":
            return self._folder_digest(anchor.path, None) == former.digest
        code = self._code(anchor.path, None)
        if fingerprint.kind == "file" or not former.length:
            return code.whole_digest == former.digest
        last = len(code.tokens) - former.length
        places = [start for start, digest in enumerate(code.digests(former.length)) if digest == former.digest]
        if any((start == 0 or not former.ends & 1) and (start == last or not former.ends & 2) for start in places):
            return True
        # Others add to the start or the end of a file too, so only code that resembles the anchor's counts there.
        passage = fingerprint.passage
        remains = passage and passage.remains_in(code)
        return bool(places) and not (passage and remains and self._resembles(code, remains, passage))

    @staticmethod
    def _resembles(code: Code, span: range, passage: AnchoredLines) -> bool:
        other = AnchoredLines.of(code, span)
        return passage.head == other.head or passage.tail == other.tail or passage.word == other.word

    def place(self, anchor: Anchor, fingerprint: Fingerprint, commit: str | None) -> Anchor | None:
        """Return where a commit, or the working tree, has the very code under the anchor's path."""
        if fingerprint.kind == "folder":
            return anchor if self._folder_digest(anchor.path, commit) == fingerprint.digest else None
        code, passage = self._code(anchor.path, commit), fingerprint.passage
        if fingerprint.kind == "file" or passage is None:
            exists = self._files.listing(commit, anchor.path) if commit else self._exists(anchor.path)
            return anchor if exists and code.whole_digest == fingerprint.digest else None
        # Among copies that have the same neighbours, the one that is still on the anchor's lines comes first.
        written = code.span(range((anchor.start or 1) - 1, anchor.end or 0))
        span = passage.best_in(code, near=written.start)
        if span is None or passage.changed_block(code, span):
            return None
        return anchor if span == written else anchor_of(anchor.path, code.lines_of(span))

    def _elsewhere(self, anchor: Anchor, fingerprint: Fingerprint) -> Drift | None:
        passage, language = fingerprint.passage, language_of(anchor.path)
        if passage is None or passage.length < _DISTINCTIVE or not passage.word_length:
            return None
        for path in self._files.paths:
            if path != anchor.path and language_of(path) == language and passage.may_be_in(self._files.content(path)):
                code = self._code(path, None)
                if fingerprint.kind == "file" and code.whole_digest == fingerprint.digest:
                    return Drift("moved", Anchor(path))
                if span := passage.best_in(code):
                    return moved_to(path, code.lines_of(span))
        return None

    def _versions(self, path: str) -> list[str]:
        options = (f"--max-count={MAX_VERSIONS}", "--full-history", "--ignore-missing")
        return self._repository.text("rev-list", *options, "HEAD", "--", path).split()

    def _code(self, path: str, commit: str | None) -> Code:
        return (self._files.committed(commit, path) if commit else self._files.working(path)) or Code(path, [])

    def _exists(self, path: str) -> bool:
        return self._files.working(path) is not None or (self._repository.root / path).is_dir()

    def _is_folder(self, path: str, commit: str | None) -> bool:
        return path not in self._files.listing(commit, path) if commit else self._files.working(path) is None

    def _folder_digest(self, folder: str, commit: str | None) -> int:
        if commit:
            listing = self._files.listing(commit, folder).items()
            return folder_digest(
                {path: id for path, (mode, id) in listing if mode not in _LINKS and path.isprintable()}
            )
        inside = (path for path in self._files.paths if path.startswith(f"{folder}/"))
        root = self._repository.root
        return folder_digest(self._files.working_ids(path for path in inside if not (root / path).is_symlink()))
