"""What an assistant is told at the start of its work."""

import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress

from keepwell.access import ReadScope
from keepwell.domain.entries import Entry
from keepwell.domain.errors import ForbiddenError
from keepwell.domain.excerpts import without_markup
from keepwell.domain.history import Record
from keepwell.domain.proposals.sentences import paragraphs
from keepwell.domain.secrets import redacted
from keepwell.domain.selection import Selection
from keepwell.domain.text import shortened
from keepwell.domain.transfer.records import whole_of
from keepwell.operations.assist.quoting import BYTES_PER_TOKEN, Line, Recalled, entry_line, quoted, record_line, within
from keepwell.operations.entries import code_anchors, coverage
from keepwell.operations.entries.code_anchors import Trail
from keepwell.operations.history import reading as history
from keepwell.operations.identity import scopes
from keepwell.storage.entries import listing

PER_SECTION = 20
_LAST_EXCHANGES = 12
_TASK_WORDS = 6  # A shorter prompt, such as "then commit", only steers the work that is under way.
_CONCLUSION_LENGTH = 600
_SHORT_ANSWER = 200
_OPEN = re.compile(
    r"(?i)\?$|\b(?:still (?:needs?|open|to|missing|fail\w*)|not yet|remain(?:s|ing) (?:to|open|work|steps?)|next steps?"
    r"|follow-up|todo|(?:did|have|has)(?: not|n't) (?:run|test|commit|push)\w*|left (?:out|open|for))\b"
)


def brief(scope: ReadScope, changed_files: Collection[str], trail: Trail, branch: str | None, tokens: int) -> Recalled:
    static: list[Entry] = []
    with suppress(ForbiddenError):  # the credential need not include the personal scope
        static = listing.static(scope.caller.personal_scope().db, PER_SECTION)
    covering = (entry for entry, _ in coverage.covering(scope, changed_files, trail))
    about = (*code_anchors.anchored_to(scope, changed_files, trail), *covering)
    anchored = _wholes({entry.id: entry for entry in about}.values())
    told = {entry.id for entry in (*static, *anchored)}
    latest = listing.page(scope.db, Selection(), 4 * PER_SECTION)
    recent = _wholes(entry for entry in latest if entry.id not in told and not trail.is_foreign(entry))
    context = shortened(redacted(scopes.describe_scope(scope).context), tokens * BYTES_PER_TOKEN // 4)
    last = history.last_on_branch(scope, trail.repo, branch, _LAST_EXCHANGES) if branch else []
    sections = {
        "The scope's context:": [Line(quoted(context))] if context else [],
        "Lasting facts about the user:": list(map(entry_line, static)),
        "Where work on this branch stopped:": _last_work([record for record in last if not record.said.taken_back]),
        "Decisions about files changed on this branch:": list(map(entry_line, anchored)),
        "Recent decisions:": list(map(entry_line, recent)),
    }
    return within(tokens, scope, sections)


def _wholes(entries: Iterable[Entry]) -> list[Entry]:
    """Leave out the later parts of split texts, and the instruction files that assistants read anyway."""
    return [
        entry
        for entry in entries
        if not (entry.origin and (whole_of(entry.origin) != entry.origin or "instructions" in entry.content.tags))
    ][:PER_SECTION]


def _last_work(latest_first: Sequence[Record]) -> list[Line]:
    """Say what the last task was, how it was concluded, and what the last turn left open."""
    if not latest_first:
        return []
    last = latest_first[0]
    turns = [record for record in latest_first if record.said.conversation == last.said.conversation]
    task = next((record for record in turns if len(record.said.prompt.split()) >= _TASK_WORDS), turns[-1])
    since = turns[: turns.index(task) + 1]
    concluded = next((record for record in since if len(record.said.conclusion) >= _SHORT_ANSWER), last)
    lines = [
        record_line(record, _opening(record.said.conclusion) if record is concluded else "")
        for record in ([task] if concluded is task else [task, concluded])
    ]
    if not last.said.answer:
        return [*lines, Line(f"- Open, with no answer: {quoted(shortened(last.said.prompt, 250))}")]
    said = (last.said.conclusion[start:end] for spans in paragraphs(last.said.conclusion) for start, end in spans)
    still_open = [_opening(each) for each in said if _OPEN.search(each) and len(each.split()) > 3][-3:]
    return [*lines, Line(f"- Open: {quoted(shortened(' '.join(still_open), 400))}")] if still_open else lines


def _opening(text: str) -> str:
    return shortened(without_markup(text, 0, 2 * _CONCLUSION_LENGTH), _CONCLUSION_LENGTH)
