"""What a person can change of their own account, up to deleting it."""

from keepwell.access import Caller
from keepwell.domain import dates
from keepwell.domain.errors import ForbiddenError, InvalidError, NotFoundError
from keepwell.domain.identity import passwords
from keepwell.domain.identity.accounts import FIRST_OWNER, MAX_NAME_LENGTH, User, normal_email
from keepwell.domain.text import digest, one_line
from keepwell.operations.core import rate_limits
from keepwell.operations.identity import accounts, credentials
from keepwell.runtime import Runtime
from keepwell.storage.db.database import Transaction
from keepwell.storage.identity import ticket_rows, user_rows

RESET_LINK_SECONDS = dates.HOUR


class _LapsedError(NotFoundError):
    def __init__(self) -> None:
        super().__init__("This link was used or has expired. Ask for a new one.")


def set_profile(caller: Caller, name: str, time_zone: str, language: str) -> None:
    columns = {"name": one_line(name, "name", MAX_NAME_LENGTH), "time_zone": dates.time_zone(time_zone)}
    with caller.runtime.database.transaction() as tx:
        user_rows.set_columns(tx, caller.user.id, language=language, **columns)


def _confirm(caller: Caller, address: str, password: str) -> None:
    """An unattended browser must not be enough to take an account."""
    runtime, user = caller.runtime, caller.user
    with rate_limits.guess(runtime, address, user.email):
        if not passwords.matches(user_rows.password_hash(runtime.database, user.id), password):
            raise InvalidError("is not your current password", "password")


def _set_email(tx: Transaction, user: User, email: str) -> None:
    if (email := normal_email(email)) != user.email:
        accounts.claim_email(tx, email)
    user_rows.set_columns(tx, user.id, email=email)
    ticket_rows.drop_password_links(tx, user.id)


def _set_password(tx: Transaction, user: User, hash: str, keep: int | None = None) -> None:
    user_rows.set_columns(tx, user.id, password_hash=hash)
    ticket_rows.drop_password_links(tx, user.id)
    credentials.revoke_in(tx, user, ["signin"], keep)


def change_email(caller: Caller, address: str, password: str, email: str) -> None:
    _confirm(caller, address, password)
    with caller.runtime.database.transaction() as tx:
        _set_email(tx, caller.user, email)


def change_password(caller: Caller, address: str, password: str, new_password: str) -> None:
    """Every other sign-in ends. Keys and apps stay."""
    _confirm(caller, address, password)
    hash = passwords.hashed(new_password, "new_password")
    with caller.runtime.database.transaction() as tx:
        _set_password(tx, caller.user, hash, keep=caller.credential.id)


def ask_for_reset(runtime: Runtime, address: str, email: str) -> User | None:
    """Whose password is meant. The visitor must be answered the same whether or not there is such a person."""
    rate_limits.spend(runtime, rate_limits.RESET_MAILS, address, email := normal_email(email))
    if email == FIRST_OWNER:  # mail to it would reach whoever has that name on the mail server
        return None
    return user_rows.by_email(runtime.database, email)


def reset_link(runtime: Runtime, user: User, lifetime: float = RESET_LINK_SECONDS) -> str:
    with runtime.database.transaction() as tx:
        return accounts.password_link(runtime, tx, user, lifetime)


def link_holder(runtime: Runtime, ticket: str) -> User:
    user_id = ticket_rows.password_holder(runtime.database, digest(ticket))
    if user := user_id and user_rows.by_id(runtime.database, user_id):
        return user
    raise _LapsedError


def set_password_by_link(runtime: Runtime, ticket: str, password: str, email: str = "", name: str = "") -> User:
    """Every sign-in ends. The first owner, who has neither yet, also gives an address and a name."""
    user, hash = link_holder(runtime, ticket), passwords.hashed(password)
    with runtime.database.transaction() as tx:
        if not ticket_rows.take(tx, digest(ticket), "password"):
            raise _LapsedError
        if user.email == FIRST_OWNER:
            _set_email(tx, user, email or user.email)
            user_rows.set_columns(tx, user.id, name=one_line(name.strip() or user.name, "name", MAX_NAME_LENGTH))
        _set_password(tx, user, hash)
    return user


def delete_account(caller: Caller, address: str, password: str) -> None:
    """With every scope that it owns. What it wrote in other people's scopes is theirs, and loses its author."""
    _confirm(caller, address, password)
    with caller.runtime.database.transaction() as tx:
        tx.lock("accounts")
        others, other_operators = user_rows.count_others(tx, caller.user.id)
        if caller.user.operator and others and not other_operators:
            raise ForbiddenError("You are the only operator. Make someone else an operator first.")
        ticket_rows.drop_invitations(tx, caller.user.email)
        user_rows.remove(tx, caller.user.id)
