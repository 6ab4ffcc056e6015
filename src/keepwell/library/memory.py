"""`Memory`: the same methods on a data folder and on a server."""

import datetime
import os
import re
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Literal, NotRequired, Self, TypedDict, overload

from keepwell.client import api
from keepwell.client.api import Api
from keepwell.client.connection import Connection, encoded
from keepwell.client.local import background
from keepwell.client.local.background import Background, StartError
from keepwell.client.remote import Remote
from keepwell.client.target import find_target, key_for, normal_key, normal_url, read_saved
from keepwell.domain.entries import Content, checked_user
from keepwell.domain.errors import EntryNotFoundError, InvalidError, KeepwellError
from keepwell.domain.metadata import check_metadata, parse_where
from keepwell.domain.tags import clean_tags
from keepwell.domain.written_dates import read_date
from keepwell.library.results import Entry, Hit, Hits

_PAGE = 500
_BATCH_ENTRIES = 100
_BATCH_BYTES = 8_000_000

Day = datetime.date | str
Tags = Iterable[str]
Where = Mapping[str, Any]
Entries = list[Entry]
Messages = Sequence[Mapping[str, Any]]
User = str | int


class NewEntry(TypedDict):
    """One item for `add_many`. Its keys are the arguments of `add`."""

    text: str
    tags: NotRequired[Tags | None]
    metadata: NotRequired[Mapping[str, Any] | None]
    date: NotRequired[Day | None]
    replaces: NotRequired[int | None]
    user: NotRequired[User | None]


