import pytest

from keepwell.search.semantic.encoder import Encoder
from keepwell.search.semantic.model import DEFAULT_MODEL, Model
from tests.search.memory import Memory


@pytest.fixture(scope="session")
def encoder() -> Encoder:
    model = Model(DEFAULT_MODEL)
    model.load()
    assert model.encoder, model.problem
    return model.encoder


@pytest.fixture
def memory(encoder: Encoder) -> Memory:
    return Memory(encoder)


@pytest.fixture
def wordy() -> Memory:
    """A scope searched without a model."""
    return Memory(None)
