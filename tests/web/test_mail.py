"""Invitations and resets, through a real mail server."""

import email.policy
import re
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from keepwell.operations.outbound import mail
from keepwell.settings import Settings
from tests.support.certificates import trusted_context
from tests.support.people import Person
from tests.support.servers import eventually, free_port, serving
from tests.support.visitors import PASSWORD, invite, shown_once, signed_in, visitor, words


@contextmanager
def mailbox(**options):
    letters = []

    async def receive(_server, _session, envelope):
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
