"""A search by `Memory` on a folder against one over MCP, and a filter on metadata against one on a tag."""

import argparse
from functools import partial
from pathlib import Path

from benchmarks.support.data import locomo, pairs_of_turns
from benchmarks.support.filling import Filler
from benchmarks.support.server import installation
from benchmarks.support.timing import interleaved, print_table
from keepwell import Memory

RESULTS = 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("locomo", type=Path, help="entries are pairs of its turns, and questions are its questions")
    parser.add_argument("--entries", type=int, default=10_000, help="past 10,000, stored vectors are synthetic")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the store here, to fill it only once")
    options = parser.parse_args()
    conversations = locomo(options.locomo)
    questions = [question.text for conversation in conversations for question in conversation.questions][:400]

    with installation(folder=options.keep) as store:
        scope_id = Filler(store.owner, pairs_of_turns(conversations)).scope(f"{options.entries}", options.entries)
        with store.serving() as server, Memory(path=store.owner.runtime.settings.data_dir, scope=scope_id) as memory:
            tool = partial(server.client().tool, scope=scope_id, limit=RESULTS)
            search = partial(memory.search, limit=RESULTS)
            # Each of the three filters selects the same twentieth of the entries.
            filters = {
                "a tag": partial(search, tags=["tag3"]),
                "`where`, equal": partial(search, where={"group": 3}),
                "`where`, a range": partial(search, where={"group": {"gte": 3, "lt": 4}}),
            }
            found = {tuple(hit.id for hit in each(questions[0])) for each in filters.values()}
            assert len(found) == 1 and all(found), found
            searches = {
                "`keepwell_search` over MCP": lambda question: tool("keepwell_search", question=question),
                "`Memory` on a folder": search,
                **{f"`Memory` with {name}": each for name, each in filters.items()},
            }
            interleaved(searches, questions[:40])
            times = interleaved(searches, questions)

    over_mcp = next(iter(times.values())).median
    rows = [(name, *each, each.median / over_mcp) for name, each in times.items()]
    print_table(["Search", "Median ms", "p95 ms", "Median ÷ MCP"], rows)


if __name__ == "__main__":
    main()
