"""The installation on this machine, for commands that work on its database."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from keepwell.access import Caller, acting_as
from keepwell.operations.core import audit
from keepwell.operations.identity import accounts
from keepwell.runtime import Runtime, served_settings


@contextmanager
def opened() -> Iterator[Runtime]:
    with closing(Runtime.open(served_settings())) as runtime:
        yield runtime


@contextmanager
def maintained() -> Iterator[Runtime]:
    """Open the installation for a command that works on all of it, and record in the audit log how that ended."""
    with opened() as runtime:
        outcome = "failed"
        try:
            yield runtime
            outcome = "done"
        finally:
            audit.record_alone(runtime, "server.command", None, detail=outcome)


@contextmanager
def account(email: str) -> Iterator[Caller]:
    with opened() as runtime:
        yield acting_as(runtime, accounts.find_user(runtime, email))
