"""The installation on this machine, for commands that work on its database."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from keepwell.access import Caller, acting_as
from keepwell.operations.identity import accounts
from keepwell.runtime import Runtime, served_settings


@contextmanager
def opened() -> Iterator[Runtime]:
    with closing(Runtime.open(served_settings())) as runtime:
        yield runtime


@contextmanager
def account(email: str) -> Iterator[Caller]:
    with opened() as runtime:
        yield acting_as(runtime, accounts.find_user(runtime, email))
