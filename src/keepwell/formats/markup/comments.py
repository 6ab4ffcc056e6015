"""Obsidian's %%comments%%, told from the `%%` of batch files, format strings and notebooks."""

import re

_CODE_OR_MARK = re.compile(r"`[^`\n]*`|(?<!%)%%(?!%)")
# These are a loop's variable, as in `%%f` or `%%~nf`, and the sign after a number or a format, as in `100%%` or `%d%%`.
_VARIABLE = re.compile(r"%%(?:~\w|[A-Za-z](?![\w'’]| [a-z]+ [^%\n]*%%(?!\w)))")
# These are a template's placeholder or an escaped variable, as in `%%VERSION%%` or `%%build_id%%`.
_PLACEHOLDER = re.compile(r"[A-Z][A-Z\d]++|[A-Za-z\d]*+(?:[_.]++[A-Za-z\d]++)++_*+")
_BLANK_LINE = re.compile(r"\n[ \t]*\n")


def without_comments(text: str) -> tuple[str, list[int]]:
    """Drop the comments but not their line ends, so that line numbers hold.

    Also return the line of each comment that may have been ordinary text, counting from 0.
    """
    marks = [found.start() for found in _CODE_OR_MARK.finditer(text) if found[0] == "%%"]
    pieces, doubtful, position, index = [], [], 0, 0
    while index + 1 < len(marks):
        start, end = marks[index], marks[index + 1] + 2
        if not _is_comment(text, start, end):
            index += 1
            continue
        inner = text[start + 2 : end - 2]
        is_phrase = inner == inner.strip() and "\n" not in inner and " " in inner
        is_word = inner.split() == [inner]
        if is_word or not (is_phrase or _ends_line(text, end) or _starts_line(text, start)):
            doubtful.append(start)
        pieces += [text[position:start], "\n" * inner.count("\n")]
        position, index = end, index + 2
    return "".join([*pieces, text[position:]]), [text.count("\n", 0, start) for start in doubtful[:5]]


def _is_comment(text: str, start: int, end: int) -> bool:
    before, inner, after = text[start - 1 : start], text[start + 2 : end - 2], text[end : end + 1]
    follows_number = before.isdigit() or text[max(start - 2, 0) : start - 1] == "%"
    if follows_number or (after.isascii() and after.isalnum()) or after == "~":
        return False
    # Marks in quotes, after `=` or in a path belong to a value, as in `LIKE '%%name%%'`.
    if _PLACEHOLDER.fullmatch(inner) or before in ("=", "/", "\\") or (before == after and before in ("'", '"')):
        return False
    if _VARIABLE.match(text[start : min(end + 1, start + 300)]) and (_BLANK_LINE.search(inner) or inner[-1:].isspace()):
        return False
    if not _BLANK_LINE.search(inner):
        return True
    # A comment of several paragraphs is set apart from the text around it, and a sentence about `%%` is not.
    closes_apart = _ends_line(text, end) and (not inner[-1].isspace() or _starts_line(text, end - 2))
    return (closes_apart and (_starts_line(text, start) or not inner[0].isspace())) or (
        _starts_line(text, start) and inner[0].isspace() and _ends_line(text, end)
    )


def _starts_line(text: str, position: int) -> bool:
    return not text[max(position - 20, 0) : position].rpartition("\n")[2].strip(" \t>-*")


def _ends_line(text: str, position: int) -> bool:
    return not text[position : position + 20].partition("\n")[0].strip()
