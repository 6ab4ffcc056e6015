"""What history costs: reading transcripts, storing records, the end-of-turn hook, and the effect on other searches.

The transcripts are invented, in Claude Code's format: each turn has a prompt, six tool calls, an edit and an answer.
"""

import argparse
import itertools
import json
import random
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from uuid import uuid4

from benchmarks.support.data import invented_decisions
from benchmarks.support.filling import Filler
from benchmarks.support.laptop import KEEPWELL, laptop
from benchmarks.support.server import installation
from benchmarks.support.timing import interleaved, milliseconds, print_table
from keepwell.assistants.transcripts.reading import Transcript
from keepwell.client.capture.capturing import Capture
from keepwell.client.choices import Choices
from keepwell.client.code.git import Repository
from keepwell.domain.history import Captured
from keepwell.operations.core import embedding
from keepwell.operations.history import capturing, reading, stores
from keepwell.operations.identity import scopes
from keepwell.operations.retrieval import searching
from keepwell.operations.retrieval.searching import Search

_PEAK = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True); print(r.getrusage(-1).ru_maxrss)"


def turns(folder: Path) -> Iterator[Iterator[dict[str, Any]]]:
    texts, chance, code = invented_decisions(), random.Random(1), Path(json.__file__).read_text().splitlines()
    last = None

    def record(role: str, content: object, **more: object) -> dict[str, Any]:
        nonlocal last
        parent, last = last, str(uuid4())
        envelope = {"parentUuid": parent, "isSidechain": False, "cwd": str(folder), "sessionId": "long", "type": role}
        moment = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        return envelope | {"message": {"role": role, "content": content}, "uuid": last, "timestamp": moment} | more

    def call(name: str, output: str, result: object) -> Iterator[dict[str, Any]]:
        yield record("assistant", [{"type": "tool_use", "id": (id := uuid4().hex), "name": name, "input": {}}])
        yield record("user", [{"type": "tool_result", "tool_use_id": id, "content": output}], toolUseResult=result)

    def turn() -> Iterator[dict[str, Any]]:
        yield record("user", next(texts))
        for _ in range(6):
            output = "\n".join(code[: chance.randrange(200)])
            yield from call("Bash", output, {"stdout": output})
        patch = [{"newStart": 1, "lines": [f"+{line}" for line in chance.sample(code, 15)]}]
        yield from call("Edit", "Done.", {"filePath": str(folder / "pay.py"), "structuredPatch": patch})
        yield record("assistant", [{"type": "text", "text": " ".join(itertools.islice(texts, 5))}])

    while True:
        yield turn()


def write_transcript(file: Path, folder: Path, megabytes: int) -> Path:
    with file.open("w") as stream:
        for turn in itertools.takewhile(lambda _: stream.tell() < megabytes * 10**6, turns(folder)):
            stream.writelines(json.dumps(record, separators=(",", ":")) + "\n" for record in turn)
    return file


def reading_a_transcript(megabytes: int) -> None:
    with laptop() as machine, tempfile.TemporaryDirectory() as folder:
        file = write_transcript(Path(folder, "long.jsonl"), machine.repository, megabytes)

        def parse() -> None:
            with file.open("rb") as lines:
                for line in lines:
                    json.loads(line)

        def read() -> None:
            assert sum(1 for _ in Transcript(file).exchanges())

        def prepare() -> None:
            assert sum(1 for _ in Capture(Repository(machine.repository), Choices(None, None, None)).of_path(file))

        floor, own, prepared = map(milliseconds, (parse, read, prepare))
        started = time.perf_counter()
        printed = machine.run(sys.executable, "-c", _PEAK, KEEPWELL, "capture", "--from", file, "--dry-run")
        whole = (time.perf_counter() - started) * 1000
    rows = [("json.loads", floor), ("The reader", own), ("keepwell capture --dry-run", whole)]
    rows.append(("The reader, redaction, hashes of edits and anchors", prepared))
    print_table([f"Reading {megabytes:,} MB", "Seconds", "÷ floor"], [(n, ms / 1000, ms / floor) for n, ms in rows])
    print(f"`keepwell capture` held {int(printed.split()[-1]) / 1000:.0f} MB at most.\n")


