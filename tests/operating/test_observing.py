"""Logs, request ids and metrics."""

import json
import logging
from urllib.parse import urlsplit

import pytest
from mcp.shared.exceptions import MCPError

from keepwell.operations.entries import attachments
from keepwell.operations.retrieval import searching
from keepwell.transport.monitoring.logs import JsonLines, Plain
from tests.support.apps import App
from tests.support.clients import GENERATIONS, Refused, bearer, http_client
from tests.support.scraping import TOKEN, scrape
from tests.support.servers import eventually, serving
from tests.support.visitors import PASSWORD, signed_in

PRIVATE = "zanzibar"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("data"), embedding_model="none", metrics_token=TOKEN) as running:
        yield running


@pytest.fixture
def log(caplog):
    """The lines that `keepwell serve` would write."""
    caplog.set_level(logging.DEBUG, "keepwell")
    caplog.handler.setFormatter(JsonLines())
    return lambda: [json.loads(line) for line in caplog.text.splitlines()]


def line_of(log, request_id):
    return eventually(lambda: [line for line in log() if line.get("request_id") == request_id and "route" in line])[0]


def test_a_request_is_logged_under_the_id_that_its_answer_carries(ana, log):
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "list_scopes"}}
    line = line_of(log, ana.http.post("/mcp", json=call).headers["x-request-id"])
    expected = {"route": "/mcp", "status": 200, "user": ana.caller.user.id, "tool": "list_scopes", "outcome": "ok"}
    assert line.items() >= expected.items()

    assert ana.http.get("/nowhere", headers={"X-Request-Id": "proxy-17"}).headers["x-request-id"] == "proxy-17"
    assert line_of(log, "proxy-17")["status"] == 404
    assert " " not in ana.http.get("/", headers={"X-Request-Id": "not an id"}).headers["x-request-id"]


def test_the_log_holds_no_secret_and_nothing_that_people_wrote(ana, log):
    browser, app = signed_in(ana), App(ana.server)
    tokens = app.redeem(code := app.code(browser)).json()
    entry = ana.save(f"About {PRIVATE}", tags=[PRIVATE])
    file = attachments.attach(ana.scope, entry, f"{PRIVATE}.txt", b"x")
    download = urlsplit(ana.call("get_attachment_download_url", attachment_id=file)["url"]).path
    ana.search(PRIVATE)
    for path in (download, f"{download}/x", f"{ana.password_link}/", f"/api/links/{PRIVATE}", f"/?q={PRIVATE}"):
        ana.http.get(path)
    for message in (
        PRIVATE,
        {"method": PRIVATE},
        {"method": "notifications/cancelled", "params": {"reason": [PRIVATE]}},
    ):
        ana.http.post("/mcp", json={"jsonrpc": "2.0", **message} if isinstance(message, dict) else message)
    logging.getLogger("some.library").warning("Cannot read %r", PRIVATE)
    line_of(log, ana.http.get("/readyz").headers["x-request-id"])

    assert {"/downloads/{ticket}", "/token", "/api/links/{id:path}"} <= {line.get("route") for line in log()}
    links = (link.rpartition("/")[2] for link in (download, ana.password_link))
    secrets = [PRIVATE, PASSWORD, ana.key, code, tokens["access_token"], tokens["refresh_token"], *links]
    assert [secret for secret in secrets if secret in json.dumps(log())] == []


@pytest.fixture
def broken(monkeypatch):
    def find(scope, search):
        raise ValueError(f"cannot rank {search.question}")

    monkeypatch.setattr(searching, "find", find)


def test_an_unexpected_error_is_a_clean_500_whose_id_leads_to_the_trace(ana, log, broken, caplog):
    answer = ana.http.post("/api/v1/entries/search", json={"scope_id": ana.scope_id, "question": PRIVATE})
    error = answer.json()["error"]
    assert (answer.status_code, error["code"]) == (500, "internal_error")
    assert error["request_id"] == answer.headers["x-request-id"]
    kind, innermost, *_ = line_of(log, error["request_id"])["exception"]
    assert (kind, innermost.split()[-1]) == ("ValueError", "find")
    assert PRIVATE not in answer.text + caplog.text + "".join(map(Plain().format, caplog.records))


@pytest.mark.parametrize("generation", GENERATIONS)
def test_a_tool_that_fails_unexpectedly_names_its_request(ana, log, broken, caplog, generation):
    with pytest.raises(MCPError, match="failed unexpectedly") as failure:
        ana.mcp_with(ana.key, generation=generation).query_entries(scope_id=ana.scope_id, question=PRIVATE)
    assert line_of(log, str(failure.value).split()[-1].rstrip("."))["outcome"] == "failed"
    assert PRIVATE not in caplog.text


def test_metrics_count_calls_and_no_client_can_add_a_series(ana):
    before = scrape(ana.server.url)
    ana.save("Counted")
    with pytest.raises(Refused):
        ana.get(2**40)
    ana.http.request("PURGE", f"/{PRIVATE}")
    with pytest.raises(MCPError):
        ana.mcp.call(PRIVATE)

    rise = scrape(ana.server.url) - before
    assert rise["keepwell_tool_calls_total", "ok", "add_entries_bulk"] == 1
    assert rise["keepwell_tool_calls_total", "refused", "get_entry"] == 1
    assert rise["keepwell_requests_total", "other", "other", "404"] == 1
    assert rise["keepwell_entries_pending",] == before["keepwell_database_up",] == 1
    assert PRIVATE not in str(rise)


def test_metrics_are_off_by_default_and_then_need_their_own_token(ana, tmp_path):
    assert [ana.http_with(key).get("/metrics").status_code for key in (None, ana.key, TOKEN)] == [401, 401, 200]
    with serving(tmp_path, embedding_model="none") as plain, http_client(plain.url) as http:
        assert http.get("/metrics", headers=bearer(TOKEN)).status_code == 404
