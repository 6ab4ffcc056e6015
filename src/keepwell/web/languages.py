"""The languages of the interface: English, and one for each .po file in locales/."""

import gettext
import io
import json
from datetime import date
from functools import cache
from pathlib import Path
from string import Formatter

import polib

from keepwell.domain.dates import DAY, HOUR, MINUTE
from keepwell.domain.errors import InvalidError, KeepwellError
from keepwell.domain.messages import Message

LOCALES = Path(__file__).with_name("locales")
CODES = ("en", *sorted(file.stem for file in LOCALES.glob("*.po")))
FORMATS = json.loads((LOCALES / "formats.json").read_bytes())  # `scripts/locales` writes this.

_SECONDS = {"year": 365 * DAY, "month": 30 * DAY, "week": 7 * DAY, "day": DAY, "hour": HOUR, "minute": MINUTE}


class Language:
    def __init__(self, code: str) -> None:
        self.code, self._formats = code, FORMATS[code]
        self.name: str = self._formats["name"]
        self._separators = str.maketrans({".": self._formats["decimal"], ",": self._formats["group"], "-": "−"})
        self.translations = gettext.NullTranslations()
        if code != "en":
            compiled = polib.pofile(str(LOCALES / f"{code}.po")).to_binary()
            self.translations = gettext.GNUTranslations(io.BytesIO(compiled))

    def name_of(self, code: str) -> str:
        """Return what this language calls one that a scope can have."""
        return str(self._formats["languages"][code])

    def number(self, value: float, format: str = ",") -> str:
        """Write a number by one of Python's format specifications, with this language's separators."""
        return f"{value:{format}}".translate(self._separators)

    def day(self, value: date) -> str:
        numbers = {"d": value.day, "dd": f"{value.day:02}", "M": value.month, "MM": f"{value.month:02}"}
        fields = numbers | {"MMM": self._formats["months"][value.month - 1], "y": value.year}
        return str(self._formats["date"] % fields)

    def relative(self, seconds: float) -> str:
        """Say how far off a moment is, as in "3 days ago". The seconds are negative for one in the past."""
        unit, size = next((each for each in _SECONDS.items() if abs(seconds) >= 1.5 * each[1]), ("second", 1))
        count = round(abs(seconds) / size)
        forms = self._formats["relative"][f"{'past' if seconds < 0 else 'future'} {unit}"]
        return str(forms[int(self._formats["plurals"][count % 100])].format(count))

    def gettext(self, message: str, **values: object) -> str:
        return self.translations.gettext(message) % values

    def translate(self, message: str) -> str:
        """Translate a message from below the web app by its template, and write its values as this language does."""
        if not isinstance(message, Message) or not message.values:
            return self.translations.gettext(message) if message else ""
        return _Localizer(self).format(self.translations.gettext(message.template), **message.values)

    def explain(self, error: KeepwellError) -> str:
        """Return the error as a sentence, without the name of the field that it will stand beside."""
        words = self.translate(error.problem if isinstance(error, InvalidError) else error.message)
        return words[:1].upper() + words[1:] + "." * (words[-1:] not in ".…?!")


class _Localizer(Formatter):
    def __init__(self, language: Language) -> None:
        self._language = language

    def format_field(self, value: object, format_spec: str) -> str:
        if isinstance(value, Message):
            return self._language.translate(value)
        if isinstance(value, int) and format_spec == ",":
            return self._language.number(value)
        if isinstance(value, date) and format_spec == "":
            return self._language.day(value)
        return format(value, format_spec)


_loaded = cache(Language)


def language(code: str) -> Language:
    return _loaded(code if code in CODES else "en")


def preferred(accept_language: str) -> Language:
    """Browsers list languages in their user's order."""
    asked = (part.strip()[:2].lower() for part in accept_language.split(","))
    return language(next((code for code in asked if code in CODES), "en"))
