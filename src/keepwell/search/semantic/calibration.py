"""Every threshold that depends on the embedding model. Each encoder carries its own set."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from keepwell.search.arrays import Floats


class Landmarks(NamedTuple):
    """A model's typical cosines between the questions and the notes of `probes.py`."""

    unrelated: float
    closest: float  # of the notes that do not answer a question
    answering: float

    @classmethod
    def of(cls, cosines: Floats) -> "Landmarks":
        """Take them from a table with a row for each question, whose own note is on the diagonal."""
        others = cosines[~np.eye(len(cosines), dtype=np.bool_)].reshape(len(cosines), -1)
        return cls(float(others.mean()), float(others.max(axis=1).mean()), float(cosines.diagonal().mean()))

    def translate(self, cosines: Floats, usual: "Landmarks") -> Floats:
        """Return the cosines that would mean the same on the usual scale. Their order stays as it is."""
        if self == usual or not self.unrelated < self.closest < self.answering < 1:
            return cosines  # The probes say nothing about a model that cannot answer them.
        return np.interp(cosines, (-1, *self, 1), (-1, *usual, 1)).astype(np.float32)


FAINTEST = 0.001  # A hit that is shown for its date reports at least this cosine.
USUAL_POOLED = Landmarks(0.06, 0.24, 0.42)  # These are the default model's, for pooled vectors
USUAL_TOKENS = Landmarks(0.18, 0.32, 0.45)  # and for late interaction.


@dataclass(frozen=True, slots=True)
class Calibration:
    """The thresholds were measured for all-MiniLM-L6-v2, and another model's cosines are translated to its scale.

    A value is a cosine unless its comment says otherwise.
    """

    pooled: Landmarks = USUAL_POOLED
    tokens: Landmarks = USUAL_TOKENS
    languages: frozenset[str] | None = None  # The model reads these languages. None stands for all of them.
    match: float = 0.1  # An entry above this matches a question by meaning, however faintly.
    clear: float = 0.3  # Unrelated texts seldom come this close.
    resemblance: float = 0.7  # Two passages this close tend to say much the same.
    synonym: float = 0.65  # Two tokens this close mean the same.
    least_spread: float = 0.1  # Candidates that differ by less than this are about equally good.

    related: float = 0.74  # A question is on a scope's topic if its best cosine and its familiarity add up to this.
    chance: float = 0.11  # The bar for `related` rises by this much when a scope is e times as large.
    fragments: float = 0.35  # Gibberish comes up to this close to entries with codes and rare names.

    neighbourhood: float = 0.3  # An entry is at least this close to the entries that are merely on its topic.
    series: float = 0.7  # An entry whose neighbourhood is this close is one of many lookalikes, such as tickets.

    def of_passages(self, cosines: Floats) -> Floats:
        return self.pooled.translate(cosines, USUAL_POOLED)

    def of_tokens(self, cosines: Floats) -> Floats:
        return self.tokens.translate(cosines, USUAL_TOKENS)

    def reads(self, language: str) -> bool:
        return self.languages is None or language in self.languages
