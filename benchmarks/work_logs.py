"""Work logs: how often the right entry comes first, what the verdict says, and whether changed facts are noticed."""

import argparse
import json
import statistics
import time
from collections import Counter
from pathlib import Path

from benchmarks.support.server import Client, installation
from benchmarks.support.timing import print_table
from benchmarks.support.verdicts import Verdicts
from keepwell.operations.identity import scopes

API = "/api/keepwell"
HEADER = ["Log", "Entries", "Right entry first", "Current entry first", "Others flagged", "Median search, ms"]


def measure(client: Client, scope_id: int, log: Path, questions: Path, verdicts: Verdicts) -> list[object]:
    entries = json.loads(log.read_bytes())
    given = [{name: entry[name] for name in ("text", "tags", "date")} for entry in entries]
    saved = client.request("POST", f"{API}/entries", {"scope": scope_id, "entries": given})["entries"]
    keys = {stored["id"]: entry["key"] for stored, entry in zip(saved, entries, strict=True)}
    asked, right = Counter[str](), Counter[str]()
    flagged, seconds = set(), []
    for question in json.loads(questions.read_bytes()):
        text, kind, answers = question["question"], question["kind"], question["answer_keys"]
        verdicts.add("answerable, misspelt or changed" if answers else kind, client.verdict(scope_id, text))
        # This route keeps its results whatever the verdict, so the ranking is measured apart from it.
        search = {"scope_id": scope_id, "question": text}
        started = time.perf_counter()
        hits = client.request("POST", "/api/v1/entries/search", search)["entries"]
        seconds.append(time.perf_counter() - started)
        flagged |= {keys[hit["id"]] for hit in hits if hit["maybe_replaced_by"]}
        if answers:
            group = "changed" if kind == "changed" else "stable"
            asked[group] += 1
            right[group] += bool(hits) and keys[hits[0]["id"]] in answers
    others = {key for key in keys.values() if not key.endswith("_old")}
    shares = [
        (right["stable"], asked["stable"]),
        (right["changed"], asked["changed"]),
        (len(flagged & others), len(others)),
    ]
    counts = (f"{count} of {total}" for count, total in shares)
    return [log.parent.name, len(entries), *counts, round(1000 * statistics.median(seconds))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", type=Path, nargs="+", help="a folder per log, with entries.json and questions.json")
    parser.add_argument("--entries", default="entries.json", help="the name of each log's file of entries")
    parser.add_argument("--questions", default="questions.json", help="the name of its file of questions")
    options = parser.parse_args()

    rows = []
    with installation() as store, store.serving() as server:
        for folder in options.logs:
            verdicts = Verdicts()
            scope_id = scopes.create_scope(store.owner, folder.name)
            files = (folder / options.entries, folder / options.questions)
            rows.append(measure(server.client(), scope_id, *files, verdicts))
            print(f"{folder.name}\n")
            verdicts.print()
    print_table(HEADER, rows)


if __name__ == "__main__":
    main()
