"""Cutting a long text where a reader would."""

import re
from bisect import bisect_right

from keepwell.formats.markup.markdown import block_starts

_WITHIN_BLOCK = [re.compile(f".*{end}", re.DOTALL) for end in (r"\n", r"(?:[.!?] |[。！？])", r"\s")]


def split_text(text: str, limit: int) -> list[str]:
    """Return parts of at most `limit` characters, cut at headings, or else blocks, lines, sentences or words."""
    if len(text) <= limit:
        return [text]
    starts = block_starts(text)
    parts, position = [], 0
    while len(text) - position > limit:
        # A cut too near the last one would leave a part that says nothing.
        cut = _best_cut(text, starts, position + limit // 20, position + limit)
        parts.append(text[position:cut])
        position = cut
    parts.append(text[position:])
    return [part.lstrip("\n").rstrip() for part in parts if part.strip()] or [""]


def _best_cut(text: str, starts: tuple[list[int], ...], earliest: int, latest: int) -> int:
    for offsets in starts:
        index = bisect_right(offsets, latest)
        if index and offsets[index - 1] > earliest:
            return offsets[index - 1]
    for pattern in _WITHIN_BLOCK:
        if found := pattern.match(text, earliest, latest):
            return found.end()
    return latest
