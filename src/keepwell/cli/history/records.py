"""`keepwell history`, and how a record is printed."""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from keepwell.cli.output import counted, say, say_json
from keepwell.cli.session import JsonOption, ScopeOption, Session, session
from keepwell.client.connection import encoded
from keepwell.domain.errors import InvalidError
from keepwell.domain.text import shortened

if TYPE_CHECKING:
    from keepwell.dialects.native.history import RecordHit, RecordHits, RecordShape
    from keepwell.dialects.native.shapes import LaterShape

_PAGE = 200
_SHOWN = 20
_SHOWN_FILES = 5


def say_record_heading(record: RecordShape, indent: int = 0) -> None:
    at = datetime.fromisoformat(record["at"]).astimezone().strftime("%Y-%m-%d %H:%M")
    if record["kind"] == "commit":
        state = None if record["shared"] else "not pushed"
        name, about = f"Commit {str(record['commit'])[:10]}", [at, record["author"], state]
    else:
        shared = f"shared by {record['author'] or 'a deleted account'}" * record["shared"]
        shared = shared or "only its start is shared" * record["partly_shared"]
        about = [at, record["client"], record["branch"], f"conversation {record['conversation']}", shared]
        about.append("taken back" * record["taken_back"])
        name = f"Exchange {record['id']}"
    say((name, "cyan"), ("  " + " · ".join(filter(None, about)), "dim"), indent=indent)


def say_record(record: RecordShape, length: int | None = None) -> None:
    """Print a record whole, or with each of its texts cut to a length."""

    def cut(text: str) -> str:
        return shortened(text, length) if length else text

    say_record_heading(record)
    if record["kind"] == "commit":
        return say(cut(record["text"]), indent=2)
    say(("Asked: ", "bold"), cut(record["prompt"]), indent=2)
    if record["answer"]:
        say(("Answer: ", "bold"), cut(record["answer"]), indent=2)
    if files := record["files"]:
        more = f" and {len(files) - _SHOWN_FILES:,} more" if files[_SHOWN_FILES:] else ""
        say((f"Edited {', '.join(files[:_SHOWN_FILES])}{more}", "dim"), indent=2)
    return None


def say_history_hits(server: Session, answer: RecordHits) -> None:
    hits = answer["history"]
    if not hits:
        say(f"Nothing relevant is in the history of {server.scope_name}.")
    first_related = next((hit for hit in hits if hit["related"]), None)
    for hit in hits:
        if hit is first_related:
            say(("No record clearly answers that. Related:" if hit is hits[0] else "Related:", "yellow"))
        say_record_hit(hit)


def say_record_hit(hit: RecordHit) -> None:
    say_record_heading(hit)
    if hit["maybe_replaced_by"]:
        say(("May have been reversed by a later record above.", "yellow"), indent=2)
    if hit["kind"] == "exchange":
        say(("Asked: ", "bold"), shortened(hit["prompt"], 160), indent=2)
    else:
        say((shortened(hit["text"].partition("\n")[0], 160), "bold"), indent=2)
    if hit["excerpt"]:
        say(hit["excerpt"], indent=2)
    for other in hit["same_work"]:
        made = f"Made commit {str(other['commit'])[:10]}" if other["kind"] == "commit" else None
        say((made or f"Made in conversation {other['conversation']}", "dim"), indent=2)
    say_later(hit["later"])


def say_later(later: LaterShape | None) -> None:
    if later:
        say((f"Later, #{later['id']} of {later['date']}: ", "yellow"), later["excerpt"], indent=2)


def _pages(server: Session, kind: str | None, size: int) -> Iterator[RecordShape]:
    cursor: str | None = ""
    while cursor is not None:
        page = server.api.page_history(size, cursor, kind)
        yield from page["history"]
        cursor = page["next_cursor"]


def _days(typed: str) -> int:
    if found := re.fullmatch(r"(?i)\s*(?:(\d{1,9}) ?(?:d|days?)?|forever)\s*", typed):
        return int(found[1] or 0)
    raise InvalidError("must be a number of days, or `forever`.", "--keep")


def _export(server: Session, file: Path) -> int:
    if file.exists():
        raise InvalidError(f"{file} already exists. Name a new file, or remove it.")
    file.touch(0o600)
    try:
        with file.open("wb") as lines:
            return sum(bool(lines.write(encoded(record) + b"\n")) for record in server.api.export_history())
    except BaseException:
        file.unlink()
        raise


def history(
    conversation: Annotated[
        str | None, typer.Argument(help="Print this conversation whole. The start of its id is enough.")
    ] = None,
    kind: Annotated[
        Literal["exchange", "commit"] | None, typer.Option(case_sensitive=False, help="List only these.")
    ] = None,
    limit: Annotated[
        int | None, typer.Option("--limit", "-n", min=1, help="How many to list.", show_default="20, or all as JSON")
    ] = None,
    share: Annotated[int | None, typer.Option(metavar="ID", help="Let the scope's members see this exchange.")] = None,
    unshare: Annotated[int | None, typer.Option(metavar="ID", help="Make this exchange private again.")] = None,
    erase: Annotated[
        str | None, typer.Option(metavar="ID", help="Remove this record for good. A commit's hash will do too.")
    ] = None,
    keep: Annotated[
        str | None, typer.Option(metavar="DAYS", help="Remove history once it is so old, or keep it `forever`.")
    ] = None,
    export: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write all that you have captured to a new file of JSON lines.")
    ] = None,
    scope: ScopeOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the captured exchanges and commits, the latest first."""
    if sum(each is not None for each in (conversation, share, unshare, erase, keep, export)) > 1:
        raise InvalidError("Give only one of a conversation, --share, --unshare, --erase, --keep and --export.")
    if erase is not None:
        from keepwell.cli.history.forgetting import erase_record  # It loads the code of capture, which is slow.

        return erase_record(erase, scope, as_json)
    with session(scope) as server:
        if export is not None:
            count = _export(server, export.expanduser())
            return say_json({"records": count}) if as_json else say(f"Wrote {counted(count, 'record')} to {export}.")
        if keep is not None:
            days = server.api.set_history_retention(_days(keep))["days"]
            span = f"for {counted(days, 'day')}" if days else "for good"
            return say_json({"days": days}) if as_json else say(f"{server.scope_name} keeps its history {span}.")
        if (record_id := unshare if share is None else share) is not None:
            answer = server.api.share_exchange(record_id, share is not None)
            state = f"visible to all members of {server.scope_name}" if share else "private again"
            return say_json(answer) if as_json else say(f"Exchange {record_id} is {state}.")
        if conversation is not None:
            listed = server.api.read_conversation(conversation)["history"]
        else:
            limit = limit or (None if as_json else _SHOWN)
            listed = list(islice(_pages(server, kind, min(limit or _PAGE, _PAGE)), limit))
    if as_json:
        return say_json({"scope_id": server.scope_id, "history": listed})
    for record in listed:
        say_record(record, None if conversation else 160)
    if not listed:
        say(f"{server.scope_name} has no such history. `keepwell capture` brings in this repository's.")
    return server.say_scope()
