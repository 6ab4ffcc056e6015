"""Choosing the memories from which a walk over the graph starts, without reading the whole scope."""

from itertools import islice

from keepwell.access import ReadScope
from keepwell.domain.curation import affinity
from keepwell.domain.curation.affinity import Fit
from keepwell.domain.entries import Entry
from keepwell.domain.selection import Selection, with_obsolete
from keepwell.operations.curation import scoring
from keepwell.operations.retrieval import searching
from keepwell.operations.retrieval.searching import Search
from keepwell.storage.curation import memory_rows

POOL = 100  # from each source


def sharing_words(scope: ReadScope, words: str, tags: tuple[str, ...] = (), count: int = POOL) -> list[Entry]:
    selection = Selection(tags=tags, include_obsolete=True)
    search = Search(question=words, selection=selection, candidates=count, limit=count, mode="lexical")
    return [entry for entry, _ in searching.find(scope, search).results] if words.strip() else []


def fitting(scope: ReadScope, query: str | None, fit: Fit, count: int, tags: tuple[str, ...] = ()) -> list[Entry]:
    """Return the memories that best fit a query.

    They are chosen among the index's matches and the newest memories. A query of one or two words may
    be only a part of a word, so the rest of the scope is read for it if none of those contains it.
    """
    if not (query := (query or "").strip().lower()):
        return []
    selection = with_obsolete(tags=tags)
    pool = sharing_words(scope, query, tags) + memory_rows.newest(scope.db, selection, POOL)
    if len(query.split()) <= 2 and not any(affinity.holds(entry, query) for entry in pool):
        pool += scoring.in_order(scope.db, list(islice(memory_rows.containing(scope.db, selection, query), POOL)))
    return affinity.best_fitting(distinct(pool), query, fit, count)


def distinct(entries: list[Entry]) -> list[Entry]:
    return list({entry.id: entry for entry in entries}.values())


def any_memory(scope: ReadScope) -> bool:
    return bool(memory_rows.newest(scope.db, with_obsolete(), 1))
