"""Reading a request to /authorize, and making the redirect that answers it.

A faulty request is never redirected. Anyone can register a client, so an attacker could otherwise use this server to
send people to any address.
"""

import re
from collections.abc import Mapping
from urllib.parse import urlencode

from fastapi import Request

from keepwell.domain.errors import InvalidError
from keepwell.domain.identity import oauth
from keepwell.domain.identity.oauth import Authorization, Client, OAuthError
from keepwell.domain.text import checked
from keepwell.operations.identity import client_documents, oauth_clients
from keepwell.transport.oauth.registration import check_redirect
from keepwell.transport.requests import runtime_of, url_of
from keepwell.transport.visitors import address_of

PARAMETERS = (
    "response_type",
    "client_id",
    "redirect_uri",
    "code_challenge",
    "code_challenge_method",
    "scope",
    "state",
    "resource",
)
MAX_PARAMETER_LENGTH = 4_000


def read(request: Request, sent: Mapping[str, str]) -> Authorization:
    runtime = runtime_of(request)
    given = {name: checked(sent.get(name, ""), name, MAX_PARAMETER_LENGTH).strip() for name in PARAMETERS}
    if given["response_type"] != "code":
        raise InvalidError('response_type must be "code".')
    for name in ("client_id", "redirect_uri", "code_challenge"):
        if not given[name]:
            raise InvalidError(f"{name} is required.")
    if not oauth.is_safe_redirect(uri := given["redirect_uri"]):
        raise InvalidError("redirect_uri is invalid.")
    if given["code_challenge_method"] not in ("", "S256"):
        raise InvalidError("Only S256 code_challenge_method is supported")
    if not re.fullmatch(r"[\w-]{43}", given["code_challenge"], re.ASCII):
        raise InvalidError("code_challenge must be the 43 base64url characters of a SHA-256 hash.")
    client = _client(request, given["client_id"])
    if not client.may_redirect_to(uri):
        raise InvalidError("redirect_uri is not allowed for this client.")
    check_redirect(runtime.settings, uri)
    server = oauth.server_of(given["resource"], runtime.settings.path_prefix) if given["resource"] else url_of(request)
    if server is None or server not in (url_of(request), runtime.settings.url):
        raise OAuthError("invalid_target", f"resource must be {url_of(request)}/mcp.")
    scope = " ".join(known for known in oauth.SCOPES if known in given["scope"].split())
    return Authorization(client, uri, given["code_challenge"], server, scope)


def _client(request: Request, client_id: str) -> Client:
    runtime = runtime_of(request)
    if not oauth.document_host(client_id):
        return oauth_clients.find_client(runtime, client_id)
    if not client_documents.are_accepted(runtime.settings):
        raise OAuthError("invalid_client", "This server takes no URL as a client_id. The app must register.")
    return client_documents.find_client(runtime, address_of(request), client_id)


def callback(request: Request, asked: Authorization, state: str, **result: str) -> str:
    query = urlencode(result | ({"state": state} if state else {}) | {"iss": url_of(request)})
    return asked.redirect_uri + ("&" if "?" in asked.redirect_uri else "?") + query
