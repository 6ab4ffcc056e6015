"""A program that imports the modules of a release keeps working. `keepwell/moved.py` says where they went."""

import json
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from keepwell.moved import MOVED
from tests.support.servers import Installation

HERE = Path(__file__).parent
RELEASED = json.loads((HERE / "released_modules.json").read_text())


def test_every_released_module_imports_with_its_functions_and_classes():
    missing = [
        f"{path}:{name}"
        for path, names in RELEASED.items()
        for module in [import_module(path)]
        for name in names.split()
        if not hasattr(module, name)
    ]
    assert missing == [], "add rows to keepwell/moved.py"


def test_every_row_leads_to_the_very_thing_that_took_its_place():
    def resolve(row):
        path, _, name = row.partition(":")
        module = import_module(f"keepwell.{path}")
        return getattr(module, name) if name else module

    assert [former for former, now in MOVED.items() if resolve(former) is not resolve(now)] == []


def test_what_never_existed_is_still_an_error():
    with pytest.raises(ModuleNotFoundError):
        import_module("keepwell.operations.never")
    with pytest.raises(ImportError):
        from keepwell.operations.webhooks import never  # noqa: F401


def test_the_released_example_runs_unchanged(tmp_path):
    shutil.copy(HERE / "released_example.py.txt", tmp_path / "team_log.py")
    shutil.copy(HERE.parents[1] / "examples/team_log.yaml", tmp_path)
    store = Installation(tmp_path / "data")
    environment = store.command([], {})["env"]
    done = subprocess.run([sys.executable, tmp_path / "team_log.py"], env=environment, capture_output=True, text=True)
    assert "sign in as Ana with http" in done.stdout, done.stderr
