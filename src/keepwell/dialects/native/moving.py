"""The routes by which `keepwell move` takes a scope's entries and a person's history to another installation."""

import base64
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import Base64Bytes, Field
from typing_extensions import TypedDict

from keepwell.access import ReadScope, WriteScope
from keepwell.dialects.native.dialect import API, native
from keepwell.operations.history import exporting
from keepwell.operations.transfer import parts
from keepwell.transport.actions.arguments import Listed, Positive


class Part(TypedDict):
    content: str


class Taken(TypedDict):
    entries: int  # that were added or changed
    links: int
    problems: list[str]


@native.route("GET", f"{API}/parts", bulk=True)
def export_parts(
    scope: ReadScope,
    without: Annotated[Listed[Positive] | None, Field(description="The ids of entries to leave out.")] = None,
) -> Iterator[Part]:
    """Read a scope's entries, files and links in small parts. Each line of the answer has the `content` of one."""
    return ({"content": base64.b64encode(part).decode()} for part in parts.parts_of(scope, without or ()))


@native.route("POST", f"{API}/parts", max_body_bytes=parts.MAX_PART_BYTES, bulk=True)
def import_part(scope: WriteScope, content: Annotated[Base64Bytes, Field(description="Of one part.")]) -> Taken:
    """Take in one part of another scope, with you as its author. Send them in order. A repeated one adds nothing."""
    merge = parts.take_part(scope, content)
    labels = {each.uid: each.now.content().label for each in merge.archive.entries}
    problems = [f"“{labels[uid]}” was left out. {error}" for uid, error in merge.refused_entries.items()]
    problems += [f"A link was left out. {reason}" for _, reason in merge.refused_links]
    return {"entries": merge.written, "links": merge.counts.links, "problems": problems}


@native.route("GET", f"{API}/history/export", bulk=True)
def export_history(scope: ReadScope) -> Iterator[dict[str, Any]]:
    """Read all the exchanges and commits that you have captured, one on each line, as capturing takes them."""
    return exporting.own_records(scope)