def ending_a_turn(megabytes: int) -> None:
    """Each hook is timed while nothing else runs, since it leaves a process behind to do the capture."""
    with laptop() as machine:
        machine.run(KEEPWELL, "setup", "--yes", "--client", "claude")
        file = write_transcript(machine.repository.parent / "long.jsonl", machine.repository, megabytes)
        floors, hooks = [], []
        for _ in range(15):
            floors.append(milliseconds(machine.peak_of, sys.executable, "-c", "pass"))
            sent = {"session_id": "long", "cwd": str(machine.repository), "transcript_path": str(file)}
            hooks.append(milliseconds(machine.hook, "Stop", sent))
            machine.await_capture()
        assert b"Change" in machine.run(KEEPWELL, "history"), "the hook captured nothing"
    floor, hook = statistics.median(floors), statistics.median(hooks)
    print_table(["Process", "Median ms", "÷ floor"], [("python -c pass", floor, 1.0), ("The hook", hook, hook / floor)])


def exchanges(count: int) -> list[Captured]:
    texts, now = invented_decisions(7), time.time()
    return [
        Captured(
            kind="exchange",
            key=uuid4().hex,
            at=now - count + n,
            prompt=next(texts),
            answer=" ".join(itertools.islice(texts, 5)),
            client="claude",
            conversation=f"talk-{n // 20}",
        )
        for n in range(count)
    ]


def storing(count: int) -> None:
    with installation() as place:
        owner, said = place.owner, exchanges(count)
        scope = owner.scope(scopes.create_scope(owner, "History")).for_writing()

        def store(batch: list[Captured]) -> None:
            capturing.store(scope, batch)
            list(capturing.embed_all(scope))

        def encode(batch: list[Captured]) -> None:
            for each in batch:
                embedding.embed(owner.runtime, stores.content_of(each))

        batches = [said[start : start + 100] for start in range(0, count, 100)]
        times = interleaved({"Encoding": encode, "Storing, with encoding": store}, batches, block=1)
    floor = times["Encoding"].median
    print_table(["100 exchanges", "Median ms", "÷ floor"], [(n, t.median, t.median / floor) for n, t in times.items()])


def beside_entries(count: int) -> None:
    """Two scopes hold the same entries, and one of them has history too. The history is not embedded."""
    with installation() as place:
        owner = place.owner
        plain, full = (owner.scope(Filler(owner, invented_decisions()).scope(name, 1_000)) for name in "AB")
        questions = [text.split("Decision: ")[1] for text in itertools.islice(invented_decisions(3), 200)]

        def found(scope: Any, question: str) -> list[str]:
            results = searching.find(scope, searching.Search(question=question, limit=10)).results
            return [each.entry.content.text for each in results]

        said, meanwhile = exchanges(count), []
        batches = (said[start : start + 100] for start in range(0, count, 100))
        writer = threading.Thread(target=lambda: [capturing.store(full.for_writing(), each) for each in batches])
        writer.start()
        while writer.is_alive():
            meanwhile.append(milliseconds(found, full, random.choice(questions)))
            time.sleep(0.2)
        assert reading.find(full, Search(question=said[-1].prompt, limit=1), excerpt_length=200).matches
        actions = {"No history": lambda q: found(plain, q), f"{count:,} records": lambda q: found(full, q)}
        times = {name: each.median for name, each in interleaved(actions, questions).items()}
        same = sum(found(plain, question) == found(full, question) for question in questions)
    times["While they are stored"] = statistics.median(meanwhile)
    print_table(
        ["Searching entries", "Median ms", "÷ none"], [(n, t, t / times["No history"]) for n, t in times.items()]
    )
    print(f"{same} of {len(questions)} questions had the same top ten.\n")


def main() -> None:
    parts = {"reading": (reading_a_transcript, 2_000), "hook": (ending_a_turn, 100)}
    parts |= {"storing": (storing, 1_000), "searching": (beside_entries, 100_000)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--size", type=int, help="megabytes of transcript, or the number of records")
    options = parser.parse_args()
    for name, (measure, size) in parts.items():
        if options.only in (None, name):
            measure(options.size or size)


if __name__ == "__main__":
    main()
