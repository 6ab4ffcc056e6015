"""The days that a question names, such as "last week" or "in June 2026"."""

import calendar
import re
from contextlib import suppress
from datetime import date, timedelta
from functools import cache

from keepwell.domain.calendars import Calendar, calendars
from keepwell.domain.text import fold

Period = tuple[date, date]

YEARS_BACK = 10  # how far to look for a month or day named without its year

_UNITS = {
    "day": "days?|dias?|jours?|tage?n?|giorn[oi]",
    "weekend": "weekend|week-end|fi[nm] de semana|wochenende",
    "week": "weeks?|semanas?|semaines?|wochen?|settiman[ae]",
    "month": "months?|mes|meses|mois|monate?n?|mes[ei]",
    "quarter": "quarters?|trimestres?|quartal",
    "year": "years?|anos?|ans?|annees?|jahre?n?|ann[oi]",
}
_DAYS_IN = {"day": 1, "weekend": 7, "week": 7, "month": 31, "quarter": 92, "year": 366}
_NUMBERS = {
    word: number
    for number, words in enumerate(
        ["a an one un una uno um uma une einer einem", "two dos dois duas deux zwei", "three tres trois drei",
         "four cuatro", "five cinco", "six seis", "seven siete", "eight ocho", "nine nueve", "ten diez"],
        start=1,
    )
    for word in words.split()
}  # fmt: skip
_DAYS_AGO = {
    2: "day before yesterday|anteayer|antes de ayer|anteontem|avant-hier|vorgestern",
    1: "yesterday|last night|ayer|anoche|ontem|gestern|ieri",
    0: "today|tonight|this (?:morning|afternoon|evening)|hoy|esta (?:manana|tarde|noche)|hoje|aujourd.hui|heute|oggi",
}

_UNIT = "|".join(f"(?P<{unit}>{words})" for unit, words in _UNITS.items())
_COUNT = rf"(?P<count>\d{{1,3}}|{'|'.join(_NUMBERS)})"
_LAST = "last|previous|pasad[oa]|letzte[nrms]?|vergangene[nrms]?|scors[oa]"
_LAST_AFTER = "pasad[oa]|passad[oa]|anterior|derniere?|scors[oa]"
_IN = "in|during|of|since|from|between|on|last|this|early|late|mid|en|de|durante|desde|entre|em|im|nel"
_YEAR = r"(?P<year>(?:19|20)\d\d)"

_HAS_UNIT = re.compile(rf"\b(?:{'|'.join(_UNITS.values())})\b")
_NAMED_DAY = re.compile(rf"\b(?:{'|'.join(f'({words})' for words in _DAYS_AGO.values())})\b")
# "The last 3 days" and "the past week" end today; "last week" is a week of the calendar.
_ROLLING = [
    re.compile(rf"\b(?:last|past|ultim[oa]s|letzten) {_COUNT} (?:{_UNIT})\b"),
    re.compile(rf"\b(?:past|ultim[oa]|(?:in|over) the last) (?:{_UNIT})\b"),
]
_AGO = [
    re.compile(rf"\b{_COUNT} (?:{_UNIT}) (?:ago|atras|fa)\b"),
    re.compile(rf"\b(?:hace|ha|il y a|vor) {_COUNT} (?:{_UNIT})\b"),
    re.compile(rf"\b(?:{_LAST}) (?:{_UNIT})\b"),
    re.compile(rf"\b(?:{_UNIT}) (?:{_LAST_AFTER})\b"),
    re.compile(rf"\b(?P<this>this|n?est[ae]|cette|ce|diese[nrms]?|quest[oa]) (?:{_UNIT})\b"),
]
_DATE_WORD = re.compile(
    "|".join(
        [r"q?\d[\d-]*(?:st|nd|rd|th)?|past|ago|hace", _LAST, _IN, *_UNITS.values(), *_DAYS_AGO.values(), *_NUMBERS]
    )
)
_ISO = re.compile(rf"\b{_YEAR}[-/](?P<month>\d\d)(?:[-/](?P<day>\d\d))?(?!\d)")
_YEAR_ALONE = re.compile(rf"\b(?:in|during|of|en|de|del|durante|em|im|nel) {_YEAR}\b")
_QUARTER = re.compile(rf"\bq(?P<quarter>[1-4]) (?:of |de )?{_YEAR}\b")


def named_periods(question: str, today: date, language: str) -> list[Period]:
    """What the question's date may mean, likeliest first: without a year, it may lie in any recent one."""
    text = " ".join(fold(question).replace(",", " ").split())
    try:
        return _calendar_dates(text, today, language) or _relative(text, today, language)
    except (ValueError, OverflowError):  # it only looked like a date
        return []


