"""One laptop with its server, its repository and its conversations, all filled with real text."""

import ast
import itertools
import json
import random
import re
import subprocess
import sysconfig
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache, cached_property
from pathlib import Path
from uuid import uuid4

import httpx2

from benchmarks.support.filling import Filler
from benchmarks.support.laptop import Laptop, laptop
from benchmarks.support.server import Server, installation
from keepwell.access import OwnerScope
from keepwell.domain.entries import Content
from keepwell.domain.links import Edge
from keepwell.operations.entries import attachments, saving, trash
from keepwell.operations.identity import credentials, sessions
from keepwell.operations.retrieval import searching
from keepwell.operations.transfer import snapshots
from keepwell.operations.webhooks import watches
from keepwell.storage.entries import archive_rows, link_rows
from tests.support.sample_calls import Stock, said

SCOPE = "Shop"
FILES = 200


def _docstrings() -> Iterator[str]:
    for file in sorted(Path(sysconfig.get_path("stdlib")).rglob("*.py")):
        if not {"test", "tests", "site-packages"} & set(file.parts):
            nodes = ast.walk(ast.parse(file.read_bytes()))
            found = (ast.get_docstring(each) for each in nodes if isinstance(each, ast.FunctionDef | ast.ClassDef))
            yield from (text for text in found if text and len(text) > 60)


@cache
def texts(count: int) -> list[str]:
    """Return the docstrings of Python's library, which every machine has. Once they run out, two make one text."""
    found = list(dict.fromkeys(itertools.islice(_docstrings(), count)))
    chance = random.Random(0)
    return found + ["\n\n".join(chance.sample(found, 2)) for _ in range(count - len(found))]


@dataclass
class Store:
    size: int
    machine: Laptop
    server: Server
    scope: OwnerScope
    http: httpx2.Client  # with a key
    browser: httpx2.Client  # with a sign-in
    snapshot_id: str

    @cached_property
    def standing(self) -> Stock:
        """The things that calls which only read can share, so that the small store stays small."""
        return self.stock()

    @cached_property
    def event_id(self) -> str:
        sent = {"messages": [{"role": "user", "content": "I keep the ledger."}], "user_id": "ana"}
        return self.http.post("/v3/memories/add/", json=sent).raise_for_status().json()["event_id"]

    def stock(self) -> Stock:
        """Add one thing of each kind, for a call that may use it up."""

        def save(text: str) -> int:
            content = Content(text=f"# {text} {uuid4().hex}", event_date=self.scope.caller.today, tags=("ledger",))
            return saving.save(self.scope, saving.Draft(content)).id

        *entries, trashed = (searching.get_entry(self.scope, save(text)) for text in ("Ledger", "Ledger too", "Gone"))
        trash.delete_entry(self.scope, trashed.id)
        with self.scope.transaction() as tx:
            link_rows.insert(tx, Edge(entries[1].id, entries[0].id, "refines"))
        attachment = attachments.attach(self.scope, entries[0].id, "ledger.txt", b"Ledger")
        kept = self.snapshot_id, self.watch_id()
        return Stock(self.scope.id, entries, attachment, *kept, trashed.id, *said(self.scope, "ordinary"))

    def watch_id(self) -> str:
        standing = watches.list_watches(self.scope)
        return (standing[0] if standing else watches.create_watch(self.scope, "Ledger")).uid


def commit_all(repository: Path, messages: list[str]) -> None:
    """Make a commit for each message. Each adds a line to one file, after a first that makes all the files."""
    lines = {f"src/part{n}.py": [f"first_{n} = {n}\n"] for n in range(FILES)}
    stream, start = [], int(time.time()) - 600 * len(messages)
    for n, message in enumerate(messages):
        lines[path := f"src/part{n % FILES}.py"].append(f"value_{n} = compute({n})\n")
        stream += [f"commit refs/heads/main\ncommitter A <a@example.com> {start + 600 * n} +0000\n", _data(message)]
        stream += [f"M 644 inline {each}\n{_data(''.join(lines[each]))}" for each in ([path] if n else lines)]
    subprocess.run(
        ["git", "fast-import", "--quiet", "--force"], input="".join(stream).encode(), cwd=repository, check=True
    )
    subprocess.run(["git", "reset", "--quiet", "--hard", "main"], cwd=repository, check=True)


def _data(text: str) -> str:
    return f"data {len(text.encode())}\n{text}\n"


def converse(machine: Laptop, words: Iterator[str]) -> None:
    """Write one conversation of seven turns, as Claude Code does. Most of a real one is the output of tools."""
    name, records, last = str(uuid4()), [], None
    code = Path(json.__file__).read_text()

    def add(role: str, content: object) -> None:
        nonlocal last
        about = {"parentUuid": last, "uuid": (last := str(uuid4())), "sessionId": name, "cwd": str(machine.repository)}
        moment = datetime.now(UTC).isoformat()
        records.append(about | {"type": role, "message": {"role": role, "content": content}, "timestamp": moment})

    for _ in range(7):
        add("user", next(words))
        for _ in range(6):
            add("assistant", [{"type": "tool_use", "id": (id := uuid4().hex), "name": "Bash", "input": {}}])
            add("user", [{"type": "tool_result", "tool_use_id": id, "content": code[:4000]}])
        add("assistant", [{"type": "text", "text": "\n\n".join(itertools.islice(words, 3))}])
    folder = machine.home / ".claude/projects" / re.sub(r"\W|_", "-", str(machine.repository))
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.jsonl").write_text("".join(json.dumps(each) + "\n" for each in records))


@contextmanager
def store(size: int, largest: int, database_url: str | None) -> Iterator[Store]:
    """Hold `size` entries and half as many links. One commit for 5 entries and one conversation for 100 await setup."""
    words, chance = texts(largest), random.Random(0)
    with laptop() as machine, installation(database_url, machine.home / "data") as place:
        owner = place.owner
        machine.environment |= {"KEEPWELL_DATA_DIR": str(machine.home / "data")}
        commit_all(machine.repository, chance.sample(words, max(size // 5, 1)))
        for _ in range(max(size // 100, 1)):
            converse(machine, iter(chance.choices(words, k=28)))
        scope = owner.scope(Filler(owner, iter(words), real=min(size, 2_000)).scope(SCOPE, size)).as_owner()
        ids = next(archive_rows.id_batches(scope.db, size))
        with scope.transaction() as tx:
            for at in range(1, size, 2):
                link_rows.insert(tx, Edge(ids[at], ids[chance.randrange(at)], "relates_to"))
        snapshot = snapshots.take_snapshot(scope, "Full").snapshot
        key = credentials.create_key(owner, "Benchmark", credentials.Grant(write=True, default_scope_id=scope.id))
        cookies = {"auth_token": sessions.sign_in_browser(owner.runtime, owner.user, "Benchmark")}
        headers = {"Authorization": f"Bearer {key}", "Accept": "application/json, text/event-stream"}
        with (
            place.serving() as server,
            httpx2.Client(base_url=server.url, headers=headers, timeout=900) as http,
            httpx2.Client(base_url=server.url, cookies=cookies, timeout=900) as browser,
        ):
            yield Store(size, machine, server, scope, http, browser, snapshot.uid)
