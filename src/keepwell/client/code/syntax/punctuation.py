"""The punctuation that formatters add and remove without changing what code means."""

from collections.abc import Iterator, Sequence

from keepwell.client.code.syntax.languages import Language
from keepwell.client.code.syntax.lexing import Gap, Token

OPENERS, CLOSERS = frozenset("([{"), frozenset(")]}")
_EDGE = Token("sign", ";", 0)


def _ranked(*rows: str) -> dict[str, int]:
    return {operator: rank for rank, operators in enumerate(rows) for operator in operators.split()}


# Operators are listed from the loosest to the tightest, and a plain value is tighter than all.
_C_RANKS = _ranked(
    *(",", "= => yield", "? :", "|| ??", "&&", "|", "^", "&", "== != === !==", "< > <= >= in instanceof as satisfies"),
    *("<< >>", "+ -", "* / %", "**", "! ~ await typeof void new"),
)
_PYTHON_RANKS = _ranked(
    *(",", "for yield", ":= lambda", "if else", "or", "and", "not", "== != < > <= >= in is", "|", "^", "&"),
    *("<< >>", "+ -", "* / % @", "~", "**", "await"),
)
_VALUE = 99
# Parentheses after these words hold an expression, and call nothing.
_C_KEYWORDS = {"return", "throw", "case", "default", "else", "of", "extends", "async"}
_PYTHON_KEYWORDS = {"return", "raise", "case", "elif", "while", "assert", "del", "import", "with", "except", "from"}


def is_operator(token: Token, language: Language) -> bool:
    return token.code != "," and (token.code in _ranks(language) or token.code in (".", "?."))


def _ranks(language: Language) -> dict[str, int]:
    return _PYTHON_RANKS if language.family == "python" else _C_RANKS


def optional(code: Sequence[Token], language: Language) -> set[int]:
    """Return the positions of the tokens that could as well be absent. `code` has no comments."""
    padded = [*code, _EDGE, _EDGE]  # The padding is what positions just before and just after the code give.
    dropped = set(_script_extras(padded)) if language.family == "javascript" else set()
    if language.family == "python":
        dropped.update(_string_joints(padded))
    # Each open bracket has its position, and the positions of the tokens directly inside it.
    stack: list[tuple[int, list[int]]] = [(-1, [])]
    for position, token in enumerate(code):
        text = token.code
        if text in OPENERS:
            stack.append((position, []))
        elif text in CLOSERS and len(stack) > 1:
            start, inside = stack.pop()
            extras = set(_bracket_extras(padded, start, position, inside, language))
            is_unwrapped = start in extras and padded[position + 1].code != "=>"
            stack[-1][1].extend((each for each in inside if each not in extras) if is_unwrapped else (position,))
            dropped |= extras
        elif text == ";" and (language.family == "python" or padded[position + 1].code == "}"):
            dropped.add(position)
        elif text and position not in dropped:
            stack[-1][1].append(position)
    return dropped


def _bracket_extras(code: list[Token], start: int, end: int, inside: list[int], language: Language) -> Iterator[int]:
    opener, python = code[start].text, language.family == "python"
    commas = [position for position in inside if code[position].text == ","]
    follows_value = _ends_value(code[start - 1], language) and not _begins_statement(code[start], language)
    follows_value |= code[start - 1].code == "}" and code[start].gap == Gap.NONE
    # In Python, the comma is what makes `(1,)` and `x[1,]` tuples.
    makes_tuple = python and len(commas) == 1 and opener == ("[" if follows_value else "(")
    if opener == "{" and language.family == "javascript":
        yield from commas  # The members of a type are separated by commas or by semicolons.
    elif commas[-1:] == [end - 1] and not (makes_tuple and code[start - 1].code not in ("import", "with")):
        yield end - 1
    if opener != "(" or not language.expressions:
        return
    if end == start + 1:
        if code[start - 2].code == ("class" if python else "new"):
            yield from (start, end)
    elif not follows_value and _is_redundant(code, start, end, inside, language):
        yield from (start, end)


