"""`keepwell doctor`."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

import typer

from keepwell.assistants import ASSISTANTS
from keepwell.cli.following import changed_documents
from keepwell.cli.importing import send_documents
from keepwell.cli.output import counted, say, say_json
from keepwell.cli.session import JsonOption, connected, key_command, remote, session_on
from keepwell.client.api import Api
from keepwell.client.capture.switch import switches
from keepwell.client.choices import choices_for
from keepwell.client.code.git import GitError, NotARepositoryError, Repository
from keepwell.client.connection import Connection
from keepwell.client.importing.documents import documents
from keepwell.client.importing.watching import Seen
from keepwell.client.installing import connecting
from keepwell.client.local import background
from keepwell.client.local.folder import Folder
from keepwell.client.target import Target, find_target
from keepwell.client.upgrade_notice import notice_for
from keepwell.domain.errors import KeepwellError, UnauthorizedError, UnavailableError
from keepwell.domain.transfer.provenance import BEHIND
from keepwell.version import VERSION

_MARKS = {"ok": ("ok      ", "green"), "note": ("note    ", "yellow"), "problem": ("problem ", "red")}


class Check(NamedTuple):
    state: Literal["ok", "note", "problem"]
    finding: str
    remedy: str = ""


def _scope(connection: Connection, target: Target) -> Iterator[Check]:
    found = Api(connection, target.scope).find_scope()
    yield Check("ok", f"You are {found['user']}, in scope {found['scope_id']} ({found['scope_name']}).")
    if not found["can_write"]:
        yield Check("note", "You can read this scope but not write to it.", "Use a key with write access to save.")
    yield Check("problem", found["notice"]) if found["notice"] else Check("ok", "Search by meaning is on.")
    if found["version"] != VERSION:
        yield Check("note", f"The server is version {found['version']}, and this is {VERSION}.", "Upgrade the older.")


def _local(target: Target) -> Iterator[Check]:
    with connected(target, needs_model=True) as connection:
        yield Check("ok", f"Here, commands use the data folder {Folder().path}.")
        yield from _scope(connection, target)
    if not background.is_wanted():
        yield Check("note", "Hooks stay silent while the background server is off.", "Unset KEEPWELL_BACKGROUND.")
    elif not Folder().server():
        yield Check("problem", "The background server does not start, so hooks stay silent.", f"Read {Folder().log}.")


def _server(target: Target) -> Iterator[Check]:
    try:
        first, *others = _scope(remote(target), target)
        yield from (Check("ok", f"{target.url} answers (named by {target.source})."), first, *others)
    except UnavailableError as error:
        yield Check("problem", str(error), f"Start it with `keepwell serve`, or correct its URL in {target.source}.")
    except KeepwellError as error:
        renew = f"{'Sign in again' if target.is_bound else 'Make a key in the web app, and run'}: {key_command(target)}"
        yield Check(
            "problem",
            str(error),
            renew if isinstance(error, UnauthorizedError) else "Check the URL, and the scope's name.",
        )


def _memory() -> Iterator[Check]:
    try:
        target = find_target(Path.cwd())
        if target.ignored:
            yield Check("problem", target.ignored)
        if notice := notice_for(target):
            yield Check("note", notice)
        elif target.url and not target.is_bound:
            yield Check("note", f"This folder is not bound to {target.url}, so hooks stay silent.", "keepwell setup")
        yield from _server(target) if target.url else _local(target)
        yield from _capture(target)
        yield from _records(target)
    except KeepwellError as error:
        yield Check("problem", str(error))


def _capture(target: Target) -> Iterator[Check]:
    with suppress(GitError):
        repository = Repository.find(Path.cwd())
        on = [place for place, each in switches(repository.root).items() if each.is_on]
        if not (on and choices_for(repository).capture):
            yield Check("note", "Capture is off for this repository.", "To turn it on: keepwell capture")
        elif target.place in on and target.takes_hooks:
            yield Check("ok", "Capture is on for this repository.")
        else:
            finding = f"Capture has stopped, since this repository is no longer bound to {on[0]}."
            yield Check("problem", finding, "keepwell setup")


def _records(target: Target) -> Iterator[Check]:
    """The other checks tell of a server that does not answer, and of a key that cannot write."""
    with suppress(KeepwellError), connected(target) as connection:
        repository, server = Repository.find(Path.cwd()), session_on(connection, target)
        changed = changed_documents(repository, Seen.load(repository.root, target).commit, repository.default_commit())
        only = None if server.is_teams else changed or ()
        if target.scope and (found := documents(repository, on_default_branch=True, only=only)):
            plan = send_documents(server.api, found, dry_run=True)
            if files := {change["file"] for change in plan["changes"]}:
                finding = (
                    f"The scope lacks {counted(len(files), 'change')} to records on the default branch: {min(files)}"
                )
                yield Check("problem", finding, "The assistant's next hook imports them, and so does: keepwell setup")
            elif any(each["reason"] == BEHIND for each in plan["skipped"]):
                yield Check("note", BEHIND)
            else:
                yield Check("ok", "The scope has the records of the default branch.")


def _assistants(project: Path) -> Iterator[Check]:
    named = [name for name, each in ASSISTANTS.items() if connecting.is_connected(each, project)]
    overrides = [(name, *found) for name, each in ASSISTANTS.items() for found in connecting.overrides(each, project)]
    if named:
        yield Check("ok", f"Connected: {', '.join(named)}.")
    elif not overrides:
        yield Check("note", "No assistant's settings name Keepwell.", "keepwell setup")
    for name in named:
        entry = connecting.entry_in(ASSISTANTS[name].servers_file, ASSISTANTS[name])
        command = entry.get("command") if isinstance(entry, dict) else None
        program = Path(str(command[0] if isinstance(command, list) and command else command))
        if program.is_absolute() and not program.exists():
            yield Check("problem", f"{name} starts Keepwell with {program}, which is gone.", "keepwell setup")
    for name, place, remedy in overrides:
        if name in named:
            finding = f"In this project, {name} uses another entry than your usual one: {place}."
            yield Check("problem", finding, f"Unless you mean it to, {remedy}.")
        else:
            finding = f"{name} is connected in this project alone: {place}."
            yield Check("note", finding, f"For every project, run `keepwell connect {name}`, and {remedy}.")


def _surroundings() -> Iterator[Check]:
    project = Path.cwd()
    try:
        repository = Repository.find(project)
        project = repository.root
        if repository.is_shallow():
            yield Check("problem", "This clone is shallow, so `why` and `check` lack history.", "git fetch --unshallow")
        else:
            yield Check("ok", f"This is the repository {repository.name()}.")
    except NotARepositoryError:
        yield Check("note", "This folder is in no git repository, which `why` and `check` need.")
    except GitError as error:
        yield Check("problem", str(error))
    yield from _assistants(project)
    if not shutil.which("keepwell"):
        yield Check(
            "note",
            "`keepwell` is not on the PATH, where the skill and the plugin look for it.",
            "Add its folder to the PATH.",
        )


def doctor(as_json: JsonOption = False) -> None:
    """Say what is wrong with the set-up, and how to mend it. Exits with 1 if there is a problem."""
    checks = [*_memory(), *_surroundings()]
    if as_json:
        say_json([check._asdict() for check in checks])
    else:
        for check in checks:
            say(_MARKS[check.state], check.finding)
            if check.remedy:
                say((check.remedy, "bold"), indent=8)
    raise typer.Exit(any(check.state == "problem" for check in checks))
