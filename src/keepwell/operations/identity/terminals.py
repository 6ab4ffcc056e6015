"""Signing a terminal in through a browser that may be on another machine, as RFC 8628 describes.

The terminal gets an API key, since hooks run too briefly and too often in parallel to renew tokens.
"""

import secrets
from typing import NamedTuple

from keepwell.access import Caller
from keepwell.domain.dates import MINUTE
from keepwell.domain.errors import InvalidError
from keepwell.domain.identity.accounts import TERMINAL_KEY_PREFIX, User, new_secret
from keepwell.domain.identity.oauth import OAuthError
from keepwell.domain.text import digest, one_line
from keepwell.operations.core import rate_limits
from keepwell.operations.identity import credentials
from keepwell.runtime import Runtime
from keepwell.storage.identity import credential_rows, terminal_rows, user_rows
from keepwell.storage.identity.terminal_rows import TerminalRequest

CODE_SECONDS = 10 * MINUTE
_LETTERS = "BCDFGHJKLMNPQRSTVWXZ"  # Without vowels and digits, a code spells nothing and cannot be misread.


class Started(NamedTuple):
    device_code: str
    user_code: str


class _LapsedError(InvalidError):
    def __init__(self) -> None:
        super().__init__("is wrong, was used or has expired. Run `keepwell login` again", "code")


def _user_code(typed: str) -> str:
    letters = "".join(filter(str.isalpha, typed[:40])).upper()
    return f"{letters[:4]}-{letters[4:]}"


def start(runtime: Runtime, address: str, name: str) -> Started:
    name = one_line(name.strip() or "a terminal", "name", 80)
    rate_limits.spend(runtime, rate_limits.TERMINALS, address)
    started = Started(new_secret(""), _user_code("".join(secrets.choice(_LETTERS) for _ in range(8))))
    with runtime.database.transaction() as tx:
        terminal_rows.add(
            tx, digest(started.device_code), CODE_SECONDS, user_code=started.user_code, name=name, address=address
        )
    return started


def waiting(caller: Caller, code: str) -> TerminalRequest:
    """Return the request that a person has typed the code of. Wrong codes are limited as wrong passwords are."""
    with rate_limits.guess(caller.runtime, f"terminal:{caller.user.uuid}"):
        request = terminal_rows.find(caller.runtime.database, user_code=_user_code(code))
        if request is None or request.user_id or request.is_denied:
            raise _LapsedError
    return request


def decide(caller: Caller, code: str, *, allow: bool) -> None:
    request = waiting(caller, code)
    with caller.runtime.database.transaction() as tx:
        if not terminal_rows.decide(
            tx, request.user_code, user_id=caller.user.id if allow else None, is_denied=not allow
        ):
            raise _LapsedError


def redeem(runtime: Runtime, device_code: str) -> tuple[User, str]:
    """Return who approved the terminal, and its key. This works once, and raises the RFC's errors until then."""
    request = terminal_rows.find(runtime.database, hash=digest(device_code))
    if request and request.is_denied:
        raise OAuthError("access_denied", "The sign-in was denied in the browser.")
    if request and not request.user_id:
        raise OAuthError("authorization_pending", "Nobody has approved this terminal yet.")
    with runtime.database.transaction() as tx:
        user = user_rows.by_id(tx, request.user_id) if request and request.user_id else None
        if not request or not user or user.is_disabled or not terminal_rows.take(tx, digest(device_code)):
            raise OAuthError("expired_token", "The code has expired. Try again.")
        name, grant = f"keepwell login on {request.name}", credentials.Grant(write=True)
        return user, credentials.insert_key(tx, user, name, grant, by=user, prefix=TERMINAL_KEY_PREFIX)


def sign_out(runtime: Runtime, key: str) -> None:
    """Revoke a terminal's key. An unknown one is not an error."""
    with runtime.database.transaction() as tx:
        if credential_id := credential_rows.id_by_token(tx, digest(key)):
            credentials.revoke_by_holder(tx, credential_id)
