"""Invitations, resets and confirmed addresses, through a real mail server."""

import email.policy
import re
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from sqlalchemy import select

from keepwell.operations.identity import profiles
from keepwell.operations.outbound import mail
from keepwell.settings import Settings
from keepwell.storage.tables import jobs
from keepwell.web import letters as account_letters
from tests.support.certificates import trusted_context
from tests.support.people import Person
from tests.support.servers import eventually, free_port, serving
from tests.support.visitors import PASSWORD, invite, shown_once, signed_in, visitor, words


@contextmanager
def mailbox(refusals=(), **options):
    """A mail server, which first gives each answer in the list `refusals` to one letter."""
    letters = []

    async def receive(_server, _session, envelope):
        if refusals:
            return refusals.pop()
        if not envelope.content.isascii() and "BODY=8BITMIME" not in envelope.mail_options:
            return "554 8-bit data was not declared"
        letters.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"

    controller = Controller(SimpleNamespace(handle_DATA=receive), hostname="127.0.0.1", port=free_port(), **options)
    controller.start()
    try:
        yield f"127.0.0.1:{controller.port}", letters
    finally:
        controller.stop()


def test_invitations_and_resets_go_by_mail(tmp_path):
    with (
        mailbox() as (address, letters),
        serving(tmp_path, embedding_model="none", smtp_url=f"smtp://{address}") as server,
    ):
        ana, newcomer = Person(server), visitor(server)
        owner = signed_in(ana)
        owner.post("/account", data={"name": "=?utf-8?q?A=0ABcc:_x@y.z?= Ñ", "time_zone": "utc", "language": "es"})
        assert invite(owner, ana, "new@example.com").status_code == 303
        assert (letters[0]["To"], letters[0]["Bcc"]) == ("new@example.com", None)
        assert "Ñ te invitó" in letters[0]["Subject"]
        newcomer.post(re.search(r"http\S+", letters[0].get_content())[0], data={"password": PASSWORD})
        assert newcomer.get(f"/scopes/{ana.scope_id}").status_code == 200

        for address in ("no@example.com", "owner@localhost", "new@example.com"):
            assert visitor(server).post("/forgot", data={"email": address}).headers["location"] == "/login"
        eventually(lambda: letters[-1]["To"] == "new@example.com" and letters[1:])
        (reset,) = letters[1:]
        link = re.search(r"http\S+", reset.get_content())[0]
        assert visitor(server).post(link, data={"password": "another password"}).status_code == 303
        assert newcomer.get("/scopes").status_code == 303


def test_when_mail_fails_the_owner_gets_the_link(tmp_path):
    with serving(tmp_path, embedding_model="none", smtp_url=f"smtp://127.0.0.1:{free_port()}") as server:
        ana = Person(server)
        answer = invite(signed_in(ana), ana, "new@example.com")
        assert "did not take" in words(answer)
        assert visitor(server).get(shown_once(answer)).status_code == 200


@pytest.mark.parametrize(
    ("scheme", "encryption", "certified", "sent"),
    [
        ("smtps", "ssl_context", "127.0.0.1", True),
        ("smtp", "tls_context", "127.0.0.1", True),
        ("smtps", "ssl_context", "other.test", False),
        ("smtp", "tls_context", "other.test", False),
        ("smtp", None, None, False),
    ],
)
def test_a_password_goes_only_encrypted_to_the_named_server(tmp_path, monkeypatch, scheme, encryption, certified, sent):
    monkeypatch.setattr(mail, "LOOPBACK_HOSTS", ())
    logins = []

    def authenticate(_server, _session, _envelope, _mechanism, login):
        logins.append((login.login, login.password))
        return AuthResult(success=True)

    options = {encryption: trusted_context(certified, tmp_path, monkeypatch)} if encryption else {}
    with mailbox(authenticator=authenticate, auth_require_tls=False, **options) as (address, letters):
        settings = Settings(data_dir=tmp_path, smtp_url=f"{scheme}://ana%40example.com:p%2Fss@{address}")
        assert mail.send(settings, mail.Letter("luis@example.com", "Hello", "Text")) == sent
    assert (len(letters), logins) == (sent, [(b"ana@example.com", b"p/ss")] * sent)


