"""Turning an exchange or a commit into what leaves this machine: nothing secret or private, and code as hashes."""

import base64
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property, lru_cache
from itertools import groupby
from pathlib import Path

from keepwell.assistants.transcripts.edits import Edit
from keepwell.assistants.transcripts.exchanges import Exchange, key_of
from keepwell.client.api import NewEdit, NewRecord
from keepwell.client.capture import authorship
from keepwell.client.capture.branches import Branches
from keepwell.client.capture.commits import Commit
from keepwell.client.capture.sources import WorkingTrees
from keepwell.client.code.anchoring import Checkout
from keepwell.client.code.git import Repository
from keepwell.client.code.lines import working_lines
from keepwell.domain.code.anchors import Anchor
from keepwell.domain.code.refs import Ref
from keepwell.domain.errors import KeepwellError
from keepwell.domain.history import MAX_FILES, MAX_TEXT_LENGTH, without_recalled
from keepwell.domain.private_text import ends_of, without_private
from keepwell.domain.proposals import proposals_in
from keepwell.domain.secrets import redacted

MAX_EDIT_BYTES = 3_000_000  # of all the hashes of one exchange
_MAX_ANCHORS = 3
_FILES_IN_MEMORY = 16
_LABELS_IN_MEMORY = 4_096
_ASSISTANTS_TREE = re.compile(r"^\.claude/worktrees/[^/]+/")
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def record_key(exchange: Exchange) -> str:
    return key_of(exchange.client, exchange.key)


def _kept(text: str) -> str:
    """Secrets are found before the last cut, since a cut could go through one."""
    public = without_recalled(ends_of(without_private(text), 2 * MAX_TEXT_LENGTH))
    return ends_of(redacted(_UNSTORABLE.sub("\ufffd", public)), MAX_TEXT_LENGTH)


def _label(text: str | None) -> str | None:
    return _kept_label(str(text)) if text else None


@lru_cache(_LABELS_IN_MEMORY)
def _kept_label(text: str) -> str:
    """The same paths and names come again and again."""
    return _kept(text)[:200]


def _slashed(path: str) -> str:
    return path.replace("\\", "/") if re.match(r"[A-Za-z]:\\|[^/]*\\", path) else path


