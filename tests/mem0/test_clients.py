"""mem0's own clients, against a real server."""

import json
import re
from pathlib import Path

import pytest

from tests.mem0.conftest import CLIENTS
from tests.support.browsers import node_tool

pytestmark = pytest.mark.one_database
HERE, PYTHON = Path(__file__).parent, CLIENTS / ".venv/bin/python"


def test_the_python_clients(run):
    printed = run(PYTHON, HERE / "python_client.py").splitlines()
    assert printed == ["MemoryClient", "AsyncMemoryClient", "Error: The key or token is unknown, expired or revoked."]


def test_the_npm_client_and_the_vercel_provider(run):
    assert run(node_tool("node/bin/node"), HERE / "node_clients.cjs").splitlines() == ["npm client", "Vercel provider"]


def test_the_manuals_way_brings_memories_over_with_their_users(run, http, tmp_path):
    """The source is played by the same server: it is filled, saved by the first sample, emptied, and filled again."""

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
    _, download, upload = re.findall(r"```python\n(.*?)```", (HERE.parents[1] / "docs/from-mem0.md").read_text(), re.S)
    source = 'MemoryClient(api_key=os.environ["KEEPWELL_KEY"], host=os.environ["KEEPWELL_URL"])'
    download, replaced = re.subn(r"MemoryClient\(.*", source, download)
    assert (replaced, upload.count("MemoryClient("), upload.count(source)) == (1, 1, 1)

    run(PYTHON, "-c", "\n".join([download, "mem0.reset()", "assert not mem0.users()['count']", upload, upload]))

    assert len(json.loads((tmp_path / "memories.json").read_text())) == len(before) == 3
    assert everything() == before
