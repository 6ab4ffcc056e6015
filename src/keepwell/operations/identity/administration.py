"""What an operator can do to other people's accounts."""

from keepwell.access import Caller
from keepwell.domain.errors import ForbiddenError, NotFoundError
from keepwell.domain.identity.accounts import User
from keepwell.domain.text import checked
from keepwell.operations.core import audit
from keepwell.operations.identity import accounts, offboarding, profiles
from keepwell.runtime import Runtime
from keepwell.storage.identity import user_rows


def account(caller: Caller, user_id: int) -> User:
    caller.require_operator()
    if user := user_rows.by_id(caller.runtime.database, user_id):
        return user
    raise NotFoundError("There is no such account.")


def list_users(caller: Caller, containing: str, limit: int, offset: int) -> list[User]:
    caller.require_operator()
    return user_rows.page(caller.runtime.database, checked(containing, "q", 254).strip().lower(), limit, offset)


def add_user(caller: Caller, email: str, name: str) -> str:
    caller.require_operator()
    return accounts.add_user(caller.runtime, email, name.strip(), caller.user.time_zone, by=caller)


def configure_user(caller: Caller, user_id: int, plan: str, operator: bool) -> None:
    """Set an account's plan and whether it is an operator. Operators cannot demote themselves, so one remains."""
    user = account(caller, user_id)
    if plan != user.plan:
        accounts.set_plan(caller.runtime, user, plan, by=caller)
    if operator != user.operator and user.id != caller.user.id:
        set_operator(caller.runtime, caller, user, operator)


def set_operator(runtime: Runtime, by: audit.Actor, user: User, operator: bool) -> None:
    with runtime.database.transaction() as tx:
        user_rows.set_columns(tx, user.id, operator=operator)
        audit.record(
            tx, "account.configured", by, account=user.email, detail=f"operator: {'yes' if operator else 'no'}"
        )


def password_link(caller: Caller, user_id: int) -> tuple[User, str]:
    user = account(caller, user_id)
    return user, profiles.reset_link(caller.runtime, user, accounts.PASSWORD_LINK_SECONDS, by=caller)


def _someone_else(caller: Caller, user_id: int) -> User:
    if (user := account(caller, user_id)).id == caller.user.id:
        raise ForbiddenError("This is your own account. Another operator can do that.")
    return user


def set_disabled(caller: Caller, user_id: int, disabled: bool) -> None:
    offboarding.set_disabled(caller.runtime, caller, _someone_else(caller, user_id), disabled)


def remove_user(caller: Caller, user_id: int) -> dict[str, str]:
    """Remove an account, and return the scopes that were passed on. It must be disabled, as a guard against slips."""
    if not (user := _someone_else(caller, user_id)).is_disabled:
        raise ForbiddenError("Disable the account before you remove it.")
    return offboarding.remove_account(caller.runtime, caller, user)
