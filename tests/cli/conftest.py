"""The `keepwell` command against a real server, from inside a real repository."""

import io
import json
import sys
from typing import NamedTuple

import pytest
from huggingface_hub.constants import HF_HOME

from keepwell import cli
from keepwell.client.local.background import Background
from tests.client.conftest import checkout, home
from tests.support.servers import Installation

__all__ = ["checkout", "home"]


class Done(NamedTuple):
    code: int
    out: str
    err: str


class Command:
    """Runs in the test's own process, which spares each call the imports."""

    def __init__(self, monkeypatch, capsys):
        self._monkeypatch, self._capsys = monkeypatch, capsys

    def __call__(self, *arguments, input=b""):
        self._monkeypatch.setattr(sys, "argv", ["keepwell", *map(str, arguments)])
        self._monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(input)))
        with pytest.raises(SystemExit) as ended:
            cli.main()
        out, err = self._capsys.readouterr()
        code = ended.value.code
        return Done(1, out, err + code) if isinstance(code, str) else Done(int(code or 0), out, err)

    def json(self, *arguments, code=0, **options):
        done = self(*arguments, "--json", **options)
        assert done.code == code, done
        return json.loads(done.out)

    def add(self, *arguments):
        return self.json("add", *arguments)["entry_id"]


@pytest.fixture
def unconnected(checkout, monkeypatch, capsys, tmp_path):
    """In a repository, with no server named."""
    monkeypatch.chdir(checkout.root)
    monkeypatch.setenv("KEEPWELL_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setenv("HF_HOME", HF_HOME)
    return Command(monkeypatch, capsys)


@pytest.fixture
def keepwell(unconnected, monkeypatch, ana):
    monkeypatch.setenv("KEEPWELL_URL", ana.server.url)
    monkeypatch.setenv("KEEPWELL_KEY", ana.key)
    return unconnected


@pytest.fixture
def background(unconnected, monkeypatch):
    """With the background server allowed, and stopped afterwards."""
    monkeypatch.delenv("KEEPWELL_BACKGROUND")
    connection = Background()
    yield connection
    connection.stop()


@pytest.fixture
def process(unconnected, tmp_path):
    """The command as a process of its own, in the same surroundings."""
    return Installation(tmp_path / "data")
