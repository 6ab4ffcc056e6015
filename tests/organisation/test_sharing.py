"""Groups, several owners, and what becomes of a scope when people go."""

import time
from contextlib import closing

import pytest

from keepwell.domain.errors import ForbiddenError, InvalidError
from keepwell.domain.identity.accounts import normal_emails
from keepwell.operations.history import privacy, reading
from keepwell.operations.identity import administration, groups, membership, offboarding, scopes
from keepwell.operations.transfer import backups
from keepwell.operations.webhooks import watches
from tests.operating.test_backups import ana_on
from tests.support.apps import App
from tests.support.clock import travel
from tests.support.people import Person
from tests.support.servers import Installation, serving
from tests.support.transcripts import captured
from tests.support.visitors import PASSWORD, hidden_in, invite, shown_once, signed_in, visitor, words

pytestmark = pytest.mark.one_database

SCOPES = "/api/keepwell/scopes"


def role(person, scope_id):
    return next((each.role for each in person.caller.scopes() if each.id == scope_id), None)


def prompts(scope):
    return [record.said.prompt for record in reading.latest(scope, 10)]


def test_a_member_has_the_highest_of_their_roles_and_keeps_what_is_left(ana, luis, olga):
    ana.share_with(luis, "reader")
    group_id, his_id = ana.share_through_group(luis, "writer", olga), luis.caller.user.id
    captured(luis.caller.scope(ana.scope_id).for_writing(), "His own words")
    with pytest.raises(ForbiddenError, match="higher role"):
        membership.set_role(ana.scope, his_id, "reader")
    groups.remove_role(ana.scope, group_id)
    assert role(luis, ana.scope_id) == "reader"

    groups.set_role(ana.scope, group_id, "writer")
    membership.remove_member(ana.scope, his_id)
    assert role(luis, ana.scope_id) == "writer"
    assert "comes from the group" in words(signed_in(luis).post(f"/scopes/{ana.scope_id}/leave"))

    membership.set_role(ana.scope, his_id, "writer")
    groups.delete(olga.caller, group_id)
    assert (role(luis, ana.scope_id), role(ana, ana.scope_id)) == (None, "owner")
    assert prompts(luis.caller.personal_scope()) == ["His own words"]


def test_a_scope_is_shared_only_with_ones_own_groups_and_then_takes_no_save_that_does_not_name_it(ana, olga):
    group_id, http = groups.create(olga.caller, f"Empty {ana.email}"), signed_in(ana)
    sent = {"group": group_id, "role": "reader"}
    assert http.post(f"/scopes/{ana.scope_id}/groups", data=sent).status_code == 404
    groups.add_people(olga.caller, group_id, [ana.email])
    assert http.post(f"/scopes/{ana.personal_id}/groups", data=sent).status_code == 403
    assert http.post(f"/scopes/{ana.scope_id}/groups", data=sent).status_code == 303
    assert ana.http.post("/api/keepwell/entries", json={"entries": [{"text": "Mine"}]}).status_code == 403


def test_a_stale_members_page_does_not_let_a_removed_group_back_in(ana, luis, olga):
    group_id, http = groups.create(olga.caller, f"Stale {ana.email}"), signed_in(ana)
    groups.add_people(olga.caller, group_id, [ana.email, luis.email])
    groups.set_role(ana.scope, group_id, "writer")
    page = http.get(f"/scopes/{ana.scope_id}/members")
    sent = {name: hidden_in(page, name) for name in ("group", "only_change")} | {"role": "reader"}
    assert http.post(f"/scopes/{ana.scope_id}/groups", data=sent).status_code == 303
    groups.remove_role(ana.scope, group_id)

    answer = http.post(f"/scopes/{ana.scope_id}/groups", data=sent)

    assert ("no longer has a role" in answer.text, groups.roles_in(ana.scope)) == (True, [])


@pytest.mark.parametrize(
    "typed",
    ["a@x.io b@x.io", "A@x.io,\r\n\r\nb@x.io; a@x.io;", '"Gil, Ana" <a@x.io>, Bo Li <b@x.io>', "a@x.io\tBo <b@x.io>"],
)
def test_a_list_of_addresses_is_read_however_it_was_copied(typed):
    assert normal_emails(typed) == ["a@x.io", "b@x.io"]


def test_several_people_are_invited_at_once_or_none_is(ana):
    http = signed_in(ana)
    assert "“oops” is not an email address" in words(invite(http, ana, "one@example.com, oops"))
    assert invite(http, ana, f"one@example.com\ntwo@example.com\n{ana.email}").text.count("/invitations/") == 2
    with pytest.raises(InvalidError, match="up to 100"):
        normal_emails(" ".join(f"{n}@example.com" for n in range(101)))


def test_a_scope_is_handed_over_and_always_keeps_an_owner(ana, luis):
    ana.share_with(luis, "writer")
    http, home = signed_in(ana), f"/scopes/{ana.scope_id}"
    invitation = shown_once(invite(http, ana, "late@example.com"))
    privacy.share(ana.scope, captured(ana.scope, "For all to see"))
    assert "needs an owner" in words(http.post(f"{home}/leave"))

    http.post(f"{home}/members/{luis.caller.user.id}/role", data={"role": "owner"})
    http.post(f"{home}/leave")
    assert visitor(ana.server).get(invitation).status_code == 404
    assert prompts(ana.caller.personal_scope()) == ["For all to see"]
    http.post("/account/delete", data={"password": PASSWORD})

    his = luis.caller.scope(ana.scope_id).as_owner()
    assert (his.owner_name, prompts(his)) == ("Luis", ["For all to see"])


