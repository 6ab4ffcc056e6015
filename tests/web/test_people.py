"""Accounts, sharing and mail, through the pages."""

import time
from urllib.parse import quote_plus

import pytest
from sqlalchemy import select

from keepwell.operations.core import quotas
from keepwell.operations.entries import attachments
from keepwell.operations.identity import credentials, profiles, scopes
from keepwell.settings import Plan
from keepwell.storage.identity import user_rows
from keepwell.storage.tables import metadata
from tests.support.apps import App
from tests.support.clock import travel
from tests.support.servers import serving
from tests.support.visitors import PASSWORD, hidden_in, invite, shown_once, signed_in, visitor, words

pytestmark = pytest.mark.one_database


def test_the_first_owner_sets_an_address_once_and_runs_the_server(installation):
    with serving(installation.data_dir, installation.environment["KEEPWELL_DATABASE_URL"] or None) as server:
        http, link = visitor(server), server.welcome.password_link
        assert 'value="nope"' in http.post(link, data={"email": "nope", "password": PASSWORD}).text
        http.post(link, data={"email": " Root@Example.com", "password": PASSWORD})
        assert http.post(link, data={"password": PASSWORD}).status_code == 404
        added = http.post("/operator", data={"email": "mei@example.com"})
        mei = visitor(server)
        mei.post(shown_once(added), data={"password": PASSWORD})
        http.post("/operator/users/2", data={"plan": "free"})
        assert "Your plan is free" in words(mei.get("/plan"))
        assert mei.post("/account/email", data={"email": "owner@localhost", "password": PASSWORD}).status_code == 409
        assert http.post("/operator", data={"email": "owner@localhost"}).status_code == 409
        assert "only operator" in words(http.post("/account/delete", data={"password": PASSWORD}))

        ticket = installation.admin("reset-password", "root@example.com").rpartition("/")[2]
        visitor(server).post(f"/password/{ticket}", data={"password": "another password"})
        assert http.get("/scopes").headers["location"] == "/login"


def test_a_new_password_ends_the_other_sign_ins(server, ana):
    here, there = signed_in(ana), visitor(server)
    answer = there.post("/login", data={"email": ana.email, "password": PASSWORD, "next": "//elsewhere.example"})
    assert answer.headers["location"] == "/scopes"
    here.post("/account/password", data={"password": PASSWORD, "new_password": "another password"})
    assert [http.get("/scopes").status_code for http in (here, there)] == [200, 303]
    assert there.post("/login", data={"email": ana.email, "password": "another password"}).status_code == 303


def test_every_form_that_takes_a_password_shares_the_accounts_limit(server, ana):
    http, sent = signed_in(ana), App(server).request | {"email": ana.email, "password": "wrong"}
    forms = ["/login", "/authorize", "/account/password", "/account/email", "/account/delete"]
    assert {http.post(path, data=sent).status_code for path in forms * 2} == {400, 401}
    assert {http.post(path, data=sent | {"password": PASSWORD}).status_code for path in forms} == {429}


def test_deleting_an_account_leaves_nothing_of_it_and_harms_no_one(server, person, luis):
    leaver = person("Quillon")
    luis.share_with(leaver, "writer")
    entry = leaver.save("# Quillon's secret", tags=["quillon"])
    given, kept = leaver.save("Left behind", luis.scope_id), luis.save("The same text")
    leaver.save("The same text")
    http = signed_in(leaver)
    http.post(f"/scopes/{leaver.scope_id}/entries/{entry}/attachments", files={"file": ("quillon.txt", b"x")})
    assert http.post("/account/delete", data={"password": PASSWORD}).status_code == 303
    for table in (each for each in metadata.tables.values() if each.name != "audit_log"):  # That keeps the address.
        assert "quillon" not in str(server.runtime.database.all(select(table))).lower(), table
    assert leaver.http.get("/api/v1/scopes").status_code == 401
    assert (luis.get(given)["author"], luis.get(kept)["entry_text"]) == (None, "The same text")


