import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from keepwell.operations import housekeeping
from tests.support.apps import CALLBACK, VERIFIER, App, result_of, sdk_signed_in
from tests.support.clients import Refused, bearer, http_client
from tests.support.clock import travel
from tests.support.people import Person
from tests.support.servers import serving
from tests.support.visitors import PASSWORD, signed_in, visitor


@pytest.fixture
def app(server):
    return App(server, client_name="Desk")


@pytest.fixture
def browser(ana):
    return signed_in(ana)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
@pytest.mark.parametrize("path", ["/mcp", "/api/mcp"])
def test_a_refusal_leads_to_documents_that_name_the_url_in_use(server, host, path):
    url = server.url.replace("127.0.0.1", host)
    with http_client(url) as http:
        challenge = http.post(path).headers["WWW-Authenticate"]
        resource = http.get(re.search('resource_metadata="(.*?)"', challenge)[1]).json()
        assert (resource["resource"], resource["authorization_servers"]) == (url + path, [url])
        assert http.get("/.well-known/oauth-authorization-server").json()["issuer"] == url


@pytest.mark.one_database
def test_the_sdk_signs_in_at_the_servers_root(server, browser):
    with sdk_signed_in(server.url, browser) as mcp:
        assert mcp.list_scopes()["ok"]


def test_a_client_that_the_server_has_forgotten_is_told_to_register_again(app):
    refresh = {"grant_type": "refresh_token", "refresh_token": "kw_rt_gone"}
    for client_id, refusal in (("mcp_gone", (401, "invalid_client")), (app.id, (400, "invalid_grant"))):
        sent = {"client_id": client_id}
        for answer in (app.redeem("gone", **sent), app.http.post("/token", data=refresh | sent)):
            assert (answer.status_code, answer.json()["error"]) == refusal


def test_only_safe_redirects_register(server):
    good = ["cursor://anysphere.cursor-mcp/oauth/callback", "https://vscode.dev/redirect", "http://[::1]:3/", "a.b:/c"]
    assert None not in App(server, redirect_uris=good).registered.values()
    bad = ["javascript:alert(1)", "JavaScript://x/%0a", "http://example.com/", "https://a.example/#b", "https:/x", ""]
    for uri in [*bad, "http://localhost@example.com/", "https://a.example\\@b.example/", "https://a.example:99999", 7]:
        answer = visitor(server).post("/register", json={"redirect_uris": [uri]})
        assert (answer.status_code, answer.json()["error"]) == (400, "invalid_client_metadata"), uri


def test_a_faulty_request_is_refused_and_not_redirected(app, browser):
    for change, error in [
        ({"code_challenge": ""}, "invalid_request"),
        ({"code_challenge": "short"}, "invalid_request"),
        ({"code_challenge_method": "plain"}, "invalid_request"),
        ({"redirect_uri": CALLBACK + "2"}, "invalid_request"),
        ({"client_id": "\x00"}, "invalid_client"),
        ({"resource": "https://other.example/mcp"}, "invalid_target"),
    ]:
        for answer in (
            browser.get("/authorize", params=app.request | change),
            browser.post("/authorize", data=app.request | change | {"decision": "allow", "reach": "all"}),
        ):
            assert (answer.is_client_error, answer.json()["error"]) == (True, error)


def test_a_denial_returns_to_any_loopback_port_with_the_state_and_the_issuer(server, app, browser):
    answer = browser.post(
        "/authorize", data=app.request | {"decision": "deny", "redirect_uri": "http://localhost:9/cb"}
    )
    assert result_of(answer) == {"error": "access_denied", "state": "a b&c", "iss": server.url}


def test_consent_decides_the_grant_whatever_was_asked_for(ana, app, browser):
    tokens = app.tokens(browser, scope="memory:write offline_access")
    assert tokens["scope"] == "memory:read"
    with pytest.raises(Refused, match="Authorize again"):
        ana.mcp_with(tokens["access_token"]).add_entries_bulk(scope_id=ana.scope_id, entries=[{"entry_text": "x"}])

    chosen = app.tokens(browser, reach="chosen", scopes=ana.scope_id, access="write", toolset="all")
    later = ana.add_scope("Later")
    reach = [ana.http_with(each["access_token"]).get("/api/v1/scopes").json()["scopes"] for each in (tokens, chosen)]
    assert later in [scope["scope_id"] for scope in reach[0]]
    assert [(scope["scope_id"], scope["can_write"]) for scope in reach[1]] == [(ana.scope_id, True)]


