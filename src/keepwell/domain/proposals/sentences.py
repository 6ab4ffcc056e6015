"""The sentences of a message that someone wrote as prose, without its code, logs, tables and quotations."""

import re
from collections.abc import Iterator
from itertools import pairwise

Span = tuple[int, int]

_FENCE = re.compile(r"\s*(?:```|~~~)")
_NOT_PROSE = re.compile(
    r"\s*(?:[>|#<{}@]|\$ |//|/\*|\[[ xX]\]|[-*] \[[ xX]\])|(?: {4}|\t)(?!\s*(?:[-*•]|\d+[.)]) )|[A-Z]\w+-[\w-]+: "
    r"|.*?(?:\d\d:\d\d:\d\d|\b(?:ERROR|WARN|WARNING|INFO|DEBUG|FAILED)\b|\w(?:Error|Exception):|\b(?:error|warning)[:\[]|:\d+:\d+)"
)
_ITEM = re.compile(r"\s*(?:(?:[-*•+]|\d{1,3}[.)]) +)?")
# The mark comes before the look back, since a pattern that starts with one is tried at every character.
_END = re.compile(r"[.!?](?<!\be\.g.)(?<!\bi\.e.)(?<!\bvs.)(?<!\betc.)(?<!\.\..)[\"')*]{0,3}(?=\s)")
_WRAPPED_FROM = 45  # A shorter line was ended on purpose.


def paragraphs(text: str) -> Iterator[list[Span]]:
    """Yield where the sentences of each paragraph or list item are."""
    for start, end in _blocks(text):
        edges = [start, *(found.end() for found in _END.finditer(text, start, end)), end]
        spans = [(stop - len(text[begin:stop].lstrip()), stop) for begin, stop in pairwise(edges)]
        yield [(begin, stop) for begin, stop in spans if begin < stop]


def _blocks(text: str) -> list[Span]:
    blocks: list[Span] = []
    position, in_code, is_open = 0, False, False
    for line in text.splitlines(keepends=True):
        start, position, written = position, position + len(line), line.rstrip()
        is_fence = bool(_FENCE.match(line))
        in_code ^= is_fence
        if in_code or is_fence or not written or _NOT_PROSE.match(line[:300]):
            is_open = False
            continue
        marker = item[0] if (item := _ITEM.match(line)) else ""
        first = blocks.pop()[0] if is_open and not marker.strip() else start + len(marker)
        blocks.append((first, start + len(written)))
        is_open = len(written) >= _WRAPPED_FROM and (len(written) <= 120 or written.endswith(","))
    return blocks