def may_name_date(word: str, language: str) -> bool:
    """Whether a folded word can be part of a date."""
    return word in _months(language)[0] or word in _weekdays(language)[0] or _DATE_WORD.fullmatch(word) is not None


def _calendar_dates(text: str, today: date, language: str) -> list[Period]:
    if found := list(_ISO.finditer(text)):
        return [_hull([_span(int(each["year"]), int(each["month"]), each["day"]) for each in found])]
    months, pattern = _months(language)
    if not months.keys().isdisjoint(re.findall(r"\w+", text)):
        # A bare "may" or "march" is more often a verb.
        found = [each for each in pattern.finditer(text) if any(each.group("lead", "before", "after", "year"))]
    if found:
        named = next((int(each["year"]) for each in found if each["year"]), None)
        periods = []
        for year in [named] if named else range(today.year, today.year - YEARS_BACK, -1):
            with suppress(ValueError):  # 29 February
                spans = [
                    _span(int(each["year"] or year), months[each["month"]], each["before"] or each["after"])
                    for each in found
                ]
                periods.append(_hull(spans))
        return sorted(periods, key=lambda period: period[0] > today)
    if quarter := _QUARTER.search(text):
        return [_back("quarter", 0, date(int(quarter["year"]), 3 * int(quarter["quarter"]), 1))]
    if alone := _YEAR_ALONE.search(text):
        return [_back("year", 0, date(int(alone["year"]), 1, 1))]
    return []


def _relative(text: str, today: date, language: str) -> list[Period]:
    if day := _NAMED_DAY.search(text):
        return [_back("day", list(_DAYS_AGO)[(day.lastindex or 1) - 1], today)]
    if _HAS_UNIT.search(text):
        for pattern in _ROLLING:
            if found := pattern.search(text):
                unit, count = _amount(found)
                return [(today - timedelta(count * _DAYS_IN[unit]), today)]
        for pattern in _AGO:
            if found := pattern.search(text):
                return [_back(*_amount(found), today)]
    weekdays, pattern = _weekdays(language)
    if found := pattern.search(text):
        return [_back("day", (today.weekday() - weekdays[found[1]]) % 7 or 7, today)]
    return []


def _amount(found: re.Match[str]) -> tuple[str, int]:
    groups = found.groupdict()
    count = groups.get("count") or ("0" if groups.get("this") else "1")
    return next(unit for unit in _UNITS if groups[unit]), _NUMBERS.get(count) or int(count)


def _back(unit: str, count: int, today: date) -> Period:
    """The calendar day, week, month and so on that lies `count` of them before today's."""
    if unit == "day":
        return (day := today - timedelta(count)), day
    if unit in ("week", "weekend"):
        monday = today - timedelta(today.weekday() + 7 * count)
        return monday + timedelta(5 if unit == "weekend" else 0), monday + timedelta(6)
    size = {"month": 1, "quarter": 3, "year": 12}[unit]
    year, month = divmod(((today.year * 12 + today.month - 1) // size - count) * size, 12)
    return date(year, month + 1, 1), _span(year, month + size, None)[1]


def _span(year: int, month: int, day: str | None) -> Period:
    if day:
        return (only := date(year, month, int(day))), only
    return date(year, month, 1), date(year, month, calendar.monthrange(year, month)[1])


def _hull(periods: list[Period]) -> Period:
    return min(start for start, _ in periods), max(end for _, end in periods)


def _calendars(language: str) -> list[Calendar]:
    """English and Spanish dates are understood in every scope."""
    return [calendars()[code] for code in ("en", "es", language) if code in calendars()]


@cache
def _months(language: str) -> tuple[dict[str, int], re.Pattern[str]]:
    tables = [*(each.months for each in _calendars(language)), calendars()["en"].short_months]
    months = {"sept": 9} | {name: number for table in tables for number, names in enumerate(table, 1) for name in names}
    names = "|".join(map(re.escape, months))
    day = r"(?P<{}>[0-3]?\d)(?:st|nd|rd|th|er|\.)?"
    return months, re.compile(
        rf"\b(?:{day.format('before')} (?:of |de )?|(?P<lead>{_IN})[ -])?(?P<month>{names})\b"
        rf"(?: {day.format('after')}\b)?(?: (?:of |del? )?{_YEAR}\b)?"
    )


@cache
def _weekdays(language: str) -> tuple[dict[str, int], re.Pattern[str]]:
    tables = [each.weekdays for each in _calendars(language)]
    weekdays = {name: number for table in tables for number, names in enumerate(table) for name in names}
    return weekdays, re.compile(rf"\b(?:{_LAST}|on|el|am|n[ao]) ({'|'.join(map(re.escape, weekdays))})\b")
