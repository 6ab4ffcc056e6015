"""What an assistant is told when it opens a file: the file's decisions, and the reason for its last notable change."""

from collections.abc import Collection

from keepwell.access import ReadScope
from keepwell.domain.entries import Entry
from keepwell.domain.reasons import reason_in
from keepwell.domain.text import shortened
from keepwell.operations.assist.quoting import Recalled, entry_line, quoted, record_line, within
from keepwell.operations.entries import code_anchors, coverage
from keepwell.operations.entries.code_anchors import Trail
from keepwell.operations.history import changes

MAX_DECISIONS = 3


def recall(
    scope: ReadScope, paths: Collection[str], trail: Trail, exclude: Collection[int], tokens: int, *, with_reason: bool
) -> Recalled:
    anchored = (each for each in code_anchors.anchored_to(scope, paths, trail) if not _is_read(each, paths))
    about = {entry.id: entry for entry in (*anchored, *(entry for entry, _ in coverage.covering(scope, paths, trail)))}
    decisions = [entry for entry in list(about.values())[:MAX_DECISIONS] if entry.id not in exclude]
    notable = list(changes.last_notable(scope, paths, trail.repo).values())[:1] if with_reason else []
    named = quoted(shortened(", ".join(paths), 150))
    sections = {
        f"Decisions about {named}:": list(map(entry_line, decisions)),
        f"The last notable change to {named}:": [
            record_line(commit, reason_in(commit.said.answer) or "") for commit in notable if commit.id not in exclude
        ],
    }
    return within(tokens, scope, sections)


def _is_read(entry: Entry, paths: Collection[str]) -> bool:
    """Tell whether the entry was imported from one of these files, which the assistant has just seen."""
    return (source := code_anchors.imported_from(entry)) is not None and source.value in paths
