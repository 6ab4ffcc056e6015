"""The MCP project's own conformance scenarios: those that need no fixture tools."""

import re
import subprocess

import pytest

from tests.support.apps import App
from tests.support.browsers import node_tool
from tests.support.people import Person
from tests.support.servers import free_port, serving
from tests.support.visitors import signed_in

IN_BOTH = ["tools-list", "resources-list", "prompts-list", "dns-rebinding-protection"]
NEW = ["caching", "http-header-validation", "sep-2164-resource-not-found", "server-sse-multiple-streams"]
SCENARIOS = [(2025, name) for name in ["server-initialize", "ping", *IN_BOTH]] + [(2026, n) for n in IN_BOTH + NEW]


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    """The suite cannot send a token, so one is added to its calls."""

    def with_key(app):
        async def keyed_app(scope, receive, send):
            if scope.get("path") == "/mcp":
                scope["headers"] = [*scope["headers"], (b"authorization", f"Bearer {server.welcome.key}".encode())]
            await app(scope, receive, send)

        return keyed_app

    with serving(tmp_path_factory.mktemp("data"), wrap=with_key, embedding_model="none") as server:
        yield server


def conformance(year, folder, *arguments):
    command = [node_tool("node/bin/node"), node_tool(f"conformance-{year}/dist/index.js"), *map(str, arguments)]
    return subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def assert_passes(run):
    output = run.communicate(timeout=120)[0]
    assert run.returncode == 0, output
    assert re.search(r"Passed: [1-9]|[1-9]\d* passed", output), output


@pytest.mark.parametrize(("year", "scenario"), SCENARIOS)
def test_a_server_scenario_passes(keyed, tmp_path, year, scenario):
    version = ["--spec-version", "2026-07-28"] if year == 2026 else []
    assert_passes(conformance(year, tmp_path, "server", "--url", keyed.url + "/mcp", "--scenario", scenario, *version))


def test_the_authorization_scenarios_pass(keyed, tmp_path):
    port, browser = free_port(), signed_in(Person(keyed))
    app = App(keyed, redirect_uris=[f"http://127.0.0.1:{port}/callback"])
    options = ["--url", keyed.url, "--client-id", app.id, "--resource", keyed.url + "/mcp", "-p", port]
    run = conformance(2026, tmp_path, "authorization", *options)
    address = next(found[0] for line in run.stdout if (found := re.search(r"http\S+/authorize\?\S+", line)))
    assert browser.post(address, data={"decision": "allow", "reach": "all"}, follow_redirects=True).is_success
    assert_passes(run)
