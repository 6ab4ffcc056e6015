"""Limits on what a stranger can repeat: guessing passwords, registering, making the server send mail."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from keepwell.domain.dates import DAY, HOUR, MINUTE
from keepwell.domain.errors import RateLimitError
from keepwell.domain.text import digest
from keepwell.runtime import Runtime
from keepwell.storage.background.tally import Counter
from keepwell.storage.identity import rate_limit_rows


class Limit(NamedTuple):
    name: str
    tries: int
    seconds: int


WRONG_PASSWORDS = Limit("password", 10, 15 * MINUTE)  # of a network address, and of an account
SIGN_UPS = Limit("sign-up", 100, HOUR)  # of a network address
REGISTRATIONS = Limit("registration", 100, HOUR)  # of a network address
SINGLE_SIGN_ONS = Limit("single sign-on", 1_000, 15 * MINUTE)  # of a network address; each counts twice
TERMINALS = Limit("terminal", 300, HOUR)  # of a network address
RESET_MAILS = Limit("reset", 5, HOUR)  # of a network address, and of an account
CONFIRMATION_MAILS = Limit("confirmation", 5, HOUR)  # of an account, and to an address
DOCUMENT_FETCHES = Limit("document", 100, HOUR)  # of a network address
INVITATIONS = Limit("invitation", 100, DAY)  # of an account
WRITTEN_ANSWERS = Limit("answer", 120, HOUR)  # of an account


def spend(runtime: Runtime, limit: Limit, *whose: str) -> list[Counter]:
    """Count an attempt against each of `whose`. If any of them is past the limit, raise an error and count none."""
    spent = []
    with runtime.database.transaction() as tx:
        for who in whose:
            counter, count = rate_limit_rows.add(tx, f"{limit.name}:{digest(who)}", limit.seconds)
            if count > limit.tries:
                raise _refusal(counter)
            spent.append(counter)
    return spent


def spent(runtime: Runtime, limit: Limit, who: str) -> int:
    """Return how many attempts `spend` has counted in the period that is running."""
    return rate_limit_rows.count(runtime.database, f"{limit.name}:{digest(who)}")


def spend_on_read(runtime: Runtime, limit: Limit, who: str) -> None:
    """Count an attempt without waiting for a write. Periods follow the clock, and replicas may overshoot a little."""
    counter = Counter(f"{limit.name}:{digest(who)}", (int(time.time()) // limit.seconds + 1) * limit.seconds)
    if not runtime.tally.add(counter, limit.tries):
        raise _refusal(counter)


def _refusal(counter: Counter) -> RateLimitError:
    wait = max(math.ceil(counter.ends_at - time.time()), 1)
    if wait <= MINUTE:
        return RateLimitError("Too many attempts. Try again in a minute.", wait)
    return RateLimitError("Too many attempts. Try again in {minutes} minutes.", wait, minutes=math.ceil(wait / MINUTE))


@contextmanager
def guess(runtime: Runtime, *whose: str) -> Iterator[None]:
    """Count a wrong password if the block raises an error.

    The attempt is counted first and taken back on success, so that guesses sent together cannot pass the limit.
    """
    spent = spend(runtime, WRONG_PASSWORDS, *whose)
    yield
    with runtime.database.transaction() as tx:
        for counter in spent:
            rate_limit_rows.take_back(tx, counter)
