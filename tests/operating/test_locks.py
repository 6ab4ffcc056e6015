"""A read never waits for a write. Each test holds SQLite's write lock until its reads have been answered."""

import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

from keepwell.library.embedded import opened
from keepwell.operations.core import embedding
from keepwell.settings import Settings
from keepwell.storage.db import patience
from keepwell.transport.fair_scheduling import CALLS_AT_ONCE
from tests.support.clients import ids
from tests.support.people import Person
from tests.support.servers import eventually, serving
from tests.support.visitors import signed_in

HANG_SECONDS = 30  # well under the wait of a write


@contextmanager
def locked(folder):
    """Yield a pool of threads. The lock is released before the pool waits for them."""
    with ThreadPoolExecutor(8) as pool, closing(sqlite3.connect(folder / "keepwell.db", timeout=60)) as other:
        other.execute("BEGIN IMMEDIATE")
        yield pool


def test_a_command_without_a_server_searches_while_another_process_writes(tmp_path, monkeypatch, caplog):
    def call(path, needs_model=True, **arguments):
        with opened(Settings(), needs_model=needs_model, is_brief=True) as connection:
            return connection.call("POST", f"/api/keepwell/{path}", scope=1, **arguments)

    monkeypatch.setenv("KEEPWELL_DATA_DIR", str(tmp_path))
    saved = call("entries", needs_model=False, entries=[{"text": "Invoices go out on Monday"}])  # awaits embedding
    with locked(tmp_path) as pool:
        found = pool.submit(call, "search", question="invoices").result(HANG_SECONDS)
    assert [hit["id"] for hit in found["hits"]] == ids(saved)
    assert caplog.text == ""


def test_reads_pass_the_waiting_saves_of_their_own_account(tmp_path, monkeypatch):
    monkeypatch.setattr(patience, "PATIENCE_SECONDS", 0.05)
    with serving(tmp_path, embedding_model="none") as server, closing(Person(server)) as ana:
        entry, browser, scope = ana.save("Invoices go out on Monday"), signed_in(ana), {"scope_id": ana.scope_id}
        begun, embed = [], embedding.embed
        monkeypatch.setattr(embedding, "embed", lambda *given: begun.append(threading.get_ident()) or embed(*given))

        def save(number):
            return ana.http.post("/api/v1/entries/bulk", json=scope | {"entries": [{"entry_text": f"N{number}"}]})

        def read():
            assert ids(ana.http.post("/api/v1/entries/search", json=scope | {"question": "invoices"}).json()) == [entry]
            assert ids(ana.search("invoices")) == [entry]
            assert "Monday" in browser.post(f"/scopes/{ana.scope_id}/ask", data={"question": "invoices"}).text

        with locked(tmp_path) as pool:
            saves = pool.map(save, range(CALLS_AT_ONCE + 1))
            eventually(lambda: len(set(begun)) == CALLS_AT_ONCE)
            pool.submit(read).result(HANG_SECONDS)
        assert {answer.status_code for answer in saves} == {200}
