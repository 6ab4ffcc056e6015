"""Where a text's secrets are, and the text without them."""

from typing import NamedTuple

_MAX_PASSES = 8
_SHORTEST_KEY = 16
_SHORTEST_VALUE = 8
# Every rule that is not about a key's shape needs one of these in the text, or an escape that could hide one.
_CUES = (
    *("pass", "pw", "p/w", "kennwort", "senha", "contrase", "secret", "token", "key", "cred", "auth", "pat"),
    *("://", "-p", "-u", "-a ", "basic ", "bearer ", "cookie:", "sig", "identified by", "%", "\\"),
)


class Find(NamedTuple):
    kind: str  # such as "github-token"
    start: int
    end: int


def may_hold_secret(text: str) -> bool:
    """Tell cheaply whether the rules need to run. A hook checks every prompt, and most are plain sentences."""
    if not text or all(_is_plain(word.rstrip(",.?")) for word in text.split(" ")):
        return False
    lowered = text.lower()
    return any(map(lowered.__contains__, _CUES)) or any(
        _is_odd(word) for word in text.split() if len(word) >= _SHORTEST_VALUE
    )


def _is_plain(word: str) -> bool:
    """Tell whether a word is neither a sign that assigns a value, nor a value that a sentence alone makes a secret."""
    return len(word) < 10 and word.isalpha() and word[1:] == word[1:].lower()


def _is_odd(word: str) -> bool:
    """Tell whether a word could be a key or a password even without a name beside it."""
    has_digit = not word.isalpha() and any(map(str.isdigit, word))
    return has_digit or (len(word) >= _SHORTEST_KEY and not word.islower())


def finds_in(text: str) -> list[Find]:
    """Return the text's secrets in order. Finds that overlap are joined, under the kind of the most exact rule."""
    if not may_hold_secret(text):
        return []
    from keepwell.domain.secrets import matching  # It takes as long to load as Python takes to start.

    finds: list[Find] = []
    best = 0
    for start, end, rank, kind in sorted(matching.matches(text)):
        if finds and start < finds[-1].end:
            last = finds[-1]
            finds[-1], best = Find(kind if rank < best else last.kind, last.start, max(end, last.end)), min(rank, best)
        else:
            finds.append(Find(kind, start, end))
            best = rank
    return finds


def redacted(text: str) -> str:
    """Return the text with a marker such as `[redacted:github-token]` in place of each secret."""
    for _ in range(_MAX_PASSES):  # a secret that was glued to another stands free once that one is gone
        if not (finds := finds_in(text)):
            break
        text = with_markers(text, finds)
    return text


def with_markers(text: str, finds: list[Find], *, padded: bool = False) -> str:
    """Replace these finds. If `padded`, spaces fill up each marker, so that later positions in the text hardly move."""
    pieces, position = [], 0
    for kind, start, end in finds:
        pieces += [text[position:start], f"[redacted:{kind}]".ljust(padded * (end - start))]
        position = end
    return "".join(pieces) + text[position:]
