"""What an assistant is told without asking: at the start of its work, and beside a prompt."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

from keepwell.access import ReadScope
from keepwell.domain.entries import Entry
from keepwell.domain.errors import ForbiddenError
from keepwell.domain.selection import Selection
from keepwell.domain.transfer.records import whole_of
from keepwell.operations.entries import code_anchors
from keepwell.operations.entries.code_anchors import Trail
from keepwell.operations.identity import scopes
from keepwell.operations.retrieval import relevance, searching
from keepwell.operations.retrieval.searching import MAX_QUESTION_LENGTH, Search
from keepwell.storage.entries import listing

PER_SECTION = 20
BEARING = 3
BEHIND_THE_BEST = 0.8  # the share of the best entry's score that a further one needs


@dataclass(frozen=True, slots=True)
class Brief:
    context: str
    static: list[Entry]  # the caller's own
    anchored: list[Entry]
    recent: list[Entry]


def brief(scope: ReadScope, changed_files: Collection[str] = (), repo: Trail | str | None = None) -> Brief:
    trail = repo if isinstance(repo, Trail) else Trail(repo=repo)
    static: list[Entry] = []
    with suppress(ForbiddenError):  # the credential need not include the personal scope
        static = listing.static(scope.caller.personal_scope().db, PER_SECTION)
    anchored = _wholes(code_anchors.anchored_to(scope, changed_files, trail))[:PER_SECTION]
    told = {entry.id for entry in (*static, *anchored)}
    latest = [entry for entry in listing.page(scope.db, Selection(), 4 * PER_SECTION) if entry.id not in told]
    latest = [entry for entry in latest if not trail.is_foreign(entry)]
    return Brief(scopes.describe_scope(scope).context, static, anchored, _wholes(latest)[:PER_SECTION])


def _wholes(entries: list[Entry]) -> list[Entry]:
    """Without the later parts of split texts, and without the instruction files that assistants read anyway."""
    return [
        entry
        for entry in entries
        if not (entry.origin and (whole_of(entry.origin) != entry.origin or "instructions" in entry.content.tags))
    ]


def bearing_on(scope: ReadScope, prompt: str) -> list[tuple[Entry, str]]:
    """The few entries that clearly bear on a prompt, each with its telling passage. Usually there are none."""
    if not prompt.strip():
        return []
    found = searching.find(scope, Search(question=prompt[:MAX_QUESTION_LENGTH], limit=2 * BEARING)).results
    clear = relevance.clear_matches(scope, prompt, found)
    scores = [hit.score for _, hit in clear if hit]
    chosen = [each for each, score in zip(clear, scores, strict=True) if score >= BEHIND_THE_BEST * scores[0]][:BEARING]
    spans = searching.best_passages(scope, chosen)
    return [(entry, entry.content.text[slice(*spans.get(entry.id, (0, None)))]) for entry, _ in chosen]
