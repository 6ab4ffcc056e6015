"""Running the rules over a text. RE2 runs their patterns, so the time is linear in the text's length."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import re2

from keepwell.domain.secrets.rules import RULES

# RE2 builds its automaton while it reads. That of all rules at once has so many states that building it takes longest.
_GROUP = 12
_MARKER = re.compile(r"\[redacted:[a-z-]{1,30}\]")
_BEYOND_LATIN = re.compile("[^\0-\xff]")
_LOOKALIKES = {"“": '"', "”": '"', "‘": "'", "’": "'", "：": ":", "＝": "="}
_ESCAPE = re.compile(r"%[2-7][0-9A-Fa-f]|%0[AaDd]|\\u00[2-7][0-9A-Fa-f]|\\{1,4}[/\"nrt]|&(?:lt|gt|quot);")
_ESCAPED = {"n": "\n", "r": "\n", "t": "\t", "&lt;": "<", "&gt;": ">", "&quot;": '"'}


class Matched(NamedTuple):
    start: int
    end: int
    rank: int  # of the rule; a lower one is more exact
    kind: str


def _options() -> Any:
    options = re2.Options()
    options.encoding, options.max_mem = re2.Options.Encoding.LATIN1, 32 << 20
    return options


def _group(first: int) -> Any:
    together = re2.Set.SearchSet(_options())
    for rule in RULES[first : first + _GROUP]:
        together.Add(rule.pattern.encode())
    together.Compile()
    return together


@cache
def _pattern(rank: int) -> Any:
    return re2.compile(RULES[rank].pattern.encode(), _options())


_GROUPS = {first: _group(first) for first in range(0, len(RULES), _GROUP)}


def matches(text: str) -> Iterator[Matched]:
    """Yield what each rule finds, in the text as it is and with the escapes of URLs, JSON and XML undone."""
    # No rule reads through NULs, so a marker is never found again. One byte for each character keeps the offsets.
    text = _MARKER.sub(lambda marker: "\0" * len(marker[0]), text)
    if not text.isascii():
        text = _BEYOND_LATIN.sub(lambda found: _LOOKALIKES.get(found[0], "\x80"), text)
    yield from _matches(text)
    positions, shifts = [], [0]  # where each escape's character is in the plain text, and how far the rest has moved
    for escape in _ESCAPE.finditer(text):
        positions.append(escape.start() - shifts[-1])
        shifts.append(shifts[-1] + len(escape[0]) - 1)
    for found in _matches(_ESCAPE.sub(_unescaped, text)) if positions else ():
        start, end = (at + shifts[bisect_left(positions, at)] for at in (found.start, found.end))
        yield found._replace(start=start, end=end)


def _unescaped(escape: re.Match[str]) -> str:
    if escape[0][0] == "%" or escape[0][1] == "u":
        return chr(int(escape[0][-2:], 16))
    name = escape[0].lstrip("\\")
    return _ESCAPED.get(name, name)


def _matches(text: str) -> Iterator[Matched]:
    data = text.encode("latin-1")
    # One pass for each group says which of its rules match at all, and usually none does.
    for rank in [first + place for first, group in _GROUPS.items() for place in group.Match(data) or ()]:
        rule, search, position = RULES[rank], _pattern(rank).search, 0
        while match := search(data, position):
            position = match.end()
            if span := rule.locate(text, match):
                yield Matched(span[0], span[1], rank, rule.kind)
                position = max(position, span[1])  # What a secret holds is not read again.
