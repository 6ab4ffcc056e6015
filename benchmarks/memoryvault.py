"""Whether MemoryVault's tools cost the same in a large brain as in a small one, and still see its oldest memory."""

import argparse
import json
import random
import time
from typing import Any

from benchmarks.support.data import invented_decisions
from benchmarks.support.filling import Filler
from benchmarks.support.server import Client, installation
from benchmarks.support.timing import interleaved, milliseconds, print_table
from keepwell.access import WriteScope
from keepwell.domain.dates import DAY
from keepwell.operations.identity import credentials
from keepwell.operations.transfer import brains

OLDEST = "oldest"


def furnish(scope: WriteScope) -> list[str]:
    """Add one very old fact, two tags to each memory, and as many links as there are memories. Return their ids."""
    chance, export, then = random.Random(0), brains.export_brain(scope), time.time() - 2000 * DAY
    rows = export["data"]["memories"]
    for row in rows:
        row["tags"] += f",topic{chance.randrange(50)}"
    oldest = {"id": OLDEST, "type": "fact", "key": "quince", "content": "Quince jelly", "tags": "quince"}
    rows.append(oldest | {"created_at": then, "updated_at": then})
    ids = [row["id"] for row in rows]
    export["data"]["memory_links"] = [{"from_id": a, "to_id": ids[chance.randrange(n)]} for n, a in enumerate(ids) if n]
    brains.import_brain(scope, export)
    return ids


def seeing_the_oldest(client: Client, other: str) -> list[tuple[str, str, float]]:
    calls: dict[str, dict[str, Any]] = {
        "memory_spaced_repetition": {},
        "memory_temporal_cluster": {"start": 0, "window": "week"},
        "memory_decay": {},
        "memory_get": {"id": OLDEST},
        "memory_get_fact": {"key": "quince"},
        "memory_list": {"tag": "quince"},
        "memory_tag_stats": {"min_count": 1, "limit": 100},
        **{
            f"memory_{name}": {"query": "quince"}
            for name in ("search", "context_pack", "neighbors", "subgraph", "activate", "link_suggest")
        },
        "memory_links": {"id": other},
        "memory_path_find": {"from_id": other, "to_id": OLDEST},
        "memory_reinforce": {"id": other},
    }
    rows = []
    for tool, arguments in calls.items():
        started, answer = time.perf_counter(), client.tool(tool, **arguments)
        rows.append((tool, "yes" if f'"{OLDEST}"' in answer else "NO", (time.perf_counter() - started) * 1000))
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs=2, default=[1_000, 10_000])
    parser.add_argument("--database-url")
    options = parser.parse_args()

    with installation(options.database_url) as store:
        filler, owner = Filler(store.owner, invented_decisions(), real=1_000), store.owner
        scope_ids = {str(size): filler.scope(f"Brain of {size}", size - 1) for size in options.sizes}
        ids = {size: furnish(owner.scope(id).for_writing()) for size, id in scope_ids.items()}
        with store.serving() as server:
            grants = {size: credentials.Grant(write=True, default_scope_id=id) for size, id in scope_ids.items()}
            clients = {
                size: server.client(credentials.create_key(owner, size, grant)) for size, grant in grants.items()
            }
            (small, large), texts = clients, invented_decisions(1)
            questions = [next(texts).partition("Decision: ")[2] for _ in range(200)]
            arguments = {
                "memory_get": lambda size, n: {"id": ids[size][n * len(ids[size]) // 200]},
                "memory_search": lambda size, n: {"query": questions[n]},
                "memory_neighbors": lambda size, n: {"id": ids[size][n * len(ids[size]) // 200]},
            }
            rows = []
            for tool, of in arguments.items():
                actions = {size: lambda n, s=size, t=tool, of=of: clients[s].tool(t, **of(s, n)) for size in clients}
                times = interleaved(actions, range(200))
                rows.append((tool, times[small].median, times[large].median, times[large].median / times[small].median))
            print_table(["Tool", f"ms at {small}", f"ms at {large}", "Ratio"], rows)

            client = clients[large]
            beside = json.loads(client.tool("memory_links", id=OLDEST))[0]["memory"]["id"]
            print_table(["Tool", "Sees the oldest", "ms"], seeing_the_oldest(client, beside))

            taking = milliseconds(client.tool, "brain_snapshot_create")
            snapshot = json.loads(client.tool("brain_snapshot_list"))["snapshots"][0]["id"]
            client.tool("memory_forget", tag="tag0", mode="hard", limit=200)
            restoring = milliseconds(client.tool, "brain_snapshot_restore", snapshot_id=snapshot, mode="replace")
            started, stats = time.perf_counter(), json.loads(client.tool("memory_graph_stats"))
            row = (
                taking,
                restoring,
                stats["node_count"],
                stats["explicit_edge_count"],
                (time.perf_counter() - started) * 1000,
            )
            print_table(["Snapshot, ms", "Restore, ms", "Memories after", "Links after", "Graph stats, ms"], [row])


if __name__ == "__main__":
    main()
