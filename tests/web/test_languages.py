"""Dates, numbers and names are written as Babel writes them, although it is not installed with Keepwell."""

from datetime import date

import pytest
from babel import Locale, dates, numbers

from keepwell.search.lexical.languages import LANGUAGES
from keepwell.web.languages import CODES, language


@pytest.mark.parametrize("code", CODES)
def test_a_language_follows_its_locale(code):
    own = language(code)
    for day in (date(2026, month, 2 * month) for month in range(1, 13)):
        assert own.day(day) == dates.format_date(day, "medium", code)
    for count in (0, 7, 1_000, 1_234_567):
        assert own.number(count) == numbers.format_decimal(count, locale=code)
    for share in (0.0, 0.256, -0.31, 1.0):
        assert own.number(share, "+.0%") == numbers.format_decimal(share, "+0%;−0%", code)
        assert own.number(abs(share), ".2f") == numbers.format_decimal(abs(share), "0.00", code)
    for seconds in (sign * int(1.2**power) for power in range(1, 115) for sign in (1, -1)):
        assert own.relative(seconds) == dates.format_timedelta(seconds, threshold=1.5, add_direction=True, locale=code)
    for other in LANGUAGES:
        assert own.name_of(other) == Locale(other).get_display_name(code).capitalize()
