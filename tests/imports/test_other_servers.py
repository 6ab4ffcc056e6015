"""The manual's recipes for moving from mem4dev and from Melso, and other forms of what those two list."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.formats.support import read
from tests.support.needs import need

DOCS = Path(__file__).parents[2] / "docs"


def follow(page, folder, target, **variables):
    need(shutil.which("curl"), "curl")
    recipe = re.search(r"```sh\n(mkdir.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)[1]
    variables |= {"KEEPWELL_URL": target.server.url, "KEEPWELL_KEY": target.key, "no_proxy": "*"}
    variables |= {"HOME": folder, "XDG_CONFIG_HOME": folder, "KEEPWELL_DATA_DIR": folder / "data"}
    script = f'keepwell() {{ "{sys.executable}" -m keepwell "$@"; }}\n{recipe}'
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    done = subprocess.run(["sh", "-c", script], cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def listed(person):
    entries = person.http.get("/api/v1/entries", params={"scope_id": person.scope_id}).json()["entries"]
    texts = {entry["id"]: entry["entry_text"] for entry in entries} | {None: None}
    return {
        entry["entry_text"]: [
            *(entry[name] for name in ("event_date", "tags", "author", "obsolete", "refs")),
            texts[entry["replaced_by"]],
            {type: [texts[id] for id in ids] for type, ids in entry["relations"].items()},
        ]
        for entry in entries
    }


@pytest.mark.one_database
def test_the_recipe_for_mem4dev_brings_every_page_with_its_relations(ana, luis, tmp_path):
    old = ana.save("# Queue\n\nRabbitMQ", event_date="2025-01-01", tags=["infra", "two words"])
    first, second, *_ = (each["entry_id"] for each in ana.save_all([f"Note {number}" for number in range(22)]))
    relations = [("replaces", old), ("continues", first), ("relates_to", second), ("causes", second)]
    new = ana.save(
        "# Queue\n\nKafka",
        relations=[{"type": type, "target": target} for type, target in relations],
        refs=[{"type": "issue", "value": "SHOP-7", "repo": "shop", "title": "Slow orders"}],
    )
    ana.save("Marked by hand", replaced_by=new)
    source = {"MEM4DEV_URL": ana.server.url, "MEM4DEV_KEY": ana.key, "SCOPE_ID": ana.scope_id}
    assert "25 added" in follow("from-mem4dev.md", tmp_path, luis, **source)
    assert listed(luis) == listed(ana)
    assert "25 unchanged" in follow("from-mem4dev.md", tmp_path, luis, **source)


@pytest.mark.one_database
def test_the_recipe_for_melso_brings_every_page(ana, luis, tmp_path):
    for number in range(20):
        ana.mcp.memories_save(content=f"Ana owns {number} hats.")
    ana.mcp.memories_save(content="Ana speaks Spanish.\nShe reads French too.", static=True)
    assert "21 added" in follow("from-melso.md", tmp_path, luis, MELSO_URL=ana.server.url, MELSO_TOKEN=ana.key)
    assert [luis.mcp.memories_list(page=page) for page in (1, 2)] == [
        ana.mcp.memories_list(page=page) for page in (1, 2)
    ]


def result(text):
    return {"jsonrpc": "2.0", "id": 1, "result": {"content": [{"type": "text", "text": text}]}}


@pytest.mark.parametrize(
    "saved",
    [
        result("Your memories:\n1. Likes tea (static)\n2. Lives in Porto\nPage 1 of 1"),
        result("[static] Likes tea\nLives in Porto")["result"],
        [result("* [static] Likes tea"), result("* Lives in Porto"), result("No memories found.")],
        result(json.dumps({"memories": [{"memory": "Likes tea", "isStatic": True}, {"content": "Lives in Porto"}]})),
        "".join(
            f"event: message\ndata: {json.dumps(result(text))}\n\n"
            for text in ("- [static] Likes tea", "- Lives in Porto")
        ),
    ],
)
def test_melsos_list_is_read_in_any_usual_wording(saved):
    found = {record.text: record.exported.static for record in read({"melso.json": saved}).records}
    assert found == {"Likes tea": True, "Lives in Porto": False}


def test_mem4devs_tool_results_are_read_and_what_they_lack_is_reported():
    whole = {"id": 7, "entry_text": "Cap uploads.", "obsolete": True, "relations": {"replaced_by": [9]}}
    compact = {"id": 8, "event_date": "2026-01-02", "fragments": ["Cap"]}
    reading = read({"page.json": result(json.dumps({"entries": [whole, compact]}))})
    assert [(record.text, record.obsolete) for record in reading.records] == [("Cap uploads.", True)]
    assert ["compact" in str(reading.problems[0]), "relations (1)" in str(reading.problems[1])] == [True, True]
