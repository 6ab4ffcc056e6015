"""Code in a form that formatters do not change.

`Code` turns a file's lines into tokens. Indenting, wrapping, the choice of quotes and optional punctuation leave the
tokens as they are, while a changed name, number, operator, string or comment does not. It needs no repository, so it
also serves to compare any two pieces of code.
"""

from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple
from zlib import crc32

from keepwell.client.code.lines import Lines
from keepwell.client.code.syntax import braces, punctuation
from keepwell.client.code.syntax.languages import Language, language_of
from keepwell.client.code.syntax.lexing import Gap, Token, scan
from keepwell.client.code.syntax.punctuation import CLOSERS, OPENERS

MAX_BYTES = 2 * 1024 * 1024
"""A larger file, like a binary one, has one token for each line, without its indentation."""

_BLOCK_KEYWORDS = {"if", "elif", "else", "for", "while", "try", "except", "finally", "with", "def", "class", "async"}
_PRIME, _BASE = 2**61 - 1, 0x1F3D5B79A2C4E681


class Nesting(NamedTuple):
    """The blocks around a statement."""

    owner: str = ""  # This is the name of the nearest function or class.
    blocks: tuple[str, ...] = ()  # These are the keywords of the blocks inside that.
    depth: int = 0  # This is counted only where indentation makes the blocks.


class Code:
    def __init__(self, path: str, lines: Lines) -> None:
        self.path, self.lines = path, lines
        self.language = language_of(path, lines[0] if lines else b"")

    @cached_property
    def tokens(self) -> list[Token]:
        content = b"\n".join(self.lines)
        if len(content) > MAX_BYTES or b"\0" in content:
            stripped = (line.strip().decode("latin-1") for line in self.lines)
            return [Token("string", text, number, Gap.STATEMENT) for number, text in enumerate(stripped) if text]
        text = content.decode("utf-8-sig", "surrogateescape")
        tokens = scan(text, self.language)
        code = [token for token in tokens if token.kind != "comment"]
        _set_gaps(code, self.language)
        dropped = {id(code[position]) for position in punctuation.optional(code, self.language)}
        if self.language.indented:
            tokens = list(_with_indents(tokens, text.split("\n"), self.language))
        return _without(tokens, dropped)

    @cached_property
    def normal_lines(self) -> Lines:
        """Each line as its tokens spell it. Two versions of a file differ here only where it was edited or wrapped."""
        keys: list[list[str]] = [[] for _ in self.lines]
        for token in self.tokens:
            if token.kind != "indent":
                keys[token.line].append(token.key)
        return [_encoded(" ".join(line)) for line in keys]

    def span(self, lines: range) -> range:
        """Return the positions of the tokens on these lines, less the commas and indents at either end."""
        start, stop = (
            bisect_left(self.tokens, line, key=lambda token: token.line) for line in (lines.start, lines.stop)
        )
        while start < stop and _only_separates(self.tokens[start]):
            start += 1
        while start < stop and _only_separates(self.tokens[stop - 1]):
            stop -= 1
        return range(start, stop)

    def lines_of(self, span: range) -> range:
        return range(self.tokens[span.start].line, self.tokens[span.stop - 1].line + 1)

    def gap(self, position: int) -> Gap:
        return self.tokens[position].gap if 0 < position < len(self.tokens) else Gap.STATEMENT

    def digest(self, start: int, stop: int) -> int:
        """Return a hash of the tokens between two positions, which may lie beyond the ends."""
        start, stop = (min(max(position, 0), len(self.tokens)) for position in (start, stop))
        return (self._sums[stop] - self._sums[start] * pow(_BASE, stop - start, _PRIME)) % _PRIME

    @property
    def whole_digest(self) -> int:
        return self.digest(0, len(self.tokens))

    def digests(self, length: int) -> list[int]:
        """Return the hash of every run of so many tokens, by the position at which it starts."""
        power, sums = pow(_BASE, length, _PRIME), self._sums
        return [(last - first * power) % _PRIME for first, last in zip(sums, sums[length:], strict=False)]

    @cached_property
    def _sums(self) -> list[int]:
        hashes = (crc32(_encoded(token.key)) for token in self.tokens)
        return list(accumulate(hashes, lambda total, each: (total + each) * _BASE % _PRIME, initial=0))

    def nesting(self, position: int) -> Nesting:
        if self.language.expressions and not self.language.indented:
            owner, inside = braces.blocks_at(self.tokens[:position])
            # The brace tells this owner from the empty one of a fingerprint that knows nothing of braces.
            return Nesting("{" + owner, inside)
        headers: list[list[str]] = []
        header = 0
        for index, token in enumerate(self.tokens[:position] if self.language.indented else ()):
            if token.key == "i >":
                headers.append([each.text for each in self.tokens[header : header + 3] if each.code != "async"])
            elif token.key == "i <":
                headers.pop()
            elif token.gap == Gap.STATEMENT and token.kind != "comment":
                header = index
        owner, blocks = "", list[str]()
        for keyword, *rest in headers:
            if self.language.family != "python":
                blocks.append("")
            elif keyword in ("def", "class"):
                owner, blocks = "".join(rest[:1]), []
            else:
                blocks.append(keyword.replace("elif", "if"))
        return Nesting(owner, tuple(blocks), len(headers))


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _only_separates(token: Token) -> bool:
    return token.kind == "indent" or token.code == ","


