"""Reading mem0's filters. One that cannot be read is an error, and never stands for all memories."""

import ast
from collections.abc import Mapping
from typing import Any, Literal

from keepwell.dialects.mem0.inputs import EXPIRY, IDS, day_of, span_of
from keepwell.domain.conditions import AllOf, Among, AnyOf, Condition, Contains, During, HasMetadata, HasTag, Not
from keepwell.domain.entries import MAX_USER_LENGTH
from keepwell.domain.errors import InvalidError
from keepwell.domain.metadata import any_value_of, parse_where
from keepwell.domain.tags import tag_key
from keepwell.domain.text import checked, shortened
from keepwell.transport.actions.arguments import decoded

MAX_DEPTH = 10
MAX_CONDITIONS = 200
MAX_VALUES = 2_000  # in all lists together
MAX_WRITTEN = 20_000  # characters of a filter in a query string

_ORDERS = ("gt", "gte", "lt", "lte")
_MOMENTS: dict[str, Literal["created_at", "updated_at"]] = {
    "created_at": "created_at",
    "timestamp": "created_at",
    "updated_at": "updated_at",
}
_OPERATORS = {
    **dict.fromkeys(IDS, ("eq", "ne", "in", "nin")),
    **dict.fromkeys((*_MOMENTS, EXPIRY), ("eq", "ne", "in", "nin", *_ORDERS)),
    "metadata": ("eq", "ne", "in", "nin", *_ORDERS, "contains", "icontains"),
    "categories": ("eq", "in", "contains"),
    "keywords": ("eq", "contains", "icontains"),
    "memory_ids": ("eq", "in"),
}
_WITHOUT_USER = Among("user", [""])


def condition_of(filters: Any, **beside: Any) -> Condition:
    """Return what the filters mean, together with the conditions that a call gives beside them."""
    reader = _Reader()
    given = [_object(filters)] if filters is not None else []
    given += [{name: value} for name, value in beside.items() if value is not None]
    parts = [reader.all_of(each, 0) for each in given if each]
    if not reader.names_an_id:
        raise InvalidError("must name at least one of user_id, agent_id, app_id and run_id", "filters")
    return AllOf(parts)


def _object(written: Any) -> Mapping[str, Any]:
    """Read filters that came in a query string too, where Python's client writes them as Python and not as JSON."""
    if isinstance(written := decoded(written), str):
        try:
            written = ast.literal_eval(checked(written, "filters", MAX_WRITTEN))
        except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
            written = None
    if not isinstance(written, dict):
        raise InvalidError("must be an object. In a query string, write it as JSON", "filters")
    return written


def _refused(field: str, problem: str) -> InvalidError:
    return InvalidError(problem, f"filters.{shortened(field, 100).encode(errors='replace').decode()}")


def _text(value: Any, field: str) -> str:
    if type(value) not in (str, int):
        raise _refused(field, "must be a text")
    return checked(str(value), f"filters.{field}", MAX_USER_LENGTH, required=True)


