"""What a browser finds at the addresses that serve programs."""

import re

import pytest

from keepwell import __version__
from keepwell.app import REGISTRY
from tests.support.visitors import visitor, words


@pytest.fixture
def browser(site):
    with visitor(site) as http:
        http.headers["Accept"] = "text/html,*/*;q=0.8"
        yield http


def test_the_portal_leads_to_a_guide_for_every_declared_route(browser):
    portal = browser.get("/")
    assert f"Version {__version__} Tools {len(REGISTRY.tools)}" in words(portal)
    guides = {path: words(browser.get(link)) for link, path in re.findall(r'href="([^"]+)"><code>(.*?)<', portal.text)}
    for endpoint in (each for dialect in REGISTRY.dialects for each in dialect.endpoints):
        said = guides[endpoint.path.replace(":path", "")]
        assert all(word in said for word in (*endpoint.methods, *endpoint.schema["properties"])), endpoint.path
    assert "scope's owner" in guides["/api/purge"]
    assert "refresh_token cookie" in guides["/auth/refresh"]
    assert "memory_save" in guides["/mcp"]
    assert all("All endpoints" in guides[path] for path in ("/authorize", "/token", "/register", "/auth/login"))


def test_programs_and_monitors_get_no_guide(browser):
    assert browser.get("/readyz").json()["meaning"]
    assert "error" in browser.get("/downloads/x").json()
    for headers in ({"Accept": "*/*"}, {"Accept": "text/html, application/json"}, {"Authorization": "Bearer x"}):
        assert browser.get("/api/memories", headers=headers).status_code == 401
    assert (
        "All endpoints" in browser.get("/mcp/api/tools", headers={"Accept": "*/*", "Sec-Fetch-Mode": "navigate"}).text
    )


def test_the_viewer_leads_into_the_app(browser):
    assert browser.get("/view", follow_redirects=True).url.path == "/login"
    script = browser.get("/view.js")
    assert (script.headers["content-type"].split(";")[0], '"/scopes"' in script.text) == ("text/javascript", True)


def test_an_unknown_address_is_a_page_for_a_browser_and_json_for_a_program(browser):
    for path, status in (("/nowhere", 404), ("/static/none.css", 404), ("/logout", 405)):
        answer = browser.get(path)
        assert (answer.status_code, "There is no page at this address" in words(answer)) == (status, True)
    assert browser.get("/nowhere", headers={"Accept": "*/*"}).json()["error"]["code"] == "not_found"
