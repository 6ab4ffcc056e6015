"""`keepwell edit`, `link`, `delete` and `restore`."""

import sys
from contextlib import nullcontext
from typing import Annotated

import typer

from keepwell.cli.entries import json_shapes
from keepwell.cli.entries.reading import EntryId
from keepwell.cli.entries.typing_in import edited_text, entry_number, typed_text
from keepwell.cli.output import say, say_json, warn
from keepwell.cli.session import JsonOption, ScopeOption, Session, session
from keepwell.client.api import Changes
from keepwell.domain.errors import InvalidError

EntryIds = Annotated[list[str], typer.Argument(metavar="ID...", help="The entries' numbers.")]


def _numbers(typed: list[str]) -> list[int]:
    return list(dict.fromkeys(map(entry_number, " ".join(typed).replace(",", " ").split() or [""])))


def edit(
    entry_id: EntryId,
    text: Annotated[str | None, typer.Option(help="The new text. `-` reads standard input.")] = None,
    title: Annotated[str | None, typer.Option(help="The new title.")] = None,
    tags: Annotated[list[str] | None, typer.Option("--tag", help="These take the place of all its tags.")] = None,
    add_tags: Annotated[list[str] | None, typer.Option("--add-tag", help="A tag to add.")] = None,
    remove_tags: Annotated[list[str] | None, typer.Option("--remove-tag", help="A tag to remove.")] = None,
    day: Annotated[str | None, typer.Option("--date", help="When it was decided.")] = None,
    obsolete: Annotated[bool | None, typer.Option("--obsolete/--current", help="Mark it by hand.")] = None,
    scope: ScopeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Correct an entry with options or, with none, in your editor. The earlier version is kept."""
    changes = Changes(title=title, tags=tags, add_tags=add_tags, remove_tags=remove_tags, date=day, obsolete=obsolete)
    others = any(value is not None for value in changes.values())
    with session(scope, needs_model=True) as server:
        old = server.api.read_entry(entry_number(entry_id))["entry"]
        source = typed_text(text) if text is not None else nullcontext() if others else edited_text(old["text"])
        with source as written:
            answer = server.api.edit_entry(old["id"], **changes | Changes(text=written, version=old["version"]))
    entry = answer["entry"]
    if as_json:
        say_json(json_shapes.entry(entry) | {"warnings": answer["warnings"]})
    else:
        outcome = "Nothing changed in " if entry == old else "Edited "
        say(outcome, (f"#{entry['id']}", "cyan"), f" in {server.scope_name}.")
    for warning in answer["warnings"]:
        warn(warning)


def link(
    words: Annotated[list[str], typer.Argument(metavar="ID [TYPE] ID", help="A sentence, such as: 12 implements 7")],
    type: Annotated[str, typer.Option(help="The type, if the sentence has none.")] = "relates_to",
    remove: Annotated[bool, typer.Option("--remove", help="Remove the link instead.")] = False,
    scope: ScopeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Link two entries.

    The types are relates_to, replaces, caused_by, implements, refines, continues, supports, contradicts and example_of.
    """
    numbers = [word for word in words if word.removeprefix("#").isdecimal()]
    if len(numbers) != 2:
        raise InvalidError("Name two entries, as in: keepwell link 12 implements 7")
    source, target = map(entry_number, numbers)
    type = " ".join(word for word in words if word not in numbers) or type
    with session(scope) as server:
        answer = (server.api.remove_link if remove else server.api.add_link)(source, type, target)
    if as_json:
        return say_json(answer)
    outcome = "Removed" if remove else "Added" if answer["changed"] else "Kept"
    return say(f"{outcome} the link in {server.scope_name}: #{source} {type.lower().replace('_', ' ')} #{target}.")


def delete(
    entry_ids: EntryIds,
    forever: Annotated[
        bool, typer.Option("--forever", help="Erase it at once, also from versions, snapshots and the trash.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before erasing.")] = False,
    reactivate: Annotated[bool, typer.Option("--reactivate", help="Make current again what it replaced.")] = False,
    scope: ScopeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Move entries to the trash, where they stay for 30 days."""
    numbers, answers = _numbers(entry_ids), []
    with session(scope) as server:
        if forever and not yes and sys.stdin.isatty():
            listed = ", ".join(f"#{number}" for number in numbers)
            typer.confirm(f"Erase {listed} from {server.scope_name}? This cannot be undone.", abort=True, err=True)
        for number in numbers:
            remove = server.api.erase_entry if forever else server.api.trash_entry
            answers.append(answer := remove(number, reactivate))
            if as_json:
                continue
            if forever:
                say(
                    "Erased ",
                    (f"#{number}", "cyan"),
                    f" from {server.scope_name}. Earlier backups and exports still hold it.",
                )
            else:
                say(
                    "Moved ",
                    (f"#{number}", "cyan"),
                    f" to the trash of {server.scope_name}. To undo: keepwell restore {number}{server.option}",
                )
            for other in answer["reactivated"]:
                say(f"#{other} is current again.", indent=2)
            for other in answer["kept_obsolete"]:
                say(
                    f"#{other}, which it replaced, stays obsolete. To change that: ",
                    f"keepwell edit {other} --current{server.option}",
                    indent=2,
                )
        if forever:
            _remember_erasures(server)
    if as_json:
        say_json({"deleted": answers})


def _remember_erasures(server: Session) -> None:
    """Note on this machine which imported files were erased, so that `setup` brings them to no other scope."""
    from keepwell.cli.history.places import repository_here
    from keepwell.client.capture.sending import exchange_tombstones

    if repository := repository_here():
        exchange_tombstones(server.api, repository)


def restore(entry_ids: EntryIds, scope: ScopeOption = None, as_json: JsonOption = False) -> None:
    """Take entries out of the trash, with their links. `keepwell list --trash` shows what is there."""
    restored = []
    with session(scope) as server:
        for number in _numbers(entry_ids):
            restored.append(server.api.restore_entry(number)["entry"])
            if not as_json:
                say("Restored ", (f"#{number}", "cyan"), f" in {server.scope_name}.")
    if as_json:
        say_json({"entries": list(map(json_shapes.entry, restored))})
