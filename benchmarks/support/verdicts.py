"""Counting the verdicts that each kind of question gets."""

import json
from collections import Counter, defaultdict
from pathlib import Path

from benchmarks.support.timing import print_table

VERDICTS = ("answered", "related", "nothing")


class Verdicts:
    def __init__(self) -> None:
        self._counts: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def add(self, kind: str, verdict: str) -> None:
        self._counts[kind][verdict] += 1

    def print(self) -> None:
        rows = [
            (kind, counts.total(), *(f"{counts[verdict] / counts.total():.0%}" for verdict in VERDICTS))
            for kind, counts in self._counts.items()
        ]
        print_table(["Kind of question", "Questions", *VERDICTS], rows)


def unanswered(file: Path, *kinds: str) -> list[tuple[str, str]]:
    """Return the kind and the text of each question in a file that has a list of questions under each kind."""
    lists = json.loads(file.read_bytes())
    return [(kind, question) for kind in kinds for question in lists[kind]]
