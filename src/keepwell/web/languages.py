"""The languages of the interface: English, and one for each .po file in locales/."""

import gettext
import io
from datetime import date
from functools import cache
from pathlib import Path
from string import Formatter

from babel import Locale
from babel.dates import format_date
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po
from babel.numbers import format_decimal

from keepwell.domain.errors import InvalidError, KeepwellError
from keepwell.domain.messages import Message

LOCALES = Path(__file__).with_name("locales")
CODES = ("en", *sorted(file.stem for file in LOCALES.glob("*.po")))


class Language:
    def __init__(self, code: str) -> None:
        self.code, self.locale = code, Locale(code)
        self.translations = gettext.NullTranslations()
        if code == "en":
            return
        with (LOCALES / f"{code}.po").open("rb") as file:
            catalog = read_po(file)
        write_mo(compiled := io.BytesIO(), catalog)
        self.translations = gettext.GNUTranslations(io.BytesIO(compiled.getvalue()))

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
            return format_decimal(value, locale=self._language.locale)
        if isinstance(value, date) and format_spec == "":
            return format_date(value, "medium", self._language.locale)
        return format(value, format_spec)


_loaded = cache(Language)


def language(code: str) -> Language:
    return _loaded(code if code in CODES else "en")


def preferred(accept_language: str) -> Language:
    """Browsers list languages in their user's order."""
    asked = (part.strip()[:2].lower() for part in accept_language.split(","))
    return language(next((code for code in asked if code in CODES), "en"))
