"""How long `keepwell setup` takes to make a repository's past searchable, and how its backlog then slows a search.

The floor is one `git log` with each commit's id, author, time, message and files, and `json.loads` of every line of the
transcripts. The server has started, and has loaded its model, before the clock does.
"""

import argparse
import json
import random
import statistics
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.everything.store import commit_all, converse, texts
from benchmarks.support.laptop import KEEPWELL, Laptop, laptop
from benchmarks.support.server import Client
from benchmarks.support.timing import Times, milliseconds, print_table

GIT_LOG = ("git", "log", "--no-renames", "--name-only", "-z", "--format=%H%n%aN%n%ae%n%at%n%B")
LAST_WORDS = ("Quokkas guard the ledger.", "Why do narwhals audit invoices?")
PAUSE_SECONDS = 0.05  # between two searches


def transcripts(machine: Laptop) -> list[Path]:
    return list(machine.home.glob(".claude/projects/*/*.jsonl"))


def read(machine: Laptop) -> None:
    machine.run(*GIT_LOG)
    for file in transcripts(machine):
        for line in file.read_bytes().splitlines():
            json.loads(line)


def searches(search: Callable[[], object], goes_on: Callable[[int], bool]) -> list[float]:
    times = [milliseconds(search)]
    while goes_on(len(times)):
        time.sleep(PAUSE_SECONDS)
        times.append(milliseconds(search))
    return times


def started(machine: Laptop) -> Client:
    """Start the background server as any command does. A call over MCP waits until all of it has loaded."""
    machine.environment |= {"KEEPWELL_DATA_DIR": str(machine.home / "data")}
    machine.run(KEEPWELL, "scopes")
    announced = json.loads((machine.home / "data/server.json").read_text())
    (client := Client(announced["port"], announced["key"])).tool("keepwell_search", question="ready")
    return client


def one_round(commits: int, conversations: int, *, with_searches: bool) -> tuple[float, float, float]:
    """Return the milliseconds of the floor, of the command, and of the first search after it."""
    words, chance = texts(5_000 if commits > 100 else 100), random.Random(0)
    with laptop() as machine:
        commit_all(machine.repository, [*chance.choices(words, k=commits - 1), LAST_WORDS[0]])
        for _ in range(conversations - 1):
            converse(machine, iter(chance.choices(words, k=28)))
        converse(machine, iter([LAST_WORDS[1], *chance.choices(words, k=27)]))
        client = started(machine)
        floor = statistics.median(milliseconds(read, machine) for _ in range(3))
        own = milliseconds(machine.run, KEEPWELL, "setup", "--yes", "--client", "claude", "--scope", "Shop")

        def search(question: str) -> str:
            return client.tool("keepwell_search", scope="Shop", question=question)

        first = milliseconds(search, LAST_WORDS[0])
        assert all(said in search(said) for said in LAST_WORDS)
        if with_searches:
            megabytes = sum(file.stat().st_size for file in transcripts(machine)) / 10**6
            print(f"The transcripts have {megabytes:.0f} MB.\n")
            beside_the_backlog(
                lambda: search(chance.choice(words).partition("\n")[0]),
                lambda: client.request("GET", "/api/keepwell/backlog?scope=Shop")["history"] > 0,
            )
    return floor, own, first


def beside_the_backlog(search: Callable[[], object], has_backlog: Callable[[], bool]) -> None:
    began, during = time.perf_counter(), searches(search, lambda _: has_backlog())
    seconds, after = time.perf_counter() - began, searches(search, lambda count: count < min(len(during), 300))
    busy, idle = Times.of(during), Times.of(after)
    rows = [("After it", *idle, 1.0), ("While the backlog is encoded", *busy, busy.median / idle.median)]
    print_table(["keepwell_search", "Median ms", "95th percentile", "÷ after"], rows)
    print(f"The backlog took {seconds:.0f} seconds.\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commits", type=int, default=2_000)
    parser.add_argument("--conversations", type=int, default=100)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--no-searches", action="store_true", help="do not wait for the backlog")
    options = parser.parse_args()
    rounds = [
        one_round(options.commits, options.conversations, with_searches=not (number or options.no_searches))
        for number in range(options.rounds)
    ]
    floor, own, first = map(statistics.median, zip(*rounds, strict=True))
    rows = [("Reading", floor), ("keepwell setup", own), ("The first search, which builds the index", first)]
    print_table(["Step", "Median ms", "÷ floor"], [(name, ms, ms / floor) for name, ms in rows])


if __name__ == "__main__":
    main()
