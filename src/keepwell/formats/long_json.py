"""Reading a JSON document whose long lists would not fit in memory."""

import re
from collections.abc import Collection, Iterator
from decimal import Decimal
from typing import IO, Any

import ijson

from keepwell.formats.limits import MAX_NESTING, too_deep
from keepwell.spools import Spool, SpoolFile

JsonPath = tuple[str, ...]
"""The keys that lead to a value. A list on the way adds none."""

_CHUNK_BYTES = 64 * 1024
_HALF_A_PAIR = re.compile(rb"\\u[dD][89abAB]..(?!\\u[dD][c-fC-F])")


def read_json(stream: IO[bytes], long_lists: Collection[JsonPath]) -> Any:
    """Parse JSON, and put the lists at these paths in spools. Raise ValueError if the stream is not JSON."""
    events, file = _events(stream), SpoolFile()

    def read(event: str, value: Any, path: JsonPath | None, depth: int) -> Any:
        if event not in ("start_map", "start_array"):
            return float(value) if isinstance(value, Decimal) else value
        if depth > MAX_NESTING:
            raise too_deep()
        if event == "start_map":
            keys = iter(events.__next__, ("end_map", None))
            return {key: read(*next(events), None if path is None else (*path, key), depth + 1) for _, key in keys}
        is_long = path in long_lists
        items = (
            read(*each, None if is_long else path, depth + 1) for each in iter(events.__next__, ("end_array", None))
        )
        return Spool(items, file) if is_long else list(items)

    try:
        document = read(*next(events), (), 0)
        next(events, None)  # The parser refuses whatever follows the document.
    except ijson.JSONError as error:
        (message,) = error.args  # It quotes the input, and is bytes if that is not UTF-8.
        text = message.decode(errors="replace") if isinstance(message, bytes) else str(message)
        raise ValueError(text.partition("\n")[0]) from None
    except (ArithmeticError, SystemError):  # The second is how the parser fails on an integer that `int` refuses.
        raise ValueError("number out of range") from None
    return document


def _events(stream: IO[bytes]) -> Iterator[tuple[str, Any]]:
    parsed, size, rest = ijson.sendable_list(), _CHUNK_BYTES, b""
    parser = ijson.basic_parse_coro(parsed)
    while chunk := stream.read(size):
        parser.send(chunk)
        whole, _, rest = (rest + chunk).rpartition(b",")  # No escape spans a comma.
        _check_escapes(whole)
        # The parser reads an unfinished text again with each chunk, so chunks grow while one lasts.
        size = _CHUNK_BYTES if parsed else size * 2
        yield from parsed
        parsed.clear()
    parser.close()
    _check_escapes(rest)
    yield from parsed


def _check_escapes(data: bytes) -> None:
    """Refuse the first half of a surrogate pair on its own, of which the parser would make another character."""
    if _HALF_A_PAIR.search(data.replace(b"\\\\", b"__")):
        raise ValueError("lone surrogate in an escape")
