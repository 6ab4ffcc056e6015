"""The one rule for whether a search has found what was asked for. Every surface follows it.

A score cannot tell, because it is relative: the best of a poor lot scores high. The rule reads raw cosines and words.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from keepwell.domain.retrieval import Evidence, Hit, Verdict
from keepwell.search.semantic.calibration import Calibration

LEADERS = 3  # The verdict rests on this many of the best hits.
DETAIL = 0.5  # Late interaction has this weight beside the cosine,
BACKGROUND = 2 / 3  # and this share of the background is taken off.
MOST_WORDS = 0.5  # Where meaning cannot be trusted, a match holds this share of the question.
SOME_WORDS = 0.15  # Where it cannot be compared at all, a related entry holds this share.
TELLING_WORDS = 3  # Fewer words than this may be a remark, such as "continue", and not a question.
USUAL_PASSAGES = 100  # The bar for `related` is stated for a scope of this size,
CHANCE_RANGE = (5, 1_000)  # and it follows the size within these bounds.
WORTH_QUOTING = 0.5  # A related entry with less than this share of the best score only distracts.


class Judgement(NamedTuple):
    verdict: Verdict
    matches: set[int]  # the ids of the hits that are more than related


def judge(hits: Sequence[Hit], evidence: Evidence, calibration: Calibration, *, unasked: bool = False) -> Judgement:
    """Judge hits that are in the order of ranking. With `unasked`, the text may not be a question at all."""
    leaders = hits[:LEADERS]
    matches = [hit for hit in hits if _answers(hit, evidence, calibration, unasked)]
    ids = {hit.id for hit in matches}
    if leading := [place for place, hit in enumerate(leaders) if hit.id in ids]:
        # What outranks the best match is a match too: in a conversation, it is often the reply to it.
        ids.update(hit.id for hit in leaders[: leading[0]])
    elif not any(hit.coverage == 1 or hit.recalled for hit in matches):
        return Judgement("related" if _on_topic(leaders, evidence, calibration) else "nothing", set())
    # A successor is ahead of the hit that it outdates, so one pass from the end follows every chain.
    for hit in reversed(hits):
        if hit.maybe_replaced_by and hit.id in ids:
            ids.add(hit.maybe_replaced_by)
    return Judgement("answered", ids)


def is_worth_quoting(hit: Hit, best: Hit) -> bool:
    """Tell whether a hit deserves a place among the few that a language model is given."""
    return not hit.related or hit.score >= WORTH_QUOTING * best.score


def _answers(hit: Hit, evidence: Evidence, calibration: Calibration, unasked: bool) -> bool:
    if hit.named or (hit.recalled and not unasked):
        return True
    if evidence.unknown_code:
        return False  # An entry about another error code reads just like the answer.
    if hit.similarity is None or evidence.foreign:
        if unasked:
            return len(hit.asked) >= TELLING_WORDS and hit.coverage >= (MOST_WORDS if evidence.foreign else 1)
        return hit.coverage >= MOST_WORDS
    if hit.coverage == 1 and not unasked:
        return True
    background = max(evidence.background, calibration.background)
    close = hit.similarity + DETAIL * hit.detail - BACKGROUND * background >= calibration.answered
    # To an English model all texts in another language look alike, so there the words must agree too.
    return close and (evidence.readable or hit.coverage >= MOST_WORDS)


def _on_topic(leaders: Sequence[Hit], evidence: Evidence, calibration: Calibration) -> bool:
    if not evidence.by_meaning or evidence.foreign:
        return any(hit.coverage >= SOME_WORDS for hit in leaders)
    if evidence.fragmented and not any(
        hit.coverage or (hit.similarity or 0) > calibration.fragments for hit in leaders
    ):
        return False
    # The more passages there are, the closer the best of them comes by chance.
    size = min(max(evidence.passages, CHANCE_RANGE[0]), CHANCE_RANGE[1])
    bar = calibration.related + calibration.chance * math.log(size / USUAL_PASSAGES)
    return any((hit.similarity or 0) + evidence.familiarity >= bar or hit.coverage >= MOST_WORDS for hit in leaders)
