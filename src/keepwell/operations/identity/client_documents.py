"""OAuth clients that do not register. Their id is the HTTPS URL of a JSON document that describes them."""

import logging
import time

from pydantic import BaseModel, Field, ValidationError

from keepwell.domain.dates import MINUTE
from keepwell.domain.identity import oauth
from keepwell.domain.identity.accounts import MAX_NAME_LENGTH
from keepwell.domain.identity.oauth import Client, OAuthError
from keepwell.domain.text import shortened
from keepwell.operations.core import rate_limits
from keepwell.operations.identity.oauth_clients import UNAPPROVED_CLIENT_SECONDS
from keepwell.operations.outbound import guarded_http
from keepwell.runtime import Runtime
from keepwell.settings import Settings
from keepwell.storage.identity import client_rows

log = logging.getLogger(__name__)

FRESH_SECONDS = 10 * MINUTE  # long enough for one sign-in to need one fetch
MAX_DOCUMENT_BYTES = 16_384


class _Document(BaseModel):
    client_id: str
    client_name: str | None = None
    redirect_uris: list[str] = Field(min_length=1, max_length=oauth.MAX_REDIRECT_URIS)
    token_endpoint_auth_method: str = "none"
    token_endpoint_auth_methods_supported: list[str] = []


def are_accepted(settings: Settings) -> bool:
    """Return whether this server takes such clients. ADMIN_TOKEN closes registration, and they must not get past it."""
    return settings.client_documents and not settings.admin_token


def find_client(runtime: Runtime, address: str, url: str) -> Client:
    """Return the client that the document at `url` describes. `address` is the network address of whoever asks."""
    if client := client_rows.fetched_since(runtime.database, url, time.time() - FRESH_SECONDS):
        return client
    rate_limits.spend(runtime, rate_limits.DOCUMENT_FETCHES, address)
    client = _described(url, _fetch(runtime.settings, url))
    with runtime.database.transaction() as tx:
        client_rows.store_fetched(tx, client, UNAPPROVED_CLIENT_SECONDS)
    return client


def _fetch(settings: Settings, url: str) -> bytes:
    """Fetch a client's document. A stranger chooses the URL, so only the operator's log says why a fetch failed."""
    try:
        answer = guarded_http.request(settings, "GET", url, {"Accept": "application/json"}, read=MAX_DOCUMENT_BYTES + 1)
        failure = None if answer.status == 200 else f"status_{answer.status}"
    except guarded_http.NoAnswerError as error:
        failure = error.reason
    if failure:
        log.warning("A client's metadata document could not be fetched from %s: %s", oauth.document_host(url), failure)
        raise OAuthError(
            "invalid_client",
            "The document at client_id could not be fetched. "
            "On a server that cannot reach the internet, set KEEPWELL_CLIENT_DOCUMENTS=false.",
        )
    if len(answer.body) > MAX_DOCUMENT_BYTES:
        raise OAuthError("invalid_client", "The document at client_id is larger than 16 KB.")
    return answer.body


def _described(url: str, body: bytes) -> Client:
    try:
        document = _Document.model_validate_json(body)
    except ValidationError:
        raise OAuthError("invalid_client", "The document at client_id is not a client's metadata.") from None
    if document.client_id != url:
        raise OAuthError("invalid_client", "The document at client_id names another client_id.")
    if "none" not in (document.token_endpoint_auth_method, *document.token_endpoint_auth_methods_supported):
        raise OAuthError("invalid_client", 'The document at client_id must allow the authentication method "none".')
    name = shortened((document.client_name or "").replace("\0", " "), MAX_NAME_LENGTH) or None
    return Client(url, name, None, list(filter(oauth.is_safe_redirect, document.redirect_uris)))
