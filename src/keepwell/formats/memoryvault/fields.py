"""Reading the fields of a row that another program may have written."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import date
from typing import Any, TypeVar
from uuid import uuid4

from pydantic_core import from_json

from keepwell.domain.curation.memories import LAST_MOMENT, MAX_ID_LENGTH
from keepwell.domain.curation.scores import clamp
from keepwell.domain.entries import MAX_LABEL_LENGTH, MAX_TEXT_LENGTH
from keepwell.domain.errors import InvalidError, TooLargeError
from keepwell.domain.text import checked
from keepwell.domain.watches import compact_json
from keepwell.domain.written_dates import read_date
from keepwell.spools import Spool

T = TypeVar("T")

MAX_ROWS = 500_000  # This limits one list, and all snapshots together.


class Row:
    """A row of an export. A missing or mistyped field gets its default, and one that cannot be stored is refused."""

    def __init__(self, fields: Any, now: float) -> None:
        self.fields: dict[str, Any] = fields if isinstance(fields, dict) else {}
        self.now = now

    def text(self, name: str, limit: int = MAX_LABEL_LENGTH) -> str | None:
        value = self.fields.get(name)
        return checked(value, name, limit) if isinstance(value, str) else None

    def id(self, name: str) -> str:
        number = self.fields.get(name)
        return (
            checked(str(number), name, MAX_ID_LENGTH) if type(number) is int else self.text(name, MAX_ID_LENGTH) or ""
        ).strip()

    def uid(self) -> str:
        return self.id("id") or str(uuid4())

    def number(self, name: str) -> float | None:
        value = self.fields.get(name)
        if isinstance(value, str | int | float) and not isinstance(value, bool):
            with suppress(ValueError, OverflowError):
                return float(value) if math.isfinite(float(value)) else None
        return None

    def score(self, name: str, default: float) -> float:
        return default if (value := self.number(name)) is None else clamp(value)

    def moment(self, name: str) -> float | None:
        if (value := self.number(name)) is not None and not 0 <= value <= LAST_MOMENT:
            raise InvalidError("must be a time in Unix seconds", name)
        return value

    def stamps(self) -> tuple[float, float]:
        created, updated = self.moment("created_at"), self.moment("updated_at")
        return self.now if created is None else created, self.now if updated is None else updated

    def day(self, name: str) -> date | None:
        return read_date(text, name) if (text := self.text(name)) else None

    def inner(self, name: str) -> "Row":
        return Row(self.fields.get(name), self.now)

    def listed(self, name: str) -> Sequence[Any]:
        if not isinstance(items := self.fields.get(name) or [], list | Spool):
            raise InvalidError("must be a list", name)
        if len(items) > MAX_ROWS:
            raise TooLargeError(
                "{name} has {count:,} rows, and the limit is {limit:,}.", name=name, count=len(items), limit=MAX_ROWS
            )
        return items

    def each(self, name: str, read: Callable[["Row"], T | None]) -> list[T]:
        return list(self.one_by_one(name, read))

    def one_by_one(self, name: str, read: Callable[["Row"], T | None]) -> Iterator[T]:
        for position, item in enumerate(self.listed(name)):
            try:
                found = read(Row(item, self.now))
            except InvalidError as error:
                raise InvalidError(error.problem, f"{name}[{position}].{error.field}") from None
            if found is not None:
                yield found

    def json(self, name: str) -> Any:
        """Return a value that may be written as JSON text. One that is not JSON counts as absent."""
        value = self.fields.get(name)
        with suppress(ValueError, TypeError, RecursionError):
            text = value if isinstance(value, str) else compact_json(value) or ""
            parsed = from_json(checked(text, name, MAX_TEXT_LENGTH))
            return parsed if compact_json(parsed) else None
        return None
