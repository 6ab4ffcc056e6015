"""The fitted numbers of the ranking and the verdict. `python -m benchmarks.fit` prints new ones to put here."""

from typing import NamedTuple


class Weights(NamedTuple):
    """What each feature adds to a base of meaning and words, which is at most 1. `features.py` defines them.

    Each comment names the set of data that loses most without the feature.
    """

    opening: float = 0.28  # duplicate bugs
    rare_words: float = 0.15  # real history
    history_words: float = 0.1  # real history
    previous: float = 0.13  # LoCoMo
    reply: float = 0.47  # LoCoMo
    following: float = 0.22  # LoCoMo
    nearby: float = 0.23  # LoCoMo
    latest_work: float = 0.07  # real history, where work was reversed
    day: float = 0.22  # LoCoMo
    speaker: float = 0.2  # LoCoMo
    substance: float = 0.23  # LoCoMo
    period: float = 0.37  # LoCoMo


class Odds(NamedTuple):
    """A logistic model of whether a hit is a match. `verdict.py` defines its features."""

    bias: float
    similarity: float
    detail: float
    background: float
    crowding: float
    coverage: float
    conversation: float
    length: float
    pointing: float


WEIGHTS = Weights()
ANSWERS = Odds(
    bias=-5.27,
    similarity=4.28,
    detail=8.61,
    background=-2.49,
    crowding=-3.33,
    coverage=3.19,
    conversation=1.21,
    length=0.0,
    pointing=0.0,
)
BEARS_ON = Odds(
    bias=-9.38,
    similarity=5.61,
    detail=10.04,
    background=-5.48,
    crowding=0.0,
    coverage=0.0,
    conversation=0.0,
    length=2.99,
    pointing=-1.57,
)
