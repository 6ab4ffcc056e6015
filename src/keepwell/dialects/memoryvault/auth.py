"""The /auth routes, on the same accounts and sign-ins as the web app."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool

from keepwell import access
from keepwell.access import Caller
from keepwell.domain.dates import DAY
from keepwell.domain.errors import ForbiddenError, InvalidError, KeepwellError, TakenError, UnauthorizedError
from keepwell.domain.identity.accounts import User, name_from_email, normal_email
from keepwell.operations.identity import credentials
from keepwell.operations.identity import sessions as signins
from keepwell.operations.identity.sessions import Pair
from keepwell.transport import cookies
from keepwell.transport.actions.arguments import Arguments, Text, parse_json, validated
from keepwell.transport.requests import Json, bearer_of, check_same_origin, refusal, runtime_of
from keepwell.transport.visitors import address_of, device_of

A = TypeVar("A", bound=Arguments)
Handler = Callable[[Request, bytes], Response]

MAX_BODY_BYTES = 16_384
SESSION_KINDS = ("signin", "oauth")  # MemoryVault does not tell them apart

router = APIRouter(prefix="/auth", tags=["memoryvault"])


class SignUp(Arguments):
    email: Text = ""
    password: Text = ""
    display_name: Text = ""
    name: Text = ""
    brain_name: Text = ""


class LogIn(Arguments):
    email: Text = ""
    password: Text = ""
    brain_id: Text = ""


class Revocation(Arguments):
    session_id: Text = ""
    all: bool = False
    keep_current: bool = True


def _route(method: str, path: str, access: str = "public") -> Callable[[Handler], Handler]:
    def declare(handler: Handler) -> Handler:
        async def handle(request: Request) -> Response:
            try:
                if not bearer_of(request):
                    check_same_origin(request)
                response = await run_in_threadpool(handler, request, await request.body())
            except KeepwellError as error:
                response = _refused(request, error)
            response.headers["Cache-Control"] = "no-store"
            return response

        described: dict[str, Any] = {"name": handler.__name__, "description": handler.__doc__}
        described["openapi_extra"] = {"x-access": access}
        router.add_api_route(path, handle, methods=[method], max_body_size=MAX_BODY_BYTES, **described)
        return handler

    return declare


def _refused(request: Request, error: KeepwellError) -> Response:
    words = str(error)
    if isinstance(error, TakenError):
        words = "Email already registered."
    elif isinstance(error, InvalidError) and error.field == "email":
        words = "A valid email is required."
    elif isinstance(error, InvalidError) and error.field == "password":
        words = f"Password {error.problem}."
    return refusal(request, error, {"error": words})


def _read(shape: type[A], body: bytes) -> A:
    try:
        sent = parse_json(body)
    except InvalidError:
        raise InvalidError("Invalid JSON body.") from None
    return validated(shape, sent)


def _caller(request: Request) -> Caller:
    try:
        return access.authenticate(runtime_of(request), bearer_of(request) or request.cookies.get(cookies.ACCESS))
    except UnauthorizedError:
        raise UnauthorizedError("Unauthorized") from None


def _person(request: Request, task: str) -> Caller:
    """A key or an app must not be able to see, or end, its person's other ways in."""
    caller = _caller(request)
    if caller.credential.kind != "signin":
        raise ForbiddenError(f"Session {task} requires a user account.")
    return caller


def _with_cookies(request: Request, response: Response, pair: Pair) -> Response:
    settings = runtime_of(request).settings
    cookies.put(response, settings, cookies.ACCESS, pair.access_token, DAY)
    cookies.put(response, settings, cookies.REFRESH, pair.refresh_token, signins.LIFETIME_SECONDS)
    return response


def _without_cookies(request: Request, response: Response) -> Response:
    cookies.clear(response, runtime_of(request).settings)
    return response


def _signed_in(request: Request, user: User, brain_id: str = "") -> Response:
    pair = signins.sign_in(runtime_of(request), user, device_of(request), brain_id.strip())
    shown = {"id": user.uuid, "email": user.email, "display_name": user.name, "created_at": int(user.created_at)}
    return _with_cookies(request, Json({"success": True, "user": shown}), pair)


