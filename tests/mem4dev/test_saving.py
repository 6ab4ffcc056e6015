import json
from datetime import UTC, datetime

import pytest

from tests.support.clients import Refused, ids
from tests.support.clock import travel


def test_an_entry_comes_back_as_it_was_saved(ana):
    text = "# Upload limit\n\nDecision: cap uploads at 50 MB.  \n"
    ref = {"type": "commit", "value": "A1B2C3D4E5", "repo": "shop", "title": "Cap uploads"}
    entry = ana.get(ana.save(text, tags=["ADR", "uploads"], event_date="2026-02-03", refs=[ref]))

    assert entry["entry_text"] == text
    assert (entry["title"], entry["author"], entry["event_date"]) == ("Upload limit", "Ana", "2026-02-03")
    assert entry["tags"] == ["ADR", "uploads"]
    assert entry["refs"] == [ref | {"value": "a1b2c3d4e5"}]
    assert (entry["obsolete"], entry["replaced_by"], entry["relations"], entry["attachments"]) == (False, None, {}, [])
    assert datetime.fromisoformat(entry["created_at"]).tzinfo


@pytest.mark.parametrize(
    ("bad", "field"),
    [
        ({}, "entry_text"),
        ({"entry_text": "  \n"}, "entry_text"),
        ({"entry_text": 12}, "entry_text"),
        ({"entry_text": "x" * 5001}, "entry_text"),
        ({"entry_text": "a\x00b"}, "entry_text"),
        ({"entry_text": "a\ud800b"}, "entry_text"),
        ({"entry_text": "ok", "tags": ["\udfff"]}, "tags"),
        ({"entry_text": "ok", "tags": [{"a": 1}]}, "tags"),
        ({"entry_text": "ok", "tags": [str(n) for n in range(65)]}, "tags"),
        ({"entry_text": "ok", "event_date": "2999-01-01"}, "event_date"),
        ({"entry_text": "ok", "event_date": "2026-02-30"}, "event_date"),
        ({"entry_text": "ok", "event_date": "soon"}, "event_date"),
        ({"entry_text": "ok", "event_date": "01/02/2026"}, "event_date"),
        ({"entry_text": "ok", "event_date": float("nan")}, "event_date"),
        ({"entry_text": "ok", "replaced_by": 10**30}, "replaced_by"),
        ({"entry_text": "ok", "replaced_by": float("inf")}, "replaced_by"),
        ({"entry_text": "ok", "replaced_by": 2**52}, "replaced_by"),
        ({"entry_text": "ok", "obsolete": "perhaps"}, "obsolete"),
        (None, "must be an object"),
    ],
)
@pytest.mark.parametrize("path", ["/mcp", "/api/v1/entries/bulk"])
def test_a_bad_entry_is_named_and_costs_the_others_nothing(ana, path, bad, field):
    body = {"scope_id": ana.scope_id, "entries": [{"entry_text": "First 🚢"}, bad, {"entry_text": r"Third \ud800"}]}
    if path == "/mcp":
        body = {
            "jsonrpc": "2.0",
            "id": 1,
            "method": "tools/call",
            "params": {"name": "add_entries_bulk", "arguments": body},
        }
    answer = ana.http.post(path, content=json.dumps(body), headers={"Content-Type": "application/json"}).json()
    if path == "/mcp":
        answer = json.loads(answer["result"]["content"][0]["text"])

    assert (answer["saved_count"], answer["failed_count"]) == (2, 1)
    assert [(result["index"], result["ok"]) for result in answer["results"]] == [(0, True), (1, False), (2, True)]
    assert field in answer["results"][1]["error"]["message"]
    listed = ana.http.get("/api/v1/entries", params={"scope_id": ana.scope_id}).json()["entries"]
    assert [entry["entry_text"] for entry in listed] == [r"Third \ud800", "First 🚢"]


