"""The names of months and weekdays in some fifty languages, folded. `scripts/locales` writes the table."""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple


class Calendar(NamedTuple):
    """Each month, from January, and each weekday, from Monday, has a list of its grammatical forms."""

    months: list[list[str]]
    short_months: list[list[str]]
    weekdays: list[list[str]]
    short_weekdays: list[list[str]]
    fillers: list[str]  # the other words of a date that is written out, such as the Spanish "de"


@cache
def calendars() -> dict[str, Calendar]:
    table = json.loads(Path(__file__).with_suffix(".json").read_bytes())
    return {language: Calendar(**names) for language, names in table.items()}
