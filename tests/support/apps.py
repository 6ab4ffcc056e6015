"""An OAuth client, step by step."""

import base64
import hashlib
from urllib.parse import parse_qsl, urlencode, urlsplit

from tests.support.visitors import visitor

CALLBACK = "http://localhost:8813/cb"
VERIFIER = "a-verifier-that-is-long-enough-for-pkce-0123456789"
CHALLENGE = base64.urlsafe_b64encode(hashlib.sha256(VERIFIER.encode()).digest()).decode().rstrip("=")


def result_of(answer):
    return dict(parse_qsl(urlsplit(answer.headers["location"]).query))


class App:
    def __init__(self, server, headers=None, **metadata):
        self.http = visitor(server)
        registration = self.http.post("/register", json={"redirect_uris": [CALLBACK]} | metadata, headers=headers)
        self.registered = registration.raise_for_status().json()
        self.id = self.registered["client_id"]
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