def test_an_invitation_takes_its_link_and_its_address_within_seven_days(ana, luis, person):
    owner, guest = signed_in(ana), signed_in(luis)
    link = shown_once(invite(owner, ana, luis.email.upper(), "reader"))
    assert signed_in(person("Mei")).post(link).status_code == 403
    with travel(time.time() + 7 * 86400 + 1):
        assert guest.post(link).status_code == 404
    assert [guest.post(link).status_code for _ in range(2)] == [303, 404]

    home = f"/scopes/{ana.scope_id}"
    assert guest.post(f"{home}/new", data={"text": "Mine"}).status_code == 403
    owner.post(f"{home}/members/{luis.caller.user.id}/role", data={"role": "writer"})
    saved = guest.post(f"{home}/new", data={"text": "Mine", "replaces": ana.save("Hers")}, follow_redirects=True)
    assert (saved.status_code, [each["entry_text"] for each in ana.search()["entries"]]) == (200, ["Mine"])
    guest.post(f"{home}/leave")
    assert luis.http.get("/api/v1/tags", params={"scope_id": ana.scope_id}).status_code == 403


@pytest.mark.parametrize("loss", ["leaving", "deletion"])
def test_a_key_that_loses_its_default_scope_does_not_turn_to_the_personal_one(ana, luis, loss):
    ana.share_with(luis, "writer")
    http = luis.http_with(luis.add_key(write=True, default_scope_id=ana.scope_id))
    own = luis.save("Mine alone", luis.personal_id)
    browser = signed_in(luis)
    assert "Its default scope is gone" not in words(browser.get("/api-keys"))
    if loss == "leaving":
        browser.post(f"/scopes/{ana.scope_id}/leave")
    else:
        scopes.delete_scope(ana.scope)
    assert "Its default scope is gone" in words(browser.get("/api-keys"))
    assert http.post("/api/purge", json={"confirm": "PURGE ALL DATA"}).status_code == 403
    assert luis.get(own, scope_id=luis.personal_id)["entry_text"] == "Mine alone"


def test_a_download_link_ends_with_its_key(server, ana):
    file = attachments.attach(ana.scope, ana.save("With a file"), "plan.txt", b"x")
    url, stranger = ana.call("get_attachment_download_url", attachment_id=file)["url"], visitor(server)
    assert stranger.get(url).content == b"x"
    credentials.revoke_all(ana.caller, ["key"])
    assert stranger.get(url).status_code == 404


def test_plans_bound_sharing_on_both_sides(person, ana):
    free = person("Mei", plan="free")
    http, owner = signed_in(free), signed_in(ana)
    link = shown_once(invite(http, free, "one@example.com"))
    assert invite(http, free, "two@example.com").status_code == 402
    http.post(f"/scopes/{free.scope_id}/members/withdraw", data={"email": "one@example.com"})
    assert http.get(link).status_code == 404
    assert http.post(f"/scopes/{free.personal_id}/members", data={"email": ana.email}).status_code == 403
    person("Luis").share_with(free, "reader")
    assert http.post(shown_once(invite(owner, ana, free.email))).status_code == 402


def test_a_guest_in_a_full_scope_is_told_whose_plan_it_is_and_no_refused_save_counts(server, person, luis, monkeypatch):
    monkeypatch.setitem(server.runtime.settings.plans, "tiny", Plan(entries=1))
    owner = person("Mei", plan="tiny")
    owner.share_with(luis, "writer")
    owner.save("The only entry")
    refused = signed_in(luis).post(f"/scopes/{owner.scope_id}/new", data={"text": "One more"})
    assert "In the plan of this scope's owner, the limit on entries is 1" in words(refused)
    for path, entry in (
        ("/api/keepwell/entries", {"text": "More"}),
        ("/api/v1/entries/bulk", {"entry_text": "More"}),
        ("/api/v1/entries/bulk", {"entry_text": "More", "event_date": "2999-01-01"}),
    ):
        answer = luis.http.post(path, json={"scope": owner.scope_id, "scope_id": owner.scope_id, "entries": [entry]})
        assert answer.status_code == 402 or answer.json()["failed_count"] == 1
    assert quotas.usage(owner.caller).used["interactions"] == 1


