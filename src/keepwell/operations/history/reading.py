"""Listing and searching the history that a person may see: their own exchanges, shared ones, and commits."""

import heapq
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from keepwell.access import ReadScope
from keepwell.domain.code.refs import SHORTEST_HASH
from keepwell.domain.errors import InvalidError, NotFoundError
from keepwell.domain.history import FileEdit, Kind, Record
from keepwell.domain.metadata import parse_where
from keepwell.domain.retrieval import Verdict
from keepwell.operations.history import stores
from keepwell.operations.retrieval import searching
from keepwell.operations.retrieval.excerpts import Excerpt, excerpts
from keepwell.operations.retrieval.searching import Result, Search
from keepwell.storage.history import record_rows

SHORTEST_NAME = 4  # A conversation may be named by this many of its id's first characters.
MAX_EDITS = 2_000  # `why` compares a line with this many of a file's latest edits in each store.
_CURSOR = re.compile(r"([0-9]{1,12}\.[0-9]{1,20})_([0-9]{1,15})")


class Found(NamedTuple):
    verdict: Verdict
    matches: list[Excerpt]
    has_more: bool
    notice: str | None


class Sharing(NamedTuple):
    shared: set[int]  # the ids of the records that all members see whole, either themselves or as a copy
    partly_shared: set[int]  # of the caller's exchanges that have grown since, so that members see only the start


class ExchangeEdit(NamedTuple):
    """An edit, with the exchange that made it."""

    record_id: int
    conversation: str
    at: float
    edit: FileEdit


def by_ids(scope: ReadScope, ids: Collection[int]) -> dict[int, Record]:
    return {id: record for store in scope.history_stores() for id, record in record_rows.by_ids(store.db, ids).items()}


def get(scope: ReadScope, record_id: int) -> Record:
    """Return a record. Another person's private exchange counts as missing."""
    if (record := by_ids(scope, [record_id]).get(record_id)) is None:
        raise NotFoundError("This scope's history has no record {id}.", id=record_id)
    return record


def id_named(scope: ReadScope, name: str) -> int:
    """Return the id of the commit whose hash starts with this, or else the id that it spells."""
    commits = (record_rows.commit_ids(store.db) for store in scope.history_stores() if len(name) >= SHORTEST_HASH)
    found = [id for each in commits for hash, id in each.items() if hash.startswith(name.lower())]
    if len(found) != 1 and not (name.isdecimal() and len(name) < 16):
        raise NotFoundError("This scope's history has no record {id}.", id=name)
    return found[0] if len(found) == 1 else int(name)


def latest(
    scope: ReadScope, limit: int, *, kind: Kind | None = None, before: tuple[float, int] | None = None
) -> list[Record]:
    """Return records, the latest first. `before` is the time and the id of the last record of the page before."""
    found = [
        record
        for store in scope.history_stores()
        for record in record_rows.latest(
            store.db,
            limit,
            kind=kind,
            before=before,
            without_exchanges_of=None if store.info.personal else scope.caller.user.id,
        )
    ]
    return heapq.nlargest(limit, found, key=lambda record: (record.said.at, record.id))


def cursor_after(record: Record) -> str:
    return f"{record.said.at!r}_{record.id}"


def position_in(cursor: str) -> tuple[float, int] | None:
    """Return the time and the id that `cursor_after` wrote, or None for an empty text."""
    if not (found := _CURSOR.fullmatch(cursor)) and cursor:
        raise InvalidError("is not the `next_cursor` of a page", "cursor")
    return (float(found[1]), int(found[2])) if found else None


def last_on_branch(scope: ReadScope, repo: str | None, branch: str, limit: int) -> list[Record]:
    """Return the caller's last exchanges on a branch, the latest first."""
    own = stores.existing(scope, private=True)
    return record_rows.latest(own.db, limit, repo=repo, branch=branch) if own else []


