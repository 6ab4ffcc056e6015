"""Dates as people and programs write them."""

import re
import unicodedata
from datetime import UTC, date, datetime
from functools import lru_cache

from keepwell.domain.errors import InvalidError

_YEAR_FIRST = re.compile(r"(?<!\d)(\d{4})\s?[-/.年년]\s?(\d\d?)\s?[-/.月월]\s?(\d\d?)(?!\d)")
_COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)(?!\d)")
_YEAR_LAST = re.compile(r"(?<!\d)(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4})(?!\d)")
_UNIX_TIME = re.compile(r"(\d{9,10})(?:\d{3})?(?:\.\d+)?")
_YEAR = re.compile(r"(?<!\d)\d{4}(?!\d)")
_LONGEST = 80


def read_date(written: str) -> date:
    """The calendar day as written, whatever time zone follows it. Raises InvalidError rather than guess."""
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
            return _year_last(found)
    except ValueError:
        raise InvalidError("The date '{text}' is not in the calendar.", text=text) from None
    if day := _in_words(text):
        return day
    raise InvalidError(
        "The date '{text}' has no clear day, month and four-digit year. Write it as YYYY-MM-DD.", text=text
    )


def date_in_name(name: str) -> date | None:
    """The date that opens a file name such as 20240131-use-queues."""
    found = _YEAR_FIRST.match(name) or _COMPACT.match(name)
    try:
        return date(*map(int, found.groups())) if found else None
    except ValueError:
        return None


def _year_last(found: re.Match[str]) -> date:
    first, second, year = int(found[1]), int(found[3]), int(found[4])
    if second > 12:
        return date(year, first, second)
    # Wherever dates are written with dots, the day comes first.
    if first > 12 or first == second or found[2] == ".":
        return date(year, second, first)
    raise InvalidError(
        "The date '{found}' is ambiguous: day or month may come first. Write {first} or {second}.",
        found=found[0],
        first=str(date(year, second, first)),
        second=str(date(year, first, second)),
    )


@lru_cache(maxsize=4096)
def _in_words(text: str) -> date | None:
    year = _YEAR.search(text)
    if not year:
        return None
    import dateparser  # Slow to load, and most imports never need it.

    # A remark may follow the year: "3 May 2024 (revised in June)".
    for attempt in dict.fromkeys((text[: year.end()], text)):
        try:
            parsed = dateparser.parse(attempt, settings={"STRICT_PARSING": True, "PARSERS": ["absolute-time"]})
        except (ValueError, OverflowError):
            continue
        if parsed and parsed.year == int(year[0]):
            return parsed.date()
    return None
