from datetime import date

import pytest
from babel.dates import format_date

from keepwell.domain.calendars import calendars
from keepwell.domain.errors import InvalidError
from keepwell.domain.written_dates import is_only_a_date, read_date


@pytest.mark.parametrize("language", sorted(calendars().keys() - {"th"}))
def test_a_date_is_read_as_its_language_writes_it(language):
    for day in (date(2024, month, 12 + month) for month in range(1, 13)):
        for style in ("long", "full"):
            assert read_date(format_date(day, style, language)) == day


@pytest.mark.parametrize(
    "line",
    ["April 2nd, 2024", "the 2nd of April 2024", "Tue, 2 Apr 2024 10:30:00 +0200", "mar., 2 abr. 2024",
     "le 2 avril 2024 à 10h30", "April 2, 2024 9:12 PM", "2 апреля 2024 года"],
)  # fmt: skip
def test_a_weekday_and_a_time_may_stand_beside_a_date(line):
    assert read_date(line) == date(2024, 4, 2)
    assert is_only_a_date(line)


@pytest.mark.parametrize(
    "text", ["April 2024", "31 April 2024", "2 or 3 April 2024", "due 2 April 2024", "2 April May 2024"]
)
def test_a_date_in_doubt_is_not_guessed(text):
    with pytest.raises(InvalidError):
        read_date(text)
