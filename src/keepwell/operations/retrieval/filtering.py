"""Listing and searching by a `Condition`, which may span several of an application's users."""

from datetime import date

from keepwell.access import ReadScope
from keepwell.domain.conditions import Condition
from keepwell.domain.entries import Entry
from keepwell.domain.errors import InvalidError
from keepwell.domain.retrieval import Hit
from keepwell.domain.selection import with_obsolete
from keepwell.operations.retrieval import searching
from keepwell.operations.retrieval.searching import DEFAULT_CANDIDATES, Search
from keepwell.storage.entries import condition_rows
from keepwell.storage.entries.condition_rows import Owner

MAX_SEARCHED_USERS = 1_000


def page(scope: ReadScope, condition: Condition, limit: int, offset: int = 0) -> tuple[list[Entry], int]:
    """Return a page of the entries that meet the condition, the newest first, and how many there are in all."""
    return condition_rows.page(scope.db, condition, limit, offset), condition_rows.count(scope.db, condition)


def search(
    scope: ReadScope, question: str, condition: Condition, limit: int, today: date | None = None
) -> list[tuple[Entry, Hit]]:
    """Search each user's entries by themselves, and return the best of all, with falling scores."""
    chosen = condition_rows.ids_by_user(scope.db, condition)
    if len(chosen) > MAX_SEARCHED_USERS:
        raise InvalidError(
            "match the entries of {count:,} users, and a search can span {limit:,}",
            "filters",
            count=len(chosen),
            limit=MAX_SEARCHED_USERS,
        )
    found: list[tuple[Entry, Hit]] = []
    for user, ids in chosen.items():
        asked = Search(
            question=question,
            selection=with_obsolete(among=ids),
            candidates=max(limit, DEFAULT_CANDIDATES),
            limit=limit,
            today=today,
            falling_scores=True,
        )
        found += [(entry, hit) for entry, hit in searching.find(scope.of_user(user), asked).results if hit]
        found = sorted(found, key=lambda pair: -pair[1].score)[:limit]
    return found


def owners(scope: ReadScope, keys: tuple[str, ...], limit: int, offset: int) -> tuple[list[Owner], dict[str, int]]:
    return condition_rows.owners(scope.db, keys, limit, offset)
