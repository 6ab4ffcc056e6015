"""The `keepwell admin` commands that end and restore people's access, and the one that reads the audit log."""

import sys
from datetime import datetime
from typing import Annotated
from zoneinfo import ZoneInfo

import typer

from keepwell.domain.errors import InvalidError
from keepwell.domain.terminal_text import harmless

Email = Annotated[str, typer.Argument(help="The account's address. The first owner's starts as owner@localhost.")]


def _set_disabled(email: str, disabled: bool) -> None:
    from keepwell.cli import local
    from keepwell.operations.identity import offboarding

    with local.account(email) as caller:
        offboarding.set_disabled(caller.runtime, None, caller.user, disabled)


def disable_user(email: Email) -> None:
    """Stop an account's sign-ins, keys, apps and watches at once. Nothing is deleted."""
    _set_disabled(email, True)
    print(f"{email} is disabled. To undo that, run: keepwell admin enable-user {email}")


def enable_user(email: Email) -> None:
    """Let a disabled account in again, with the keys and apps that it had."""
    _set_disabled(email, False)
    print(f"{email} is enabled.")


def remove_user(email: Email, yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False) -> None:
    """Erase an account and its private data for good. Scopes that others use stay."""
    from keepwell.cli import local
    from keepwell.operations.identity import offboarding

    with local.account(email) as caller:
        if not yes and sys.stdin.isatty():
            typer.confirm(f"Erase {caller.user.email} and its private data for good?", abort=True)
        heirs = offboarding.remove_account(caller.runtime, None, caller.user)
    print(f"{email} is removed, and its private data is erased.")
    for scope, heir in heirs.items():
        print(harmless(f"{heir} now owns the scope {scope}."))


def unlink_user(email: Email) -> None:
    """Forget who an account is at the sign-on provider. The next sign-in with its address links it anew."""
    from keepwell.cli import local
    from keepwell.operations.identity import single_sign_on

    with local.account(email) as caller:
        print(
            f"{email} is unlinked."
            if single_sign_on.unlink(caller.runtime, caller.user)
            else f"{email} was not linked."
        )


def add_operator(email: Email) -> None:
    """Make an account an operator of this server."""
    from keepwell.cli import local
    from keepwell.operations.identity import administration

    with local.account(email) as caller:
        administration.set_operator(caller.runtime, None, caller.user, True)


def add_owner(email: Email, scope: Annotated[int, typer.Argument(help="The scope's id.", min=1, max=2**53)]) -> None:
    """Make someone an owner of a shared scope, such as one whose only owner is disabled."""
    from keepwell.cli import local
    from keepwell.operations.identity import membership

    with local.account(email) as caller:
        membership.appoint_owner(caller.runtime, caller.user, scope)


def audit(
    person: Annotated[str, typer.Option(help="Only what this address did, or had done to it.")] = "",
    action: Annotated[str, typer.Option(help="Only this action, such as signin.failed.")] = "",
    since: Annotated[str, typer.Option(help="The first day.")] = "",
    until: Annotated[str, typer.Option(help="The last day.")] = "",
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON object on each line.")] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
) -> None:
    """Print the audit log, the newest row first."""
    from keepwell.cli import local
    from keepwell.domain.identity import audit as formats
    from keepwell.domain.written_dates import read_date
    from keepwell.operations.identity import accounts, audit_log

    if as_json and as_csv:
        raise InvalidError("cannot be used with --json.", "--csv")
    zone = accounts.machine_time_zone()
    first, last = (read_date(day, name) if day else None for day, name in ((since, "--since"), (until, "--until")))
    with local.opened() as runtime:
        events = audit_log.AuditView(runtime, audit_log.filter_of(person, action, first, last, zone)).export()
        if as_json or as_csv:
            lines = formats.as_csv(events) if as_csv else formats.as_json_lines(events)
            sys.stdout.buffer.writelines(line.encode() for line in lines)
            return
        for event in events:
            named = {"account": event.account, "scope": event.scope_name, "by": event.actor}
            named |= {"with": event.credential, "from": event.address}
            parts = [
                f"{datetime.fromtimestamp(event.at, ZoneInfo(zone)):%Y-%m-%d %H:%M:%S}",
                event.action,
                event.detail,
            ]
            print(
                harmless(
                    "  ".join([*filter(None, parts), *(f"{name} {value}" for name, value in named.items() if value)])
                )
            )
