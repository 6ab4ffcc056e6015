"""Splitting text into tokens, and giving strings, numbers and comments one spelling.

Stored fingerprints are hashes of these tokens. That is why a library's lexer is not used: its tokens change between
releases. A change to the tokens of existing code needs a new `fingerprints.VERSION`.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from typing import Literal

from keepwell.client.code.syntax.languages import Language


class Gap(IntEnum):
    """How firmly a token is separated from the one before it."""

    NONE = 0
    CONTINUATION = 1  # The token begins a line, but an operator joins it to the line before.
    ITEM = 2  # The token begins a line inside a list.
    STATEMENT = 3


@dataclass(slots=True)
class Token:
    kind: Literal["word", "sign", "string", "comment", "indent"]
    text: str
    line: int  # Lines count from 0.
    gap: Gap = Gap.NONE

    @property
    def key(self) -> str:
        """The text that is compared. It differs from the same word's in a string or a comment."""
        return self.text if self.kind in ("word", "sign") else f"{self.kind[0]} {self.text}"

    @property
    def code(self) -> str:
        """The text, unless the token is in a string or a comment."""
        return self.text if self.kind in ("word", "sign") else ""


_NUMBER = r"(?:\d[\d_]*(?:\.(?!\.)[\d_]*)?|(?<![\w.)\]])\.\d[\d_]*)(?:[eE][-+]?\d+)?\w*"
_DECIMAL = re.compile(r"([\d_]*)(?:(\.)([\d_]*?)0*)?(?:(e)\+?(-?\d+))?([a-z]*)")
_SIGN = r"[=!]==?|[<>]=|=>|->|&&|\|\||\?\?|\?\.|\*\*|\+\+|--|:=|\.\.\.|\S"
_PIECE = re.compile(r"\w+|\S")
_PIECE_OR_SPACE = re.compile(r"\\.|\w+|.")
_COMMENT_MARKS = re.compile(r"^[ \t]*(?:/\*+|\*+(?!/)|//+|#+|--+|<!--)|\*+/$|-->$", re.MULTILINE)
_PLACEHOLDER = {
    "f": re.compile(r"\{\{|\{((?:[^{}]|\{[^{}]*\})*)\}"),
    "`": re.compile(r"\\.|\$\{((?:[^{}]|\{[^{}]*\})*)\}"),
}
_JSX_SPACE = r"""\{(?:" "|' ')\}"""
# A slash begins a regular expression only where no value comes before it.
_JS_REGEX = r"(?:(?<=[(,=:\[!&|?;])|(?<=return)|(?<==>)|^)\s*/(?![/*>])(?:\\.|\[(?:\\.|[^\]\\\n])*+\]|[^/\\\n\[])++/"


@cache
def _pattern(language: Language) -> re.Pattern[str]:
    family = language.family
    strings = [rf"{quote}(?:\\(?s:.)|[^{quote}\\\n])*+{quote}" for quote in language.quotes]
    if family == "python":
        strings[:0] = [rf"{quote * 3}(?s:\\.|.)*?{quote * 3}" for quote in language.quotes]
    if family == "javascript":
        strings.append(r"`(?:\\(?s:.)|\$\{(?:[^{}]|\{[^{}]*+\})*+\}|[^`\\])*+`")
    # An apostrophe inside a word begins no string, but a keyword may stand right before one.
    prefix = "(?i:[rbuft]{0,2})" if family == "python" else ""
    start = "" if family == "python" else r"(?:(?<!\w)|(?!')|(?<=from)|(?<=case)|(?<=return)|(?<=import))"
    parts = {
        "comment": language.comment,
        "skipped": {"javascript": _JSX_SPACE, "python": r"\\\n"}.get(family),
        "regex": family == "javascript" and _JS_REGEX,
        "string": strings and f"{start}{prefix}(?:{'|'.join(strings)})",
        "number": family in ("python", "javascript", "css") and _NUMBER,
        "word": r"[\w$]+" if family == "javascript" else r"[^\W_]+" if family == "prose" else r"\w+",
        "sign": r":?-{2,}:?|\S" if family == "prose" else _SIGN,
        "newline": r"\n",
    }
    return re.compile("|".join(f"(?P<{name}>{part})" for name, part in parts.items() if part), re.MULTILINE)


