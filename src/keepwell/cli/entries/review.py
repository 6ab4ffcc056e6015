"""`keepwell review`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from keepwell.cli.entries.typing_in import entry_number
from keepwell.cli.history.records import say_record_heading
from keepwell.cli.output import say, say_json, warn
from keepwell.cli.session import JsonOption, ScopeOption, Session, session
from keepwell.domain.errors import InvalidError

if TYPE_CHECKING:
    from keepwell.dialects.native.review import Findings

Action = Literal["accept", "dismiss", "prefer", "apart", "merge", "confirm", "keep", "archive"]

# Each sort of finding has a heading, and the commands that settle one. The numbers are those of its entries.
_SORTS: dict[Literal["stale", "changes", "conflicts", "duplicates", "fading"], tuple[str, str]] = {
    "stale": ("May be out of date", "review confirm {0}, or replace {0}"),
    "changes": ("May have been replaced by the later entry", "review prefer {1} {0}, or review apart {0} {1}"),
    "conflicts": ("Conflicts", "review prefer {0} {1}, review prefer {1} {0}, or review apart {0} {1}"),
    "duplicates": ("Duplicates", "review merge {all}, or review apart {all}"),
    "fading": ("Fading", "review keep {0}, or review archive {0}"),
}
_DONE = {
    "dismiss": "Dismissed. The same words are not proposed again.",
    "prefer": "Settled. The first entry replaces the rest.",
    "apart": "They stay as they are.",
    "merge": "Merged into the first. The copies are archived.",
    "confirm": "Confirmed as still true.",
    "keep": "Kept, with higher scores.",
    "archive": "Archived, so lists and searches leave it out.",
}


def review(
    action: Annotated[
        Action | None,
        typer.Argument(case_sensitive=False, help="How to settle a finding. Without one, all are listed."),
    ] = None,
    ids: Annotated[
        list[str] | None, typer.Argument(help="The numbers of proposals, or of a finding's entries.")
    ] = None,
    text: Annotated[str | None, typer.Option(help="Accept a proposal in these words.")] = None,
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, max=200, help="How many of each sort.")] = 10,
    scope: ScopeOption = None,
    as_json: JsonOption = False,
) -> None:
    """List what needs a look: proposals, and entries that are stale, outdated, in conflict, doubled or fading."""
    numbers = [entry_number(each) for each in " ".join(ids or ()).replace(",", " ").split()]
    if action and not numbers:
        raise InvalidError(f"`review {action}` needs the numbers that `keepwell review` shows.")
    if text is not None and (action, len(numbers)) != ("accept", 1):
        raise InvalidError("goes with `accept` and one proposal.", "--text")
    with session(scope, needs_model=True) as server:
        if action == "accept":
            return _accept(server, numbers, text, as_json)
        if action == "dismiss":
            for number in numbers:
                server.api.dismiss_proposal(number)
        elif action:
            server.api.settle_finding(action, numbers)
        else:
            found = server.api.list_findings(limit)
            return say_json({"scope_id": server.scope_id, **found}) if as_json else _say_findings(server, found)
    return say_json({"action": action, "ids": numbers}) if as_json else say(_DONE[action])


def _accept(server: Session, numbers: Sequence[int], text: str | None, as_json: bool) -> None:
    saved = []
    for number in numbers:
        answer = server.api.accept_proposal(number, text)
        saved.append(entry := answer["entry"])
        if not as_json:
            anchors = ", ".join(ref["value"] for ref in entry["refs"] if ref["type"] == "file")
            say(
                "Saved ",
                (f"#{entry['id']}", "cyan"),
                f" in {server.scope_name}",
                f", anchored to {anchors}" * bool(anchors),
                ".",
            )
        for warning in answer["warnings"]:
            warn(warning)
    if as_json:
        say_json({"entries": saved})


def _say_commands(server: Session, commands: str) -> None:
    say(("keepwell " + ", ".join(each + server.option for each in commands.split(", ")), "dim"), indent=2)


def _say_findings(server: Session, found: Findings) -> None:
    if found["proposals"]:
        say(("Proposals", "bold"))
    for each in found["proposals"]:
        say((f"Proposal {each['id']}", "cyan"), f", a {each['kind']}: “{each['quote']}”")
        say_record_heading(each["source"], indent=2)
        _say_commands(server, f"review accept {each['id']}, or review dismiss {each['id']}")
    for sort, (heading, commands) in _SORTS.items():
        if found[sort]:
            say((heading, "bold"))
        for finding in found[sort]:
            entries = finding if isinstance(finding, list) else [finding]
            for entry in entries:
                say((f"#{entry['id']} ", "cyan"), entry["title"], (f"  {entry['date']}", "dim"))
                if sort == "stale":
                    say((entry["stale"] or "", "yellow"), indent=2)
            ids = [str(entry["id"]) for entry in entries]
            _say_commands(server, commands.format(*ids, all=" ".join(ids)))
    if not any(found.values()):
        say(f"There is nothing to review in {server.scope_name}.")
    server.say_scope()
