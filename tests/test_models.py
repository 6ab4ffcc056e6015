"""A model that changes, or arrives while the server runs."""

import json
import shutil
from contextlib import closing
from pathlib import Path

import huggingface_hub as hub
import pytest

from keepwell.operations.core import embedding
from keepwell.search.semantic.model import DEFAULT_MODEL, DEFAULT_REVISION
from keepwell.search.semantic.model_files import POOLING, TOKENIZER
from tests.support.clients import ids
from tests.support.people import Person
from tests.support.servers import eventually, real_model, serving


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
