"""Showing where a search matched in a record of history, which may be many screens long."""

import re
from html import unescape
from typing import NamedTuple

from markupsafe import Markup, escape

from keepwell.domain.history import Captured
from keepwell.operations.retrieval.excerpts import Excerpt, Marked
from keepwell.search.lexical.text import matched_spans
from keepwell.web import markdown

_SHOWN = re.compile(r"(?:.{0,150}\n|.{1,150}(?: |$)|.{150}){0,6}")  # This takes about six lines of a long prompt.
_MIN_FOLDED = 200  # Fewer characters than this are not worth a fold.
_PLACE = "\ue000"  # This private character holds the place of the match while the text is rendered.
_TAG = re.compile(r"""(<(?:[^>"]|"[^"]*")*+>)""")
_WORD = re.compile(r"[^\W\d_][^\W_]*")


class Shown(NamedTuple):
    """A record as HTML. A commit's message takes the place of the prompt."""

    prompt: Markup
    folded: Markup  # This is the rest of a long prompt.
    answer: Markup
    is_unfolded: bool


def highlighted(marked: Marked) -> Markup:
    pieces, at = [], 0
    for start, end in marked.spans:
        pieces += [marked.text[at:start], Markup("<mark>{}</mark>").format(marked.text[start:end])]
        at = end
    return Markup().join([*pieces, marked.text[at:]])


def position_in(found: Excerpt) -> int:
    """Return where in a record's text its excerpt's first match stands, or else that of its title."""
    is_in_title = found.title and found.title.spans and not found.passage.spans
    return position_of(found.title if found.title and is_in_title else found.passage, found.entry.content.text)


def position_of(passage: Marked, text: str) -> int:
    """Return where in the text an excerpt's first match stands. The excerpt lacks the text's markup and spacing."""
    words = _WORD.findall(passage.text, passage.spans[0][0] if passage.spans else 0)
    patterns = (r"[\W\d_]++".join(words[:count]) for count in (12, 6, 3, 1))
    return next((found.start() for pattern in patterns if (found := re.search(pattern, text))), 0)


def shown(said: Captured, question: str = "", position: int | None = None, language: str = "en") -> Shown:
    """Render a record. The question's words are marked, and the line from `position` on gets the id `match`."""
    text = said.text.replace(_PLACE, "\ufffd")
    ends = len(said.prompt) if said.kind == "exchange" else len(text)
    fold = _SHOWN.match(text, 0, ends).end()  # type: ignore[union-attr]
    fold = fold if said.kind == "exchange" and ends - fold >= _MIN_FOLDED else ends

    def part(start: int, end: int) -> str:
        if position is None or not start <= position < end:
            return text[start:end]
        return text[start:position] + _PLACE + text[position:end]

    parts = escape(part(0, fold)), escape(part(fold, ends)), markdown.render(part(ends, len(text)))
    prompt, folded, answer = (_marked(each, question, language) if question else each for each in parts)
    return Shown(prompt, folded, answer, _PLACE in parts[1])


def _marked(html: Markup, question: str, language: str) -> Markup:
    """Mark the text between the tags of clean HTML."""

    def words(text: str) -> Markup:
        return highlighted(Marked(text, matched_spans(text, question, language) if text.strip() else []))

    def between_tags(text: str) -> Markup:
        before, place, after = text.partition(_PLACE)
        line, newline, rest = after.partition("\n")
        match = Markup('<span id="match">{}</span>').format(words(line)) if place else ""
        return words(before) + match + words(newline + rest)

    pieces = _TAG.split(str(html))
    return Markup().join(Markup(each) if n % 2 else between_tags(unescape(each)) for n, each in enumerate(pieces))