@pytest.mark.parametrize(("scheme", "encryption"), [("smtps", "ssl_context"), ("smtp", "tls_context")])
def test_each_letter_is_sent_encrypted_after_a_login_and_again_after_a_421(tmp_path, monkeypatch, scheme, encryption):
    monkeypatch.setattr(account_letters, "RETRY_SECONDS", (0, 0))
    refusals = []

    def authenticate(_server, _session, _envelope, _mechanism, login):
        return AuthResult(success=(login.login, login.password) == (b"keepwell", b"hush"), handled=False)

    # aiosmtpd counts only STARTTLS as encryption.
    options = {"auth_required": True, "require_starttls": True} if scheme == "smtp" else {"auth_require_tls": False}
    options[encryption] = trusted_context("127.0.0.1", tmp_path, monkeypatch)
    with (
        mailbox(refusals, authenticator=authenticate, **options) as (address, letters),
        serving(tmp_path, embedding_model="none", smtp_url=f"{scheme}://keepwell:hush@{address}") as server,
    ):

        def link_sent_by(request):
            refusals.extend(["421 Try again later"] * 2)
            request()
            letter = eventually(lambda: letters and letters.pop())
            assert refusals == []
            return re.search(r"http\S+", letter.get_content())[0]

        ana, http, moved = Person(server), visitor(server), {"email": "moved@example.com", "password": PASSWORD}
        reset = link_sent_by(lambda: http.post("/forgot", data={"email": ana.email}))
        assert http.post(reset, data={"password": PASSWORD}).status_code == 303
        confirmation = link_sent_by(lambda: http.post("/account/email", data=moved))
        assert link_sent_by(lambda: http.get(confirmation)) == server.url
        wrong = Settings(data_dir=tmp_path, smtp_url=f"{scheme}://keepwell:wrong@{address}")
        assert (mail.send(wrong, mail.Letter("luis@example.com", "Hello", "Text")), letters) == (False, [])


def test_a_waiting_reset_mail_keeps_its_link_sealed_and_is_dropped_once_a_newer_link_exists(tmp_path, monkeypatch):
    monkeypatch.setattr(account_letters, "RETRY_SECONDS", (0.1,) * 600)
    with (
        mailbox(["421 Try again later"] * 601) as (address, _),
        serving(tmp_path, embedding_model="none", smtp_url=f"smtp://{address}") as server,
    ):
        ana, waiting = Person(server), select(jobs.c.payload).where(jobs.c.lane == "mail")
        visitor(server).post("/forgot", data={"email": ana.email})
        assert "/password/" not in str(eventually(lambda: server.runtime.database.all(waiting)))
        from_operator = profiles.reset_link(server.runtime, ana.caller.user)
        eventually(lambda: not server.runtime.database.all(waiting))
        assert visitor(server).get(from_operator).status_code == 200


def test_a_relay_on_this_machine_may_insist_on_starttls_with_any_certificate(tmp_path, monkeypatch):
    options = {"tls_context": trusted_context("relay.test", tmp_path, monkeypatch), "require_starttls": True}
    with mailbox(**options) as (address, letters):
        assert mail.send(Settings(smtp_url=f"smtp://{address}"), mail.Letter("luis@example.com", "Hola", "“Mañana”"))
    assert letters[0].get_content().strip() == "“Mañana”"


@pytest.fixture(scope="module")
def mailing(tmp_path_factory):
    """A server with open sign-up and mail, and a function that waits for the next link sent to an address."""
    with (
        mailbox() as (address, letters),
        serving(
            tmp_path_factory.mktemp("data"), embedding_model="none", signup="open", smtp_url=f"smtp://{address}"
        ) as server,
    ):

        def link_for(to):
            letters.remove(letter := eventually(lambda: next((each for each in letters if each["To"] == to), None)))
            return re.search(r"http\S+", letter.get_content())[0]

        yield server, link_for


