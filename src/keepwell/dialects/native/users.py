"""An application's users, and their conversations."""

from typing import Annotated, Any

from pydantic import Field
from pydantic_core import to_json
from typing_extensions import TypedDict

from keepwell.access import OwnerScope, ReadScope, WriteScope
from keepwell.dialects.native import shapes
from keepwell.dialects.native.dialect import API, native
from keepwell.dialects.native.inputs import JsonObject, Limit, User
from keepwell.dialects.native.writing import MAX_BODY_BYTES, SavedEntries, saved_entries
from keepwell.domain import chat
from keepwell.domain.entries import Content
from keepwell.domain.errors import InvalidError
from keepwell.domain.text import digest
from keepwell.operations.entries import users
from keepwell.operations.entries.saving import Receipt
from keepwell.transport.actions.arguments import Day, Listed, NumberAsText, Tags, Text, text_of


class UserShape(TypedDict):
    user: str
    entries: int
    updated_at: shapes.IsoMoment


class UserPage(TypedDict):
    users: list[UserShape]
    next_cursor: str | None


class ForgottenUser(TypedDict):
    forgotten: int  # So many entries were erased.


@native.route("POST", f"{API}/messages", max_body_bytes=MAX_BODY_BYTES)
def save_messages(
    scope: WriteScope,
    messages: Annotated[Listed[dict[str, Any]], Field(description="Up to 500, each with a `role` and a `content`.")],
    user: User | None = None,
    tags: Tags | None = None,
    metadata: JsonObject | None = None,
    date: Day | None = None,
    idempotency_key: Annotated[str, text_of(200)] | None = None,
) -> SavedEntries:
    """Save each message of a chat as an entry, word for word. Messages of the system and of tools are left out."""
    day, labels = date or scope.caller.today, tuple(tags or ())
    shared = Content(text="", event_date=day, tags=labels, metadata=metadata or {}, user=user or "")
    request = digest(to_json([messages, user, tags, metadata, date]).decode()) if idempotency_key else ""
    receipt = Receipt(idempotency_key, request) if idempotency_key else None
    return saved_entries(scope, users.save_messages(scope, chat.spoken(messages), shared, receipt=receipt))


@native.route("GET", f"{API}/users")
def page_users(
    scope: ReadScope,
    limit: Limit = 100,
    cursor: Annotated[Text, NumberAsText, Field(description="The `next_cursor` of the page before.")] = "",
) -> UserPage:
    """List the application's users that have entries in the scope, by name."""
    if cursor and not (cursor.isdecimal() and len(cursor) < 10):
        raise InvalidError("is not the `next_cursor` of a page", "cursor")
    found = users.page(scope, limit + 1, offset := int(cursor or 0))
    listed = [UserShape(user=name, entries=count, updated_at=shapes.moment(at)) for name, count, at in found[:limit]]
    return {"users": listed, "next_cursor": str(offset + limit) if found[limit:] else None}


@native.route("POST", f"{API}/users/forget")
def forget_user(scope: OwnerScope, user: User) -> ForgottenUser:
    """Erase all of a user's entries for good, with their versions and files, from the trash and snapshots too."""
    return {"forgotten": users.forget(scope, user)}
