"""What a person can change of their own account, up to deleting it."""

import time
from typing import NamedTuple

from keepwell.access import Caller
from keepwell.domain import dates
from keepwell.domain.errors import ForbiddenError, InvalidError, NotFoundError
from keepwell.domain.identity import passwords
from keepwell.domain.identity.accounts import FIRST_OWNER, MAX_NAME_LENGTH, User, normal_email
from keepwell.domain.text import digest, one_line
from keepwell.domain.watches import PASSWORD_CHANGED
from keepwell.operations.core import audit, rate_limits
from keepwell.operations.identity import accounts, addresses, credentials, offboarding, sessions
from keepwell.runtime import Runtime
from keepwell.storage.background import watch_rows
from keepwell.storage.db.database import Transaction
from keepwell.storage.identity import credential_rows, identity_rows, ticket_rows, user_rows

RESET_LINK_SECONDS = dates.HOUR
RECENT_SECONDS = 10 * dates.MINUTE

_KEYS_AND_APPS = ("key", "oauth")


class StandingAccess(NamedTuple):
    keys: int
    apps: int
    watches: int


class _LapsedError(NotFoundError):
    def __init__(self) -> None:
        super().__init__("This link was used or has expired. Ask for a new one.")


def account(runtime: Runtime, user_id: int) -> User:
    if user := user_rows.by_id(runtime.database, user_id):
        return user
    raise NotFoundError("There is no such account.")


def set_profile(caller: Caller, name: str, time_zone: str, language: str) -> None:
    columns = {"name": one_line(name, "name", MAX_NAME_LENGTH), "time_zone": dates.time_zone(time_zone)}
    with caller.runtime.database.transaction() as tx:
        user_rows.set_columns(tx, caller.user.id, language=language, **columns)


def has_password(caller: Caller) -> bool:
    return caller.runtime.settings.passwords and bool(user_rows.password_hash(caller.runtime.database, caller.user.id))


def signed_in_recently(caller: Caller) -> bool:
    sign_ins = credentials.active(caller, "signin")
    return any(each.id == caller.credential.id and each.created_at > time.time() - RECENT_SECONDS for each in sign_ins)


def confirm(caller: Caller, address: str, password: str) -> None:
    """Check the caller's current password, so that an unattended browser is not enough to take over an account.

    Someone who has no password must have signed in within the last few minutes instead.
    """
    runtime, user = caller.runtime, caller.user
    if not has_password(caller):
        if signed_in_recently(caller):
            return
        raise ForbiddenError("Sign in again to confirm that it is you, and then repeat this.")
    with rate_limits.guess(runtime, address, user.email), sessions.failure_recorded(runtime, "confirmation", user):
        if not passwords.matches(user_rows.password_hash(runtime.database, user.id), password):
            raise InvalidError("is not your current password", "password")


def standing_access(runtime: Runtime, user: User) -> StandingAccess:
    """Count what a new password leaves working, unless the person chooses to revoke it."""
    kinds = [each.kind for each in credential_rows.of_user(runtime.database, user.id, _KEYS_AND_APPS) if each.active]
    return StandingAccess(
        kinds.count("key"), kinds.count("oauth"), watch_rows.count_active_of(runtime.database, user.id)
    )


def take_over(tx: Transaction, user: User) -> None:
    """End every earlier way into an account, for the person who has just proved that its address is theirs."""
    _set_password(tx, user, user, None, revoke=True)
    user_rows.set_columns(tx, user.id, unconfirmed_email=None, email_is_unproved=False)


def _set_password(
    tx: Transaction, by: audit.Actor, user: User, hash: str | None, *, revoke: bool, keep: int | None = None
) -> None:
    audit.record(tx, "account.password_changed", by, account=user.email, detail=None if hash else "removed")
    user_rows.set_columns(tx, user.id, password_hash=hash)
    ticket_rows.drop_password_links(tx, user.id)
    if not user.is_unconfirmed:  # whoever knew the old password may have asked for another address
        user_rows.set_columns(tx, user.id, unconfirmed_email=None)
    credentials.revoke_in(tx, by, user, ["signin", *_KEYS_AND_APPS] if revoke else ["signin"], keep)
    if revoke:
        watch_rows.pause_all_of(tx, user.id, PASSWORD_CHANGED)


