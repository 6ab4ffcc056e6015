"""Crashes, restarts, a full disk and a damaged model. KEEPWELL_TEST_DRILL=1 runs them at full length."""

import json
import random
import shutil
import socket
import sqlite3
import time
from contextlib import closing, contextmanager
from pathlib import Path

import huggingface_hub as hub
import psycopg
import pytest
from sqlalchemy import event

from keepwell.access import acting_as
from keepwell.operations.core import quotas
from keepwell.operations.identity import accounts, credentials
from keepwell.runtime import Runtime
from keepwell.search.semantic.model import DEFAULT_MODEL, DEFAULT_REVISION
from keepwell.search.semantic.model_files import TOKENIZER, WEIGHTS
from keepwell.settings import MEGABYTE, Settings
from tests.support.clients import Refused, http_client, ids
from tests.support.forking import forked
from tests.support.load import DRILL, Load
from tests.support.people import Person
from tests.support.servers import Installation, eventually, listens, real_model, serving


@contextmanager
def owner_of(folder, database_url=None):
    with closing(Runtime.open(Settings(data_dir=folder, database_url=database_url))) as runtime:
        yield acting_as(runtime, accounts.owner(runtime))


def key_to(folder, database_url=None):
    with owner_of(folder, database_url) as owner:
        return credentials.create_key(owner, "Test", credentials.Grant(write=True))


def test_kill_9_during_writes_loses_no_acknowledged_one_and_leaves_no_half(tmp_path, database_url):
    installation = Installation(tmp_path, database_url, KEEPWELL_EMBEDDING_MODEL="none")
    load = Load(key_to(tmp_path, database_url), 1)
    for _ in range(100 if DRILL else 2):
        with forked(installation) as (url, kill), load.running(url, 6):
            load.wait_for(5)
            time.sleep(random.random() / 20)  # so that the kill does not always follow a commit
            kill()
    with serving(tmp_path, database_url, embedding_model="none") as server:
        load.check(server.url)
    assert load.failures.keys() == {"no answer"}
    if database_url is None:
        with closing(sqlite3.connect(tmp_path / "keepwell.db")) as connection:
            assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_postgresql_restarted_under_load_costs_only_503s(tmp_path, own_cluster):
    with serving(tmp_path, own_cluster.url, embedding_model="none") as server:
        load = Load(server.welcome.key, server.welcome.scope_id)
        with load.running(server.url, 8):
            for verb in ["crash", "restart"] * 10 if DRILL else ["crash"]:
                load.wait_for(10)
                own_cluster.run(verb)
            load.wait_for(10)
        load.check(server.url)
    assert load.failures.keys() == {503}


def test_a_stop_finishes_the_requests_under_way_and_does_not_wait_for_streams(tmp_path):
    key = key_to(tmp_path)
    body = json.dumps({"scope_id": 1, "entries": [{"entry_text": "Saved while the server stops"}]}).encode()
    with (
        Installation(tmp_path, KEEPWELL_EMBEDDING_MODEL="none").serving() as server,
        http_client(server.url, key) as http,
        http.stream("GET", "/mcp", headers={"Accept": "text/event-stream"}),
        socket.create_connection(("127.0.0.1", server.port)) as slow,
    ):
        head = f"Host: localhost\r\nAuthorization: Bearer {key}\r\nContent-Length: {len(body)}\r\nExpect: 100-continue"
        slow.sendall(f"POST /api/v1/entries/bulk HTTP/1.1\r\n{head}\r\n\r\n".encode())
        assert b" 100 " in slow.recv(1000)
        server.popen.terminate()
        eventually(lambda: not listens(server.port))
        slow.sendall(body)
        assert b" 200 " in slow.recv(1000)
        server.popen.wait(60)
    assert [line for line in server.log if line["level"] == "error"] == []
    with owner_of(tmp_path) as owner:
        used = quotas.usage(owner).used
    assert (used["entries"], used["interactions"]) == (1, 1)


def check_full_disk(ana, fill, free):
    kept = ana.save("Invoices go out on Monday")
    fill()
    saved = []
    with pytest.raises(Refused, match="disk is full"):
        for n in range(1000):
            saved.append(ana.save(f"Filler {n} " + random.randbytes(2000).hex()))
    too_much = [{"entry_text": random.randbytes(2400).hex()} for _ in range(20)]
    assert (
        ana.http.post("/api/v1/entries/bulk", json={"scope_id": ana.scope_id, "entries": too_much}).status_code == 503
    )

    assert ids(ana.search("invoices")) == [kept]
    assert ana.search()["total_candidates"] == 1 + len(saved)
    for path in ("/readyz", "/api/memories", f"/api/keepwell/export?scope={ana.scope_id}"):
        assert ana.http.get(path).status_code == 200

    free()
    later = ana.save("Reminders go out on Friday")
    assert ids(ana.search("reminders")) == [later]


def test_a_database_that_cannot_grow_says_so_and_is_still_read(tmp_path):
    with serving(tmp_path, embedding_model="none") as server, closing(Person(server)) as ana:
        most_pages = [2**30]  # past this, SQLite fails as it does on a full disk

        @event.listens_for(server.runtime.database.engine, "checkout")
        def limit(connection, *_):
            connection.execute(f"PRAGMA max_page_count={most_pages[-1]}")

        check_full_disk(ana, lambda: most_pages.append(1), most_pages.pop)


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_a_disk_that_is_really_full(small_disk, kind, request):
    url, ballast = None, small_disk / "ballast"
    if kind == "postgresql":
        cluster = request.getfixturevalue("own_cluster")
        (tables := small_disk / "tables").mkdir()
        shutil.chown(tables, Path(cluster.folder).owner())
        with psycopg.connect(cluster.url, autocommit=True) as admin:
            admin.execute(f"CREATE TABLESPACE small LOCATION '{tables}'")
            admin.execute("CREATE DATABASE keepwell TABLESPACE small")
        url = cluster.url.rpartition("/")[0] + "/keepwell"

    def fill():
        with pytest.raises(OSError, match="No space"):
            ballast.write_bytes(bytes(32 * MEGABYTE))

    with serving(small_disk / "data", url, embedding_model="none") as server, closing(Person(server)) as ana:
        check_full_disk(ana, fill, ballast.unlink)


def test_a_damaged_model_leaves_words_working_until_it_is_replaced(tmp_path):
    real_model()
    original = Path(hub.try_to_load_from_cache(DEFAULT_MODEL, TOKENIZER, revision=DEFAULT_REVISION)).parent
    weights = shutil.copytree(original, tmp_path / "model") / WEIGHTS[0]
    whole = weights.rename(tmp_path / "whole")
    weights.write_bytes(whole.read_bytes()[:MEGABYTE])
    with serving(tmp_path / "data", embedding_model=str(tmp_path / "model")) as server, closing(Person(server)) as ana:
        entry = ana.save("We move orders to PostgreSQL")
        answer = ana.search("postgresql")
        assert ids(answer) == [entry]
        assert "is damaged" in answer["notice"]

        whole.replace(weights)
        eventually(lambda: ana.http.get("/readyz").json() == {"meaning": True, "pending": 0})
        assert ids(ana.search("which database")) == [entry]
