"""A restored backup lets nobody in again, and brings back nothing that was forgotten."""

from contextlib import closing

from keepwell.operations.history import forgetting, privacy, reading
from keepwell.operations.identity import credentials, membership, profiles
from keepwell.operations.transfer import backups
from tests.operating.test_backups import ana_on
from tests.support.apps import App
from tests.support.people import Person
from tests.support.servers import Installation
from tests.support.transcripts import captured
from tests.support.visitors import PASSWORD, signed_in, visitor

API = "/api/keepwell"


def prompts(scope):
    return sorted(record.said.prompt for record in reading.latest(scope, 20))


def test_what_was_revoked_since_the_backup_stays_revoked_and_the_command_says_so(tmp_path, database_url):
    with ana_on(tmp_path / "data", database_url) as ana:
        server, browser = ana.server, signed_in(ana)
        luis, mei, noa = (Person(server, name) for name in ("Luis", "Mei", "Noa"))
        for guest in (luis, mei, noa):
            ana.share_with(guest, "writer")
        captured(luis.caller.scope(ana.scope_id).for_writing(), "Mine alone")
        signed_in(noa)
        app, renewed = App(server), App(server)
        tokens, spent = app.tokens(browser), renewed.tokens(browser)
        invitation = ana.invite("guest@example.com", "reader")
        backups.back_up(server.runtime, tmp_path / "backup")

        newest = renewed.refresh(spent).json()
        app.http.post("/revoke", data={"token": tokens["access_token"]}).raise_for_status()
        credentials.revoke_all(ana.caller, ["key"])
        profiles.change_password(ana.caller, "::1", PASSWORD, f"{PASSWORD}!")
        membership.withdraw(ana.scope, "guest@example.com")
        membership.remove_member(ana.scope, luis.caller.user.id)
        membership.set_role(ana.scope, mei.caller.user.id, "reader")
        profiles.delete_account(noa.caller, "::2", PASSWORD)
        done = Installation(tmp_path / "data", database_url).run("admin", "restore", tmp_path / "backup")

        assert [each.http.get(f"{API}/scopes").status_code for each in (ana, noa, luis)] == [401, 401, 200]
        assert (app.works(tokens), renewed.works(newest), browser.get("/account").status_code) == (False, True, 303)
        logins = [{"email": ana.email, "password": password} for password in (PASSWORD, f"{PASSWORD}!")]
        assert [visitor(server).post("/auth/login", json=each).status_code for each in logins] == [401, 200]
        assert visitor(server).get(invitation).status_code == 404
        assert luis.http.get(f"{API}/entries", params={"scope": ana.scope_id}).status_code == 403
        assert prompts(luis.caller.personal_scope()) == ["Mine alone"]
        assert mei.caller.scope(ana.scope_id).role == "reader"
        assert "stay revoked: 5\nMemberships that stay ended or read-only: 3\n" in done.stdout
        assert f"The deleted account {noa.email} is back" in done.stderr
        for each in (luis, mei, noa):
            each.close()


def test_undoing_a_restore_gives_back_the_access_that_was_granted_after_the_backup(tmp_path):
    with ana_on(tmp_path / "data") as ana, closing(Person(ana.server, "Luis")) as luis:
        runtime = ana.server.runtime
        backups.back_up(runtime, tmp_path / "backup")
        ana.share_with(luis, "writer")
        newer = luis.http_with(luis.add_key())
        undone = backups.restore(runtime, backups.restore(runtime, tmp_path / "backup").earlier)
        assert newer.get(f"{API}/entries", params={"scope": ana.scope_id}).status_code == 200
        assert undone.withheld.unexplained == [(luis.email, "Work")]


def test_a_restore_on_a_new_machine_warns_that_revocations_are_unknown(tmp_path):
    with ana_on(tmp_path / "data") as ana:
        backups.back_up(ana.server.runtime, tmp_path / "backup")
    done = Installation(tmp_path / "new").run("admin", "restore", tmp_path / "backup")
    assert "revoked after the backup works again" in " ".join(done.stderr.split())


def test_history_that_was_forgotten_or_made_private_since_the_backup_stays_so(tmp_path, database_url):
    with ana_on(tmp_path / "data", database_url) as ana, closing(Person(ana.server, "Luis")) as luis:
        ana.share_with(luis, "reader")
        ids = {name: captured(ana.scope, name, conversation=name) for name in ("forgotten", "private", "shared")}
        for id in ids.values():
            privacy.share(ana.scope, id)
        backups.back_up(ana.server.runtime, tmp_path / "backup")
        forgetting.forget(ana.scope, "forgotten")
        privacy.unshare(ana.scope, ids["private"])

        assert backups.restore(ana.server.runtime, tmp_path / "backup").withheld_records == 3
        assert prompts(ana.scope) == ["private", "shared"]
        assert prompts(luis.caller.scope(ana.scope_id)) == ["shared"]
