"""Many scopes searched at random: whether the server's memory stays within the budget for indexes."""

import argparse
import random
from pathlib import Path

from benchmarks.support.data import locomo, pairs_of_turns
from benchmarks.support.filling import Filler
from benchmarks.support.server import installation
from benchmarks.support.timing import Times, milliseconds, print_table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("locomo", type=Path)
    parser.add_argument("--scopes", type=int, default=2_000)
    parser.add_argument("--entries", type=int, default=500, help="in each; past 10,000 in all, vectors are synthetic")
    parser.add_argument("--budget", type=int, default=128, metavar="MB")
    parser.add_argument("--searches", type=int, default=2_000)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the store here, to fill it only once")
    options = parser.parse_args()
    conversations, chance = locomo(options.locomo), random.Random(0)
    questions = [question.text for conversation in conversations for question in conversation.questions]

    with installation(folder=options.keep) as store:
        filler = Filler(store.owner, pairs_of_turns(conversations))
        ids = [filler.scope(f"Scope {number}", options.entries) for number in range(options.scopes)]
        with store.serving(KEEPWELL_INDEX_MEMORY_MB=str(options.budget)) as server:
            client = server.client()

            def search(scope_id: int) -> float:
                return milliseconds(client.tool, "query_entries", scope_id=scope_id, question=chance.choice(questions))

            for _ in range(50):
                search(ids[0])
            base, rows, samples = server.peak_megabytes(), [], []
            for done in range(1, options.searches + 1):
                samples.append(search(chance.choice(ids)))
                if done % (options.searches // 4) == 0:
                    peak = server.peak_megabytes()
                    rows.append((done, *Times.of(samples), round(peak), (peak - base) / options.budget))
    print(
        f"{options.scopes:,} scopes of {options.entries}. Budget {options.budget} MB; {base:.0f} MB with one scope.\n"
    )
    print_table(["Searches", "Median ms", "p95 ms", "Peak MB", "Growth ÷ budget"], rows)


if __name__ == "__main__":
    main()
