"""What changed between two texts."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from markupsafe import Markup, escape

from keepwell.domain.text import shortened

MAX_PIECES = 1_000  # on each side of a comparison, whose cost can grow with the cube

_LINES = re.compile(r"[^\n]*\n|[^\n]+")
_WORDS = re.compile(r"\w+ ?|\W")


def diff(old: str, new: str) -> Markup:
    """The new text with `del` and `ins`: by word where the change is small, else by line, else whole."""
    return Markup().join(_changes(old, new, [_WORDS, _LINES]))


def _changes(old: str, new: str, splitters: list[re.Pattern[str]]) -> Iterator[str]:
    before, after = splitters[0].findall(old), splitters[0].findall(new)
    head = _alike(before, after)
    tail = _alike(before[head:][::-1], after[head:][::-1])
    gone, come = before[head : len(before) - tail], after[head : len(after) - tail]
    yield "".join(before[:head])
    if max(len(gone), len(come)) <= MAX_PIECES:
        for change, a, b, c, d in SequenceMatcher(None, gone, come).get_opcodes():
            yield "".join(gone[a:b]) if change == "equal" else _replaced("".join(gone[a:b]), "".join(come[c:d]))
    elif splitters[1:]:
        yield from _changes("".join(gone), "".join(come), splitters[1:])
    else:
        yield _replaced("".join(gone), "".join(come))
    yield "".join(before[len(before) - tail :])


def _alike(one: list[str], other: list[str]) -> int:
    return next((at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))


def _replaced(old: str, new: str) -> Markup:
    return Markup("<del>{}</del>" * bool(old)).format(old) + Markup("<ins>{}</ins>" * bool(new)).format(new)


def contrast(text: str, other: str, length: int = 200) -> Markup:
    """Return the stretch of a text where it begins to differ from another, with the differing words marked."""
    mine, theirs = (_WORDS.findall(" ".join(each.split())) for each in (text, other))
    head = _alike(mine, theirs)
    end = len(mine) - _alike(mine[head:][::-1], theirs[head:][::-1])
    before, differing, after = "".join(mine[:head]), "".join(mine[head:end]), "".join(mine[end:])
    if len(before) > length // 2:
        before = "…" + before[-length // 2 :].split(" ", 1)[-1]
    if len(differing) > length:  # two texts that differ throughout gain nothing from marks
        return escape(before + shortened(differing, length))
    marked = Markup("<mark>{}</mark>").format(differing.rstrip()) + " " * differing.endswith(" ") if differing else ""
    return Markup().join([before, marked, after if len(after) <= length // 2 else after[: length // 2] + "…"])
