"""The peak memory of exports, imports and backups, at one size and at ten times that size.

Each figure is the most that a whole process held. Every case gets a fresh server, without the embedding model, which
would add the same amount at both sizes. That server has not loaded the scope's search index, which does grow with it.
"""

import argparse
import base64
import json
import random
import re
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx2

from benchmarks.everything.store import texts
from benchmarks.support.filling import Filler
from benchmarks.support.laptop import KEEPWELL, Laptop, laptop
from benchmarks.support.server import Installation, installation
from benchmarks.support.timing import print_table
from keepwell.access import OwnerScope
from keepwell.domain.links import Edge
from keepwell.operations.core import events
from keepwell.operations.identity import credentials, scopes, sessions
from keepwell.operations.retrieval.searching import WARMED_SCOPES
from keepwell.operations.transfer import brains, exporting, snapshots
from keepwell.spools import batched
from keepwell.storage.entries import archive_rows, entry_rows, link_rows

NO_MODEL = {"KEEPWELL_EMBEDDING_MODEL": "none"}


@dataclass
class Bench:
    """One case's server, with the full scope and an empty one."""

    machine: Laptop
    http: httpx2.Client
    browser: httpx2.Client
    full: int
    empty: int

    def file(self, name: str) -> Path:
        return self.machine.home / name

    def command(self, *arguments: str | Path | int) -> float:
        return self.machine.peak_of(KEEPWELL, *map(str, arguments))

    def download(self, path: str) -> None:
        self.http.get(path).raise_for_status()

    def upload(self, name: str, method: str) -> None:
        given, data = {"scope": self.empty, "name": name}, self.file(name).read_bytes()
        put = {"params": given | {"list_changes": False}, "content": data}
        post = {"json": given | {"content": base64.b64encode(data).decode()}}
        answer = self.http.request(method, "/api/keepwell/import/file", **(put if method == "PUT" else post))
        assert json.loads(answer.text.splitlines()[-1])["report"]["added"], answer.text[-300:]

    def submit(self, name: str) -> None:
        files = {"files": (name, self.file(name).read_bytes())}
        assert "Imported." in self.browser.post(f"/scopes/{self.empty}/import", files=files).text


# A case returns the peak of its command, if it has one.
CASES: dict[str, Callable[[Bench], float | None]] = {
    "keepwell export, archive": lambda on: on.command("export", on.file("new.zip"), "--scope", on.full),
    "keepwell export, Markdown": lambda on: on.command("export", on.file("notes"), "--scope", on.full),
    "GET /api/export, MemoryVault's JSON": lambda on: on.download("/api/export"),
    "GET /parts, as for a move": lambda on: on.download("/api/keepwell/parts"),
    "keepwell import, archive": lambda on: on.command("import", on.file("all.zip"), "--scope", on.empty),
    "keepwell import, archive again": lambda on: on.command("import", on.file("all.zip"), "--scope", on.full),
    "PUT /import/file, archive": lambda on: on.upload("all.zip", "PUT"),
    "POST /import/file, archive in Base64": lambda on: on.upload("all.zip", "POST"),
    "The Data page, archive": lambda on: on.submit("all.zip"),
    "keepwell import, Markdown": lambda on: on.command("import", on.file("own"), "--scope", on.empty),
    "keepwell import, MemoryVault's JSON": lambda on: on.command("import", on.file("all.json"), "--scope", on.empty),
}
WITHOUT_SERVER = ("keepwell admin backup", "keepwell admin restore")


def fill(place: Installation, words: list[str], home: Path) -> OwnerScope:
    """Store the entries with an event each, half as many links and a snapshot, and write the files to import."""
    owner, chance = place.owner, random.Random(0)
    scope = owner.scope(Filler(owner, iter(words), real=20).scope("Full", len(words))).as_owner()
    ids = next(archive_rows.id_batches(scope.db, len(words)))
    with scope.transaction() as tx:
        for some in batched(ids, 1_000):
            events.record_all(
                tx, (events.entry_created(e.uid, e.content) for e in entry_rows.by_ids(tx, some).values())
            )
        for at in range(1, len(ids), 2):
            link_rows.insert(tx, Edge(ids[at], ids[chance.randrange(at)], "relates_to"))
    snapshots.take_snapshot(scope, "Full")
    (home / "all.zip").write_bytes(b"".join(exporting.as_archive(scope)))
    (home / "all.json").write_bytes(b"".join(brains.export_brain(scope)))
    (home / "own").mkdir()
    for number, text in enumerate(words):
        (home / "own" / f"{number}.md").write_text(text)
    return scope


@contextmanager
def served(machine: Laptop, place: Installation, full: int) -> Iterator[tuple[Bench, Callable[[], float]]]:
    owner = place.owner
    for _ in range(WARMED_SCOPES):  # A server begins by loading the indexes of the scopes that changed last.
        Filler(owner, iter(["Small"])).scope(f"Small {time.time_ns()}", 1)
    empty = scopes.create_scope(owner, f"Empty {time.time_ns()}")
    key = credentials.create_key(owner, "Benchmark", credentials.Grant(write=True, default_scope_id=full))
    cookies = {"auth_token": sessions.sign_in_browser(owner.runtime, owner.user, "Benchmark")}
    with (
        place.serving(**NO_MODEL) as server,
        httpx2.Client(base_url=server.url, headers={"Authorization": f"Bearer {key}"}, timeout=900) as http,
        httpx2.Client(base_url=server.url, cookies=cookies, timeout=900) as browser,
    ):
        machine.environment |= {"KEEPWELL_URL": server.url, "KEEPWELL_KEY": key}
        yield Bench(machine, http, browser, full, empty), server.peak_megabytes


def measure(words: list[str], only: str) -> Iterator[tuple[tuple[str, str], float]]:
    """Yield the megabytes of each case's processes."""
    with laptop() as machine, installation(None, machine.home / "data") as place:
        full, backup = fill(place, words, machine.home).id, machine.home / "backup.db"
        if any(re.search(only, name) for name in WITHOUT_SERVER):
            for name, folder in zip(WITHOUT_SERVER, ("data", "restored"), strict=True):
                machine.environment |= NO_MODEL | {"KEEPWELL_DATA_DIR": str(machine.home / folder)}
                yield (name, "command"), machine.peak_of(KEEPWELL, *name.split()[1:], backup)
            shutil.rmtree(machine.home / "restored")
        for name, case in CASES.items():
            if re.search(only, name):
                with served(machine, place, full) as (bench, server_peak):
                    if command := case(bench):
                        yield (name, "command"), command
                    yield (name, "server"), server_peak()
        with served(machine, place, full) as (_, server_peak):
            yield ("Nothing, for comparison", "server"), server_peak()
        machine.environment = {name: value for name, value in machine.environment.items() if "KEEPWELL" not in name}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entries", type=int, default=3_000, help="the smaller size")
    parser.add_argument("--only", default="", metavar="REGEX", help="measure only the cases whose names match")
    options = parser.parse_args()
    sizes = options.entries, 10 * options.entries
    # Both sizes draw from the same texts, so that the larger has ten times the bytes too.
    words = random.Random(0).sample(texts(sizes[1]), sizes[1])
    small, large = (dict(measure(words[:size], options.only)) for size in sizes)
    rows = [(*case, round(small[case]), round(large[case]), large[case] / small[case]) for case in small]
    print_table(["Case", "Process", *(f"{size:,} entries, MB" for size in sizes), "Ratio"], rows)


if __name__ == "__main__":
    main()
