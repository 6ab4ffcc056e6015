"""A scope's index: loading it from the cache against rebuilding it, and its shortcut against comparing every vector."""

import argparse
import statistics
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

from benchmarks.support.data import locomo, pairs_of_turns
from benchmarks.support.filling import Filler
from benchmarks.support.server import installation
from benchmarks.support.timing import milliseconds, print_table
from keepwell.access import ReadScope, acting_as
from keepwell.operations.retrieval import searching
from keepwell.search.cache import IndexCache
from keepwell.search.indexes import Indexes
from keepwell.search.semantic import vectors
from keepwell.settings import MEGABYTE

STARTS = 5
QUESTIONS = 100


def restarted(scope: ReadScope, cache: IndexCache | None) -> ReadScope:
    """Return the scope as a process sees it that has no index in memory."""
    runtime = replace(scope.runtime, indexes=Indexes(scope.runtime.settings.index_memory_mb * MEGABYTE, cache))
    return acting_as(runtime, scope.caller.user).scope(scope.id)


def top_ten(scope: ReadScope, question: str) -> set[int]:
    return {each.entry.id for each in searching.find(scope, searching.Search(question=question, limit=10)).results}


def nearest_ten(scope: ReadScope, question: str) -> set[int]:
    """Return the ten candidates whose pooled vectors are closest to the question's."""
    found = searching.find(scope, searching.Search(question=question, mode="semantic", limit=1_000)).results
    hits = sorted((each.hit for each in found if each.hit), key=lambda hit: (hit.similarity or 0, hit.id))
    return {hit.id for hit in hits[-10:]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("locomo", type=Path, help="entries are pairs of its turns, and questions are its questions")
    parser.add_argument("--entries", type=int, default=10_000, help="past 10,000, stored vectors are synthetic")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the store here, to fill it only once")
    options = parser.parse_args()
    conversations = locomo(options.locomo)
    questions = [question.text for conversation in conversations for question in conversation.questions]
    questions = questions[:: -(-len(questions) // QUESTIONS)]

    with installation(folder=options.keep) as store:
        filler = Filler(store.owner, pairs_of_turns(conversations))
        scope = store.owner.scope(filler.scope(f"{options.entries}", options.entries))
        top_ten(scope, questions[0])
        scope.runtime.indexes.tidy()
        starts = questions[: STARTS if options.entries <= 100_000 else 1]
        rebuilt, cached = (
            statistics.median(milliseconds(top_ten, restarted(scope, cache), question) for question in starts)
            for cache in (None, scope.runtime.indexes.cache)
        )
        size = sum(file.stat().st_size for file in scope.runtime.settings.index_cache.glob(f"{scope.id}-*"))
        shares = []
        for ten in (nearest_ten, top_ten):
            quick = [ten(scope, question) for question in questions]
            with patch.object(vectors, "EXACT_UP_TO", float("inf")):
                exact = [ten(scope, question) for question in questions]
            same = sum(len(one & other) for one, other in zip(quick, exact, strict=True))
            shares.append(f"{same / sum(map(len, exact)):.1%}")

    header = ["Entries", "First search, rebuilt, ms", "From the cache, ms", "Ratio", "Cache MB"]
    row = [f"{options.entries:,}", round(rebuilt), round(cached), cached / rebuilt, round(size / MEGABYTE)]
    print_table([*header, "Nearest ten vectors found", "Top ten results the same"], [[*row, *shares]])


if __name__ == "__main__":
    main()
