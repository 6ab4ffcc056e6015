import os
import subprocess
from pathlib import Path

import pytest

from tests.support.needs import need

CLIENTS = Path(__file__).parents[2] / ".ci/mem0"


@pytest.fixture
def http(ana):
    """A client that signs as mem0's do, with a key whose default scope is Ana's Work."""
    client = ana.http_with(None)
    client.headers["Authorization"] = f"Token {ana.add_key(write=True, default_scope_id=ana.scope_id)}"
    return client


@pytest.fixture
def run(ana, tmp_path):
    """Run a program that uses one of mem0's clients. Its telemetry is off, and its host is the server under test."""
    need((CLIENTS / ".venv").exists(), "mem0's clients, which .ci/mem0-clients installs")
    variables = {
        "MEM0_TELEMETRY": "false",
        "MEM0_DIR": str(tmp_path),
        "KEEPWELL_URL": ana.server.url,
        "KEEPWELL_KEY": ana.add_key(write=True, default_scope_id=ana.scope_id),
        "NODE_PATH": str(CLIENTS / "node_modules"),
        "NO_PROXY": "127.0.0.1",
    }

    def run(*command):
        done = subprocess.run(command, env=os.environ | variables, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr[-3000:]
        return done.stdout

    return run
