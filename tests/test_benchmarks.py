"""Every benchmark still runs. The sizes are so small that the figures mean nothing."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.checkout import Checkout, function

ROOT = Path(__file__).parents[1]
ARGUMENTS = {
    "authorship": "{data}/repository --files 1",
    "decisions": "{data}/records",
    "everything": "--entries 4 8 --rounds 1 --only hook.file|keepwell.show|scope_id./tags$|keepwell_read|history/erase",
    "fit": "{data}/logs/one {data}/logs/other",
    "flooding": "--seconds 0.1 --entries 10 --most 60",
    "history": "--size 1",
    "indexes": "{data}/locomo --entries 1000",
    "install": "--smallest",
    "organisation": "--people 3 --groups 3 --rows 10 --entries 10 --moved 3 --rounds 2",
    "peers": "{data}/locomo --entries 10",
    "proposals": "",
    "quality": "{data}/locomo",
    "scopes": "{data}/locomo --scopes 2 --entries 5 --searches 4",
    "secrets": "--most 5",
    "sets": "{data}/logs/one",
    "setup": "--commits 2 --conversations 1 --rounds 1",
    "speed": "{data}/locomo --entries 10 --saves 2",
    "startup": "--rounds 1",
    "streaming": "--entries 1 --only backup|import,.archive$",
    "users": "{data}/locomo --each 6 --users 4 --crowd 5",
}


def test_every_benchmark_is_listed():
    found = {path.stem for path in ROOT.glob("benchmarks/[a-z]*.py")}
    found |= {path.parent.name for path in ROOT.glob("benchmarks/*/__main__.py")}
    assert found == ARGUMENTS.keys()


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("benchmarks")
    turns = [{"dia_id": f"D1:{n}", "speaker": "Ana", "text": f"I baked {n} rye loaves."} for n in range(12)]
    asked = [{"question": "How many loaves?", "evidence": ["D1:3"], "category": category} for category in (1, 5)]
    label = {"record": True, "title": "Use rye", "date": None, "status": "accepted", "supersedes": []}
    files = {
        "locomo/26.json": {"session_1": turns, "session_1_date_time": "1:00 pm on 8 May, 2023", "qa": asked},
        "records/adr/expected.json": {"files": {"0001-use-rye.md": label}},
        "records/adr/questions.json": {"questions": [{"question": "Which flour?", "answer": "0001-use-rye.md"}]},
    }
    log = ROOT / "benchmarks/data/learning"
    entries, questions = (json.loads((log / name).read_text()) for name in ("entries.json", "questions.json"))
    keys = {entry["key"] for entry in entries[:25]}
    for name in ("one", "other"):
        files[f"logs/{name}/entries.json"] = entries[:25]
        files[f"logs/{name}/questions.json"] = [each for each in questions if keys.issuperset(each["answer_keys"])]
    for name, content in files.items():
        (file := folder / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(content))
    (folder / "records/adr/0001-use-rye.md").write_text("# 1. Use rye\n\n## Status\n\nAccepted\n\nRye flour keeps.")
    repository = Checkout(folder / "repository")
    for count in range(1, 5):
        repository.commit(f"Add step {count}", {"a.py": "".join(function(f"step{n}") for n in range(count))})
    return folder


@pytest.mark.skipif(not os.environ.get("CI"), reason="runs in CI, which has Linux's tools for measuring")
@pytest.mark.parametrize("name", ARGUMENTS)
def test_a_benchmark_runs(name, data):
    command = [sys.executable, "-m", f"benchmarks.{name}", *ARGUMENTS[name].format(data=data).split()]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "| --- |" in done.stdout
