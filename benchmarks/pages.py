"""How long each page takes on a large scope, and a frame of its graph: python -m benchmarks.pages"""

import argparse
import http.client
import os
import random
import shutil
from functools import partial
from itertools import pairwise
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.history import exchanges
from benchmarks.support.data import invented_decisions
from benchmarks.support.filling import Filler
from benchmarks.support.server import installation
from benchmarks.support.timing import Times, milliseconds, print_table
from keepwell.domain.dates import DAY
from keepwell.domain.links import Edge
from keepwell.operations.history import capturing, reading
from keepwell.operations.identity import sessions
from keepwell.operations.retrieval import searching
from keepwell.storage.db.scoped import ScopeWriter
from keepwell.storage.entries import entry_rows, link_rows
from keepwell.web.routing import PAGES

ROUNDS = 10
EXCHANGES = 200
# Notes when each frame of the page's own begins, and how long its script runs.
WATCH_FRAMES = """{
  const request = requestAnimationFrame;
  window.timings = [];
  window.requestAnimationFrame = (draw) => request((moment) => {
    const start = performance.now();
    draw(moment);
    timings.push([start, performance.now() - start]);
  });
}"""
FRAMES = 120


def fetch(connection: http.client.HTTPConnection, token: str, path: str, form: str | None) -> None:
    headers = {"Cookie": f"auth_token={token}", "Content-Type": "application/x-www-form-urlencoded"}
    connection.request("POST" if form else "GET", path, form, headers)
    answer = connection.getresponse()
    if not answer.read() or answer.status != 200:
        raise RuntimeError(f"{path}: {answer.status}")


def processor_milliseconds(pid: int) -> float:
    """Which other work on the machine hardly changes. Linux only."""
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) * 1000 / os.sysconf("SC_CLK_TCK")


def graph_frames(url: str, token: str) -> tuple[Times, Times]:
    """While the layout moves: the script's time in a frame, and the time from one frame to the next."""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.context.add_cookies([{"name": "auth_token", "value": token, "url": url}])
        page.add_init_script(WATCH_FRAMES)
        page.goto(url)
        while len(timings := page.evaluate("timings")) < FRAMES:
            page.wait_for_timeout(500)
        starts, scripts = zip(*timings[:FRAMES], strict=True)
        return Times.of(scripts), Times.of([later - earlier for earlier, later in pairwise(starts)])


def _give_cause_for_review(tx: ScopeWriter, ids: range) -> None:
    """Half the entries are idle, a hundred are stale, and four hundred are facts that share their key with another."""
    entry_rows.set_columns(tx, ids[::2], created_at=tx.now - 90 * DAY, updated_at=tx.now - 90 * DAY)
    entry_rows.set_columns(tx, ids[-100:], stale="Its lines changed.")
    for at in range(0, 400, 2):
        entry_rows.set_columns(tx, ids[at : at + 2], kind="fact", key=f"key{at}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entries", type=int, default=10_000)
    parser.add_argument("--database-url")
    options = parser.parse_args()
    with installation(options.database_url) as place:
        owner, chance = place.owner, random.Random(0)
        scope = owner.scope(Filler(owner, invented_decisions(), real=100).scope("Pages", options.entries)).as_owner()
        newest = searching.find(scope, searching.Search(limit=1)).results[0].entry.id
        with scope.transaction() as tx:
            for start in range(newest - options.entries // 2, newest + 1):
                kind = chance.choice(["refines", "implements", "caused_by", "relates_to"])
                link_rows.insert(tx, Edge(start, start - chance.randint(1, 40), kind))
            _give_cause_for_review(tx, range(newest - options.entries + 1, newest + 1))
            for entry_id in range(newest - 1_000, newest + 1):  # so that the graph has edges to infer
                entry_rows.set_columns(tx, [entry_id], tags=[f"tag{n}" for n in chance.sample(range(100), 3)])
        capturing.store(scope, exchanges(EXCHANGES))
        list(capturing.embed_all(scope))
        record = reading.latest(scope, 1)[0]
        token, home = sessions.sign_in_browser(owner.runtime, owner.user, "Benchmark"), f"/scopes/{scope.id}"
        shown = [page.path for page in PAGES if page.method == "GET" and not page.public and page.gives != "file"]
        shown = [path for path in shown if "{group_id}" not in path]
        cases: list[tuple[str, str | None]] = [
            (path.format(scope_id=scope.id, entry_id=newest, record_id=record.id), None) for path in shown
        ]
        cases += [(f"{home}?{query}", None) for query in ("q=why+did+billing+move", "tag=tag3", "page=400")]
        cases += [
            (f"{home}/ask", "question=why+did+billing+move"),
            (f"{home}/tags/suggestions?q=g1", None),
            ("/docs/", None),
        ]
        with place.serving() as server:
            connection, rows = http.client.HTTPConnection("127.0.0.1", server.port), []
            for path, form in cases:
                load = partial(fetch, connection, token, path, form)
                first, before = milliseconds(load), processor_milliseconds(server.pid)
                times = Times.of([milliseconds(load) for _ in range(ROUNDS)])
                used = (processor_milliseconds(server.pid) - before) / ROUNDS
                rows.append(("POST " * bool(form) + path, first, times.median, used))
            print_table(["Page", "First, ms", "Median, ms", "Server's CPU, ms"], rows)
            if shutil.which("chromium"):
                script, gap = graph_frames(f"{server.url}{home}/graph", token)
                print_table(["Moving graph", "Median, ms", "95th, ms"], [("Script", *script), ("Between frames", *gap)])


if __name__ == "__main__":
    main()
