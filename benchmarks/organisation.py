"""What many people, groups and audit rows cost, and the memory of a move: python -m benchmarks.organisation"""

import argparse
import http.client
import os
import random
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks.history import exchanges
from benchmarks.support.data import invented_decisions
from benchmarks.support.filling import Filler
from benchmarks.support.server import Installation, installation
from benchmarks.support.timing import interleaved, print_table
from keepwell import access
from keepwell.domain.identity.audit import ACTIONS
from keepwell.domain.links import Edge
from keepwell.operations.history import capturing
from keepwell.operations.identity import accounts, groups, scopes, sessions
from keepwell.storage.entries import archive_rows, link_rows
from keepwell.storage.tables import audit_log

QUESTION = "why did billing move"
# A process inherits its parent's peak, so the command reports the peak of its own address space. Linux only.
MEASURED = """
import atexit, re, runpy
atexit.register(lambda: print(re.findall(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[0]))
runpy.run_module("keepwell", run_name="__main__")
"""


def fetch(connection: http.client.HTTPConnection, token: str, path: str, _: object) -> None:
    connection.request("GET", path, headers={"Cookie": f"auth_token={token}"})
    answer = connection.getresponse()
    if not answer.read() or answer.status != 200:
        raise RuntimeError(f"{path}: {answer.status}")


def populate(place: Installation, scope_id: int, people: int, group_count: int, rows: int) -> None:
    """Put everyone in three groups, give every group a role in the scope and in one more, and fill the log."""
    owner, chance = place.owner, random.Random(0)
    emails = [f"person{n}@example.com" for n in range(people)]
    with owner.runtime.database.transaction() as tx:
        for email in emails:
            accounts.insert_user(owner.runtime, tx, email)
    for number in range(group_count):
        group_id = groups.create(owner, f"Group {number}")
        groups.add_people(owner, group_id, [each for n, each in enumerate(emails) if (n - number) % group_count < 3])
        for id in (scope_id, scopes.create_scope(owner, f"Scope {number}")):
            groups.set_role(owner.scope(id).as_owner(), group_id, "writer")
    places, now = [(each.info.uuid, each.info.name) for each in owner.scopes()], time.time()
    for start in range(0, rows, 20_000):
        batch = [
            {
                "at": now - (rows - n) * 30,
                "action": chance.choice(ACTIONS[:-1]),
                "actor": chance.choice(emails),
                "account": chance.choice(emails),
                "credential": "sign-in 1a2b3c4d (Firefox · Linux)",
                "address": "203.0.113.7",
                **dict(zip(("scope_uuid", "scope_name"), chance.choice(places), strict=True)),
            }
            for n in range(start, min(start + 20_000, rows))
        ]
        with owner.runtime.database.transaction() as tx:
            tx.insert_all(audit_log, batch)


def compare(options: argparse.Namespace) -> None:
    with ExitStack() as stack:
        checks, searches = {}, {}
        for name, url in zip(("One person", "Organisation"), options.database_urls, strict=True):
            place = stack.enter_context(installation(url))
            owner = place.owner
            scope_id = Filler(owner, invented_decisions(), real=100).scope("Team", options.entries)
            asker = owner.user
            if name == "Organisation":
                populate(place, scope_id, options.people, options.groups, options.rows)
                asker = accounts.find_user(owner.runtime, "person0@example.com")
            server = stack.enter_context(place.serving())
            key = sessions.sign_in_browser(owner.runtime, asker, "Benchmark")
            checks[name] = partial(
                lambda runtime, key, id, _: access.authenticate(runtime, key).scope(id), owner.runtime, key, scope_id
            )
            searches[name] = partial(server.client(key).verdict, scope_id)
        questions = [f"{QUESTION} {n}" for n in range(options.rounds)]
        timed = {"Access check": interleaved(checks, questions * 10), "Search": interleaved(searches, questions)}
        rows = [(what, *(each.median for each in times.values())) for what, times in timed.items()]
        print_table(["Median, ms", *checks, "Ratio"], [(*row, row[2] / row[1]) for row in rows])

        token, home = sessions.sign_in_browser(owner.runtime, owner.user, "Benchmark"), f"/scopes/{scope_id}"
        person, rare = "person=person1@example.com", f"action={ACTIONS[-1]}"
        paths = [home, "/audit", f"{home}/audit", f"/audit?before={options.rows // 2}", f"/audit?{person}"]
        paths += ["/audit?action=signin.failed", f"/audit?{person}&action=signin.failed", f"{home}/audit?{rare}"]
        connection = http.client.HTTPConnection("127.0.0.1", server.port)
        pages = interleaved({path: partial(fetch, connection, token, path) for path in paths}, questions[:40], 10)
        print_table(
            ["Page", "Median, ms", "Times the timeline"],
            [(path, each.median, each.median / pages[home].median) for path, each in pages.items()],
        )


def moving(size: int) -> tuple[int, float, float]:
    """Move so many entries, links and exchanges with the command, which also serves the laptop's data folder itself."""
    with installation() as laptop, installation() as team, tempfile.TemporaryDirectory() as folder:
        scope = laptop.owner.scope(Filler(laptop.owner, invented_decisions(), real=20).scope("Shop", size)).as_owner()
        ids = next(archive_rows.id_batches(scope.db, size))
        with scope.transaction() as tx:
            for id in ids[1:]:
                link_rows.insert(tx, Edge(id, id - 1, "refines"))
        capturing.store(scope, exchanges(size))
        subprocess.run(["git", "init", "-q", folder], check=True)
        home = dict.fromkeys(["HOME", "XDG_CONFIG_HOME"], str(Path(folder, ".git"))) | {"PATH": os.environ["PATH"]}
        home |= {"KEEPWELL_DATA_DIR": laptop.environment["KEEPWELL_DATA_DIR"], "KEEPWELL_BACKGROUND": "off"}
        with team.serving(KEEPWELL_EMBEDDING_MODEL="none") as server:
            arguments = ["move", "--url", server.url, "--key", server.key, "--scope", "Shop", "--from", "Shop", "--yes"]
            said = subprocess.check_output(
                [sys.executable, "-c", MEASURED, *arguments], cwd=folder, env=home, text=True
            )
            assert f"Moved {size:,} entries, {size - 1:,} links" in said, said
            return size, int(said.split()[-1]) / 1024, server.peak_megabytes()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"people": 1_000, "groups": 50, "rows": 1_000_000, "entries": 10_000, "moved": 1_000}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--rounds", type=int, default=200)
    parser.add_argument("--database-urls", nargs=2, default=[None, None], help="two empty PostgreSQL databases")
    parser.add_argument("--only", choices=["access", "move"])
    options = parser.parse_args()
    if options.only != "move":
        compare(options)
    if options.only != "access":
        print_table(
            ["Entries, links and exchanges", "Command, MB", "Server, MB"],
            map(moving, (options.moved, 10 * options.moved)),
        )


if __name__ == "__main__":
    main()
