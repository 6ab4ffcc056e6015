"""`keepwell admin backup`, `restore` and `move-to`."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from keepwell.cli.output import counted, warn
from keepwell.domain.errors import UnusableDatabaseError

if TYPE_CHECKING:
    from keepwell.operations.transfer.backups import Restored


def _holding(counts: Mapping[str, int]) -> str:
    accounts, scopes = counted(counts["users"], "account"), counted(counts["scopes"], "scope")
    return f"{accounts}, {scopes} and {counted(counts['entries'], 'entry', 'entries')}"


def backup(file: Annotated[Path, typer.Argument(help="A new file, or a folder to get a dated name.")]) -> None:
    """Write the whole installation to one file, and verify it."""
    from keepwell.cli import local
    from keepwell.operations.transfer import backups

    file = backups.dated_file(file, "keepwell") if (file := file.expanduser()).is_dir() else file
    with local.maintained() as runtime:
        print(f"Backed up {_holding(backups.back_up(runtime, file))} to {file}, and verified it.")


def restore(file: Annotated[Path, typer.Argument(help="A backup, of either kind of database.")]) -> None:
    """Replace everything with a backup. What is there now is first backed up in the data folder."""
    from keepwell.cli import local
    from keepwell.operations.transfer import backups

    with ExitStack() as stack:
        try:
            runtime = stack.enter_context(local.maintained())
        except UnusableDatabaseError as error:
            raise UnusableDatabaseError(
                f"{error} To restore, stop the servers, and move keepwell.db* out of the data folder "
                "or set KEEPWELL_DATABASE_URL to an empty database."
            ) from error
        restored = backups.restore(runtime, file.expanduser())
    print(f"Restored {_holding(restored.counts)}, and verified them.")
    if restored.earlier:
        print(f"What was there before is in {restored.earlier}")
    _say_what_was_withheld(restored)
    if restored.unreadable_secrets:
        warn(
            f"This secret key does not open {counted(restored.unreadable_secrets, 'webhook secret')}. "
            "Set KEEPWELL_SECRET_KEY to the one that the backup was made under, or make those watches again."
        )


def _say_what_was_withheld(restored: "Restored") -> None:
    if (withheld := restored.withheld) is None:
        return warn(
            "This database did not know the backup's accounts, so any key, app, sign-in or membership that was revoked "
            "after the backup works again. Revoke those again."
        )
    kept = {
        "Keys, apps and sign-ins that stay revoked": withheld.credentials,
        "Memberships that stay ended or read-only": withheld.memberships,
        "Accounts that keep their newer password or their lesser rights, or stay disabled": withheld.accounts,
        "Records of history that stay forgotten or private": restored.withheld_records,
    }
    for what, count in kept.items():
        if count:
            print(f"{what}: {count:,}")
    for email in withheld.deleted_accounts:
        warn(f"The deleted account {email} is back. Its password works, and its keys, apps and sign-ins are revoked.")
    for email, scope in withheld.unexplained:
        warn(f"{email} is a member of {scope} again. Remove them if they were meant to be out.")
    return warn("Any entry that was erased after the backup is back. `keepwell scan` finds those with secrets.")


def move_to(
    url: Annotated[str, typer.Argument(help="An empty database: postgresql://user:password@host/name")],
) -> None:
    """Copy the whole installation to another database, and verify it. The present one is left as it is."""
    from keepwell.cli import local
    from keepwell.operations.core import audit
    from keepwell.operations.transfer import backups

    with local.maintained() as runtime:
        audit.record_alone(runtime, "server.command", None, detail="started")  # This row reaches the new database.
        print(f"Moved {_holding(backups.move(runtime, url.strip()))}, and verified every row.")
        print("Now start the server with KEEPWELL_DATABASE_URL set to that URL.")
        if runtime.settings.secret_key is None:
            print(f"On other machines, set KEEPWELL_SECRET_KEY to what {runtime.settings.key_file} holds.")
    warn("A server that is still running writes to the old database, and those writes are not moved.")
