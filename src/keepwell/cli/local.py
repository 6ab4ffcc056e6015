"""The installation on this machine, for commands that work on its database."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from keepwell.access import Caller, acting_as
from keepwell.operations.identity import accounts
from keepwell.runtime import Runtime, read_settings
from keepwell.settings import Settings


def _as_served(settings: Settings) -> Settings:
    """Take the URL of the server that last started on this data folder, unless the environment gives one."""
    if not settings.model_fields_set & {"public_url", "host", "port"}:
        with suppress(OSError):
            return settings.model_copy(update={"public_url": settings.url_file.read_text("utf-8").strip() or None})
    return settings


@contextmanager
def opened() -> Iterator[Runtime]:
    with closing(Runtime.open(_as_served(read_settings()))) as runtime:
        yield runtime


@contextmanager
def account(email: str) -> Iterator[Caller]:
    with opened() as runtime:
        yield acting_as(runtime, accounts.find_user(runtime, email))
