"""Serving under the path of KEEPWELL_PUBLIC_URL, such as `/memory`.

Routes, views and templates are all written as if the server were at the root. On the way in, `PathPrefix` tells the
router of the prefix. On the way out, `McpRequest` adds it to redirects and to the addresses in a page.
"""

import re
from collections.abc import Iterable

from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Receive, Scope, Send

# A `<` in a page always opens a tag, since text is escaped.
_TAG = re.compile(r"<[a-z][^<>]*>")
_ATTRIBUTE = re.compile(r"""(\s([\w-]+)=(["']))(.*?)\3""", re.DOTALL)
_HOLDS_ADDRESS = re.compile(r"href|src|action|formaction|data-.+")


class PathPrefix:
    """Gives each request the prefix as its `root_path`, whether or not the proxy has stripped it."""

    def __init__(self, app: ASGIApp, prefix: str, own_paths: Iterable[str]) -> None:
        self._app, self._prefix = app, prefix
        # Under a prefix such as `/api`, a stripped path can look like one that is not, so the proxy has to strip it.
        self._recognisable = prefix.split("/")[1] not in {path.split("/")[1] for path in own_paths}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            path = scope["path"]
            if self._recognisable and f"{path}/".startswith(f"{self._prefix}/"):
                path = path.removeprefix(self._prefix) or "/"
            scope["root_path"], scope["path"] = self._prefix, self._prefix + path
            _prefer_own_cookies(MutableHeaders(scope=scope))
        await self._app(scope, receive, send)


def _prefer_own_cookies(headers: MutableHeaders) -> None:
    """Reverse the cookies, since another app on the host may use our names.

    Browsers send our cookies first, and Starlette keeps the last cookie of each name.
    """
    if sent := "; ".join(headers.getlist("cookie")):
        headers["cookie"] = "; ".join(reversed(sent.split("; ")))


def path_of(scope: Scope) -> str:
    """Return the request's path as the routes know it, without the prefix."""
    path: str = scope["path"]
    return path.removeprefix(scope.get("root_path", ""))


def prefixed(prefix: str, address: str) -> str:
    """Return an address as a browser must see it. Only one that starts at this server's root changes."""
    return prefix + address if address.startswith("/") and not address.startswith("//") else address


def prefixed_html(prefix: str, html: str) -> str:
    """Return the HTML with the prefix on the addresses in its links, forms, sources and `data-` attributes."""

    def attribute(found: re.Match[str]) -> str:
        opening, name, quote, value = found.groups()
        return f"{opening}{prefixed(prefix, value)}{quote}" if _HOLDS_ADDRESS.fullmatch(name) else found[0]

    return _TAG.sub(lambda tag: _ATTRIBUTE.sub(attribute, tag[0]), html) if prefix else html
