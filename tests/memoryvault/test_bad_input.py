"""Whatever an argument or a file holds, the answer is a result or a refusal, and never an internal error."""

import json

import pytest

from keepwell.dialects.memoryvault import memoryvault
from tests.memoryvault.support import row

ODD = {
    "string": ["a\0", "%'\"\\ (", "語" * 1999],
    "number": [10**400, -(10**30), "NaN", 1e-320],
    "array": [[None], ["\0"]],
}


@pytest.mark.one_database
def test_odd_arguments(vault):
    usual = {
        "id": "a",
        "from_id": "a",
        "a_id": "a",
        "canonical_id": "a",
        "seed_id": "a",
        "memory_ids": ["a", "b"],
        "trust": 1,
    }
    for tool in memoryvault.tools:
        vault.load(row("a", 40), row("b", 40))
        properties = tool.schema["properties"]
        needed = {name: properties[name].get("enum", ["b"])[0] for name in tool.schema.get("required", ())}
        for name, schema in properties.items():
            for value in () if "enum" in schema else ODD.get(schema["type"], ()):
                params = {"name": tool.name, "arguments": needed | usual | {name: value}}
                answer = vault.http.post(
                    "/mcp", json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
                )
                assert "result" in answer.json(), (tool.name, name, answer.text)


def test_odd_fields_in_an_export(vault):
    vault.load(row("a"), row("b"))
    vault.memory_conflict_resolve(a_id="a", b_id="b", status="resolved", canonical_id="a")
    vault.memory_entity_resolve(canonical_id="a", alias_id="b")
    vault.memory_source_trust_set(source="log", trust=1)
    vault.memory_watch(mode="create", name="w")
    vault.brain_snapshot_create()
    data = vault.export()
    for section, rows in data.items():
        first = rows[0] if isinstance(rows, list) else rows
        for odd in ("\ud800", float("nan"), 10**400, [{"a": "\0"}]):
            for names in (
                first.keys() - {"content", "id", "from_id", "to_id"},
                ["id"],
                ["keepwell", "payload", "data"],
            ):
                changed = first | dict.fromkeys(names, odd)
                document = {
                    "schema": "memoryvault_export_v1",
                    "data": {section: changed if rows is first else [changed]},
                }
                assert vault.http.post("/api/import", content=json.dumps(document)).status_code in (200, 400)
    assert vault.http.get("/api/export").status_code == 200
    assert vault.memory_changelog(limit=200)["count"]
