"""The one rule for whether a search has found what was asked for. Every surface follows it.

A score cannot tell, because it is relative: the best of a poor lot scores high. The rule reads raw cosines and words.
"""

import math

import numpy as np

from keepwell.domain.retrieval import Hit, Role, Verdict
from keepwell.search.arrays import Floats, Ints, Mask
from keepwell.search.candidates import Gathered, Question
from keepwell.search.features import Features
from keepwell.search.lexical.languages import points_at_something, tells_of_the_past
from keepwell.search.weights import ANSWERS, BEARS_ON

LEADERS = 3  # The verdict rests on this many of the best hits.
BACKGROUND_PLACE = 10  # The candidate in this place shows how well a text matches by merely being on the topic.
USUAL_BACKGROUND = 0.25  # A scope with fewer candidates than that is taken to have this background.
CROWD = 20  # A scope is crowded with the question's topic if the candidate in this place is still close to it:
CROWDED = (0.17, 0.27)  # not at all at the first of these cosines, and fully from the second on.
MOST_WORDS = 0.5  # Where meaning cannot be trusted, a match holds this share of the question.
SOME_WORDS = 0.15  # Where meaning cannot be compared at all, a related entry holds this share.
TELLING_WORDS = 3  # Fewer words than this may be a remark, such as "continue", and not a question.
SPECIFIC_WORDS = 5  # An order with fewer words than this is routine.
LONG_QUESTION = 8  # More words than this do not make a question more telling.
USUAL_PASSAGES = 100  # The bar for `related` is stated for a scope of this size,
CHANCE_RANGE = (5, 1_000)  # and it follows the size within these bounds.
HISTORY_PASSAGES = 200  # For history it stops here, because the passage that answers may not be encoded.
WORTH_QUOTING = 0.5  # A related entry with less than this share of the best score only distracts.


def judge(gathered: Gathered, known: Features, order: Ints) -> tuple[Verdict, Mask]:
    """Return the verdict, and mark the candidates that are matches. `order` lists those that are shown."""
    found, leaders = gathered.candidates, order[:LEADERS]
    matches = _matches(gathered, known)
    complete = matches & ((known.coverage == 1) | found.named | found.recalled)
    if not (matches[leaders].any() or complete.any()):
        return "related" if _on_topic(gathered, known, leaders) else "nothing", complete
    # What outranks a leading match is a match too: in a conversation, it is often the reply to it.
    ahead = leaders[: max(matches[leaders].nonzero()[0], default=0)]
    matches[ahead] |= found.roles[ahead] != Role.INSTRUCTIONS
    # The ranking knows better than the odds, so the matches end at the first hit after the leaders that is none.
    others = order[LEADERS:]
    matches[others] = np.logical_and.accumulate(matches[others]) & matches[leaders[-1:]].all() | complete[others]
    return "answered", matches


def is_worth_quoting(hit: Hit, best: Hit) -> bool:
    """Tell whether a hit deserves a place among the few that a language model is given."""
    return not hit.related or hit.score >= WORTH_QUOTING * best.score


def evidence(gathered: Gathered, known: Features) -> Floats:
    """Return a row for each candidate, with a column for each field of `Odds`."""
    question, found, meaning = gathered.question, gathered.candidates, known.meaning
    read = np.sort(meaning.detail[meaning.detail > 0])[::-1]
    background = max(read[:BACKGROUND_PLACE][-1] if len(read) >= BACKGROUND_PLACE // 2 else 0, USUAL_BACKGROUND)
    crowd = np.sort(meaning.similarity)[-CROWD] if len(found.ids) >= CROWD else 0
    crowding = np.interp(crowd, CROWDED, (0, 1))
    columns = {
        "bias": 1,
        "similarity": meaning.similarity,
        "detail": meaning.detail,
        "background": background,
        "crowding": crowding,
        # Among many texts on one topic, meaning tells little, and the words must agree too.
        "coverage": crowding * known.coverage,
        # People repeat themselves, so a crowd says less against a turn or a record than against a note.
        "conversation": crowding * (found.threaded | (found.roles >= Role.EXCHANGE)),
        "length": math.log(min(sum(bool(word.whole) for word in question.words), LONG_QUESTION) or 1),
        "pointing": points_at_something(question.query.question),
    }
    table = np.empty((len(found.ids), len(columns)))
    for place, name in enumerate(ANSWERS._fields):
        table[:, place] = columns[name]
    return table


def _matches(gathered: Gathered, known: Features) -> Mask:
    question, found, coverage = gathered.question, gathered.candidates, known.coverage
    unasked, is_foreign = question.query.unasked, bool(question.encoded and question.encoded.is_foreign)
    certain: Mask = found.named | (found.recalled & (not unasked))
    if question.has_unknown_code:
        return certain  # An entry about another error code reads just like the answer.
    by_words = coverage >= (1 if unasked and not is_foreign else MOST_WORDS)
    by_words &= not unasked or len(question.words) >= TELLING_WORDS
    likely = evidence(gathered, known) @ np.array(BEARS_ON if unasked else ANSWERS) > 0
    # To an English model all texts in another language look alike, so there the words must agree too.
    likely &= question.is_readable | (coverage >= MOST_WORDS)
    likely |= (coverage == 1) & (not unasked)
    if unasked and not _is_specific(question):
        # History is full of orders such as "commit this", and an earlier one teaches nothing.
        by_words, likely = (each & (found.roles < Role.EXCHANGE) for each in (by_words, likely))
    is_compared = (known.meaning.similarity > question.min_similarity) & (not is_foreign)
    return certain | np.where(is_compared, likely, by_words)


def _is_specific(question: Question) -> bool:
    """Tell whether a prompt names enough to be about one piece of work. A question needs less than an order."""
    text, named = question.query.question.strip(), [word for word in question.words if word.whole] or question.words
    if text.endswith(("?", "？")) and not points_at_something(text):
        return len(named) >= TELLING_WORDS or tells_of_the_past(text)
    return len(named) + any(word.is_distinctive for word in named) >= SPECIFIC_WORDS + points_at_something(text)


def _on_topic(gathered: Gathered, known: Features, leaders: Ints) -> bool:
    encoded, calibration = gathered.question.encoded, gathered.question.calibration
    coverage, similarity = (each[leaders].max(initial=0) for each in (known.coverage, known.meaning.similarity))
    if not encoded or encoded.is_foreign or not gathered.candidates.passages.any():
        return bool(coverage >= SOME_WORDS)
    if encoded.is_fragmented and not coverage and similarity <= calibration.fragments:
        return False
    if "period" in known.context and known.context["period"][leaders].any() and similarity > calibration.match * 2:
        return True
    # The more passages there are, the closer the best of them comes by chance.
    size = min(max(gathered.searched_passages, CHANCE_RANGE[0]), CHANCE_RANGE[1])
    if (gathered.candidates.roles[leaders] >= Role.EXCHANGE).any():
        size = min(size, HISTORY_PASSAGES)
    bar = calibration.related + calibration.chance * math.log(size / USUAL_PASSAGES)
    return bool(similarity + known.meaning.familiarity >= bar or coverage >= MOST_WORDS)
