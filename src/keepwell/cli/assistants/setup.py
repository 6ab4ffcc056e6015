"""`keepwell setup`."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, redirect_stdout
from functools import cache, partial
from pathlib import Path
from typing import Annotated

import typer

from keepwell.cli.assistants.connecting import UrlOption, server_and_key
from keepwell.cli.assistants.setup_project import Project, Step
from keepwell.cli.output import say, say_json, warn
from keepwell.cli.session import JsonOption, connected
from keepwell.client.assistants import connecting, installed, journal, launch
from keepwell.client.assistants.connecting import SettingsError
from keepwell.client.assistants.installed import Installed
from keepwell.client.assistants.journal import Edit
from keepwell.client.code.git import NotARepositoryError, Repository
from keepwell.client.target import Target, saved_file, saved_with
from keepwell.domain.errors import InvalidError


def _home_relative(path: Path) -> str:
    return str("~" / path.relative_to(Path.home()) if path.is_relative_to(Path.home()) else path)


def _chosen(names: Sequence[str]) -> list[Installed]:
    asked = set(" ".join(names).lower().replace(",", " ").split())
    known = installed.assistants()
    if unknown := asked - {each.name for each in known}:
        raise InvalidError(f"{min(unknown)} is not one of {', '.join(each.name for each in known)}.", "--client")
    return [each for each in known if (each.name in asked if asked else each.is_present())]


def _edits(target: Target, assistants: Sequence[Installed]) -> Iterator[Edit]:
    if url := target.url:  # assistants may start without this shell's variables
        yield Edit(f"Use {url} from now on", saved_file(), lambda _: saved_with(url, target.key))
    for assistant in assistants:
        yield from assistant.edits()


def _steps(edits: Iterator[Edit], problems: list[SettingsError]) -> Iterator[Step]:
    for edit in edits:
        try:
            if journal.is_needed(edit):
                yield Step(edit.purpose, _home_relative(edit.file), partial(journal.apply, edit))
        except SettingsError as error:
            problems.append(error)


def _undo_steps(only: Sequence[Installed] | None) -> Iterator[Step]:
    def undo(file: Path) -> None:
        if not journal.undo(file):
            warn(f"{file} was changed after the set-up, so it stays as it is.")

    theirs = {Path(os.path.realpath(edit.file)) for assistant in only or () for edit in assistant.edits()}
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


def _say_what_is_left(assistants: Sequence[Installed], target: Target, folder: Path) -> None:
    for assistant in assistants:
        for place, remedy in connecting.overrides(assistant.name, folder):
            warn(f"In this project, another entry outranks {assistant.title}'s: {place}. To mend that, {remedy}.")
        if assistant.name == "codex":
            warn("Codex runs a new hook only once you trust it. Type /hooks in Codex to do so.")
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
    assistants: Sequence[Installed],
    target: Target,
    scope: str | None,
    problems: list[SettingsError],
    *,
    yes: bool,
    dry_run: bool,
    capture: bool,
) -> list[Step]:
    if not assistants:
        say("No assistant was found. To set one up anyway, name it with --client.")
    with ExitStack() as stack:
        connection = cache(lambda: stack.enter_context(connected(target, needs_model=not dry_run)))
        project = None
        try:
            project = Project(Repository.find(Path.cwd()), target, connection, scope)
        except NotARepositoryError:
            say("This folder is in no git repository. Run this again in each repository that should have a scope.")
        if target.url:  # a wrong address or key is refused before anything is written
            connection().call("GET", "/api/keepwell/scope")
        steps = [*_steps(_edits(target, assistants), problems), *(project.steps(capture=capture) if project else ())]
        _carry_out(steps, problems, yes=yes, dry_run=dry_run)
        if steps and not dry_run:
            _say_what_is_left(assistants, target, project.root if project else Path.cwd())
        if project and not dry_run:
            project.show_a_search()
    return steps


def setup(
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the plan, and change nothing.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Put every settings file back. Entries are kept.")] = False,
    client: Annotated[
        list[str] | None,
        typer.Option(
            help="claude, codex, gemini, cursor or vscode. Repeatable.", show_default="all that are installed"
        ),
    ] = None,
    scope: Annotated[
        str | None, typer.Option(help="The scope for this repository.", show_default="one named after it")
    ] = None,
    no_capture: Annotated[bool, typer.Option("--no-capture", help="Do not capture conversations and commits.")] = False,
    url: UrlOption = None,
    key: Annotated[str | None, typer.Option(help="That server's API key.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Connect your assistants, give this repository a scope, and bring in its decision records and history."""
    problems: list[SettingsError] = []
    with redirect_stdout(sys.stderr if as_json else sys.stdout):
        if undo:  # the command itself is the agreement
            if scope or no_capture or url or key:
                raise InvalidError("cannot be used with --scope, --no-capture, --url or --key.", "--undo")
            steps = list(_undo_steps(_chosen(client) if client else None))
            _carry_out(steps, problems, yes=True, dry_run=dry_run)
            if steps and not dry_run:
                say("Your entries are kept. `keepwell scopes` lists their scopes.")
        else:
            target = Target(*server_and_key(url, key), None, "setup")
            steps = _set_up(
                _chosen(client or ()), target, scope, problems, yes=yes, dry_run=dry_run, capture=not no_capture
            )
    if as_json:
        listed = [{"purpose": step.purpose, "place": step.place} for step in steps]
        say_json({"dry_run": dry_run, "steps": listed, "problems": list(map(str, problems))})
    raise typer.Exit(bool(problems))
