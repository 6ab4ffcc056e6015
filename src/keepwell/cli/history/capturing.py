"""`keepwell capture`."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from keepwell.cli.output import counted, progress_bar, say, say_json, warn
from keepwell.cli.session import JsonOption, ScopeOption, Session, current_target, session
from keepwell.client.assistants import installed
from keepwell.client.capture import switch
from keepwell.client.capture.capturing import Capture, Progress, progress_file, send
from keepwell.client.capture.records import Record
from keepwell.client.capture.switch import Switch
from keepwell.client.code.git import NotARepositoryError, Repository
from keepwell.client.files import replace_file

HISTORY = "/api/keepwell/history"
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
    no_commits: Annotated[bool, typer.Option("--no-commits", help="Leave commit messages out.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count what there is, and store nothing.")] = False,
    off: Annotated[bool, typer.Option("--off", help="Stop capturing this repository. Its history is kept.")] = False,
    scope: ScopeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Bring in this repository's conversations and commits as history, and keep that current from now on."""
    try:
        repository = Repository.find(Path.cwd())
    except NotARepositoryError:
        if off or not source:
            raise
        repository = None
    if off and repository:
        if not dry_run:
            _switch(repository, None)
        return say_json({"capturing": False}) if as_json else say("Capture is off for this repository.")
    is_settled = False  # Reading a named file does not undo what the user has chosen for the repository.
    if source and repository:
        chosen = switch.switch_of(repository.root, place := current_target().place)
        is_settled = bool(chosen) or switch.is_turned_off(repository.root, place)
        no_commits = no_commits or (is_settled and not (chosen and chosen.commits))
    run, read, counts = Capture(repository, Progress(), with_edits=not dry_run), Counter[str](), Counter[str]()
    found = chain(run.of_path(source) if source else run.of_assistants(), () if no_commits else run.of_commits())
    if dry_run:
        read = Counter(record["kind"] for record in found)
    else:
        with session(scope, needs_model=True) as server:
            counts = store(server, _tallied(found, read))
            if repository:
                uuid = _uuid_of(server)
                if not is_settled:
                    _switch(repository, Switch(uuid, not no_commits))
                if not source:
                    run.progress.save(progress_file(repository, uuid))
            _wait_for_embedding(server)
    if as_json:
        listed = {
            "exchanges": read["exchange"],
            "commits": read["commit"],
            **{name: counts[name] for name in _OUTCOMES},
        }
        problems = [{"path": str(file), "message": message} for file, message in run.problems]
        say_json({"dry_run": dry_run, "files": run.files, **listed, "left_out": run.left_out, "problems": problems})
    else:
        say_outcome(run, read, counts)
        if dry_run:
            say("Nothing was stored.")
        else:
            say(f"The history is in {server.scope_name}. Exchanges are visible to you alone until you share one.")
            _say_what_follows(repository)
    raise typer.Exit(bool(source and run.problems and not read["exchange"]))


def _switch(repository: Repository, to: Switch | None) -> None:
    text = switch.written(repository.root, current_target().place, to)
    replace_file(switch.switch_file(repository.root), text, secret=False)


def _uuid_of(server: Session) -> str:
    reached = server.connection.call("GET", "/api/keepwell/scopes")["scopes"]
    return str(next(each["uuid"] for each in reached if each["id"] == server.scope_id))


def _tallied(records: Iterable[Record], read: Counter[str]) -> Iterator[Record]:
    """Count exchanges and commits as they pass. A subagent's edits are neither."""
    with progress_bar() as progress:
        for record in progress.track(records, description="Capturing"):
            read[record["kind"]] += record.get("prompt") != ""
            yield record


def store(server: Session, records: Iterable[Record]) -> Counter[str]:
    return send(records, lambda batch: server.call("POST", HISTORY, records=batch))


def capture_past(server: Session, repository: Repository, on: Switch) -> None:
    """Capture all that the assistants still keep, and leave the embedding to the server."""
    run, read = Capture(repository, Progress()), Counter[str]()
    counts = store(server, _tallied(chain(run.of_assistants(), run.of_commits() if on.commits else ()), read))
    run.progress.save(progress_file(repository, on.scope))
    say_outcome(run, read, counts)


def _wait_for_embedding(server: Session) -> None:
    """All is stored by now, so Ctrl-C only ends the waiting."""
    with suppress(KeyboardInterrupt), progress_bar() as progress:
        task = progress.add_task("Embedding", total=None)
        for line in server.connection.stream("POST", f"{HISTORY}/embed", scope=server.scope_id):
            progress.update(task, completed=line["done"], total=line["total"] or None)


def say_outcome(run: Capture, read: Counter[str], counts: Counter[str]) -> None:
    words = {"added": "new", "updated": "grown", "unchanged": "known", "expired": "older than the scope keeps"}
    outcome = ", ".join(f"{counts[name]:,} {words.get(name, name)}" for name in _OUTCOMES if counts[name])
    exchanges = f"{counted(read['exchange'], 'exchange')} in {counted(run.files, 'file')}"
    say(f"Found {exchanges}, and {counted(read['commit'], 'commit')}", f": {outcome}." if outcome else ".")
    if run.left_out:
        say((f"{counted(run.left_out, 'transcript')} of other projects left out.", "dim"))
    for file, message in run.problems[:_SHOWN_PROBLEMS]:
        warn(f"{file}: {message}")
    if more := len(run.problems[_SHOWN_PROBLEMS:]):
        warn(f"{counted(more, 'more file')} gave nothing. --json lists them all.")


def _say_what_follows(repository: Repository | None) -> None:
    if not (repository and switch.switch_of(repository.root, current_target().place)):
        return
    if any(each.has_hooks() for each in installed.assistants()):
        say(("Each turn in this repository is captured from now on. To stop that: keepwell capture --off", "dim"))
    else:
        say(("Capture is on for this repository. To install the hooks that keep it current: keepwell setup", "dim"))
