"""The stretch of each result that is worth showing, with the question's words marked in it."""

import math
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, date, datetime
from typing import NamedTuple

from keepwell.access import ReadScope
from keepwell.domain.answers import conclusion_end, conclusion_start
from keepwell.domain.entries import Entry
from keepwell.domain.excerpts import heading_at, without_markup
from keepwell.domain.history import Record
from keepwell.domain.retrieval import Hit
from keepwell.domain.secrets.screening import without_secrets_in_place
from keepwell.domain.text import fold, shortened
from keepwell.domain.transfer.records import whole_of
from keepwell.operations.retrieval import searching
from keepwell.operations.retrieval.searching import Found, Result
from keepwell.search.lexical.text import asked_words, matched_spans, occurrences
from keepwell.storage.entries import link_rows

_LEAD = 60  # characters before a match
_MEANING = 0.5  # The best passage by meaning counts this share of the question's words that the entry lacks.
_PLACES = 50  # This many occurrences of each word are tried as the start of an excerpt.
_ASIDE = 0.4  # A match counts this much in a record's prompt or running remarks, against one in its conclusion.
TITLE_LENGTH = 250  # of a record, whose title is its prompt or its subject
LATER_LENGTH = 200
_TITLE_LINE = re.compile(r"\s*# [^\n]*")


class Marked(NamedTuple):
    text: str
    spans: list[tuple[int, int]]


class Later(NamedTuple):
    """A later entry or record on a hit's subject. The reader decides whether it outdates the hit."""

    id: int
    date: date
    excerpt: str


class Excerpt(NamedTuple):
    entry: Entry
    hit: Hit | None
    title: Marked | None
    passage: Marked
    heading: str | None = None  # of the section that the passage is in
    record: Record | None = None  # if it is history; the entry is then only what makes the record searchable
    same_work: Sequence[Record] = ()  # the commits that this exchange made, or the exchange that made this commit
    later: Later | None = None

    @property
    def is_related(self) -> bool:
        """Whether the entry is merely related to the question."""
        return bool(self.hit and self.hit.related)


def without_title(entry: Entry) -> str:
    return entry.content.text[_body_start(entry) :]


def opening(entry: Entry, length: int = 200) -> str:
    """Return the start of an entry's text, without the title and the markup."""
    return _stretch(entry.content.text, _body_start(entry), _body_start(entry), length)


def body_of(entry: Entry) -> str:
    """Return an entry's text without the line of its title, unless it has no other."""
    return entry.content.text[_body_start(entry) :].strip() or entry.content.label


def _body_start(entry: Entry) -> int:
    line = _TITLE_LINE.match(entry.content.text)
    return line.end() if line and line[0].strip()[2:].strip() == entry.content.title else 0


def excerpts(
    scope: ReadScope,
    found: Found,
    question: str,
    length: int,
    *,
    only: Sequence[Result] | None = None,
    marked: bool = True,
    redacted: bool = False,
) -> list[Excerpt]:
    """Return the passage that matched of each result, or of `only` some.

    Without `marked`, the words that matched are not located within the passage and the title. With `redacted`, entries
    are redacted whole, since the piece of a secret that an excerpt cuts off could not be recognised.
    """
    results, question = found.results if only is None else only, found.corrected or question.strip()
    language, sought = scope.info.language, question if marked else ""
    long = [result for result in results if len(result.entry.content.text) > length]
    passages = searching.best_passages(scope, long) if question and long else {}
    later, shown = _later(scope, found, results, min(length, LATER_LENGTH)), []
    for entry, hit in results:
        best = passages.get(entry.id, (0, 0))
        if record := found.records.get(entry.id):  # It was redacted when it was captured.
            title, passage = _of_record(record, hit, best, question, language, length)
            marks = (_marked(title, sought, language), _marked(passage, sought, language))
            shown.append(
                Excerpt(entry, hit, *marks, None, record, found.same_work.get(entry.id, ()), later.get(entry.id))
            )
            continue
        entry = without_secrets_in_place(entry) if redacted else entry
        text, start = entry.content.text, _body_start(entry)
        body = focus = start
        if hit and len(text) - body > length:
            start, focus = _place(text, body, range(body, len(text)), hit, best, question, language, length)
        label = entry.content.title or entry.content.key
        heading = _heading(scope, entry, focus) if focus > body or _is_later_part(entry) else None
        shown.append(
            Excerpt(
                entry,
                hit,
                _marked(label, sought, language) if label else None,
                _marked(_stretch(text, body, start, length), sought, language),
                heading,
                later=later.get(entry.id),
            )
        )
    return shown


def _later(scope: ReadScope, found: Found, results: Sequence[Result], length: int) -> dict[int, Later]:
    """Return the opening of what each result's `later` names, by the result's id."""
    ids = {entry.id: hit.later for entry, hit in results if hit and hit.later}
    entries = searching.get_entries(scope, list(ids.values())) if ids else {}
    told = {id: (each.content.event_date, without_secrets_in_place(each).content.text) for id, each in entries.items()}
    for id in found.records.keys() & ids.values():
        told[id] = datetime.fromtimestamp(found.records[id].said.at, UTC).date(), found.records[id].said.text
    return {old: Later(id, told[id][0], _stretch(told[id][1], 0, 0, length)) for old, id in ids.items() if id in told}


def _of_record(
    record: Record, hit: Hit | None, best: tuple[int, int], question: str, language: str, length: int
) -> tuple[str, str]:
    """Return a record's title, and a passage of its conclusion unless only the rest of it holds the words."""
    said = record.said
    title = said.prompt or said.answer.partition("\n")[0]
    start, text = conclusion_start(said), said.text[: conclusion_end(said)]
    body, conclusion = min(len(title), TITLE_LENGTH), range(start, len(text))
    if hit and len(text) - body > length:
        best = best if best[0] >= start or not conclusion else (start, start)
        start, _ = _place(text, body, conclusion, hit, best, question, language, length)
    # A passage of the prompt does not run on into the answer.
    text = said.prompt if start < len(said.prompt) else text
    return shortened(title, TITLE_LENGTH), _stretch(text, start if start == conclusion.start else 0, start, length)


def _place(
    text: str, body: int, main: range, hit: Hit, best: tuple[int, int], question: str, language: str, length: int
) -> tuple[int, int]:
    """Return where the excerpt starts, and where its most telling match is. Matches count from `body` on.

    The stretch with the most telling words wins, and those in the `main` part count most. The fewer of the words the
    text holds, the more it counts that a stretch lies in the passage that is closest in meaning.
    """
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
        held = sum(weights[word] for word in {word for *_, word in inside(start)})
        return (held + in_passage * (_MEANING * (1 - hit.coverage) + 0.001)) * (1 if start in main else _ASIDE)

    tried: Counter[str] = Counter()
    starts = [passage]
    for position, _, word in matches:
        tried[word] += 1
        if tried[word] <= _PLACES or passage <= position < best[1]:
            first = main.start if position in main else body
            early = max(first, position - lead)
            starts.append(early if early == first else text.find(" ", early, position) + 1 or early)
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


def _stretch(text: str, body: int, start: int, length: int) -> str:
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
