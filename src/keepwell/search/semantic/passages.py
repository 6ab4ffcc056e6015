"""Cutting a text into overlapping stretches that a small model reads well."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from functools import cache
from itertools import accumulate

PASSAGE_TOKENS = 110
OVERLAP_TOKENS = 30

# Bounded, so that scripts without spaces can be cut too.
_PIECE = re.compile(r"\S{1,20}")


def cut(
    text: str, count_tokens: Callable[[str], int], size: int = PASSAGE_TOKENS, overlap: int = OVERLAP_TOKENS
) -> list[tuple[int, int]]:
    """Return spans of about `size` tokens that together cover the text. There is always one."""
    pieces = list(_PIECE.finditer(text))
    count = cache(count_tokens)
    before = [0, *accumulate(count(piece[0]) for piece in pieces)]
    edges = [0, *(piece.start() for piece in pieces[1:]), len(text)]
    spans = []
    first = 0
    # A short remainder joins the passage before it: alone it would be little but overlap.
    while before[-1] - before[first] > size * 1.2 and first < len(pieces) - 1:
        last = max(bisect_right(before, before[first] + size) - 1, first + 1)
        spans.append((edges[first], edges[last]))
        first = max(bisect_left(before, before[last] - overlap), first + 1)
    return [*spans, (edges[first], len(text))]
