"""A page is declared once. Its route, its permission and its isolation test all come from here.

A view takes the PageRequest, and then by name what it needs of the path.
The type of `scope` is the access that it needs.
"""

from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, Literal, TypeVar, get_type_hints
from urllib.parse import urlencode

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Match, Route
from starlette.types import Receive, Scope, Send

from keepwell import access
from keepwell.access import Caller, OwnerScope, ReadScope, WriteScope
from keepwell.domain.errors import (
    ForbiddenError,
    InvalidError,
    KeepwellError,
    NotFoundError,
    UnauthorizedError,
    UnavailableError,
)
from keepwell.settings import MEGABYTE
from keepwell.transport import cookies
from keepwell.transport.monitoring.logs import REQUEST_ID
from keepwell.transport.origin_checks import CONTENT_SECURITY_POLICY
from keepwell.transport.requests import check_same_origin, runtime_of, scheduler_of
from keepwell.web.forms import Fields, storable, whole_number
from keepwell.web.page_request import PageRequest

View = Callable[..., Response]
V = TypeVar("V", bound=View)

MAX_FORM_BYTES = 2 * MEGABYTE  # the longest entry, in the script whose encoding is longest


class _SharedRoute(Route):
    """On a path that also serves programs."""

    takes: Callable[[Request], bool]

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        match, found = super().matches(scope)
        return (match, found) if match is Match.FULL and self.takes(Request(scope)) else (Match.NONE, {})


@dataclass(frozen=True)
class Page:
    method: str
    path: str
    view: View
    public: bool = False
    only: Callable[[Request], bool] | None = None  # the requests that it takes, of a path that also serves programs
    gives: Literal["page", "data", "file"] = "page"
    back: View | None = None  # shows the form again after a refusal, with what was typed
    max_body_bytes: int = MAX_FORM_BYTES
    max_files: int = 1
    bulk: bool = False  # it reads or writes a whole scope
    only_reads: bool = False  # it is a POST that changes nothing, and so need not queue behind writes
    long_fields: tuple[str, ...] = ()  # Whatever goes wrong, the answer shows the text of these fields again.

    @property
    def writes(self) -> bool:
        return self.method == "POST" and not self.only_reads

    def route(self) -> Route:
        if self.only is None:
            return Route(self.path, self, methods=[self.method], max_body_size=self.max_body_bytes)
        route = _SharedRoute(self.path, self, methods=[self.method])
        route.takes = self.only
        return route

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with AsyncExitStack() as held:  # until the answer has been sent, which for a stream is after the view
            response = await self._handle(Request(scope, receive), held)
            await response(scope, receive, send)

    async def _handle(self, request: Request, held: AsyncExitStack) -> Response:
        visit = PageRequest(request)
        try:
            check_same_origin(request)
            if self.long_fields:  # They are read first, since checking the sign-in can fail too.
                visit.form = Fields(await request.form(max_files=0, max_part_size=MAX_FORM_BYTES))
                visit.long_fields = self.long_fields
            visit.signed_in = caller = await run_in_threadpool(_signed_in, request)
            if self.long_fields:
                _check_typist(visit)
            if caller is None and not self.public:
                return _to_sign_in(visit)
            if caller and self.bulk:  # before the form, so that an account has one large one in memory
                await held.enter_async_context(scheduler_of(request).bulk(caller, writes=self.writes))
            form = request.form(max_files=self.max_files, max_part_size=MAX_FORM_BYTES)
            visit.form = Fields(await held.enter_async_context(form))
            answer = partial(self._answer, visit)
            if caller is None:
                return await run_in_threadpool(answer)
            return await scheduler_of(request).run(caller, answer, writes=self.writes)
        except KeepwellError as error:
            return await run_in_threadpool(visit.render_error, error)

    def _answer(self, visit: PageRequest) -> Response:
        try:
            return self.view(visit, **_arguments(self.view, visit))
        except KeepwellError as error:
            if self.back is None:
                raise
            visit.error = error
            response = self.back(visit, **_arguments(self.back, visit))
            if self.long_fields and not visit.form_is_redrawn:
                raise
            return response


PAGES: list[Page] = []


def _declare(method: str, path: str, **options: Any) -> Callable[[V], V]:
    def declare(view: V) -> V:
        PAGES.append(Page(method, path, view, **options))
        return view

    return declare


get = partial(_declare, "GET")
post = partial(_declare, "POST")


def error_page(request: Request, error: HTTPException) -> Response:
    """For a request that no page took, or whose form could not be read."""
    visit = PageRequest(request)
    with suppress(UnavailableError):
        visit.signed_in = _signed_in(request)
    unknown = error.status_code in (404, 405)
    response = visit.render_error(
        NotFoundError("There is no page at this address.") if unknown else InvalidError(error.detail)
    )
    response.status_code = error.status_code
    response.headers.update(error.headers or {})
    return response


def failure_page(request: Request) -> Response:
    """Show an unexpected error. The page asks nothing of the database, which may be the cause."""
    visit = PageRequest(request)
    visit.error = KeepwellError(
        "The server failed unexpectedly. Its log has more under request {id}.", id=REQUEST_ID.get()
    )
    response = visit.render("error.html", status=500)
    response.status_code = 500
    response.headers["Content-Security-Policy"] = CONTENT_SECURITY_POLICY  # this answer passes no middleware
    return response


def _check_typist(visit: PageRequest) -> None:
    """Refuse a text unless the person who typed it is still signed in. Nobody else is shown it."""
    if visit.signed_in is None:
        raise UnauthorizedError("Your sign-in has expired.")
    if visit.form["typist"] not in ("", visit.caller.user.uuid):
        visit.long_fields = ()
        raise ForbiddenError("Someone else has signed in since this form was opened, so nothing was saved.")


def _signed_in(request: Request) -> Caller | None:
    """Only a sign-in opens pages: with a key, they would let it make itself a wider one."""
    with suppress(UnauthorizedError):
        caller = access.authenticate(runtime_of(request), request.cookies.get(cookies.ACCESS))
        return caller if caller.credential.kind == "signin" else None
    return None


def _to_sign_in(visit: PageRequest) -> Response:
    returns = visit.request.method == "GET" and visit.path != "/scopes"
    return visit.redirect("/login" + (f"?{urlencode({'next': visit.address})}" if returns else ""))


@cache
def needs_of(view: View) -> dict[str, type]:
    return {name: kind for name, kind in get_type_hints(view).items() if name not in ("visit", "return")}


def _arguments(view: View, visit: PageRequest) -> dict[str, Any]:
    given = visit.request.path_params
    arguments: dict[str, Any] = {}
    for name, kind in needs_of(view).items():
        if issubclass(kind, ReadScope):
            arguments[name] = _scope(visit.caller, whole_number(given["scope_id"]), kind).of_user(visit.query["user"])
        else:
            arguments[name] = whole_number(given[name]) if kind is int else storable(given[name])
    return arguments


def _scope(caller: Caller, scope_id: int, needed: type) -> ReadScope:
    try:
        scope = caller.scope(scope_id)
    except (ForbiddenError, NotFoundError):
        raise NotFoundError("This scope does not exist, or is not shared with you.") from None
    return scope.as_owner() if needed is OwnerScope else scope.for_writing() if needed is WriteScope else scope
