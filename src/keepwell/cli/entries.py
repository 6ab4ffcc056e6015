"""`keepwell add`, `search` and `show`."""

import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Annotated, Any

import typer

from keepwell.cli import json_shapes
from keepwell.cli.code import anchor_anew
from keepwell.cli.output import counted, say, say_heading, say_json, warn
from keepwell.cli.session import JsonOption, ScopeOption, session
from keepwell.client.code.anchoring import Checkout
from keepwell.client.code.git import GitError, Repository
from keepwell.domain.entries import Content
from keepwell.domain.errors import InvalidError
from keepwell.domain.refs import Ref

API = "/api/keepwell"
Tags = Annotated[list[str] | None, typer.Option("--tag", help="Repeatable, or with commas between them.")]


def _refs(files: list[str], commits: list[str], **others: list[str] | None) -> list[Ref]:
    refs = [Ref.parse(type, value) for type, values in others.items() for value in values or ()]
    if refs:
        with suppress(GitError):  # A number such as #12 is this repository's, if the command runs in one.
            repo_id = Repository.find(Path.cwd()).identity().repo_id
            refs = [replace(ref, repo_id=repo_id) for ref in refs]
    if files or commits:
        checkout = Checkout(Path.cwd())
        refs += [Ref("commit", checkout.repository.commit(commit), checkout.name) for commit in commits]
        refs += [checkout.pinned(checkout.anchor(file)) for file in files]
    for ref in refs:
        if ref.type == "file" and not ref.is_watched:
            warn(f"{ref.value} is blank, so `keepwell check` cannot watch it.")
        elif ref.type == "file" and not ref.at:
            say((f"{ref.value} has uncommitted changes. `keepwell check` watches it as it is now.", "dim"), stderr=True)
    return refs


