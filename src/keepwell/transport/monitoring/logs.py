"""The log, as lines of JSON or as plain words on a terminal. It never holds a secret or what people saved."""

import logging
import sys
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

from pydantic_core import to_json

REQUEST_ID: ContextVar[str | None] = ContextVar("request_id", default=None)

_DISCREET = ("keepwell", "uvicorn")  # whose messages are known to quote nothing that a client sent


def configuration(level: str) -> dict[str, Any]:
    """Return the settings for `dictConfig`. Libraries log only warnings, since lower levels show URLs and messages."""
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"lines": {"()": Plain if sys.stderr.isatty() else JsonLines}},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "lines"}},
        "root": {"handlers": ["stderr"], "level": "WARNING"},
        "loggers": {"keepwell": {"level": level.upper()}},
    }


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return to_json(_fields(record), fallback=str).decode()


class Plain(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = _fields(record)
        del fields["time"], fields["logger"], fields["process"]
        opening = [self.formatTime(record, "%H:%M:%S"), fields.pop("level").upper(), fields.pop("message")]
        trace = fields.pop("exception", [])
        return "\n  ".join([" ".join([*opening, *(f"{name}={value}" for name, value in fields.items())]), *trace])


def _fields(record: logging.LogRecord) -> dict[str, Any]:
    message = record.getMessage() if record.name.startswith(_DISCREET) else str(record.msg).partition("\n")[0]
    fields = {
        "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
        "level": record.levelname.lower(),
        "logger": record.name,
        "message": message.encode(errors="replace").decode(),
        "process": record.process,
        "request_id": REQUEST_ID.get(),
        **getattr(record, "fields", {}),
        "exception": _trace(record.exc_info[1], set()) if record.exc_info else None,
    }
    return {name: value for name, value in fields.items() if value is not None}


def _trace(error: BaseException | None, seen: set[int]) -> list[str]:
    """Return an error's type and stack, and then those of its causes. The message is omitted: it may quote an entry."""
    if error is None or id(error) in seen:
        return []
    seen.add(id(error))
    frames = [
        f"  {frame.f_globals.get('__name__')}:{line} {frame.f_code.co_name}"
        for frame, line in traceback.walk_tb(error.__traceback__)
    ]
    causes = error.exceptions if isinstance(error, BaseExceptionGroup) else [error.__cause__ or error.__context__]
    name = f"{type(error).__module__}.{type(error).__qualname__}".removeprefix("builtins.")
    return [name, *frames[::-1], *(line for cause in causes for line in _trace(cause, seen))]
