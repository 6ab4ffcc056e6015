"""`keepwell capture`."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from shlex import quote
from typing import Annotated

import typer

from keepwell.assistants import ASSISTANTS
from keepwell.cli.history.places import repository_here, share_tombstones
from keepwell.cli.output import counted, progress_bar, say, say_json, warn
from keepwell.cli.session import JsonOption, ScopeOption, Session, connected, current_target, session_on
from keepwell.client.api import NewRecord
from keepwell.client.capture import pausing, switch
from keepwell.client.capture.capturing import Capture
from keepwell.client.capture.progress import progress_file
from keepwell.client.capture.sending import send
from keepwell.client.choices import choices_for
from keepwell.client.code.git import Repository
from keepwell.client.files import replace_file
from keepwell.client.installing.edits import has_hooks
from keepwell.client.target import Target

_OUTCOMES = ("added", "updated", "unchanged", "forgotten", "expired")
_SHOWN_PROBLEMS = 10


def capture(
    source: Annotated[
        Path | None,
        typer.Option(
            "--from",
            exists=True,
            metavar="PATH",
            help="A transcript, a folder of them, or an export of ChatGPT or Claude.ai.",
            show_default="where your assistants keep them",
        ),
    ] = None,
    commits: Annotated[
        bool | None,
        typer.Option("--commits/--no-commits", help="Whether to capture commit messages.", show_default="as before"),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count what there is, and store nothing.")] = False,
    off: Annotated[bool, typer.Option("--off", help="Stop capturing this repository. Its history is kept.")] = False,
    scope: ScopeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Bring in this repository's conversations and commits as history, and keep that current from now on."""
    repository = repository_here() if source and not off else Repository.find(Path.cwd())
    if off and repository:
        if not dry_run:
            pausing.turn_off(repository)
        stopped = "Capture is off for this repository. What is said until you run `keepwell capture` stays out."
        return say_json({"capturing": False}) if as_json else say(stopped)
    # Reading a named file does not undo what the user has chosen for the repository.
    turns_on = repository and not dry_run and not (source and _is_settled(repository))
    if dry_run:
        run = _capture(repository, commits, with_edits=False)
        read, counts = Counter(record["kind"] for record in _found(run, source)), Counter[str]()
    else:
        target = current_target()
        earlier = repository and switch.switches(repository.root).get(target.place)
        target = target._replace(scope=scope or (earlier.scope if earlier else target.scope))
        with connected(target, needs_model=True) as connection:
            server = session_on(connection, target, "project" if target.scope else "usual")
            if repository and turns_on:
                pausing.turn_on(repository, commits=commits)
            run, read, counts = capture_past(server, repository, source, commits)
            if repository and turns_on:
                text = switch.with_only(repository.root, target.place, server.scope_uuid)
                replace_file(switch.switch_file(repository.root), text, secret=False)
            _wait_for_embedding(server)
    if as_json:
        listed = {
            "exchanges": read["exchange"],
            "commits": read["commit"],
            **{name: counts[name] for name in _OUTCOMES},
        }
        problems = [{"path": str(file), "message": message} for file, message in run.problems]
        say_json(
            {
                "dry_run": dry_run,
                "files": run.files,
                **listed,
                "left_out": run.left_out,
                "elsewhere": run.elsewhere,
                "problems": problems,
            }
        )
    else:
        say_outcome(run, read, counts)
        if dry_run:
            say("Nothing was stored.")
        else:
            say(f"The history is in {server.scope_name}. Exchanges are visible to you alone until you share one.")
            if turns_on:
                say((_what_follows(target), "dim"))
    raise typer.Exit(bool(source and run.problems and not read["exchange"]))


def _is_settled(repository: Repository) -> bool:
    return bool(switch.switches(repository.root)) or not choices_for(repository).capture


def _capture(repository: Repository | None, commits: bool | None, *, with_edits: bool = True) -> Capture:
    chosen = choices_for(repository)
    chosen.commits = chosen.commits and chosen.capture if commits is None else commits
    return Capture(repository, chosen, with_edits=with_edits)


def _found(run: Capture, source: Path | None) -> Iterator[NewRecord]:
    return chain(run.of_path(source) if source else run.of_assistants(), run.of_commits())


def _tallied(records: Iterable[NewRecord], read: Counter[str]) -> Iterator[NewRecord]:
    """Count exchanges and commits as they pass. A subagent's edits are neither."""
    with progress_bar() as progress:
        for record in progress.track(records, description="Capturing"):
            read[record["kind"]] += record.get("prompt") != ""
            yield record


def capture_past(
    server: Session, repository: Repository | None, source: Path | None = None, commits: bool | None = None
) -> tuple[Capture, Counter[str], Counter[str]]:
    """Capture all that there is, and return the run, the kinds that were read, and what became of the records."""
    for failure in share_tombstones(repository):
        warn(f"{failure} What you forgot only there may be captured again.")
    run, read = _capture(repository, commits), Counter[str]()
    run.branches_have_moved()
    if not source:
        run.look_elsewhere()
    counts = send(server.api, run, _tallied(_found(run, source), read))
    counts["forgotten"] += len(run.forgotten)
    if repository and not source:
        run.progress.save(progress_file(repository.root, server.scope_uuid))
    return run, read, counts


def _wait_for_embedding(server: Session) -> None:
    """All is stored by now, so Ctrl-C only ends the waiting."""
    with suppress(KeyboardInterrupt), progress_bar() as progress:
        task = progress.add_task("Embedding", total=None)
        for line in server.api.embed_history():
            progress.update(task, completed=line["done"], total=line["total"] or None)


def say_outcome(run: Capture, read: Counter[str], counts: Counter[str]) -> None:
    words = {"added": "new", "updated": "grown", "unchanged": "known", "expired": "older than the scope keeps"}
    outcome = ", ".join(f"{counts[name]:,} {words.get(name, name)}" for name in _OUTCOMES if counts[name])
    exchanges = f"{counted(read['exchange'], 'exchange')} in {counted(run.files, 'file')}"
    say(f"Found {exchanges}, and {counted(read['commit'], 'commit')}", f": {outcome}." if outcome else ".")
    if run.paused:
        say((f"{counted(run.paused, 'exchange')} from while capture was off left out.", "dim"))
    if run.left_out:
        say((f"{counted(run.left_out, 'transcript')} of other projects left out.", "dim"))
    for folder in run.elsewhere:
        command = f"keepwell capture --from {quote(str(folder))}"
        warn(f"Conversations from a folder that is gone wrote this code. To add them: {command}")
    for file, message in run.problems[:_SHOWN_PROBLEMS]:
        warn(f"{file}: {message}")
    if more := len(run.problems[_SHOWN_PROBLEMS:]):
        warn(f"{counted(more, 'more file')} gave nothing. --json lists them all.")


def _what_follows(target: Target) -> str:
    if not target.takes_hooks:
        return f"Hooks send nothing to {target.url} until you bind this repository to it: keepwell setup"
    if any(map(has_hooks, ASSISTANTS.values())):
        return "Each turn in this repository is captured from now on. To stop that: keepwell capture --off"
    return "Capture is on for this repository. To install the hooks that keep it current: keepwell setup"
