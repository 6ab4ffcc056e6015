"""Search and save over MCP, against the floor: the time that the model alone takes for the same text."""

import argparse
import itertools
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from datetime import timedelta
from functools import partial
from pathlib import Path

from benchmarks.support.data import locomo, pairs_of_turns
from benchmarks.support.filling import DAYS, Filler
from benchmarks.support.server import Client, installation
from benchmarks.support.timing import Times, interleaved, milliseconds, print_table
from keepwell.operations.retrieval.searching import Search, find


def searching(client: Client, scope_id: int, **conditions: object) -> Callable[[str], object]:
    return lambda question: client.tool("query_entries", scope_id=scope_id, question=question, **conditions)


def saving(client: Client, scope_id: int) -> Callable[[str], object]:
    return lambda text: client.tool("add_entries_bulk", scope_id=scope_id, entries=[{"entry_text": text}])


def after_writes(client: Client, scope_id: int, questions: list[str], texts: Iterator[str]) -> Times:
    samples = []
    for question, text in zip(questions, texts, strict=False):
        saving(client, scope_id)(text)
        samples.append(milliseconds(searching(client, scope_id), question))
    return Times.of(samples)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("locomo", type=Path, help="entries are pairs of its turns, and questions are its questions")
    parser.add_argument("--entries", type=int, default=10_000, help="past 10,000, stored vectors are synthetic")
    parser.add_argument("--saves", type=int, default=200)
    parser.add_argument("--postgresql", metavar="URL", help="an empty database, measured beside SQLite")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the store here, to fill it only once")
    options = parser.parse_args()
    conversations = locomo(options.locomo)
    questions = [question.text for conversation in conversations for question in conversation.questions][:400]

    with ExitStack() as stack:
        store = stack.enter_context(installation(folder=options.keep))
        owner, encoder = store.owner, store.owner.runtime.model.encoder
        assert encoder, owner.runtime.model.problem
        scope_id = Filler(owner, pairs_of_turns(conversations)).scope(f"{options.entries}", options.entries)
        new_texts = pairs_of_turns(conversations, seed=owner.scope(scope_id).info.counter)

        server = stack.enter_context(store.serving())
        client = server.client()
        half = owner.today - timedelta(DAYS // 2)
        searches = {
            "Encode the question": encoder.encode_question,
            "Search": searching(client, scope_id),
            "Search without a protocol": lambda text: find(owner.scope(scope_id), Search(question=text)),
            "Search with keepwell_search": lambda text: client.tool("keepwell_search", scope=scope_id, question=text),
            "Search with a tag": searching(client, scope_id, tags=["tag3"]),
            "Search with dates": searching(client, scope_id, date_from=str(half), date_to=str(half + timedelta(90))),
        }
        if options.postgresql:
            other = stack.enter_context(installation(options.postgresql))
            other_scope = Filler(other.owner, pairs_of_turns(conversations)).scope(
                f"{options.entries}", options.entries
            )
            searches["Search on PostgreSQL"] = searching(stack.enter_context(other.serving()).client(), other_scope)
        interleaved({"Warm up": searches["Search"]}, questions)  # or the first to ask each would pay for the disk
        interleaved(searches, questions[:40])
        times = interleaved(searches, questions)
        times["Search straight after a write"] = after_writes(client, scope_id, questions[:200], new_texts)
        saves = {"Encode the text": partial(encoder.embed, ""), "Save": saving(client, scope_id)}
        saved = interleaved(saves, list(itertools.islice(new_texts, options.saves)))
        memory = server.peak_megabytes()

    floor = times["Encode the question"].median
    rows: list[tuple[object, ...]] = [
        (name, *each, each.median / floor, each.p95 / floor) for name, each in times.items()
    ]
    floor = saved["Encode the text"].median
    rows += [(name, *each, each.median / floor, each.p95 / floor) for name, each in saved.items()]
    print(f"{options.entries:,} entries. The server's peak memory was {memory:.0f} MB.\n")
    print_table(["Measure", "Median ms", "p95 ms", "Median ÷ floor", "p95 ÷ floor"], rows)


if __name__ == "__main__":
    main()
