"""Encoders and rerankers that the extra `models` reads from safetensors."""

import json
import sys
from functools import cache
from pathlib import Path

import huggingface_hub as hub
import numpy as np
import pytest

from keepwell.domain.retrieval import Query
from keepwell.search.semantic.model import Model
from keepwell.search.semantic.model_files import CONFIG, POOLING, SAFETENSORS, TOKENIZER
from tests.search.memory import TODAY, Memory

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"


def loaded(encoder, reranker=""):
    model = Model(str(encoder), str(reranker))
    model.load()
    return model


@cache
def both():
    model = loaded(ENCODER, RERANKER)
    assert (model.problem, model.reranker_problem) == (None, None)
    return model


@pytest.fixture
def folder(tmp_path):
    """A copy of the encoder that a test may change."""
    both()
    original = Path(hub.try_to_load_from_cache(ENCODER, TOKENIZER)).parent
    for file in (CONFIG, POOLING, SAFETENSORS, TOKENIZER):
        (tmp_path / file).parent.mkdir(exist_ok=True)
        (tmp_path / file).write_bytes((original / file).read_bytes())
    return tmp_path


def cosine(*vectors):
    one, other = (vector / np.linalg.norm(vector) for vector in np.array(vectors, float))
    return one @ other


def test_safetensors_give_the_vectors_of_the_same_models_onnx_export_without_pytorch(encoder):
    for text in ("ready", "We move orders to PostgreSQL 16.", "A long text about many things. " * 60):
        assert cosine(*(each.encode_question(text).vector for each in (encoder, both().encoder))) > 0.95
    assert not {"torch", "transformers"} & sys.modules.keys()


def test_a_reranker_tells_an_answer_from_a_text_on_its_topic():
    texts = ["Berlin has 3.7 million registered inhabitants.", "Berlin is well known for its museums.", "Lunch is at 1"]
    answer, on_topic, unrelated = both().reranker.scores("How many people live in Berlin?", texts)
    assert answer > 0 > on_topic > unrelated


def test_a_reranker_lifts_the_answer_and_rests_while_someone_types(encoder):
    memory = Memory(encoder)
    lookalike = memory.save("Many people love to live in Berlin.")
    answer = memory.save("Berlin has a population of 3,700,000.")

    def scores(reranker, **options):
        query = Query("How many people live in Berlin?", TODAY, **options)
        return {hit.id: hit.score for hit in memory.indexes.search([memory], encoder, query, reranker).hits}

    plain, reranked = scores(None), scores(both().reranker)
    assert reranked[answer] / reranked[lookalike] > plain[answer] / plain[lookalike] + 0.03
    assert scores(both().reranker, as_you_type=True) == scores(None, as_you_type=True)


def test_a_models_own_prefixes_and_pooling_are_used(folder):
    plain = both().encoder
    (folder / "config_sentence_transformers.json").write_text(json.dumps({"prompts": {"query": "weather: "}}))
    prefixed = loaded(folder).encoder
    weather = plain.encode_question("weather").vector
    closeness = [cosine(each.encode_question("How is it today?").vector, weather) for each in (plain, prefixed)]
    assert closeness[1] > closeness[0] + 0.1
    assert prefixed.embed("", "Lunch") == plain.embed("", "Lunch")

    (folder / POOLING).write_text(json.dumps({"pooling_mode_cls_token": True}))
    first_token = loaded(folder).encoder
    assert first_token.name != plain.name
    assert first_token.embed("", "Lunch")[0].vector != plain.embed("", "Lunch")[0].vector


@pytest.mark.parametrize(
    ("file", "change", "reason"),
    [
        (CONFIG, {"model_type": "gpt2"}, "its type is gpt2, and Keepwell reads bert"),
        (CONFIG, {"position_embedding_type": "rotary"}, "its positions are not absolute"),
        (CONFIG, {"num_hidden_layers": 7}, "it lacks the weights 6."),
        (CONFIG, {"architectures": ["BertForSequenceClassification"]}, "it is a classifier, such as a reranker"),
        (POOLING, {"pooling_mode_max_tokens": True}, "its pooling is neither"),
    ],
)
def test_a_model_that_cannot_be_read_says_why(folder, file, change, reason):
    (folder / file).write_text(json.dumps(json.loads((folder / file).read_text()) | change))
    model = loaded(folder)
    assert model.encoder is None
    assert reason in model.problem and "KEEPWELL_EMBEDDING_MODEL" in model.problem


def test_without_the_extra_the_problem_names_it(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    model = loaded(ENCODER, RERANKER)
    assert "keepwell[models]" in model.problem and "keepwell[models]" in model.reranker_problem


def test_a_wrong_reranker_leaves_the_encoder_on(folder, encoder):
    for reranker, reason in {folder: "it has no classifier", "not a name": "could not be downloaded"}.items():
        model = loaded("", reranker)
        assert (model.problem, model.reranker, model.awaited) == (None, None, True)
        assert reason in model.reranker_problem and "KEEPWELL_RERANKER_MODEL" in model.reranker_problem
