"""Signing in through the organisation's provider, which knows an account by its issuer and subject."""

import hmac
import json
import secrets
from collections.abc import Mapping
from typing import Any, NamedTuple

from keepwell.access import Caller
from keepwell.domain.dates import MINUTE
from keepwell.domain.errors import ForbiddenError, KeepwellError, NotFoundError, UnauthorizedError
from keepwell.domain.identity.accounts import FIRST_OWNER, MAX_NAME_LENGTH, User, normal_email
from keepwell.domain.text import digest
from keepwell.operations.core import audit, rate_limits
from keepwell.operations.identity import accounts, groups, profiles, sessions
from keepwell.operations.outbound import oidc
from keepwell.operations.outbound.oidc import Attempt, Identity
from keepwell.runtime import Runtime
from keepwell.settings import Settings
from keepwell.storage.db.database import Transaction
from keepwell.storage.identity import identity_rows, member_rows, user_rows

ATTEMPT_SECONDS = 15 * MINUTE
MAX_GROUPS = 1_000


class Started(NamedTuple):
    url: str
    state: str
    sealed: str  # The browser keeps this until it comes back.


class Finished(NamedTuple):
    user: User
    next: str
    was_taken_over: bool  # The account's password, keys and apps were ended, since its address was never proved.


def is_linked(caller: Caller) -> bool:
    issuers = identity_rows.issuers_of(caller.runtime.database, caller.user.id)
    return (caller.runtime.settings.oidc_issuer or "").rstrip("/") in [issuer.rstrip("/") for issuer in issuers]


def _admit(runtime: Runtime, address: str) -> None:
    if not runtime.settings.oidc_issuer:
        raise NotFoundError("This server has no single sign-on.")
    rate_limits.spend(runtime, rate_limits.SINGLE_SIGN_ONS, address)


def start(
    runtime: Runtime, address: str, redirect_uri: str, next: str, *, afresh: bool = False, link: User | None = None
) -> Started:
    """Begin a sign-in. With `link`, whoever signs in at the provider is linked to that account."""
    _admit(runtime, address)
    attempt = Attempt(secrets.token_hex(16), secrets.token_hex(16), secrets.token_urlsafe(48), redirect_uri)
    url = oidc.authorization_url(runtime.settings, attempt, afresh=afresh)
    return Started(url, attempt.state, runtime.sealer.seal("sso", json.dumps([attempt, next, link and link.uuid])))


def finish(
    runtime: Runtime, address: str, sealed: str, answer: Mapping[str, str], signed_in: Caller | None, **details: Any
) -> Finished:
    """Take the provider's answer, and return whose account it opens. `details` are for an account that is new."""
    _admit(runtime, address)
    identity = None
    try:
        kept = json.loads(runtime.sealer.unseal("sso", sealed, ATTEMPT_SECONDS) or "null")
        if not kept or not hmac.compare_digest(digest(Attempt(*kept[0]).state), digest(answer["state"])):
            raise UnauthorizedError("This sign-in has expired or began in another browser (wrong state). Try again.")
        attempt, next, link = kept
        if link and not (signed_in and signed_in.user.uuid == link):
            raise UnauthorizedError("Your sign-in has expired.")
        if answer["error"]:
            raise oidc.refusal(answer["error"])
        identity = oidc.identify(runtime.settings, Attempt(*attempt), answer["code"], answer["iss"])
        _check_domain(runtime.settings, identity)
        with runtime.database.transaction() as tx:
            member_rows.lock(tx)
            user, was_taken_over = _account(runtime, tx, identity, signed_in if link else None, details)
            sessions.check_enabled(user)
            groups.follow_claim(tx, user, _group_names(identity))
        return Finished(user, next, was_taken_over)
    except KeepwellError as error:
        named = identity.email.lower()[:254] if identity and identity.email.isprintable() else None
        audit.record_alone(runtime, "signin.failed", None, account=named, detail=f"single sign-on: {error}")
        raise


def _verified_email(identity: Identity) -> str:
    if not (identity.email and identity.is_verified):
        raise ForbiddenError(
            "The sign-on provider has not verified your email address. Verify it there, and try again."
        )
    return normal_email(identity.email)


def _check_domain(settings: Settings, identity: Identity) -> None:
    if settings.oidc_domains and (domain := _verified_email(identity).partition("@")[2]) not in settings.oidc_domains:
        raise ForbiddenError("Addresses at {domain} cannot sign in to this server.", domain=domain)


def _group_names(identity: Identity) -> set[str]:
    if len(identity.groups) > MAX_GROUPS:
        raise ForbiddenError("The sign-on provider names more than {limit:,} groups for you.", limit=MAX_GROUPS)
    return {name for name in identity.groups if name.isprintable() and 0 < len(name) <= groups.MAX_NAME_LENGTH}


def _account(
    runtime: Runtime, tx: Transaction, identity: Identity, linking: Caller | None, details: dict[str, Any]
) -> tuple[User, bool]:
    known_id = identity_rows.user_id(tx, identity.issuer, identity.subject)
    if known_id and (known := user_rows.by_id(tx, known_id)):
        if linking and linking.user.id != known.id:
            raise ForbiddenError("That sign-on belongs to another account on this server.")
        return known, False
    if linking:
        _link(tx, linking, linking.user, identity)
        return linking.user, False
    email = _verified_email(identity)
    if email == FIRST_OWNER or not (user := user_rows.by_email(tx, email)):
        name = " ".join(filter(str.isprintable, identity.name.split()))[:MAX_NAME_LENGTH]
        user = accounts.insert_user(runtime, tx, email, name=name, **details)
    _link(tx, user, user, identity)
    # Someone else may have typed this address, and must not share the account or the groups of its real holder.
    if was_taken_over := user.email_is_unproved:
        profiles.take_over(tx, user)
    return user, was_taken_over


def _link(tx: Transaction, by: audit.Actor, user: User, identity: Identity) -> None:
    if identity.issuer in identity_rows.issuers_of(tx, user.id):
        raise ForbiddenError(
            "The account {email} is linked to someone else at the provider. Ask the operator to unlink it.",
            email=user.email,
        )
    identity_rows.add(tx, user.id, identity.issuer, identity.subject)
    audit.record(tx, "account.linked", by, account=user.email, detail=identity.issuer)


def unlink(runtime: Runtime, user: User) -> bool:
    """Let the next sign-in with the account's address link it anew, and tell whether it was linked."""
    with runtime.database.transaction() as tx:
        was_linked = identity_rows.remove(tx, user.id)
        audit.record(tx, "account.unlinked", None, account=user.email, detail=None if was_linked else "was not linked")
    return was_linked