def add(
    text: Annotated[str, typer.Argument(help="Markdown, up to 100,000 characters. `-` reads standard input.")],
    tags: Tags = None,
    day: Annotated[str | None, typer.Option("--date", help="When it was decided.", show_default="today")] = None,
    file: Annotated[list[str] | None, typer.Option(metavar="PATH[:LINES]", help="Anchor it to this code.")] = None,
    commit: Annotated[list[str] | None, typer.Option(help="A commit behind it, such as HEAD.")] = None,
    pr: Annotated[list[str] | None, typer.Option(help="A pull request's number.")] = None,
    issue: Annotated[list[str] | None, typer.Option(help="An issue's key or number.")] = None,
    replaces: Annotated[list[int] | None, typer.Option(metavar="ID", help="An entry that this overturns.")] = None,
    implements: Annotated[
        list[int] | None, typer.Option(metavar="ID", help="A decision that this carries out.")
    ] = None,
    caused_by: Annotated[list[int] | None, typer.Option(metavar="ID", help="An entry that led to this.")] = None,
    scope: ScopeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Save a decision, a fact or a note."""
    try:
        text = sys.stdin.buffer.read().decode("utf-8-sig") if text == "-" else text
    except UnicodeDecodeError:
        raise InvalidError("Standard input is not UTF-8 text.") from None
    replaces = replaces or []
    linked: dict[str, Any] = {"replaces": replaces[1:], "implements": implements, "caused_by": caused_by}
    entry = {
        "text": text,
        "date": day,
        "tags": tags,
        "refs": _refs(file or [], commit or [], pull_request=pr, issue=issue),
        "replaces": next(iter(replaces), None),
        "links": [{"type": type, "entry_id": id} for type, ids in linked.items() for id in ids or ()],
    }
    with session(scope, needs_model=True) as server:
        try:
            answer = server.call(
                "POST", f"{API}/entries", entries=[entry], deduplicate=True, similar=True, skip_bad_links=True
            )
        except InvalidError as error:
            raise InvalidError(str(error).removeprefix("entries[0].")) from None
        (saved,) = answer["entries"]
        if replaces and not file and (inherited := [ref for ref in saved["refs"] if ref["type"] == "file"]):
            with suppress(GitError):  # the new decision is about the code as it is now
                anchor_anew(server, Checkout(Path.cwd()).with_submodules(), {"id": saved["id"], "files": inherited})
    if as_json:
        say_json(json_shapes.saved(saved))
    else:
        say(
            "Already saved as " if saved["duplicate"] else "Saved ",
            (f"#{saved['id']}", "cyan"),
            f" in {server.scope_name}.",
        )
        for similar in saved["similar"]:
            if similar["id"] not in replaces:
                say("It resembles ", (f"#{similar['id']} ", "cyan"), similar["title"], indent=2)
    for message in filter(None, [answer.get("notice"), *(error["message"] for error in saved["link_errors"])]):
        warn(message)
    raise typer.Exit(bool(saved["link_errors"]))


def _label(entry: Mapping[str, Any]) -> str:
    return Content(text=entry["text"], given_title=entry["title"], key=entry["key"], event_date=date.min).label


def search(
    question: Annotated[list[str] | None, typer.Argument(help="Plain words. With none, the latest are listed.")] = None,
    tags: Tags = None,
    since: Annotated[str | None, typer.Option(metavar="DATE", help="Only entries from this day on.")] = None,
    until: Annotated[str | None, typer.Option(metavar="DATE", help="Only entries up to this day.")] = None,
    as_of: Annotated[str | None, typer.Option(metavar="DATE", help="What was believed on that day.")] = None,
    ref: Annotated[str | None, typer.Option(help="Only entries that refer to this path, commit or issue.")] = None,
    obsolete: Annotated[bool, typer.Option("--obsolete", help="Include obsolete entries.")] = False,
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, max=1_000, help="How many to show.")] = 5,
    scope: ScopeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find entries by meaning, words and dates."""
    conditions = {"tags": tags, "date_from": since, "date_to": until, "as_of": as_of, "ref": ref}
    with session(scope, needs_model=bool(question)) as server:
        asked = {"question": " ".join(question or ()), "include_obsolete": obsolete, "limit": limit}
        answer = server.call("POST", f"{API}/search", **asked, **conditions)
    if as_json:
        return say_json(json_shapes.found(answer))
    for hit in answer["hits"]:
        say_heading(json_shapes.entry(hit), label := _label(hit))
        if hit["excerpt"] not in ("", label):
            say(hit["excerpt"], indent=2)
    if not answer["hits"]:
        say(f"Nothing in {server.scope_name} matches.")
    if omitted := answer["omitted_obsolete"]:
        say((f"{counted(omitted, 'obsolete entry', 'obsolete entries')} left out: see --obsolete.", "dim"))
    if question and "notice" in answer:
        warn(answer["notice"])
    return None


def show(
    entry_id: Annotated[str, typer.Argument(metavar="ID", help="The entry's number.")],
    scope: ScopeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Print an entry whole, with its links and references."""
    with session(scope) as server:
        answer = server.call("GET", API + "/entries/{entry_id}", entry_id=entry_id.strip().removeprefix("#") or "#")
    entry = json_shapes.entry(answer["entry"])
    if as_json:
        return say_json(entry)
    say_heading(entry, _label(entry))
    if entry["archived"]:
        say(("Archived, so searches leave it out", "yellow"), indent=2)
    say("\n", entry["text"].removeprefix(f"# {entry['title']}\n").strip(), "\n")
    for link in entry["links"]:
        other = link["entry_id"]
        say((link["type"].replace("_", " "), "dim"), (f" #{other} ", "cyan"), answer["titles"].get(str(other), ""))
    for ref in entry["refs"]:
        at = f" at {ref['at'][:10]}" if "at" in ref else ""
        say((ref["type"].replace("_", " "), "dim"), f" {ref['value']}", (at, "dim"))
    return None
