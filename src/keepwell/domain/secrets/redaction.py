"""Where a text's secrets are, and the text without them."""

from typing import NamedTuple

_SHORTEST_TEXT = 10  # that any rule can match


class Find(NamedTuple):
    kind: str  # such as "github-token"
    start: int
    end: int


def finds_in(text: str) -> list[Find]:
    """Return the text's secrets in order. Finds that overlap are joined, under the kind of the most exact rule."""
    if len(text) < _SHORTEST_TEXT:
        return []
    from keepwell.domain.secrets import rules  # the detector takes longer to load than a quick command takes to run

    finds: list[Find] = []
    best = 0
    for start, end, rank, kind in sorted(rules.matches(text)):
        if finds and start < finds[-1].end:
            last = finds[-1]
            finds[-1], best = Find(kind if rank < best else last.kind, last.start, max(end, last.end)), min(rank, best)
        else:
            finds.append(Find(kind, start, end))
            best = rank
    return finds


def redacted(text: str) -> str:
    """Return the text with a marker such as `[redacted:github-token]` in place of each secret."""
    while finds := finds_in(text):  # a secret that was glued to another stands free once that one is gone
        text = with_markers(text, finds)
    return text


def with_markers(text: str, finds: list[Find], *, padded: bool = False) -> str:
    """Replace these finds. If `padded`, spaces fill up each marker, so that later positions in the text hardly move."""
    pieces, position = [], 0
    for kind, start, end in finds:
        pieces += [text[position:start], f"[redacted:{kind}]".ljust(padded * (end - start))]
        position = end
    return "".join(pieces) + text[position:]
