"""The trash of a scope."""

from typing import Annotated

from pydantic import Field

from keepwell.access import OwnerScope
from keepwell.dialects.native import shapes
from keepwell.dialects.native.dialect import API, native
from keepwell.dialects.native.inputs import Limit, User
from keepwell.dialects.native.reading import Page
from keepwell.domain.errors import InvalidError
from keepwell.operations.entries import trash
from keepwell.transport.actions.arguments import NumberAsText, Text


@native.route("GET", f"{API}/trash")
def page_trash(
    scope: OwnerScope,
    user: User | None = None,
    limit: Limit = 100,
    cursor: Annotated[Text, NumberAsText, Field(description="The `next_cursor` of the page before.")] = "",
) -> Page:
    """List the entries in the trash, the last deleted first."""
    if cursor and not (cursor.isdecimal() and len(cursor) < 10):
        raise InvalidError("is not the `next_cursor` of a page", "cursor")
    offset = int(cursor or 0)
    found = trash.list_trash(scope.of_user(user), limit + 1, offset)
    return {
        "entries": shapes.entries(scope, found[:limit]),
        "next_cursor": str(offset + limit) if found[limit:] else None,
    }
