"""An import against the time that the model alone takes for it."""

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
from benchmarks.support.timing import Times, milliseconds, print_table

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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=10_000)
    options = parser.parse_args()
    with installation() as store, store.serving() as server:
        importing(store, server, options.records)


if __name__ == "__main__":
    main()
