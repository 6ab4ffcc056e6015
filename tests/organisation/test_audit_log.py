"""Whatever changes access leaves a row in the audit log. The cases come from the declarations."""

import csv
import io
import json
import time
from contextlib import closing, contextmanager
from uuid import uuid4

import pytest
from sqlalchemy import func, select
from typer.main import get_command

from keepwell.cli.installation import admin
from keepwell.domain.identity.audit import ACTIONS
from keepwell.operations import housekeeping
from keepwell.operations.entries import trash
from keepwell.operations.identity import administration, credentials, membership, profiles, scopes
from keepwell.operations.transfer import backups
from keepwell.operations.webhooks import watches
from keepwell.storage.tables import audit_log, metadata
from keepwell.web.routing import PAGES
from tests.cli.conftest import Command
from tests.organisation.conftest import logged
from tests.support.apps import App
from tests.support.calls import call
from tests.support.clock import travel
from tests.support.people import Person
from tests.support.servers import serving
from tests.support.visitors import PASSWORD, signed_in, visitor, words
from tests.test_isolation import GROUPS, arguments_for, name_of, stock

pytestmark = pytest.mark.one_database

# These columns say who may do what. A table that is named without any counts whole.
ACCESS = {
    "users": ("id", "email", "password_hash", "operator", "is_disabled", "plan"),
    "scopes": ("uuid", "owner_id", "secrets", "history_days"),
    "credentials": ("id", "revoked_at"),
    "watches": ("id", "active", "webhook_url", "user_id"),
    **dict.fromkeys(["members", "groups", "group_members", "group_roles", "grants", "identities", "tickets"], ()),
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("data"), embedding_model="none", signup="open") as server:
        yield server


@contextmanager
def audited(server, name, changed):
    """Fail if the block changes access and writes no row. If it changes access, its name is added to `changed`."""

    def state():
        tables = [(metadata.tables[table], columns) for table, columns in ACCESS.items()]
        queries = [select(*table.c[columns] if columns else table.c) for table, columns in tables]
        queries[1] = queries[1].where(metadata.tables["scopes"].c.history_of.is_(None))
        db = server.runtime.database
        return [set(db.all(query)) for query in queries], db.value(select(func.count()).select_from(audit_log))

    access, rows = state()
    yield
    access_after, rows_after = state()
    if access_after != access:
        assert rows_after > rows, f"{name} changed access and left no row"
        changed.add(name)


def test_the_check_notices_a_change_without_a_row(site):
    ana, luis = Person(site), Person(site, "Luis")
    with pytest.raises(AssertionError, match="left no row"), audited(site, "sharing directly", set()):
        ana.share_with(luis, "reader")


