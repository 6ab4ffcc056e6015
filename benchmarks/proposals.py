"""How many proposed passages are worth keeping, and how many of those worth keeping are proposed.

Each line of the file is an object with `set`, `prompt`, `answer`, `worth` (the passages worth keeping) and `sample`.
Recall is counted only over the texts whose `sample` is "random", so a file may add texts that were chosen because the
rules fire on them.

The default file holds invented exchanges. It is model-written and model-labelled.
"""

import argparse
import json
from collections import Counter, defaultdict
from pathlib import Path

from benchmarks.support.timing import print_table
from keepwell.domain.proposals import proposals_in

LABELLED = Path(__file__).parent / "support/exchanges.jsonl"


def share(part: int, whole: int) -> str:
    return f"{part} of {whole} ({part / whole:.0%})" if whole else "none"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, default=LABELLED)
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    judged = set()
    for row in map(json.loads, parser.parse_args().file.read_text(encoding="utf-8").splitlines()):
        quotes = [" ".join(each.quote.split()) for each in proposals_in(row["prompt"], row["answer"])]
        count, worth = counts[row["set"]], row["worth"]
        if (text := (row["prompt"], row["answer"])) not in judged:  # a text can be in both samples
            judged.add(text)
            count.update(texts=1, proposed=len(quotes), right=sum(any(w in quote for w in worth) for quote in quotes))
        if row["sample"] == "random":
            count.update(worthy=len(worth), found=sum(any(w in quote for quote in quotes) for w in worth))
    rows = [
        (name, count["texts"], share(count["right"], count["proposed"]), share(count["found"], count["worthy"]))
        for name, count in counts.items()
    ]
    print_table(["Set", "Texts", "Precision", "Recall"], rows)


if __name__ == "__main__":
    main()
