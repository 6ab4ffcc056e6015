"""Text, JSON and loosely typed values, made safe to work with."""

import json
import re
from typing import Any

from keepwell.domain.errors import InvalidError
from keepwell.formats.limits import MAX_NESTING, too_deep

_SURROGATE = re.compile("[\ud800-\udfff]")
_LINE_END = re.compile(r"\r\n?")


def decode(data: bytes) -> str:
    try:
        return clean(data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise InvalidError(
            "The file is not UTF-8 text (see byte {start}). Save it as UTF-8.", start=error.start
        ) from error


def clean(text: str) -> str:
    """Unify line ends, and leave nothing that a database cannot store."""
    return _SURROGATE.sub("\ufffd", _LINE_END.sub("\n", text.replace("\0", "")))


def one_line(text: str) -> str:
    return " ".join(clean(text).split())


def load_json(text: str) -> Any:
    """Parse JSON, with keys in lower case. Raises ValueError if it is not JSON."""
    try:
        value = json.loads(text, strict=False, object_pairs_hook=lambda pairs: {k.lower(): v for k, v in pairs})
    except RecursionError:
        raise too_deep() from None
    level = [value]
    for _ in range(MAX_NESTING + 1):
        level = [node for node in level if isinstance(node, dict | list)]
        if not level:
            return value
        level = [child for node in level for child in (node.values() if isinstance(node, dict) else node)]
    raise too_deep()


def text_of(value: object) -> str:
    """A string or number as text, and anything else as nothing."""
    return clean(str(value)).strip() if isinstance(value, str | int | float) and not isinstance(value, bool) else ""


def texts_of(value: object) -> list[str]:
    """Every text in a value that may be one, a list or a mapping."""
    if isinstance(value, dict):
        return [f"{clean(key)}: {text}" for key, item in value.items() for text in texts_of(item)]
    if isinstance(value, list):
        return [text for item in value for text in texts_of(item)]
    return [text] if (text := text_of(value)) else []


def tags_of(value: object) -> list[str]:
    """Tags from a list, a comma string, a list written out as text, or a run of #tags."""
    pieces = (piece for text in texts_of(value) for piece in re.split(r",|\s#", text))
    return [tag for piece in pieces if (tag := one_line(piece).strip("[]\"' ").lstrip("#").strip())]
