"""The token and revocation endpoints."""

import base64
from collections import defaultdict
from contextlib import suppress
from urllib.parse import parse_qsl, unquote_plus

from fastapi import APIRouter, Request, Response
from pydantic.alias_generators import to_snake

from keepwell.domain.errors import InvalidError
from keepwell.domain.identity.oauth import OAuthError
from keepwell.operations.identity import oauth_clients, sessions
from keepwell.operations.identity.oauth_clients import Claim
from keepwell.transport.actions.arguments import parse_json
from keepwell.transport.oauth.replies import endpoint, reply
from keepwell.transport.requests import runtime_of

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
    """Exchange an authorization code, or a refresh token, for new tokens."""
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
        case "":
            raise InvalidError("grant_type is required.")
        case _:
            raise OAuthError(
                "unsupported_grant_type", "Supported grant types are authorization_code and refresh_token."
            )
    lifetime = {"token_type": "Bearer", "expires_in": sessions.ACCESS_SECONDS}
    return reply(granted.pair._asdict() | lifetime | {"scope": granted.scope})


@router.post("/revoke", openapi_extra={"x-access": "client"})
@endpoint
def revoke(request: Request, body: bytes) -> Response:
    """Disconnect the app that `token` belongs to (RFC 7009)."""
    sent = _parameters(body)
    if not sent["token"]:
        raise InvalidError("token is required.")
    oauth_clients.revoke(runtime_of(request), _claim(request, sent), sent["token"])
    return reply({})
