"""What a password must be, and how it is hashed."""

import threading
import unicodedata
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from keepwell.domain.errors import InvalidError
from keepwell.domain.text import checked

MIN_LENGTH = 10
MAX_LENGTH = 1_000

_HASHER = PasswordHasher()
_AT_ONCE = threading.BoundedSemaphore(4)  # each hash takes 64 MB


def _normal(password: str, field: str) -> str:
    """Normalise a password, since keyboards differ in how they encode an accented letter."""
    return unicodedata.normalize("NFKC", checked(password, field, MAX_LENGTH))


def check(password: str, field: str = "password") -> None:
    if len(checked(password, field, MAX_LENGTH)) < MIN_LENGTH:
        raise InvalidError("must be at least {limit} characters", field, limit=MIN_LENGTH)


def hashed(password: str, field: str = "password") -> str:
    check(password, field)
    with _AT_ONCE:
        return _HASHER.hash(_normal(password, field))


@cache
def _decoy() -> str:
    return _HASHER.hash("")


def matches(hash: str | None, password: str) -> bool:
    """Tell whether the password is right. This takes as long without a hash, so that timing reveals no accounts."""
    try:
        with _AT_ONCE:
            return _HASHER.verify(hash or _decoy(), _normal(password, "password")) and hash is not None
    except VerificationError:
        return False
