"""Counting the verdicts that each kind of question gets."""

import json
from collections import Counter, defaultdict
from pathlib import Path

from benchmarks.support.timing import print_table

DATA = Path(__file__).parents[1] / "data"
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


def unanswered(name: str) -> list[tuple[str, str]]:
    """Return the kind and the text of questions that a data set does not answer: those on its topic, and the others."""
    on_topic = json.loads((DATA / "unanswerable.json").read_bytes()).get(name, [])
    of_logs = [each for file in sorted(DATA.glob("*/questions.json")) for each in json.loads(file.read_bytes())]
    off_topic = [("off_topic", each["question"]) for each in of_logs if each["kind"] == "off_topic"]
    return [*(("unanswerable", question) for question in on_topic), *off_topic]
