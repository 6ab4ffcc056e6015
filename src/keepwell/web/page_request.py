"""One request for a page: who makes it, what they sent, and the ways to answer."""

from collections.abc import AsyncIterable, Iterable
from functools import cached_property
from typing import Any
from urllib.parse import quote, urlencode

from pydantic_core import to_json
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response, StreamingResponse

from keepwell.access import Caller
from keepwell.domain.errors import KeepwellError, RateLimitError, UnavailableError
from keepwell.domain.identity.accounts import User
from keepwell.operations.identity import sessions
from keepwell.transport import cookies
from keepwell.transport.path_prefix import path_of, prefixed, prefixed_html
from keepwell.transport.requests import runtime_of, status_of
from keepwell.transport.visitors import address_of, device_of
from keepwell.web import languages, themes
from keepwell.web.forms import Fields, Form, Refusal
from keepwell.web.languages import Language
from keepwell.web.templating import environment
from keepwell.web.themes import Look

NO_STORE = {"Cache-Control": "no-store"}
UNBUFFERED = NO_STORE | {"X-Accel-Buffering": "no"}  # or nginx holds the pieces back
LINES = "application/x-ndjson"
MAX_PAGE = 100_000
_NOTICE = "notice"
_NOTICE_SECONDS = 60


class Visit:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.runtime = runtime_of(request)
        self.path: str = quote(path_of(request.scope))
        self.query = Fields(request.query_params)
        self.form = Fields()
        self.signed_in: Caller | None = None
        self.error: KeepwellError | None = None

    @property
    def caller(self) -> Caller:
        """The person who is signed in. Only a page that is not public can count on one."""
        assert self.signed_in
        return self.signed_in

    @property
    def network_address(self) -> str:
        return address_of(self.request)

    @property
    def address(self) -> str:
        return self.address_with()

    def address_with(self, **changes: Any) -> str:
        """This page's path and query, with some parameters changed. Empty ones are left out."""
        pairs = [(name, value) for name, value in self.request.query_params.multi_items() if name not in changes]
        query = urlencode([(name, value) for name, value in [*pairs, *changes.items()] if value])
        return self.path + (f"?{query}" if query else "")

    @property
    def page_number(self) -> int:
        return min(self.query.number("page") or 1, MAX_PAGE)

    @cached_property
    def language(self) -> Language:
        if self.signed_in:
            return languages.language(self.signed_in.user.language)
        return languages.preferred(self.request.headers.get("accept-language", ""))

    @cached_property
    def look(self) -> Look:
        return Look.of(self.request.cookies.get(themes.COOKIE, ""))

    def gettext(self, message: str, **values: object) -> str:
        return self.language.gettext(message, **values)

    @cached_property
    def refusal(self) -> Refusal | None:
        return Refusal(self.error, self.language.explain(self.error)) if self.error else None

    def form_at(self, action: str) -> Form:
        if self.refusal and action.partition("#")[0] == self.path:
            return Form(action, self.form if self.request.method == "POST" else self.query, self.refusal)
        return Form(action)

    @cached_property
    def notice(self) -> str | None:
        """What the form before this page had to say."""
        return self.runtime.sealer.unseal(_NOTICE, self.request.cookies.get(_NOTICE, ""), _NOTICE_SECONDS)

    def fragment(self, template: str, /, **context: Any) -> str:
        user = self.signed_in.user if self.signed_in else None
        html = environment(self.language).get_template(template).render(context, visit=self, user=user)
        return prefixed_html(self.runtime.settings.path_prefix, html)

    def render(self, template: str, /, **context: Any) -> Response:
        status = status_of(self.error) if self.error else 200
        response = HTMLResponse(self.fragment(template, **context), status, NO_STORE)
        if isinstance(self.error, RateLimitError):
            response.headers["Retry-After"] = str(self.error.retry_after)
        if _NOTICE in self.request.cookies:
            cookies.put(response, self.runtime.settings, _NOTICE, "", 0)
        return response

    @property
    def wants_updates(self) -> bool:
        """Whether a script asks, which can show an answer piece by piece."""
        return LINES in self.request.headers.get("accept", "")

    def stream(self, updates: AsyncIterable[Any]) -> Response:
        return StreamingResponse((to_json(update) + b"\n" async for update in updates), 200, UNBUFFERED, LINES)

    def render_error(self, error: KeepwellError) -> Response:
        self.error = error
        if isinstance(error, UnavailableError):
            self.signed_in = None  # their list of scopes is in the database too
        return self.render("error.html", status=status_of(error), message=self.language.explain(error))

    def redirect(self, to: str, notice: str | None = None) -> Response:
        response = RedirectResponse(prefixed(self.runtime.settings.path_prefix, to), 303, NO_STORE)
        if notice:
            sealed = self.runtime.sealer.seal(_NOTICE, notice)
            cookies.put(response, self.runtime.settings, _NOTICE, sealed, _NOTICE_SECONDS)
        return response

    def with_warnings(self, notice: str, warnings: Iterable[str]) -> str:
        return " ".join([notice, *map(self.language.translate, warnings)])

    def _end_sign_in(self) -> None:
        """End the sign-in by either cookie, since one from /auth/login lasts long after its access token."""
        sessions.sign_out(self.runtime, *map(self.request.cookies.get, (cookies.ACCESS, cookies.REFRESH)))

    def sign_in(self, user: User, to: str) -> Response:
        self._end_sign_in()
        token = sessions.sign_in_browser(self.runtime, user, device_of(self.request))
        response = self.redirect(to)
        cookies.put(response, self.runtime.settings, cookies.ACCESS, token, sessions.LIFETIME_SECONDS)
        return response

    def sign_out(self, to: str, notice: str | None = None) -> Response:
        self._end_sign_in()
        response = self.redirect(to, notice)
        cookies.clear(response, self.runtime.settings)
        return response
