"""A server whose people sign in through npm's `oidc-provider`, which is certified by the OpenID Foundation."""

import secrets
import subprocess
from contextlib import closing, contextmanager
from pathlib import Path

import httpx2
import pytest
from argon2 import PasswordHasher

from keepwell.domain.identity import passwords
from keepwell.domain.identity.audit import AuditFilter
from keepwell.operations.identity.audit_log import AuditView
from tests.support.browsers import chromium, node_tool
from tests.support.people import Person
from tests.support.servers import serving
from tests.support.visitors import visitor

SCRIPT = Path(__file__).parents[1] / "support" / "provider.mjs"


def logged(server, **wanted):
    """Return the newest rows of the audit log that match."""
    return AuditView(server.runtime, AuditFilter(**wanted)).page(200)


@pytest.fixture(autouse=True)
def _cheap_hashes(monkeypatch):
    """These tests sign many people in, and none of them is about the strength of a hash."""
    monkeypatch.setattr(passwords, "_HASHER", PasswordHasher(time_cost=1, memory_cost=64, parallelism=1))


class Provider:
    def __init__(self, server, issuer):
        self.server, self.issuer = server, issuer

    def control(self, **asked):
        httpx2.post(f"{self.issuer}/control", json=asked, trust_env=False).raise_for_status()

    def person(self, subject=None, **claims):
        """Add or change a person, and return their subject. By default their address is SUBJECT@example.com."""
        subject = subject or secrets.token_hex(4)
        self.control(people={subject: {"email": f"{subject}@example.com", "email_verified": True, **claims}})
        return subject

    def sign_in(self, subject, http=None, start=None):
        """Go through the provider without a browser. Return the client, and the last answer."""
        http = http or visitor(self.server)
        form = http.get(start or "/sso", follow_redirects=True)
        return http, http.post(form.url, data={"login": subject}, follow_redirects=True)

    @contextmanager
    def settings(self, **changes):
        with pytest.MonkeyPatch.context() as patch:
            for name, value in changes.items():
                patch.setattr(self.server.runtime.settings, name, value)
            yield


@pytest.fixture(scope="session")
def running_provider(tmp_path_factory):
    node, library = node_tool(".bin/node"), node_tool("oidc-provider/lib/index.js")
    client = {"oidc_client_id": "keepwell", "oidc_client_secret": "s3cret/+ ="}
    with serving(tmp_path_factory.mktemp("data"), oidc_issuer="http://127.0.0.1", **client) as server:
        command = [node, SCRIPT, library, f"{server.url}/sso/callback"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
            try:
                issuer = next(line for line in process.stdout if line.startswith("ready ")).split()[1]
                server.runtime.settings.oidc_issuer = issuer  # Each needs the other's port.
                yield Provider(server, issuer)
            finally:
                process.terminate()


@pytest.fixture
def provider(running_provider):
    running_provider.control()
    return running_provider


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def page(browser, provider):
    with closing(browser.new_context(base_url=provider.server.url)) as context:
        yield context.new_page()


@pytest.fixture
def lead(provider):
    with closing(Person(provider.server, "Lead", operator=True)) as person:
        yield person


@pytest.fixture
def olga(person):
    return person("Olga", operator=True)


def through_provider(page, subject):
    page.get_by_role("link", name="Use single sign-on").click()
    page.locator("[name=login]").fill(subject)
    page.get_by_role("button", name="Go").click()
