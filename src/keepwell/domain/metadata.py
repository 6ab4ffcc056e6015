"""An entry's metadata, which is a JSON object of the caller's own, and the `where` conditions that filter on it.

Each plain value becomes a key of bytes that sorts as the values do. A condition is then a few ranges of keys, which the
database and the search index look up in the same way, so a list and a search cannot disagree.
"""

import hashlib
import json
import math
import struct
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from keepwell.domain.errors import InvalidError
from keepwell.domain.text import checked

MAX_BYTES = 65_536
MAX_VALUES = 2_000
MAX_DEPTH = 16
MAX_CONDITIONS = 32
MAX_CHOICES = 1_000  # values in one `in`
MAX_BOUND_BYTES = 38  # of a text that bounds a range; an ISO timestamp with microseconds and a zone has 32
KEY_BYTES = 57  # the path's hash, the type, a text's beginning and its hash, and one byte for an open bound

KeyRange = tuple[bytes, bytes]
"""This range holds the keys from the first up to, but not including, the second."""
Where = tuple[tuple[KeyRange, ...], ...]
"""All of these conditions must hold. A condition holds if the entry has a key in one of its ranges."""


class Metadata(dict[str, Any]):
    """A JSON object that compares as JSON does: unlike in Python, `1` differs from `true`."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, dict) and len(self) == len(other) and (not self or _json(self) == _json(other))

    def __ne__(self, other: object) -> bool:
        return not self == other


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, sort_keys=True, separators=(",", ":"))


def check_metadata(metadata: Any) -> None:
    """Refuse anything but a JSON object within the limits."""
    if not isinstance(metadata, dict):
        raise InvalidError("must be an object", "metadata")
    for count, (path, value) in enumerate(_plain_values(metadata), 1):
        _check_plain(path, "metadata")
        _check_plain(value, "metadata")
        if count > MAX_VALUES:
            raise InvalidError("has more than the limit of {limit:,} values", "metadata", limit=MAX_VALUES)
    if metadata and len(_json(metadata).encode(errors="replace")) > MAX_BYTES:
        raise InvalidError("is larger than the limit of {limit:,} bytes as JSON", "metadata", limit=MAX_BYTES)


def disagree(one: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    """Tell whether two entries' metadata give different values to one key."""
    return any(_json(one[name]) != _json(other[name]) for name in one.keys() & other.keys())


def keys_of(metadata: Mapping[str, Any]) -> set[bytes]:
    """Return the keys that an entry with this metadata is found under."""
    return {_key(path, value) for path, value in _plain_values(metadata)}


def parse_where(where: Mapping[str, Any]) -> Where:
    """Read conditions such as `{"user": "ana"}`, `{"user": {"in": [...]}}` or `{"n": {"gte": 1, "lt": 5}}`."""
    if len(where) > MAX_CONDITIONS:
        raise InvalidError("can have at most {limit} conditions", "where", limit=MAX_CONDITIONS)
    if not all(isinstance(path, str) for path in where):
        raise InvalidError("must have texts as its keys", "where")
    return tuple(ranges for path, test in where.items() for ranges in _conditions(checked(path, "where"), test))


def any_value_of(path: str) -> Where:
    """Return the condition that an entry's metadata has a value at this path."""
    return (((_hash(path), _hash(path) + b"\xff"),),)


def _plain_values(value: Any, path: str | None = None, depth: int = 0) -> Iterator[tuple[str, Any]]:
    """Yield each plain value with its path. A dot leads into an object, and a list's items have the list's path."""
    if depth > MAX_DEPTH:
        raise InvalidError("is nested deeper than the limit of {limit} levels", "metadata", limit=MAX_DEPTH)
    if isinstance(value, Mapping):
        for name, inner in value.items():
            if not isinstance(name, str):
                raise InvalidError("must have texts as its keys", "metadata")
            yield from _plain_values(inner, name if path is None else f"{path}.{name}", depth + 1)
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from _plain_values(inner, path, depth + 1)
    else:
        yield path or "", value


def _check_plain(value: Any, field: str) -> None:
    if isinstance(value, str):
        checked(value, field)
    elif isinstance(value, int | float):
        if not (abs(value) < 2**64 if isinstance(value, int) else math.isfinite(value)):
            raise InvalidError("holds a number that is not finite, or an integer of more than 64 bits", field)
    elif value is not None:
        raise InvalidError(
            "holds a {type} where a text, a number, true, false or null is needed", field, type=type(value).__name__
        )


@lru_cache(maxsize=4_096)
def _hash(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=8).digest()


def _type(value: Any) -> bytes:
    return b"t" if isinstance(value, str) else b"c" if value is None or isinstance(value, bool) else b"n"


def _key(path: str, value: Any) -> bytes:
    if isinstance(value, str):
        written = value.encode()
        ordered = written if len(written) <= MAX_BOUND_BYTES else written[: MAX_BOUND_BYTES + 1] + _hash(value)
    elif _type(value) == b"n":
        # A float's bits sort as it does once a negative one's are all flipped, and a positive one's sign is set.
        bits = int.from_bytes(struct.pack(">d", value + 0.0))
        rounding = value - int(float(value)) if isinstance(value, int) else 0  # what the float lost of a large integer
        ordered = (bits ^ (2**64 - 1 if value < 0 else 2**63)).to_bytes(8) + (rounding + 2**15).to_bytes(2)
    else:
        ordered = _json(value).encode()
    return _hash(path) + _type(value) + ordered


def _conditions(path: str, test: Any) -> Iterator[tuple[KeyRange, ...]]:
    field = f"where.{path}"
    if isinstance(test, list | tuple):
        raise InvalidError('is a list; to accept any of its items, write {"in": [...]}', field)
    tests = dict(test) if isinstance(test, Mapping) else {"in": [test]}
    if not tests or tests.keys() - {"in", "gt", "gte", "lt", "lte"}:
        raise InvalidError('takes in, gt, gte, lt and lte. Name a nested value with a dot, as in "a.b"', field)
    if "in" in tests:
        choices = tests.pop("in")
        if not isinstance(choices, list | tuple) or len(choices) > MAX_CHOICES:
            raise InvalidError("needs a list of up to {limit:,} values for `in`", field, limit=MAX_CHOICES)
        for choice in choices:
            _check_plain(choice, field)
        yield tuple((key := _key(path, choice), key + b"\x01") for choice in choices)
    if tests:
        yield (_range(path, tests, field),)


def _range(path: str, bounds: Mapping[str, Any], field: str) -> KeyRange:
    for bound in bounds.values():
        _check_plain(bound, field)
        if isinstance(bound, str) and len(bound.encode()) > MAX_BOUND_BYTES:
            raise InvalidError("takes a bound of up to {limit} bytes", field, limit=MAX_BOUND_BYTES)
    types = set(map(_type, bounds.values()))
    if types not in ({b"n"}, {b"t"}):
        raise InvalidError("needs bounds that are all numbers, or all texts such as ISO dates", field)
    start = _hash(path) + types.pop()
    keys = {name: _key(path, bound) + b"\x01" * (name in ("gt", "lte")) for name, bound in bounds.items()}
    end = start[:-1] + bytes([start[-1] + 1])
    return max(keys.get("gt", start), keys.get("gte", start)), min(keys.get("lt", end), keys.get("lte", end))
