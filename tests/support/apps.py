"""An OAuth client, step by step."""

import base64
import hashlib
from contextlib import asynccontextmanager
from urllib.parse import parse_qsl, urlencode, urlsplit

import httpx2
from mcp import Client
from mcp.client.auth import AuthorizationCodeResult, OAuthClientProvider
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.auth import OAuthClientMetadata

from tests.support.clients import Blocking
from tests.support.visitors import visitor

CALLBACK = "http://localhost:8813/cb"
VERIFIER = "a-verifier-that-is-long-enough-for-pkce-0123456789"
CHALLENGE = base64.urlsafe_b64encode(hashlib.sha256(VERIFIER.encode()).digest()).decode().rstrip("=")


def result_of(answer):
    return dict(parse_qsl(urlsplit(answer.headers["location"]).query))


class App:
    def __init__(self, server, headers=None, *, document=None, **metadata):
        """An app registers, unless it has the URL of a metadata document."""
        self.http = visitor(server)
        if not document:
            registration = self.http.post("/register", json={"redirect_uris": [CALLBACK]} | metadata, headers=headers)
            self.registered = registration.raise_for_status().json()
        self.id = document or self.registered["client_id"]
        self.request = {"response_type": "code", "client_id": self.id, "redirect_uri": CALLBACK, "state": "a b&c"}
        self.request |= {"code_challenge": CHALLENGE, "code_challenge_method": "S256"}
        self.address = f"/authorize?{urlencode(self.request)}"

    def code(self, browser, **choices):
        answer = browser.post("/authorize", data=self.request | {"decision": "allow", "reach": "all"} | choices)
        assert answer.status_code == 303, answer.text
        return result_of(answer)["code"]

    def redeem(self, code, **changes):
        sent = {"grant_type": "authorization_code", "code": code, "code_verifier": VERIFIER, "redirect_uri": CALLBACK}
        return self.http.post("/token", data=sent | {"client_id": self.id} | changes)

    def tokens(self, browser, **choices):
        return self.redeem(self.code(browser, **choices)).json()

    def refresh(self, tokens):
        return self.http.post("/token", data={"grant_type": "refresh_token", "refresh_token": tokens["refresh_token"]})

    def works(self, tokens):
        return self.http.get("/auth/me", headers={"Authorization": f"Bearer {tokens['access_token']}"}).is_success


class Memory:
    """Where the SDK keeps what it learns."""

    tokens = client = None

    async def get_tokens(self):
        return self.tokens

    async def set_tokens(self, tokens):
        self.tokens = tokens

    async def get_client_info(self):
        return self.client

    async def set_client_info(self, client):
        self.client = client


def sdk_signed_in(url, browser, **options):
    """Return the official client, which finds its own way to the consent page. `browser` allows it there."""
    results = []

    async def allow(address):
        results.append(result_of(browser.post(address, data={"decision": "allow", "reach": "all"})))

    async def callback():
        return AuthorizationCodeResult(**results.pop())

    @asynccontextmanager
    async def connection():
        auth = OAuthClientProvider(
            url, OAuthClientMetadata(redirect_uris=[CALLBACK]), Memory(), allow, callback, **options
        )
        async with (
            httpx2.AsyncClient(auth=auth, verify=False) as http,
            Client(streamable_http_client(url, http_client=http)) as mcp,
        ):
            yield mcp

    return Blocking(connection())
