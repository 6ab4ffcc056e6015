"""Imported records and rules belong to the paths and globs that they name. Unlike an anchor, that only informs."""

import re
from collections.abc import Collection
from functools import lru_cache
from typing import TYPE_CHECKING

from keepwell.access import ReadScope
from keepwell.domain.code.refs import Ref
from keepwell.domain.entries import Entry
from keepwell.domain.transfer.provenance import Provenance
from keepwell.operations.entries.code_anchors import Trail
from keepwell.storage.entries import entry_rows, origin_rows

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_ALTERNATIVES = re.compile(r"\{([^{}]*)\}")
_MAX_EXPANDED = 20


def covering(scope: ReadScope, paths: Collection[str], trail: Trail) -> list[tuple[Entry, str]]:
    """Return the current entries that name one of these files, each with its pattern. The most exact come first."""
    matched: dict[int, str] = {}
    for row in origin_rows.with_covered_paths(scope.db) if paths else ():
        facts = (provenance := Provenance.loads(row.provenance)) and provenance.file
        if facts and trail.is_home_of(Ref("file", facts.path, facts.repo, repo_id=facts.repo_id)):
            fitting = (pattern for pattern in facts.covers if any(_covers(pattern, path) for path in paths))
            matched[row.id] = max(fitting, key=_exactness, default="")
    found = entry_rows.by_ids(scope.db, [id for id, pattern in matched.items() if pattern]).values()
    current = (entry for entry in found if not entry.obsolete and entry.archived_at is None)
    ranked = sorted(current, key=lambda entry: (_exactness(matched[entry.id]), entry.content.event_date), reverse=True)
    return [(entry, matched[entry.id]) for entry in ranked]


def _exactness(pattern: str) -> tuple[bool, int]:
    return "*" not in pattern and "." in pattern.rpartition("/")[2], pattern.count("/")


def _covers(pattern: str, path: str) -> bool:
    """A plain path may leave out the folders that it lies in, as prose often does."""
    if "*" not in pattern and "{" not in pattern:
        return f"/{pattern}/" in f"/{path}/"
    return _globs(pattern).match_file(path)


@lru_cache(maxsize=1_024)
def _globs(pattern: str) -> "GitIgnoreSpec":
    from keepwell.formats.paths import valid_patterns  # Its libraries are slow to load.

    expanded = [pattern]
    while len(expanded) < _MAX_EXPANDED and (found := _ALTERNATIVES.search(expanded[0])):
        first = expanded.pop(0)
        expanded += [first[: found.start()] + each + first[found.end() :] for each in found[1].split(",")]
    return valid_patterns(expanded)
