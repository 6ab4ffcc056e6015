"""A LangGraph store that keeps its items as entries of a Keepwell scope. It needs the `langgraph` extra."""

import json
import operator
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from functools import reduce
from itertools import islice
from typing import Any
from uuid import UUID

from anyio.to_thread import run_sync
from langgraph.store.base import (
    BaseStore,
    GetOp,
    Item,
    ListNamespacesOp,
    MatchCondition,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
    get_text_at_path,
)

from keepwell.domain.entries import MAX_TEXT_LENGTH
from keepwell.library.memory import Memory
from keepwell.library.results import Entry

MAX_RANKED = 1_000  # items that one query can page through
_TYPES: dict[str, tuple[type, Callable[[str], object]]] = {
    "datetime": (datetime, datetime.fromisoformat),
    "date": (date, date.fromisoformat),
    "time": (time, time.fromisoformat),
    "uuid": (UUID, UUID),
    "decimal": (Decimal, Decimal),
}
_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "$gt": operator.gt,
    "$gte": operator.ge,
    "$lt": operator.lt,
    "$lte": operator.le,
}


class KeepwellStore(BaseStore):
    """A LangGraph store over a `Memory`. Pass it to `graph.compile(store=...)`.

    Keepwell's search ranks the queries, so no embedding set-up is needed. An item's value is kept whole in the entry's
    metadata. A query matches the entry's text, which is made of the value's texts, or of only the `fields` that you
    name. The store does not close the `Memory`.
    """

    def __init__(self, memory: Memory, *, fields: Iterable[str] | None = None) -> None:
        self._memory = memory
        self._fields = None if fields is None else list(fields)
        self._writing = threading.Lock()

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """Answer the reads first, as LangGraph's own stores do, and then write the last value of each item."""
        ops = list(ops)
        results = [self._read(op) for op in ops]
        for op in {(op.namespace, op.key): op for op in ops if isinstance(op, PutOp)}.values():
            self._put(op)
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await run_sync(self.batch, ops)

    def _read(self, op: Op) -> Result:
        if isinstance(op, GetOp):
            return next((Item(**_item(entry)) for entry in self._stored(op.namespace, op.key)), None)
        if isinstance(op, SearchOp):
            return list(islice(self._search(op), op.offset, op.offset + op.limit))
        return self._namespaces(op) if isinstance(op, ListNamespacesOp) else None

    def _stored(self, namespace: tuple[str, ...], key: str) -> list[Entry]:
        """Return the item's entries, the newest first. Two processes that put a new key at once leave two."""
        return list(self._memory.list({"langgraph.namespace": _name(namespace), "langgraph.key": key}))

    def _put(self, op: PutOp) -> None:
        with self._writing:
            stored = self._stored(op.namespace, op.key)
            if op.value is not None:
                prefixes = [_name(op.namespace[:length]) for length in range(len(op.namespace) + 1)]
                place = {
                    "namespace": prefixes[-1],
                    "prefixes": prefixes,
                    "key": op.key,
                    "indexed": op.index is not False,
                }
                types: list[list[Any]] = []
                value = _as_json(op.value, [], types)
                place |= {"types": types} if types else {}
                fields: dict[str, Any] = {"text": self._text(op), "metadata": {"langgraph": place, "value": value}}
                self._memory.update(stored.pop(0).id, **fields) if stored else self._memory.add(**fields)
            for entry in stored:
                self._memory.delete(entry.id)

    def _text(self, op: PutOp) -> str:
        paths = self._fields if op.index is None else op.index or []
        texts = (
            _texts(op.value) if paths is None else (text for path in paths for text in get_text_at_path(op.value, path))
        )
        return "\n".join(texts).strip()[:MAX_TEXT_LENGTH] or "/".join([*op.namespace, op.key])

    def _search(self, op: SearchOp) -> Iterator[SearchItem]:
        """Yield what the query matches, the best first, and then the other items that pass the filter, oldest first."""
        test = _as_json(op.filter or {}, [], [])
        where = {"langgraph.prefixes": _name(op.namespace_prefix), **dict(_narrowing("value", test))}
        ranked: set[int] = set()
        if op.query and op.query.strip():
            limit = MAX_RANKED if test else min(max(op.offset + op.limit, 1), MAX_RANKED)
            for hit in self._memory.search(op.query, limit, where | {"langgraph.indexed": True}):
                ranked.add(hit.id)
                if _passes(hit.metadata["value"], test):
                    yield SearchItem(**_item(hit), score=hit.score)
        for entry in reversed(list(self._memory.list(where))):
            if entry.id not in ranked and _passes(entry.metadata["value"], test):
                yield SearchItem(**_item(entry))

    def _namespaces(self, op: ListNamespacesOp) -> list[tuple[str, ...]]:
        every = {_item(entry)["namespace"] for entry in self._memory.list({"langgraph.prefixes": _name(())})}
        matching = (name for name in every if all(_matches(name, each) for each in op.match_conditions or ()))
        return sorted({name[: op.max_depth] for name in matching})[op.offset : op.offset + op.limit]


