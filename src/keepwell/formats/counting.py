"""Counting an import's records before they are parsed, so that too many are refused in little time and memory."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from keepwell.domain.errors import TooLargeError
from keepwell.domain.transfer.records import MAX_RECORDS, SourceFile
from keepwell.formats.paths import JSON, extension

# An object with one of these keys is a record. Other lists, such as a map's points, are not imported at all.
_TEXT_KEYS = frozenset(("text", "content", "memory", "entry_text", "title"))
_ENTITY = re.compile(rb'"entityType"', re.IGNORECASE)
_BETWEEN = re.compile(r"[\s,:]*")
_decode = json.JSONDecoder(strict=False).raw_decode


class TooManyRecordsError(TooLargeError):
    """This refuses the whole import, where other errors refuse one file."""


def check_count(count: int) -> None:
    if count > MAX_RECORDS:
        raise TooManyRecordsError(
            "An import takes up to {limit:,} records. Import the files in several parts.", limit=MAX_RECORDS
        )


def records_in(file: SourceFile) -> int:
    """Return how many records a file that holds many of them has, counting no further than just past the limit."""
    if extension(file.path) == "enex":
        return file.data.count(b"<note>")
    if extension(file.path) not in JSON:
        return 0
    data = file.data
    entities = _ENTITY.finditer(data) if b"ntityType" in data else iter(())
    return sum(1 for _ in islice(entities, MAX_RECORDS + 1)) or listed_records(data)


def listed_records(data: bytes) -> int:
    """Count the records in a JSON list, or in the lists of a JSON object. Only one is in memory at a time."""
    count = 0
    with suppress(ValueError, IndexError, RecursionError):  # Whoever reads the data reports what is wrong with it.
        for item in _items(data.decode("latin-1")):
            if (count := count + (isinstance(item, dict) and not _TEXT_KEYS.isdisjoint(item))) > MAX_RECORDS:
                break
    return count


def _items(text: str) -> Iterator[object]:
    def skipped(position: int) -> int:
        found = _BETWEEN.match(text, position)
        return found.end() if found else position

    position = skipped(3 * text.startswith("\xef\xbb\xbf"))
    position += text[position] == "{"
    while True:
        if text[position := skipped(position)] != "[":
            position = _decode(text, position)[1]
            continue
        position += 1
        while text[position := skipped(position)] != "]":
            item, position = _decode(text, position)
            yield item
        position += 1
