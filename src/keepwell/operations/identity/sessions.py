"""Signing up, in and out. A sign-in is a credential with all of its person's access."""

import hmac
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from keepwell import access
from keepwell.access import Caller
from keepwell.domain.dates import DAY, HOUR
from keepwell.domain.errors import ForbiddenError, InvalidError, KeepwellError, NotFoundError, UnauthorizedError
from keepwell.domain.identity import passwords
from keepwell.domain.identity.accounts import User, new_secret, normal_email
from keepwell.domain.text import digest
from keepwell.operations.core import audit, rate_limits
from keepwell.operations.identity import accounts, addresses, credentials
from keepwell.runtime import Runtime
from keepwell.storage.db.database import Transaction
from keepwell.storage.identity import credential_rows, ticket_rows, user_rows

ACCESS_SECONDS = HOUR
LIFETIME_SECONDS = 30 * DAY
LINK_SECONDS = 120
LINK_PATH = "/sign-in/"


class Pair(NamedTuple):
    access_token: str
    refresh_token: str


def check_passwords_are_on(runtime: Runtime) -> None:
    if not runtime.settings.passwords:
        raise ForbiddenError("Passwords are turned off on this server. Use single sign-on.")


def check_enabled(user: User) -> None:
    if user.is_disabled:
        raise UnauthorizedError("This account is disabled. Ask the server's operator.")


def check_sign_up_is_open(runtime: Runtime) -> None:
    check_passwords_are_on(runtime)
    if runtime.settings.signup != "open":
        raise ForbiddenError("Sign-up is by invitation. The operator can open it with KEEPWELL_SIGNUP=open.")


def sign_up(runtime: Runtime, address: str, email: str, password: str, **details: Any) -> User:
    """Make an account. `details` go to `accounts.insert_user`. An address that is taken counts as a wrong guess."""
    email = normal_email(email)
    passwords.check(password)
    check_sign_up_is_open(runtime)
    rate_limits.spend(runtime, rate_limits.SIGN_UPS, address)
    with rate_limits.guess(runtime, address):
        hash = passwords.hashed(password)
        with runtime.database.transaction() as tx:
            user = accounts.insert_user(runtime, tx, email, password_hash=hash, **details)
            if runtime.settings.smtp_url:
                addresses.ask_to_confirm(tx, user, email)
    return user


def identify(runtime: Runtime, address: str, email: str, password: str) -> User:
    email = normal_email(email)
    if not password:
        raise InvalidError("is required", "password")
    check_passwords_are_on(runtime)
    user = user_rows.by_email(runtime.database, email)
    # An unknown address is not recorded, since it may be a password that was typed into the wrong field.
    with rate_limits.guess(runtime, address, email), failure_recorded(runtime, "password", user):
        hash = user_rows.password_hash(runtime.database, user.id) if user else None
        if not passwords.matches(hash, password) or user is None:
            raise UnauthorizedError("Invalid email or password.")
        check_enabled(user)
        return user


@contextmanager
def failure_recorded(runtime: Runtime, method: str, user: User | None = None) -> Iterator[None]:
    try:
        yield
    except KeepwellError as error:
        audit.record_alone(
            runtime, "signin.failed", None, account=user.email if user else None, detail=f"{method}: {error}"
        )
        raise


def identify_by_auth_secret(runtime: Runtime, address: str, secret: str) -> Caller:
    expected, secret = runtime.settings.auth_secret, secret.strip()
    with rate_limits.guess(runtime, address), failure_recorded(runtime, "AUTH_SECRET"):
        if not expected or not hmac.compare_digest(digest(secret), digest(expected.get_secret_value())):
            raise UnauthorizedError("Invalid legacy API token.")
    return access.authenticate(runtime, secret)


def _insert(tx: Transaction, user: User, device: str, method: str, default_scope_id: int | None = None) -> int:
    grant = credentials.Grant(write=True, default_scope_id=default_scope_id, toolset="memoryvault")
    return credentials.insert_credential(
        tx, user, "signin", device, grant, by=user, note=method, expires_at=time.time() + LIFETIME_SECONDS
    )


def issue_pair(tx: Transaction, credential_id: int) -> Pair:
    """Return new tokens, with which the credential lasts another 30 days."""
    pair = Pair(new_secret("kw_at_"), new_secret("kw_rt_"))
    credential_rows.add_token(tx, credential_id, digest(pair.access_token), "bearer", ACCESS_SECONDS)
    credential_rows.add_token(tx, credential_id, digest(pair.refresh_token), "refresh", LIFETIME_SECONDS)
    credential_rows.set_columns(tx, credential_id, expires_at=time.time() + LIFETIME_SECONDS)
    return pair


def sign_in_link(runtime: Runtime, user: User) -> str:
    """Return the path of a link that signs the person in once, within two minutes."""
    ticket = new_secret("")
    with runtime.database.transaction() as tx:
        ticket_rows.add(tx, digest(ticket), "sign-in", user.id, LINK_SECONDS)
        audit.record(tx, "account.link_issued", user, account=user.email)
    return LINK_PATH + ticket


def is_live_link(runtime: Runtime, ticket: str) -> bool:
    return ticket_rows.holder(runtime.database, digest(ticket), "sign-in") is not None


def identify_by_link(runtime: Runtime, ticket: str) -> User:
    if user_id := ticket_rows.holder(runtime.database, digest(ticket), "sign-in"):
        with runtime.database.transaction() as tx:
            if ticket_rows.take(tx, digest(ticket), "sign-in") and (user := user_rows.by_id(tx, user_id)):
                return user
    raise NotFoundError("This link was used or has expired. Ask for a new one.")


def sign_in_browser(runtime: Runtime, user: User, device: str, method: str = "password") -> str:
    """Sign a browser in, and return one token that lasts the whole 30 days, since pages do not refresh tokens."""
    token = new_secret("kw_at_")
    with runtime.database.transaction() as tx:
        credential_rows.add_token(tx, _insert(tx, user, device, method), digest(token), "bearer", LIFETIME_SECONDS)
    return token


def sign_in(runtime: Runtime, user: User, device: str, scope_uuid: str | None = None) -> Pair:
    """Sign a person in, and return their tokens. `scope_uuid` names a default scope other than the personal one."""
    ids = {scope.info.uuid: scope.id for scope in access.acting_as(runtime, user).scopes()}
    if scope_uuid and scope_uuid not in ids:
        raise ForbiddenError("Requested brain is not available for this user.")
    with runtime.database.transaction() as tx:
        return issue_pair(tx, _insert(tx, user, device, "password", ids.get(scope_uuid or "")))


def refresh(runtime: Runtime, refresh_token: str) -> Pair:
    """Exchange a refresh token for a new pair. There is no grace period, so both old tokens stop working at once."""
    with runtime.database.transaction() as tx:
        token = credential_rows.locked_token(tx, digest(refresh_token))
        if token is None or (token.kind, token.use) != ("signin", "refresh"):
            raise UnauthorizedError("Invalid or expired refresh token.")
        credential_rows.drop_tokens(tx, token.credential_id)
        return issue_pair(tx, token.credential_id)


def sign_out(runtime: Runtime, *secrets: str | None) -> None:
    """End the sign-ins that these tokens belong to. Any other secret is left alone."""
    for secret in filter(None, secrets):
        with runtime.database.transaction() as tx:
            token = credential_rows.locked_token(tx, digest(secret))
            if token and token.kind == "signin":
                credentials.revoke_by_holder(tx, token.credential_id)
