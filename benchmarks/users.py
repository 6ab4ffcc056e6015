"""An application's users: Keepwell through mem0's own client, beside mem0's library, and a user alone or in a crowd.

LoCoMo's conversations are cut into users of 100 turns, and each is asked the questions whose evidence it holds. The
other users are written straight into both stores.
"""

import argparse
import itertools
import random
import statistics
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.peers import piped, prepare
from benchmarks.quality import marks
from benchmarks.support.data import Turn, locomo
from benchmarks.support.filling import Filler
from benchmarks.support.server import Server, installation
from benchmarks.support.timing import interleaved, print_table
from keepwell.domain.entries import Content
from keepwell.operations.identity import credentials, scopes

PEERS = Path(__file__).parent / "support/peers"
Asked = tuple[str, str]  # a user and a question


def users_of(folder: Path, each: int) -> tuple[dict[str, Sequence[Turn]], dict[Asked, set[str]]]:
    users, evidence = {}, {}
    for number, (_, turns, questions) in enumerate(locomo(folder)):
        for start in range(0, len(turns) - each + 1, each):
            users[user := f"reader-{number}.{start}"] = theirs = turns[start : start + each]
            ids = {turn.id for turn in theirs}
            evidence |= {(user, question): set(needed) for question, needed in questions if set(needed) <= ids}
    return users, evidence


def copies(turns: Sequence[Turn], users: Sequence[str], each: int) -> Iterator[Content]:
    cycle = itertools.cycle(turns)
    return (Content(text=t.text, event_date=t.day, user=user) for user in users for t in itertools.islice(cycle, each))


def over_http(server: Server, key: str, user: str, save: Sequence[Any] = (), question: str = "") -> list[str]:
    """Make the requests that mem0's client would make, on a machine that does not have it."""
    client = server.client(key)
    for text, day in save:
        client.request("POST", "/v3/memories/add/", {"messages": text, "user_id": user, "timestamp": str(day)})
    asked = {"query": question, "filters": {"user_id": user}}
    return [each["memory"] for each in client.request("POST", "/search", asked)["results"]] if question else []


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("locomo", type=Path)
    parser.add_argument(
        "--mem0", type=Path, metavar="PYTHON", help="with mem0ai and fastembed; else Keepwell runs alone"
    )
    parser.add_argument("--each", type=int, default=100, help="memories of each user")
    parser.add_argument("--users", type=int, default=1_000)
    parser.add_argument("--crowd", type=int, default=100_000, help="other users, with two memories each")
    parser.add_argument("--questions", type=int, default=1_000, help="ask a sample of this size")
    options = parser.parse_args()
    users, evidence = users_of(options.locomo, options.each)
    users = dict(itertools.islice(users.items(), options.users))
    asked = [each for each in evidence if each[0] in users]
    asked = random.Random(0).sample(asked, min(options.questions, len(asked)))
    turns, others = (
        [t for each in users.values() for t in each],
        [f"user-{n}" for n in range(len(users), options.users)],
    )
    python, first = options.mem0 and options.mem0.absolute(), next(iter(users))

    with ExitStack() as stack:
        prepare(folder := Path(stack.enter_context(tempfile.TemporaryDirectory())), turns)
        store = stack.enter_context(installation())
        server, filler = stack.enter_context(store.serving()), Filler(store.owner, iter(()), real=len(turns))

        def keepwell(name: str, readers: Sequence[str], rest: Iterator[Content]) -> Callable[..., Any]:
            scope = store.owner.scope(scopes.create_scope(store.owner, name)).for_writing()
            key = credentials.create_key(store.owner, name, credentials.Grant(write=True, default_scope_id=scope.id))
            command = [python, PEERS / "ask_mem0_client.py"]
            send = partial(over_http, server, key)
            if python:
                send = stack.enter_context(piped(command, folder, KEEPWELL_URL=server.url, KEEPWELL_KEY=key))
            filler.add(scope, rest)
            for user in readers:
                send(user=user, save=[(turn.text, turn.day) for turn in users[user]])
            return send

        ours = keepwell("Users", list(users), copies(turns, others, options.each))
        senders = {"Keepwell": ours}
        if python:
            mem0 = stack.enter_context(piped([python, PEERS / "ask_mem0.py", folder, "--in-memory"], folder))
            for user, theirs in users.items():
                mem0(user=user, save=[(turn.text, turn.day) for turn in theirs])
            mem0(copy_for=others, each=options.each)
            senders["mem0, as a library"] = mem0
        found: dict[tuple[str, Asked], list[str]] = {}

        def recording(name: str, send: Callable[..., Any]) -> Callable[[Asked], object]:
            send(user=first, question="Who is there?")
            return lambda each: found.setdefault((name, each), send(user=each[0], question=each[1]))

        searches = {name: recording(name, send) for name, send in senders.items()}
        if len(others) >= len(asked):
            unseen = iter(others)
            searches["Keepwell, a user's first search"] = lambda each: ours(user=next(unseen), question=each[1])
        times = interleaved(searches, asked, block=10)

        def recall(name: str) -> list[object]:
            if name not in senders:
                return [""] * 3
            ids = {(user, turn.text): turn.id for user, theirs in users.items() for turn in theirs}
            rows = (marks([ids[each[0], text] for text in found[name, each]], evidence[each]) for each in asked)
            return list(map(statistics.mean, zip(*rows, strict=True)))

        print(f"{options.users:,} users with {options.each} memories each, {len(asked)} questions.\n")
        base = times["Keepwell"].median
        rows = [(name, *each, each.median / base, *recall(name)) for name, each in times.items()]
        print_table(["Search", "Median ms", "p95 ms", "÷ Keepwell", "Recall@5", "Recall@10", "MRR@10"], rows)

        crowd = copies(turns, [f"user-{n}" for n in range(options.crowd)], 2)
        alone, crowded = keepwell("Alone", [first], iter(())), keepwell("Crowd", [first], crowd)
        questions = [question for _, question in evidence]
        times = interleaved(
            {
                "No other user": lambda question: alone(user=first, question=question),
                f"{options.crowd:,} other users": lambda question: crowded(user=first, question=question),
            },
            questions[: options.questions],
        )
        rows = [(name, *each, each.median / times["No other user"].median) for name, each in times.items()]
        print_table(["One user's search, beside", "Median ms", "p95 ms", "÷ no other user"], rows)


if __name__ == "__main__":
    main()
