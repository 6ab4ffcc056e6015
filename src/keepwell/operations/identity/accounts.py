"""Making accounts, and the first start."""

from dataclasses import dataclass, replace
from zoneinfo import ZoneInfoNotFoundError

import tzlocal

from keepwell.domain import dates
from keepwell.domain.errors import InvalidError, NotFoundError, TakenError
from keepwell.domain.identity.accounts import (
    FIRST_OWNER,
    LEGACY_SCOPE,
    MAX_NAME_LENGTH,
    User,
    name_from_email,
    new_secret,
    normal_email,
)
from keepwell.domain.text import digest, one_line
from keepwell.operations.core import audit
from keepwell.operations.identity import credentials
from keepwell.runtime import Runtime
from keepwell.storage.db.database import Transaction
from keepwell.storage.identity import credential_rows, identity_rows, scope_rows, ticket_rows, user_rows

PASSWORD_LINK_SECONDS = 7 * dates.DAY


@dataclass(frozen=True, slots=True)
class Welcome:
    """The key and the link that the server's first start shows, once."""

    key: str
    password_link: str
    scope_id: int


def machine_time_zone() -> str:
    try:
        return dates.time_zone(tzlocal.get_localzone_name() or "UTC")
    except (ZoneInfoNotFoundError, ValueError, InvalidError):  # TZ may hold a rule and not a name
        return "UTC"


def find_user(runtime: Runtime, email: str) -> User:
    user = user_rows.by_email(runtime.database, normal_email(email))
    if user is None:
        raise NotFoundError("No account has the address {email}. `keepwell admin add-user` makes one.", email=email)
    return user


def claim_email(tx: Transaction, email: str, *, may_be_first_owner: bool = False) -> None:
    """Raise an error if the address is taken.

    The first owner's initial address stays reserved after they change it, since admin commands may still name it.
    """
    tx.lock("accounts")
    if user_rows.by_email(tx, email) or (email == FIRST_OWNER and not may_be_first_owner):
        raise TakenError("is already registered", "email")


def set_email(tx: Transaction, by: audit.Actor, user: User, email: str, *, is_proved: bool) -> None:
    """Give the account this address. Password links that were sent to the earlier one stop working."""
    if (email := normal_email(email)) != user.email:
        claim_email(tx, email)
        audit.record(tx, "account.email_changed", by, account=email, detail=f"{user.email} → {email}")
    is_unproved = not is_proved and (user.email_is_unproved or email != user.email)
    user_rows.set_columns(tx, user.id, email=email, unconfirmed_email=None, email_is_unproved=is_unproved)
    ticket_rows.drop_password_links(tx, user.id)


def insert_user(
    runtime: Runtime,
    tx: Transaction,
    email: str,
    *,
    name: str | None = None,
    time_zone: str | None = None,
    language: str = "en",
    password_hash: str | None = None,
    operator: bool = False,
    first_scope: str | None = None,
    personal_scope: str = "Personal",
    by: audit.Actor = None,
) -> User:
    """Make an account with its personal scope. Only people who sign themselves up bring a password."""
    claim_email(tx, email := normal_email(email), may_be_first_owner=operator)
    user = user_rows.insert(
        tx,
        email=email,
        name=one_line(name, "name", MAX_NAME_LENGTH) if name else name_from_email(email),
        time_zone=dates.time_zone(time_zone) if time_zone else machine_time_zone(),
        language=language,
        password_hash=password_hash,
        plan=runtime.settings.default_plan,
        operator=operator,
        email_is_unproved=password_hash is not None,
    )
    audit.record(tx, "account.created", by, account=email)
    if first_scope:
        scope_id = scope_rows.insert(tx, user.id, name=first_scope, personal=False, language=language)
        user_rows.set_columns(tx, user.id, usual_scope_id=scope_id)
        user = replace(user, usual_scope_id=scope_id)
    scope_rows.insert(
        tx, user.id, name=one_line(personal_scope, "name", 2 * MAX_NAME_LENGTH), personal=True, language=language
    )
    return user


def password_link(
    runtime: Runtime, tx: Transaction, user: User, lifetime: float = PASSWORD_LINK_SECONDS, by: audit.Actor = None
) -> str:
    """Return a link that sets the account's password or, where passwords are off, just signs it in."""
    audit.record(tx, "account.link_issued", by, account=user.email)
    ticket = new_secret("")
    ticket_rows.add(tx, digest(ticket), "password", user.id, lifetime)
    return f"{runtime.settings.url}/password/{ticket}"


def add_user(
    runtime: Runtime, email: str, name: str | None = None, time_zone: str | None = None, by: audit.Actor = None
) -> str:
    """Make an account, and return the one-time link that sets its password."""
    with runtime.database.transaction() as tx:
        return password_link(runtime, tx, insert_user(runtime, tx, email, name=name, time_zone=time_zone, by=by), by=by)


def set_plan(runtime: Runtime, user: User, plan: str, by: audit.Actor = None) -> None:
    if (plan := plan.strip().lower()) not in runtime.settings.plans:
        raise InvalidError("must be one of {choices}", "plan", choices=", ".join(runtime.settings.plans))
    with runtime.database.transaction() as tx:
        user_rows.set_columns(tx, user.id, plan=plan)
        audit.record(tx, "account.configured", by, account=user.email, detail=f"plan: {plan}")


def _owner(runtime: Runtime, tx: Transaction) -> User:
    tx.lock("accounts")
    return user_rows.first_operator(tx) or insert_user(runtime, tx, FIRST_OWNER, operator=True, first_scope="Work")


def owner(runtime: Runtime) -> User:
    """Return the installation's owner, whose account is made on first use."""
    if user := user_rows.first_operator(runtime.database):
        return user
    with runtime.database.transaction() as tx:
        return _owner(runtime, tx)


def _note_auth_secret(runtime: Runtime, tx: Transaction, user: User) -> None:
    """Keep a credential row for AUTH_SECRET. It is revoked when the secret changes, which pauses its watches."""
    secret, rows = runtime.settings.auth_secret, credential_rows.of_auth_secret(tx)
    current = digest(secret.get_secret_value()) if secret else ""
    outdated = [id for id, hint in rows.items() if runtime.sealer.unseal("auth-secret", hint) != current]
    credentials.revoke_ids(tx, None, outdated)
    if secret and len(outdated) == len(rows):
        hint = runtime.sealer.seal("auth-secret", current)  # a person may have chosen it, so its digest is guessable
        credentials.insert_credential(tx, user, "legacy", "AUTH_SECRET", credentials.Grant(), by=None, hint=hint)


def prepare_to_serve(runtime: Runtime) -> Welcome | None:
    """Make the owner's account if it is missing. If they never had a way in, return a first key and password link."""
    with runtime.database.transaction() as tx:
        user = _owner(runtime, tx)
        if runtime.settings.auth_secret and not scope_rows.id_and_owner(tx, LEGACY_SCOPE):
            scope_rows.insert(tx, user.id, uuid=LEGACY_SCOPE, name="Legacy brain", personal=False, language="en")
        _note_auth_secret(runtime, tx, user)
        if (
            credential_rows.any_for(tx, user.id)
            or user_rows.password_hash(tx, user.id)
            or identity_rows.issuers_of(tx, user.id)
        ):
            return None
        key = credentials.insert_key(tx, user, "First key", credentials.Grant(write=True), by=None)
        first_scope = scope_rows.memberships(tx, user.id, None)[0].scope
        return Welcome(key, password_link(runtime, tx, user), first_scope.id)
