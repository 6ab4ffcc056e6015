"""Labelled sets through `Memory`: how often the right entry comes first, and what the verdict says."""

import argparse
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from benchmarks.support.sets import Store, keep_encodings, record_of, stores_of
from benchmarks.support.timing import print_table
from keepwell import Hits, Memory
from keepwell.client.api import NewRecord

HITS = 50
CAPTURED_AT_ONCE = 200


def save_entries(memory: Memory, store: Store) -> dict[int, str]:
    """Save each entry of a store, and return their keys by id."""
    entries = store["entries"]
    saved = memory.add_many({name: each[name] for name in ("text", "date", "tags") if name in each} for each in entries)
    return {made.id: entry["key"] for made, entry in zip(saved, entries, strict=True)}


def save_history(memory: Memory, store: Store) -> dict[int, str]:
    """Capture each entry of a store as an exchange of the conversation that its key names. Return the keys by id."""
    records: list[NewRecord] = []
    for number, entry in enumerate(store["entries"]):
        said = record_of(entry, number)
        record = NewRecord(kind="exchange", key=said.key, at=said.at, answer=said.answer, files=[], repo=None)
        records.append(record | {"prompt": said.prompt, "conversation": entry["key"]})
    for start in range(0, len(records), CAPTURED_AT_ONCE):
        memory._api.capture_history(records[start : start + CAPTURED_AT_ONCE])
    list(memory._api.embed_history())
    pages = [memory._api.page_history(1_000, "", None)]
    while cursor := pages[-1]["next_cursor"]:
        pages.append(memory._api.page_history(1_000, cursor, None))
    return {record["id"]: str(record["conversation"]) for page in pages for record in page["history"]}


def marks(asked: Store, found: Hits, keys: list[str]) -> Iterator[tuple[str, float]]:
    """Yield what a search counts towards. `keys` are those of the hits, and a key counts once, at its best place."""
    right, kind, ranked = set(asked["answer_keys"]), asked["kind"], list(dict.fromkeys(keys))
    if not right:
        verdict = "nothing" if kind == "off_topic" else "answered"
        yield f"{kind}: {verdict}", found.verdict == verdict
        return
    yield "with an answer: answered", found.verdict == "answered"
    yield "with an answer: nothing", found.verdict == "nothing"
    yield "current first" if kind == "changed" else "right first", bool(right & set(ranked[:1]))
    if kind == "unchanged":
        yield (
            "right entry flagged",
            any(hit.maybe_replaced_by for hit, key in zip(found, keys, strict=True) if key in right),
        )
    elif kind != "changed":
        yield "any@5", bool(right & set(ranked[:5]))
        yield "all@5", right <= set(ranked[:5])
        yield "Recall@10", len(right & set(ranked[:10])) / len(right)


def measure(
    path: Path, *, stores: int | None = None, as_history: bool = False, prompts_only: bool = False
) -> dict[str, list[float]]:
    seen = defaultdict(list)
    for store in islice(stores_of(path), stores):
        if prompts_only:
            cut = (entry | {"text": entry["text"][: entry["prompt_length"]]} for entry in store["entries"])
            store["entries"] = [entry for entry in cut if entry["text"].strip()]
        with tempfile.TemporaryDirectory() as folder, Memory(path=folder, scope="measured") as memory:
            key_of = (save_history if as_history else save_entries)(memory, store)
            while "await" in (memory.search("ready", limit=1, history="too").notice or ""):
                time.sleep(0.2)
            for asked in store["questions"]:
                found = memory.search(asked["question"], limit=HITS, history="too", today=asked.get("today"))
                keys = [key_of[hit.id] for hit in found]
                for name, mark in marks(asked, found, keys):
                    seen[name].append(float(mark))
    return seen


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path, nargs="+", help="a file or a folder for each set")
    parser.add_argument("--stores", type=int, help="take only the first so many stores of each set")
    parser.add_argument("--as-history", action="store_true", help="store the entries as exchanges")
    parser.add_argument("--prompts-only", action="store_true", help="leave out the answers of exchanges")
    parser.add_argument("--encodings", type=Path, help="a file in which to keep the encoded passages")
    options = parser.parse_args()
    if options.encodings:
        keep_encodings(options.encodings)
    for path in options.sets:
        seen = measure(path, stores=options.stores, as_history=options.as_history, prompts_only=options.prompts_only)
        rows = [(name, len(each), f"{statistics.fmean(each):.3f}") for name, each in sorted(seen.items())]
        print_table([path.name.split(".")[0], "Questions", "Share"], rows)


if __name__ == "__main__":
    main()
