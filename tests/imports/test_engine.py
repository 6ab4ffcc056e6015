"""What every kind of import does alike: events, webhooks and metadata."""

import json

import pytest

from keepwell.domain.entries import Content
from keepwell.operations.core import events
from keepwell.operations.entries import editing, saving
from keepwell.operations.transfer import brains, exporting
from keepwell.operations.webhooks import watches
from tests.imports.support import counts, entries, upload
from tests.memoryvault.support import Vault
from tests.support.visitors import words

EXPORTS = {
    "archive": lambda scope: {"a.zip": b"".join(exporting.as_archive(scope))},
    "markdown": lambda scope: {"a.zip": b"".join(exporting.as_markdown(scope))},
    "memoryvault": lambda scope: {"a.json": b"".join(brains.export_brain(scope))},
}


@pytest.mark.parametrize("format", EXPORTS)
def test_an_export_keeps_metadata_and_its_import_tells_the_watches_of_each_entry(ana, luis, format):
    metadata = {"ticketId": 7, "On": True, "text": "tRue", "deep": {"x": [1e-7, None, "a\x85b"]}}
    for text in ("About the ferry", "About the van"):
        saving.save(luis.scope, saving.Draft(Content(text=text, event_date=luis.caller.today, metadata=metadata)))
    events_of_luis = {event.uid for event in events.changelog(luis.scope, 100)}
    for query in ("ferry", "tram"):
        watches.create_watch(ana.scope, query, event_types=["memory_created"], query=query, entries_only=True)
    upload(ana.scope, EXPORTS[format](luis.scope))
    assert [entry.content.metadata for entry in entries(ana.scope)] == [metadata] * 2
    created = [
        e.entity_id for e in events.changelog(ana.scope, 100, type="memory_created") if e.uid not in events_of_luis
    ]
    assert sorted(created) == sorted(entry.uid for entry in entries(ana.scope))
    assert [watch.name for watch in watches.list_watches(ana.scope) if watch.last_triggered_at] == ["ferry"]


@pytest.mark.parametrize("way", ["archive", "memoryvault", "route", "command"])
def test_a_webhook_that_arrives_in_an_import_is_paused(keepwell, ana, luis, http, tmp_path, way):
    luis.save("Something")
    watches.create_watch(luis.scope, "Chat", event_types=["never"], webhook_url=f"{ana.server.url}/hook")
    watches.create_watch(luis.scope, "Quiet", event_types=["never"])
    if way == "route":
        assert (
            Vault(ana)
            .send(**json.loads(b"".join(brains.export_brain(luis.scope)))["data"])
            .json()["imported"]["paused_webhooks"]
            == 1
        )
    elif way == "command":
        (tmp_path / "a.zip").write_bytes(b"".join(exporting.as_archive(luis.scope)))
        assert "1 webhook came with the import, and is paused" in keepwell("import", tmp_path / "a.zip").err
    else:
        files = [("files", file) for file in EXPORTS[way](luis.scope).items()]
        assert "1 webhook comes with this import, and is paused" in words(http.post("import", files=files))
    quiet, chat = watches.list_watches(ana.scope)
    assert (quiet.active, chat.active) == (True, False)
    http.post(f"watches/{chat.uid}/test")
    assert "This watch came with an import" in words(http.get("watches"))
    assert "came with an import" not in words(
        http.post(f"watches/{chat.uid}/active", data={"active": "yes"}, follow_redirects=True)
    )


def test_a_changed_file_sets_its_own_metadata_and_leaves_what_was_added_by_hand(ana):
    upload(ana.scope, {"v/Oven.md": "---\nowner: Ana\ndraft: true\n---\nThe oven needs ninety minutes."})
    (entry,) = entries(ana.scope)
    editing.edit_entry(ana.scope, entry.id, editing.Edit(fields={"metadata": entry.content.metadata | {"seen": 1}}))
    assert counts(
        upload(ana.scope, {"v/Oven.md": "---\nowner: Luis\n---\nThe oven needs ninety minutes."}, source="v")
    ) == {"updated": 1}
    assert entries(ana.scope)[0].content.metadata == {"owner": "Luis", "seen": 1}


def test_records_with_odd_metadata_or_facts_are_reported_over_the_route(ana):
    records = [
        {"origin": "a", "text": "Kept", "metadata": {"big": "x" * 70_000, "n": 1}},
        {"origin": "b", "text": "Refused", "file": {"path": "x" * 60_000, "digest": "d"}},
        {"origin": "c", "text": "Refused", "exported": {"importance": 7}},
    ]
    answer = ana.http.post("/api/keepwell/import", content=json.dumps({"records": records}))
    assert len(json.loads(answer.text.splitlines()[-1])["report"]["problems"]) == 3
    assert [(entry.content.text, entry.content.metadata) for entry in entries(ana.scope)] == [("Kept", {"n": 1})]
