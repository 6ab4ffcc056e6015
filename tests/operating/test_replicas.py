"""Several processes behave as one: replicas on PostgreSQL behind nginx, and workers on SQLite."""

import os
import secrets
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import pytest
from mcp import Client
from mcp.client.sse import sse_client

from keepwell.operations.core.quotas import usage
from keepwell.runtime import Runtime
from keepwell.settings import Settings
from keepwell.storage.background import job_rows, watch_rows
from tests.support.apps import App
from tests.support.clients import Blocking, bearer, http_client, ids
from tests.support.databases import empty_database
from tests.support.load import DRILL, Load
from tests.support.people import Person
from tests.support.proxies import nginx
from tests.support.scraping import TOKEN, scrape
from tests.support.servers import Installation, eventually, free_port, listens
from tests.support.visitors import signed_in


class Fleet(NamedTuple):
    url: str
    runtime: Runtime  # the test's own, as `keepwell admin` would have
    installation: Installation
    commands: list

    def answerers(self, route):
        """The processes that have answered on a route, in order of time."""
        lines = sorted((line for command in self.commands for line in command.log), key=lambda line: line["time"])
        return [line["process"] for line in lines if line.get("route") == route]


@pytest.fixture(scope="module", params=["replicas", "workers"])
def server(request, tmp_path_factory):
    """Two processes that start together on an empty database."""
    folder, port = tmp_path_factory.mktemp("fleet"), free_port()
    url, key = f"http://127.0.0.1:{port}", secrets.token_hex(16)
    with ExitStack() as stack:
        database_url = stack.enter_context(empty_database("postgresql" if request.param == "replicas" else "sqlite"))
        installation = Installation(
            folder,
            database_url,
            KEEPWELL_PUBLIC_URL=url,
            KEEPWELL_SECRET_KEY=key,
            KEEPWELL_EMBEDDING_MODEL="none",
            KEEPWELL_METRICS_TOKEN=TOKEN,
            KEEPWELL_WEBHOOK_ALLOW_PRIVATE="true",
            KEEPWELL_PLANS='{"few entries": {"entries": 5}, "few calls": {"interactions": 10}}',
        )
        if database_url:
            commands = [stack.enter_context(installation.start(KEEPWELL_DATA_DIR=str(folder / name))) for name in "ab"]
            stack.enter_context(nginx(folder, port, [command.ready().port for command in commands]))
        else:
            commands = [stack.enter_context(installation.serving("--workers", 2, port=port))]
        plans = {"few entries": {}, "few calls": {}}
        settings = Settings(data_dir=folder, database_url=database_url, public_url=url, secret_key=key, plans=plans)
        fleet = Fleet(url, stack.enter_context(closing(Runtime.open(settings))), installation, commands)
        eventually(lambda: apart(fleet, lambda http, _: http.get("/"), 8) and len(set(fleet.answerers("/"))) == 2)
        yield fleet


def apart(server, call, times, key=None):
    """Calls made at once, each on a connection of its own."""

    def one(number):
        with http_client(server.url, key) as http:
            return call(http, number)

    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(one, range(times)))


def save(http, person, text):
    return http.post("/api/v1/entries/bulk", json={"scope_id": person.scope_id, "entries": [{"entry_text": text}]})


def only(server, kind):
    if server.runtime.database.is_sqlite != (kind == "workers"):
        pytest.skip(f"only for {kind}")


def test_starting_together_migrates_once_and_makes_one_owner(server):
    output = "".join(command.output for command in server.commands)
    assert (output.count("Migrated the database"), output.count("first-start.txt")) == (1, 1)


def test_a_write_is_read_at_once_from_every_process(server, ana):
    for word in ("quince", "medlar", "sorrel"):
        entry = ana.save(word)
        question = {"scope_id": ana.scope_id, "question": word}
        answers = apart(
            server, lambda http, _, sent=question: http.post("/api/v1/entries/search", json=sent), 8, ana.key
        )
        assert [ids(answer.json()) for answer in answers] == [[entry]] * 8
    eventually(lambda: len(set(server.answerers("/api/v1/entries/search"))) == 2)