class _Reader:
    def __init__(self) -> None:
        self.names_an_id = False
        self._conditions = self._values = 0

    def all_of(self, filters: Any, depth: int) -> Condition:
        if depth > MAX_DEPTH:
            raise InvalidError("is nested deeper than the limit of {limit} levels", "filters", limit=MAX_DEPTH)
        if not (isinstance(filters, dict) and filters):
            raise InvalidError("must be made of objects that are not empty", "filters")
        return AllOf([self._one(str(name), value, depth) for name, value in filters.items()])

    def _one(self, name: str, value: Any, depth: int) -> Condition:
        if (word := name.upper()) in ("AND", "OR", "NOT"):
            if not (parts := [self.all_of(each, depth + 1) for each in (value if type(value) is list else [value])]):
                raise _refused(name, "must not be empty")
            return AllOf(parts) if word == "AND" else AnyOf(parts) if word == "OR" else Not(AnyOf(parts))
        if name not in _OPERATORS:
            raise _refused(name, f"is unknown. Use AND, OR, NOT, {', '.join(_OPERATORS)}")
        self.names_an_id |= name in IDS
        if name != "metadata":
            return self._tests(name, name, value)
        return self._metadata(_object(value) if isinstance(value, str) else value, "", depth)

    def _metadata(self, tests: Any, prefix: str, depth: int) -> Condition:
        if not (isinstance(tests, dict) and tests) or depth > MAX_DEPTH:
            raise _refused("metadata", 'must be an object such as {"team": "web"}')
        parts = []
        for key, test in tests.items():
            # An object with no operator in it names a value further inside.
            is_inner = isinstance(test, dict) and test.keys().isdisjoint(_OPERATORS["metadata"])
            path = checked(f"{prefix}{key}", "filters.metadata", 1_000)
            parts.append(
                self._metadata(test, f"{path}.", depth + 1) if is_inner else self._tests("metadata", path, test)
            )
        return AllOf(parts)

    def _tests(self, name: str, path: str, tests: Any) -> Condition:
        tests = tests if isinstance(tests, dict) else {"in" if isinstance(tests, list) else "eq": tests}
        if not tests or tests.keys() - _OPERATORS[name]:
            raise _refused(path, f"takes {', '.join(_OPERATORS[name])}")
        parts = []
        for operator, value in tests.items():
            if isinstance(value, list) != (operator in ("in", "nin")):
                raise _refused(path, "needs a list for `in` and `nin`, and one value for other operators")
            values = value if isinstance(value, list) else [value]
            self._count(len(values) if name in (*_MOMENTS, "categories") else 1, len(values))
            test = _test(name, path, {"ne": "eq", "nin": "in"}.get(operator, operator), values)
            parts.append(Not(test) if operator in ("ne", "nin") else test)
        return AllOf(parts)

    def _count(self, conditions: int, values: int) -> None:
        self._conditions, self._values = self._conditions + conditions, self._values + values
        if self._conditions > MAX_CONDITIONS or self._values > MAX_VALUES:
            raise InvalidError(f"can have at most {MAX_CONDITIONS} conditions and {MAX_VALUES:,} values", "filters")


def _test(name: str, path: str, operator: str, values: list[Any]) -> Condition:
    """Return the condition that a field stands in this relation to any of the values."""
    if operator == "eq" and values == ["*"] and name in (*IDS, EXPIRY, "metadata"):
        return Not(_WITHOUT_USER) if name == "user_id" else _has_value(path)
    if name in _MOMENTS:
        return AnyOf([_during(_MOMENTS[name], operator, span_of(each, f"filters.{name}")) for each in values])
    if name == EXPIRY:
        values = [str(day_of(each, f"filters.{name}")) for each in values]
    elif name != "metadata" or operator.endswith("contains"):
        values = [_text(each, path) for each in values]
    if name in ("user_id", "memory_ids"):
        return Among("user" if name == "user_id" else "uid", values)
    if name == "categories":
        return AnyOf([HasTag(tag_key(each)) for each in values])
    if name == "keywords":
        return Contains(values[0], ignore_case=operator != "contains")
    if operator.endswith("contains"):
        if not all(part.replace("_", "").replace("-", "").isalnum() for part in path.split(".")):
            raise _refused(path, "can use `contains` only if the key is made of letters, digits, _ and -")
        return Contains(values[0], operator == "icontains", path)
    return HasMetadata(parse_where({path: {operator: values[0]} if operator in _ORDERS else {"in": values}}))


def _has_value(path: str) -> Condition:
    return AllOf([HasMetadata(any_value_of(path)), Not(HasMetadata(parse_where({path: None})))])


def _during(field: Literal["created_at", "updated_at"], operator: str, span: tuple[float, float]) -> Condition:
    start, end = span
    bounds = {"gt": (end, None), "gte": (start, None), "lt": (None, start), "lte": (None, end)}
    return During(field, *bounds.get(operator, span))