def _name(namespace: tuple[str, ...]) -> str:
    return json.dumps(namespace, ensure_ascii=False)


def _item(entry: Entry) -> dict[str, Any]:
    place, times = entry.metadata["langgraph"], {"created_at": entry.created_at, "updated_at": entry.updated_at}
    return {
        "namespace": tuple(json.loads(place["namespace"])),
        "key": place["key"],
        "value": _with_types(entry.metadata["value"], place.get("types", ())),
        **times,
    }


def _as_json(value: Any, path: list[Any], types: list[list[Any]]) -> Any:
    """Return a value with its dates, UUIDs and decimals as texts, and add the name and the path of each to `types`."""
    if isinstance(value, Mapping):
        return {name: _as_json(inner, [*path, name], types) for name, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(inner, [*path, index], types) for index, inner in enumerate(value)]
    if not isinstance(value, date | time | UUID | Decimal):
        return value
    types.append([next(name for name, (kind, _) in _TYPES.items() if isinstance(value, kind)), *path])
    return value.isoformat() if isinstance(value, date | time) else str(value)


def _with_types(value: Any, types: Iterable[list[Any]]) -> Any:
    for name, *steps, last in types:
        holder = reduce(operator.getitem, steps, value)
        holder[last] = _TYPES[name][1](holder[last])
    return value


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for inner in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(inner)


def _narrowing(path: str, test: Any) -> Iterator[tuple[str, Any]]:
    """Yield the part of a filter that Keepwell can apply before ranking. `_passes` checks the whole filter later."""
    if isinstance(test, str):
        yield path, test
    elif isinstance(test, int | float):  # to LangGraph, as to Python, 1 equals True
        yield path, {"in": [int(test), bool(test)] if test in (0, 1) else [test]}
    elif isinstance(test, Mapping):
        for name, inner in test.items():
            if name == "$eq" or not name.startswith("$"):
                yield from _narrowing(path if name == "$eq" else f"{path}.{name}", inner)


def _passes(value: Any, test: Any) -> bool:
    if isinstance(test, Mapping) and any(name.startswith("$") for name in test):
        return all(_holds(value, name, operand) for name, operand in test.items())
    if isinstance(test, Mapping):
        return isinstance(value, dict) and all(_passes(value.get(name), inner) for name, inner in test.items())
    if isinstance(test, list | tuple):
        return isinstance(value, list) and len(value) == len(test) and all(map(_passes, value, test))
    return bool(value == test)


def _holds(value: Any, name: str, operand: Any) -> bool:
    if name in ("$eq", "$ne"):
        return bool(value == operand) == (name == "$eq")
    if name not in _COMPARISONS:
        raise ValueError(f"Unsupported operator: {name}")
    with suppress(TypeError, ValueError):
        return _COMPARISONS[name](float(value), float(operand))
    return isinstance(value, str) and isinstance(operand, str) and _COMPARISONS[name](value, operand)  # such as dates


def _matches(namespace: tuple[str, ...], condition: MatchCondition) -> bool:
    size = len(condition.path)
    labels = namespace[:size] if condition.match_type == "prefix" else namespace[len(namespace) - size :]
    return len(namespace) >= size and all(
        wanted in ("*", label) for wanted, label in zip(condition.path, labels, strict=True)
    )
