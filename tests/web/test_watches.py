"""Which changes a watch fires on, and how long it outlasts the access that made it."""

import time
from contextlib import closing

import pytest

from keepwell.operations import housekeeping
from keepwell.operations.identity import credentials, membership, profiles
from keepwell.operations.webhooks import watches
from tests.support.apps import App
from tests.support.clients import mcp_client
from tests.support.clock import travel
from tests.support.people import Person
from tests.support.servers import serving
from tests.support.visitors import PASSWORD, signed_in, words

pytestmark = pytest.mark.one_database

DAY = 86400


def fires(person, change):
    """Return whether the change fires the only watch of the person's scope."""
    (before,) = watches.list_watches(person.scope)
    change()
    return watches.list_watches(person.scope)[0].last_triggered_at != before.last_triggered_at


def is_on(person):
    return fires(person, lambda: person.call("delete_entry", entry_id=person.save("Anything")))


def tool_with(person, key):
    return person.mcp_with(key).memory_watch


@pytest.mark.parametrize("way", ["page", "tool"])
def test_a_filter_follows_the_entries_that_mention_it(ana, http, way):
    if way == "page":
        http.post("watches", data={"name": "Boats", "query": "ferry"})
    else:
        tool_with(ana, ana.add_key(write=True, default_scope_id=ana.scope_id))(mode="create", name="B", query="ferry")
    ferry, bus = ana.save("# Ferry timetable"), ana.save("# Bus timetable")

    def edit(entry, text):
        return fires(ana, lambda: ana.call("update_entry", entry_id=entry, entry_text=text))

    assert fires(ana, lambda: ana.save("The FÉRRY leaves at nine"))
    assert fires(ana, lambda: ana.save("It leaves at ten", tags=["ferry"]))
    assert fires(ana, lambda: http.post(f"entries/{bus}/relations", data={"relation": "refines", "target": ferry}))
    assert not edit(bus, "# Bus times")
    texts = ["# Ferry times", "# Boat times", "# Boat hours", "# Ferry hours"]
    assert [edit(ferry, text) for text in texts] == [True, True, False, True]
    assert [fires(ana, lambda id=id: ana.call("delete_entry", entry_id=id)) for id in (bus, ferry)] == [False, True]


def test_only_memoryvaults_query_also_matches_the_events_own_words(ana, http):
    http.post("watches", data={"name": "Page", "query": "memory"})
    tool = tool_with(ana, ana.add_key(write=True, default_scope_id=ana.scope_id))
    tool(mode="create", name="Tool", query="memory_created")
    ana.save("Lunch is at noon")
    assert {each["name"]: bool(each["last_triggered_at"]) for each in tool()["watches"]} == {
        "Page": False,
        "Tool": True,
    }
    ana.save("The server needs more memory")
    shown = words(http.get("watches"))
    assert (shown.count("sends nothing"), shown.count("Last match"), shown.count("Fired")) == (2, 2, 0)


def test_a_watch_pauses_with_its_key_says_why_and_can_be_taken_over(ana, http):
    key = credentials.create_key(ana.caller, "Bot", credentials.Grant(write=True, default_scope_id=ana.scope_id))
    uid = tool_with(ana, key)(mode="create", name="Bot's")["watch"]["id"]
    assert is_on(ana)
    credentials.revoke(
        ana.caller, ["key"], next(k.uuid for k in credentials.active(ana.caller, "key") if k.name == "Bot")
    )
    assert not is_on(ana)
    assert "The key or app that made this watch was revoked" in words(http.get("watches"))
    (listed,) = tool_with(ana, ana.add_key(write=True, default_scope_id=ana.scope_id))()["watches"]
    assert (listed["is_active"], listed["last_error"]) == (False, "paused_credential_revoked")
    assert "revoked" not in words(http.post(f"watches/{uid}/active", data={"active": "yes"}, follow_redirects=True))
    assert is_on(ana)


def test_a_watch_pauses_when_its_app_stops_signing_in(tmp_path):
    with serving(tmp_path, embedding_model="none") as server, closing(Person(server)) as ana:
        tokens = App(server).tokens(signed_in(ana), access="write", default_scope=ana.scope_id)
        tool_with(ana, tokens["access_token"])(mode="create", name="App's")
        for days, reason in ((29, None), (31, "paused_credential_expired"), (61, "paused_credential_expired")):
            with travel(time.time() + days * DAY):
                housekeeping.sweep(server.runtime)  # which in the end removes the credential's row
                assert watches.list_watches(ana.scope)[0].paused_because == reason


def test_a_watch_from_a_sign_in_outlasts_it_but_not_the_right_to_write(ana, luis):
    ana.share_with(luis, "writer")
    browser = signed_in(luis)
    browser.post(f"/scopes/{ana.scope_id}/watches", data={"name": "His"})
    browser.post("/logout")
    assert is_on(ana)
    membership.set_role(ana.scope, luis.caller.user.id, "reader")
    assert not is_on(ana)


def test_a_watch_pauses_when_auth_secret_changes(tmp_path):
    def active(secret, **create):
        with (
            serving(tmp_path, embedding_model="none", auth_secret=secret * 16) as server,
            mcp_client(f"{server.url}/mcp", secret * 16) as mcp,
        ):
            mcp.memory_watch(**create)
            return mcp.memory_watch()["watches"][0]["is_active"]

    assert [active("a", mode="create", name="Old"), active("a"), active("b")] == [True, True, False]


@pytest.mark.parametrize("revoke", [False, True])
@pytest.mark.parametrize("way", ["change", "reset"])
def test_a_new_password_offers_to_revoke_keys_and_apps_and_pause_watches(server, ana, way, revoke):
    browser, app = signed_in(ana), App(server)
    tokens = app.tokens(browser)
    browser.post(f"/scopes/{ana.scope_id}/watches", data={"name": "Mine"})
    if way == "change":
        page, action, form = "/account", "/account/password", {"password": PASSWORD, "new_password": "another password"}
    else:
        page = action = profiles.reset_link(server.runtime, ana.caller.user)
        form = {"password": "another password"}
    assert "Also revoke my keys and apps, and pause my watches API keys: 1. Apps: 1. Watches: 1." in words(
        browser.get(page)
    )
    assert browser.post(action, data=form | ({"revoke": 1} if revoke else {})).status_code == 303
    working = [ana.http.get("/auth/me").is_success, app.works(tokens), watches.list_watches(ana.scope)[0].active]
    assert working == [not revoke] * 3
    assert ("set a new password" in words(browser.get(f"/scopes/{ana.scope_id}/watches"))) == revoke