def test_removing_the_only_owner_passes_the_scope_on_and_erases_what_was_private(ana, luis, olga, person):
    ana.share_with(person("Rita"), "reader")
    ana.share_with(luis, "writer")
    entry, alone, her_id = ana.save("A decision"), ana.add_scope("Alone"), ana.caller.user.id
    captured(ana.scope, "Her own words")
    captured(luis.caller.scope(ana.scope_id).for_writing(), "His own words")
    http = signed_in(olga)
    assert http.post(f"/operator/users/{her_id}/remove").status_code == 403

    http.post(f"/operator/users/{her_id}/disable")
    assert f"{luis.email} now owns" in words(http.post(f"/operator/users/{her_id}/remove", follow_redirects=True))

    assert prompts(luis.caller.scope(ana.scope_id).as_owner()) == ["His own words"]
    assert luis.get(entry, scope_id=ana.scope_id)["author"] is None
    assert luis.http.get("/api/keepwell/entries", params={"scope": alone}).status_code == 404


def test_disabling_ends_every_way_in_on_every_replica_and_enabling_restores_them(tmp_path, database_url):
    folder, options = tmp_path / "data", {"embedding_model": "none"}
    with (
        serving(folder, database_url, **options) as one,
        serving(folder, database_url, **options) as other,
        closing(Person(one)) as ana,
    ):
        browser, app = signed_in(ana), App(one)
        tokens, invitation = app.tokens(browser), ana.invite("guest@example.com", "reader")
        watches.create_watch(scope := ana.scope, "All")

        def what_works():
            return {
                visitor(other).get(SCOPES, headers={"Authorization": f"Bearer {ana.key}"}).status_code == 200,
                browser.get("/scopes").status_code == 200,
                app.works(tokens),
                visitor(other).post("/auth/login", json={"email": ana.email, "password": PASSWORD}).is_success,
                visitor(other).get(invitation).status_code == 200,
                watches.list_watches(scope)[0].active,
            }

        Installation(folder, database_url).admin("disable-user", ana.email.upper())
        assert (what_works(), app.refresh(tokens).status_code) == ({False}, 400)
        offboarding.set_disabled(other.runtime, None, ana.caller.user, False)
        assert (what_works(), app.refresh(tokens).status_code) == ({True}, 200)


def test_a_key_expires_and_the_page_says_so(ana):
    http = signed_in(ana)
    assert http.post("/api-keys", data={"name": "CI", "reach": "all", "expires": "soon"}).status_code == 400
    key = ana.http_with(shown_once(http.post("/api-keys", data={"name": "CI", "reach": "all", "expires": " 2"})))
    assert key.get(SCOPES).status_code == 200
    with travel(time.time() + 2 * 86400 + 1):
        assert (key.get(SCOPES).status_code, ana.http.get(SCOPES).status_code) == (401, 200)
        assert "Expired" in words(http.get("/api-keys"))


def test_a_restore_undoes_no_offboarding_and_no_hand_over(tmp_path):
    with ana_on(tmp_path / "data") as ana:
        runtime = ana.server.runtime
        luis, mei, noa, olga = (
            Person(ana.server, name, operator=name == "Olga") for name in ("Luis", "Mei", "Noa", "Olga")
        )
        ana.share_with(luis, "writer")
        left, dropped = (ana.share_through_group(each, "writer", olga) for each in (mei, noa))
        backups.back_up(runtime, tmp_path / "backup")

        groups.remove_person(olga.caller, left, mei.caller.user.id)
        groups.delete(olga.caller, dropped)
        groups.remove_role(ana.scope, left)
        membership.set_role(ana.scope, luis.caller.user.id, "owner")
        membership.leave(ana.scope)
        administration.set_disabled(olga.caller, noa.caller.user.id, True)
        backups.restore(runtime, tmp_path / "backup")

        members = scopes.describe_scope(luis.caller.scope(ana.scope_id).as_owner()).members
        assert ([each.name for each in members], noa.caller.user.is_disabled) == (["Luis"], True)
        assert [each.name for each in groups.describe(olga.caller, left).people] == ["Ana"]


def test_an_automatic_copy_keeps_the_shared_scope_of_a_removed_account(tmp_path):
    with ana_on(tmp_path / "data") as ana, closing(Person(ana.server, "Luis")) as luis:
        runtime, entry = ana.server.runtime, ana.save("A decision")
        ana.share_with(luis, "writer")
        privacy.share(ana.scope, captured(ana.scope, "For all to see"))
        backups.back_up(runtime, tmp_path / "backup")
        copy = backups.restore(runtime, tmp_path / "backup").earlier

        offboarding.remove_account(runtime, None, ana.caller.user)
        backups.restore(runtime, copy)

        assert luis.get(entry, scope_id=ana.scope_id)["entry_text"] == "A decision"
        assert prompts(luis.caller.scope(ana.scope_id).as_owner()) == ["For all to see"]
