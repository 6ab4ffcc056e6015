"""Calling a server's routes. Hooks run on every prompt, so this imports only what starts quickly."""

import base64
import http.client
import json
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, suppress
from typing import Any
from urllib.parse import SplitResult, quote, unquote, urlencode, urlsplit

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

TIMEOUT_SECONDS = 300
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


class RefusedError(KeepwellError):
    """A refusal that names none of Keepwell's own errors, such as a proxy's."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


def encoded(arguments: object) -> bytes:
    """Return the arguments as JSON, with dataclasses as objects and dates as text."""

    def plain(value: Any) -> Any:
        fields = getattr(value, "__dataclass_fields__", None)
        return {name: getattr(value, name) for name in fields} if fields else str(value)

    # Half a surrogate pair goes as its escape, for the server to name the field that holds it.
    return json.dumps(arguments, default=plain, ensure_ascii=False).encode(errors="backslashreplace")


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


class Remote(Connection):
    """Redirects are not followed, so the key goes to this address alone."""

    def __init__(self, url: str, key: str | None, timeout: float = TIMEOUT_SECONDS) -> None:
        self.url, self._key, self._timeout = url, key, timeout

    def send(self, method: str, path: str, arguments: Mapping[str, Any]) -> Iterator[bytes]:
        in_path = {name: quote(str(value), safe="") for name, value in arguments.items() if f"{{{name}}}" in path}
        path, others = path.format(**in_path), {name: arguments[name] for name in arguments if name not in in_path}
        if method not in ("GET", "DELETE"):
            return self.exchange(method, path, encoded(others))
        query = {name: encoded(value) if isinstance(value, dict | list) else value for name, value in others.items()}
        return self.exchange(method, f"{path}?{urlencode(query, errors='replace')}")

    def exchange(
        self, method: str, path: str, body: bytes | None = None, headers: Mapping[str, str] | None = None
    ) -> Iterator[bytes]:
        address = urlsplit(self.url)
        proxy = _proxy_for(address)
        sent = {"Content-Type": "application/json", **(headers or {})}
        if self._key:
            sent["Authorization"] = f"Bearer {self._key}"
        try:
            with closing(self._connect(address, proxy)) as connection:
                target = address.path + path
                if proxy and address.scheme == "http":  # with no tunnel, the proxy itself reads the request
                    target, sent = self.url + path, sent | _proxy_login(proxy)
                with suppress(BrokenPipeError):  # the server refused before it had read it all, and says why
                    connection.request(method, target, body, sent)
                answer = connection.getresponse()
                if answer.status >= 300:
                    raise self._refusal(answer)
                yield from answer
                if answer.length:  # reading by lines takes a broken connection for the end
                    raise UnavailableError(f"The answer from {self.url} was cut off. Try again.")
        except (OSError, http.client.HTTPException) as error:
            way = f" through the proxy {_host_and_port(proxy)}" if proxy else ""
            raise UnavailableError(f"{self.url} cannot be reached{way}: {error}. Is the server running?") from error

    def _connect(self, address: SplitResult, proxy: SplitResult | None) -> http.client.HTTPConnection:
        peer = _host_and_port(proxy) if proxy else address.netloc
        if address.scheme == "http":
            return http.client.HTTPConnection(peer, timeout=self._timeout)
        connection = http.client.HTTPSConnection(peer, timeout=self._timeout)
        if proxy:
            connection.set_tunnel(address.netloc, headers=_proxy_login(proxy))
        return connection

    def _refusal(self, answer: http.client.HTTPResponse) -> KeepwellError:
        if moved := answer.getheader("Location"):
            return RefusedError(f"{self.url} redirects to {moved}. Connect to that server instead.", answer.status)
        with suppress(ValueError, KeyError, TypeError, AttributeError):
            refusal = json.loads(answer.read())
            error = refusal.get("error_description") or refusal["error"]
            if isinstance(error, str):
                return RefusedError(error, answer.status)
            if error["message"] in ("Not Found", "Method Not Allowed"):
                return RefusedError(f"{self.url} lacks a route that this needs. Upgrade that server.", answer.status)
            return _error_from(error, answer.status, answer.getheader("Retry-After"))
        message = f"{self.url} answered {answer.status} {answer.reason}."
        return TooLargeError(message) if answer.status == 413 else RefusedError(message, answer.status)


def _proxy_for(address: SplitResult) -> SplitResult | None:
    """Return the HTTP proxy that the environment names for a server. Loopback never goes through one."""
    is_local = address.hostname in ("localhost", "127.0.0.1", "::1")
    if is_local or not any(name.lower().endswith("_proxy") for name in os.environ):
        return None
    from urllib.request import getproxies, proxy_bypass

    proxies = getproxies()
    if not (named := proxies.get(address.scheme) or proxies.get("all")) or proxy_bypass(address.netloc):
        return None
    proxy = urlsplit(named if "://" in named else f"http://{named}")
    return proxy if proxy.scheme == "http" else None


def _host_and_port(proxy: SplitResult) -> str:
    peer = proxy.netloc.rpartition("@")[2]
    return peer if ":" in peer.rpartition("]")[2] else f"{peer}:80"


def _proxy_login(proxy: SplitResult) -> dict[str, str]:
    login = base64.b64encode(unquote(f"{proxy.username}:{proxy.password or ''}").encode()).decode()
    return {"Proxy-Authorization": f"Basic {login}"} if proxy.username else {}