class Recorder:
    def __init__(self, repository: Repository | None, where: WorkingTrees, *, with_edits: bool = True) -> None:
        self._repository, self._where, self._name = repository, where, repository.name()[:200] if repository else None
        self._branches = cache(lambda root: Branches(Repository(root)))
        self._with_edits, self._path = with_edits, cache(self._inner_path)
        self._code = lru_cache(_FILES_IN_MEMORY)(lambda path: code_of(self._checkout.repository, path))

    def of_commit(self, commit: Commit, *, pushed: bool) -> NewRecord | None:
        return (
            {
                "kind": "commit",
                "key": key_of(commit.email, commit.at, commit.message),  # a rebase changes none of these
                "at": commit.at,
                "answer": message,
                "files": [_label(path) for path in commit.files[:MAX_FILES]],
                "repo": self._name,
                "commit": commit.id,
                "author": _label(commit.author),
                "pushed": pushed,
            }
            if (message := _kept(commit.message))
            else None
        )

    def of_exchange(self, exchange: Exchange, started_in: str | None) -> NewRecord | None:
        """Return None if nothing is left. A prompt that is private as a whole takes its answer and its edits along."""
        prompt, at = _kept(exchange.prompt), exchange.at or 0
        made = exchange.edits if self._with_edits else []
        edits = [(path, edit) for edit in made if (path := self._path(edit.path, exchange.cwd, started_in))]
        if not (prompt if exchange.prompt else edits or exchange.taken_back):
            return None
        prompt = prompt and ends_of("\n\n".join([prompt, *filter(None, map(_kept, exchange.replies))]), MAX_TEXT_LENGTH)
        answer, hashed = _kept(exchange.answer) if prompt else "", list(_hashed(edits))
        return {
            "kind": "exchange",
            "key": record_key(exchange),
            "at": at,
            "prompt": prompt,
            "answer": answer,
            "files": list(dict.fromkeys(path for path, _ in edits))[:MAX_FILES],
            "repo": self._name,
            "branch": _label(exchange.branch or self._branch(exchange.cwd or started_in, at)),
            "client": exchange.client,
            "conversation": _UNSTORABLE.sub("", str(exchange.conversation))[:200],
            "edits": hashed,
            "conclusion_length": min(len(_kept(exchange.conclusion)), len(answer)) if exchange.answers[1:] else None,
            "taken_back": exchange.taken_back,
            "refs": self._anchors(hashed) if self._repository and hashed and proposals_in(prompt, answer) else [],
        }

    def _branch(self, folder: str | None, at: float) -> str | None:
        root = self._where.root_of(folder)
        return self._branches(root).at(at) if root else None

    def _inner_path(self, written: str, cwd: str | None, started_in: str | None) -> str | None:
        """Return a file's path from the repository's root, or None if it lies outside."""
        path, cwd = _slashed(written), _slashed(cwd or started_in or "")
        is_absolute = re.match(r"/|[A-Za-z]:/", path) is not None
        path = posixpath.normpath(path if is_absolute else posixpath.join(cwd, path))
        if root := self._where.root_of(path):
            with suppress(OSError, ValueError):
                inner = Path(path).resolve().relative_to(root).as_posix()
                return _label(_ASSISTANTS_TREE.sub("", inner))
        if self._where.root_of(started_in):
            return None
        # The conversation is from another machine or from a deleted working tree, and most likely began at the root.
        base = _slashed(started_in or "").rstrip("/")
        if base:
            return _label(path[len(base) + 1 :]) if path.lower().startswith(f"{base.lower()}/") else None
        return _label(path.lstrip("/"))

    @cached_property
    def _checkout(self) -> Checkout:
        assert self._repository
        return Checkout(self._repository.root)

    def _anchors(self, hashed: list[NewEdit]) -> list[Ref]:
        """Anchor to the longest run of each file's lines that still are as the exchange wrote them."""
        runs = []
        for path in dict.fromkeys(edit["path"] for edit in hashed):
            data = b"".join(base64.b64decode(edit["hashes"]) for edit in hashed if edit["path"] == path)
            with suppress(KeepwellError, OSError):
                if run := authorship.longest_run(self._code(path), authorship.unpacked(data)):
                    runs.append((len(run), Anchor(path, run.start + 1, run.stop)))
        refs = []
        for _, anchor in sorted(runs, key=lambda run: -run[0])[:_MAX_ANCHORS]:
            with suppress(KeepwellError):
                refs.append(self._checkout.pinned(Anchor.parse(str(anchor))))  # parsing refuses what the server would
        return refs


def code_of(repository: Repository, path: str) -> authorship.Code:
    return authorship.Code(line.decode(errors="replace") for line in working_lines(repository, path) or ())


def _hashed(edits: list[tuple[str, Edit]]) -> Iterator[NewEdit]:
    size = 0
    for path, edit in edits[: 4 * MAX_FILES]:
        hashes = authorship.packed(authorship.hashes_in(edit.hunks))
        if hashes and (size := size + len(hashes)) <= MAX_EDIT_BYTES:
            yield {
                "path": path,
                "hashes": base64.b64encode(hashes).decode(),
                "lines": _runs(edit),
                "is_blind": edit.is_blind,
            }


def _runs(edit: Edit) -> list[tuple[int, int]]:
    runs = []
    for hunk in edit.hunks:
        numbered = enumerate(hunk.lines, hunk.start) if hunk.start else ()
        for is_written, lines in groupby(numbered, key=lambda each: each[1][0] == "+"):
            if is_written:
                numbers = [number for number, _ in lines]
                runs.append((numbers[0], numbers[-1]))
    return runs[:100]
