"""What an operator can do to other people's accounts."""

from keepwell.access import Caller
from keepwell.domain.errors import ForbiddenError, NotFoundError
from keepwell.domain.identity.accounts import User
from keepwell.domain.text import checked
from keepwell.operations.identity import accounts, profiles
from keepwell.storage.identity import user_rows


def _require_operator(caller: Caller) -> None:
    if not caller.user.operator:
        raise ForbiddenError("Only an operator of this server can do this.")


def _user(caller: Caller, user_id: int) -> User:
    _require_operator(caller)
    if user := user_rows.by_id(caller.runtime.database, user_id):
        return user
    raise NotFoundError("There is no such account.")


def list_users(caller: Caller, containing: str, limit: int, offset: int) -> list[User]:
    _require_operator(caller)
    return user_rows.page(caller.runtime.database, checked(containing, "q", 254).strip().lower(), limit, offset)


def add_user(caller: Caller, email: str, name: str) -> str:
    _require_operator(caller)
    return accounts.add_user(caller.runtime, email, name.strip(), caller.user.time_zone)


def configure_user(caller: Caller, user_id: int, plan: str, operator: bool) -> None:
    """Set an account's plan and whether it is an operator. Operators cannot demote themselves, so one remains."""
    user = _user(caller, user_id)
    accounts.set_plan(caller.runtime, user, plan)
    with caller.runtime.database.transaction() as tx:
        user_rows.set_columns(tx, user.id, operator=operator or user.id == caller.user.id)


def password_link(caller: Caller, user_id: int) -> tuple[User, str]:
    user = _user(caller, user_id)
    return user, profiles.reset_link(caller.runtime, user, accounts.PASSWORD_LINK_SECONDS)
