"""The ways in which assistants record a change to a file, all read into one form."""

import difflib
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from keepwell.assistants.base import PATH_ARGUMENTS

_HUNK = re.compile(r"@@ -\d+(?:,\d+)? \+(\d+)")
_PATCH_FILE = re.compile(r"\*\*\* (Add File|Update File|Delete File|Move to): (.+)")
_MAX_COMPARED_LINES = 3_000  # comparing takes quadratic time, so longer texts are compared as sets of lines


class Hunk(NamedTuple):
    """Lines as they were after a change. Each starts with `+` if the change wrote it, and else with a space."""

    lines: list[str]
    start: int | None = None  # the first one's number, where the transcript tells it


class Edit(NamedTuple):
    path: str
    hunks: list[Hunk]
    is_blind: bool = False  # a whole file was written, and the transcript does not tell what it held before


def hunk(diff_lines: Iterable[str], start: int | None = None) -> Hunk:
    return Hunk([line or " " for line in diff_lines if line[:1] in ("+", " ", "")], start)


def written(path: str, content: str, *, is_blind: bool = False) -> Edit:
    return Edit(path, [Hunk([f"+{line}" for line in content.splitlines()], 1)], is_blind)


def replaced(path: str, old: str, new: str, start: int | None = None) -> Edit:
    """Return the edit for a replaced text. Only lines that differ count, since assistants also quote the neighbours."""
    before, after = old.splitlines(), new.splitlines()
    if len(before) + len(after) > _MAX_COMPARED_LINES:
        known = set(before)
        kept = {number for number, line in enumerate(after) if line in known}
    else:
        blocks = difflib.SequenceMatcher(None, before, after).get_matching_blocks()
        kept = {number for block in blocks for number in range(block.b, block.b + block.size)}
    return Edit(path, [Hunk([(" " if number in kept else "+") + line for number, line in enumerate(after)], start)])


def from_diff(path: str, diff: str) -> Edit:
    parts = re.split(r"(?m)^(@@.*)\n", diff)
    starts = (found and int(found[1]) for found in map(_HUNK.match, parts[1::2]))
    return Edit(path, [hunk(body.splitlines(), start) for start, body in zip(starts, parts[2::2], strict=True)])


def from_patch(text: str) -> list[Edit]:
    """Read the `apply_patch` format of Codex and Cursor."""
    edits: list[Edit] = []
    for line in text.partition("*** Begin Patch")[2].partition("\n*** End Patch")[0].splitlines():
        if found := _PATCH_FILE.match(line):
            hunks = (
                edits.pop().hunks
                if found[1] == "Move to" and edits
                else [Hunk([], 1 if found[1] == "Add File" else None)]
            )
            edits.append(Edit(found[2].strip(), hunks))
        elif edits and line.startswith("@@"):
            edits[-1].hunks.append(Hunk([]))
        elif edits:
            edits[-1].hunks[-1].lines.extend(hunk([line]).lines)
    return edits


def from_arguments(given: Any) -> Iterator[Edit]:
    """Read the arguments of an editing tool, for a transcript that does not record what came of them."""
    if not isinstance(given, Mapping):
        yield from from_patch(str(given))
    elif (path := _text_in(given, *PATH_ARGUMENTS)) is None:
        yield from from_patch(_text_in(given, "patch", "patchText", "input") or "")
        for each in given.get("replacements") or ():
            yield from from_arguments(each)
    elif (content := _text_in(given, "content", "contents", "file_text", "new_source")) is not None:
        yield written(path, content, is_blind=True)
    else:
        for each in given.get("edits") or [given]:
            if (new := _text_in(each, "new_string", "newString", "new_str")) is not None:
                yield replaced(path, _text_in(each, "old_string", "oldString", "old_str") or "", new)


def _text_in(arguments: Mapping[str, Any], *names: str) -> str | None:
    return next((arguments[name] for name in names if isinstance(arguments.get(name), str)), None)