def test_a_code_is_bound_to_its_request_and_works_once(server, app, browser):
    code = app.code(browser, resource=server.url + "/mcp")
    for change in ({"code_verifier": "x"}, {"redirect_uri": CALLBACK + "2"}, {"client_id": App(server).id}):
        assert app.redeem(code, **change).json()["error"] == "invalid_grant"
    assert app.redeem(code, resource="https://other.example/mcp").json()["error"] == "invalid_target"
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: app.redeem(code, resource=server.url + "/api/mcp"), range(4)))
    (tokens,) = [answer.json() for answer in answers if answer.is_success]
    assert not app.works(tokens)

    code = app.code(browser)
    with travel(time.time() + 601):
        assert app.redeem(code).json()["error"] == "invalid_grant"


def test_parallel_refreshes_get_one_pair_and_a_late_repeat_ends_the_family(app, browser):
    first = app.tokens(browser)
    with ThreadPoolExecutor(5) as pool:
        second, *others = pool.map(lambda _: app.refresh(first).json(), range(5))
    assert others == [second] * 4
    with travel(time.time() + 32):
        assert (app.works(first), app.works(second)) == (False, True)
        assert app.refresh(first).json()["error"] == "invalid_grant"
        assert not app.works(second)
        assert app.refresh(second).status_code == 400


def test_either_side_can_revoke(app, browser):
    tokens = app.tokens(browser)
    app.http.post("/revoke", data={"token": tokens["refresh_token"]}).raise_for_status()
    assert not app.works(tokens)

    tokens = app.tokens(browser)
    assert app.works(tokens)
    browser.post(re.search(r'action="(/apps/[^"]+)"', browser.get("/apps").text)[1])
    assert not app.works(tokens)
    assert app.refresh(tokens).status_code == 400


def test_a_clients_secret_is_checked(server, browser):
    app = App(server, token_endpoint_auth_method="client_secret_basic")
    code = app.code(browser)
    assert app.redeem(code, client_secret="wrong").status_code == 401
    app.http.auth = (app.id, app.registered["client_secret"])
    assert app.redeem(code).is_success


def test_nonsense_at_the_token_endpoint_is_an_oauth_error(app):
    for body in (b"", b"\xff\x00", b"{", b'{"grant_type": []}', b"grant_type=refresh_token&refresh_token=%00%ff"):
        answer = app.http.post("/token", content=body)
        assert (answer.status_code, answer.json().keys()) == (400, {"error", "error_description"})


def test_a_sign_in_crosses_replicas_but_not_public_urls(tmp_path, database_url):
    def replica(url):
        return serving(tmp_path, database_url, embedding_model="none", public_url=url)

    with replica("http://127.0.0.1:1") as one, replica("http://127.0.0.1:1") as two, replica("http://[::1]") as copy:
        ana, app, unused = Person(one), App(one), App(one)
        ana.password_link = one.url + ana.password_link.removeprefix("http://127.0.0.1:1")
        code = app.code(signed_in(ana))
        app.http = visitor(two)
        tokens = app.redeem(code).json()
        assert app.works(tokens)
        with travel(time.time() + 8 * 86400):
            housekeeping.sweep(one.runtime)
        assert [visitor(two).get(each.address).status_code for each in (app, unused)] == [200, 401]
        tokens = app.refresh(tokens).json()
        assert app.works(tokens)
        app.http = visitor(copy)
        assert not app.works(tokens)


def test_memoryvaults_clients_keep_their_way_in(open_server):
    http = visitor(open_server)
    assert http.post("/register", json={"redirect_uris": [CALLBACK]}).status_code == 401
    trusted = ["https://claude.ai/cb", "https://claude.com/cb"]
    assert http.post("/register", json={"redirect_uris": trusted}).status_code == 201
    app = App(open_server, bearer("the-admin-token"))
    account = {"auth_mode": "signup", "email": "oauth@example.com", "password": PASSWORD, "brain_name": "Shed"}
    assert http.post("/authorize", data=app.request | account | {"client_id": "missing"}).status_code == 401
    legacy = {"auth_mode": "token", "legacy_token": "a legacy secret of some length"}
    for form, brain in ((account, "Shed"), (account | {"auth_mode": "login"}, "Shed"), (legacy, "Legacy brain")):
        answer = http.post("/authorize", data=app.request | form)
        assert answer.status_code == 302
        sent = {"grantType": "authorization_code", "code": result_of(answer)["code"], "codeVerifier": VERIFIER}
        tokens = http.post("/token", json=sent).json()
        (scope,) = http.get("/api/v1/scopes", headers=bearer(tokens["access_token"])).json()["scopes"]
        assert (tokens["scope"], scope["scope_name"], scope["can_write"]) == ("mcp:full", brain, True)
    guesses = [http.post("/authorize", data=app.request | legacy | {"legacy_token": "x"}) for _ in range(11)]
    assert [answer.status_code for answer in guesses] == [401] * 10 + [429]