@pytest.mark.parametrize("route", ["/signup", "/auth/signup"])
def test_a_new_account_works_at_once_but_invites_only_once_its_address_is_confirmed(mailing, route):
    server, link_for = mailing
    http, account = visitor(server), {"email": f"new{len(route)}@example.com", "password": PASSWORD}
    http.post(route, **{"data" if route == "/signup" else "json": account})
    assert http.get("/api/memories").status_code == 200
    assert "Open the link that was sent" in words(http.get("/scopes"))
    members = http.post("/scopes", data={"name": "Shop", "language": "en"}).headers["location"] + "/members"
    guest = {"email": "guest@example.com", "role": "reader"}
    assert "Confirm your own address first" in words(http.post(members, data=guest))

    link = link_for(account["email"])
    assert visitor(server).get(link).headers["location"].startswith("/login?next=")
    assert signed_in(Person(server)).get(link).status_code == 403
    assert "is confirmed" in words(http.get(link, follow_redirects=True))
    assert (http.get(link).status_code, http.post(members, data=guest).status_code) == (404, 303)


def test_a_new_address_counts_once_it_is_confirmed_and_the_old_one_is_told(mailing):
    server, link_for = mailing
    http = signed_in(ana := Person(server))

    def change_to(address):
        http.post("/account/email", data={"email": address, "password": PASSWORD})
        return link_for(address)

    def signs_in(address, password=PASSWORD):
        return visitor(server).post("/auth/login", json={"email": address, "password": password}).is_success

    mistyped, cancelled = change_to("typo@example.com"), change_to("maybe@example.com")
    http.post("/account/email/cancel")
    link = change_to("moved@example.com")
    assert [http.get(each).status_code for each in (mistyped, cancelled)] == [404, 404]
    assert (signs_in(ana.email), signs_in("moved@example.com")) == (True, False)
    http.get(link)
    assert (signs_in(ana.email), signs_in("moved@example.com")) == (False, True)
    assert link_for(ana.email) == server.url

    link = change_to("thief@example.com")
    http.post("/account/password", data={"password": PASSWORD, "new_password": "another password"})
    assert http.get(link).status_code == 404


def test_the_holder_of_an_address_takes_over_an_unconfirmed_account_without_its_keys(mailing):
    server, link_for = mailing
    squatter, holder, address = visitor(server), visitor(server), "taken@example.com"
    squatter.post("/signup", data={"email": address, "password": PASSWORD})
    key = shown_once(squatter.post("/api-keys", data={"name": "Left behind", "reach": "all"}))
    link_for(address)
    holder.post("/forgot", data={"email": address})
    assert "will be revoked" in words(holder.get(link := link_for(address)))
    assert "Open the link" not in words(holder.post(link, data={"password": "my own password"}, follow_redirects=True))
    assert visitor(server).get("/auth/me", headers={"Authorization": f"Bearer {key}"}).status_code == 401


def test_a_confirmation_is_tried_again_and_can_be_asked_for_five_times_an_hour(mailing, monkeypatch):
    server, link_for = mailing
    failures, send, http = [False], mail.send, visitor(server)
    monkeypatch.setattr(account_letters, "RETRY_SECONDS", (0,))
    monkeypatch.setattr(mail, "send", lambda *letter: failures.pop() if failures else send(*letter))
    http.post("/signup", data={"email": "slow@example.com", "password": PASSWORD})
    link = link_for("slow@example.com")
    assert [http.post("/account/email/again").status_code for _ in range(6)] == [303] * 5 + [429]
    *_, newest = (link_for("slow@example.com") for _ in range(5))
    assert (failures, http.get(link).status_code, http.get(newest).status_code) == ([], 404, 303)
