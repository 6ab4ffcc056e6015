"""Dynamic client registration (RFC 7591)."""

import hmac
import time

from fastapi import APIRouter, Request, Response

from keepwell.domain.errors import InvalidError
from keepwell.domain.identity import oauth
from keepwell.domain.identity.accounts import MAX_NAME_LENGTH
from keepwell.domain.identity.oauth import MAX_REDIRECT_URIS, OAuthError
from keepwell.domain.text import digest, shortened
from keepwell.operations.identity import oauth_clients
from keepwell.settings import LOOPBACK_HOSTS, Settings
from keepwell.transport.actions.arguments import Arguments, Listed, Text, parse_json, validated
from keepwell.transport.oauth.replies import endpoint, reply
from keepwell.transport.requests import bearer_of, runtime_of
from keepwell.transport.visitors import address_of

AUTH_METHODS = ("none", "client_secret_post", "client_secret_basic")
GRANT_TYPES = ("authorization_code", "refresh_token")

router = APIRouter()


class Metadata(Arguments):
    redirect_uris: Listed[Text] = []  # noqa: RUF012
    client_name: Text = ""
    token_endpoint_auth_method: Text = "none"


def check_redirect(settings: Settings, uri: str) -> None:
    if not oauth.is_safe_redirect(uri):
        raise InvalidError("A redirect URI must be https, http on loopback or an app's own scheme, with no fragment.")
    allowed = settings.oauth_redirect_domain_allowlist
    if allowed and not oauth.is_under(uri, [*allowed, *oauth.TRUSTED_DOMAINS, *LOOPBACK_HOSTS]):
        raise InvalidError(f"{oauth.destination(uri)} is not in OAUTH_REDIRECT_DOMAIN_ALLOWLIST.")


def _metadata(settings: Settings, body: bytes) -> Metadata:
    sent = validated(Metadata, parse_json(body))
    if not sent.redirect_uris:
        raise InvalidError("redirect_uris must be a non-empty array.")
    if len(sent.redirect_uris) > MAX_REDIRECT_URIS:
        raise InvalidError(f"A client can have {MAX_REDIRECT_URIS} redirect URIs.")
    if sent.token_endpoint_auth_method not in AUTH_METHODS:
        raise InvalidError(f"must be one of {', '.join(AUTH_METHODS)}", "token_endpoint_auth_method")
    for uri in sent.redirect_uris:
        check_redirect(settings, uri)
    return sent


def _check_admin_token(request: Request, uris: list[str]) -> None:
    token = runtime_of(request).settings.admin_token
    if not token or all(uri.startswith("https:") and oauth.is_under(uri, oauth.TRUSTED_DOMAINS) for uri in uris):
        return
    if not hmac.compare_digest(digest(bearer_of(request) or ""), digest(token.get_secret_value())):
        raise OAuthError(
            "unauthorized", "A valid admin bearer token is required unless every redirect_uri uses a trusted domain."
        )


@router.post("/register", status_code=201, openapi_extra={"x-access": "admin"})
@endpoint
def register(request: Request, body: bytes) -> Response:
    """Register an app by its `redirect_uris`, and perhaps `client_name` and `token_endpoint_auth_method`."""
    runtime = runtime_of(request)
    try:
        sent = _metadata(runtime.settings, body)
    except InvalidError as error:
        raise OAuthError("invalid_client_metadata", str(error)) from None
    _check_admin_token(request, sent.redirect_uris)
    name, method = shortened(sent.client_name, MAX_NAME_LENGTH) or None, sent.token_endpoint_auth_method
    client, secret = oauth_clients.register(
        runtime, address_of(request), name, sent.redirect_uris, confidential=method != "none"
    )
    registered = {
        "client_id": client.id,
        "client_id_issued_at": int(time.time()),
        "client_secret": secret,
        "client_secret_expires_at": 0,
        "redirect_uris": client.redirect_uris,
        "token_endpoint_auth_method": method,
        "grant_types": GRANT_TYPES,
        "response_types": ["code"],
        "client_name": client.name,
    }
    # Some MCP clients fail on a null. ADMIN_TOKEN shuts those out, and marks a server whose clients know MemoryVault's.
    if not runtime.settings.admin_token:
        registered = {name: value for name, value in registered.items() if value is not None}
    return reply(registered, 201)