def conversation_named(among: Sequence[ReadScope], name: str) -> str | None:
    """Return the id of the conversation in these stores that has this id, or the only one whose id starts with it."""
    name = name.strip()
    if any(record_rows.latest(store.db, 1, conversation=name) for store in among):
        return name
    if len(name) < SHORTEST_NAME:
        return None
    found = {each for store in among for each in record_rows.conversations_starting(store.db, name, 2)}
    if len(found) > 1:
        raise InvalidError("is the start of several conversations' ids. Give more of it", "conversation")
    return found.pop() if found else None


def conversation(scope: ReadScope, name: str) -> list[Record]:
    """Return what the caller may see of a conversation, in order."""
    seen = scope.history_stores()
    if (whole_id := conversation_named(seen, name)) is None:
        raise NotFoundError("This scope's history has no conversation {name}.", name=name.strip())
    found = (record for store in seen for record in record_rows.of_conversation(store.db, whole_id))
    return sorted((each for each in found if not stores.is_own_copy(scope, each)), key=lambda each: each.said.at)


def sharing(scope: ReadScope, records: Collection[Record]) -> Sharing:
    keys = {stores.copy_key(each): each for each in records if each.is_private and each.said.kind == "exchange"}
    store = stores.existing(scope, private=False) if keys else None
    copies = record_rows.by_keys(store.db, keys) if store else {}
    whole = {keys[key].id for key, copy in copies.items() if copy.said.text == keys[key].said.text}
    return Sharing(
        whole | {each.id for each in records if not each.is_private}, {keys[key].id for key in copies} - whole
    )


def edited_lines(scope: ReadScope, records: Collection[Record]) -> dict[int, list[FileEdit]]:
    """Return each record's edits without their hashes."""
    ids = [record.id for record in records if record.said.files and record.said.kind == "exchange"]
    found = (
        record_rows.edits_of(store.db, ids, with_hashes=False) for store in (scope.history_stores() if ids else ())
    )
    return {id: edits for each in found for id, edits in each.items()}


def edited_paths(scope: ReadScope, repo: str | None) -> list[str]:
    return sorted({path for store in scope.history_stores() for path in record_rows.edited_paths(store.db, repo)})


def edits_to(
    scope: ReadScope, paths: Collection[str], repo: str | None, *, only_shared: bool = False
) -> list[ExchangeEdit]:
    made = [
        ExchangeEdit(record_id, name, at, edit)
        for store in scope.history_stores()
        for record_id, person_id, name, at, edit in record_rows.edits_to(store.db, paths, repo, MAX_EDITS)
        if store.info.personal or person_id != scope.caller.user.id
    ]
    if not only_shared:
        return made
    shared = sharing(scope, by_ids(scope, {each.record_id for each in made}).values()).shared
    return [each for each in made if each.record_id in shared]


def find(
    scope: ReadScope, search: Search, *, excerpt_length: int, kind: Kind | None = None, marked: bool = False
) -> Found:
    """Search history alone. Without a question, list its latest records."""
    chosen = replace(search.selection, where=(*search.selection.where, *parse_where({"kind": kind} if kind else {})))
    search = replace(search, selection=chosen, tiers="history", matches_first=True)
    found = searching.find(scope, search) if search.question.strip() else _listed(scope, search)
    shown = excerpts(scope, found, search.question, excerpt_length, marked=marked)
    return Found(found.verdict, shown, found.has_more, found.notice)


def _listed(scope: ReadScope, search: Search) -> searching.Found:
    results: list[Result] = []
    for store in scope.history_stores():
        results += searching.find(store, replace(search, limit=2 * search.limit + 1)).results
    records = by_ids(scope, [entry.id for entry, _ in results])
    # The caller's own shared copies are left out, which is why more were asked for.
    shown = [
        each for each in results if (record := records.get(each.entry.id)) and not stores.is_own_copy(scope, record)
    ]
    shown.sort(key=lambda each: -records[each.entry.id].said.at)
    total = len(shown)
    return searching.Found(shown[: search.limit], total, total, 0, False, total > search.limit, records=records)
