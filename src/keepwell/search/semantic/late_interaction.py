"""Late interaction: how well each token of the question is answered by some token of a passage."""

from collections.abc import Mapping, Sequence

import numpy as np

from keepwell.domain.text import fold
from keepwell.search.arrays import Floats, closest_signs
from keepwell.search.lexical.text import Word
from keepwell.search.semantic.encoder import Encoded

OTHER_TOKENS = 0.3  # the weight of stop words, punctuation and the model's own marks, on the scale of rarity
LEAST_DEVIATION = 0.03


def token_weights(question: str, tokens: Sequence[str], rarity: Mapping[Word, float]) -> Floats:
    """Weigh each token by the rarity of its word. The tokenizer gives no offsets, so tokens are found in order."""
    folded = fold(question)
    by_character = [OTHER_TOKENS] * len(folded)
    for word, weight in rarity.items():
        start = word.start if question.isascii() else len(fold(question[: word.start]))
        by_character[start : start + len(word.written)] = [weight] * len(word.written)
    weights = []
    cursor = 0
    for token in tokens:
        piece = fold(token.removeprefix("##").lstrip("▁Ġ"))
        start = folded.find(piece, cursor) if piece else -1
        weights.append(by_character[start] if start >= 0 else OTHER_TOKENS)
        cursor = max(cursor, start + len(piece)) if start >= 0 else cursor
    return np.array(weights, np.float32) / sum(weights)


def token_matches(question: Encoded, passages: Sequence[bytes]) -> Floats:
    """Return a row for each passage, with the cosine of the best match for each of the question's tokens."""
    width = question.token_bits.shape[1]
    tokens = np.frombuffer(b"".join(passages), np.uint8).reshape(-1, width)
    sizes = np.fromiter(map(len, passages), np.intp, len(passages)) // width
    return closest_signs(question.token_bits, tokens, sizes)


def standings(matches: Floats, weights: Floats) -> Floats:
    """Return the weighted mean of each passage's matches, for comparing the passages with each other."""
    # Each token is judged on its own scale, or those that vary most would count beyond their weight.
    weights = weights / (matches.std(axis=0) + LEAST_DEVIATION)
    scores: Floats = (matches * weights).sum(axis=1) / weights.sum()
    return scores