class Memory:
    """One scope of a Keepwell memory. It is safe to share between threads.

    `Memory(path=...)` works on a data folder with no server, and makes the folder and the scope if they are new.
    `Memory(url=..., key=...)` talks to a server. `Memory()` chooses as the `keepwell` command does.
    `scope` is a name or an id. Every refusal is raised as a `KeepwellError`.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        url: str | None = None,
        key: str | None = None,
        scope: str | int | None = None,
    ) -> None:
        if path is not None and (url or key):
            raise InvalidError("Give either path, or url and key.")
        if path == "":
            raise InvalidError("must not be empty", "path")
        is_named = isinstance(scope, str) and scope.strip()
        is_bound = False
        if path is None and not url:
            target = find_target(Path.cwd())
            url, key, scope, is_bound = target.url, key or target.key, scope or target.scope, target.is_bound
        with ExitStack() as resources:
            connection = _remote(url, key) if url else _local(path, resources)
            if not url and is_named:
                scope = Api(connection).ensure_scope(str(scope))["id"]
            found = Api(connection, scope).find_scope()
            self.scope_id: int = found["scope_id"]
            self.scope_name: str = found["scope_name"]
            # The server lets only a call that names a shared scope save there, so a default must not pass for a name.
            self._open_api = Api(connection, self.scope_id if scope or is_bound else None)
            # A program that ends without closing still has its counts stored and its webhooks sent.
            self._close = weakref.finalize(self, resources.pop_all().close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Finish the background work that is due, and let go of the folder. Closing twice does no harm."""
        self._close()

    @overload
    def add(
        self,
        text: str,
        tags: Tags | None = None,
        metadata: Mapping[str, Any] | None = None,
        date: Day | None = None,
        replaces: int | None = None,
        *,
        user: User | None = None,
        idempotency_key: str | None = None,
    ) -> Entry: ...

    @overload
    def add(
        self,
        text: Messages,
        tags: Tags | None = None,
        metadata: Mapping[str, Any] | None = None,
        date: Day | None = None,
        *,
        user: User | None = None,
        idempotency_key: str | None = None,
    ) -> Entries: ...

    def add(
        self,
        text: str | Messages,
        tags: Tags | None = None,
        metadata: Mapping[str, Any] | None = None,
        date: Day | None = None,
        replaces: int | None = None,
        *,
        user: User | None = None,
        idempotency_key: str | None = None,
    ) -> Entry | Entries:
        """Save a text and return its entry, or save a list of chat messages and return the entry of each.

        With `user`, the entry belongs to that user of your application. If the text is still their current word on its
        subject, it is not stored again, and the earlier entry is returned.
        With `replaces`, that entry becomes obsolete, and the new one inherits the tags and metadata that you leave out.
        A call that repeats an `idempotency_key` returns the entry that the first call saved.
        """
        if isinstance(text, list | tuple):
            if replaces is not None:
                raise InvalidError("cannot be given with a list of messages", "replaces")
            shared = _fields(tags=tags, metadata=metadata)
            saved = self._api.save_messages(
                text, _user(user), shared["tags"], shared["metadata"], date, idempotency_key
            )
            return [Entry.from_json(entry, entry["warnings"]) for entry in saved["entries"]]
        fields = _fields(text=text, tags=tags, metadata=metadata, date=date)
        entry = api.NewEntry(**fields, user=_user(user), replaces=replaces, links=())
        try:
            return self._save([entry], idempotency_key)[0]
        except InvalidError as error:
            raise InvalidError(error.problem, error.field and error.field.removeprefix("entries[0].")) from None

    def add_many(self, entries: Iterable[str | NewEntry], *, idempotency_key: str | None = None) -> Entries:
        """Save any number of entries, each a text or a dict of `add`'s arguments, and return them in order.

        All are checked before the first is sent. They are saved a hundred at a time, so if the call fails halfway,
        repeat it with the same `idempotency_key` to save only the rest.
        """
        if isinstance(entries, str | Mapping) or not isinstance(entries, Iterable):
            raise InvalidError("must be a list of texts or dicts. To save one entry, use add", "entries")
        checked = [_checked_item(position, entry) for position, entry in enumerate(entries)]
        saved: Entries = []
        for number, batch in enumerate(_batches(checked)):
            saved += self._save(batch, idempotency_key and f"{idempotency_key}:{number}")
        return saved

    def get(self, id: int) -> Entry:
        """Return an entry, obsolete or not. One that is missing or in the trash raises `NotFoundError`."""
        return Entry.from_json(self._api.read_entry(_checked_id(id))["entry"])

    def update(
        self,
        id: int,
        text: str | None = None,
        tags: Tags | None = None,
        metadata: Mapping[str, Any] | None = None,
        date: Day | None = None,
        *,
        version: int | None = None,
    ) -> Entry:
        """Correct an entry, and return it. Each argument that you give replaces that field whole.

        The earlier version is kept. With `version`, the call raises `StaleError` if someone else has edited it since.
        """
        fields = _fields(text=text, tags=tags, metadata=metadata, date=date)
        answer = self._api.edit_entry(_checked_id(id), version=version, **fields)
        return Entry.from_json(answer["entry"], answer["warnings"])

    def delete(self, id: int, *, forever: bool = False) -> None:
        """Move an entry to the trash for 30 days or, with `forever`, erase it at once."""
        (self._api.erase_entry if forever else self._api.trash_entry)(_checked_id(id))

    def restore(self, id: int) -> Entry:
        """Take an entry out of the trash, and return it. Only the scope's owner can."""
        return Entry.from_json(self._api.restore_entry(_checked_id(id))["entry"])

    def link(self, a: int, b: int, type: str = "relates_to") -> None:
        """Link two entries, so that "a <type> b" holds. The type `replaces` makes `b` obsolete."""
        self._api.add_link(_checked_id(a), type, b)

    def unlink(self, a: int, b: int, type: str = "relates_to") -> None:
        """Remove a link that `link` made."""
        self._api.remove_link(_checked_id(a), type, b)

    def forget_user(self, user: User) -> int:
        """Erase all of a user's entries for good, and return how many there were. Only the scope's owner can."""
        return self._api.forget_user(checked_user(user))["forgotten"]

    def list(
        self,
        where: Where | None = None,
        tags: Tags | None = None,
        *,
        user: User | None = None,
        since: Day | None = None,
        until: Day | None = None,
        include_obsolete: bool = False,
    ) -> Iterator[Entry]:
        """Iterate over all the current entries that pass the filters, the last saved first.

        With `user`, only that user's entries are seen. Without it, no user's are. Both days are included.
        """
        filters = _filters(where, tags, user, since, until) | {"include_obsolete": include_obsolete}

        def pages() -> Iterator[Entry]:
            cursor: str | None = ""
            while cursor is not None:
                page = self._api.page_entries(_PAGE, cursor, **filters)
                yield from map(Entry.from_json, page["entries"])
                cursor = page["next_cursor"]

        return pages()

    def search(
        self,
        question: str,
        limit: int = 10,
        where: Where | None = None,
        tags: Tags | None = None,
        history: bool | Literal["too"] = False,
        *,
        user: User | None = None,
        since: Day | None = None,
        until: Day | None = None,
        include_obsolete: bool = False,
        today: datetime.date | str | None = None,
    ) -> Hits:
        """Find entries by meaning, words and dates. With the verdict "nothing", the result is empty.

        With `user`, only that user's entries are searched. Without it, no user's are. Both days are included.
        With `history=True`, captured exchanges and commits are searched instead, and with "too" they are ranked
        together with the entries. Such a hit's `metadata` holds its record. "Last week" counts from `today`.
        """
        if not isinstance(question, str) or not question.strip():
            raise InvalidError("must be a text that is not empty. To list entries, use list", "question")
        if isinstance(history, str) and history != "too":
            raise InvalidError('must be True, False or "too"', "history")
        filters = _filters(where, tags, user, since, until) | {"include_obsolete": include_obsolete}
        if history and history != "too":
            if tags or filters["user"]:
                raise InvalidError("cannot be used with history, which has none", "tags" if tags else "user")
            past = self._api.search_history(
                question, limit, today, where=filters["where"], date_from=since, date_to=until
            )
            return Hits(map(Hit.from_record, past["history"]), past["verdict"], past["notice"])
        found = self._api.search_entries(question, limit, history=bool(history), today=today, **filters)
        hits = {
            hit.id: hit for hit in (*map(Hit.from_hit, found["hits"]), *map(Hit.from_record, found.get("history", ())))
        }
        return Hits((hits[id] for id in found.get("order", hits)), found["verdict"], found.get("notice"))

    def _save(self, entries: Sequence[api.NewEntry], idempotency_key: str | None) -> Entries:
        saved = self._api.save_entries(entries, idempotency_key=idempotency_key)
        return [Entry.from_json(entry, entry["warnings"]) for entry in saved["entries"]]

    @property
    def _api(self) -> Api:
        if not self._close.alive:
            raise KeepwellError("This Memory is closed.")
        return self._open_api


