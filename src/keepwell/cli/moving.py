"""`keepwell move`."""

import sys
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from keepwell.cli.assistants.setup_project import Project
from keepwell.cli.entries.reading import label
from keepwell.cli.login import working_key
from keepwell.cli.output import counted, progress_bar, say, warn
from keepwell.cli.session import Session, connected, session_on
from keepwell.client import projects
from keepwell.client.api import Api, NewRecord
from keepwell.client.capture import sending
from keepwell.client.choices import choices_for
from keepwell.client.code.anchoring import anchored_entries
from keepwell.client.code.git import Repository
from keepwell.client.importing.trees import unmerged
from keepwell.client.remote import Remote
from keepwell.client.target import Target, key_for, normal_key, normal_url, project_of, read_saved, remember
from keepwell.domain.errors import ForbiddenError, InvalidError, KeepwellError
from keepwell.domain.text import fold

_SHOWN = 20
_PAGE = 100


def _source(repository: Repository, url: str, named: str | None) -> Target:
    """Return the repository's latest place apart from that server. A scope that other folders use must be named."""
    own = next((each for each in projects.bindings_at(repository.root) if each.url != url), None)
    committed, origin = project_of(repository.root), own.url if own else None
    scope = named or (committed.scope if committed.server == origin else None) or (own.scope if own else None)
    if not scope:
        raise InvalidError(
            "This repository has no scope of its own to move. To move one that other folders use too, name it with "
            f"--from. To start afresh on the server, run: keepwell setup --url {url}"
        )
    if own and not named and any(each[:2] == own[:2] and each.mark != own.mark for each in projects.read_bindings()):
        raise InvalidError("Another repository uses this one's scope too. To move all of it, name it with --from.")
    return Target(origin, key_for(origin, read_saved()) if origin else None, scope, "move")


def _existing(target: Api, name: str) -> Api | None:
    """Return the server's scope of that name, or None if the move must make it."""
    reached = target.reachable_scopes()["scopes"]
    if not name.isdecimal() and not any(fold(name) in (fold(each["name"]), each["uuid"]) for each in reached):
        return None
    if not (found := Api(target.connection, name).find_scope())["can_write"]:
        raise ForbiddenError(f"You can only read {found['scope_name']}. Ask one of its owners to make you a writer.")
    return Api(target.connection, found["scope_id"])


def _drafts(source: Api, repository: Repository) -> dict[int, str]:
    """Return the entries that stay behind, with their files, since only the default branch decides for a team."""
    imported = [each for _, each in anchored_entries(source) if each["imported_from"]]
    files = {each["id"]: str(each["imported_from"]) for each in imported}
    paths = unmerged(repository, files.values())
    # A record that a draft replaces is obsolete here, so the team must get it from the default branch too.
    paths |= {files[each["id"]] for each in imported if files.get(each["replaced_by"] or 0) in paths}
    return {id: path for id, path in files.items() if path in paths}


def _show_entries(source: Session, drafts: Collection[int], shown: int | None) -> int:
    count, cursor = 0, ""
    while True:
        page = source.api.page_entries(_PAGE, cursor, include_obsolete=True)
        moving = [each for each in page["entries"] if each["id"] not in drafts]
        for entry in moving[: None if shown is None else max(shown - count, 0)]:
            say((f"#{entry['id']} ", "cyan"), label(entry), indent=2)
        count += len(moving)
        if not (cursor := page["next_cursor"] or ""):
            break
    if shown is not None and count > shown:
        say((f"and {count - shown:,} more, which --dry-run lists", "dim"), indent=2)
    return count


def _entries_per_user(source: Api) -> Iterator[int]:
    cursor: str | None = ""
    while cursor is not None:
        page = source.page_users(_PAGE, cursor)
        yield from (each["entries"] for each in page["users"])
        cursor = page["next_cursor"]


def _show_plan(
    source: Session, target: Api | None, name: str, url: str, drafts: dict[int, str], *, dry_run: bool
) -> None:
    say((f"From {source.scope_name} to {'' if target else 'the new scope '}{name} on {url}:", "bold"))
    count = _show_entries(source, drafts, None if dry_run else _SHOWN)
    members = [each["name"] for each in target.list_members()["members"]] if target else []
    who = ", ".join(members[:_SHOWN]) + f" and {len(members) - _SHOWN:,} more" * (len(members) > _SHOWN)
    say(
        f"Every member of {name} will see {counted(count, 'entry', 'entries')}, with their links, anchors, attachments "
        "and earlier versions, any archived entries, and the messages of the commits that are pushed."
    )
    if per_user := list(_entries_per_user(source.api)):
        theirs = counted(sum(per_user), "entry", "entries")
        say(f"They will also see {theirs} of {counted(len(per_user), 'user')} of an application.")
    say(f"Its members are {who}." if members[1:] else "For now, you are its only member.")
    say("Your conversations and your unpushed commits move too, and only you will see them.")
    if drafts:
        say("These files stay behind. The hooks import them from the default branch, once they are there:")
        for path in sorted(set(drafts.values())):
            say(path, indent=2)