def scan(text: str, language: Language, line: int = 0) -> list[Token]:
    """Return every token. Those that begin a line have the gap `STATEMENT`, which later steps may lower."""
    tokens: list[Token] = []
    gap = Gap.STATEMENT
    for found in _pattern(language).finditer(text):
        kind, written, first = found.lastgroup, found[0], len(tokens)
        if kind == "word":
            is_colour = language.family == "css" and re.fullmatch("[0-9A-Fa-f]{3,8}", written)
            tokens.append(Token("word", written.lower() if is_colour else written, line))
        elif kind == "sign":
            tokens.append(Token("sign", _sign(written, language), line))
        elif kind == "number":
            tokens.append(Token("word", _number(written, language), line))
        elif kind == "string":
            tokens += _string(written, language, line)
        elif kind == "regex":
            tokens.append(Token("string", written.lstrip(), line + written.count("\n")))
        elif kind == "comment":
            tokens += _pieces("comment", _COMMENT_MARKS.sub("", written), line, _PIECE)
        if len(tokens) > first:
            tokens[first].gap, gap = Gap.STATEMENT if tokens[first].line > line else gap, Gap.NONE
        elif kind == "newline":
            gap = Gap.STATEMENT
        line += written.count("\n")
    return tokens


def _pieces(kind: Literal["string", "comment"], text: str, line: int, piece: re.Pattern[str]) -> Iterator[Token]:
    for offset, written in enumerate(text.split("\n")):
        for position, each in enumerate(piece.findall(written)):
            yield Token(kind, each, line + offset, Gap.CONTINUATION if offset and not position else Gap.NONE)


def _sign(sign: str, language: Language) -> str:
    if language.family == "prose":  # Bullets, emphasis and the rules of tables can each be written in several ways.
        return "-" if sign in "*_+" or "--" in sign else sign
    return '"' if sign == "'" and language.same_quotes else sign


def _number(number: str, language: Language) -> str:
    if not (parts := _DECIMAL.fullmatch(number := number.lower())):
        return number
    whole, point, fraction, *rest = parts.groups("")
    is_float = fraction or language.family == "python"
    return "".join([whole or "0", point if is_float else "", fraction, *rest])


def _string(written: str, language: Language, line: int) -> Iterator[Token]:
    quote = written[-1]
    prefix = written[: written.index(quote)].lower()
    width = 3 if written.startswith(quote * 3, len(prefix)) else 1
    body = written[len(prefix) + width : -width]
    mark = '"' if language.same_quotes else quote
    # Formatters indent docstrings and the markup in long templates, so spaces count only in a string of one line.
    piece = _PIECE if width == 3 or "\n" in body else _PIECE_OR_SPACE
    placeholder = _PLACEHOLDER.get("f" if "f" in prefix or "t" in prefix else quote)

    def text(part: str) -> Iterator[Token]:
        if language.same_quotes:
            part = re.sub(r"""(\\\\)|\\(['"])""", r"\1\2", part)
        if "r" not in prefix and "\\" in part:
            part = re.sub(r"\\\\|\\(?:x\w{2}|u\w{4}|U\w{8})", lambda escape: escape[0].lower(), part)
        return _pieces("string", part, line, piece)

    yield Token("string", "b" * ("b" in prefix) + "r" * ("r" in prefix and "\\" in body) + f"<{mark}", line)
    done = 0
    for found in placeholder.finditer(body) if placeholder else ():
        if found[1] is not None:
            yield from text(body[done : found.start()])
            line += body.count("\n", done, found.start())
            yield Token("sign", "{", line)
            yield from scan(f"({found[1]})", language, line)[1:-1]
            line, done = line + found[0].count("\n"), found.end()
            yield Token("sign", "}", line)
    yield from text(body[done:])
    yield Token("string", f"{mark}>", line + body.count("\n", done))
