"""Dates as people and programs write them."""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import cache

from keepwell.domain.calendars import calendars
from keepwell.domain.errors import InvalidError
from keepwell.domain.text import fold

_YEAR_FIRST = re.compile(r"(?<!\d)(\d{4})\s?[-/.年년]\s?(\d\d?)\s?[-/.月월]\s?(\d\d?)(?!\d)")
_COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)(?!\d)")
_YEAR_LAST = re.compile(r"(?<!\d)(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4})(?!\d)")
_UNIX_TIME = re.compile(r"(\d{9,10})(?:\d{3})?(?:\.\d+)?")
_YEAR = re.compile(r"(?<!\d)\d{4}(?!\d)")
_LONGEST = 80
_TIME = r"(?:[ T,]{1,2}\d\d?:\d\d[\d:.+ APMUTCZ-]{0,20})?"
_IN_FIGURES = re.compile(rf"(?:{_YEAR_FIRST.pattern}[日일.]?|\d\d?[-/.] ?\d\d?[-/.] ?\d{{4}}){_TIME}")
_IN_WORDS = re.compile(r"(?=.*(?<!\d)\d\d?(?!\d))(?=.*[^\W\d]{3})(?:[^\s!?#/]+ ){2,7}[^\s!?#/]+")
_CLOCK = re.compile(
    r"\d\d?[:h]\d\d(?::\d\d)?(?:\.\d+)?(?: ?[ap]\.? ?m\b)?(?: ?(?:utc|gmt|[a-z]{1,3}t|z)\b)?(?: ?[+-][\d:]+)?"
)
_PIECE = re.compile(r"\d+|[^\s\d.,،;:()/'’-]+")
_FILLERS = (
    "the of on at st nd rd th er le d de del a o º el la las as den der am um uhr il alle op om kl года року roku"
)


def read_date(written: str, field: str | None = None) -> date:
    """Return the calendar day as written, whatever time zone follows it. Raise InvalidError rather than guess."""
    text = unicodedata.normalize("NFKC", written[:_LONGEST]).strip()
    # A remark may hold a second date: "3 May 2024 (revised 2025-01-31)".
    if (year := _YEAR.search(text)) and _YEAR.search(text, year.end()) and re.search(r"\d", text[: year.start()]):
        text = text if _YEAR_FIRST.match(text, year.start()) else text[: year.end()]
    try:
        if found := _YEAR_FIRST.search(text) or _COMPACT.match(text):
            return date(*map(int, found.groups()))
        if found := _UNIX_TIME.fullmatch(text):
            return datetime.fromtimestamp(int(found[1]), UTC).date()
        if found := _YEAR_LAST.search(text):
            return _year_last(found, field)
    except ValueError:
        raise InvalidError("The date '{text}' is not in the calendar.", field, text=text) from None
    if day := _in_words(text):
        return day
    raise InvalidError(
        "The date '{text}' has no clear day, month and four-digit year. Write it as YYYY-MM-DD.", field, text=text
    )


def date_in_name(name: str) -> date | None:
    """Return the date that opens a file name such as 20240131-use-queues."""
    found = _YEAR_FIRST.match(name) or _COMPACT.match(name)
    try:
        return date(*map(int, found.groups())) if found else None
    except ValueError:
        return None


def is_only_a_date(line: str) -> bool:
    """Tell whether a line is a date, perhaps with a time of day, and says nothing else."""
    text = unicodedata.normalize("NFKC", line[:_LONGEST]).strip()
    if len(line) > _LONGEST // 2 + 10 or not (year := _YEAR.search(text)):
        return False
    return bool(_IN_FIGURES.fullmatch(text) or (_IN_WORDS.fullmatch(text) and _parsed(text, int(year[0]))))


def _year_last(found: re.Match[str], field: str | None) -> date:
    first, second, year = int(found[1]), int(found[3]), int(found[4])
    if second > 12:
        return date(year, first, second)
    # Wherever dates are written with dots, the day comes first.
    if first > 12 or first == second or found[2] == ".":
        return date(year, second, first)
    raise InvalidError(
        "The date '{found}' is ambiguous: day or month may come first. Write {first} or {second}.",
        field,
        found=found[0],
        first=str(date(year, second, first)),
        second=str(date(year, first, second)),
    )


def _in_words(text: str) -> date | None:
    if not (year := _YEAR.search(text)):
        return None
    # A remark may follow the year: "3 May 2024 (revised in June)".
    return _parsed(text[: year.end()], int(year[0])) or _parsed(text, int(year[0]))


def _parsed(text: str, year: int) -> date | None:
    """Read a text that has a day, a month's name and this year, and besides only a weekday and a time of day."""
    pieces = _PIECE.findall(_CLOCK.sub(" ", fold(text)))
    days = [int(piece) for piece in pieces if piece.isdecimal() and int(piece) != year]
    words = [piece for piece in pieces if not piece.isdecimal()]
    readings = set()
    for months, others in _vocabularies():
        if all(word in months or word in others for word in words):
            named = [word for word in words if word in months]
            # A short weekday may read like a month, as the Spanish "mar" does, but it comes first.
            if named and others.issuperset(named[:-1]):
                readings.add(months[named[-1]])
    if len(days) == 1 and len(readings) == 1:
        with suppress(ValueError, OverflowError):
            return date(year, readings.pop(), days[0])
    return None


@cache
def _vocabularies() -> list[tuple[dict[str, int], set[str]]]:
    """Return each language's months by name, and the other words that its dates may have."""
    found = []
    for each in calendars().values():
        months = {
            _PIECE.findall(name)[-1]: number
            for table in (each.short_months, each.months)
            for number, names in enumerate(table, 1)
            for name in names
            if _PIECE.search(name) and not any(map(str.isdigit, name))
        }
        others = [_FILLERS, *each.fillers, *(name for names in each.weekdays + each.short_weekdays for name in names)]
        found.append((months | {"sept": 9}, set(_PIECE.findall(" ".join(others)))))
    return found
