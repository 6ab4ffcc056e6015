"""What AUTH_SECRET, the redirect allowlist and the CORS origins do, and what changing them leaves alone."""

import base64
import hmac
import json

from tests.support.apps import App
from tests.support.clients import bearer
from tests.support.servers import serving
from tests.support.visitors import PASSWORD, visitor

SECRET = "a legacy secret of some length"


def test_auth_secret_is_compared_in_constant_time_and_signs_nothing(open_server, monkeypatch):
    def encoded(data):
        return base64.urlsafe_b64encode(data).decode().rstrip("=")

    http, compared, compare = visitor(open_server), [], hmac.compare_digest
    user = http.post("/auth/signup", json={"email": "signed@example.com", "password": PASSWORD}).json()["user"]
    (session,) = http.get("/auth/sessions").json()["sessions"]
    claims = {"typ": "access", "sub": user["id"], "bid": session["brain_id"], "sid": session["id"], "exp": 2**32}
    signed = ".".join(encoded(json.dumps(part).encode()) for part in ({"alg": "HS256", "typ": "JWT"}, claims))
    token = f"{signed}.{encoded(hmac.digest(SECRET.encode(), signed.encode(), 'sha256'))}"
    monkeypatch.setattr(hmac, "compare_digest", lambda a, b: compared.append(len(a) == len(b)) or compare(a, b))
    answers = [http.get("/auth/me", headers=bearer(each)).status_code for each in (SECRET, SECRET[:-1], token)]
    assert (answers, compared) == ([200, 401, 401], [True] * 3)


def test_a_shorter_allowlist_suspends_a_client_and_deletes_none(tmp_path):
    callback = "https://desk.example/cb"
    with (
        serving(tmp_path, embedding_model="none") as wide,
        serving(tmp_path, embedding_model="none", OAUTH_REDIRECT_DOMAIN_ALLOWLIST="other.example") as narrow,
    ):
        request = App(wide, redirect_uris=[callback]).request | {"redirect_uri": callback}
        assert [visitor(each).get("/authorize", params=request).status_code for each in (narrow, wide)] == [400, 200]


def test_cors_origins_are_a_setting_and_allow_mcps_headers(tmp_path):
    with serving(tmp_path, embedding_model="none", cors_origins=["https://desk.example"]) as server:
        for origin in ("https://desk.example", "https://claude.ai"):
            allowed = visitor(server).options("/mcp", headers={"Origin": origin}).headers
            assert allowed["Access-Control-Allow-Origin"] == "https://desk.example"
            assert "MCP-Protocol-Version" in allowed["Access-Control-Allow-Headers"]
