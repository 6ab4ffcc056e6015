"""Every threshold that depends on the embedding model. Each encoder carries its own set."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Calibration:
    """The defaults were measured for all-MiniLM-L6-v2. A value is a cosine unless its comment says otherwise."""

    languages: frozenset[str] | None = None  # The model reads these languages. None stands for all of them.
    match: float = 0.1  # An entry above this matches a question by meaning, however faintly.
    clear: float = 0.3  # Unrelated texts seldom come this close.
    resemblance: float = 0.7  # Two passages this close tend to say much the same.
    least_spread: float = 0.1  # Candidates that differ by less than this are about equally good.

    # The verdict compares two sums of cosines with these bars. `operations/retrieval/relevance.py` has the sums.
    answered: float = 0.53
    related: float = 0.74
    chance: float = 0.11  # The bar for `related` rises by this much when a scope is e times as large.
    fragments: float = 0.35  # Gibberish comes up to this close to entries with codes and rare names.
    background: float = 0.15  # A question is at least this close to the run of a scope's entries.

    neighbourhood: float = 0.3  # An entry is at least this close to the entries that are merely on its topic.
    series: float = 0.6  # An entry whose neighbourhood is this close is one of many lookalikes, such as tickets.
    same_subject: float = 0.1  # Two statements of one fact are closer than their neighbourhood by this much.

    def reads(self, language: str) -> bool:
        return self.languages is None or language in self.languages
