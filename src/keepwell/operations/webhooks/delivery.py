"""Sending a watch's webhook: signed, within a time limit, and only to an address that was checked."""

import asyncio
import hmac
import socket
import ssl
from functools import cache
from ipaddress import ip_address
from typing import NamedTuple

import httpx2
from pydantic_core import to_json

from keepwell import __version__
from keepwell.domain.curation.state import Logged
from keepwell.domain.watches import Watch, is_public
from keepwell.formats.memoryvault import event_row
from keepwell.runtime import Runtime
from keepwell.storage.background import watch_rows
from keepwell.storage.background.job_rows import Job
from keepwell.storage.db.scoped import ScopeReader
from keepwell.storage.entries import event_rows

TIMEOUT_SECONDS = 5.0
CONNECT_SECONDS = 2.0  # for each address, so that a dead one leaves time for the next
RETRY_SECONDS = (2, 10, 60, 600, 3600)
SECRET_PURPOSE = "webhook"


class Outcome(NamedTuple):
    status: int | None = None
    error: str | None = None
    worth_retrying: bool = False


def resolve(host: str, port: int) -> list[str]:
    return list(dict.fromkeys(str(found[4][0]) for found in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)))


@cache
def _tls() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


async def _post(url: httpx2.URL, addresses: list[str], headers: dict[str, str], body: bytes) -> int:
    """The URL names the checked address, so no second lookup can lead elsewhere. TLS still checks the host's name."""
    timeout, named = httpx2.Timeout(None, connect=CONNECT_SECONDS), {"sni_hostname": url.raw_host.decode()}
    headers = headers | {"Host": url.netloc.decode()}
    async with (
        asyncio.timeout(TIMEOUT_SECONDS),
        httpx2.AsyncClient(verify=_tls(), trust_env=False, follow_redirects=False, timeout=timeout) as client,
    ):
        for address in addresses:
            try:
                target = url.copy_with(host=address)
                async with client.stream("POST", target, headers=headers, content=body, extensions=named) as answer:
                    return answer.status_code
            except (httpx2.ConnectError, httpx2.ConnectTimeout):
                continue
    raise ConnectionError


def send(runtime: Runtime, watch: Watch, event: Logged) -> Outcome:
    row = event_row(event)
    headers = {
        "Content-Type": "application/json",
        "User-Agent": f"keepwell/{__version__}",
        "X-MemoryVault-Watch-Id": watch.uid,
        "X-Keepwell-Delivery": row.pop("id"),
    }
    body = to_json({"watch_id": watch.uid, **row})
    if watch.sealed_secret:
        if (secret := runtime.sealer.unseal(SECRET_PURPOSE, watch.sealed_secret)) is None:
            return Outcome(error="webhook_secret_unreadable: KEEPWELL_SECRET_KEY has changed; make the watch again")
        headers["X-MemoryVault-Watch-Secret"] = secret
        headers["X-Keepwell-Signature"] = "sha256=" + hmac.digest(secret.encode(), body, "sha256").hex()
    try:
        url = httpx2.URL(watch.webhook_url or "")
        addresses = resolve(url.raw_host.decode(), url.port or (443 if url.scheme == "https" else 80))
    except (httpx2.InvalidURL, ValueError):
        return Outcome(error="webhook_url_invalid")
    except OSError:
        return Outcome(error="webhook_host_not_found", worth_retrying=True)
    if not runtime.settings.webhook_allow_private and not all(is_public(ip_address(each)) for each in addresses):
        return Outcome(error="webhook_address_not_public: KEEPWELL_WEBHOOK_ALLOW_PRIVATE=true allows it")
    try:
        status = asyncio.run(_post(url, addresses, headers, body))
    except TimeoutError:
        return Outcome(error="webhook_timeout", worth_retrying=True)
    except (httpx2.HTTPError, httpx2.InvalidURL, OSError):
        return Outcome(error="webhook_connection_failed", worth_retrying=True)
    error = None if 200 <= status < 300 else f"webhook_status_{status}"
    return Outcome(status, error, worth_retrying=status >= 500 or status in (408, 429))


def deliver(runtime: Runtime, job: Job) -> float | None:
    """Do a webhook job, and say in how many seconds to try again, if at all."""
    db = ScopeReader(runtime.database, job.payload["scope"])
    watch, event = watch_rows.by_uid(db, job.payload["watch"]), event_rows.by_id(db, job.payload["event"])
    if not (watch and watch.active and event):
        return None
    outcome = send(runtime, watch, event)
    if outcome.error != watch.last_error:
        with runtime.database.transaction() as tx:
            watch_rows.set_columns(tx, db.scope_id, watch.uid, last_error=outcome.error)
    return RETRY_SECONDS[job.attempts - 1] if outcome.worth_retrying and job.attempts <= len(RETRY_SECONDS) else None
