"""`keepwell search`, `list` and `show`."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from keepwell.cli.entries import json_shapes
from keepwell.cli.entries.typing_in import entry_number
from keepwell.cli.history.records import say_history_hits, say_later, say_record_hit
from keepwell.cli.output import counted, say, say_heading, say_json, warn
from keepwell.cli.session import JsonOption, ScopeOption, Session, session
from keepwell.client.api import SearchOptions
from keepwell.domain.text import shortened

if TYPE_CHECKING:
    from keepwell.dialects.native.reading import Hits, HitShape
    from keepwell.dialects.native.shapes import EntryShape

_PAGE = 500
Tags = Annotated[list[str] | None, typer.Option("--tag", help="Repeatable, or with commas between them.")]
Since = Annotated[str | None, typer.Option(metavar="DATE", help="Only entries from this day on.")]
Until = Annotated[str | None, typer.Option(metavar="DATE", help="Only entries up to this day.")]
Obsolete = Annotated[bool, typer.Option("--obsolete", help="Include obsolete entries.")]
User = Annotated[str | None, typer.Option(metavar="NAME", help="Work on the entries of this user of an application.")]
EntryId = Annotated[str, typer.Argument(metavar="ID", help="The entry's number.")]


def label(entry: EntryShape) -> str:
    return entry["title"] or entry["key"] or shortened(entry["text"], 80)


def say_entry_heading(entry: EntryShape) -> None:
    say_heading(entry, label(entry), entry["date"], entry["tags"])


def search(
    question: Annotated[list[str] | None, typer.Argument(help="Plain words. With none, the latest are listed.")] = None,
    tags: Tags = None,
    since: Since = None,
    until: Until = None,
    as_of: Annotated[str | None, typer.Option(metavar="DATE", help="What was believed on that day.")] = None,
    ref: Annotated[str | None, typer.Option(help="Only entries that refer to this path, commit or issue.")] = None,
    obsolete: Obsolete = False,
    entries: Annotated[bool, typer.Option("--entries", help="Search only entries.")] = False,
    history: Annotated[bool, typer.Option("--history", help="Search only conversations and commits.")] = False,
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, max=1_000, help="How many to show.")] = 5,
    user: User = None,
    scope: ScopeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find entries, conversations and commits by meaning, words and dates."""
    if history and (entries or tags or as_of or ref or obsolete or user):
        raise typer.BadParameter(
            "cannot be used with --entries, --tag, --as-of, --ref, --user or --obsolete.", param_hint="--history"
        )
    with session(scope, needs_model=bool(question)) as server:
        asked = " ".join(question or ())
        if history:
            past = server.api.search_history(asked, limit, date_from=since, date_to=until)
            say_json({"results": past["history"], **past}) if as_json else say_history_hits(server, past)
            notice = past["notice"]
        else:
            options = SearchOptions(tags=tags, date_from=since, date_to=until, as_of=as_of, ref=ref, user=user)
            options["preferences"] = server.origin == "project" and not any(options.values())
            found = server.api.search_entries(
                asked, limit, **options | {"include_obsolete": obsolete, "history": not entries}
            )
            say_json(json_shapes.found(found)) if as_json else say_hits(server, found)
            notice = found.get("notice")
    if not as_json:
        if question and notice:
            warn(notice)
        server.say_scope()


def say_hit(hit: HitShape) -> None:
    say_entry_heading(hit)
    if later := hit["maybe_replaced_by"]:
        say((f"May have been replaced by #{later}: see `keepwell review`.", "yellow"), indent=2)
    if hit["excerpt"] not in ("", label(hit)):
        is_named = not hit["heading"] or hit["excerpt"].lstrip("…").startswith(hit["heading"])
        say(("" if is_named else f"{hit['heading']}: ", "bold"), hit["excerpt"], indent=2)
    say_later(hit["later"])


def say_hits(server: Session, answer: Hits) -> None:
    printers = {hit["id"]: (hit["related"], partial(say_hit, hit)) for hit in answer["hits"]}
    printers |= {hit["id"]: (hit["related"], partial(say_record_hit, hit)) for hit in answer.get("history", ())}
    ranked = [printers[id] for id in answer.get("order", printers)]
    matches, related = ([printer for is_related, printer in ranked if is_related == flag] for flag in (False, True))
    preferences = [partial(say_hit, hit) for hit in answer.get("preferences", ())]
    if ranked and "searched_for" in answer:
        say((f"Searched for “{answer['searched_for']}”.", "dim"))
    sections = {
        "": matches,
        f"From your personal scope (--scope {answer.get('personal_scope_id')}):": preferences,
        "Related:" if matches else f"Nothing in {server.scope_name} clearly answers that. Related:": related,
    }
    for heading, hits in sections.items():
        if heading and hits:
            say((heading, "yellow"))
        for say_one in hits:
            say_one()
    if not any(sections.values()):
        say(f"Nothing relevant is stored in {server.scope_name}.")
    if omitted := answer["omitted_obsolete"]:
        say((f"{counted(omitted, 'obsolete entry', 'obsolete entries')} left out: see --obsolete.", "dim"))


def list_(
    tags: Tags = None,
    since: Since = None,
    until: Until = None,
    obsolete: Obsolete = False,
    trash: Annotated[bool, typer.Option("--trash", help="List the deleted entries instead.")] = False,
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, help="How many to show.")] = 20,
    user: User = None,
    scope: ScopeOption = None,
    as_json: JsonOption = False,
) -> None:
    """List entries, the last saved first."""
    if trash and (tags or since or until):
        raise typer.BadParameter("cannot be used with --tag, --since or --until.", param_hint="--trash")
    listed: list[EntryShape] = []
    cursor: str | None = ""
    with session(scope) as server:
        current = partial(server.api.page_entries, tags=tags, date_from=since, date_to=until, include_obsolete=obsolete)
        while cursor is not None and len(listed) < limit:
            size = min(limit - len(listed), _PAGE)
            page = server.api.page_trash(size, cursor, user) if trash else current(size, cursor, user=user)
            listed, cursor = listed + page["entries"], page["next_cursor"]
    if as_json:
        entries = list(map(json_shapes.entry, listed))
        return say_json({"scope_id": server.scope_id, "entries": entries, "has_more": cursor is not None})
    for entry in listed:
        say_entry_heading(entry)
    if not listed:
        say(f"The trash of {server.scope_name} is empty." if trash else f"{server.scope_name} has no such entries.")
    if cursor is not None:
        say(("There are more: raise --limit.", "dim"))
    return server.say_scope()


def show(
    entry_id: EntryId,
    scope: ScopeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Print an entry whole, with its links and references."""
    with session(scope) as server:
        answer = server.api.read_entry(entry_number(entry_id))
    entry = answer["entry"]
    if as_json:
        return say_json(json_shapes.entry(entry))
    say_entry_heading(entry)
    if user := entry.get("user"):
        say((f"It belongs to the user {user}", "dim"), indent=2)
    if entry["archived"]:
        say(("Archived, so searches leave it out", "yellow"), indent=2)
    say("\n", entry["text"].removeprefix(f"# {entry['title']}\n").strip(), "\n")
    for link in entry["links"]:
        other = link["entry_id"]
        say((link["type"].replace("_", " "), "dim"), (f" #{other} ", "cyan"), answer["titles"].get(str(other), ""))
    for ref in entry["refs"]:
        at = f" at {ref['at'][:10]}" if ref["at"] else ""
        say((ref["type"].replace("_", " "), "dim"), f" {ref['value']}", (at, "dim"))
    return server.say_scope()