def _as_pushed(repository: Repository, records: Iterator[NewRecord]) -> Iterable[NewRecord]:
    """Let git say which commits the team may see. Commits stay behind if the person has turned their capture off."""
    with_commits = choices_for(repository).commits
    while batch := list(islice(records, _PAGE)):
        known = repository.existing(each["commit"] for each in batch if each["kind"] == "commit")
        pushed = set(known) - repository.unpushed(*known) if known else set()
        for record in batch:
            if record["kind"] != "commit":
                yield record
            elif with_commits:
                record["pushed"] = record["commit"] in pushed
                yield record


def _carry(source: Api, target: Api, repository: Repository, drafts: list[int]) -> tuple[Counter[str], list[str]]:
    counts, problems = Counter[str](), dict[str, None]()
    with progress_bar() as progress:
        for part in progress.track(source.export_parts(drafts), description="Moving entries"):
            taken = target.import_part(part["content"])
            counts.update(entries=taken["entries"], links=taken["links"])
            problems |= dict.fromkeys(taken["problems"])
        target.set_checkpoint(None)  # This makes the store that the tombstones go into.
        for place in (source, target):
            sending.exchange_tombstones(place, repository)
        records = progress.track(source.export_history(), description="Moving history")
        counts.update(sending.store(target, _as_pushed(repository, iter(records))))
    return counts, list(problems)


def _agreed() -> bool:
    try:
        return typer.confirm("Go ahead?")
    except typer.Abort:
        return False


def move(
    url: Annotated[str, typer.Option(help="The server to move to.")],
    scope: Annotated[str, typer.Option(help="The scope there, by its name or id. A new name makes the scope.")],
    key: Annotated[str | None, typer.Option(help="That server's API key.", show_default="you sign in")] = None,
    origin: Annotated[
        str | None, typer.Option("--from", help="The scope to move.", show_default="this repository's")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List what would move, and move nothing.")] = False,
) -> None:
    """Take this repository's entries and history to a server, and bind the repository to it."""
    repository, url, name = Repository.find(Path.cwd()), normal_url(url, "--url"), " ".join(scope.split())
    committed, place = project_of(repository.root), _source(repository, url, origin)
    if committed.server not in (None, url) or fold(committed.scope or name) != fold(name):
        raise InvalidError(f"names another place. Make it name {name} on {url} first.", str(committed.file))
    key = normal_key(key or "", "--key") or working_key(url, key_for(url, read_saved()))
    server = Remote(url, key)
    with connected(place) as connection:
        source, target = session_on(connection, place), _existing(Api(server), name)
        drafts = _drafts(source.api, repository)
        _show_plan(source, target, name, url, drafts, dry_run=dry_run)
        if dry_run:
            return
        if not (yes or _agreed()):
            say("Nothing was moved.", " To agree without being asked, add --yes." * (not sys.stdin.isatty()))
            raise typer.Exit(1)
        target = target or Api(server, Api(server).ensure_scope(name)["id"])
        try:
            counts, problems = _carry(source.api, target, repository, list(drafts))
        except KeepwellError as error:
            raise KeepwellError(f"{error} Run the same command again to move the rest.") from None
    remember(url, key, as_usual=False)
    Project(repository, Target(url, key, None, "move"), lambda: server, str(target.scope)).take_over(place.place)
    for problem in problems:
        warn(problem)
    if counts["expired"]:
        warn(f"{counted(counts['expired'], 'record')} of history stayed behind, being older than {name} keeps.")
    say(
        (f"Moved {counted(counts['entries'], 'entry', 'entries')}, {counted(counts['links'], 'link')} ", "green"),
        (f"and {counted(counts['added'], 'record')} of history.", "green"),
        f" This repository now uses {name} on {url}. Restart your assistants.",
    )
    say((f"The original stays in {source.scope_name}, on {place.url or 'this machine'}.", "dim"))
    raise typer.Exit(bool(problems))
