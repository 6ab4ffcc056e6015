"""What a person can change of their own account, up to deleting it."""

from typing import NamedTuple

from keepwell.access import Caller
from keepwell.domain import dates
from keepwell.domain.errors import ForbiddenError, InvalidError, NotFoundError
from keepwell.domain.identity import passwords
from keepwell.domain.identity.accounts import FIRST_OWNER, MAX_NAME_LENGTH, User, normal_email
from keepwell.domain.text import digest, one_line
from keepwell.domain.watches import PASSWORD_CHANGED
from keepwell.operations.core import rate_limits
from keepwell.operations.identity import accounts, addresses, credentials
from keepwell.runtime import Runtime
from keepwell.storage.background import watch_rows
from keepwell.storage.db.database import Transaction
from keepwell.storage.db.scoped import ScopeWriter
from keepwell.storage.db.scrubbing import scrub
from keepwell.storage.entries import entry_rows
from keepwell.storage.history import moving
from keepwell.storage.identity import credential_rows, scope_rows, ticket_rows, user_rows

RESET_LINK_SECONDS = dates.HOUR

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


def _confirm(caller: Caller, address: str, password: str) -> None:
    """Check the caller's current password, so that an unattended browser is not enough to take over an account."""
    runtime, user = caller.runtime, caller.user
    with rate_limits.guess(runtime, address, user.email):
        if not passwords.matches(user_rows.password_hash(runtime.database, user.id), password):
            raise InvalidError("is not your current password", "password")


def standing_access(runtime: Runtime, user: User) -> StandingAccess:
    """Count what a new password leaves working, unless the person chooses to revoke it."""
    kinds = [each.kind for each in credential_rows.of_user(runtime.database, user.id, _KEYS_AND_APPS) if each.active]
    return StandingAccess(
        kinds.count("key"), kinds.count("oauth"), watch_rows.count_active_of(runtime.database, user.id)
    )


def _set_password(tx: Transaction, user: User, hash: str, *, revoke: bool, keep: int | None = None) -> None:
    user_rows.set_columns(tx, user.id, password_hash=hash)
    ticket_rows.drop_password_links(tx, user.id)
    if not user.is_unconfirmed:  # whoever knew the old password may have asked for another address
        user_rows.set_columns(tx, user.id, unconfirmed_email=None)
    credentials.revoke_in(tx, user, ["signin", *_KEYS_AND_APPS] if revoke else ["signin"], keep)
    if revoke:
        watch_rows.pause_all_of(tx, user.id, PASSWORD_CHANGED)


def change_email(caller: Caller, address: str, password: str, email: str) -> bool:
    """Change the account's address, and return whether a link was sent that must confirm it.

    The present address stays until then, unless it is unconfirmed itself.
    """
    _confirm(caller, address, password)
    runtime, user, email = caller.runtime, caller.user, normal_email(email)
    by_mail = bool(runtime.settings.smtp_url) and (email != user.email or user.is_unconfirmed)
    if by_mail:
        rate_limits.spend(runtime, rate_limits.CONFIRMATION_MAILS, user.uuid, email)
    with runtime.database.transaction() as tx:
        if by_mail and not user.is_unconfirmed:
            accounts.claim_email(tx, email)
        else:
            accounts.set_email(tx, user, email)
        if by_mail:
            addresses.ask_to_confirm(tx, user, email)
    return by_mail


def change_password(caller: Caller, address: str, password: str, new_password: str, *, revoke: bool = False) -> None:
    """Set a new password, and end every other sign-in. `revoke` also ends keys and apps, and pauses watches."""
    _confirm(caller, address, password)
    hash = passwords.hashed(new_password, "new_password")
    with caller.runtime.database.transaction() as tx:
        _set_password(tx, caller.user, hash, revoke=revoke, keep=caller.credential.id)


def ask_for_reset(runtime: Runtime, address: str, email: str) -> User | None:
    """Return the account whose password is to be reset, or None.

    The caller must give the visitor the same answer in both cases.
    """
    rate_limits.spend(runtime, rate_limits.RESET_MAILS, address, email := normal_email(email))
    if email == FIRST_OWNER:  # mail to it would reach whoever has that name on the mail server
        return None
    return user_rows.by_email(runtime.database, email)


def reset_link(runtime: Runtime, user: User, lifetime: float = RESET_LINK_SECONDS) -> str:
    with runtime.database.transaction() as tx:
        return accounts.password_link(runtime, tx, user, lifetime)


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
    """
    user, hash = link_holder(runtime, ticket), passwords.hashed(password)
    with runtime.database.transaction() as tx:
        if not ticket_rows.take(tx, digest(ticket), "password"):
            raise _LapsedError
        if user.email == FIRST_OWNER:
            accounts.set_email(tx, user, email or user.email)
            user_rows.set_columns(tx, user.id, name=one_line(name.strip() or user.name, "name", MAX_NAME_LENGTH))
        if time_zone and not user_rows.password_hash(tx, user.id):
            user_rows.set_columns(tx, user.id, time_zone=dates.time_zone(time_zone))
        _set_password(tx, user, hash, revoke=revoke or user.is_unconfirmed)
        user_rows.set_columns(tx, user.id, unconfirmed_email=None)
    return user


def delete_account(caller: Caller, address: str, password: str) -> None:
    """Delete the account and every scope that it owns. What it wrote in other scopes stays, without its author."""
    _confirm(caller, address, password)
    with caller.runtime.database.transaction() as tx:
        tx.lock("accounts")
        if caller.user.operator and not user_rows.has_other_operator(tx, caller.user.id):
            raise ForbiddenError("You are the only operator. Make someone else an operator first.")
        ticket_rows.drop_invitations(tx, caller.user.email)
        for scope_id in entry_rows.scopes_with_author(tx, caller.user.id):
            entry_rows.remove_author(ScopeWriter(tx, scope_id, None), caller.user.id)
        for scope_id in scope_rows.owned_ids(tx, caller.user.id):
            moving.move_private(tx, scope_id)
            scope_rows.remove(tx, scope_id)
        user_rows.remove(tx, caller.user.id)
    scrub(caller.runtime)
