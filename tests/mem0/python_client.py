"""Each call of mem0's Python clients, sync and async. `test_clients.py` runs this with the Python that has them."""

import asyncio
import inspect
import os

from mem0 import AsyncMemoryClient, MemoryClient
from mem0.client.types import AddMemoryOptions
from mem0.exceptions import MemoryError, MemoryNotFoundError, ValidationError

assert os.environ["MEM0_TELEMETRY"] == "false"
HOST, KEY = os.environ["KEEPWELL_URL"], os.environ["KEEPWELL_KEY"]
ANA = {"user_id": "ana/1"}


async def check(client):
    async def call(name, /, *args, **kwargs):
        answer = getattr(client, name)(*args, **kwargs)
        return await answer if inspect.isawaitable(answer) else answer

    async def refusal(kind, name, /, *args, **kwargs):
        try:
            await call(name, *args, **kwargs)
        except kind as error:
            return str(error)
        raise AssertionError(f"{name} was not refused")

    async def listed(filters=ANA, **options):
        return [each["memory"] for each in (await call("get_all", filters=filters, **options))["results"]]

    chat = [{"role": "user", "content": "I am allergic to peanuts."}, {"role": "assistant", "content": "Noted."}]
    added = await call("add", chat, **ANA, run_id="r1", metadata={"topic": "food"})
    first, second = (each["id"] for each in added["results"])
    await call("add", "I am allergic to milk.", AddMemoryOptions(filters={"user_id": "raj"}, infer=False))
    third = (await call("add", "I live in Oslo.", **ANA, timestamp=1_700_000_000))["results"][0]["id"]

    best = (await call("search", "What is my allergy?", filters=ANA, top_k=1))["results"]
    assert [(each["id"], each["run_id"], each["metadata"]) for each in best] == [(first, "r1", {"topic": "food"})]
    assert await listed() == ["Noted.", "I am allergic to peanuts.", "I live in Oslo."]
    assert await listed(page=2, page_size=2) == await listed({**ANA, "created_at": {"lt": "2024-01-01"}})
    assert (await call("get", third))["created_at"] == "2023-11-14T22:13:20+00:00"

    await call("update", third, text="I live in Bergen.", expiration_date="2020-01-01")
    assert len(await listed()) == len(await listed(show_expired=True)) - 1
    assert (await call("update", third, expiration_date=None))["memory"] in await listed()
    steps = [(each["event"], each["old_memory"], each["new_memory"]) for each in await call("history", third)]
    assert steps[:2] == [("ADD", None, "I live in Oslo."), ("UPDATE", "I live in Oslo.", "I live in Bergen.")]
    await call("delete", third, delete_linked=True)
    assert third in await refusal(MemoryNotFoundError, "get", third)
    assert (await call("history", third))[-1]["event"] == "DELETE"

    await call("batch_update", [{"memory_id": second, "text": "Understood.", "metadata": {"seen": True}}])
    changed = await call("get", second)
    assert (changed["memory"], changed["metadata"], changed["session_id"]) == ("Understood.", {"seen": True}, "r1")
    entities = [(each["type"], each["name"]) for each in (await call("users"))["results"]]
    assert entities == [("user", "ana/1"), ("user", "raj"), ("run", "r1")]
    await call("batch_delete", [{"memory_id": second}])

    assert "at least one" in await refusal(ValidationError, "delete_all")
    assert "unknown" in await refusal(ValidationError, "search", "milk", filters={**ANA, "colour": "red"})
    assert "does not offer" in await refusal(MemoryError, "feedback", first, "POSITIVE")
    await call("delete_all", filters={**ANA, "metadata": {"topic": "sport"}})
    assert await listed() == ["I am allergic to peanuts."]
    await call("delete_all", **ANA, metadata={"topic": "food"})
    assert await listed({"user_id": "*"}) == ["I am allergic to milk."]

    await call("delete_users", **ANA)
    await refusal(MemoryNotFoundError, "history", first)
    await call("add", "Be brief.", agent_id="helper", app_id="shop")
    await call("reset")
    assert (await call("users"))["count"] == 0
    print(type(client).__name__)


for kind in (MemoryClient, AsyncMemoryClient):
    asyncio.run(check(kind(api_key=KEY, host=HOST)))
try:
    MemoryClient(api_key="wrong", host=HOST)
except ValueError as error:
    print(error)
