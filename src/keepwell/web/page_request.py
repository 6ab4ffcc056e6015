"""One request for a page: who makes it, what they sent, and the ways to answer."""

import json
from collections import Counter
from collections.abc import AsyncIterable, Iterable, Mapping
from functools import cached_property
from typing import Any
from urllib.parse import quote, urlencode

from pydantic_core import to_json
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response, StreamingResponse

from keepwell.access import Caller, ReadScope
from keepwell.domain.errors import KeepwellError, RateLimitError, StaleError, UnavailableError
from keepwell.domain.identity.accounts import User
from keepwell.domain.text import fold, shortened
from keepwell.operations.entries import users
from keepwell.operations.identity import sessions
from keepwell.transport import cookies
from keepwell.transport.path_prefix import path_of, prefixed, prefixed_html
from keepwell.transport.requests import runtime_of, status_of
from keepwell.transport.visitors import address_of, device_of
from keepwell.web import dead_ends, languages, themes
from keepwell.web.forms import Fields, Form, Refusal, fingerprint, fingerprints
from keepwell.web.languages import Language
from keepwell.web.templating import environment
from keepwell.web.themes import Look

NO_STORE = {"Cache-Control": "no-store"}
UNBUFFERED = NO_STORE | {"X-Accel-Buffering": "no"}  # or nginx holds the pieces back
LINES = "application/x-ndjson"
MAX_PAGE = 100_000
_NOTICE = "notice"
_NOTICE_SECONDS = 60
_MAX_WARNINGS, _MAX_WARNING_LENGTH = 6, 300  # A cookie holds 4 kB.
_LIST_STATE = ("q", "page", "entry", "user")  # These parameters say which part of a list a page shows.


class PageRequest:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.runtime = runtime_of(request)
        self.path: str = quote(path_of(request.scope))
        self.query = Fields(request.query_params)
        self.form = Fields()
        self.signed_in: Caller | None = None
        self.error: KeepwellError | None = None
        self.long_fields: tuple[str, ...] = ()  # A refusal must show the text of these fields again.
        self.form_is_redrawn = False
        self._theirs: dict[str, str] = {}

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

    def in_same_list(self, address: str) -> str:
        """Return an address with this page's filter and page number, so that a form leads back to the same rows."""
        query = urlencode({name: self.query[name] for name in _LIST_STATE if self.query[name]})
        return address + (f"?{query}" if query else "")

    def within(self, scope: ReadScope, path: str = "", **query: Any) -> str:
        """Return the address of one of a scope's pages, for the same user of the application."""
        asked = urlencode({name: value for name, value in {"user": scope.user, **query}.items() if value})
        return f"/scopes/{scope.id}{path}" + (f"?{asked}" if asked else "")

    def has_users(self, scope: ReadScope) -> bool:
        return users.exist(scope)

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
        if self.refusal and action == self.path:
            self.form_is_redrawn = True
            return Form(action, self.form if self.request.method == "POST" else self.query, self.refusal, self._theirs)
        return Form(action)

    def changes_to(self, stored: Mapping[str, str]) -> dict[str, str]:
        """Return the fields that the person changed in a form, so that a stale tab does not undo a newer change.

        If one of those fields has changed in the store too, raise an error. The form can then be sent again.
        """
        seen = dict(zip(stored, (self.form["seen"] or fingerprints(stored)).split(), strict=False))
        changed = {name: self.form[name] for name in stored if fingerprint(self.form[name]) != seen.get(name)}
        self._theirs = {
            name: stored[name]
            for name, value in changed.items()
            if fingerprint(stored[name]) not in (seen.get(name), fingerprint(value))
        }
        if self._theirs:
            self.form = self.form.changed({**stored, **changed, "seen": fingerprints(stored)})
            raise StaleError("This was changed elsewhere while the form was open. Save again to overwrite that change.")
        return changed

    @cached_property
    def scopes(self) -> list[ReadScope]:
        return self.caller.scopes()

    @cached_property
    def _namesakes(self) -> Counter[str | tuple[str, str]]:
        names = [(fold(scope.info.name), fold(scope.owner_name)) for scope in self.scopes]
        return Counter([*names, *(name for name, _ in names)])

    def whose(self, scope: ReadScope) -> str:
        """Return what tells a scope from others of its name: its owner, and its id if that is not enough."""
        name = fold(scope.info.name)
        if self._namesakes[name] < 2:
            return ""
        return scope.owner_name + f", #{scope.id}" * (self._namesakes[name, fold(scope.owner_name)] > 1)

    def name_of(self, scope: ReadScope) -> str:
        return f"{scope.info.name} ({whose})" if (whose := self.whose(scope)) else scope.info.name

    @cached_property
    def notices(self) -> list[str]:
        """Return what the form before this page had to say: its outcome, and then any warnings."""
        said = self.runtime.sealer.unseal("notices", self.request.cookies.get(_NOTICE, ""), _NOTICE_SECONDS)
        return json.loads(said) if said else []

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
        vars(self).pop("refusal", None)  # A page that was given up may have used it.
        if isinstance(error, UnavailableError):
            self.signed_in = None  # their list of scopes is in the database too
        if self.long_fields:
            return self.render("unsaved.html", status=status_of(error))
        named = {"entry_id": self.query["replaces"], **self.request.path_params}
        nearby = dead_ends.surroundings(self.signed_in, named) if self.signed_in else {}
        return self.render("error.html", status=status_of(error), **nearby)

    def redirect(self, to: str, notice: str | None = None, warnings: Iterable[str] = ()) -> Response:
        """Lead on to another page. A script that sent the form is told the address, and goes there itself."""
        status = 204 if self.request.headers.get("x-requested-with") == "fetch" else 303
        response = RedirectResponse(prefixed(self.runtime.settings.path_prefix, to), status, NO_STORE)
        if notice:
            said = [shortened(self.language.translate(each), _MAX_WARNING_LENGTH) for each in warnings]
            sealed = self.runtime.sealer.seal("notices", to_json([notice, *said[:_MAX_WARNINGS]]).decode())
            cookies.put(response, self.runtime.settings, _NOTICE, sealed, _NOTICE_SECONDS)
        return response

    def back_to(self, path: str, notice: str, warnings: Iterable[str] = ()) -> Response:
        """Return to the list that a form was sent from."""
        return self.redirect(self.in_same_list(path), notice, warnings)

    def _end_sign_in(self) -> None:
        """End the sign-in by either cookie, since one from /auth/login lasts long after its access token."""
        sessions.sign_out(self.runtime, *map(self.request.cookies.get, (cookies.ACCESS, cookies.REFRESH)))

    def sign_in(self, user: User, to: str, method: str = "password", notice: str | None = None) -> Response:
        self._end_sign_in()
        token = sessions.sign_in_browser(self.runtime, user, device_of(self.request), method)
        response = self.redirect(to, notice)
        cookies.put(response, self.runtime.settings, cookies.ACCESS, token, sessions.LIFETIME_SECONDS)
        return response

    def sign_out(self, to: str, notice: str | None = None) -> Response:
        self._end_sign_in()
        response = self.redirect(to, notice)
        cookies.clear(response, self.runtime.settings)
        return response
