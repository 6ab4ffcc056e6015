"""`keepwell add` and `replace`."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace as with_fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from keepwell.cli.entries import json_shapes
from keepwell.cli.entries.reading import EntryId, Tags
from keepwell.cli.entries.typing_in import entry_number, typed_text
from keepwell.cli.output import say, say_json, warn
from keepwell.cli.session import JsonOption, ScopeOption, Session, session
from keepwell.domain.errors import InvalidError

if TYPE_CHECKING:
    from keepwell.client.api import NewEntry
    from keepwell.dialects.native.shapes import EntryShape
    from keepwell.domain.code.refs import Ref

TextArgument = Annotated[
    str | None,
    typer.Argument(help="Markdown, up to 100,000 characters. Without it, a pipe is read or your editor opens."),
]
Day = Annotated[str | None, typer.Option("--date", help="When it was decided.", show_default="today")]
Files = Annotated[list[str] | None, typer.Option(metavar="PATH[:LINES]", help="Anchor it to this code.")]
Commits = Annotated[list[str] | None, typer.Option(help="A commit behind it, such as HEAD.")]
PullRequests = Annotated[list[str] | None, typer.Option(help="A pull request's number.")]
Issues = Annotated[list[str] | None, typer.Option(help="An issue's key or number.")]


def _refs(files: list[str], commits: list[str], **others: list[str] | None) -> list[Ref]:
    if not (files or commits or any(others.values())):
        return []
    # Reading code takes long to import, and most entries refer to none.
    from keepwell.client.code.anchoring import Checkout
    from keepwell.client.code.git import GitError, Repository
    from keepwell.domain.code.refs import Ref

    refs = [Ref.parse(type, value) for type, values in others.items() for value in values or ()]
    if refs:
        with suppress(GitError):  # A number such as #12 is this repository's, if the command runs in one.
            repo_id = Repository.find(Path.cwd()).identity().repo_id
            refs = [with_fields(ref, repo_id=repo_id) for ref in refs]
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


def _anchor_inherited(server: Session, saved: EntryShape) -> None:
    """A replacement that inherits anchors is about the code as it is now."""
    if inherited := [ref for ref in saved["refs"] if ref["type"] == "file"]:
        from keepwell.cli.code import anchor_anew
        from keepwell.client.code.anchoring import AnchoredEntry, Checkout
        from keepwell.client.code.git import GitError

        with suppress(GitError):
            anchor_anew(server, Checkout(Path.cwd()).with_submodules(), AnchoredEntry.of(saved["id"], inherited))


def add(
    text: TextArgument = None,
    tags: Tags = None,
    day: Day = None,
    file: Files = None,
    commit: Commits = None,
    pr: PullRequests = None,
    issue: Issues = None,
    replaces: Annotated[list[int] | None, typer.Option(metavar="ID", help="An entry that this overturns.")] = None,
    implements: Annotated[
        list[int] | None, typer.Option(metavar="ID", help="A decision that this carries out.")
    ] = None,
    caused_by: Annotated[list[int] | None, typer.Option(metavar="ID", help="An entry that led to this.")] = None,
    record: Annotated[bool, typer.Option("--record", help="Write it as a decision record in this repository.")] = False,
    scope: ScopeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Save a decision, a fact or a note."""
    replaces = replaces or []
    if record and (implements or caused_by):
        raise InvalidError("cannot be used with --implements or --caused-by.", "--record")
    linked = {"replaces": replaces[1:], "implements": implements, "caused_by": caused_by}
    entry: NewEntry = {
        "date": day,
        "tags": tags,
        "refs": _refs(file or [], commit or [], pull_request=pr, issue=issue),
        "replaces": next(iter(replaces), None),
        "links": [{"type": type, "entry_id": id} for type, ids in linked.items() for id in ids or ()],
    }
    with typed_text(text) as written, session(scope, needs_model=True) as server:
        entry["text"] = written
        if record:
            from keepwell.cli.entries.recording import add_record  # The readers of records are slow to load.

            return add_record(server, written, day, tags or (), entry["refs"] or (), replaces, as_json)
        try:
            answer = server.api.save_entries([entry], deduplicate=True, similar=True, skip_bad_links=True)
        except InvalidError as error:
            raise InvalidError(str(error).removeprefix("entries[0].")) from None
        (saved,) = answer["entries"]
        if replaces and not file:
            _anchor_inherited(server, saved)
    if as_json:
        say_json(json_shapes.saved(saved))
    else:
        opening = "Already saved as " if saved["duplicate"] else "Saved "
        say(opening, (f"#{saved['id']}", "cyan"), f" in {server.scope_name}.")
        for old in saved["may_replace"]:
            say("Does it replace ", (f"#{old['id']} ", "cyan"), old["title"], "?", indent=2)
            say((f"If so: keepwell review prefer {saved['id']} {old['id']}{server.option}", "dim"), indent=2)
        for similar in saved["similar"]:
            if similar["id"] not in (*replaces, *(old["id"] for old in saved["may_replace"])):
                say("It resembles ", (f"#{similar['id']} ", "cyan"), similar["title"], indent=2)
    link_errors = [error["message"] for error in saved["link_errors"]]
    for message in filter(None, [answer.get("notice"), *saved["warnings"], *link_errors]):
        warn(message)
    raise typer.Exit(bool(link_errors))


def replace(
    entry_id: EntryId,
    text: TextArgument = None,
    tags: Tags = None,
    day: Day = None,
    file: Files = None,
    commit: Commits = None,
    pr: PullRequests = None,
    issue: Issues = None,
    scope: ScopeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Save an entry that overturns another. It inherits the tags and anchors that you do not give."""
    refs = _refs(file or [], commit or [], pull_request=pr, issue=issue)
    with session(scope, needs_model=True) as server:
        old = server.api.read_entry(entry_number(entry_id))["entry"]
        with typed_text(text, old["text"]) as written:
            if written == old["text"]:
                raise InvalidError("The text is the same as before, so nothing was saved.")
            answer = server.api.replace_entry(old["id"], text=written, tags=tags, date=day, refs=refs or None)
        saved = answer["entry"]
        if not file:
            _anchor_inherited(server, saved)
    for warning in answer["warnings"]:
        warn(warning)
    if as_json:
        return say_json({"entry_id": saved["id"], **json_shapes.entry(saved), "warnings": answer["warnings"]})
    return say("Saved ", (f"#{saved['id']}", "cyan"), f" in {server.scope_name}. It replaces #{old['id']}.")
