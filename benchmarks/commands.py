"""An import against the time that the model alone takes for it, and a hook against an empty Python process."""

import argparse
import itertools
import json
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from benchmarks.support.data import invented_decisions
from benchmarks.support.server import Installation, Server, installation
from benchmarks.support.timing import Times, interleaved, milliseconds, print_table

KEEPWELL = Path(sys.executable).with_name("keepwell")


def importing(store: Installation, server: Server, count: int) -> None:
    encoder = store.owner.runtime.model.encoder
    assert encoder
    texts = list(itertools.islice(invented_decisions(), count))
    encoding = sum(milliseconds(encoder.embed, "", text) for text in texts) / 1000
    client, searches = server.client(), []
    search = partial(client.tool, "query_entries", scope_id=1, question="why does billing use a queue")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "memories.json")
        file.write_text(json.dumps({"results": [{"id": f"m{n}", "memory": text} for n, text in enumerate(texts)]}))
        command, started = [KEEPWELL, "import", file], time.perf_counter()
        with subprocess.Popen(command, env=server.environment) as process:
            while process.poll() is None:
                searches.append(milliseconds(search))
                time.sleep(0.25)
        seconds = time.perf_counter() - started
        again = milliseconds(subprocess.run, command, env=server.environment, check=True) / 1000
    rows = [(f"Encode {count:,} records", encoding), ("Import them", seconds), ("Import them again", again)]
    print_table(["Measure", "Seconds", "÷ encoding"], [(name, each, each / encoding) for name, each in rows])
    print("{} searches meanwhile: median {:.0f} ms, p95 {:.0f} ms.\n".format(len(searches), *Times.of(searches)))


def hooks(server: Server) -> None:
    def run(*command: object, prompt: str) -> None:
        sent = json.dumps({"prompt": prompt}).encode()
        done = subprocess.run(list(map(str, command)), input=sent, env=server.environment, capture_output=True)
        assert done.stdout or command[-1] == "pass", "the hook said nothing"

    commands = {
        "python -c pass": [sys.executable, "-c", "pass"],
        "keepwell hook prompt": [KEEPWELL, "hook", "prompt"],
        "keepwell hook session-start": [KEEPWELL, "hook", "session-start"],
    }
    actions = {name: lambda prompt, words=words: run(*words, prompt=prompt) for name, words in commands.items()}
    times = interleaved(actions, ["Why did billing move to a queue?"] * 60, block=5)
    floor = times["python -c pass"].median
    print_table(
        ["Process", "Median ms", "p95 ms", "÷ floor"], [(name, *t, t.median / floor) for name, t in times.items()]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=10_000)
    options = parser.parse_args()
    with installation() as store, store.serving() as server:
        importing(store, server, options.records)
        hooks(server)


if __name__ == "__main__":
    main()