def change_email(caller: Caller, address: str, password: str, email: str) -> bool:
    """Change the account's address, and return whether a link was sent that must confirm it.

    The present address stays until then, unless it is unconfirmed itself.
    """
    confirm(caller, address, password)
    runtime, user, email = caller.runtime, caller.user, normal_email(email)
    by_mail = bool(runtime.settings.smtp_url) and (email != user.email or user.is_unconfirmed)
    if by_mail:
        rate_limits.spend(runtime, rate_limits.CONFIRMATION_MAILS, user.uuid, email)
    with runtime.database.transaction() as tx:
        if by_mail and not user.is_unconfirmed:
            accounts.claim_email(tx, email)
        else:
            accounts.set_email(tx, caller, user, email, is_proved=False)
        if by_mail:
            addresses.ask_to_confirm(tx, user, email)
    return by_mail


def change_password(caller: Caller, address: str, password: str, new_password: str, *, revoke: bool = False) -> None:
    """Set a new password, and end every other sign-in. `revoke` also ends keys and apps, and pauses watches."""
    sessions.check_passwords_are_on(caller.runtime)
    confirm(caller, address, password)
    hash = passwords.hashed(new_password, "new_password")
    with caller.runtime.database.transaction() as tx:
        _set_password(tx, caller, caller.user, hash, revoke=revoke, keep=caller.credential.id)


def ask_for_reset(runtime: Runtime, address: str, email: str) -> User | None:
    """Return the account whose password is to be reset, or None.

    The caller must give the visitor the same answer in both cases.
    """
    sessions.check_passwords_are_on(runtime)
    rate_limits.spend(runtime, rate_limits.RESET_MAILS, address, email := normal_email(email))
    if email == FIRST_OWNER:  # mail to it would reach whoever has that name on the mail server
        return None
    user = user_rows.by_email(runtime.database, email)
    if not user or user.is_disabled:
        return None
    # Someone who has only ever come through the provider must not get past it with a letter.
    is_sso_only = identity_rows.issuers_of(runtime.database, user.id) and not user_rows.password_hash(
        runtime.database, user.id
    )
    return None if is_sso_only and runtime.settings.oidc_issuer else user


def reset_link(runtime: Runtime, user: User, lifetime: float = RESET_LINK_SECONDS, by: audit.Actor = None) -> str:
    if user.is_disabled:
        raise ForbiddenError("This account is disabled. Enable it first.")
    with runtime.database.transaction() as tx:
        return accounts.password_link(runtime, tx, user, lifetime, by)


def is_live_link(runtime: Runtime, ticket: str) -> bool:
    return ticket_rows.password_holder(runtime.database, digest(ticket)) is not None


def link_holder(runtime: Runtime, ticket: str) -> User:
    user_id = ticket_rows.password_holder(runtime.database, digest(ticket))
    if user := user_id and user_rows.by_id(runtime.database, user_id):
        return user
    raise _LapsedError


def set_password_by_link(
    runtime: Runtime,
    ticket: str,
    password: str,
    email: str = "",
    name: str = "",
    *,
    revoke: bool = False,
    time_zone: str | None = None,
) -> User:
    """Set the password, and end every sign-in. The first owner, who has neither yet, also gives an address and a name.

    `revoke` also ends keys and apps, and pauses watches. That always happens if the address was never confirmed,
    since someone else may have made the account in this person's name. The link confirms the address.
    With a first password, `time_zone` takes the place of the one that was guessed when the account was made.
    Where passwords are off, the link only proves who the person is.
    """
    user = link_holder(runtime, ticket)
    hash = passwords.hashed(password) if runtime.settings.passwords else None
    with runtime.database.transaction() as tx:
        if not ticket_rows.take(tx, digest(ticket), "password"):
            raise _LapsedError
        if user.email == FIRST_OWNER:
            accounts.set_email(tx, user, user, email or user.email, is_proved=True)
            user_rows.set_columns(tx, user.id, name=one_line(name.strip() or user.name, "name", MAX_NAME_LENGTH))
        if time_zone and not user_rows.password_hash(tx, user.id):
            user_rows.set_columns(tx, user.id, time_zone=dates.time_zone(time_zone))
        if hash or user.is_unconfirmed:
            _set_password(tx, user, user, hash, revoke=revoke or user.is_unconfirmed)
        if user.is_unconfirmed:
            identity_rows.remove(tx, user.id)
            user_rows.set_columns(tx, user.id, email_is_unproved=False)
        user_rows.set_columns(tx, user.id, unconfirmed_email=None)
    return user


def delete_account(caller: Caller, address: str, password: str) -> None:
    """Delete the caller's account. Scopes that others use are passed on."""
    confirm(caller, address, password)
    offboarding.remove_account(caller.runtime, caller, caller.user)
