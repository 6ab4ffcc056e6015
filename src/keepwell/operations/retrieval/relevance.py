"""The one rule for whether a search has found what was asked for. Hooks, Ask and the native search all follow it."""

from collections.abc import Sequence
from typing import Literal

from keepwell.access import ReadScope
from keepwell.domain.retrieval import Hit
from keepwell.operations.retrieval.searching import Result

Verdict = Literal["answered", "related", "nothing"]

# These are raw cosines of the default model. A score is relative, so even the best of a poor lot scores high.
CLOSE = 0.5
CLOSE_WITH_WORDS = 0.36
COVERAGE = 0.5


def clear_matches(scope: ReadScope, question: str, results: Sequence[Result]) -> list[Result]:
    """Return the results that clearly bear on the question."""
    in_english = scope.info.language == "en" and len(question.encode(errors="replace")) < 1.2 * len(question)
    return [result for result in results if result.hit is None or _is_clear(result.hit, in_english)]


def verdict(scope: ReadScope, question: str, results: Sequence[Result]) -> Verdict:
    return "answered" if clear_matches(scope, question, results) else "related" if results else "nothing"


def _is_clear(hit: Hit, in_english: bool) -> bool:
    close = (hit.similarity or 0) >= (CLOSE_WITH_WORDS if hit.bm25 else CLOSE)
    # To an English model all texts in another language look alike, so there the words must agree too.
    return hit.named or (close and (in_english or hit.coverage >= COVERAGE))