def _set_gaps(code: list[Token], language: Language) -> None:
    """Leave the gap `STATEMENT` to the tokens that begin a statement."""
    brackets: list[str] = []
    in_header = False
    for before, token in zip([None, *code], code, strict=False):
        if token.gap == Gap.STATEMENT and before:
            in_list = bool(brackets) and (language.indented or brackets[-1] != "{")
            joined = any(punctuation.is_operator(each, language) and each.code not in ":<>" for each in (before, token))
            if joined and language.expressions and (in_list or not language.indented):
                token.gap = Gap.CONTINUATION
            elif in_list or (language.family == "yaml" and token.code in OPENERS):
                token.gap = Gap.ITEM
        if language.family == "python" and before and in_header and before.code == ":" and not brackets:
            token.gap = Gap.STATEMENT  # The block stands on its header's line, as in `if done: return`.
        if token.gap == Gap.STATEMENT:
            in_header = token.code in _BLOCK_KEYWORDS
        if token.code in OPENERS:
            brackets.append(token.text)
        elif token.code in CLOSERS:
            del brackets[-1:]


def _with_indents(tokens: list[Token], lines: list[str], language: Language) -> Iterator[Token]:
    """Add a token wherever a block begins or ends, so that the width of the indentation no longer counts."""
    columns: list[float] = [0]
    comments: list[Token] = []
    last_line = -1
    for token in tokens:
        if token.kind == "comment":
            comments.append(token)
            continue
        line, indents = lines[token.line], []
        if token.gap == Gap.STATEMENT:
            line = line.expandtabs()
            column = len(line) - len(line.lstrip())
            starts: list[float] = [column + 0.5 if token.line == last_line else column]
            if language.family == "yaml" and line.startswith("- ", column):
                # A list may stand at its key's column or deeper, and each item is a block of its own.
                starts = [column + 0.5, len(line) - len(line[column + 1 :].lstrip())]
            while columns[-1] > starts[0]:
                columns.pop()
                indents.append("<")
            for start in starts:
                if start > columns[-1]:
                    columns.append(start)
                    indents.append(">")
        # A comment on a line of its own goes with the statement below it.
        own = next((index for index, each in enumerate(comments) if each.gap == Gap.STATEMENT), len(comments))
        yield from comments[:own]
        yield from (Token("indent", text, [*comments, token][own].line, Gap.STATEMENT) for text in indents)
        yield from comments[own:]
        yield token
        comments, last_line = [], token.line
    yield from comments


def _without(tokens: list[Token], dropped: set[int]) -> list[Token]:
    """Leave out the dropped tokens, and keep the line breaks that came with them."""
    kept: list[Token] = []
    gap = Gap.NONE
    for token in tokens:
        gap = max(gap, token.gap)
        if id(token) not in dropped:
            token.gap, gap = gap, Gap.NONE
            kept.append(token)
    # A comma or a comment at the end of a line does not continue the code before it.
    following = Gap.STATEMENT
    for position in reversed(range(len(kept))):
        token = kept[position]
        if token.code == "," or (token.kind == "comment" and kept[position - 1].kind != "comment"):
            token.gap = max(token.gap, following)
        if token.kind != "comment":
            following = token.gap
    return kept
