"""A floor under the ranking and the verdict, on the work logs in `benchmarks/data/`. It counts, and times nothing."""

from pathlib import Path
from statistics import fmean

from benchmarks.sets import measure

# Each is a few answers short of today's figure, because the int8 model rounds differently on other processors.
FLOORS = {"right first": 0.79, "any@5": 0.91, "current first": 0.55, "with an answer: answered": 0.62}
FLOORS |= {"off_topic: nothing": 0.8}
CEILINGS = {"unanswerable: answered": 0.25, "with an answer: nothing": 0.05}


def test_the_work_logs_are_searched_at_least_this_well():
    figures = {name: fmean(marks) for name, marks in measure(Path(__file__).parents[2] / "benchmarks/data").items()}
    assert {name: figures[name] for name, floor in FLOORS.items() if figures[name] < floor} == {}
    assert {name: figures[name] for name, ceiling in CEILINGS.items() if figures[name] > ceiling} == {}
