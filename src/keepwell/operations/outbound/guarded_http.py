"""Requests to URLs that users or strangers supply. They go only to an address that was checked, within a time limit."""

import asyncio
import socket
import ssl
from functools import cache
from ipaddress import ip_address
from typing import Literal, NamedTuple

import httpx2

from keepwell.domain.watches import is_public
from keepwell.settings import Settings
from keepwell.version import VERSION

TIMEOUT_SECONDS = 5.0
CONNECT_SECONDS = 2.0  # for each address, so that a dead one leaves time for the next

Reason = Literal["url_invalid", "host_not_found", "address_not_public", "timeout", "connection_failed"]


class NoAnswerError(Exception):
    """The request was not sent, or was not answered."""

    def __init__(self, reason: Reason) -> None:
        super().__init__(reason)
        self.reason = reason


class Answer(NamedTuple):
    status: int
    body: bytes


def resolve(host: str, port: int) -> list[str]:
    return list(dict.fromkeys(str(found[4][0]) for found in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)))


@cache
def _tls() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


def request(
    settings: Settings, method: str, url: str, headers: dict[str, str], body: bytes | None = None, *, read: int = 0
) -> Answer:
    """Send one request, and return its status with the first `read` bytes of its answer. Redirects are not followed."""
    try:
        target = httpx2.URL(url)
        addresses = resolve(target.raw_host.decode(), target.port or (443 if target.scheme == "https" else 80))
    except (httpx2.InvalidURL, ValueError):
        raise NoAnswerError("url_invalid") from None
    except OSError:
        raise NoAnswerError("host_not_found") from None
    if not settings.webhook_allow_private and not all(is_public(ip_address(each)) for each in addresses):
        raise NoAnswerError("address_not_public")
    try:
        return asyncio.run(_exchange(method, target, addresses, headers, body, read))
    except TimeoutError:
        raise NoAnswerError("timeout") from None
    except (httpx2.HTTPError, httpx2.InvalidURL, OSError):
        raise NoAnswerError("connection_failed") from None


async def _exchange(
    method: str, url: httpx2.URL, addresses: list[str], headers: dict[str, str], body: bytes | None, read: int
) -> Answer:
    """Connect to a checked address, so that no second lookup can lead elsewhere. TLS still checks the host's name."""
    timeout, named = httpx2.Timeout(None, connect=CONNECT_SECONDS), {"sni_hostname": url.raw_host.decode()}
    # A compressed answer could grow past any limit.
    own = {"Host": url.netloc.decode(), "User-Agent": f"keepwell/{VERSION}", "Accept-Encoding": "identity"}
    async with (
        asyncio.timeout(TIMEOUT_SECONDS),
        httpx2.AsyncClient(verify=_tls(), trust_env=False, timeout=timeout, headers=headers | own) as client,
    ):
        for address in addresses:
            try:
                async with client.stream(method, url.copy_with(host=address), content=body, extensions=named) as answer:
                    content, chunks = b"", answer.aiter_raw()
                    while len(content) < read and (chunk := await anext(chunks, b"")):
                        content += chunk
                    return Answer(answer.status_code, content[:read])
            except (httpx2.ConnectError, httpx2.ConnectTimeout):
                continue
    raise ConnectionError
