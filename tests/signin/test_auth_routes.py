"""MemoryVault's /auth routes."""

import secrets
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from keepwell.operations.identity import accounts
from keepwell.storage.identity import user_rows
from tests.support.clients import bearer, http_client
from tests.support.clock import travel
from tests.support.servers import serving
from tests.support.visitors import PASSWORD, visitor

pytestmark = pytest.mark.one_database


@pytest.fixture
def account():
    return {"email": f"ines.{secrets.token_hex(4)}@example.com", "password": PASSWORD}


@pytest.fixture
def http(open_server, account):
    with visitor(open_server) as client:
        client.post("/auth/signup", json=account | {"brain_name": "Allotment"}).raise_for_status()
        yield client


def works(server, token):
    with http_client(server.url, token) as http:
        return http.get("/auth/me").status_code == 200


def test_signing_up_signs_in_and_stores_an_argon2_hash(open_server, http, account):
    assert http.get("/auth/me").json() == {"ok": True}
    assert [scope["scope_name"] for scope in http.get("/api/v1/scopes").json()["scopes"]] == ["Allotment"]
    user = accounts.find_user(open_server.runtime, account["email"])
    assert user_rows.password_hash(open_server.runtime.database, user.id).startswith("$argon2id$")


def test_sign_up_is_by_invitation_unless_opened(server, account):
    refused = visitor(server).post("/auth/signup", json=account)
    assert refused.status_code == 403
    assert "KEEPWELL_SIGNUP" in refused.json()["error"]


def test_each_mistake_has_its_status_and_words(http, account):
    for path, change, status, words in [
        ("signup", {"password": "short"}, 400, "Password must be at least 10 characters."),
        ("signup", {"email": f" {account['email'].upper()} "}, 409, "Email already registered."),
        ("login", {"password": "wrong"}, 401, "Invalid email or password."),
        ("login", {"email": "nobody@example.com"}, 401, "Invalid email or password."),
        ("login", {"email": None}, 400, "A valid email is required."),
        ("login", {"email": "a\x00@example.com"}, 400, "A valid email is required."),
        ("login", {"password": ""}, 400, "Password is required."),
        ("login", {"brain_id": "missing"}, 403, "Requested brain is not available for this user."),
    ]:
        answer = http.post(f"/auth/{path}", json=account | change)
        assert (answer.status_code, answer.json()) == (status, {"error": words})
    assert http.post("/auth/login", content="x").json() == {"error": "Invalid JSON body."}


@pytest.mark.parametrize("page", ["/logout", "/login"])
def test_pages_end_a_sign_in_whose_access_token_is_gone(open_server, http, account, page):
    token = http.cookies.pop("auth_token")
    assert http.post(page, data=account).status_code == 303
    assert not works(open_server, token)


def test_a_refresh_ends_both_old_tokens_and_a_logout_the_new(open_server, http):
    old = dict(http.cookies)
    assert http.post("/auth/refresh").json() == {"success": True}
    new = http.cookies["auth_token"]
    assert works(open_server, new)
    assert not works(open_server, old["auth_token"])
    again = visitor(open_server).post("/auth/refresh", headers={"Cookie": f"refresh_token={old['refresh_token']}"})
    assert again.status_code == 401

    http.post("/auth/logout")
    assert not http.cookies
    assert not works(open_server, new)


def test_an_access_token_lasts_an_hour(open_server, http):
    with travel(time.time() + 3601):
        assert http.get("/auth/me").status_code == 401
        http.post("/auth/refresh")
        assert http.get("/auth/me").status_code == 200


def test_sessions_are_listed_and_revoked(open_server, http, account):
    first = http.cookies["auth_token"]
    http.post("/auth/login", json=account)
    current, other = http.get("/auth/sessions").json()["sessions"]
    assert (current["is_current"], other["is_current"], other["brain_name"]) == (True, False, "Allotment")
    assert http.post("/auth/sessions/revoke", json={"session_id": current["id"]}).status_code == 400
    assert http.post("/auth/sessions/revoke", json={"session_id": other["id"]}).json()["revoked_count"] == 1
    assert not works(open_server, first)
    assert [each["is_active"] for each in http.get("/auth/sessions").json()["sessions"]] == [True, False]
    assert http.get("/auth/sessions", headers=bearer(open_server.welcome.key)).status_code == 403

    http.post("/auth/sessions/revoke", json={"all": True, "keep_current": False})
    assert http.get("/auth/me").status_code == 401


def test_guesses_sent_together_cannot_pass_the_limit_of_an_account(open_server, http, account):
    def guess(_):
        return visitor(open_server).post("/auth/login", json=account | {"password": "wrong"}).status_code

    with ThreadPoolExecutor(14) as pool:
        assert sorted(pool.map(guess, range(14))) == [401] * 10 + [429] * 4
    refused = http.post("/auth/login", json=account)
    assert refused.json() == {"error": "Too many attempts. Try again in 15 minutes."}
    with travel(time.time() + int(refused.headers["Retry-After"]) + 1):
        assert http.post("/auth/login", json=account).status_code == 200


def test_a_good_login_does_not_clear_the_count_of_an_address(http, account):
    for n in range(10):
        if n == 9:
            assert http.post("/auth/login", json=account).status_code == 200
        assert http.post("/auth/login", json={"email": f"{n}{account['email']}", "password": "x"}).status_code == 401
    assert http.post("/auth/login", json=account).status_code == 429


@pytest.mark.parametrize(
    "sent_by", [{"Origin": "https://claude.ai"}, {"Origin": "http://localhost:1"}, {"Sec-Fetch-Site": "same-site"}]
)
def test_a_cookie_changes_nothing_for_another_sites_page(open_server, http, sent_by):
    scope_id = http.get("/api/v1/scopes").json()["scopes"][0]["scope_id"]
    body = {"scope_id": scope_id, "entries": [{"entry_text": "Planted"}]}
    assert http.post("/api/v1/entries/bulk", json=body, headers=sent_by).status_code == 403
    assert http.post("/auth/logout", headers=sent_by).status_code == 403
    assert http.post("/api/v1/entries/bulk", json=body, headers={"Origin": open_server.url}).status_code == 200


def test_cookies_are_secure_only_on_https(tmp_path, http, account):
    assert "Secure" not in http.post("/auth/login", json=account).headers["set-cookie"]
    with serving(tmp_path, embedding_model="none", signup="open", public_url="https://memory.example.com") as server:
        assert (
            "HttpOnly; Secure; SameSite=Lax" in visitor(server).post("/auth/signup", json=account).headers["set-cookie"]
        )
