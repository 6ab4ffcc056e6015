import json
from datetime import date

import pytest

from tests.formats.support import links, only, read


def test_a_mem0_memory_keeps_its_local_day_and_its_labels() -> None:
    item = {"id": "a", "memory": "Likes rye", "created_at": "2024-03-14T22:00:00-07:00", "user_id": "ada"}
    record = only("m.json", [item | {"categories": ["food"], "metadata": {"shop": "north"}}])
    assert (record.text, record.date, record.tags) == (
        "Likes rye",
        date(2024, 3, 14),
        ("food", "user:ada", "shop:north"),
    )
    assert record.origin == only("other.json", {"results": [item | {"memory": "Likes spelt"}]}).origin


@pytest.mark.parametrize(("expiry", "obsolete"), [("2001-01-01", True), ("2999-01-01", False)])
def test_an_expired_memory_is_obsolete(expiry: str, obsolete: bool) -> None:
    assert only("m.json", [{"id": 1, "memory": "x", "expiration_date": expiry}]).obsolete is obsolete


def test_a_bad_item_and_a_missing_page_are_reported_and_the_rest_go_in() -> None:
    items = [{"id": n, "memory": "" if n == 3 else f"Loaf {n}"} for n in range(1, 6)]
    reading = read({"m.json": {"results": items, "next": "page-2"}})
    assert len(reading.records) == 4
    assert [problem.place for problem in reading.problems] == ["item 3", None]


@pytest.mark.parametrize("tags", [["rye", "oven"], "rye, oven", '["rye","oven"]'])
def test_a_memory_service_export(tags: object) -> None:
    item = {"content": "Steam first", "tags": tags, "created_at": 1710417600.5, "memory_type": "tip"}
    record = only("e.json", {"export_metadata": {}, "memories": [item]})
    assert (record.text, record.date, record.tags) == ("Steam first", date(2024, 3, 14), ("rye", "oven", "tip"))


def test_the_reference_servers_graph_survives_damaged_lines() -> None:
    items = [
        {"type": "relation", "from": "Timer", "to": "Fire", "relationType": "causes"},
        {"type": "entity", "name": "Fire", "entityType": "incident", "observations": ["On Monday"]},
        {"type": "entity", "name": "Timer", "observations": []},
        {"type": "relation", "from": "Timer", "to": "Acme", "relationType": "made by"},
        {"type": "relation", "from": "Nobody", "to": "Nothing", "relationType": "knows"},
        {"type": "entity"},
    ]
    reading = read({"memory.json": "\n".join([*map(json.dumps, items), '{"type": "enti'])})
    assert [record.text for record in reading.records] == ["# Fire\n\n- On Monday", "# Timer\n\n- Timer made by Acme"]
    assert links(reading) == {("Fire", "caused_by", "Timer")}
    assert {problem.place for problem in reading.problems} == {"line 5", "line 6", "line 7"}


def test_metadata_keeps_its_keys_and_types_and_gains_mem0s_owners() -> None:
    metadata = {"ticketId": 7, "Seen": {"By": ["ada"]}}
    mem0 = {"id": "a", "memory": "x", "metadata": metadata, "user_id": "ada", "agent_id": "bot", "run_id": None}
    assert only("m.json", [mem0]).metadata == metadata | {"user_id": "ada", "agent_id": "bot"}
    for written in (metadata, json.dumps(metadata)):
        assert only("e.json", {"memories": [{"content": "x", "metadata": written}]}).metadata == metadata


@pytest.mark.parametrize("odd", ["x" * 70_000, float("nan"), 2**70, "a\0b", list(range(3_000))], ids=range(5))
def test_metadata_that_does_not_fit_is_reported_and_the_rest_of_it_is_kept(odd: object) -> None:
    reading = read({"m.json": [{"id": "a", "memory": "Likes rye", "metadata": {"odd": odd, "n": 1}}]})
    assert [(record.text, record.metadata) for record in reading.records] == [("Likes rye", {"n": 1})]
    assert ["'odd'" in problem.message for problem in reading.problems] == [True]
