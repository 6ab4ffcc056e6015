"""Commands, hooks and `keepwell mcp` as whole processes, against an empty Python process."""

import argparse
import itertools
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub.constants import HF_HOME

from benchmarks import peers
from benchmarks.support.data import invented_decisions
from benchmarks.support.timing import interleaved, milliseconds, print_table

KEEPWELL = str(Path(sys.executable).with_name("keepwell"))
QUESTION = "Why did billing move to a queue?"
CLIENT = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "startup", "version": "1"}}


class Laptop:
    """An empty home folder and a repository. The model is already on the disk."""

    def __init__(self, home: Path) -> None:
        self.repository = home / "shop"
        self.repository.mkdir()
        self.options = {"cwd": self.repository, "env": {"PATH": os.defpath, "HOME": str(home), "HF_HOME": HF_HOME}}
        self.run("git", "init")
        self.run("git", "-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "--allow-empty", "-m", "Start")

    def run(self, *command: str | Path, sent: str = "") -> bytes:
        return subprocess.run(command, input=sent.encode(), capture_output=True, check=True, **self.options).stdout

    def hook(self, event: str, conversation: int) -> None:
        """Run the very line that `keepwell setup` wrote, in a shell, as an assistant does."""
        hooks = json.loads((self.repository.parent / ".claude/settings.json").read_text())["hooks"]
        sent = json.dumps({"session_id": f"{event}-{conversation}", "cwd": str(self.repository), "prompt": QUESTION})
        assert self.run("sh", "-c", hooks[event][0]["hooks"][0]["command"], sent=sent), "the hook said nothing"

    def end_turn(self, transcript: Path) -> None:
        hooks = json.loads((self.repository.parent / ".claude/settings.json").read_text())["hooks"]
        sent = json.dumps({"session_id": "long", "cwd": str(self.repository), "transcript_path": str(transcript)})
        self.run("sh", "-c", hooks["Stop"][0]["hooks"][0]["command"], sent=sent)

    def await_capture(self) -> None:
        """Wait for the process that a hook leaves behind, which would slow down whatever is timed next."""
        time.sleep(0.5)
        self.run("flock", ".git/keepwell-capture.lock", "true")
        time.sleep(0.2)

    def initialize(self) -> tuple[float, float]:
        """Return how many milliseconds `keepwell mcp` took to answer, and its peak megabytes after 50 searches."""
        started = time.perf_counter()
        with subprocess.Popen([KEEPWELL, "mcp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, **self.options) as mcp:

            def ask(method: str, params: object) -> None:
                mcp.stdin.write(
                    json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode() + b"\n"
                )
                mcp.stdin.flush()
                assert not json.loads(mcp.stdout.readline())["result"].get("isError")

            ask("initialize", CLIENT)
            waited = (time.perf_counter() - started) * 1000
            for _ in range(50):
                ask("tools/call", {"name": "query_entries", "arguments": {"question": QUESTION}})
            return waited, int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{mcp.pid}/status").read_text())[1]) / 1000


@contextmanager
def laptop() -> Iterator[Laptop]:
    with tempfile.TemporaryDirectory() as home:
        machine = Laptop(Path(home))
        try:
            yield machine
        finally:
            machine.run(KEEPWELL, "stop")


def with_the_server_up(entries: int) -> None:
    texts = invented_decisions()
    with laptop() as machine:
        machine.run(KEEPWELL, "setup", "--yes", "--client", "claude")
        memories = [{"id": f"m{n}", "memory": text} for n, text in enumerate(itertools.islice(texts, entries))]
        memories.append({"id": "asked", "memory": "Billing moved to a queue, since the bank's API is slow."})
        (file := machine.repository.parent / "memories.json").write_text(json.dumps({"results": memories}))
        machine.run(KEEPWELL, "import", file)
        relays: list[tuple[float, float]] = []
        starts: list[float] = []

        def start_conversation(n: int) -> None:
            starts.append(milliseconds(machine.hook, "SessionStart", n))
            machine.await_capture()

        actions = {
            "python -c pass": lambda _: machine.run(sys.executable, "-c", "pass"),
            "keepwell search": lambda _: machine.run(KEEPWELL, "search", QUESTION),
            "keepwell add": lambda _: machine.run(KEEPWELL, "add", next(texts)),
            "The prompt hook": lambda n: machine.hook("UserPromptSubmit", n),
            "The session-start hook": start_conversation,
            "keepwell mcp": lambda _: relays.append(machine.initialize()),
        }
        times = {name: each.median for name, each in interleaved(actions, range(40), block=5).items()}
    times["The session-start hook"] = statistics.median(starts)
    times["keepwell mcp"] = statistics.median(waited for waited, _ in relays)
    print_table(
        ["Process", "Median ms", "÷ floor"], [(name, ms, ms / times["python -c pass"]) for name, ms in times.items()]
    )
    print(f"`keepwell mcp` is timed up to `initialize`. It held {max(mb for _, mb in relays):.0f} MB at most.\n")


def from_nothing(mms: Path) -> None:
    """Time the first search on an empty store, with no process running."""

    def keepwell() -> float:
        with laptop() as machine:
            return milliseconds(machine.run, KEEPWELL, "search", QUESTION)

    def peer() -> float:
        with tempfile.TemporaryDirectory() as home:
            peers.prepare(folder := Path(home), [])
            (model := folder / ".cache/mcp_memory/onnx_models/all-MiniLM-L6-v2").mkdir(parents=True)
            (model / "onnx").symlink_to(folder / "model")
            started = time.perf_counter()
            with peers.mms_server(mms, folder, []) as search:
                search(QUESTION)
                return (time.perf_counter() - started) * 1000

    own, theirs = map(statistics.median, zip(*((keepwell(), peer()) for _ in range(7)), strict=True))
    print_table(
        ["First search", "Median ms", "÷ Keepwell"],
        [("Keepwell", own, 1.0), ("mcp-memory-service", theirs, theirs / own)],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entries", type=int, default=1_000)
    parser.add_argument("--mms", type=Path, metavar="PYTHON", help="with mcp-memory-service[sqlite], to compare")
    options = parser.parse_args()
    with_the_server_up(options.entries)
    if options.mms:
        from_nothing(options.mms.absolute())


if __name__ == "__main__":
    main()
