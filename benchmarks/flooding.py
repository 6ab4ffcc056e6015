"""What one account's flood of searches, regular expressions or imports does to another account's calls.

It exits with an error if a call of the other account fails, or waits longer than --most seconds.
"""

import argparse
import itertools
import random
import statistics
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from benchmarks.support.data import invented_decisions
from benchmarks.support.filling import Filler
from benchmarks.support.server import Client, installation
from benchmarks.support.timing import milliseconds, print_table
from keepwell.access import acting_as
from keepwell.operations.identity import accounts, credentials

CONNECTIONS = 32
Flood = Callable[[Client, int], object]


def export(size: int, name: str) -> dict[str, Any]:
    chance, texts = random.Random(0), invented_decisions(2)
    memories = [{"id": f"{name}-{n}", "content": next(texts), "tags": f"all,topic{n % 50}"} for n in range(size)]
    links = [{"from_id": f"{name}-{n}", "to_id": f"{name}-{chance.randrange(n)}"} for n in range(1, size)]
    return {"schema": "memoryvault_export_v1", "data": {"memories": memories, "memory_links": links}}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database-url")
    parser.add_argument("--seconds", type=float, default=10, help="of each flood")
    parser.add_argument("--entries", type=int, default=10_000, help="in each import; the scopes have fewer")
    parser.add_argument("--most", type=float, default=5)
    options = parser.parse_args()

    with installation(options.database_url) as store:
        runtime, texts = store.owner.runtime, invented_decisions()
        accounts.add_user(runtime, "quiet@example.com")
        quiet = acting_as(runtime, accounts.find_user(runtime, "quiet@example.com"))
        theirs = Filler(store.owner, texts, real=100).scope("Loud", options.entries // 5)
        own = Filler(quiet, texts, real=100).scope("Quiet", options.entries // 10)
        exports = [export(options.entries, f"import{n}") for n in range(4)]
        pattern = {"scope_id": theirs, "filter_regex": r"(\w|\s){50}.*z{3}$", "candidates": 200}
        floods: dict[str, tuple[int, Flood]] = {
            "None": (0, lambda client, n: None),
            "Searches": (
                CONNECTIONS,
                lambda client, n: client.tool("query_entries", scope_id=theirs, question=f"why {n}"),
            ),
            "Regular expressions": (CONNECTIONS, lambda client, n: client.tool("query_entries", **pattern)),
            "Imports": (4, lambda client, n: client.request("POST", "/api/import", exports[n % 4])),
        }
        rows = []
        with store.serving() as server:
            client = server.client(credentials.create_key(quiet, "Quiet", credentials.Grant(write=True)))
            client.tool("query_entries", scope_id=own, question="warm")
            for name, (connections, call) in floods.items():
                done, numbers, searches, saves = threading.Event(), itertools.count(), [], []
                with ThreadPoolExecutor(CONNECTIONS) as pool:
                    loud = [pool.submit(repeat, call, server.client(), numbers, done) for _ in range(connections)]
                    end = time.monotonic() + options.seconds
                    try:
                        while time.monotonic() < end:
                            searches.append(milliseconds(client.tool, "query_entries", scope_id=own, question="queue"))
                            saves.append(milliseconds(client.save, own, [{"entry_text": next(texts)}]))
                    finally:
                        done.set()
                served = sum(each.result() for each in loud)
                times = (round(pick(each)) for each in (searches, saves) for pick in (statistics.median, max))
                rows.append((name, served, *times))
    print_table(["Flood", "Its calls", "Search, median ms", "Longest", "Save, median ms", "Longest"], rows)
    if max(max(row[2:]) for row in rows) > options.most * 1000:
        raise SystemExit(f"The other account waited longer than {options.most:g} seconds.")


def repeat(call: Flood, client: Client, numbers: "itertools.count[int]", done: threading.Event) -> int:
    calls = 0
    while not done.is_set():
        call(client, next(numbers))
        calls += 1
    return calls


if __name__ == "__main__":
    main()