@pytest.mark.parametrize("count", [0, 21])
def test_a_call_takes_one_to_twenty_entries(ana, count):
    with pytest.raises(Refused, match="entries: must hold 1 to 20"):
        ana.call("add_entries_bulk", entries=[{"entry_text": f"Note {n}"} for n in range(count)])


def test_a_repeated_save_names_its_twin(ana, luis):
    ana.share_with(luis, "writer")
    first, again = ana.save_all(["Deploys stop on Fridays"]) + ana.save_all(["Deploys stop on Fridays"])

    assert (first["duplicate"], again["duplicate"], again["entry_id"]) == (False, True, first["entry_id"])
    assert ana.get(first["entry_id"])["version"] == 1
    assert ana.save("Deploys stop on Fridays", event_date="2026-01-01") != first["entry_id"]
    assert luis.save("Deploys stop on Fridays", ana.scope_id) != first["entry_id"]


def test_a_repeated_save_loses_nothing_that_it_adds(ana):
    entry = ana.save("Deploys stop on Fridays", tags=["ops"])
    assert ana.save("Deploys stop on Fridays", tags=["release"], refs=[{"type": "issue", "value": "OPS-7"}]) == entry
    assert (ana.get(entry)["tags"], len(ana.get(entry)["refs"])) == (["ops", "release"], 1)


def test_a_repeated_batch_with_a_replacement_in_it_adds_nothing(ana):
    batch = ["Limit: 50 MB", {"entry_text": "Limit: 100 MB", "relations": [{"type": "replaces", "target_index": 0}]}]
    first, again = ana.save_all(batch), ana.save_all(batch)
    assert [result["entry_id"] for result in again] == [result["entry_id"] for result in first]


def test_the_text_of_an_obsolete_entry_can_be_saved_anew(ana):
    old = ana.save("We deploy by hand", obsolete=True)
    assert ids(ana.search()) == []
    assert ana.save("We deploy by hand") != old


def test_near_duplicates_are_both_kept_and_named_as_similar(ana):
    staging = ana.save("Pool size is 10 on staging")
    ana.save("The office plants are watered on Mondays")
    (result,) = ana.save_all(["Pool size is 40 on production"])

    assert [entry["id"] for entry in result["similar"]] == [staging]
    assert set(ids(ana.search("pool size"))[:2]) == {staging, result["entry_id"]}


def test_similar_names_at_most_three_and_only_current_ones(ana):
    *_, old = (ana.save(f"Access tokens expire after {hours} hours") for hours in (1, 3, 6, 12, 24))
    (result,) = ana.save_all(
        [{"entry_text": "Access tokens expire after 24 hours now", "relations": [{"type": "replaces", "target": old}]}]
    )
    assert len(result["similar"]) == 3
    assert old not in [entry["id"] for entry in result["similar"]]


@pytest.mark.parametrize(
    "tags", ["billing, retry", '["billing","retry"]', ["billing,retry"], [" billing", "retry", "Retry", ""]]
)
def test_tags_may_be_sent_in_any_usual_form(ana, tags):
    assert ana.get(ana.save("Retries are billed once", tags=tags))["tags"] == ["billing", "retry"]


@pytest.mark.parametrize(
    "day",
    ["2026-03-25", "2026/3/25", "25/03/2026", "03/25/2026", "25 March 2026", "MAR 25, 2026", " 2026-03-25T22:10:00Z"],
)
def test_dates_may_be_spelled_in_any_unambiguous_way(ana, day):
    assert ana.get(ana.save("Dated", event_date=day))["event_date"] == "2026-03-25"


def test_today_is_the_users_own(person):
    auckland, utc = person(time_zone="Pacific/Auckland"), person()
    with travel(datetime(2026, 3, 2, 19, tzinfo=UTC)):
        assert auckland.get(auckland.save("Morning stand-up"))["event_date"] == "2026-03-03"
        assert auckland.save_all([{"entry_text": "Said so", "event_date": "2026-03-03"}])[0]["ok"]
        assert not utc.save_all([{"entry_text": "Said so", "event_date": "2026-03-03"}])[0]["ok"]
