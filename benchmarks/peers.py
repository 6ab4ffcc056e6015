"""Keepwell beside mem0 and mcp-memory-service: the same entries, questions and model file, in one run.

Each peer runs from its own environment, in hybrid mode, as a library behind a pipe: a line of JSON asks it to save or
to search, and a line of JSON lists the texts found. That spares it the cost of a protocol, which Keepwell pays.
"""

import argparse
import itertools
import json
import os
import re
import statistics
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import huggingface_hub as hub

from benchmarks.quality import marks
from benchmarks.support.data import Turn, invented_decisions, locomo
from benchmarks.support.server import installation
from benchmarks.support.timing import interleaved, print_table
from keepwell.search.languages import language_of
from keepwell.search.model import DEFAULT_MODEL, DEFAULT_REVISION, WEIGHTS

Search = Callable[[str], list[str]]

_OFFLINE = {"HF_HUB_OFFLINE": "1", "MEM0_TELEMETRY": "False", "MCP_MEMORY_ONNX_ALLOW_DOWNLOAD": "0"}
_BEST_MODE = {"MCP_MEMORY_USE_ONNX": "1", "MCP_HYBRID_FUSION_METHOD": "rrf", "MCP_QUALITY_SYSTEM_ENABLED": "false"}


def prepare(folder: Path, turns: Sequence[Turn]) -> None:
    """Lay out Keepwell's own model file, and its stop words, where a peer looks for them."""
    model = Path(hub.snapshot_download(DEFAULT_MODEL, revision=DEFAULT_REVISION, allow_patterns=["*.json", WEIGHTS[0]]))
    for name in ("model", "stop-words"):
        (folder / name).mkdir(parents=True)
    for file in model.glob("*.json"):
        (folder / "model" / file.name).symlink_to(file)
    (folder / "model/model.onnx").symlink_to(model / WEIGHTS[0])
    words = {word for turn in turns for word in re.findall("[a-z]+", turn.text.lower())}
    stop_words = (word for word in words if not language_of("en").stems(word, word))
    (folder / "stop-words/english.txt").write_text("\n".join(stop_words))


@contextmanager
def peer(python: Path, name: str, folder: Path, turns: Sequence[Turn]) -> Iterator[Search]:
    filled = folder.exists()
    if not filled:
        prepare(folder, turns)
    script = Path(__file__).parent / f"support/peers/ask_{name.replace('-', '_')}.py"
    variables = {"PATH": os.defpath, "HOME": str(folder), **_OFFLINE, **_BEST_MODE}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": (folder / "log").open("a")}
    with subprocess.Popen([python, script, folder], env=variables, text=True, **pipes) as process:

        def ask(**request: object) -> list[str]:
            print(json.dumps(request, default=str), file=process.stdin, flush=True)
            return list(json.loads(process.stdout.readline()))

        ask(save=[] if filled else [(turn.text, turn.day) for turn in turns])
        yield lambda question: ask(question=question)


@contextmanager
def keepwell(folder: Path, turns: Sequence[Turn]) -> Iterator[Search]:
    filled = folder.exists()
    with installation(folder=folder) as store, store.serving() as server:
        if not filled:
            server.client().save(1, [{"entry_text": turn.text, "event_date": str(turn.day)} for turn in turns])
        client = server.client()

        def search(question: str) -> list[str]:
            found = json.loads(client.tool("query_entries", scope_id=1, question=question, limit=10))
            return [entry["entry_text"] for entry in found["entries"]]

        yield search


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("locomo", type=Path, help="its first conversation is padded with invented entries")
    parser.add_argument("--mem0", type=Path, required=True, metavar="PYTHON", help="with mem0ai and fastembed")
    parser.add_argument("--mms", type=Path, required=True, metavar="PYTHON", help="with mcp-memory-service[sqlite]")
    parser.add_argument("--entries", type=int, default=500)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the stores here, to fill them only once")
    options = parser.parse_args()
    _, turns, questions = locomo(options.locomo)[0]
    padding = (Turn("", text, turns[0].day) for text in invented_decisions())
    turns = [*itertools.islice(padding, max(options.entries - len(turns), 0)), *turns]
    turn_of, evidence = {turn.text: turn.id for turn in turns}, dict(questions)

    with ExitStack() as stack:
        folder = options.keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        searches = {
            name: stack.enter_context(peer(python, name, folder.absolute() / name, turns))
            for name, python in (("mem0", options.mem0), ("mcp-memory-service", options.mms))
        } | {"Keepwell": stack.enter_context(keepwell(folder / "keepwell", turns))}
        scored: dict[str, list[tuple[float, ...]]] = {name: [] for name in searches}
        found: dict[tuple[str, str], list[str]] = {}
        interleaved(searches, [turn.text for turn in turns[-10:]])
        # Each question is asked once, since a peer may keep its vector.
        recording = {
            name: lambda text, name=name: found.setdefault((name, text), searches[name](text)) for name in searches
        }
        times = interleaved(recording, list(evidence), block=10)
    for (name, question), texts in found.items():
        scored[name].append(marks([turn_of[text] for text in texts], evidence[question]))

    print(f"{len(turns):,} entries, {len(evidence)} questions.\n")
    rows = [
        (name, *each, each.median / times["Keepwell"].median, *map(statistics.mean, zip(*scored[name], strict=True)))
        for name, each in times.items()
    ]
    print_table(["Server", "Median ms", "p95 ms", "÷ Keepwell", "Recall@5", "Recall@10", "MRR@10"], rows)


if __name__ == "__main__":
    main()
