"""`where` agrees with plain Python in a list and in a search, and metadata survives every way out and back."""

import base64
import json
import operator
import random

import pytest

from keepwell import InvalidError, Memory
from keepwell.operations.entries import editing
from keepwell.operations.transfer import exporting, snapshots

NUMBERS = [-1e300, -(2**63), -2.5, -1, -0.0, 0, 1e-300, 1, 1.0, 2.5, 2**53, 2**53 + 1, 2**63, 2**63 + 1, 1e300]
TEXTS = ["", "a", "a\x01", "ab", "é", "倉", "2026-03-02", "2026-03-02T10:00:00.000000+00:00", "x" * 38]
VALUES = [*NUMBERS, *TEXTS, "x" * 39, "x" * 80 + "1", "x" * 80 + "2", "1", True, False, None]
BOUNDS = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}


def kind(value):
    return float if type(value) is int else type(value)


@pytest.fixture
def memory(ana):
    with Memory(url=ana.server.url, key=ana.key) as opened:
        yield opened


def test_where_selects_what_python_would(memory):
    chance = random.Random(2)
    saved = memory.add_many(
        {"text": "Ledger", "metadata": {"v": value, "in": {"list": [value, "z"]}}} for value in VALUES
    )

    def check(test, passes):
        wanted = {entry.id for entry, value in zip(saved, VALUES, strict=True) if passes(value)}
        assert {entry.id for entry in memory.list({"v": test})} == wanted, test
        assert {hit.id for hit in memory.search("ledger", 99, {"v": test, "in.list": "z"})} == wanted, test

    for choices in ([], *([value] for value in VALUES), *(chance.sample(VALUES, 3) for _ in range(5))):
        check({"in": choices}, lambda value, choices=choices: (kind(value), value) in [(kind(c), c) for c in choices])
    for pool in [NUMBERS, TEXTS] * 15:
        bounds = {name: chance.choice(pool) for name in chance.sample(sorted(BOUNDS), chance.randint(1, 2))}
        check(
            bounds,
            lambda value, bounds=bounds: all(kind(value) is kind(b) and BOUNDS[n](value, b) for n, b in bounds.items()),
        )


def test_metadata_survives_other_dialects_edits_versions_snapshots_and_exports(ana, memory):
    entry, metadata = memory.add("First", metadata={"user": "ana"}), {"user": "ana"}
    ana.call("update_entry", entry_id=entry.id, entry_text="Second")
    snapshot = snapshots.take_snapshot(ana.scope).snapshot
    memory.update(entry.id, metadata={"user": "raj"})
    assert editing.restore_version(ana.scope, entry.id, 1).entry.content.metadata == metadata
    memory.update(entry.id, metadata={})
    snapshots.restore_snapshot(ana.scope, snapshot.uid)
    assert [(each.text, each.metadata) for each in memory.list(metadata)] == [("Second", metadata)]

    vault = ana.http_with(ana.add_key(default_scope_id=ana.scope_id)).get("/api/export").content
    for name, data in (("a.zip", b"".join(exporting.as_archive(ana.scope))), ("v.json", vault)):
        file = {"scope": (scope_id := ana.add_scope(name)), "name": name, "content": base64.b64encode(data).decode()}
        assert (
            json.loads(ana.http.post("/api/keepwell/import/file", json=file).text.splitlines()[-1])["report"]["added"]
            == 1
        )
        with Memory(url=ana.server.url, key=ana.key, scope=scope_id) as copy:
            assert [hit.metadata for hit in copy.search("second", where=metadata)] == [metadata]


@pytest.mark.parametrize("name", ["created_at", "date", "tags", "id", "metadata.user"])
def test_where_refuses_an_entrys_own_field_unless_metadata_has_that_key(memory, name):
    assert list(memory.list(where={name: "a"})) == []
    memory.add("Carts expire after a day.", metadata={"user": "a"})
    for attempt in (lambda: list(memory.list(where={name: "a"})), lambda: memory.search("carts", where={name: "a"})):
        with pytest.raises(InvalidError, match="own fields") as refusal:
            attempt()
        assert refusal.value.field == f"where.{name}"
    own = memory.add("Carts hold fifty items.", metadata={name: "a"})
    assert (list(memory.list(where={name: "a"})), list(memory.list(where={name: "b"}))) == ([own], [])
