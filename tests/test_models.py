"""A model that changes, or arrives while the server runs."""

import json
import shutil
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import huggingface_hub as hub
import pytest

from keepwell.operations.core import embedding
from keepwell.operations.retrieval import searching
from keepwell.search.indexes import Indexes
from keepwell.search.semantic.model import DEFAULT_MODEL, DEFAULT_REVISION
from keepwell.search.semantic.model_files import POOLING, TOKENIZER
from tests.support.clients import ids
from tests.support.people import Person
from tests.support.servers import Installation, eventually, real_model, serving
from tests.support.transcripts import captured, committed


@pytest.fixture
def original():
    real_model()
    return Path(hub.try_to_load_from_cache(DEFAULT_MODEL, TOKENIZER, revision=DEFAULT_REVISION)).parent


def test_a_change_of_model_embeds_again_and_says_so_meanwhile(tmp_path, database_url, original, monkeypatch):
    other = shutil.copytree(original, tmp_path / "other")
    (other / POOLING).parent.mkdir(exist_ok=True)
    (other / POOLING).write_text(json.dumps({"pooling_mode_cls_token": True}))
    with serving(tmp_path / "data", database_url) as server, closing(Person(server)) as ana:
        entry, _ = ana.save("We move orders to PostgreSQL"), ana.save("Lunch is at noon")

    monkeypatch.setattr(embedding, "has_backlog", lambda runtime: False)  # holds the background work back
    with serving(tmp_path / "data", database_url, embedding_model=str(other)) as server:
        ana.server = server
        with closing(ana):
            mcp = ana.mcp_with(ana.key)
            meanwhile = mcp.query_entries(scope_id=ana.scope_id, question="postgresql")
            assert ids(meanwhile) == [entry]
            assert "2 of this scope's entries await embedding" in meanwhile["notice"]

            monkeypatch.undo()
            eventually(lambda: ana.http_with(None).get("/readyz").json()["pending"] == 0)
            after = mcp.query_entries(scope_id=ana.scope_id, question="which database")
            assert (ids(after)[0], after.get("notice")) == (entry, None)


def test_a_model_that_arrives_later_is_used_without_a_restart(tmp_path, original):
    with serving(tmp_path / "data", embedding_model=str(tmp_path / "model")) as server, closing(Person(server)) as ana:
        entry = ana.save("We move orders to PostgreSQL")
        assert "there is no folder" in ana.search("which database")["notice"]

        Path(shutil.copytree(original, tmp_path / "arriving")).rename(tmp_path / "model")
        eventually(lambda: ana.http.get("/readyz").json() == {"meaning": True, "pending": 0})
        assert ids(ana.search("which database")) == [entry]


def test_the_index_of_a_scope_in_use_is_built_at_the_start(tmp_path):
    with serving(tmp_path) as server, closing(Person(server)) as ana:
        ana.save("Something")
    with serving(tmp_path) as server:
        assert eventually(lambda: server.runtime.indexes.bytes_used) > 0


def test_history_takes_no_scopes_place_among_those_built_at_the_start(tmp_path, database_url, monkeypatch):
    with serving(tmp_path, database_url) as server, closing(Person(server)) as ana:
        scope_ids = [ana.add_scope(f"Project {number}") for number in range(searching.WARMED_SCOPES + 1)]
        for scope_id in scope_ids:
            ana.save("Something", scope_id)
        for scope_id in (scope_ids[-1], scope_ids[0]):
            captured(scope := ana.caller.scope(scope_id).for_writing(), "Why rye?")
            committed(scope, "Buy more rye")

        built, fresh = [], Indexes(10**8)
        monkeypatch.setattr(fresh, "build", lambda feed, encoder: built.append(feed.scope_id))
        searching.warm_up(replace(server.runtime, indexes=fresh))
        assert sorted(built) == [scope_ids[0], *scope_ids[2:]]


def test_a_folder_moves_to_a_model_from_safetensors_and_gains_a_reranker(tmp_path):
    texts = ["Berlin is well known for its museums.", "Berlin has 3.7 million registered inhabitants.", "Lunch is at 1"]
    with serving(tmp_path) as server, closing(Person(server)) as ana:
        _, answer, _ = map(ana.save, texts)

    models = {
        "KEEPWELL_EMBEDDING_MODEL": "intfloat/e5-small-v2",
        "KEEPWELL_RERANKER_MODEL": "cross-encoder/ms-marco-MiniLM-L6-v2",
    }
    with Installation(tmp_path, **models).serving() as ana.server, closing(ana):
        eventually(lambda: ana.server.state() == {"meaning": True, "pending": 0})
        ask = ana.mcp_with(ana.key).query_entries
        found = ask(scope_id=ana.scope_id, question="How many people live in Berlin?", explain=True)
        assert (ids(found)[0], found["verdict"], found.get("notice")) == (answer, "answered", None)
        assert "reranker" in json.dumps(found["entries"][0])
        assert ask(scope_id=ana.scope_id, question="Why do cats purr?")["verdict"] != "answered"


def test_doctor_says_why_a_model_did_not_load(tmp_path):
    variables = {name: str(tmp_path) for name in ("HOME", "USERPROFILE", "XDG_CONFIG_HOME")}
    variables |= dict.fromkeys(("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME"), "")
    installation = Installation(tmp_path / "data", KEEPWELL_EMBEDDING_MODEL=str(tmp_path / "absent"), **variables)
    done = installation.run("doctor", "--json", cwd=tmp_path)
    (problem,) = [check["finding"] for check in json.loads(done.stdout) if check["state"] == "problem"]
    assert (done.returncode, "no folder" in problem, "KEEPWELL_EMBEDDING_MODEL" in problem) == (1, True, True)