def _begins_statement(token: Token, language: Language) -> bool:
    return language.family in ("python", "javascript") and token.gap == Gap.STATEMENT


def _ends_value(token: Token, language: Language) -> bool:
    if token.kind == "word":
        keywords = _PYTHON_KEYWORDS if language.family == "python" else _C_KEYWORDS
        return token.text not in keywords and token.text not in _ranks(language)
    return token.kind == "string" or token.text in (")", "]", "?.")


def _is_redundant(code: list[Token], start: int, end: int, inside: list[int], language: Language) -> bool:
    """Tell whether the parentheses' contents bind more tightly than the operators on either side."""
    ranks, python = _ranks(language), language.family == "python"
    first, before, after = code[start + 1].code, code[start - 1].code, code[end + 1].code
    if not python and (first in ("<", "{", "function") or after == "=>"):
        return True  # These are markup, an object, a function or an arrow function's parameters.
    loosest = min((_rank(code, position, language) for position in inside), default=_VALUE)
    left = -1 if _begins_statement(code[start], language) else _rank(code, start - 1, language, otherwise=-1)
    right = _VALUE if after in (".", "?.", "(", "[") else _rank(code, end + 1, language, otherwise=-1)
    if _begins_statement(code[end + 1], language):
        right = -1
    if loosest == ranks[","]:  # A tuple needs its parentheses inside any other bracket or expression.
        if not python:
            return before == "return" and after in (";", "}")
        whole = before in ("for", "=", "yield", *_PYTHON_KEYWORDS) or _begins_statement(code[start], language)
        return (
            whole
            and before != "assert"
            and (after in ("in" if before == "for" else "=", ":", ";") or _begins_statement(code[end + 1], language))
        )
    if before in (("if", "in", "else", "for") if python else ("=", "=>", "?", ":")):
        left = -1
    if loosest == left and before in ("&&", "||", "and", "or", "!"):
        left = -1
    groups_from_the_right = after in ("**", "?", "if")
    return loosest == _VALUE or (loosest > left and loosest >= right + groups_from_the_right)


def _rank(code: list[Token], position: int, language: Language, otherwise: int = _VALUE) -> int:
    ranks, text = _ranks(language), code[position].code
    if text in ("<", ">") and text in (code[position - 1].code, code[position + 1].code):
        text *= 2
    elif text in ("+", "-") and not _ends_value(code[position - 1], language):
        text = "~"
    elif text == "not" and (code[position + 1].code == "in" or code[position - 1].code == "is"):
        text = "in"
    return ranks.get(text, otherwise)


def _script_extras(code: list[Token]) -> Iterator[int]:
    """Yield JavaScript's semicolons, a union's first bar, and the quotes around a property's name."""
    for position, token in enumerate(code[:-2]):
        text, before, after = token.code, code[position - 1], code[position + 1]
        if (
            text == ";"
            or (text == "|" and before.code in ("=", ":", "(", "<", "[", ",", "=>", "as", "extends"))
            or (text == "," and after.code == ">")
        ):
            yield position
        elif before.code in ("{", ",", ";") and _is_quoted_name(code[position : position + 4]):
            after.kind = "word"
            yield from (position, position + 2)


def _is_quoted_name(tokens: list[Token]) -> bool:
    keys = [token.key for token in tokens]
    return keys[0] == 's <"' and keys[2:] == ['s ">', ":"] and tokens[1].text.replace("_", "a").isalnum()


def _string_joints(code: list[Token]) -> Iterator[int]:
    """Yield the quotes between Python's adjacent strings, which are one string."""
    for position, token in enumerate(code[:-2]):
        after = code[position + 1]
        if token.key == 's ">' and after.key in ('s <"', 's b<"') and after.gap != Gap.STATEMENT:
            yield from (position, position + 1)
