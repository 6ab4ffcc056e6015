"""Apps that a person lets in by OAuth: registering them, approving them, and renewing their tokens.

One approval is one credential. Its code and all its tokens are revoked together.
"""

import hmac
import time
from dataclasses import replace
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from keepwell.access import Caller
from keepwell.domain.dates import DAY, MINUTE
from keepwell.domain.identity import oauth
from keepwell.domain.identity.accounts import User, new_secret
from keepwell.domain.identity.oauth import Authorization, Client, OAuthError
from keepwell.domain.text import checked, digest
from keepwell.operations.core import rate_limits
from keepwell.operations.identity import credentials, sessions
from keepwell.operations.identity.credentials import Grant
from keepwell.operations.identity.sessions import Pair
from keepwell.runtime import Runtime
from keepwell.storage.db.database import Transaction
from keepwell.storage.identity import client_rows, credential_rows
from keepwell.storage.identity.credential_rows import Token

CODE_SECONDS = 10 * MINUTE
GRACE_SECONDS = 30
UNAPPROVED_CLIENT_SECONDS = 7 * DAY


class Claim(NamedTuple):
    """What a request for tokens says about the client that sends it. Each part may be empty."""

    client_id: str
    client_secret: str
    resource: str


class Granted(NamedTuple):
    pair: Pair
    scope: str


def register(
    runtime: Runtime, address: str, name: str | None, redirect_uris: list[str], *, confidential: bool
) -> tuple[Client, str | None]:
    """Register an app, and return the client with its secret, if it has one."""
    rate_limits.spend(runtime, rate_limits.REGISTRATIONS, address)
    secret = new_secret("") if confidential else None
    client = Client(new_secret("mcp_"), name, secret and digest(secret), redirect_uris)
    with runtime.database.transaction() as tx:
        client_rows.insert(tx, client, UNAPPROVED_CLIENT_SECONDS)
    return client, secret


def find_client(runtime: Runtime, client_id: str) -> Client:
    if client := client_rows.by_id(runtime.database, client_id):
        return client
    raise OAuthError("invalid_client", "client_id is invalid.")


def approve(runtime: Runtime, user: User, asked: Authorization, grant: Grant, by: Caller | None = None) -> str:
    """Approve an app, and return its authorization code. The person's grant decides the OAuth scope."""
    scope = oauth.READ
    if grant.writes:
        scope = oauth.FULL if asked.wants_memoryvault else f"{oauth.READ} {oauth.WRITE}"
    code, name = new_secret(""), asked.client.name or oauth.destination(asked.redirect_uri)[:100]
    bounds: dict[str, Any] = {"audience": runtime.settings.audience, "expires_at": time.time() + CODE_SECONDS}
    with runtime.database.transaction() as tx:
        credential_id = credentials.insert_credential(tx, user, "oauth", name, grant, by=by or user, **bounds)
        client_rows.add_authorization(tx, credential_id, replace(asked, scope=scope))
        credential_rows.add_token(tx, credential_id, digest(code), "code", CODE_SECONDS)
    return code


def approve_as_asked(runtime: Runtime, user: User, asked: Authorization, only_scope_id: int | None = None) -> str:
    """Approve without choices, as MemoryVault does. The app gets write access unless it asked only to read."""
    asked, write = asked.assuming(oauth.FULL), asked.scope != oauth.READ
    scopes = {only_scope_id: write} if only_scope_id else None
    grant = Grant(scopes=scopes, write=write, toolset="memoryvault" if asked.wants_memoryvault or scopes else "core")
    return approve(runtime, user, asked, grant)


def _check_known(runtime: Runtime, claim: Claim) -> None:
    """Refuse a client that this server does not know as `invalid_client`, which makes it register again."""
    if claim.client_id and not client_rows.by_id(runtime.database, checked(claim.client_id, "client_id")):
        raise OAuthError("invalid_client", "client_id is invalid.")


def _held(tx: Transaction, secret: str, *uses: str) -> Token | None:
    token = credential_rows.locked_token(tx, digest(secret))
    return token if token and token.kind == "oauth" and token.use in uses else None


def _checked(tx: Transaction, token: Token, claim: Claim, what: str) -> Authorization:
    approved = client_rows.authorization_of(tx, token.credential_id)
    client = approved.client
    if claim.client_id not in ("", client.id):
        raise OAuthError("invalid_grant", f"{what} does not match client_id.")
    if client.secret_hash and not hmac.compare_digest(client.secret_hash, digest(claim.client_secret)):
        raise OAuthError("invalid_client", "client_secret is missing or wrong.")
    if claim.resource and oauth.server_of(claim.resource, urlsplit(approved.resource).path) != approved.resource:
        raise OAuthError("invalid_target", f"{what} was issued for {approved.resource}, not for that resource.")
    return approved


def redeem(runtime: Runtime, claim: Claim, code: str, verifier: str, redirect_uri: str) -> Granted:
    """Exchange an authorization code for tokens.

    A code works once. A second use means that someone else has it, and revokes the tokens of the first use.
    """
    _check_known(runtime, claim)
    with runtime.database.transaction() as tx:
        if token := _held(tx, code, "code"):
            approved = _checked(tx, token, claim, "Authorization code")
            if redirect_uri not in ("", approved.redirect_uri):
                raise OAuthError("invalid_grant", "Authorization code does not match redirect_uri.")
            if not approved.is_proved_by(verifier):
                raise OAuthError("invalid_grant", "code_verifier validation failed.")
            if token.spent_at is None:
                credential_rows.spend(tx, token.hash)
                return Granted(sessions.issue_pair(tx, token.credential_id), approved.scope)
            credentials.revoke_ids(tx, None, [token.credential_id], "its code was used twice")
    raise OAuthError("invalid_grant", "Authorization code is invalid or expired.")


def refresh(runtime: Runtime, claim: Claim, refresh_token: str) -> Granted:
    """Exchange a refresh token for a new pair of tokens.

    A prompt repeat, as from a parallel call, gets the same pair. A later repeat means theft, and ends the approval.
    """
    _check_known(runtime, claim)
    with runtime.database.transaction() as tx:
        if token := _held(tx, refresh_token, "refresh"):
            approved = _checked(tx, token, claim, "Refresh token")
            if token.spent_at is None:
                credential_rows.end_bearers_by(tx, token.credential_id, time.time() + GRACE_SECONDS)
                pair = sessions.issue_pair(tx, token.credential_id)
                credential_rows.spend(tx, token.hash, runtime.sealer.seal("refresh", " ".join(pair)))
                return Granted(pair, approved.scope)
            if same := runtime.sealer.unseal("refresh", token.sealed or "", GRACE_SECONDS):
                return Granted(Pair(*same.split()), approved.scope)
            credentials.revoke_ids(tx, None, [token.credential_id], "a refresh token was used twice")
    raise OAuthError("invalid_grant", "Refresh token is invalid or expired.")


def revoke(runtime: Runtime, claim: Claim, secret: str) -> None:
    """Revoke the approval that an access or refresh token belongs to. An unknown token is not an error."""
    with runtime.database.transaction() as tx:
        if token := _held(tx, secret, "bearer", "refresh"):
            _checked(tx, token, claim, "The token")
            credentials.revoke_by_holder(tx, token.credential_id)
