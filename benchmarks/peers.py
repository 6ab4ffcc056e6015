"""Keepwell beside mem0 and mcp-memory-service: the same entries, questions and model file, in one run.

Each peer runs from its own environment, in hybrid mode, as a library behind a pipe: a line of JSON asks it to save or
to search, and a line of JSON lists the texts found. That spares it the cost of a protocol, which Keepwell pays.
mcp-memory-service is also asked as assistants ask it, through its own MCP server on the same store.
"""

import argparse
import hashlib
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
from typing import Any

import huggingface_hub as hub

from benchmarks.quality import marks
from benchmarks.support.data import Turn, invented_decisions, locomo
from benchmarks.support.server import installation
from benchmarks.support.timing import interleaved, print_table
from keepwell.search.lexical.languages import language_of
from keepwell.search.semantic.model import DEFAULT_MODEL, DEFAULT_REVISION
from keepwell.search.semantic.model_files import WEIGHTS

Search = Callable[[str], list[str]]

_OFFLINE = {"HF_HUB_OFFLINE": "1", "MEM0_TELEMETRY": "False", "MCP_MEMORY_ONNX_ALLOW_DOWNLOAD": "0"}
_QUIET = {"MCP_MDNS_ENABLED": "false", "MCP_BACKUP_ENABLED": "false", "ORT_DISABLE_TELEMETRY": "1", "DO_NOT_TRACK": "1"}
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
def piped(command: Sequence[Path | str], folder: Path, **variables: str) -> Iterator[Callable[..., Any]]:
    """A peer's process, as a function that sends it a line of JSON and reads the line that answers."""
    variables |= {"PATH": os.defpath, "HOME": str(folder), **_OFFLINE, **_QUIET, **_BEST_MODE}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": (folder / "log").open("a")}
    with subprocess.Popen(command, env=variables, cwd=folder, text=True, **pipes) as process:

        def send(*, answered: bool = True, **message: object) -> Any:
            print(json.dumps(message, default=str), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline()) if answered else None

        yield send


@contextmanager
def library(python: Path, name: str, folder: Path, turns: Sequence[Turn]) -> Iterator[Search]:
    filled = folder.exists()
    if not filled:
        prepare(folder, turns)
    script = Path(__file__).parent / f"support/peers/ask_{name.replace('-', '_')}.py"
    with piped([python, script, folder], folder) as send:
        send(save=[] if filled else [(turn.text, turn.day) for turn in turns])
        yield lambda question: send(question=question)


@contextmanager
def mms_server(python: Path, folder: Path, turns: Sequence[Turn]) -> Iterator[Search]:
    """On the store that its library has filled."""
    text_of = {hashlib.sha256(turn.text.encode()).hexdigest(): turn.text for turn in turns}
    store = {"MCP_MEMORY_STORAGE_BACKEND": "sqlite_vec", "MCP_MEMORY_SQLITE_PATH": str(folder / "memories.db")}
    with piped([python.with_name("memory"), "server"], folder, **store) as send:
        client = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "peers", "version": "1"}}
        send(jsonrpc="2.0", id=0, method="initialize", params=client)
        send(jsonrpc="2.0", method="notifications/initialized", answered=False)
        ids = itertools.count(1)

        def search(question: str) -> list[str]:
            call = {"name": "memory_search", "arguments": {"query": question, "limit": 10, "mode": "hybrid"}}
            answer = send(jsonrpc="2.0", id=next(ids), method="tools/call", params=call)["result"]
            return [text_of[hash] for hash in re.findall(r"Hash: (\w{64})", answer["content"][0]["text"])]

        yield search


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
    parser.add_argument("--mem0", type=Path, metavar="PYTHON", help="with mem0ai and fastembed")
    parser.add_argument("--mms", type=Path, metavar="PYTHON", help="with mcp-memory-service[sqlite]")
    parser.add_argument("--entries", type=int, default=500)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the stores here, to fill them only once")
    options = parser.parse_args()
    _, turns, questions = locomo(options.locomo)[0]
    padding = (Turn("", text, turns[0].day) for text in invented_decisions())
    turns = [*itertools.islice(padding, max(options.entries - len(turns), 0)), *turns]
    turn_of, evidence = {turn.text: turn.id for turn in turns}, dict(questions)

    with ExitStack() as stack:
        folder = (options.keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))).absolute()
        servers = {"Keepwell": keepwell(folder / "keepwell", turns)}
        if options.mem0:
            servers["mem0, as a library"] = library(options.mem0.absolute(), "mem0", folder / "mem0", turns)
        if mms := options.mms and options.mms.absolute():
            servers["mcp-memory-service, as a library"] = library(mms, "mcp-memory-service", folder / "mms", turns)
            servers["mcp-memory-service, over MCP's stdio"] = mms_server(mms, folder / "mms", turns)
        searches = {name: stack.enter_context(server) for name, server in servers.items()}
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
