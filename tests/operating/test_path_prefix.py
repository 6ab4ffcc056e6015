"""A server under a path of its host, behind nginx, which strips that path and answers 404 to all else."""

import json
import re
import subprocess
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from mcp import Client
from mcp.client.sse import sse_client
from playwright.sync_api import expect
from pydantic import ValidationError

from keepwell import web
from keepwell.client.remote import Remote
from keepwell.client.target import normal_url
from keepwell.settings import Settings
from keepwell.transport.path_prefix import prefixed_html
from keepwell.web.routing import PAGES
from tests.support.apps import sdk_signed_in
from tests.support.browsers import choose_password, chromium, node_tool
from tests.support.clients import Blocking, bearer, http_client
from tests.support.people import Person
from tests.support.proxies import nginx
from tests.support.servers import free_port, serving
from tests.support.transcripts import RULE, captured
from tests.support.visitors import signed_in

PREFIX = "/tools/Memory"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("proxy"), free_port()
    url = f"http://127.0.0.1:{port}{PREFIX}"
    with (
        serving(folder / "data", embedding_model="none", public_url=f"{url}/") as direct,
        nginx(folder, port, [direct.runtime.settings.port] * 2, PREFIX),
    ):
        yield direct._replace(url=url)


def test_every_address_in_every_page_is_under_the_prefix(server, ana):
    ids, http = {"scope_id": ana.scope_id, "entry_id": ana.save("# Ferry", tags=["boats"])}, signed_in(ana)
    ids |= {"record_id": captured(ana.scope, RULE), "group_id": 0}
    paths = [
        page.path.format(**ids) for page in PAGES if (page.method, page.gives, page.public) == ("GET", "page", False)
    ]
    for path in [*paths, "/", "/api", "/mcp", "/docs", "/docs/webhooks", "/login", "/scopes/", "/nowhere"]:
        answer = http.get(path, headers={"Accept": "text/html"}, follow_redirects=True)
        addresses = re.findall(r"""<[^>]*?(?<!value)=["'](/\w[^"']*)""", answer.text)
        assert addresses, path
        assert [each for each in addresses if not each.startswith(PREFIX)] == [], path
    assert {cookie.path for cookie in http.cookies.jar} == {PREFIX}
    assert http.get("/openapi.json").json()["servers"] == [{"url": PREFIX}]


def test_a_browser_and_its_scripts_stay_under_the_prefix(server, ana):
    entry, strays, home = ana.save("# Ferry timetable", tags=["boats"]), [], f"{server.url}/scopes/{ana.scope_id}"
    with chromium() as browser:
        page = browser.new_page()
        page.on("response", lambda answer: answer.status < 400 or strays.append(answer.url))
        page.on("pageerror", lambda error: strays.append(error))
        page.context.add_cookies([{"name": "auth_token", "value": "another app's", "domain": "127.0.0.1", "path": "/"}])
        choose_password(page, ana.password_link)
        page.goto(home)
        page.keyboard.press("Control+k")
        page.keyboard.type("dark")
        with page.expect_response(f"{server.url}/appearance"):
            page.keyboard.press("Enter")
        page.keyboard.press("Control+k")
        page.keyboard.type("ferry")
        page.get_by_role("option", name="Ferry timetable").click()
        page.wait_for_url(f"{home}/entries/{entry}")
        page.get_by_role("link", name="Edit", exact=True).click()
        page.get_by_role("button", name="Preview").click()
        expect(page.locator("#preview h2")).to_have_text("Ferry timetable")
        page.get_by_role("button", name="Sign out").click()
        page.wait_for_url(f"{server.url}/login")
    assert strays == []


def test_no_script_names_an_address_from_the_hosts_root():
    """A script takes its addresses from the page, or makes them relative to `import.meta.url`."""
    scripts = Path(web.__file__).with_name("static").glob("*.js")
    assert [script.name for script in scripts if re.search(r"""["'`]/[a-z]""", script.read_text())] == []


def test_text_that_looks_like_an_address_is_left_alone():
    html = """<a title="href='/a'" href="/b"><code>&lt;a href="/c"&gt;</code><input value="/d"><img src="//e/f">"""
    assert prefixed_html("/p", html) == html.replace('"/b"', '"/p/b"')


@pytest.mark.parametrize("path", ["/mcp", "/api/mcp", "/"])
def test_the_python_sdk_signs_in(server, ana, path):
    with sdk_signed_in(server.url + path, signed_in(ana)) as mcp:
        assert ana.scope_id in [scope["scope_id"] for scope in mcp.list_scopes()["scopes"]]


def test_the_typescript_sdk_finds_the_endpoints(server):
    module = node_tool("@modelcontextprotocol/sdk/dist/esm/client/auth.js").as_uri()
    script = f"""const {{ discoverAuthorizationServerMetadata: discover }} = await import({json.dumps(module)});
        console.log((await discover({json.dumps(server.url)})).token_endpoint);"""
    done = subprocess.run([node_tool("node/bin/node"), "--input-type=module", "-e", script], capture_output=True)
    assert done.stdout.decode().strip() == f"{server.url}/token", done.stderr


def test_the_old_sse_transport_and_the_command_lines_client_work(server, ana):
    with Blocking(Client(sse_client(server.url + "/mcp", headers=bearer(ana.key)), mode="legacy")) as mcp:
        assert mcp.list_scopes()["ok"]
    remote = Remote(normal_url(f" {server.url}/mcp/ ", "--url"), ana.key)
    assert remote.call("GET", "/api/keepwell/scope", scope="Work")["scope_id"] == ana.scope_id


def test_a_proxy_may_also_keep_the_path_and_forward_the_well_known_addresses(server):
    with http_client(f"http://127.0.0.1:{server.runtime.settings.port}") as http:
        assert [http.get(path).status_code for path in ("/readyz", f"{PREFIX}/readyz", PREFIX)] == [200] * 3
        assert http.get(f"/.well-known/oauth-authorization-server{PREFIX}").json()["issuer"] == server.url
        resource = http.get(f"/.well-known/oauth-protected-resource{PREFIX}/api/mcp").json()["resource"]
    assert urlsplit(resource).path == f"{PREFIX}/api/mcp"


def test_a_prefix_that_is_also_one_of_the_servers_own_paths_is_stripped_once(tmp_path):
    with (
        serving(tmp_path, embedding_model="none", public_url="http://127.0.0.1/api") as server,
        closing(Person(server)) as ana,
    ):
        assert ana.http.get("/api/v1/scopes").status_code == 200


@pytest.mark.parametrize("path", ["/a b", "/a;b", "/../a", "//a", '/"'])
def test_a_path_that_would_need_escaping_is_refused(path):
    with pytest.raises(ValidationError, match="must look like"):
        Settings(public_url=f"https://example.com{path}")