def test_every_form_that_changes_access_leaves_a_row(site):
    changed, http = set(), None
    for page in (
        each for each in PAGES if each.method == "POST" and not {"{entry_id}", "review"} & set(each.path.split("/"))
    ):
        if http is None:
            ana, luis, app = Person(site, operator=True), Person(site, "Luis"), App(site)
            ana.share_with(luis, "owner")
            http, group_id = signed_in(ana), ana.share_through_group(luis, "reader", ana)
            app.tokens(http)
            visitor(site).post("/login", data={"email": ana.email, "password": PASSWORD})
            invitation = ana.invite(guest := f"{uuid4().hex}@example.com", "reader")
            watch = watches.create_watch(ana.scope, "All").uid
        kind = {"api-keys": "key", "apps": "oauth"}.get(page.path.split("/")[1], "signin")
        ids = {
            "scope_id": ana.scope_id,
            "user_id": luis.caller.user.id,
            "group_id": group_id,
            "uuid": credentials.active(ana.caller, kind)[0].uuid,
            "ticket": (invitation if "invitations" in page.path else luis.password_link).rpartition("/")[2],
            "watch": watch,
        }
        if page.path.startswith("/operator") and page.path.endswith(("enable", "remove")):
            administration.set_disabled(ana.caller, luis.caller.user.id, True)
        email = {"/login": ana.email, "/groups/{group_id}": "owner@localhost"}.get(page.path, guest)
        form = app.request | {"email": email, "password": PASSWORD, "new_password": PASSWORD, "name": uuid4().hex}
        form |= {"role": "writer", "group": group_id, "plan": "free", "reach": "all", "decision": "allow"}
        form |= {"confirm": "Work", "days": 30, "language": "en", "secrets": "warn", "time_zone": "UTC"}
        path = page.path.format_map(dict.fromkeys(["snapshot", "record_id", "attachment_id"], 1) | ids)
        with audited(site, page.path, changed):
            (visitor(site) if "{ticket}" in page.path else http).post(path, data=form)
        http = None if page.path in changed else http

    about_access = (
        "/operator",
        "/groups",
        "/api-keys",
        "/apps",
        "/scopes/{scope_id}/members",
        "/scopes/{scope_id}/groups",
    )
    expected = {page.path for page in PAGES if page.method == "POST" and page.path.startswith(about_access)}
    expected |= {"/login", "/logout", "/signup", "/authorize", "/account/delete", "/account/password", "/account/email"}
    expected |= {"/invitations/{ticket}", "/password/{ticket}", "/scopes/{scope_id}/leave", "/scopes/{scope_id}/delete"}
    assert expected - changed == set(), "these forms were not really tried"


def test_every_tool_and_route_that_changes_access_leaves_a_row(site):
    changed = set()
    with closing(Person(site)) as ana:
        own = stock(ana, ana.personal_id, "ordinary")
        for action in sorted(
            (each for group in GROUPS.values() for each in group), key=lambda each: "purge" in each.name
        ):
            with audited(site, name_of(action), changed):
                call(ana.http, action, list(arguments_for(action, own.scope_id, own, own))[1])
        app, browser, http = App(site), signed_in(ana), visitor(site)
        tokens, login = app.tokens(browser), {"email": ana.email, "password": PASSWORD}
        for path, sent in [
            ("/revoke", {"token": tokens["access_token"]}),
            ("/auth/signup", login | {"email": f"new.{ana.email}"}),
            ("/auth/login", login),
            ("/auth/sessions/revoke", {"all": True}),
            ("/auth/logout", {}),
        ]:
            with audited(site, path, changed):
                http.post(path, json=sent)
            assert path in changed
    assert changed >= {"POST /api/keepwell/scopes", "PUT /api/keepwell/secrets", "memory_watch"}


