import time
from contextlib import closing
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from keepwell.domain.errors import InvalidError, NotFoundError
from keepwell.operations.identity import accounts, administration, groups, profiles, single_sign_on
from keepwell.runtime import read_settings
from keepwell.storage.identity import credential_rows
from tests.organisation.conftest import logged, through_provider
from tests.support.apps import App
from tests.support.browsers import choose_password, press
from tests.support.people import Person
from tests.support.visitors import PASSWORD, invite, shown_once, signed_in, visitor, words

FAULTS = {
    "wrong nonce": {"claims": {"nonce": "another"}},
    "wrong audience": {"claims": {"aud": "another"}},
    "wrong issuer": {"claims": {"iss": "https://login.example.com"}},
    "wrong signature": {"signature": True},
    "has expired": {"claims": {"exp": 1_000_000}},
    "cannot be reached": {"down": "/token"},
}


def account(provider, subject):
    return accounts.find_user(provider.server.runtime, f"{subject}@example.com")


def test_a_newcomer_signs_in_on_the_way_to_an_apps_consent_page(provider, page):
    subject = provider.person(name="Mei Tanaka")
    page.goto(f"/authorize?{urlencode(App(provider.server).request)}")
    through_provider(page, subject)

    expect(page.get_by_role("button", name="Allow")).to_be_visible()
    assert account(provider, subject).name == "Mei Tanaka"
    (row,) = logged(provider.server, person=f"{subject}@example.com", action="signin.succeeded")
    assert ("single sign-on" in row.detail, row.address) == (True, "127.0.0.1")


def test_each_faulty_answer_is_refused_by_name_and_a_rotated_key_works(provider, page):
    subject = provider.person()

    def refused(reason):
        expect(page.get_by_role("alert")).to_contain_text(reason)
        assert "auth_token" not in [cookie["name"] for cookie in page.context.cookies()]
        page.context.clear_cookies()

    for reason, fault in FAULTS.items():
        provider.control(fault=fault)
        http, answer = provider.sign_in(subject)
        assert (reason in words(answer), "auth_token" in http.cookies) == (True, False)
        assert reason in logged(provider.server, action="signin.failed")[0].detail

    provider.control(fault={"down": "/"})
    page.goto("/sso")
    refused("cannot be reached")

    for who, reason in ((provider.person(email_verified=False), "has not verified"), ("nobody", "access_denied")):
        page.goto("/login")
        through_provider(page, who)
        refused(reason)

    page.goto("/sso")
    (own,) = (cookie["name"] for cookie in page.context.cookies() if cookie["name"].startswith("sso_"))
    page.goto(f"/sso/callback?code=any&state={own.removeprefix('sso_')}{'0' * 24}")
    refused("wrong state")
    with pytest.raises(NotFoundError):
        account(provider, subject)

    provider.control(rotate=True, fault={"claims": {}})  # An answer that is signed again but not spoiled passes.
    page.goto("/login")
    through_provider(page, subject)
    page.wait_for_url("**/scopes")


def test_an_account_is_known_by_its_subject_and_linked_only_by_a_verified_address(provider, lead):
    unverified = provider.person(email=lead.email, email_verified=False)
    assert provider.sign_in(unverified)[1].status_code == 403

    subject = provider.person(email=lead.email.upper())
    assert lead.email in words(provider.sign_in(subject)[0].get("/account"))
    provider.person(subject, email="renamed@example.com")
    assert lead.email in words(provider.sign_in(subject)[0].get("/account"))
    assert lead.http.get("/api/keepwell/scopes").status_code == 200

    successor = provider.person(email=lead.email)
    assert "linked to someone else" in words(provider.sign_in(successor)[1])
    single_sign_on.unlink(provider.server.runtime, lead.caller.user)
    assert provider.sign_in(successor)[1].status_code == 200


def test_a_signed_in_owner_links_an_account_that_has_another_address(provider, page, lead):
    subject = provider.person(email_verified=False)
    choose_password(page, lead.password_link)
    page.goto("/account")
    page.locator("form[action='/account/sso']").get_by_label("Current password").fill(PASSWORD)
    press(page, "Link this account")
    page.locator("[name=login]").fill(subject)
    press(page, "Go")

    expect(page.get_by_text("This account is linked")).to_be_visible()
    assert lead.email in words(provider.sign_in(subject)[0].get("/account"))


