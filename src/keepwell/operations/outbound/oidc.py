"""Talking to an OpenID Connect provider: the authorization code flow, with PKCE.

Nothing is cached. Sign-ins are rare, and so a rotated key or a moved endpoint works at once on every replica.
"""

import logging
from typing import Any, NamedTuple
from urllib.parse import quote_plus

import httpx2
from joserfc import jwt
from joserfc.errors import ClaimError, ExpiredTokenError, JoseError
from joserfc.jwk import KeySet
from joserfc.jws import JWSRegistry

from keepwell.domain.errors import UnauthorizedError, UnavailableError
from keepwell.domain.identity.oauth import challenge_of
from keepwell.settings import Settings

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 10
CLOCK_SKEW_SECONDS = 60
_ALGORITHMS = [*(f"{kind}{bits}" for kind in ("RS", "PS", "ES") for bits in (256, 384, 512)), "EdDSA", "Ed25519"]
_ADDRESS_CLAIMS = ("email", "email_verified", "xms_edov")


class Attempt(NamedTuple):
    """The values that tie the provider's answer to the browser that asked for it."""

    state: str
    nonce: str
    verifier: str
    redirect_uri: str


class Identity(NamedTuple):
    issuer: str
    subject: str
    email: str
    is_verified: bool
    name: str
    groups: list[str]


def _fetch(method: str, url: str, **options: Any) -> dict[str, Any]:
    try:
        answer = httpx2.request(method, url, timeout=TIMEOUT_SECONDS, **options)
        document = answer.json() if answer.status_code < 500 else None
    except (httpx2.HTTPError, httpx2.InvalidURL, ValueError) as error:
        log.warning("The sign-on provider gave no usable answer at %s: %s", url, type(error).__name__)
        document = None
    if not isinstance(document, dict):
        raise UnavailableError("The sign-on provider cannot be reached. Try again shortly, or tell the operator.")
    if not answer.is_success:
        raise refusal(str(document.get("error", answer.status_code)))
    return document


def refusal(code: str) -> UnauthorizedError:
    """Word the provider's error code. Anyone can put one in a link, so only what looks like a code is shown."""
    shown = code if code.replace("_", "").isalnum() and code.isascii() and len(code) < 40 else "unknown"
    return UnauthorizedError("The sign-on provider refused the sign-in, with the error {code}.", code=shown)


def _discover(settings: Settings) -> dict[str, Any]:
    issuer = (settings.oidc_issuer or "").rstrip("/")
    provider = _fetch("GET", f"{issuer}/.well-known/openid-configuration")
    is_complete = all(name in provider for name in ("authorization_endpoint", "token_endpoint", "jwks_uri"))
    if str(provider.get("issuer")).rstrip("/") != issuer or not is_complete:
        raise UnavailableError(
            "The sign-on provider calls itself {issuer}. The operator must correct KEEPWELL_OIDC_ISSUER.",
            issuer=str(provider.get("issuer"))[:200],
        )
    return provider


def authorization_url(settings: Settings, attempt: Attempt, *, afresh: bool) -> str:
    """Return where to send the browser. With `afresh`, the provider asks who it is even if it knows already."""
    provider = _discover(settings)
    parameters = {
        "response_type": "code",
        "client_id": settings.oidc_client_id,
        "redirect_uri": attempt.redirect_uri,
        "scope": "openid email profile" + " groups" * ("groups" in provider.get("scopes_supported", ())),
        "state": attempt.state,
        "nonce": attempt.nonce,
        "code_challenge": challenge_of(attempt.verifier),
        "code_challenge_method": "S256",
    } | ({"prompt": "login"} if afresh else {})
    return str(httpx2.URL(provider["authorization_endpoint"]).copy_merge_params(parameters))


