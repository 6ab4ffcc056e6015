"""The languages of the interface: English, and one for each .po file in locales/."""

import gettext
import io
import re
from functools import cache
from pathlib import Path

from babel import Locale
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po

from keepwell.domain.errors import InvalidError, KeepwellError

LOCALES = Path(__file__).with_name("locales")
CODES = ("en", *sorted(file.stem for file in LOCALES.glob("*.po")))


class Language:
    def __init__(self, code: str) -> None:
        self.code, self.locale = code, Locale(code)
        self.translations = gettext.NullTranslations()
        self._patterns: list[tuple[re.Pattern[str], str]] = []
        if code == "en":
            return
        with (LOCALES / f"{code}.po").open("rb") as file:
            catalog = read_po(file)
        write_mo(compiled := io.BytesIO(), catalog)
        self.translations = gettext.GNUTranslations(io.BytesIO(compiled.getvalue()))
        self._patterns = [
            (re.compile(re.escape(message.id).replace(r"\{\}", "(.*)")), str(message.string))
            for message in catalog
            if isinstance(message.id, str) and "{}" in message.id
        ]

    def gettext(self, message: str, **values: object) -> str:
        return self.translations.gettext(message) % values

    def translate(self, english: str) -> str:
        """A message from below the web app. It arrives filled in, so the catalog has `{}` for each of its values."""
        for pattern, translation in self._patterns:
            if found := pattern.fullmatch(english):
                return translation.format(*found.groups())
        return self.translations.gettext(english)

    def explain(self, error: KeepwellError) -> str:
        """As a sentence, without the name of the field that it will stand beside."""
        words = self.translate(error.problem if isinstance(error, InvalidError) else str(error))
        return words[:1].upper() + words[1:] + "." * (words[-1:] not in ".…?!")


_loaded = cache(Language)


def language(code: str) -> Language:
    return _loaded(code if code in CODES else "en")


def preferred(accept_language: str) -> Language:
    """Browsers list languages in their user's order."""
    asked = (part.strip()[:2].lower() for part in accept_language.split(","))
    return language(next((code for code in asked if code in CODES), "en"))
