import json
import threading
from contextlib import ExitStack, closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest

from tests.support.browsers import choose_password, chromium
from tests.support.servers import serving
from tests.support.visitors import signed_in


class Completions(BaseHTTPRequestHandler):
    """Plays its server's `script`: a status, then lines to send, and events to wait for between them.

    At the step "hang" it stays silent until its client hangs up, and then sets its server's `hung_up`.
    """

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.asked = (self.path, self.headers["Authorization"], body)
        status, *steps = self.server.script
        self.send_response(status)
        self.end_headers()
        for step in steps:
            if step == "hang":
                self.rfile.read()
                self.server.hung_up.set()
            elif isinstance(step, threading.Event):
                step.wait(60)
            else:
                self.wfile.write(f"{step}\n\n".encode())

    def log_message(self, *_):
        pass


@pytest.fixture(scope="session")
def model():
    with ThreadingHTTPServer(("127.0.0.1", 0), Completions) as server:
        server.says = lambda content, **more: (
            "data: "
            + json.dumps({"choices": [{"index": 0, "delta": {"content": content}, **more}]}, ensure_ascii=False)
        )
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="session")
def site(tmp_path_factory, model):
    """A server on SQLite, with a language model."""
    llm = {"llm_url": f"http://127.0.0.1:{model.server_port}/v1/", "llm_model": "small", "llm_key": "sk-hush"}
    with serving(tmp_path_factory.mktemp("data"), signup="open", **llm) as server:
        yield server


@pytest.fixture
def http(ana):
    """Signed in, with addresses that start from Ana's scope."""
    client = signed_in(ana)
    client.base_url = f"{ana.server.url}/scopes/{ana.scope_id}"
    return client


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def expects_refusals():
    """Override this to let requests fail, which the browser reports as errors in its console."""
    return False


@pytest.fixture
def window(browser, site, expects_refusals):
    """Opens a browser's first tab, or a further one `beside` another.

    The test fails on an error in any tab's console, and on a request to another host.
    """
    errors = []

    def note(page, message):
        if message.type == "error" and not (expects_refusals and message.text.startswith("Failed to load resource")):
            errors.append((page.url, message.text))

    with ExitStack() as stack:

        def opened(beside=None, **options):
            new = None if beside else stack.enter_context(closing(browser.new_context(base_url=site.url, **options)))
            page = (new or beside.context).new_page()
            page.asked = []
            page.on("console", lambda message: note(page, message))
            page.on("pageerror", lambda error: errors.append((page.url, error)))
            page.on("request", lambda sent: urlsplit(sent.url).hostname == "127.0.0.1" or errors.append(sent.url))
            page.on("dialog", lambda dialog: (page.asked.append(dialog.message), dialog.accept()))
            return page

        yield opened
    assert errors == []


@pytest.fixture
def page(window, ana):
    choose_password(opened := window(), ana.password_link)
    opened.goto(f"/scopes/{ana.scope_id}")
    return opened
