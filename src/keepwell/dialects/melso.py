"""Melso's four memory tools. They work on the personal scope and answer in prose."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from keepwell.access import ReadScope, WriteScope
from keepwell.domain.entries import MAX_TEXT_LENGTH, Content
from keepwell.operations.entries import saving, trash
from keepwell.operations.retrieval import searching
from keepwell.operations.retrieval.searching import MAX_QUESTION_LENGTH, Result, Search
from keepwell.transport.actions.arguments import Positive, text_of
from keepwell.transport.actions.declarations import Dialect

PAGE = 20
FOUND = 10
SHOWN_LENGTH = 2_000
_OPENINGS = {
    "answered": "Memories, the best match first (verdict: answered):",
    "related": "No memory clearly answers this (verdict: related). The closest come first:",
    "nothing": "No memory is relevant (verdict: nothing). These are only the nearest:",
}

Memory = Annotated[str, text_of(MAX_TEXT_LENGTH, required=True)]

melso = Dialect(name="melso", toolset="core", locate=lambda caller, /, **_: caller.personal_scope(), refusal=str)


def _lines(scope: ReadScope, results: Sequence[Result]) -> list[str]:
    """Return a line for each memory. A long one is shown from where it matched, with a pointer to the whole."""
    long = [result for result in results if len(result.entry.content.text) > SHOWN_LENGTH]
    spans = searching.best_passages(scope, long) if long else {}
    lines = []
    for entry, hit in results:
        text = entry.content.text
        if len(text) > SHOWN_LENGTH:
            start = min(spans.get(entry.id, (0, 0))[0], len(text) - SHOWN_LENGTH)
            whole = f"get_entry with scope_id {scope.id} and entry_id {entry.id} has all {len(text):,} characters"
            text = f"{text[start : start + SHOWN_LENGTH]} [excerpt: {whole}]"
        marks = {
            "static": entry.content.static,
            "may be stale": entry.warning,
            "maybe replaced by a later memory above": hit and hit.maybe_replaced_by,
        }
        lines.append("- " + "".join(f"[{mark}] " for mark, applies in marks.items() if applies) + text)
    return lines


def _answer(*lines: str | None) -> str:
    return "\n".join(filter(None, lines))


@melso.tool("Search memories")
def memories_search(scope: ReadScope, query: Annotated[str, text_of(MAX_QUESTION_LENGTH, required=True)]) -> str:
    """Search what is remembered about the user (preferences, traits, personal facts) by meaning and by words."""
    found = searching.find(scope, Search(question=query, limit=FOUND))
    opening = _OPENINGS[found.verdict] if found.results else "No memories found."
    return _answer(opening, *_lines(scope, found.results), found.notice)


@melso.tool("List memories")
def memories_list(scope: ReadScope, page: Annotated[Positive, Field(description="From 1.")] = 1) -> str:
    """List what is remembered about the user, 20 a page: static memories first, then the latest."""
    found = searching.find(scope, Search(limit=PAGE, offset=(page - 1) * PAGE, static_first=True))
    pages = -(-found.total_matches // PAGE)
    if not found.results:
        return f"No memories on page {page}. The last page is {pages}." if pages else "No memories saved yet."
    more = f"There are more on page {page + 1}." if found.has_more else None
    return _answer(
        f"Memories, page {page} of {pages} ({found.total_matches} in all):", *_lines(scope, found.results), more
    )


@melso.tool("Save a memory")
def memories_save(
    scope: WriteScope,
    content: Annotated[Memory, Field(description="One fact, in a sentence that stands alone.")],
    static: Annotated[bool, Field(description="True for a lasting trait, such as a name or a language.")] = False,
) -> str:
    """Remember something about the user for later conversations."""
    saved = saving.save(
        scope, saving.Draft(Content(text=content.strip(), event_date=scope.caller.today, static=static))
    )
    similar = _lines(scope, [Result(entry, None) for entry, _ in saved.similar if entry not in saved.may_replace])
    outdated = _lines(scope, [Result(entry, None) for entry in saved.may_replace])
    return _answer(
        "This memory was already saved (duplicate: true)." if saved.duplicate else "Memory saved.",
        *saved.warnings,
        "Does it replace these (may_replace)? They are kept. Forget any that no longer hold:" if outdated else None,
        *outdated,
        "These similar memories are kept too. Forget any that no longer hold:" if similar else None,
        *similar,
        scope.runtime.model.problem,
    )


@melso.tool("Forget a memory", destructive=True)
def memories_forget(scope: WriteScope, content: Annotated[Memory, Field(description="Its exact text.")]) -> str:
    """Forget a memory about the user. It stays in their trash for 30 days."""
    if forgotten := trash.delete_with_text(scope, content):
        return f"Forgot {forgotten} {'memory' if forgotten == 1 else 'memories'}."
    nearest = _lines(scope, searching.find(scope, Search(question=content[:MAX_QUESTION_LENGTH], limit=3)).results)
    return _answer(
        "No memory has exactly that text, so nothing was forgotten.", "The nearest are:" if nearest else None, *nearest
    )
