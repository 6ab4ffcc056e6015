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
WHOLE_COVERAGE = 0.6  # An entry that holds every word of the question counts as having at least this cosine.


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
        found += _comparable([(entry, hit) for entry, hit in searching.find(scope.of_user(user), asked).results if hit])
        found = sorted(found, key=lambda pair: -pair[1].score)[:limit]
    return found


def _comparable(found: list[tuple[Entry, Hit]]) -> list[tuple[Entry, Hit]]:
    """Scale a search's scores so that the best one says how close the closest entry is, by its meaning or its words.

    As they come, scores only compare the hits of one search, and the best of many poor hits has a high one.
    """
    closeness = max((max(hit.similarity or 0, hit.coverage * WHOLE_COVERAGE) for _, hit in found), default=0)
    scale = min(closeness, 1) / found[0][1].score if found and found[0][1].score else 0
    return [(entry, hit._replace(score=hit.score * scale)) for entry, hit in found]


def owners(scope: ReadScope, keys: tuple[str, ...], limit: int, offset: int) -> tuple[list[Owner], dict[str, int]]:
    return condition_rows.owners(scope.db, keys, limit, offset)