def _remote(url: str, key: str | None) -> Connection:
    url = normal_url(url, "url")
    return Remote(url, normal_key(key or "", "key") or key_for(url, read_saved()))


def _local(path: str | os.PathLike[str] | None, resources: ExitStack) -> Connection:
    if path is None and background.is_wanted():
        with suppress(StartError):  # opening the folder here will tell why
            (connection := Background()).connect()[0].close()
            return connection
    # These load the database layer and the model, which a client of a server has no use for.
    from keepwell.library.embedded import embedded
    from keepwell.runtime import read_settings

    settings = read_settings() if path is None else read_settings(data_dir=Path(path), database_url=None)
    return resources.enter_context(embedded(settings))


def _checked_id(id: object) -> int:
    """Refuse what cannot be an entry's id, because over HTTP it would become a part of the route's path."""
    if not re.fullmatch(r"-?[0-9]+", str(id)):
        raise InvalidError("must be a valid integer", "entry_id")
    if not re.fullmatch(r"[1-9][0-9]{0,14}", str(id)):
        raise EntryNotFoundError(str(id))
    return int(str(id))


def _tag_list(tags: Tags | None) -> list[str] | None:
    if tags is None:
        return None
    if isinstance(tags, str):
        return [tags]
    listed = list(tags) if isinstance(tags, Iterable) else [tags]
    if not all(isinstance(tag, str) for tag in listed):
        raise InvalidError("must be a list of texts", "tags")
    return listed


def _fields(*, text: Any = None, tags: Tags | None = None, metadata: Any = None, date: Day | None = None) -> api.Fields:
    """Check what JSON would silently turn into something else, and return the arguments as the routes take them."""
    if metadata is not None:
        check_metadata(metadata := dict(metadata) if isinstance(metadata, Mapping) else metadata)
    if not isinstance(text, str | None):
        raise InvalidError("must be a text", "text")
    return {"tags": _tag_list(tags), "metadata": metadata, "date": date, "text": text}


def _checked_item(position: int, entry: str | NewEntry) -> api.NewEntry:
    given: Any = {"text": entry} if isinstance(entry, str) else entry
    try:
        if not isinstance(given, Mapping) or given.keys() - NewEntry.__annotations__.keys():
            raise InvalidError(
                "must be a text, or a dict with text and perhaps tags, metadata, date, user and replaces"
            )
        fields = _fields(**{name: value for name, value in given.items() if name not in ("replaces", "user")})
        user = _user(given.get("user"))
        day = read_date(str(fields["date"]), "date") if fields["date"] else datetime.date.min
        Content(text=fields.get("text") or "", event_date=day, tags=clean_tags(fields["tags"] or ())).check()
    except InvalidError as error:
        raise InvalidError(error.problem, f"entries[{position}]" + (f".{error.field}" if error.field else "")) from None
    return api.NewEntry(**fields, user=user, replaces=given.get("replaces"), links=())


def _batches(entries: Iterable[api.NewEntry]) -> Iterator[list[api.NewEntry]]:
    batch: list[api.NewEntry] = []
    size = 0
    for entry in entries:
        batch.append(entry)
        size += len(encoded(entry))
        if len(batch) == _BATCH_ENTRIES or size > _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _user(user: User | None) -> str | None:
    return None if user is None else checked_user(user)


def _filters(
    where: Where | None, tags: Tags | None, user: User | None, since: Day | None, until: Day | None
) -> api.Filters:
    if where is not None and not isinstance(where, Mapping):
        raise InvalidError("must be a dict", "where")
    parse_where(where or {})
    days: api.Filters = {"date_from": since, "date_to": until}
    return {"where": where and dict(where), "tags": _tag_list(tags), "user": _user(user), **days}
