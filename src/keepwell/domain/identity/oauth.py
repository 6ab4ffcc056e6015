"""OAuth's rules: scopes, redirect URIs, resources and PKCE."""

import base64
import hashlib
import hmac
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from urllib.parse import SplitResult, urlsplit

from keepwell.domain.errors import KeepwellError
from keepwell.settings import LOOPBACK_HOSTS

READ, WRITE = "memory:read", "memory:write"
FULL = "mcp:full"  # MemoryVault's only scope
SCOPES = (READ, WRITE, FULL)
RESOURCE_PATHS = ("", "/mcp", "/api/mcp")  # one audience
TRUSTED_DOMAINS = ("claude.ai", "claude.com", "poke.com")  # these may register without ADMIN_TOKEN
MAX_URI_LENGTH = 2_000
MAX_REDIRECT_URIS = 20

# What a browser runs, shows or fetches itself, and so is no app's scheme.
_BROWSER_SCHEMES = {"javascript", "vbscript", "data", "blob", "file", "filesystem", "about", "view-source"}
_BROWSER_SCHEMES |= {"ftp", "ws", "wss", "intent", "mailto"}
# No user name before the host, no fragment, and nothing that browsers and Python would split differently.
_URI = re.compile(
    r"[a-z][a-z0-9+.-]*:(//([\w.-]+|\[[0-9a-f:]+\])(:\d{1,5})?|(?=/[^/]))([/?][\w\-.~:/?@!$&'()*+,;=%]*)?",
    re.ASCII | re.IGNORECASE,
)


class OAuthError(KeepwellError):
    """A refusal with one of the protocol's error codes."""

    def __init__(self, code: str, description: str) -> None:
        super().__init__(description)
        self.code = code


@dataclass(frozen=True, slots=True)
class Client:
    id: str
    name: str | None  # as it calls itself
    secret_hash: str | None
    redirect_uris: list[str]

    @property
    def publisher(self) -> str | None:
        """Return the host that publishes this client's metadata document. A registered client has none."""
        return document_host(self.id)

    def may_redirect_to(self, uri: str) -> bool:
        """Tell whether the URI is registered. It must match exactly, apart from the port of a loopback address."""
        return any(_without_loopback_port(uri) == _without_loopback_port(known) for known in self.redirect_uris)


@dataclass(frozen=True, slots=True)
class Authorization:
    """What an app asked for, which its code and tokens stay bound to."""

    client: Client
    redirect_uri: str
    code_challenge: str
    resource: str
    scope: str

    @property
    def wants_memoryvault(self) -> bool:
        """Tell whether the app asked only for MemoryVault's OAuth scope.

        One that asks for every scope is not its client.
        """
        return {*self.scope.split()} & {*SCOPES} == {FULL}

    def assuming(self, scope: str) -> "Authorization":
        return replace(self, scope=self.scope or scope)

    def is_proved_by(self, verifier: str) -> bool:
        return hmac.compare_digest(challenge_of(verifier), self.code_challenge)


def challenge_of(verifier: str) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).decode().rstrip("=")


def _split(uri: str) -> SplitResult | None:
    try:
        parts = urlsplit(uri)
        well_formed = len(uri) <= MAX_URI_LENGTH and _URI.fullmatch(uri) and parts.port != 0
    except ValueError:
        return None
    return parts if well_formed else None


def is_safe_redirect(uri: str) -> bool:
    """Return whether the URI is HTTPS, HTTP on loopback, or under an app's own scheme."""
    parts = _split(uri)
    if parts is None or parts.scheme in _BROWSER_SCHEMES:
        return False
    if parts.scheme == "http":
        return parts.hostname in LOOPBACK_HOSTS
    return parts.scheme != "https" or bool(parts.hostname)


def is_under(uri: str, domains: Collection[str]) -> bool:
    host = urlsplit(uri).hostname or ""
    return any(f".{host}".endswith(f".{domain.lower().lstrip('*.')}") for domain in domains)


def destination(uri: str) -> str:
    """Return where a redirect leads, to show to a person. An app's own scheme is included: it can claim any host."""
    parts = urlsplit(uri)
    return parts.netloc if parts.scheme in ("http", "https") else f"{parts.scheme}://{parts.netloc}"


def _without_loopback_port(uri: str) -> str:
    parts = urlsplit(uri)
    return re.sub(r":\d+(?=[/?]|$)", "", uri, count=1) if parts.port and parts.hostname in LOOPBACK_HOSTS else uri


def server_of(resource: str, prefix: str = "") -> str | None:
    """Return the URL of the server that a resource indicator names, if its path is one of Keepwell's under `prefix`."""
    parts = _split(resource)
    if parts is None or parts.path.rstrip("/") not in [prefix + path for path in RESOURCE_PATHS]:
        return None
    usual_port = ":443" if parts.scheme == "https" else ":80"
    return f"{parts.scheme}://{parts.netloc.lower().removesuffix(usual_port)}{prefix}"


def document_host(client_id: str) -> str | None:
    """Return the host that publishes the client's metadata document, if the client's id is the URL of one."""
    parts = _split(client_id)
    if parts is None or parts.scheme != "https" or not parts.hostname:
        return None
    return parts.netloc if parts.path.strip("/") and not {".", ".."} & set(parts.path.split("/")) else None
