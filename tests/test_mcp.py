import json

import pytest
from mcp import Client
from mcp.client.sse import sse_client
from mcp.shared.exceptions import MCPError

from keepwell.app import REGISTRY
from tests.support.clients import GENERATIONS, Blocking, Refused, bearer, http_client, ids
from tests.support.servers import serving

PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}


@pytest.fixture(params=[*GENERATIONS, "auto", "sse"])
def mcp(request, ana):
    if request.param != "sse":
        yield ana.mcp_with(ana.key, generation=request.param)
        return
    with Blocking(Client(sse_client(ana.server.url + "/mcp", headers=bearer(ana.key)), mode="legacy")) as client:
        yield client


def test_each_protocol_saves_and_finds(ana, mcp):
    saved = mcp.add_entries_bulk(scope_id=ana.scope_id, entries=[{"entry_text": "We move orders to PostgreSQL"}])
    assert ids(mcp.query_entries(scope_id=ana.scope_id, question="which database")) == [saved["results"][0]["entry_id"]]
    assert len(mcp.tools()) == 22
    with pytest.raises(Refused, match="entry_id"):
        mcp.get_entry(scope_id=ana.scope_id)
    with pytest.raises(MCPError, match="Unknown tool"):
        mcp.no_such_tool()


@pytest.mark.parametrize("generation", ["auto", "legacy"])
def test_the_server_introduces_itself(ana, generation):
    mcp = ana.mcp_with(ana.key, generation=generation)
    assert mcp.client.server_info.name == "keepwell"
    assert "keepwell_search" in mcp.client.instructions
    assert "replaces" in mcp.portal.call(mcp.client.read_resource, "keepwell://guide").contents[0].text


def test_a_read_only_key_is_not_offered_write_tools_and_cannot_call_them(ana):
    mcp = ana.mcp_with(ana.add_key())
    assert all(tool.annotations.read_only_hint for tool in mcp.tools())
    assert len(mcp.tools()) == 14
    with pytest.raises(Refused, match="Authorize again with write access"):
        mcp.add_entries_bulk(scope_id=ana.scope_id, entries=[{"entry_text": "x"}])


def test_schemas_are_flat_and_plainly_typed(ana):
    def check(schema):
        assert isinstance(schema["type"], str)
        assert not schema.keys() & {"$ref", "$defs", "$schema", "anyOf", "oneOf", "allOf"}
        assert ("items" in schema) == (schema["type"] == "array")
        for inner in [*schema.get("properties", {}).values(), *filter(None, [schema.get("items")])]:
            check(inner)

    tools = ana.mcp_with(ana.key, "/mcp?tools=all").tools()
    assert len(tools) == len(REGISTRY.tools)
    for tool in tools:
        assert tool.input_schema["type"] == "object"
        assert tool.title and 0 < len(tool.description) < 2000
        assert tool.output_schema is None
        check(tool.input_schema)


def test_arguments_may_arrive_as_strings(ana):
    old = ana.save("Old")
    entries = json.dumps([{"entry_text": "New", "relations": json.dumps([{"type": "replaces", "target": str(old)}])}])
    (result,) = ana.mcp.add_entries_bulk(scope_id=str(ana.scope_id), entries=entries)["results"]
    related_to = json.dumps({"entry_id": result["entry_id"]})
    assert ids(ana.search(related_to=related_to, include_obsolete="true", limit="5", date_to="", ref=None)) == [old]


@pytest.mark.parametrize("path", ["/mcp", "/mcp/", "/api/mcp", "/api/mcp/"])
def test_a_call_needs_neither_initialize_nor_accept(ana, path):
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "list_scopes"}}
    request = ana.http.build_request("POST", path, json=call)
    del request.headers["Accept"]
    assert json.loads(ana.http.send(request).json()["result"]["content"][0]["text"])["ok"] is True


@pytest.mark.parametrize("key", [None, "wrong"])
def test_a_stranger_is_challenged(ana, key):
    answer = ana.http_with(key).post("/mcp", json=PING)
    assert answer.status_code == 401
    assert ('error="invalid_token"' in answer.headers["WWW-Authenticate"]) == bool(key)


@pytest.mark.parametrize("body", [b"{", b"[" * 100_000, json.dumps([PING]).encode(), b'{"a":"\xff"}'], ids=range(4))
def test_a_broken_message_is_a_bad_request(ana, body):
    assert ana.http.post("/mcp", content=body, headers={"Content-Type": "application/json"}).status_code == 400


@pytest.mark.parametrize("path", ["/mcp", "/api/v1/entries/search"])
def test_a_body_over_one_mebibyte_is_refused(ana, path):
    def status(size, chunked=False):
        body = json.dumps(PING | {"scope_id": ana.scope_id}).encode().ljust(size)
        return ana.http.post(
            path, content=iter([body]) if chunked else body, headers={"Content-Type": "application/json"}
        ).status_code

    assert [status(2**20), status(2**20 + 1), status(2**20 + 1, chunked=True)] == [200, 413, 413]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "rebound.example"}, 421),
        ({"Host": "localhost:9"}, 200),
        ({"Origin": "https://elsewhere.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "https://claude.ai"}, 200),
        ({"Origin": "http://localhost:6274"}, 200),
    ],
)
def test_host_and_origin_are_checked(ana, headers, status):
    answer = ana.http.post("/mcp", json=PING, headers=headers)
    assert answer.status_code == status
    assert (answer.headers.get("Access-Control-Allow-Origin", "") == headers.get("Origin")) == (
        status == 200 and "Origin" in headers
    )


def test_the_public_url_is_an_accepted_host_and_origin(tmp_path):
    with (
        serving(tmp_path, public_url="HTTPS://Memory.example.com:443/") as server,
        http_client(server.url, server.welcome.key) as http,
    ):
        headers = {"Host": "memory.example.com", "Origin": "https://memory.example.com"}
        assert http.post("/mcp", json=PING, headers=headers).status_code == 200
        assert http.post("/mcp", json=PING, headers={"Host": "other.example.com"}).status_code == 421
