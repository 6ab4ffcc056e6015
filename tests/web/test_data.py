"""Import, export, snapshots, watches, reindexing and purging, without a browser."""

import json
import re

from keepwell.operations.core import embedding
from keepwell.operations.webhooks import watches
from tests.support.servers import eventually
from tests.support.visitors import words

FILES = [
    ("files", ("notes/queue.md", b"# Queue on NATS\n\nSee [[cache]].")),
    ("files", ("notes/cache.md", b"# No cache")),
    ("files", ("notes/broken.json", b"{")),
    ("files", ("notes/logo.png", b"x")),
]


def titles(ana, **scope):
    return sorted(entry["title"] for entry in ana.search(**scope)["entries"])


def test_an_upload_is_planned_then_imported_with_its_progress_and_its_problems(ana, http):
    plan = words(http.post("import", files=FILES, data={"dry_run": 1}))
    assert re.search("New 2 New relations 1 Problems 1 .*broken.json.*Queue on NATS.*Skipped files 1 .*logo.png", plan)
    assert titles(ana) == []
    answer = http.post("import", files=FILES, headers={"Accept": "application/x-ndjson"})
    *progress, last = map(json.loads, answer.text.splitlines())
    assert (progress[-1], "Imported." in last["html"]) == ({"done": 3, "total": 3}, True)
    assert titles(ana) == ["No cache", "Queue on NATS"]
    assert "Everything was here already" in words(http.post("import", files=FILES))
    assert "Choose a file first" in words(http.post("import"))


def test_each_export_can_be_uploaded_again(ana, http):
    ana.save("# Queue on NATS")
    for format in ("markdown", "archive", "memoryvault"):
        file, other = http.get("export", params={"format": format}), ana.add_scope(format)
        name = re.search('filename="(.*)"', file.headers["content-disposition"])[1]
        http.post(f"{ana.server.url}/scopes/{other}/import", files={"files": (name, file.content)})
        assert titles(ana, scope_id=other) == ["Queue on NATS"], format
    assert http.get("export?format=pdf").status_code == 400


def test_a_snapshot_comes_back_beside_newer_entries_or_in_their_place(ana, http):
    first = ana.save("# First")
    page = http.post("snapshots", data={"label": "Early"}, follow_redirects=True)
    snapshot = re.search(r'(snapshots/[^/"]+)/restore', page.text)[1]
    ana.call("delete_entry", entry_id=first)
    ana.save("# Second")
    http.post(f"{snapshot}/restore")
    assert titles(ana) == ["First", "Second"]
    http.post(f"{snapshot}/rewind")
    assert titles(ana) == ["First"]
    assert http.post("snapshots/%00/restore").status_code == 404


def test_a_watch_is_made_tested_paused_and_deleted(ana, http):
    form = {"name": "Chat", "event_types": ["memory_merged"], "webhook_url": f"{ana.server.url}/hook", "secret": "hush"}
    refused = http.post("watches", data=form | {"webhook_url": "hooks.example"})
    assert re.search(r'aria-invalid[^>]*value="hooks.example">\s*<p class="error"', refused.text)
    assert "hush" not in http.post("watches", data=form, follow_redirects=True).text
    (watch,) = watches.list_watches(ana.scope)
    assert watch.event_types == ["memory_merged"]
    assert "not delivered: The URL leads to a private address" in words(http.post(f"watches/{watch.uid}/test"))
    assert "Chat Paused" in words(http.post(f"watches/{watch.uid}/active", follow_redirects=True))
    http.post(f"watches/{watch.uid}/delete")
    assert watches.list_watches(ana.scope) == []


def test_a_scope_is_reindexed_and_purged_only_by_its_name(ana, http, monkeypatch):
    entry, stored, store = ana.save("# Queue on NATS"), [], embedding.store
    monkeypatch.setattr(embedding, "store", lambda tx, id, made: stored.append(id) or store(tx, id, made))
    http.post("reindex")
    eventually(lambda: entry in stored)
    assert (http.post("purge", data={"confirm": "yes"}).status_code, titles(ana)) == (400, ["Queue on NATS"])
    assert (http.post("purge", data={"confirm": "work"}).status_code, titles(ana)) == (303, [])