@_route("POST", "/signup")
def signup(request: Request, body: bytes) -> Response:
    """Make an account from `email`, `password` and perhaps `display_name` and `brain_name`, and sign in."""
    sent = _read(SignUp, body)
    own_name = name_from_email(normal_email(sent.email))
    details = {
        "name": sent.display_name.strip() or sent.name.strip(),
        "personal_scope": sent.brain_name.strip() or f"{own_name}'s Second Brain",
    }
    user = signins.sign_up(runtime_of(request), address_of(request), sent.email, sent.password, **details)
    return _signed_in(request, user)


@_route("POST", "/login")
def login(request: Request, body: bytes) -> Response:
    """Sign in with `email` and `password`. `brain_id` chooses a scope other than the personal one."""
    sent = _read(LogIn, body)
    user = signins.identify(runtime_of(request), address_of(request), sent.email, sent.password)
    return _signed_in(request, user, sent.brain_id)


@_route("POST", "/refresh", "cookie")
def refresh(request: Request, _: bytes) -> Response:
    """Exchange the `refresh_token` cookie for new cookies. The old ones stop working."""
    try:
        if not (token := request.cookies.get(cookies.REFRESH)):
            raise InvalidError("refresh_token cookie is required.")
        pair = signins.refresh(runtime_of(request), token)
    except (InvalidError, UnauthorizedError) as error:
        return _without_cookies(request, _refused(request, error))
    return _with_cookies(request, _without_cookies(request, Json({"success": True})), pair)


@_route("POST", "/logout", "signin")
def logout(request: Request, _: bytes) -> Response:
    """End this sign-in and clear its cookies."""
    sent = request.cookies
    signins.sign_out(runtime_of(request), sent.get(cookies.REFRESH), sent.get(cookies.ACCESS), bearer_of(request))
    return _without_cookies(request, Json({"success": True}))


@_route("GET", "/me", "read")
def me(request: Request, _: bytes) -> Response:
    """Whether the credential works."""
    _caller(request)
    return Json({"ok": True})


@_route("GET", "/sessions", "signin")
def sessions(request: Request, _: bytes) -> Response:
    """The account's sign-ins and connected apps, ended ones too, the last used first."""
    caller = _person(request, "listing")
    scopes = {scope.id: scope.info for scope in caller.scopes()}
    listed = []
    for each in sorted(credentials.issued(caller, *SESSION_KINDS), key=lambda each: each.id != caller.credential.id):
        brain = scopes.get(each.default_scope_id or 0) or caller.personal_scope().info
        is_current = each.id == caller.credential.id
        listed.append(
            {
                "id": each.uuid,
                "brain_id": brain.uuid,
                "brain_name": brain.name,
                "created_at": int(each.created_at),
                "used_at": int(time.time() if is_current else each.last_used_at or each.created_at),
                "expires_at": each.expires_at and int(each.expires_at),
                "revoked_at": each.revoked_at and int(each.revoked_at),
                "is_current": is_current,
                "is_active": each.active,
            }
        )
    return Json({"count": len(listed), "sessions": listed})


@_route("POST", "/sessions/revoke", "signin")
def revoke_sessions(request: Request, body: bytes) -> Response:
    """End the one with `session_id`, or with `all` every other one, and this one too if `keep_current` is false."""
    caller = _person(request, "revocation")
    sent = _read(Revocation, body)
    if sent.all:
        count = credentials.revoke_all(caller, SESSION_KINDS, keep_current=sent.keep_current)
        return Json({"revoked_count": count, "all": True, "kept_current_session": sent.keep_current})
    if not (uuid := sent.session_id.strip()):
        raise InvalidError("Provide session_id or all=true.")
    if any((each.id, each.uuid) == (caller.credential.id, uuid) for each in credentials.active(caller, "signin")):
        raise InvalidError(
            "Cannot revoke the current session via session_id. "
            "Use all=true with keep_current=false if you intend full logout."
        )
    return Json({"revoked_count": credentials.revoke(caller, SESSION_KINDS, uuid), "session_id": uuid})
