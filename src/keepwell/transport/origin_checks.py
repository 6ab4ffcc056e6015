"""Host and Origin checks, and the headers that every answer carries."""

from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from keepwell.settings import LOOPBACK_HOSTS, Settings
from keepwell.transport.path_prefix import path_of
from keepwell.transport.requests import Json, is_own_origin

POLICY_WITHOUT_FORM_ACTION = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "base-uri 'none'; frame-ancestors 'none'"
)
CONTENT_SECURITY_POLICY = f"{POLICY_WITHOUT_FORM_ACTION}; form-action 'self'"
_ON_PAGES = {
    "Content-Security-Policy": CONTENT_SECURITY_POLICY,
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "no-referrer",
    "Permissions-Policy": "camera=(), microphone=(), geolocation=()",
    "Strict-Transport-Security": "max-age=31536000",  # browsers heed it only over HTTPS
}
_ON_ALL = {
    "X-Content-Type-Options": "nosniff",
    "Access-Control-Allow-Methods": "GET, POST, PUT, PATCH, DELETE, OPTIONS",
    "Access-Control-Allow-Headers": "Content-Type, Authorization, Accept, MCP-Protocol-Version, Mcp-Method, Mcp-Name",
    "Access-Control-Expose-Headers": "WWW-Authenticate, Retry-After, X-Request-Id",
    "Vary": "Origin",
}
_RAW_ON_ALL = Headers(_ON_ALL).raw


def _host_name(url: str) -> str:
    with suppress(ValueError):
        return urlsplit(url).hostname or ""
    return ""


def _is_address(name: str) -> bool:
    with suppress(ValueError):
        return ip_address(name) is not None
    return False


class OriginCheck:
    """Keeps other sites' pages from using a visitor's browser to reach this server."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._settings = settings
        self._hosts = {*LOOPBACK_HOSTS, _host_name(settings.url)}
        self._origins = {origin.lower().rstrip("/") for origin in settings.cors_origins}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers = Headers(scope=scope)
        origin = headers.get("origin")
        welcome = origin is None or self._welcomes(origin, headers)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                answer = MutableHeaders(scope=message)
                answer.raw.extend(_RAW_ON_ALL)
                for allowed in [origin] if origin and welcome else self._settings.cors_origins[:1]:
                    answer["Access-Control-Allow-Origin"] = allowed
                if answer.get("content-type", "").startswith("text/html"):
                    for name, value in _ON_PAGES.items():
                        answer.setdefault(name, value)
            await send(message)

        app = self._refusal(scope, headers, welcome) or self._app
        return await app(scope, receive, send_with_headers)

    def _welcomes(self, origin: str, headers: Headers) -> bool:
        is_local = _host_name(origin) in LOOPBACK_HOSTS  # a tool on the visitor's own machine, such as an inspector
        return is_local or origin.lower() in self._origins or is_own_origin(self._settings, headers)

    def _refusal(self, scope: Scope, headers: Headers, welcome: bool) -> Response | None:
        host = _host_name("//" + headers.get("host", ""))
        # DNS rebinding needs a name, so a bare address is safe. Monitors come under any name.
        if host not in self._hosts and not _is_address(host) and path_of(scope) not in ("/readyz", "/metrics"):
            return Json({"error": "This server does not answer to that Host. Set KEEPWELL_PUBLIC_URL to its URL."}, 421)
        if scope["method"] == "OPTIONS":
            return Response()
        if not welcome and (
            scope["method"] not in ("GET", "HEAD") or "authorization" in headers or "x-api-key" in headers
        ):
            return Json({"error": "Requests from that Origin are refused. KEEPWELL_CORS_ORIGINS can allow it."}, 403)
        return None