def test_every_admin_command_leaves_a_row_that_names_it(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("KEEPWELL_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setenv("KEEPWELL_EMBEDDING_MODEL", "none")
    with serving(tmp_path / "data", embedding_model="none") as server:
        ana, luis, keepwell = Person(server), Person(server, "Luis"), Command(monkeypatch, capsys)
        ana.share_with(luis, "reader")
        backups.back_up(server.runtime, tmp_path / "earlier")
        arguments = {
            **{name: [] for name in ("scrub", "reindex", "audit")},
            "backup": [tmp_path],
            "restore": [tmp_path / "earlier"],
            "move-to": [f"sqlite:///{tmp_path}/moved.db"],
            "add-user": ["new@example.com"],
            "add-scope": [ana.email, "More"],
            "add-key": [ana.email, "--expires", "30"],
            "add-owner": [luis.email, ana.scope_id],
            "draw-facts": [ana.scope_id, "--per-day", "5"],
            "set-plan": [ana.email, "free"],
            "remove-user": [Person(server, "Mei").email],
        }
        commands = sorted(get_command(admin.app).commands, key=lambda name: name == "restore")
        for name in commands:
            done = keepwell("admin", name, *map(str, arguments.get(name, [ana.email])))
            assert done.code == 0, done

        rows = [json.loads(line) for line in keepwell("admin", "audit", "--json").out.splitlines()]
        assert {f"keepwell admin {name}" for name in commands} - {row["credential"] for row in rows} == set()
        (key,) = (row for row in rows if row["credential"] == "keepwell admin add-key")
        assert (key["actor"], key["account"], key["detail"].endswith("for 30 days")) == (None, ana.email, True)


def test_a_row_says_who_did_what_to_whom_with_which_credential_and_from_where(server, ana, luis):
    ana.share_with(luis, "writer")
    http = signed_in(ana)
    http.headers["X-Forwarded-For"] = "203.0.113.7"
    http.post(f"/scopes/{ana.scope_id}/members/{luis.caller.user.id}/remove")
    ana.mcp.memory_watch(mode="create", name="All")

    watched, removed = (
        logged(server, person=ana.email, action=each)[0] for each in ("watch.created", "member.removed")
    )
    assert (removed.actor, removed.account, removed.scope_name, removed.address) == (
        ana.email,
        luis.email,
        "Work",
        "203.0.113.7",
    )
    assert (removed.credential.split()[0], watched.credential.split()[0], watched.address) == (
        "sign-in",
        "key",
        "127.0.0.1",
    )


def test_the_log_holds_no_text_and_no_secret(server, ana, olga):
    """The export has the names of other tests' scopes and groups too, so no other test may use this word."""
    http, token = signed_in(ana), "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
    trash.erase_entry(ana.scope, ana.save("# Ushuaia"))
    scopes.configure_scope(
        ana.scope, name="Work", context="Ushuaia", instructions="", language="en", context_ranking=True
    )
    watches.create_watch(ana.scope, "Ushuaia", webhook_url="https://hooks.example.com/ushuaia", active=False)
    http.post("/api-keys", data={"name": token, "reach": "all"})
    http.post("/login", data={"email": "p@ushuaia", "password": "wrong"})
    http.post("/login", data={"email": ana.email, "password": "ushuaia"})
    link = profiles.reset_link(server.runtime, ana.caller.user)

    everything = signed_in(olga).get("/audit/export", params={"format": "jsonl"}).text
    assert [
        each for each in ("shuaia", token, ana.key, link[-40:], http.cookies["auth_token"]) if each in everything
    ] == []
    assert len(logged(server, person=ana.email, action="signin.failed")) == 1


def test_an_owner_reads_only_their_scopes_rows_in_pages_and_a_spreadsheet_gets_text(server, ana, luis, olga):
    ana.share_through_group(luis, "writer", olga, name=f"=HYPERLINK({ana.email})")
    membership.invite_all(ana.scope, [f"{n}@example.com" for n in range(60)], "reader")
    http, home = signed_in(ana), f"/scopes/{ana.scope_id}/audit"
    first = http.get(home, params={"action": "invitation.sent", "scope": luis.scope.info.uuid})
    rest = http.get(first.text.partition('rel="next" href="')[2].partition('"')[0].replace("&amp;", "&"))
    assert [page.text.count("<strong>Invitation made") for page in (first, rest)] == [50, 10]
    assert "Nothing matches" in words(http.get(home, params={"to": "2020-01-01"}))
    assert http.get(home, params={"from": "someday"}).status_code == 400

    rows = list(
        csv.DictReader(io.StringIO(http.get(f"{home}/export", params={"format": "csv"}).content.decode("utf-8-sig")))
    )
    assert {row["scope_uuid"] for row in rows} == {ana.scope.info.uuid}
    assert [row["detail"][:3] for row in rows if row["action"] == "scope.group_added"] == ["'=H"]
    assert signed_in(olga).get("/audit").text.count("<option value=") == 1 + len(ACTIONS)


def test_rows_outlive_an_account_and_end_only_with_the_retention(tmp_path):
    with serving(tmp_path, embedding_model="none", audit_days=30) as server:
        ana = Person(server)
        signed_in(ana).post("/account/delete", data={"password": PASSWORD})
        for days, is_kept in ((29, True), (31, False)):
            with travel(time.time() + days * 86400):
                housekeeping.sweep(server.runtime)
            assert bool(logged(server, person=ana.email, action="account.removed")) == is_kept