def test_oauth_that_starts_on_one_replica_ends_on_another(server, ana):
    only(server, "replicas")
    browser, app = signed_in(ana), App(server)
    tokens = app.tokens(browser)
    eventually(lambda: server.answerers("/token"))
    assert server.answerers("/token") != server.answerers("/authorize")
    renewed = app.refresh(tokens).json()
    assert app.refresh(tokens).json()["access_token"] == renewed["access_token"]  # the repeat meets the other one
    assert [app.works(renewed), app.works(renewed)] == [True, True]


def test_the_old_sse_transport_works_through_nginx(server, ana):
    only(server, "replicas")
    with Blocking(Client(sse_client(server.url + "/mcp", headers=bearer(ana.key)), mode="legacy")) as mcp:
        assert [mcp.list_scopes()["ok"] for _ in range(3)] == [True] * 3


def test_a_quota_of_entries_counts_once(server, person):
    ana = person(plan="few entries")
    apart(server, lambda http, number: save(http, ana, f"Entry {number}"), 16, ana.key)
    assert ana.search()["total_candidates"] == 5


def test_a_quota_of_calls_counts_once(server, person):
    ana = person(plan="few calls")

    def statuses(times):
        query = {"scope_id": ana.scope_id}
        return apart(server, lambda http, _: http.get("/api/v1/tags", params=query).status_code, times, ana.key)

    assert statuses(10) == [200] * 10
    eventually(lambda: usage(ana.caller).used["interactions"] == 10)
    time.sleep(0.25)  # for so long a process trusts the count that it last read
    assert statuses(8) == [402] * 8


def test_each_webhook_is_sent_by_one_process(server, ana):
    deliveries = []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            deliveries.append(self.headers["X-Keepwell-Delivery"])
            time.sleep(0.02)  # so that the queue lasts until both processes have looked at it
            self.send_response(204)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as receiver:
        threading.Thread(target=receiver.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{receiver.server_port}/"
        ana.mcp.memory_watch(mode="create", name="All", event_types=["memory_created"], webhook_url=url)
        ana.save_all([f"Entry {n}" for n in range(20)], scope_id=ana.personal_id)
        lane = watch_rows.lane(ana.mcp.memory_watch()["watches"][0]["id"])
        eventually(lambda: not job_rows.count_in(server.runtime.database, lane))
        receiver.shutdown()
    assert len(deliveries) == len(set(deliveries)) == 20


def test_any_worker_reports_the_metrics_of_all(server, ana):
    only(server, "workers")
    while len(set(server.answerers("/api/tools"))) < 2:
        apart(server, lambda http, _: http.get("/api/tools"), 8, ana.key)
    series = ("keepwell_requests_total", "GET", "/api/tools", "200")
    eventually(lambda: scrape(server.url)[series] == len(server.answerers("/api/tools")))


def test_32_writers_at_once_are_all_served(server):
    people = [Person(server) for _ in range(32)]  # one account's calls would take turns before they met the database
    writes, together = 50 if DRILL else 2, threading.Barrier(len(people))

    def write(person):
        with http_client(server.url, person.key) as http:
            together.wait()
            saved = [save(http, person, f"Entry {n}").raise_for_status().json()["results"][0] for n in range(writes)]
            listed = http.get("/api/v1/entries", params={"scope_id": person.scope_id, "limit": writes}).json()
        assert sorted(ids(listed)) == [result["entry_id"] for result in saved]

    with ThreadPoolExecutor(len(people)) as pool:
        list(pool.map(write, people))


def test_a_process_killed_under_load_costs_only_the_calls_that_it_held(server, ana):
    load, writers = Load(ana.key, ana.scope_id), 6
    with load.running(server.url, writers):
        load.wait_for(200 if DRILL else 10)
        os.kill(server.answerers("/api/v1/entries/bulk")[-1], signal.SIGKILL)
        load.wait_for(200 if DRILL else 20)
    load.check(server.url)
    assert load.failures.keys() <= {502, "no answer"}
    assert load.failures.total() <= 2 * writers


def test_workers_stop_when_their_supervisor_is_killed(server):
    only(server, "workers")
    server.commands[0].popen.kill()
    eventually(lambda: not listens(server.commands[0].port))
