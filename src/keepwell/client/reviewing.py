"""What bears on a change: the decisions behind the lines that it edits or removes, and the reasons that are shared."""

from __future__ import annotations

import base64
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple, TypedDict

from keepwell.client.api import Api
from keepwell.client.capture import authorship, commits
from keepwell.client.code import patches
from keepwell.client.code.anchoring import Checkout, anchored_entries
from keepwell.client.code.git import GitError, Repository
from keepwell.client.code.patches import FilePatch
from keepwell.domain.errors import InvalidError
from keepwell.domain.history import MAX_FILES
from keepwell.domain.private_text import without_private
from keepwell.domain.reasons import REASON_LENGTH, reason_in
from keepwell.domain.text import shortened

if TYPE_CHECKING:
    from keepwell.dialects.native.code import Summary

MAX_CHANGED_FILES = 5_000
MAX_REASONS = 10
_TRACED_LINES = 200  # of one file, for exchanges


class Decision(NamedTuple):
    entry: Summary
    places: list[str]
    becomes_stale: bool


class Reason(TypedDict):
    kind: str
    name: str  # a commit's hash, or an exchange's id
    author: str | None
    text: str
    files: list[str]


class Review(NamedTuple):
    base: str
    files: int
    decisions: list[Decision]
    reasons: list[Reason]


def review(api: Api, checkout: Checkout, base: str) -> Review:
    """Compare the working tree with the commit at which it left `base`. A shallow clone compares it with `base`."""
    repository = checkout.repository
    named = repository.commit(base)
    start = repository.run("merge-base", named, "HEAD", succeeds_with=(0, 1)).decode().strip() or named
    if len(changes := patches.changes_since(repository, start)) > MAX_CHANGED_FILES:
        raise InvalidError(f"The change has more than {MAX_CHANGED_FILES:,} files.")
    anchored = _anchored(api, checkout, start, changes)
    about = api.about_files(list(changes), checkout.name, checkout.identity.repo_id)
    known = {decision.entry["id"] for decision in anchored}
    named_by = [Decision(each, [each["covers"]], False) for each in about["entries"] if each["id"] not in known]
    written = _commits(repository, start, changes)
    if repository.is_shallow():  # It lacks the commits that wrote the lines, so each file's last notable one stands in.
        written += [
            Reason(kind="commit", name=str(each["commit"]), author=each["author"], text=text, files=list(each["files"]))
            for each in about["commits"]
            if (text := reason_in(each["text"])) and each["commit"] not in {reason["name"] for reason in written}
        ]
    reasons = [*_exchanges(api, checkout, start, changes)[:MAX_REASONS], *written[:MAX_REASONS]]
    return Review(start, len(changes), sorted(anchored, key=lambda each: not each.becomes_stale) + named_by, reasons)


def _anchored(api: Api, checkout: Checkout, base: str, changes: Mapping[str, FilePatch]) -> list[Decision]:
    lines, found = {path: patch.old_lines for path, patch in changes.items()}, []
    for entry, shape in anchored_entries(api):
        refs = [] if shape["obsolete"] else [ref for ref in checkout.refs(entry) if not entry.came_from(ref)]
        effects = {ref.value: effect for ref in refs if (effect := checkout.effect_on(ref, base, lines))}
        if effects:
            found.append(Decision(shape, list(effects), "stale" in effects.values()))
    return found


def _commits(repository: Repository, base: str, changes: Mapping[str, FilePatch]) -> list[Reason]:
    """Return the pushed commits that wrote the lines: first those that say why, then those that wrote the most."""
    from keepwell.domain.secrets import redacted

    wrote: Mapping[str, Mapping[str, int]] = {}
    with suppress(GitError):  # A partial clone may be unable to fetch the earlier versions.
        wrote = patches.writers(repository, base, changes)
    unpushed = repository.unpushed(base) if wrote and repository.default_branch() else set()
    telling = commits.telling(repository, [id for id in wrote if id not in unpushed])
    ranked = sorted(telling, key=lambda each: (not reason_in(each.message), -sum(wrote[each.id].values())))
    return [
        Reason(kind="commit", name=each.id, author=each.author, text=text, files=list(wrote[each.id]))
        for each in ranked[:MAX_REASONS]
        if (message := redacted(without_private(each.message)))
        and (text := reason_in(message) or shortened(message, REASON_LENGTH))
    ]


def _exchanges(api: Api, checkout: Checkout, base: str, changes: Mapping[str, FilePatch]) -> list[Reason]:
    edits, wrote = defaultdict(list), defaultdict[int, list[str]](list)
    for each in api.list_edits(list(changes)[:MAX_FILES], checkout.name[:200], only_shared=True)["edits"]:
        hashes = authorship.unpacked(base64.b64decode(each["hashes"]))
        edits[each["path"]].append(
            authorship.Written(each["record_id"], each["conversation"], each["at"], hashes, each["is_blind"])
        )
    for path, made in edits.items():
        code = authorship.Code(line.decode(errors="replace") for line in checkout.files.committed(base, path).lines)
        lines = [line for lines in changes[path].old_lines for line in lines if line < len(code.lines)]
        writers = (authorship.writer_of(code, line, made) for line in lines[:_TRACED_LINES])
        for record_id in {writer.record_id for writer in writers if writer}:
            wrote[record_id].append(path)
    return [
        Reason(kind="exchange", name=str(each["id"]), author=each["author"], text=text, files=wrote[each["id"]])
        for each in (api.read_history(list(wrote)[:MAX_FILES])["history"] if wrote else ())
        if each["shared"] and (text := shortened(each["prompt"], REASON_LENGTH))
    ]
