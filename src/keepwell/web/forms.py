"""Reading what a form or a query string sent, and showing it again beside its error."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from typing import IO, Any

from starlette.datastructures import ImmutableMultiDict, UploadFile

from keepwell.domain.errors import InvalidError, KeepwellError
from keepwell.domain.text import digest
from keepwell.domain.written_dates import read_date


def whole_number(text: str) -> int:
    """Zero, which is nothing's id, for what is not one."""
    return int(text) if re.fullmatch(r"[0-9]{1,15}", text) else 0


def storable(text: str) -> str:
    """Browsers send every line break as CRLF, which would make each edit change every line."""
    return text.replace("\r\n", "\n").replace("\x00", "\ufffd").encode(errors="replace").decode()


class Fields:
    """An absent field reads as empty."""

    def __init__(self, sent: ImmutableMultiDict[str, Any] | None = None) -> None:
        self._sent = sent or ImmutableMultiDict()

    def __contains__(self, name: str) -> bool:
        return name in self._sent

    def __iter__(self) -> Iterator[str]:
        return iter(self._sent.keys())

    def __getitem__(self, name: str) -> str:
        return next(iter(self.all(name)), "")

    def all(self, name: str) -> list[str]:
        return [storable(value) for value in self._sent.getlist(name) if isinstance(value, str)]

    def changed(self, values: Mapping[str, str]) -> "Fields":
        """Return a copy in which some fields have other values."""
        kept = [(name, value) for name, value in self._sent.multi_items() if name not in values]
        return Fields(ImmutableMultiDict([*kept, *values.items()]))

    def number(self, name: str) -> int:
        return whole_number(self[name].strip())

    def day(self, name: str) -> date | None:
        return read_date(self[name], name) if self[name].strip() else None

    def file(self, name: str) -> tuple[str, bytes]:
        filename, content = self.files(name)[0]
        return filename, content.read()

    def files(self, name: str) -> list[tuple[str, IO[bytes]]]:
        """Return one or more uploads. They can be read until the answer has been sent."""
        uploads = [each for each in self._sent.getlist(name) if isinstance(each, UploadFile)]
        chosen: list[tuple[str, IO[bytes]]] = [(each.filename, each.file) for each in uploads if each.filename]
        if not chosen:
            raise InvalidError("choose a file first", name)
        return chosen


def fingerprint(value: str) -> str:
    return digest(storable(value))[:8]


def fingerprints(stored: Mapping[str, str]) -> str:
    """Return the value of a form's `seen` field, from which `changes_to` learns what the form showed at first."""
    return " ".join(map(fingerprint, stored.values()))


@dataclass
class Refusal:
    """A form's error, which the page shows once: beside its field, else in its form, else at the top."""

    error: KeepwellError
    message: str
    shown: bool = False

    def take(self, field: str | None = None) -> str:
        if self.shown or (field and getattr(self.error, "field", None) != field):
            return ""
        self.shown = True
        return self.message


@dataclass(frozen=True)
class Form:
    """A form as a template draws it. Only one that was just refused has values and an error."""

    action: str
    sent: Fields | None = None
    refusal: Refusal | None = None
    theirs: Mapping[str, str] | None = None  # These values were stored by someone else while the form was open.

    def value(self, name: str, default: Any = "") -> Any:
        return default if self.sent is None else self.sent[name]

    def has(self, name: str, value: Any, default: bool) -> bool:
        return default if self.sent is None else str(value) in self.sent.all(name)

    def error(self, field: str | None = None) -> str:
        return self.refusal.take(field) if self.refusal else ""
