"""The fitted numbers of the ranking and the verdict. `python -m benchmarks.fit` prints new ones to put here."""

from typing import NamedTuple


class Weights(NamedTuple):
    """What each feature adds to a base of meaning and words, which is at most 1. `features.py` defines them.

    Each comment names the set of data that loses most without the feature.
    """

    opening: float = 0.28  # duplicate bugs
    rare_words: float = 0.15  # real history
    history_words: float = 0.17  # real history
    previous: float = 0.08  # LoCoMo
    reply: float = 0.55  # LoCoMo
    following: float = 0.22  # LoCoMo
    nearby: float = 0.18  # LoCoMo
    latest_work: float = 0.11  # LoCoMo
    day: float = 0.11  # LoCoMo
    speaker: float = 0.17  # LoCoMo
    substance: float = 0.22  # LoCoMo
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
    bias=-5.18,
    similarity=4.28,
    detail=8.47,
    background=-2.53,
    crowding=-3.4,
    coverage=3.37,
    conversation=1.21,
    length=0.0,
    pointing=0.0,
)
BEARS_ON = Odds(
    bias=-8.86,
    similarity=6.68,
    detail=9.88,
    background=-6.99,
    crowding=0.0,
    coverage=0.0,
    conversation=0.0,
    length=2.83,
    pointing=-1.69,
)
