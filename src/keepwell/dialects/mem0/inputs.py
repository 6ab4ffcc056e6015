"""The argument types of mem0's routes, and the places where an entry keeps what mem0 knows of a memory."""

from datetime import UTC, date, datetime
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema

from keepwell.domain.dates import DAY
from keepwell.domain.entries import MAX_USER_LENGTH
from keepwell.domain.errors import InvalidError
from keepwell.domain.written_dates import read_date
from keepwell.transport.actions.arguments import Integer, NumberAsText, between, decoded, rule, text_of

# A memory's user is the entry's user. The rest is in its metadata, under mem0's own names.
OTHER_IDS = ("agent_id", "app_id", "run_id")
IDS = ("user_id", *OTHER_IDS)
EXPIRY = "expiration_date"
MAX_BATCH = 1_000

_LAST_MOMENT = 32_503_680_000  # the year 3000
_PRECISION = 1e-6  # A reply shows a moment in whole microseconds.


def span_of(value: Any, field: str | None = None) -> tuple[float, float]:
    """Return the start and the end of a day, or of a moment in ISO form or Unix seconds. The default zone is UTC."""
    if isinstance(value, str) and value.strip().replace(".", "", 1).isdecimal() and len(value.strip()) > 8:
        value = float(value)
    if isinstance(value, str) and ":" not in value:
        start = datetime.combine(read_date(value, field), datetime.min.time(), UTC).timestamp()
        return start, start + DAY
    if isinstance(value, str):
        try:
            written = datetime.fromisoformat(value.strip())
            value = written.replace(tzinfo=written.tzinfo or UTC).timestamp()
        except (ValueError, OverflowError):
            value = None
    if type(value) not in (int, float) or not 0 <= value < _LAST_MOMENT:
        raise InvalidError("must be a day, an ISO time or Unix seconds", field)
    return value - _PRECISION, value + _PRECISION


def _moment(value: Any) -> float:
    start, end = span_of(value)
    if not -_PRECISION <= start < _LAST_MOMENT:
        raise InvalidError("must be from 1970 to 2999")
    return start if end - start >= DAY else round(start + _PRECISION, 6)


def day_of(value: Any, field: str | None = None) -> date:
    return datetime.fromtimestamp(sum(span_of(value, field)) / 2, UTC).date()


def _one_name(name: str) -> str:
    if name == "*":
        raise ValueError('cannot be "*", which stands for anyone in a filter')
    return name


Name = Annotated[str, NumberAsText, text_of(MAX_USER_LENGTH, required=True)]
OneName = Annotated[Name, AfterValidator(_one_name)]
MemoryId = Annotated[str, text_of(200, required=True)]
JsonObject = Annotated[dict[str, Any], BeforeValidator(decoded)]
Moment = Annotated[float, BeforeValidator(rule(_moment)), Field(description="Unix seconds, an ISO time or a day.")]
Expiry = Annotated[
    str,
    BeforeValidator(rule(lambda value: "" if value == "" else str(day_of(value)))),
    WithJsonSchema({"type": "string", "format": "date"}),
]
PageNumber = Annotated[Integer, between(1, 1_000_000)]
TopK = Annotated[Integer, between(1, 1_000)]
