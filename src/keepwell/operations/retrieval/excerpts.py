"""The stretch of each result that is worth showing, with the question's words marked in it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from keepwell.access import ReadScope
from keepwell.domain.entries import Entry
from keepwell.domain.retrieval import Hit
from keepwell.domain.text import fold
from keepwell.operations.retrieval import searching
from keepwell.operations.retrieval.searching import Result
from keepwell.search.lexical.text import asked_words, matched_spans

_LEAD = 60  # characters before a match
_TITLE_LINE = re.compile(r"\s*# [^\n]*")
_SECTION = re.compile(r"^ {0,3}#{1,6} +(.*?):?$", re.MULTILINE)
_LINK_END = r'\]\((?:[^()\s]|\([^()\s]*\))*(?: "[^"\n]{0,200}")?\)'  # a URL may hold brackets, and have a title
_MARKUP = re.compile(
    rf"^ {{0,3}}(?:>|[-*+] |```.*|[-|: ]{{3,}}$)|\*\*|`|\[(?=[^][]*{_LINK_END})|{_LINK_END}", re.MULTILINE
)


class Marked(NamedTuple):
    text: str
    spans: list[tuple[int, int]]


class Excerpt(NamedTuple):
    entry: Entry
    hit: Hit | None
    title: Marked | None
    passage: Marked


def without_title(entry: Entry) -> str:
    return entry.content.text[_body_start(entry) :]


def opening(entry: Entry, length: int = 200) -> str:
    """The start of its text, without the title and the markup."""
    return _stretch(entry, (0, 0), re.compile("(?!)"), length)


def _body_start(entry: Entry) -> int:
    line = _TITLE_LINE.match(entry.content.text)
    return line.end() if line and line[0].strip()[2:].strip() == entry.content.title else 0


def excerpts(scope: ReadScope, results: Sequence[Result], question: str, length: int) -> list[Excerpt]:
    language = scope.info.language
    passages = searching.best_passages(scope, results) if question else {}
    # Only to find the place, which for a long text is far quicker than analysing all of it.
    beginnings = "|".join(re.escape(word.written[:6]) for word in asked_words(question, language))
    sought = re.compile(rf"\b(?:{beginnings})" if beginnings else "(?!)", re.IGNORECASE)
    return [
        Excerpt(
            entry,
            hit,
            _marked(title, question, language) if (title := entry.content.title or entry.content.key) else None,
            _marked(_stretch(entry, passages.get(entry.id, (0, 0)), sought, length), question, language),
        )
        for entry, hit in results
    ]


def _stretch(entry: Entry, best: tuple[int, int], sought: re.Pattern[str], length: int) -> str:
    text, body = entry.content.text, _body_start(entry)
    start = max(body, best[0]) if len(text) - body > length else body
    match = sought.search(text, start, max(best[1], start + length)) or sought.search(text, body)
    if match and not start <= match.start() < start + length - _LEAD and len(text) - body > length:
        start = max(body, match.start() - _LEAD)
        start = text.find(" ", start, match.start()) + 1 or start
    end = start + length
    if end < len(text):
        end = max(text.rfind(" ", end - _LEAD, end), 0) or end
    plain = _MARKUP.sub("", _SECTION.sub(r"\1:", text[start:end]))
    return "…" * (start > body) + " ".join(plain.split()) + "…" * (end < len(text))


def _marked(text: str, question: str, language: str) -> Marked:
    if not question:
        return Marked(text, [])
    spans = matched_spans(text, question, language)
    if len(unfinished := fold(question.split()[-1])) > 2:
        begun = (word.span() for word in re.finditer(r"\w+", text) if fold(word[0]).startswith(unfinished))
        spans += [(start, end) for start, end in begun if not any(start < to and at < end for at, to in spans)]
    return Marked(text, sorted(spans))
