"""The LangGraph store, with LangGraph's own in-memory store as the reference."""

import asyncio
import random
import secrets
from datetime import UTC, datetime
from uuid import uuid4

import pytest
from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime
from langgraph.store.memory import InMemoryStore
from typing_extensions import TypedDict

from keepwell import Memory
from keepwell.integrations.langgraph import KeepwellStore

NAMESPACES = [("users",), ("users", "ana"), ("users", "ana", "food"), ("users", "anabel"), ("teams", "food")]
FILTERS = [
    None,
    {"kind": "a"},
    {"n": 1},
    {"n": {"$gte": 1, "$lt": 3}},
    {"kind": {"$ne": "a"}, "n": {"$eq": 2}},
    {"list": ["a", "b"]},
    {"list": "a"},
    {"inner": {"on": True}},
    {"absent": None},
]


@pytest.fixture
def store(folder):
    with Memory(folder, scope=f"graph {secrets.token_hex(4)}") as memory:
        yield KeepwellStore(memory)


def said(items):
    return sorted((item.namespace, item.key, repr(item.value)) for item in items if item)


def test_random_operations_give_what_the_reference_gives(store):
    chance, reference = random.Random(1), InMemoryStore()
    for _ in range(120):
        namespace, key, test = chance.choice(NAMESPACES), chance.choice("xyz"), chance.choice(FILTERS)
        value = {"kind": chance.choice("ab"), "n": chance.randrange(4), "list": chance.sample("abc", 2)}
        value["inner"] = {"on": chance.random() < 0.5}
        prefix, deletes = namespace[: chance.randrange(4)], chance.random() < 0.25
        seen = []
        for each in (store, reference):
            each.delete(namespace, key) if deletes else each.put(namespace, key, value)
            seen.append(
                [said([each.get(namespace, name) for name in "xyz"]), said(each.search(prefix, filter=test, limit=99))]
            )
        assert seen[0] == seen[1]


@pytest.mark.parametrize(
    "options", [{}, {"prefix": ("users", "*")}, {"suffix": ("food",)}, {"max_depth": 1}, {"limit": 2, "offset": 1}]
)
def test_namespaces_and_pages_are_listed_as_by_the_reference(store, options):
    reference = InMemoryStore()
    for each in (store, reference):
        for namespace in NAMESPACES:
            each.put(namespace, "k", {})
    assert store.list_namespaces(**options) == reference.list_namespaces(**options)
    assert said(store.search(("users",), limit=2, offset=1)) == said(reference.search(("users",), limit=2, offset=1))


class Turn(TypedDict, total=False):
    user: str
    remember: dict
    ask: str
    recalled: list


def test_a_graph_remembers_for_each_user_and_recalls_by_meaning(store):
    def remember(state: Turn, runtime: Runtime):
        for key, text in state.get("remember", {}).items():
            runtime.store.put(("memories", state["user"]), key, {"text": text})
        return {}

    async def recall(state: Turn, runtime: Runtime):
        found = await runtime.store.asearch(("memories", state["user"]), query=state.get("ask"))
        return {"recalled": [item.value["text"] for item in found]}

    builder = StateGraph(Turn).add_sequence([remember, recall]).add_edge(START, "remember")
    turns = [
        {"user": "ana", "remember": {"work": "Deploys on Tuesdays", "food": "Loves pizza"}},
        {"user": "raj", "remember": {"food": "Is allergic to peanuts"}},
        {"user": "ana", "remember": {"food": "Loves sushi"}},
    ]
    ours, theirs = (builder.compile(store=each) for each in (store, InMemoryStore()))
    for turn in turns:
        assert asyncio.run(ours.ainvoke(turn)) == asyncio.run(theirs.ainvoke(turn))
    asked = asyncio.run(ours.ainvoke({"user": "ana", "ask": "What does she like to eat?"}))
    assert asked["recalled"] == ["Loves sushi", "Deploys on Tuesdays"]


def test_dates_and_ids_come_back_as_they_went_in_and_dates_can_be_compared(store):
    values = [{"at": datetime(2025, month, 1, tzinfo=UTC), "ids": [uuid4()]} for month in (1, 6)]
    for key, value in enumerate(values):
        store.put(("visits",), str(key), value)
    assert [item.value for item in store.search(("visits",), filter={"at": {"$gte": "2025-03-01"}})] == values[1:]
