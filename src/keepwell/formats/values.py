"""Text, JSON and loosely typed values, made safe to work with."""

import json
import re
from collections.abc import Iterable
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


class _Folded(dict[str, Any]):
    """A JSON object whose keys were put in lower case, and which remembers how they were written."""

    def __init__(self, written: dict[str, Any]) -> None:
        super().__init__({key.lower(): value for key, value in written.items()})
        self.written = written


def _folded(written: dict[str, Any]) -> dict[str, Any]:
    keys = "".join(written)
    return written if keys == keys.lower() else _Folded(written)


def as_written(value: Any) -> Any:
    """Return a part of what `load_json` read, with its keys in their own letter case."""
    if isinstance(value, dict):
        return {key: as_written(inner) for key, inner in getattr(value, "written", value).items()}
    return list(map(as_written, value)) if isinstance(value, list) else value


def load_json(text: str) -> Any:
    """Parse JSON, and put its keys in lower case. Raise ValueError if the text is not JSON."""
    try:
        value = json.loads(text, strict=False, object_hook=_folded)
    except RecursionError:
        raise too_deep() from None
    level = [value]
    for _ in range(MAX_NESTING + 1):
        level = [node for node in level if isinstance(node, dict | list)]
        if not level:
            return value
        level = [child for node in level for child in _children(node)]
    raise too_deep()


def _children(node: dict[str, Any] | list[Any]) -> Iterable[Any]:
    return getattr(node, "written", node).values() if isinstance(node, dict) else node


def text_of(value: object) -> str:
    """Return a string or a number as text. Anything else gives an empty text."""
    return clean(str(value)).strip() if isinstance(value, str | int | float) and not isinstance(value, bool) else ""


def object_of(value: object) -> dict[str, Any]:
    """Return a JSON object as it is. Anything else gives an empty one."""
    return value if isinstance(value, dict) else {}


def objects_of(value: object) -> list[dict[str, Any]]:
    """Return the objects in a JSON list. Anything else gives an empty list."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def texts_of(value: object) -> list[str]:
    """Return every text in a value, which may be a text, a list or a mapping."""
    if isinstance(value, dict):
        return [f"{clean(key)}: {text}" for key, item in value.items() for text in texts_of(item)]
    if isinstance(value, list):
        return [text for item in value for text in texts_of(item)]
    return [text] if (text := text_of(value)) else []


def tags_of(value: object) -> list[str]:
    """Return the tags in a list, a comma string, a list written out as text, or a run of #tags."""
    pieces = (piece for text in texts_of(value) for piece in re.split(r",|\s#", text))
    return [tag for piece in pieces if (tag := one_line(piece).strip("[]\"' ").lstrip("#").strip())]
