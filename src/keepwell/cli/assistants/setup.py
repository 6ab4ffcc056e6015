"""`keepwell setup`."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, redirect_stdout
from functools import cache, partial
from pathlib import Path
from typing import Annotated

import typer

from keepwell.assistants import ASSISTANTS, assistant_named
from keepwell.assistants.base import Assistant
from keepwell.cli.assistants.connecting import CLIENTS, with_key
from keepwell.cli.assistants.setup_project import Project, Step
from keepwell.cli.login import working_key
from keepwell.cli.output import say, say_json, warn
from keepwell.cli.session import JsonOption, connected, current_target
from keepwell.client.api import Api
from keepwell.client.code.git import NotARepositoryError, Repository
from keepwell.client.installing import connecting, journal, launch
from keepwell.client.installing.connecting import SettingsError
from keepwell.client.installing.edits import edits_for, is_present
from keepwell.client.installing.journal import Edit
from keepwell.client.target import Project as ProjectFile
from keepwell.client.target import Target, project_of, read_saved, saved_file, saved_with, url_in_environment
from keepwell.domain.errors import InvalidError


def _home_relative(path: Path) -> str:
    return str("~" / path.relative_to(Path.home()) if path.is_relative_to(Path.home()) else path)


def _chosen(names: Sequence[str]) -> list[Assistant]:
    asked = [assistant_named(name, "--client") for name in " ".join(names).replace(",", " ").split()]
    return [each for each in ASSISTANTS.values() if (each in asked if asked else is_present(each))]


def _trusts(named: ProjectFile) -> bool:
    """Ask before the first request to a server that only the repository names."""
    say(f"{named.file} says that this repository's memory is on {named.server}.")
    try:
        return typer.confirm("Do you trust that server, and want to sign in to it?")
    except typer.Abort:
        return False


def _target(url: str | None, key: str | None, *, local: bool, yes: bool, dry_run: bool) -> Target:
    """Return the place to bind the repository to: the one that the options name, or else the one that it has.

    `--yes` never trusts a server for the person, since anyone can write a repository's file.
    """
    if local and (url or key):
        raise InvalidError("cannot be used with --url or --key.", "--local")
    if local or url:
        url, known = with_key(url, key)
    else:
        named = project_of(Path.cwd())
        is_new = named.server not in read_saved().keys and not url_in_environment()
        if named.server and is_new and not (yes or dry_run) and _trusts(named):
            url, known = named.server, None
        else:
            url, known = current_target()[:2]
        known = with_key(url, key)[1] if key else known
    return Target(url, working_key(url, known) if url and not (key or dry_run) else known, None, "setup")


def _edits(target: Target, assistants: Sequence[Assistant]) -> Iterator[Edit]:
    if url := target.url:  # assistants may start without this shell's variables
        yield Edit(f"Keep the key for {url}", saved_file(), lambda _: saved_with(url, target.key))
    for assistant in assistants:
        yield from edits_for(assistant)


def _steps(edits: Iterator[Edit], problems: list[SettingsError]) -> Iterator[Step]:
    for edit in edits:
        try:
            if journal.is_needed(edit):
                yield Step(edit.purpose, _home_relative(edit.file), partial(journal.apply, edit))
        except SettingsError as error:
            problems.append(error)


def _undo_steps(only: Sequence[Assistant] | None) -> Iterator[Step]:
    def undo(file: Path) -> None:
        if not journal.undo(file):
            warn(f"{file} was changed after the set-up, so it stays as it is.")

    theirs = {Path(os.path.realpath(edit.file)) for assistant in only or () for edit in edits_for(assistant)}
    for file in reversed(journal.edited_files()):
        if only is None or file in theirs:
            yield Step("Put back", _home_relative(file), partial(undo, file))


def _carry_out(steps: Sequence[Step], problems: list[SettingsError], *, yes: bool, dry_run: bool) -> None:
    """Show the plan, ask once, and take each step. A file that cannot be changed does not stop the others."""
    say(("The plan:" if steps else "There is nothing to change.", "bold"))
    for step in steps:
        say(step.purpose, (f"  {step.place}" * bool(step.place), "dim"), indent=2)
    for problem in problems:
        warn(problem)
    if dry_run:
        return
    if steps and not yes:
        try:
            agreed = typer.confirm("Go ahead?", default=True)
        except typer.Abort:
            agreed = False
        if not agreed:
            say("Nothing was changed.", " To agree without being asked, add --yes." * (not sys.stdin.isatty()))
            raise typer.Exit(1)
    for step in steps:
        try:
            step.take()
        except SettingsError as error:
            warn(error)
            problems.append(error)
            if step.is_needed_by_the_rest:
                break


def _say_what_is_left(assistants: Sequence[Assistant], target: Target, folder: Path) -> None:
    for assistant in assistants:
        for place, remedy in connecting.overrides(assistant, folder):
            warn(f"In this project, another entry outranks {assistant.title}'s: {place}. To mend that, {remedy}.")
        if assistant.advice:
            warn(assistant.advice)
    if assistants and not target.url and os.environ.get("KEEPWELL_DATABASE_URL"):  # it may hold a password
        warn("Set KEEPWELL_DATABASE_URL where the assistants run too, or they will use another memory than this one.")
    if assistants and launch.is_temporary():
        warn("This copy of Keepwell is in a cache that may be cleared. Install it for good, and set up again.")
    say(
        ("Done.", "green"),
        " Restart your assistants." * bool(assistants),
        " To take it all back: keepwell setup --undo",
    )


def _set_up(
    assistants: Sequence[Assistant],
    target: Target,
    scope: str | None,
    problems: list[SettingsError],
    *,
    yes: bool,
    dry_run: bool,
    capture: bool | None,
) -> list[Step]:
    if not assistants:
        say("No assistant was found. To set one up anyway, name it with --client.")
    with ExitStack() as stack:
        connection = cache(lambda: stack.enter_context(connected(target, needs_model=not dry_run)))
        project = None
        try:
            project = Project(Repository.find(Path.cwd()), target, connection, scope)
        except NotARepositoryError:
            say("This folder is in no git repository. Run this again in each repository that should have a memory.")
        if target.url:  # a wrong address or key is refused before anything is written
            Api(connection()).find_scope()
        steps = [*_steps(_edits(target, assistants), problems), *(project.steps(capture=capture) if project else ())]
        _carry_out(steps, problems, yes=yes, dry_run=dry_run)
        if problems and not dry_run:
            warn("The set-up is not complete. Mend what is named above, and run `keepwell setup` again.")
        elif steps and not dry_run:
            _say_what_is_left(assistants, target, project.root if project else Path.cwd())
        if project and not (dry_run or problems):
            project.note_default_branch()
            project.show_a_search()
    return steps


def setup(
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the plan, and change nothing.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Put every settings file back. Entries are kept.")] = False,
    client: Annotated[
        list[str] | None,
        typer.Option(help=f"Any of {CLIENTS}. Repeatable.", show_default="all that are installed"),
    ] = None,
    scope: Annotated[
        str | None, typer.Option(help="The scope for this repository.", show_default="one named after it")
    ] = None,
    capture: Annotated[
        bool | None,
        typer.Option(
            "--capture/--no-capture", help="Capture conversations and commits.", show_default="unless refused before"
        ),
    ] = None,
    url: Annotated[str | None, typer.Option(help="Bind this repository to a server.", show_default="as before")] = None,
    key: Annotated[str | None, typer.Option(help="That server's API key.", show_default="you sign in")] = None,
    local: Annotated[bool, typer.Option("--local", help="Bind this repository to the memory on this machine.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Connect your assistants, give this repository a scope, and bring in its decision records and history."""
    problems: list[SettingsError] = []
    with redirect_stdout(sys.stderr if as_json else sys.stdout):
        if undo:  # the command itself is the agreement
            if scope or capture is not None or url or key or local:
                raise InvalidError("can be used only with --client and --dry-run.", "--undo")
            steps = list(_undo_steps(_chosen(client) if client else None))
            _carry_out(steps, problems, yes=True, dry_run=dry_run)
            if steps and not dry_run:
                say("Your entries are kept. `keepwell scopes` lists their scopes.")
        else:
            target = _target(url, key, local=local, yes=yes, dry_run=dry_run)
            steps = _set_up(_chosen(client or ()), target, scope, problems, yes=yes, dry_run=dry_run, capture=capture)
    if as_json:
        listed = [{"purpose": step.purpose, "place": step.place} for step in steps]
        say_json({"dry_run": dry_run, "steps": listed, "problems": list(map(str, problems))})
    raise typer.Exit(bool(problems))
