"""The first search with no process running, beside that of mcp-memory-service."""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

from benchmarks import peers
from benchmarks.support.laptop import KEEPWELL, laptop
from benchmarks.support.timing import milliseconds, print_table

QUESTION = "Why did billing move to a queue?"


def of_keepwell() -> float:
    with laptop() as machine:
        return milliseconds(machine.run, KEEPWELL, "search", QUESTION)


def of_peer(python: Path) -> float:
    with tempfile.TemporaryDirectory() as home:
        peers.prepare(folder := Path(home), [])
        (model := folder / ".cache/mcp_memory/onnx_models/all-MiniLM-L6-v2").mkdir(parents=True)
        (model / "onnx").symlink_to(folder / "model")
        started = time.perf_counter()
        with peers.mms_server(python, folder, []) as search:
            search(QUESTION)
            return (time.perf_counter() - started) * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mms", type=Path, metavar="PYTHON", help="with mcp-memory-service[sqlite], to compare")
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    servers = {"Keepwell": of_keepwell}
    if options.mms:
        servers["mcp-memory-service"] = lambda: of_peer(options.mms.absolute())
    rounds = [[search() for search in servers.values()] for _ in range(options.rounds)]
    medians = list(map(statistics.median, zip(*rounds, strict=True)))
    rows = [(name, ms, ms / medians[0]) for name, ms in zip(servers, medians, strict=True)]
    print_table(["First search", "Median ms", "÷ Keepwell"], rows)


if __name__ == "__main__":
    main()
