"""Calling a server's routes. Hooks run on every prompt, so this imports only what starts quickly."""

import io
import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import IO, Any
from urllib.parse import quote, urlencode

from keepwell.domain.errors import (
    ForbiddenError,
    InvalidError,
    KeepwellError,
    NotFoundError,
    PlanLimitError,
    RateLimitError,
    StaleError,
    TakenError,
    TooLargeError,
    UnauthorizedError,
    UnavailableError,
)
from keepwell.version import VERSION

TIMEOUT_SECONDS = 300
HEADERS = {"Content-Type": "application/json", "User-Agent": f"keepwell/{VERSION}"}
_NOT_OURS = "The answer is not Keepwell's. Check the server's URL."


_ERRORS = {
    kind.code: kind
    for kind in (
        ForbiddenError,
        NotFoundError,
        PlanLimitError,
        StaleError,
        TooLargeError,
        UnauthorizedError,
        UnavailableError,
    )
}


Body = bytes | IO[bytes]


class RefusedError(KeepwellError):
    """A refusal that names none of Keepwell's own errors, such as a proxy's."""

    def __init__(self, message: str, status: int, code: str = KeepwellError.code) -> None:
        super().__init__(message)
        self.status, self.code = status, code


def encoded(arguments: object) -> bytes:
    """Return the arguments as JSON, with dataclasses as objects and dates as text."""

    def plain(value: Any) -> Any:
        fields = getattr(value, "__dataclass_fields__", None)
        return {name: getattr(value, name) for name in fields} if fields else str(value)

    # Half a surrogate pair goes as its escape, for the server to name the field that holds it.
    return json.dumps(arguments, default=plain, ensure_ascii=False).encode(errors="backslashreplace")


def files_among(arguments: Mapping[str, Any]) -> dict[str, IO[bytes]]:
    """Return the argument that is an open file, if there is one. It travels as it is, and not in JSON."""
    return {name: arguments[name] for name, value in arguments.items() if isinstance(value, io.IOBase)}


def length_of(body: Body) -> int:
    """Return a body's length, and rewind a file to be sent."""
    if isinstance(body, bytes):
        return len(body)
    length = body.seek(0, io.SEEK_END)
    body.seek(0)
    return length


def _error_from(problem: Mapping[str, Any], status: int = 200, retry_after: str | None = None) -> KeepwellError:
    """Rebuild the error that the server raised, so that a caller catches the same class with a server or without."""
    message, field = str(problem["message"]), problem.get("field")
    if problem.get("code") == RateLimitError.code:
        return RateLimitError(message, int(retry_after or 0))
    if problem.get("code") in (InvalidError.code, TakenError.code):
        return InvalidError(message.removeprefix(f"{field}: "), field)
    kind = _ERRORS.get(problem.get("code", ""))
    return kind(message) if kind else RefusedError(message, status)


class Connection(ABC):
    """Calls routes by their method and their path as it is declared, such as `/entries/{entry_id}`."""

    @abstractmethod
    def send(self, method: str, path: str, arguments: Mapping[str, Any]) -> Iterable[bytes]:
        """Return the answer's body, line by line."""

    def call(self, method: str, path: str, /, **arguments: Any) -> Any:
        answers = list(self.stream(method, path, **arguments))
        if len(answers) != 1:
            raise UnavailableError(_NOT_OURS)
        return answers[0]

    def stream(self, method: str, path: str, /, **arguments: Any) -> Iterator[Any]:
        given = {name: value for name, value in arguments.items() if value is not None}
        for line in self.send(method, path, given):
            try:
                item = json.loads(line)
            except ValueError:
                item = None
            if not isinstance(item, dict):
                raise UnavailableError(_NOT_OURS)
            if "error" in item:
                raise _error_from(item["error"])
            yield item


class HttpConnection(Connection):
    """A connection that sends each call as an HTTP request."""

    def send(self, method: str, path: str, arguments: Mapping[str, Any]) -> Iterator[bytes]:
        in_path = {name: quote(str(value), safe="") for name, value in arguments.items() if f"{{{name}}}" in path}
        path, others = path.format(**in_path), {name: arguments[name] for name in arguments if name not in in_path}
        file = next((others.pop(name) for name in files_among(others)), None)
        if method not in ("GET", "DELETE") and file is None:
            return self.exchange(method, path, encoded(others))
        query = {name: encoded(value) if isinstance(value, dict | list) else value for name, value in others.items()}
        headers = file and {"Content-Type": "application/octet-stream", "Content-Length": str(length_of(file))}
        return self.exchange(method, f"{path}?{urlencode(query, errors='replace')}", file, headers)

    @abstractmethod
    def exchange(
        self, method: str, path: str, body: Body | None = None, headers: Mapping[str, str] | None = None
    ) -> Iterator[bytes]:
        """Send one request, and yield the answer's body line by line. A refusal is raised."""


def refusal(url: str, status: int, body: bytes, retry_after: str | None) -> KeepwellError:
    """Return the error that an answer with a failing status stands for."""
    with suppress(ValueError, KeyError, TypeError, AttributeError):
        sent = json.loads(body)
        error = sent.get("error_description") or sent["error"]
        if isinstance(error, str):
            return RefusedError(error, status, sent["error"] if "error_description" in sent else KeepwellError.code)
        if error["message"] in ("Not Found", "Method Not Allowed"):
            return RefusedError(f"{url} lacks a route that this needs. Upgrade that server.", status)
        return _error_from(error, status, retry_after)
    if status == 413:
        return TooLargeError(f"The request is larger than {url} takes.")
    return RefusedError(f"{url} answered {status}.", status)
