"""The blocks around a token in a language whose blocks are made by braces."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from keepwell.client.code.syntax.lexing import Gap, Token
from keepwell.client.code.syntax.punctuation import CLOSERS, OPENERS

_WITH_CONDITION = {"if", "for", "foreach", "while", "switch", "catch"}
_BARE = {"else", "do", "try", "finally", "catch"}


@dataclass(slots=True)
class _Level:
    """What is known of the code directly inside one bracket."""

    bracket: str = "{"
    block: str = ""  # This is the keyword of the block that the bracket opens, if it opens one.
    owner: str | None = None  # This names the function, class or object that the bracket opens, if it opens one.
    words: list[str] = field(default_factory=list)
    keyword: str = ""  # This began a header whose body has not begun yet.
    is_complete: bool = False  # That header has ended, so the next token begins its body.


def blocks_at(tokens: Iterable[Token]) -> tuple[str, tuple[str, ...]]:
    """Return the name of the function around the end of these tokens, and the keywords of the blocks inside that.

    A function that is passed as an argument counts as a part of the block in which the call stands.
    """
    levels, before, closed = [_Level()], "", ""
    for token in (token for token in tokens if token.kind != "comment"):
        level, text = levels[-1], token.code
        if text in OPENERS:
            levels.append(_opened(level, text, before))
        elif text in CLOSERS and len(levels) > 1:
            closed = levels.pop().block
            levels[-1].is_complete = closed == "condition"
        elif (text in _WITH_CONDITION or text in _BARE) and before not in (".", "?."):
            ends_loop = (text, before, closed) == ("while", "}", "do")
            level.keyword, level.is_complete = "" if ends_loop else text, text in _BARE
        elif level.is_complete or token.gap == Gap.STATEMENT:
            level.keyword, level.is_complete = "", False
        if token.kind == "word":
            level.words = [*level.words[-1:], text]
        before = text
    owner, blocks = "", list[str]()
    for level in levels:
        if level.owner is not None:
            owner, blocks = level.owner, []
        elif level.block and level.bracket == "{":
            blocks.append(level.block)
    if levels[-1].is_complete and levels[-1].keyword:  # The body has no braces.
        blocks.append(levels[-1].keyword)
    return owner, tuple(blocks)


def _opened(outer: _Level, bracket: str, before: str) -> _Level:
    if bracket == "(" and outer.keyword in _WITH_CONDITION and before in (outer.keyword, "await"):
        return _Level(bracket, "condition")
    inner = _Level(bracket)
    if bracket == "{":
        inner.block = outer.keyword
        inner.owner = " ".join(outer.words) if not outer.keyword and outer.bracket == "{" else None
        outer.words = []
    if bracket == "{" or outer.is_complete:
        outer.keyword, outer.is_complete = "", False
    return inner