def test_only_the_newest_password_link_works(server, ana):
    links = [ana.password_link, *(profiles.reset_link(server.runtime, ana.caller.user) for _ in range(2))]
    assert [visitor(server).get(link).status_code for link in links] == [404, 404, 200]


def test_an_invited_person_without_a_password_is_led_to_one(ana, luis):
    page = visitor(ana.server).get(shown_once(invite(signed_in(ana), ana, luis.email)))
    assert ("If you have no password yet" in words(page), "href='/forgot'" in page.text) == (True, True)


def test_withdrawing_an_invitation_that_was_accepted_meanwhile_says_so(ana, luis):
    owner = signed_in(ana)
    signed_in(luis).post(shown_once(invite(owner, ana, luis.email)))
    refused = owner.post(f"/scopes/{ana.scope_id}/members/withdraw", data={"email": luis.email})
    assert (refused.status_code, "no longer open" in words(refused)) == (404, True)


def test_scopes_of_one_name_are_told_apart_in_every_list(server, ana, luis):
    ana.share_with(luis, "writer")
    http, second = signed_in(luis), luis.add_scope("work")
    luis.add_key(scopes={ana.scope_id: True, luis.scope_id: True, second: True})
    names = ["Work (Ana)", f"Work (Luis, #{luis.scope_id})", f"work (Luis, #{second})"]
    for address, times in (("/scopes", 1), ("/api-keys", 3), (App(server).address, 2)):
        page = words(http.get(address))
        assert min(page.count(name) for name in names) >= times, address
        assert "Personal (" not in page
    assert all(f'data-command="{name}"' in http.get("/account").text for name in names)


def test_a_key_shows_the_default_scope_that_automatic_chose_and_when_that_is_shared(ana, luis):
    http = signed_in(ana)
    assert "Default scope: Work Never used" in words(http.get("/api-keys"))
    ana.share_with(luis, "reader")
    assert "Default scope: Work That scope is shared now" in words(http.get("/api-keys"))


def test_leaving_and_removing_say_where_private_history_goes_and_only_the_owners_archive_has_the_trash(ana, luis):
    ana.share_with(luis, "reader")
    owner, reader, home = signed_in(ana), signed_in(luis), f"/scopes/{ana.scope_id}"
    assert "private history moves to their personal scope" in owner.get(f"{home}/members").text
    assert "private history moves to your personal scope" in reader.get(f"{home}/members").text
    assert ["the trash too" in words(http.get(f"{home}/data")) for http in (owner, reader)] == [True, False]


def test_a_stale_tab_undoes_no_setting_that_it_left_alone(server, ana, luis):
    with server.runtime.database.transaction() as tx:
        user_rows.set_columns(tx, ana.caller.user.id, operator=True)
    http, row = signed_in(ana), f"/operator/users/{luis.caller.user.id}"
    http.post(row, data={"plan": luis.caller.user.plan, "operator": "on"})
    seen = [hidden_in(http.get(page), "seen") for page in (f"/operator?q={luis.email}", "/account")]
    http.post(row, data={"plan": luis.caller.user.plan})
    http.post("/account", data={"name": "Ana", "time_zone": "Asia/Tokyo", "language": "en"})

    saved = http.post(f"{row}?q={luis.email[:4]}&page=2", data={"plan": "free", "operator": "on", "seen": seen[0]})
    http.post("/account", data={"name": "Anna", "time_zone": "UTC", "language": "en", "seen": seen[1]})

    assert (luis.caller.user.plan, luis.caller.user.operator) == ("free", False)
    assert (ana.caller.user.name, ana.caller.user.time_zone) == ("Anna", "Asia/Tokyo")
    assert saved.headers["location"] == "/operator?q=luis&page=2"
    assert f'action="{row}?q={quote_plus(luis.email)}"' in http.get("/operator", params={"q": luis.email}).text
    with server.runtime.database.transaction() as tx:
        user_rows.set_columns(tx, ana.caller.user.id, operator=False)
