"""Stores that releases filled by importing, and the files that they imported. The stored fixtures never change.

Each was made with: python -m tests.imports.released_store VERSION PATH_OF_A_CHECKOUT_OF_IT
"""

import gzip
import json
import os
import sys
import tempfile
from pathlib import Path
from unittest import mock

from tests.formats.support import zipped
from tests.imports.support import graph, record, write
from tests.support.checkout import Checkout
from tests.support.clients import http_client
from tests.support.servers import Installation
from tests.support.visitors import PASSWORD

FIXTURES = {
    version: Path(__file__).parents[1] / "fixtures" / f"imported-by-{version}" / "backup.db.gz"
    for version in ("0.1", "0.2")
}
WAYS = ("repository", "folder", "upload", "zip")
LONG = "".join(f"\n\n## Part {n}\n\n" + f"Sentence {n} of the plan. " * 150 for n in range(2))
# Today's readers give most of these another title, date, text, tag or link than 0.1 did.
FILES = {
    "README.md": "Bread, baked daily.",
    "CLAUDE.md": "Run the tests.",
    "adr/0001-gas.md": record(1, "Bakery choice: Gas", f"Gas.{LONG}"),
    "adr/0002-wood.md": record(2, "Bakery choice: Wood", "Wood.", "Supersedes [1](0001-gas.md)", "2025-02-01"),
    "adr/0003-peat.md": "# 3. Bakery choice: Peat\n\n## Status\n\nDeprecated\n\n## Decision\n\nPeat.\n",
    "log/2024-02-01.use-a-queue.md": "# Use a queue\n\n_3 de abril de 2024_\n\nOrders wait in a queue.\n",
    "notes/Office move 1a2b3c4d5e6f47a8b9c0d1e2f3a4b5c6.md": (
        "# Office move\n\nCreated: March 4, 2024 9:12 AM\nTags: Facilities, Budget\n\nWe move in May.\n"
    ),
    "notes/Batch.md": "Write %%f for the loop variable.\n\nMore.\n\nA literal percent is %% in printf.\n",
    "notes/Reunión de diseño.md": "---\npriority: 2\n---\nThe sign is #ff0000. See [[会议记录]] and [[Kit/Timer]].",
    "notes/会议记录.md": "周一开会。 #हिन्दी",
    "pages/Kit___Timer.md": "tags:: kit\n\n- It rings\n  collapsed:: true\n",
    "memory.jsonl": graph(Oven=["Is hot"], Van=["Is red"]),
    "mem0.json": json.dumps([{"id": "a", "memory": "Likes rye", "user_id": "ana", "metadata": {"Visits": 3}}]),
    "export/queue-1.md": (
        "---\nkeepwell_id: 5f0c\ntitle: Queue\ndate: 2025-01-01\nauthor: Ana\ntype: fact\n---\n\n# Queue\n\nRabbitMQ\n"
    ),
}


def on_disk(base, way):
    if way == "repository":
        checkout = Checkout(base / "bakery")
        checkout.git("remote", "add", "origin", "git@git.example.com:bread/bakery.git")
        checkout.commit("Begin", FILES)
        with mock.patch.dict(os.environ, GIT_COMMITTER_DATE=(moment := "2023-05-06T12:00:00Z")):  # for a fixed hash
            checkout.git("commit", "--amend", "--no-edit", "--date", moment)
    return write(base / "bakery", FILES)


def uploaded(way):
    files = {f"bakery/{path}": text.encode() for path, text in FILES.items()}
    return files if way == "upload" else {"bakery.zip": zipped(files, utf8_flag=False)}


def store(version, release):
    with tempfile.TemporaryDirectory() as scratch:
        old = Installation(Path(scratch, "data"), PYTHONPATH=f"{release}/src", KEEPWELL_EMBEDDING_MODEL="none")
        with old.serving() as server, http_client(server.url) as http:
            link = old.admin("add-user", "ana@example.com")
            http.post(link[link.index("/", 8) :], data={"password": PASSWORD})
            ids = {way: old.admin("add-scope", "ana@example.com", way) for way in WAYS}
            key = old.admin("add-key", "ana@example.com", "--write")
            for way in ("repository", "folder"):
                folder = on_disk(Path(scratch, way), way)
                old.run("import", folder, "--scope", way, KEEPWELL_URL=server.url, KEEPWELL_KEY=key).check_returncode()
            for way in ("upload", "zip"):
                files = [("files", file) for file in uploaded(way).items()]
                http.post(f"/scopes/{ids[way]}/import", files=files).raise_for_status()
        old.admin("backup", backup := Path(scratch, "backup"))
        FIXTURES[version].write_bytes(gzip.compress(backup.read_bytes()))


if __name__ == "__main__":
    store(*sys.argv[1:])
