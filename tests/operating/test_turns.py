"""One account's work beside another's. benchmarks/flooding.py times the same."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import select

from keepwell.operations.retrieval import searching
from keepwell.operations.transfer import brains
from keepwell.storage.background import job_rows
from keepwell.storage.tables import jobs
from keepwell.transport.fair_scheduling import CALLS_AT_ONCE
from keepwell.worker import HANDLERS
from tests.memoryvault.support import Vault, row
from tests.support.clients import http_client, ids
from tests.support.servers import eventually, serving

EXPORT = {"schema": "memoryvault_export_v1", "data": {"memories": [row("a")]}}


@pytest.mark.parametrize(
    ("module", "name", "path", "at_once"),
    [(searching, "find", "/api/v1/entries/search", CALLS_AT_ONCE), (brains, "import_brain", "/api/import", 1)],
    ids=["searches", "imports"],
)
def test_an_account_whose_calls_pile_up_leaves_room_for_another(ana, luis, monkeypatch, module, name, path, at_once):
    original, begun, go_on = getattr(module, name), [], threading.Event()
    her_id = ana.caller.user.id

    def held_up(scope, *arguments):
        if scope.caller.user.id == her_id:
            begun.append(scope)
            go_on.wait(60)
        return original(scope, *arguments)

    def call(person):
        with http_client(person.server.url, person.key) as http:
            return http.post(path, json=EXPORT | {"scope_id": person.scope_id}).status_code

    monkeypatch.setattr(module, name, held_up)
    with ThreadPoolExecutor(48) as pool:
        hers = pool.map(call, [ana] * 48)
        try:
            eventually(lambda: len(begun) >= at_once)
            entry = luis.save("Invoices go out on Monday")
            assert (ids(luis.search("invoices")), call(luis), len(begun)) == ([entry], 200, at_once)
        finally:
            go_on.set()
        assert set(hers) == {200}


def test_an_import_past_the_operators_limit_is_refused_whole(ana, monkeypatch):
    monkeypatch.setattr(ana.server.runtime.settings, "max_import_rows", 2)
    vault = Vault(ana)
    answer = vault.send(memories=[row("a"), row("b"), row("c")])
    assert (answer.status_code, vault.export()["memories"]) == (413, [])
    assert "KEEPWELL_MAX_IMPORT_ROWS" in answer.text


def test_a_job_that_outlasts_its_lease_keeps_it(tmp_path, monkeypatch):
    leases = set()

    def sweep(runtime, job):
        def renewed():
            leases.add(runtime.database.value(select(jobs.c.run_at).where(jobs.c.id == job.id)))
            return len(leases) > 2

        eventually(renewed)

    monkeypatch.setattr(job_rows, "LEASE_SECONDS", 0.4)
    monkeypatch.setitem(HANDLERS, "sweep", sweep)
    with serving(tmp_path, embedding_model="none"):
        eventually(lambda: len(leases) > 2)
