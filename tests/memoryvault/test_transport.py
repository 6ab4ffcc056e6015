import pytest
from sse_starlette import EventSourceResponse

from keepwell import __version__

PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}


def test_the_root_tells_a_program_that_the_server_is_well(ana):
    answer = ana.http_with(None).get("/")
    assert answer.json() == {"name": "keepwell", "version": __version__, "status": "ok", "tools": 45}
    assert answer.headers["Access-Control-Allow-Origin"] == "https://claude.ai"


@pytest.mark.parametrize("path", ["/", "/mcp", "/mcp/mcp"])
def test_mcp_answers_pings_and_notifications_and_refuses_batches(vault, path):
    assert vault.http.post(path, json=PING).json()["result"] == {}
    assert vault.http.post(path, json={"jsonrpc": "2.0", "method": "notifications/initialized"}).status_code == 202
    assert vault.http.post(path, json=[PING]).status_code == 400


def test_routes_also_answer_under_mcp_and_refuse_with_a_sentence(ana, vault):
    assert vault.http.get("/mcp/api/tools").json()["tool_count"] == 45
    answers = [
        vault.http.get("/api/links/"),
        vault.http.get("/api/links/a/b"),
        ana.http_with(None).get("/api/memories"),
    ]
    assert [(each.status_code, type(each.json()["error"])) for each in answers] == [(400, str), (404, str), (401, str)]


def test_the_event_stream_names_its_endpoint_and_pings(vault, monkeypatch):
    monkeypatch.setattr(EventSourceResponse, "DEFAULT_PING_INTERVAL", 0.2)
    with vault.http.stream("GET", "/mcp", headers={"Accept": "text/event-stream"}) as stream:
        lines = stream.iter_lines()
        assert "event: endpoint" in lines
        assert any(line.startswith(": ping") for line in lines)


def test_an_internal_error_tells_the_client_nothing(vault, monkeypatch):
    monkeypatch.setattr("keepwell.operations.curation.memories.count_by_kind", lambda scope: {}["zanzibar"])
    answer = vault.http.post("/mcp", json=PING | {"method": "tools/call", "params": {"name": "memory_stats"}})
    assert answer.json()["error"]["code"] == -32603
    assert "zanzibar" not in answer.text
