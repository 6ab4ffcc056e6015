"""What an entry costs in disk and memory, and a call in processor time, on PostgreSQL on this machine. Linux only."""

import argparse
import os
from collections.abc import Callable
from pathlib import Path

import psycopg

from benchmarks.support.data import invented_decisions
from benchmarks.support.server import installation
from benchmarks.support.timing import print_table
from keepwell.operations.identity import scopes
from keepwell.operations.retrieval import searching

CALLS = 200


def processor_ms(pids: list[int]) -> float:
    fields = (Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in pids)
    return sum(int(each[11]) + int(each[12]) for each in fields) * 1000 / os.sysconf("SC_CLK_TCK")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database_url", help="an empty database")
    parser.add_argument("--entries", type=int, default=1_000)
    options = parser.parse_args()

    with (
        installation(options.database_url) as store,
        store.serving() as server,
        psycopg.connect(options.database_url, autocommit=True) as database,
    ):

        def ask(query: str) -> list[int]:
            return [value for (value,) in database.execute(query)]

        def cost(call: Callable[[str], object]) -> list[float]:
            backends = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND usename IS NOT NULL"
            sides = [[server.pid], ask(backends)]
            before = list(map(processor_ms, sides))
            for _ in range(CALLS):
                call(next(texts))
            return [(processor_ms(pids) - then) / CALLS for pids, then in zip(sides, before, strict=True)]

        size = "SELECT pg_database_size(current_database())"
        client, texts, scope_id = server.client(), invented_decisions(), scopes.create_scope(store.owner, "Costs")
        (empty,), entries = ask(size), [{"entry_text": next(texts), "tags": ["a", "b"]} for _ in range(options.entries)]
        client.save(scope_id, entries)
        (full,) = ask(size)
        searching.find(store.owner.scope(scope_id), searching.Search(question="queue"))
        totals = (
            sum(len(each["entry_text"]) for each in entries),
            full - empty,
            store.owner.runtime.indexes.bytes_used,
        )
        print_table(["An entry's characters", "Disk, bytes", "Index, bytes"], [[n // len(entries) for n in totals]])

        search = cost(lambda text: client.tool("query_entries", scope_id=scope_id, question=text[-60:]))
        save = cost(lambda text: client.tool("add_entries_bulk", scope_id=scope_id, entries=[{"entry_text": text}]))
        print_table(["Call", "Keepwell, ms", "PostgreSQL, ms"], [["Search", *search], ["Save", *save]])


if __name__ == "__main__":
    main()