def identify(settings: Settings, attempt: Attempt, code: str, named_issuer: str) -> Identity:
    """Exchange the code for tokens, check them, and return who has signed in."""
    provider = _discover(settings)
    if named_issuer not in ("", provider["issuer"]):
        raise _wrong("iss")
    tokens = _redeem(settings, provider, attempt, code)
    claims = _checked_claims(settings, provider, attempt, str(tokens.get("id_token")))
    if (url := provider.get("userinfo_endpoint")) and not {"email", settings.oidc_groups_claim} <= claims.keys():
        more = _fetch("GET", url, headers={"Authorization": f"Bearer {tokens.get('access_token')}"})
        if more.get("sub") != claims["sub"]:
            raise _wrong("sub")
        if claims.get("email") not in (None, more.get("email")):  # One address's proof must not vouch for another.
            more = {name: value for name, value in more.items() if name not in _ADDRESS_CLAIMS}
        claims = more | claims
    groups = claims.get(settings.oidc_groups_claim) or []
    return Identity(
        provider["issuer"],
        claims["sub"],
        str(claims.get("email") or ""),
        _is_verified(provider["issuer"], claims),
        str(claims.get("name") or ""),
        [str(name) for name in (groups if isinstance(groups, list) else [groups])],
    )


def _is_verified(issuer: str, claims: dict[str, Any]) -> bool:
    """Tell whether the provider vouches for the address.

    Microsoft Entra ID sends `xms_edov` instead of `email_verified`, and Amazon Cognito sends a string. A private Google
    account may keep a former employer's address, so only one that an organisation hosts (`hd`) or Gmail's own counts.
    """
    if issuer == "https://accounts.google.com" and not (
        claims.get("hd") or str(claims.get("email")).endswith("@gmail.com")
    ):
        return False
    return str(claims.get("email_verified", claims.get("xms_edov"))).lower() == "true"


def _redeem(settings: Settings, provider: dict[str, Any], attempt: Attempt, code: str) -> dict[str, Any]:
    client_id, secret = settings.oidc_client_id or "", settings.oidc_client_secret
    form = {"grant_type": "authorization_code", "code": code, "redirect_uri": attempt.redirect_uri}
    form["code_verifier"] = attempt.verifier
    if secret and "client_secret_basic" in provider.get(
        "token_endpoint_auth_methods_supported", ["client_secret_basic"]
    ):
        login = quote_plus(client_id), quote_plus(secret.get_secret_value())
        return _fetch("POST", provider["token_endpoint"], data=form, auth=login)
    form |= {"client_id": client_id} | ({"client_secret": secret.get_secret_value()} if secret else {})
    return _fetch("POST", provider["token_endpoint"], data=form)


def _wrong(claim: str) -> UnauthorizedError:
    name = {"iss": "issuer", "aud": "audience", "azp": "audience", "sub": "subject"}.get(claim, claim)
    return UnauthorizedError("The sign-on provider's answer has a wrong {name}, so it was refused.", name=name)


def _checked_claims(settings: Settings, provider: dict[str, Any], attempt: Attempt, id_token: str) -> dict[str, Any]:
    keys: Any = _fetch("GET", provider["jwks_uri"])
    registry = JWSRegistry(algorithms=_ALGORITHMS, strict_check_header=False)
    try:
        claims = jwt.decode(id_token, KeySet.import_key_set(keys), registry=registry).claims
    except (JoseError, KeyError, ValueError):
        raise UnauthorizedError("The sign-on provider's answer has a wrong signature, so it was refused.") from None
    client_id = settings.oidc_client_id or ""
    expected = jwt.JWTClaimsRegistry(
        leeway=CLOCK_SKEW_SECONDS,
        iss={"essential": True, "value": provider["issuer"]},
        aud={"essential": True, "value": client_id},
        azp={"value": client_id},
        nonce={"essential": True, "value": attempt.nonce},
        sub={"essential": True},
        exp={"essential": True},
    )
    try:
        expected.validate(claims)
    except ExpiredTokenError:
        raise UnauthorizedError(
            "The sign-on provider's answer has expired. Try again, or check the server's clock."
        ) from None
    except ClaimError as error:
        raise _wrong(error.claim) from None
    return claims
