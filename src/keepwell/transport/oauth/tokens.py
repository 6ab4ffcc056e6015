"""The token and revocation endpoints."""

import base64
from collections import defaultdict
from contextlib import suppress
from urllib.parse import parse_qsl, unquote_plus

from fastapi import APIRouter, Request, Response
from pydantic.alias_generators import to_snake

from keepwell.domain.errors import InvalidError
from keepwell.domain.identity.accounts import TERMINAL_KEY_PREFIX
from keepwell.domain.identity.oauth import OAuthError
from keepwell.operations.identity import oauth_clients, sessions, terminals
from keepwell.operations.identity.oauth_clients import Claim
from keepwell.transport.actions.arguments import parse_json
from keepwell.transport.oauth.replies import endpoint, reply
from keepwell.transport.requests import runtime_of, url_of
from keepwell.transport.visitors import address_of

router = APIRouter()


def _parameters(body: bytes) -> defaultdict[str, str]:
    """Read parameters from a form or from JSON, where MemoryVault's clients may use camelCase.

    Missing ones are empty.
    """
    pairs = parse_json(body).items() if body.lstrip()[:1] == b"{" else parse_qsl(body.decode(errors="replace"))
    return defaultdict(str, {to_snake(name[:40]): value.strip() for name, value in pairs if isinstance(value, str)})


def _claim(request: Request, sent: defaultdict[str, str]) -> Claim:
    scheme, _, encoded = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            client_id, secret = map(unquote_plus, base64.b64decode(encoded).decode().split(":", 1))
            return Claim(client_id, secret, sent["resource"])
        raise OAuthError("invalid_client", "The Basic credentials cannot be read.")
    return Claim(sent["client_id"], sent["client_secret"], sent["resource"])


@router.post("/token", openapi_extra={"x-access": "client"})
@endpoint
def token(request: Request, body: bytes) -> Response:
    """Exchange an authorization code, a refresh token or a terminal's device code for new tokens."""
    runtime, sent = runtime_of(request), _parameters(body)
    match sent["grant_type"]:
        case "authorization_code" if sent["code"] and sent["code_verifier"]:
            claim = _claim(request, sent)
            granted = oauth_clients.redeem(runtime, claim, sent["code"], sent["code_verifier"], sent["redirect_uri"])
        case "authorization_code":
            raise InvalidError("grant_type=authorization_code requires code and code_verifier.")
        case "refresh_token" if sent["refresh_token"]:
            granted = oauth_clients.refresh(runtime, _claim(request, sent), sent["refresh_token"])
        case "refresh_token":
            raise InvalidError("refresh_token is required.")
        case "urn:ietf:params:oauth:grant-type:device_code":
            user, key = terminals.redeem(runtime, sent["device_code"])
            return reply({"access_token": key, "token_type": "Bearer", "email": user.email})
        case "":
            raise InvalidError("grant_type is required.")
        case _:
            raise OAuthError(
                "unsupported_grant_type", "Supported grant types are authorization_code and refresh_token."
            )
    lifetime = {"token_type": "Bearer", "expires_in": sessions.ACCESS_SECONDS}
    return reply(granted.pair._asdict() | lifetime | {"scope": granted.scope})


@router.post("/device_authorization", openapi_extra={"x-access": "public"})
@endpoint
def device_authorization(request: Request, body: bytes) -> Response:
    """Begin to sign in the terminal called `name`, as `keepwell login` does (RFC 8628)."""
    started = terminals.start(runtime_of(request), address_of(request), _parameters(body)["name"])
    page = f"{url_of(request)}/terminal"
    links = {"verification_uri": page, "verification_uri_complete": f"{page}?code={started.user_code}"}
    return reply(started._asdict() | links | {"expires_in": terminals.CODE_SECONDS, "interval": 1})


@router.post("/revoke", openapi_extra={"x-access": "client"})
@endpoint
def revoke(request: Request, body: bytes) -> Response:
    """Disconnect the app or the terminal that `token` belongs to (RFC 7009)."""
    sent = _parameters(body)
    if not sent["token"]:
        raise InvalidError("token is required.")
    if sent["token"].startswith(TERMINAL_KEY_PREFIX):
        terminals.sign_out(runtime_of(request), sent["token"])
    else:
        oauth_clients.revoke(runtime_of(request), _claim(request, sent), sent["token"])
    return reply({})
