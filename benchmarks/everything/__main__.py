"""Time every command, hook, page, tool and route on a small store and on a large one. The worst ratio comes first."""

import argparse
import json
import re
import statistics
import sys
import zlib
from collections.abc import Callable
from typing import NamedTuple

from benchmarks.everything.cases import QUESTION, SETUP, Case, Floor, cases
from benchmarks.everything.store import Store, store, texts
from benchmarks.support.timing import milliseconds, print_table
from keepwell.operations.history import capturing

SLOW_MS = 500  # A case that takes longer is timed only once.


class Result(NamedTuple):
    ms: float
    megabytes: float  # the peak of a command's process, or what the server's peak grew by
    ratio: float  # to the floor


def floor_of(floor: Floor, store: Store) -> float:
    """Time the least that such a case must do."""
    machine, encoder = store.machine, store.scope.runtime.model.encoder
    assert encoder

    def request() -> None:
        store.http.get("/api/keepwell/scope")

    def read() -> None:
        machine.run("git", "log", "--name-only")
        for file in machine.home.glob(".claude/projects/*/*.jsonl"):
            list(map(json.loads, file.read_bytes().splitlines()))

    work: dict[Floor, Callable[[], object]] = {
        "request": request,
        "encoding": lambda: (request(), encoder.encode_question(QUESTION)),
        "copying": lambda: (request(), zlib.compress(json.dumps(texts(store.size)).encode())),
        "python": lambda: machine.peak_of(sys.executable, "-c", "pass"),
        "reading": read,
    }
    return milliseconds(work[floor])


def measure(case: Case, store: Store, rounds: int) -> Result:
    """The case and its floor take turns, so that other work on the machine slows both alike."""
    times, floors, peaks = [], [], []
    for _ in range(rounds):
        run, before = case.prepare(store), store.server.reset_peak()
        times.append(milliseconds(lambda run=run: peaks.append(run())))
        if not case.is_process:
            peaks[-1] = store.server.peak_megabytes() - before
        floors.append(floor_of(case.floor, store))
        if len(times) > 1 and min(times) > SLOW_MS:
            break
    return Result(ms := statistics.median_low(times), max(peaks), ms / statistics.median_low(floors))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entries", type=int, nargs=2, default=[100, 10_000], metavar=("SMALL", "LARGE"))
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", default="", metavar="REGEX", help="time only the cases whose names match")
    parser.add_argument("--database-urls", nargs=2, default=[None, None], help="two empty databases")
    options = parser.parse_args()
    (few, many), rows, failed = options.entries, [], []
    chosen = [case for case in cases() if re.search(options.only, case.name)]
    with store(few, many, options.database_urls[0]) as small, store(many, many, options.database_urls[1]) as large:
        results = {SETUP: [measure(SETUP, each, 1) for each in (small, large)]}
        for each in (small, large):
            list(capturing.embed_all(each.scope))
        for case in chosen:
            try:
                results[case] = [measure(case, each, options.rounds) for each in (small, large)]
            except Exception as error:
                failed.append(f"{case.name}: {error}")
    for case, (one, other) in sorted(results.items(), key=lambda each: -each[1][1].ratio):
        sizes = (one.ms, other.ms, other.ms / one.ms, round(one.megabytes), round(other.megabytes))
        rows.append((f"`{case.name}`", *sizes, case.floor, other.ratio))
    print_table(["Case", "Small, ms", "Large, ms", "Growth", "Small, MB", "Large, MB", "Floor", "Large ÷ floor"], rows)
    if failed:
        raise SystemExit("\n".join(["These cases failed:", *failed]))


if __name__ == "__main__":
    main()
