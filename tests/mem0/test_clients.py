"""mem0's own clients, against a real server."""

import json
import os
import re
import subprocess
import sys
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest

from keepwell import Memory
from tests.mem0.conftest import CLIENTS
from tests.support.browsers import node_tool
from tests.support.needs import need
from tests.support.servers import listening

pytestmark = pytest.mark.one_database
HERE, PYTHON = Path(__file__).parent, CLIENTS / ".venv/bin/python"


def samples(page):
    return re.findall(r"```python\n(.*?)```", (HERE.parents[1] / "docs" / page).read_text(), re.DOTALL)


def test_the_python_clients(run):
    printed = run(PYTHON, HERE / "python_client.py").splitlines()
    assert printed == ["MemoryClient", "AsyncMemoryClient", "Error: The key or token is unknown, expired or revoked."]


def test_the_npm_client_and_the_vercel_provider(run):
    assert run(node_tool("node/bin/node"), HERE / "node_clients.cjs").splitlines() == ["npm client", "Vercel provider"]


def test_the_manuals_chatbot_remembers_each_user(tmp_path):
    """The real `openai` package, which comes with mem0's client, talks to a stand-in that repeats its instructions."""

    class Echo(BaseHTTPRequestHandler):
        def do_POST(self):
            system = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"][0]
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"message": system}]}).encode())

    packages = need(
        next(CLIENTS.glob(".venv/lib/*/site-packages"), None), "the packages that .ci/mem0-clients installs"
    )
    chatbot = f"import sys; sys.path.append({str(packages)!r})\n" + samples("users.md")[0]
    with Memory(path=tmp_path / "data", scope="chatbot") as memory:
        memory.add("I am allergic to milk.", user="raj")
    with listening(Echo) as model:
        variables = {"OPENAI_BASE_URL": f"http://127.0.0.1:{model.server_port}", "OPENAI_API_KEY": "none"}
        options = {"env": os.environ | variables | {"NO_PROXY": "127.0.0.1"}, "cwd": tmp_path, "text": True}
        said = "I am allergic to peanuts.\n\nWhat is my allergy?\n"
        printed = subprocess.check_output([sys.executable, "-c", chatbot, "small", "ana"], input=said, **options)

    assert (printed.count("Be helpful"), printed.count("peanuts"), "milk" in printed) == (2, 1, False)


def test_the_manuals_way_brings_memories_over_with_their_users(run, http, tmp_path):
    """The source is played by the same server: it is filled, saved by one sample, emptied, and filled again."""

    def everything():
        found = http.post("/v3/memories/", json={"filters": {"NOT": {"run_id": "none"}}, "show_expired": True}).json()
        return [{name: each[name] for name in each if name not in ("id", "updated_at")} for each in found["results"]]

    for at, (text, fields) in enumerate(
        [
            ("Lives in Oslo", {"user_id": "ana", "run_id": "r1", "categories": ["home"], "metadata": {"n": 1}}),
            ("Lives in Oslo", {"user_id": "raj", "expiration_date": "2020-01-01"}),
            ("Answers briefly", {"agent_id": "helper"}),
        ]
    ):
        http.post("/v3/memories/add/", json={"messages": text, "timestamp": 1_700_000_000 + at, **fields})
    before = everything()
    first, download, upload = samples("from-mem0.md")
    source = 'MemoryClient(api_key=os.environ["KEEPWELL_KEY"], host=os.environ["KEEPWELL_URL"])'
    download, replaced = re.subn(r"MemoryClient\(.*", source, download)
    assert (replaced, upload.count("MemoryClient("), upload.count(source)) == (1, 1, 1)

    run(PYTHON, "-c", "\n".join([download, "mem0.reset()", "assert not mem0.users()['count']", upload, upload]))

    assert len(json.loads((tmp_path / "memories.json").read_text())) == len(before) == 3
    assert everything() == before
    assert "peanuts" in run(PYTHON, "-c", first)
