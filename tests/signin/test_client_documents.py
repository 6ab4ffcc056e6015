"""Clients whose id is the URL of a metadata document, which an HTTPS server on loopback publishes."""

import json
import time
from http.server import BaseHTTPRequestHandler

import pytest

from keepwell.operations import housekeeping
from keepwell.operations.identity.client_documents import FRESH_SECONDS
from tests.support.apps import App, sdk_signed_in
from tests.support.certificates import trusted_context
from tests.support.clock import travel
from tests.support.servers import listening
from tests.support.visitors import signed_in, visitor, words


@pytest.fixture
def publisher(server, tmp_path, monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            site.fetches += 1
            self.send_response(site.status)
            self.send_header("Location", "/again")
            self.end_headers()
            self.wfile.write(json.dumps(site.document).encode())

    monkeypatch.setattr(server.runtime.settings, "webhook_allow_private", True)
    with listening(Handler, trusted_context("127.0.0.1", tmp_path, monkeypatch)) as site:
        site.url, site.status, site.fetches = f"https://127.0.0.1:{site.server_port}/{tmp_path.name}.json", 200, 0
        site.document = {"client_id": site.url, "client_name": "Desk", "redirect_uris": ["http://localhost/cb"]}
        yield site


def test_the_sdk_signs_in_without_registering(server, ana, publisher):
    browser = signed_in(ana)
    with sdk_signed_in(f"{server.url}/mcp", browser, client_metadata_url=publisher.url) as mcp:
        assert mcp.list_scopes()["ok"]
    assert "Desk" in words(browser.get("/apps"))
    consent = words(browser.get(App(server, document=publisher.url).address))
    assert f"published by 127.0.0.1:{publisher.server_port}" in consent
    assert publisher.fetches == 1


def test_a_changed_document_counts_after_a_while_and_approved_tokens_go_on(server, ana, publisher):
    publisher.document |= {"token_endpoint_auth_method": "private_key_jwt"}
    publisher.document |= {"token_endpoint_auth_methods_supported": ["none", "private_key_jwt"]}
    app, browser = App(server, document=publisher.url), signed_in(ana)
    tokens = app.tokens(browser)
    publisher.document["redirect_uris"] = ["http://localhost/elsewhere"]
    with travel(time.time() + FRESH_SECONDS + 1):
        assert "redirect_uri is not allowed" in browser.get(app.address).text
    with travel(time.time() + 8 * 86400):
        housekeeping.sweep(server.runtime)
        assert app.works(app.refresh(tokens).json())


@pytest.mark.one_database
@pytest.mark.parametrize(
    ("status", "change", "reason"),
    [
        (404, {}, "could not be fetched"),
        (302, {}, "could not be fetched"),
        (200, {"client_id": "another"}, "another client_id"),
        (200, {"redirect_uris": 7}, "not a client's metadata"),
        (200, {"logo_uri": "x" * 20_000}, "larger than"),
        (200, {"token_endpoint_auth_method": "client_secret_basic"}, "authentication method"),
    ],
)
def test_a_faulty_document_is_refused_with_the_reason(server, publisher, status, change, reason):
    publisher.status, publisher.document = status, publisher.document | change
    refusal = visitor(server).get(App(server, document=publisher.url).address).json()
    assert (refusal["error"], publisher.fetches) == ("invalid_client", 1)
    assert reason in refusal["error_description"]


@pytest.mark.one_database
@pytest.mark.parametrize(
    ("setting", "value", "advertised"),
    [("webhook_allow_private", False, True), ("client_documents", False, False), ("admin_token", "closed", False)],
)
def test_nothing_is_fetched_against_the_operators_settings(server, publisher, monkeypatch, setting, value, advertised):
    monkeypatch.setattr(server.runtime.settings, setting, value)
    http = visitor(server)
    assert (http.get(App(server, document=publisher.url).address).status_code, publisher.fetches) == (401, 0)
    metadata = http.get("/.well-known/oauth-authorization-server").json()
    assert metadata["client_id_metadata_document_supported"] == advertised
