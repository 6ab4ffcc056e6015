"""Calling a server that the user has named, directly or through a proxy."""

import base64
import http.client
import os
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from urllib.parse import SplitResult, unquote, urlsplit

from keepwell.client.connection import HEADERS, TIMEOUT_SECONDS, Body, HttpConnection, RefusedError, refusal
from keepwell.domain.errors import KeepwellError, UnavailableError


class Remote(HttpConnection):
    """Redirects are not followed, so the key goes to this address alone."""

    def __init__(self, url: str, key: str | None, timeout: float = TIMEOUT_SECONDS) -> None:
        self.url, self._key, self._timeout = url, key, timeout

    def exchange(
        self, method: str, path: str, body: Body | None = None, headers: Mapping[str, str] | None = None
    ) -> Iterator[bytes]:
        address = urlsplit(self.url)
        proxy = _proxy_for(address)
        sent = {**HEADERS, **(headers or {})}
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
        return refusal(self.url, answer.status, answer.read(), answer.getheader("Retry-After"))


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
