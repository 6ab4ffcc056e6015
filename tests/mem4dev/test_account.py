import time

import pytest

from keepwell.dialects.mem4dev import mem4dev
from keepwell.domain.dates import DAY, HOUR
from keepwell.domain.errors import PlanLimitError
from keepwell.operations.entries import attachments
from keepwell.operations.identity import scopes
from keepwell.settings import Plan
from tests.support.clients import Refused, ids
from tests.support.clock import travel


@pytest.fixture
def start_of_an_hour():
    with travel(time.time() // HOUR * HOUR + 1):
        yield


@pytest.fixture
def on_plan(server, person, monkeypatch):
    def make(**quotas):
        monkeypatch.setitem(server.runtime.settings.plans, "small", Plan(**quotas))
        return person(plan="small")

    return make


def test_scopes_are_listed_with_role_and_access(ana, luis):
    luis.share_with(ana, "reader")
    listed = ana.mcp.list_scopes()["scopes"]
    assert [(s["scope_id"], s["scope_name"], s["can_write"], s["shared"], s["role"]) for s in listed] == [
        (ana.scope_id, "Work", True, False, "owner"),
        (luis.scope_id, "Work", False, True, "reader"),
        (ana.personal_id, "Personal", True, False, "owner"),
    ]


def test_the_context_says_who_you_are(ana, luis):
    ana.share_with(luis, "writer")
    scopes.configure_scope(
        ana.scope, name="Shop", context="Ana leads.", instructions="Be brief.", language="es", context_ranking=True
    )
    context = luis.call("get_scope_context", scope_id=ana.scope_id)
    assert (context["context"], context["query_instructions"], context["shared"]) == ("Ana leads.", "Be brief.", True)
    assert (context["current_user"]["name"], context["current_user"]["role"]) == ("Luis", "writer")


def test_every_description_ends_with_the_catalog_version(ana):
    version = ana.mcp.get_usage_guide()["catalog_version"]
    described = {tool.name for tool in ana.mcp.tools() if tool.description.endswith(version)}
    assert described == {tool.name for tool in mem4dev.tools}
    assert len(described) == 13


def test_usage_counts_calls_against_the_owner(person):
    ana, luis = person(plan="free"), person("Luis")
    ana.share_with(luis, "writer")
    luis.save("A guest's note", ana.scope_id)
    luis.http.get("/api/v1/tags", params={"scope_id": ana.scope_id})

    usage = ana.mcp.get_plan_usage()
    assert (usage["plan"], usage["limits"]["entries"], usage["remaining"]["entries"]) == ("free", 1000, 999)
    assert (usage["usage"]["interactions"], usage["usage"]["scopes"]) == (3, 1)
    assert luis.mcp.get_plan_usage()["usage"]["interactions"] == 1
    with pytest.raises(PlanLimitError):
        ana.add_scope("A second one")


def test_at_the_entries_limit_only_creating_is_blocked(on_plan):
    ana = on_plan(entries=2)
    first, _, third = ana.save_all(["One", "Two", "Three"])
    assert third["error"]["code"] == "plan_limit"

    refused = ana.http.post(
        "/api/v1/entries/bulk", json={"scope_id": ana.scope_id, "entries": [{"entry_text": "Four"}]}
    )
    assert (refused.status_code, refused.json()["error"]["code"]) == (402, "plan_limit")
    ana.call("update_entry", entry_id=first["entry_id"], entry_text="Uno")
    ana.call("delete_entry", entry_id=first["entry_id"])
    ana.save("Four")
    assert len(ids(ana.search())) == 2


def test_at_the_interactions_limit_calls_pause_until_next_month(on_plan):
    ana = on_plan(interactions=3)
    statuses = [ana.http.post("/api/v1/entries/search", json={"scope_id": ana.scope_id}).status_code for _ in range(5)]
    assert statuses == [200, 200, 200, 402, 402]
    with pytest.raises(Refused, match="plan_limit"):
        ana.save("More")
    assert ana.http.get("/api/v1/plan").json()["remaining"]["interactions"] == 0
    with travel(time.time() + 32 * DAY):
        ana.save("More")


def test_each_tool_has_its_hourly_limit_per_account(person, start_of_an_hour):
    ana = person(plan="individual")
    for _ in range(20):
        ana.search()
    with pytest.raises(Refused, match="rate_limited"):
        ana.mcp_with(ana.add_key()).query_entries(scope_id=ana.scope_id)
    ana.save("Another tool still works")
    with travel(time.time() + HOUR):
        assert len(ids(ana.search())) == 1
    assert {tool.name: tool.hourly for tool in mem4dev.tools if tool.hourly} == {
        "query_entries": 20,
        "get_related_entries": 60,
        **dict.fromkeys(["add_entries_bulk", "update_entry", "delete_entry", "link_entries"], 30),
    }


def test_each_route_has_its_hourly_limit_per_key(person, start_of_an_hour):
    ana, unlimited = person(plan="individual"), person()

    def last_of(count, person, path="/api/v1/entries", http=None):
        return [(http or person.http).get(path, params={"scope_id": person.scope_id}) for _ in range(count)][-1]

    assert last_of(120, ana).status_code == 200
    refused = last_of(1, ana)
    assert (refused.status_code, refused.json()["error"]["code"]) == (429, "rate_limited")
    assert 0 < int(refused.headers["Retry-After"]) <= HOUR
    assert last_of(1, ana, http=ana.http_with(ana.add_key())).status_code == 200
    assert last_of(121, ana, "/api/v1/tags").status_code == last_of(121, unlimited).status_code == 200


def test_an_attachment_link_works_for_five_minutes(ana):
    entry = ana.save("With a file")
    attachments.attach(ana.scope, entry, "plán.txt", b"<script>alert(1)</script>")
    (file,) = ana.get(entry)["attachments"]
    url = ana.call("get_attachment_download_url", attachment_id=file["id"])["url"]
    stranger = ana.http_with(None)

    download = stranger.get(url)
    assert download.content == b"<script>alert(1)</script>"
    assert download.headers["Content-Disposition"] == "attachment; filename*=UTF-8''pl%C3%A1n.txt"
    assert stranger.get(url[:-8]).status_code == 404
    with travel(time.time() + 310):
        assert stranger.get(url).status_code == 404