def test_whoever_typed_a_colleagues_address_first_loses_the_account_to_them(provider, lead):
    subject, earlier = provider.person(), visitor(provider.server)
    email = f"{subject}@example.com"
    earlier.post(shown_once(invite(signed_in(lead), lead, email)), data={"password": PASSWORD})
    key = shown_once(earlier.post("/api-keys", data={"name": "Mine", "reach": "all"}))

    assert "no longer work" in words(provider.sign_in(subject)[1])

    assert earlier.get("/scopes").status_code == 303
    assert lead.http_with(key).get("/api/keepwell/scopes").status_code == 401
    assert earlier.post("/login", data={"email": email, "password": PASSWORD}).status_code == 401


def test_domains_limit_who_signs_in_and_a_disabled_account_stays_out(provider, lead):
    insider, outsider = provider.person(), provider.person(email="eve@example.com.example.org")
    with provider.settings(oidc_domains=["example.com"]):
        assert [provider.sign_in(each)[1].status_code for each in (insider, outsider)] == [200, 403]
    administration.set_disabled(lead.caller, account(provider, insider).id, True)
    assert "disabled" in words(provider.sign_in(insider)[1])


def test_the_providers_claim_keeps_its_groups_at_each_sign_in_and_leaves_an_operators_alone(provider, lead):
    home, name, own = f"/scopes/{lead.scope_id}", f"devs of {lead.email}", f"admins of {lead.email}"
    groups.set_role(lead.scope, groups.create(lead.caller, name, from_provider=True), "reader")
    groups.set_role(lead.scope, groups.create(lead.caller, own), "writer")
    http, _ = provider.sign_in(subject := provider.person(groups=[name, own, "another"]))
    assert [http.get(home + path).status_code for path in ("", "/new")] == [200, 403]

    provider.sign_in(provider.person(subject))

    assert http.get(home).status_code == 404
    assert [
        row.scope_name for row in logged(provider.server, person=f"{subject}@example.com", action="member.removed")
    ] == ["Work"]


def test_forms_that_ask_for_a_password_take_a_recent_sign_in_instead(provider):
    http, _ = provider.sign_in(subject := provider.person())
    assert 'name="password"' not in http.get("/account").text
    assert profiles.ask_for_reset(provider.server.runtime, "::1", f"{subject}@example.com") is None
    with provider.server.runtime.database.transaction() as tx:
        (sign_in,) = credential_rows.of_user(tx, account(provider, subject).id, ["signin"])
        credential_rows.set_columns(tx, sign_in.id, created_at=time.time() - 3600)
    assert "Sign in again" in words(http.post("/account/delete"))

    provider.sign_in(subject, http)
    assert http.post("/account/email", data={"email": f"new.{subject}@example.com"}).status_code == 303
    assert http.post("/account/delete").status_code == 303


def test_with_passwords_off_no_form_takes_one_and_an_operators_link_still_signs_in(provider, lead):
    server = provider.server
    invitation = shown_once(invite(signed_in(lead), lead, "guest@example.com"))
    sent = App(server).request | {"email": lead.email, "password": PASSWORD}
    with provider.settings(passwords=False, signup="open"), closing(Person(server)) as ana:
        http = visitor(server)
        assert 'type="password"' not in http.get("/login").text + http.get(invitation).text
        assert {http.post(path, data=sent).status_code for path in ("/login", "/authorize", "/signup", invitation)} == {
            403
        }
        assert {http.post(f"/auth/{path}", json=sent).status_code for path in ("login", "signup")} == {403}
        assert ana.email in words(http.post(ana.password_link) and http.get("/account"))


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"oidc_issuer": "http://login.example.com", "oidc_client_id": "k"}, "KEEPWELL_OIDC_ISSUER"),
        ({"oidc_issuer": "https://login.example.com"}, "KEEPWELL_OIDC_CLIENT_ID"),
        ({"oidc_issuer": "https://accounts.google.com", "oidc_client_id": "k"}, "KEEPWELL_OIDC_DOMAINS"),
        ({"passwords": "off"}, "KEEPWELL_PASSWORDS"),
    ],
)
def test_settings_that_would_let_in_everyone_or_nobody_are_refused(settings, named):
    with pytest.raises(InvalidError) as refusal:
        read_settings(**settings)
    assert refusal.value.field == named
