"""The command in surroundings that differ from a developer's own: terminals, Windows pipes and proxies."""

import base64
import os
import subprocess
from http.server import BaseHTTPRequestHandler

import pytest

from keepwell.client.remote import Remote
from keepwell.domain.errors import UnavailableError
from keepwell.domain.terminal_text import harmless
from tests.support.certificates import trusted_context
from tests.support.proxies import tunnel_to
from tests.support.servers import listening

pytestmark = pytest.mark.one_database

UNSAFE = "\x1b\x7f\x9b\u202a\u202e\u2066\u2069\u2028\U000e0041"
SAFE = [
    "שלום\u200f (עולם)",
    "می\u200cخواهم",
    "👩\u200d👩\u200d👧 ❤\ufe0f",
    "🏴\U000e0067\U000e0062\U000e0077\U000e006c\U000e0073\U000e007f",
]


def test_control_and_bidi_characters_reach_neither_a_terminal_nor_a_hook(keepwell, process, ana):
    entry = ana.save(
        f"# Ferry {UNSAFE}\n\nThe ferry {UNSAFE} leaves the north pier at noon. {' '.join(SAFE)}", tags=["a\u202eb"]
    )
    asked = {"scope": ana.scope_id, "prompt": "When does the ferry leave the north pier?"}
    outputs = [keepwell("show", entry).out, keepwell("search", "ferry").out]
    outputs += [ana.http.post(f"/api/keepwell/{route}", json=asked).json()["text"] for route in ("brief", "recall")]
    outputs += [process.run("hook", "session-start", input="{}").stdout]
    for output in outputs:
        assert set(output).isdisjoint(UNSAFE)
        assert [text for text in SAFE if text not in output] == []


def test_isolated_right_to_left_text_gains_no_marks():
    assert harmless("Ask \u2067مريم\u2069 today") == "Ask مريم today"


def test_a_pipe_that_is_not_utf_8_gets_escapes_for_what_it_lacks(keepwell, process, ana):
    ana.save("Draft → review → done")
    done = process.command(["search", "draft"], {"PYTHONIOENCODING": "cp1252"})
    assert b"\\u2192 review" in subprocess.run(**done, capture_output=True, check=True).stdout


class Answering(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(f'{{"path": "{self.path}", "login": "{self.headers["Proxy-Authorization"]}"}}'.encode())


@pytest.fixture
def no_proxies(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


def test_the_client_tunnels_through_https_proxy(tmp_path, monkeypatch, no_proxies):
    remote = Remote("https://memory.test/team", "key")
    with (
        listening(Answering, trusted_context("memory.test", tmp_path, monkeypatch)) as server,
        tunnel_to(server.server_port) as (port, asked),
    ):
        monkeypatch.setenv("HTTPS_PROXY", f"ana:p%40ss@127.0.0.1:{port}")
        assert remote.call("GET", "/readyz") == {"path": "/team/readyz?", "login": "None"}
    assert asked == [("memory.test:443", f"Basic {base64.b64encode(b'ana:p@ss').decode()}")]
    with pytest.raises(UnavailableError, match=f"through the proxy 127.0.0.1:{port}:"):
        remote.call("GET", "/readyz")


def test_the_client_uses_http_proxy_except_for_loopback_and_no_proxy(monkeypatch, no_proxies):
    with listening(Answering) as server:
        monkeypatch.setenv("http_proxy", url := f"http://127.0.0.1:{server.server_port}")
        assert Remote("http://memory.test", None).call("GET", "/a")["path"] == "http://memory.test/a?"
        assert Remote(url, None).call("GET", "/a")["path"] == "/a?"
        monkeypatch.setenv("no_proxy", "127.1")  # the same address, in a spelling that is not exempt by itself
        assert Remote(f"http://127.1:{server.server_port}", None).call("GET", "/a")["path"] == "/a?"
