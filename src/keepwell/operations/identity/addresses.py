"""Confirming by mail that an address belongs to the person who gave it.

This happens only on a server that sends mail, and only when people type an address themselves: at an open sign-up, or
to change it. A job sends the message, so no request waits for the mail server and a failure is tried again.
"""

from keepwell.access import Caller
from keepwell.domain.dates import DAY
from keepwell.domain.errors import ForbiddenError, NotFoundError
from keepwell.domain.identity.accounts import User, new_secret
from keepwell.domain.text import digest
from keepwell.operations.core import rate_limits
from keepwell.operations.identity import accounts
from keepwell.runtime import Runtime
from keepwell.storage.background import job_rows
from keepwell.storage.db.database import Transaction
from keepwell.storage.identity import ticket_rows, user_rows

CONFIRMATION = "confirmation"  # the kind of job that sends the link
LINK_SECONDS = DAY


def ask_to_confirm(tx: Transaction, user: User, email: str) -> None:
    """Have a link sent to the address. Links to any other address stop working."""
    user_rows.set_columns(tx, user.id, unconfirmed_email=email)
    job_rows.add(tx, CONFIRMATION, {"user": user.id}, lane="mail")


def ask_again(caller: Caller) -> None:
    """Send the link once more, if an address is waiting to be confirmed."""
    if email := caller.user.unconfirmed_email:
        rate_limits.spend(caller.runtime, rate_limits.CONFIRMATION_MAILS, caller.user.uuid, email)
        with caller.runtime.database.transaction() as tx:
            job_rows.add(tx, CONFIRMATION, {"user": caller.user.id}, lane="mail")


def cancel_change(caller: Caller) -> None:
    """Keep the present address, and give up the one that is waiting to replace it."""
    with caller.runtime.database.transaction() as tx:
        if (user := user_rows.by_id(tx, caller.user.id)) and not user.is_unconfirmed:
            user_rows.set_columns(tx, user.id, unconfirmed_email=None)


def new_link(runtime: Runtime, user_id: int) -> tuple[User, str] | None:
    """Return the person, and a link for their `unconfirmed_email`. Return None if no address is waiting any more."""
    ticket = new_secret("")
    with runtime.database.transaction() as tx:
        if not (user := user_rows.by_id(tx, user_id)) or not user.unconfirmed_email:
            return None
        ticket_rows.add(tx, digest(ticket), "address", user.id, LINK_SECONDS, email=user.unconfirmed_email)
    return user, f"{runtime.settings.url}/account/email/confirm/{ticket}"


def confirm(caller: Caller, ticket: str) -> str:
    """Make the link's address the account's own, and return it.

    The person needs both the link and a sign-in. Otherwise the address's real holder could, just by opening a link that
    they never asked for, vouch for an account that someone else made in their name.
    """
    with caller.runtime.database.transaction() as tx:
        found, user = ticket_rows.address_to_confirm(tx, digest(ticket)), user_rows.by_id(tx, caller.user.id)
        if found and found[0] != caller.user.id:
            raise ForbiddenError("This link is for another account than the one you are signed in with.")
        if not found or not user or found[1] != user.unconfirmed_email:
            raise NotFoundError("This link was used or has expired. Ask for a new one.")
        ticket_rows.take(tx, digest(ticket), "address")
        accounts.set_email(tx, caller, user, found[1], is_proved=True)
    return found[1]


def require_confirmed(caller: Caller) -> None:
    """Raise an error if the caller's address is unconfirmed, so that they cannot mail others in its name."""
    if caller.user.is_unconfirmed and caller.runtime.settings.smtp_url:
        raise ForbiddenError("Confirm your own address first, with the link that was sent to it.")
