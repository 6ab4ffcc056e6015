"""The stretch of each result that is worth showing, with the question's words marked in it."""

import math
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from keepwell.access import ReadScope
from keepwell.domain.entries import Entry
from keepwell.domain.excerpts import heading_at, without_markup
from keepwell.domain.retrieval import Hit
from keepwell.domain.text import fold
from keepwell.domain.transfer.records import whole_of
from keepwell.operations.retrieval import searching
from keepwell.operations.retrieval.searching import Result
from keepwell.search.lexical.text import asked_words, matched_spans, occurrences
from keepwell.storage.entries import link_rows

_LEAD = 60  # characters before a match
_MEANING = 0.5  # The best passage by meaning counts this share of the question's words that the entry lacks.
_PLACES = 50  # This many occurrences of each word are tried as the start of an excerpt.
_TITLE_LINE = re.compile(r"\s*# [^\n]*")


class Marked(NamedTuple):
    text: str
    spans: list[tuple[int, int]]


class Excerpt(NamedTuple):
    entry: Entry
    hit: Hit | None
    title: Marked | None
    passage: Marked
    heading: str | None = None  # of the section that the passage is in

    @property
    def is_related(self) -> bool:
        """Whether the entry is merely related to the question."""
        return bool(self.hit and self.hit.related)


def without_title(entry: Entry) -> str:
    return entry.content.text[_body_start(entry) :]


def opening(entry: Entry, length: int = 200) -> str:
    """Return the start of an entry's text, without the title and the markup."""
    return _stretch(entry, _body_start(entry), length)


def _body_start(entry: Entry) -> int:
    line = _TITLE_LINE.match(entry.content.text)
    return line.end() if line and line[0].strip()[2:].strip() == entry.content.title else 0


def excerpts(
    scope: ReadScope, results: Sequence[Result], question: str, length: int, *, marked: bool = True
) -> list[Excerpt]:
    """Return the passage of each result that matched. Give the question as it was searched, with any corrections.

    Without `marked`, the words that matched are not located within the passage and the title.
    """
    language = scope.info.language
    long = [result for result in results if len(result.entry.content.text) > length]
    passages = searching.best_passages(scope, long) if question and long else {}
    found, sought = [], question if marked else ""
    for entry, hit in results:
        start = focus = _body_start(entry)
        if hit and len(entry.content.text) - start > length:
            start, focus = _place(entry, hit, passages.get(entry.id, (0, 0)), question, language, length)
        title = entry.content.title or entry.content.key
        passage = _marked(_stretch(entry, start, length), sought, language)
        heading = _heading(scope, entry, focus) if focus > _body_start(entry) or _is_later_part(entry) else None
        found.append(Excerpt(entry, hit, _marked(title, sought, language) if title else None, passage, heading))
    return found


def _place(entry: Entry, hit: Hit, best: tuple[int, int], question: str, language: str, length: int) -> tuple[int, int]:
    """Return where the excerpt starts, and where its most telling match is.

    The stretch with the most telling words wins. The fewer of the words the entry holds, the more it counts that a
    stretch lies in the passage that is closest in meaning.
    """
    text, body = entry.content.text, _body_start(entry)
    matches = sorted(each for each in occurrences(text, asked_words(question, language), language) if each[0] >= body)
    uses = Counter(word for *_, word in matches)
    # A word tells more if few entries hold it, and if this entry holds it seldom.
    weights = {word: hit.asked.get(word, 0) / (1 + math.log(count)) for word, count in uses.items()}
    positions, lead = [start for start, *_ in matches], min(_LEAD, length // 4)
    passage = max(body, best[0])

    def inside(start: int) -> list[tuple[int, int, str]]:
        return matches[bisect_left(positions, start) : bisect_left(positions, start + length - lead)]

    def worth(start: int) -> float:
        in_passage = passage <= start < max(best[1] - lead, passage + 1)
        return sum(weights[word] for word in {word for *_, word in inside(start)}) + in_passage * (
            _MEANING * (1 - hit.coverage) + 0.001
        )

    tried: Counter[str] = Counter()
    starts = [passage]
    for position, _, word in matches:
        tried[word] += 1
        if tried[word] <= _PLACES or passage <= position < best[1]:
            early = max(body, position - lead)
            starts.append(early if early == body else text.find(" ", early, position) + 1 or early)
    start = max(starts, key=worth)
    return start, max(inside(start), key=lambda match: weights[match[2]], default=(start,))[0]


def _is_later_part(entry: Entry) -> bool:
    return entry.origin is not None and whole_of(entry.origin) != entry.origin


def _heading(scope: ReadScope, entry: Entry, position: int) -> str | None:
    """Return the heading over a position. A part that was cut from the middle of a section has it in an earlier one."""
    seen = {entry.id}
    while not (heading := heading_at(entry.content, position)) and _is_later_part(entry):
        linked = (link.to_id for link in link_rows.touching(scope.db, [entry.id]) if link.type == "continues")
        if not (earlier := searching.get_entries(scope, [id for id in linked if id not in seen])):
            break
        entry = earlier[min(earlier)]
        position = len(entry.content.text)
        seen.add(entry.id)
    return heading


def _stretch(entry: Entry, start: int, length: int) -> str:
    text, body = entry.content.text, _body_start(entry)
    end = start + length
    if end < len(text):
        end = max(text.rfind(" ", end - _LEAD, end), 0) or end
    return "…" * (start > body) + without_markup(text, start, end) + "…" * (end < len(text))


def _marked(text: str, question: str, language: str) -> Marked:
    if not question:
        return Marked(text, [])
    spans = matched_spans(text, question, language)
    if len(unfinished := fold(question.split()[-1])) > 2:
        begun = (word.span() for word in re.finditer(r"\w+", text) if fold(word[0]).startswith(unfinished))
        spans += [(start, end) for start, end in begun if not any(start < to and at < end for at, to in spans)]
    return Marked(text, sorted(spans))
