import numpy as np
import pytest

from keepwell.search.semantic import sign_planes
from keepwell.search.semantic.sign_planes import SignPlanes, highest_counts


@pytest.mark.parametrize("row_by_row_from", [1, 1_000])
@pytest.mark.parametrize(("dimension", "counted"), [(384, 127), (100, 63), (1, 1)])
def test_the_vectors_whose_signs_agree_most_are_chosen(dimension, counted, row_by_row_from, monkeypatch):
    monkeypatch.setattr(sign_planes, "ROW_BY_ROW_FROM", row_by_row_from)
    chance = np.random.default_rng(0)
    question, *_ = vectors = chance.integers(-127, 128, (1_001, dimension), np.int8)
    planes, known = SignPlanes(dimension), 0
    for count in (0, 1, 64, 65, 700, 1_001):
        planes.follow(vectors[:count], known)
        known = count
    strongest = np.argsort(-np.abs(question), kind="stable")[:counted]
    agreeing = ((vectors > 0) == (question > 0))[:, strongest].sum(axis=1)
    for share in (1, 0.5, 0.01, 0):
        allowed = chance.random(known) < share
        least = np.sort(agreeing[allowed])[-30:].min(initial=dimension)
        chosen = highest_counts(planes.agreement(question, known), allowed, 30)
        assert chosen.tolist() == (allowed & (agreeing >= least)).nonzero()[0].tolist()
