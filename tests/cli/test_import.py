import json

import pytest

from keepwell.operations.identity import accounts
from tests.support.clients import ids

pytestmark = pytest.mark.one_database


def record(number, title, status="Accepted", body="It is simple."):
    return f"# {number}. {title}\n\nDate: 2025-0{number}-01\n\n## Status\n\n{status}\n\n## Decision\n\n{body}\n"


def long_body(sections):
    return "\n\n".join(f"## Part {n}\n\n" + f"Sentence {n} of the plan. " * 150 for n in range(sections))


@pytest.fixture
def adr(checkout):
    checkout.write("docs/adr/0001-rabbit.md", record(1, "Use RabbitMQ", "Superseded by [2](0002-nats.md)"))
    checkout.write("docs/adr/0002-nats.md", record(2, "Use NATS", body="See [logs](0003-logs.md)."))
    checkout.write("docs/adr/0003-logs.md", record(3, "Keep logs for a week"))
    return checkout


def by_title(person, **arguments):
    return {entry["title"]: entry for entry in person.search(include_obsolete=True, **arguments)["entries"]}


def counts(report):
    return {name: count for name, count in report.items() if type(count) is int and count and name != "scope_id"}


def test_records_arrive_with_their_dates_links_and_sources(keepwell, adr, ana):
    assert counts(keepwell.json("import", "docs/adr")) == {"added": 3, "links_added": 2}
    rabbit, nats, logs = (by_title(ana)[title] for title in ("Use RabbitMQ", "Use NATS", "Keep logs for a week"))
    assert (rabbit["obsolete"], rabbit["replaced_by"], rabbit["event_date"]) == (True, nats["id"], "2025-01-01")
    assert nats["relations"] == {"replaces": [rabbit["id"]], "relates_to": [logs["id"]]}
    assert ids(ana.search(ref={"type": "file", "value": "docs/adr/0003-logs.md"})) == [logs["id"]]
    assert ids(ana.search("do we use RabbitMQ or NATS", limit=1)) == [nats["id"]]
    assert ids(ana.search(as_of="2025-01-15")) == [rabbit["id"]]


def test_a_dry_run_shows_the_plan_and_changes_nothing(keepwell, adr, ana):
    shown = keepwell("import", "docs/adr", "--dry-run").out
    assert "add    Use RabbitMQ  docs/adr/0001-rabbit.md · 2025-01-01 · obsolete" in shown
    assert "Plan for Work: 3 added, 2 links added." in shown
    assert by_title(ana) == {}


def test_importing_again_updates_what_changed_and_keeps_what_was_added_by_hand(keepwell, adr, ana, monkeypatch):
    keepwell("import", "docs/adr")
    before = by_title(ana)
    nats, logs = before["Use NATS"]["id"], before["Keep logs for a week"]["id"]
    by_hand = {"add_relations": [{"type": "refines", "target": logs}], "add_refs": [{"type": "issue", "value": "7"}]}
    ana.call("link_entries", entry_id=nats, **by_hand)
    ana.call("update_entry", entry_id=logs, entry_text="# Keep logs for a week\n\nCorrected here.")
    monkeypatch.chdir(adr.root / "docs")
    assert counts(keepwell.json("import", "adr")) == {"unchanged": 3}

    adr.write("docs/adr/0002-nats.md", record(2, "Use NATS", body="With JetStream."))
    assert counts(keepwell.json("import", "adr")) == {"updated": 1, "unchanged": 2, "links_removed": 1}
    after = ana.get(nats)
    assert "JetStream" in after["entry_text"]
    assert after["relations"] == {"replaces": [before["Use RabbitMQ"]["id"]], "refines": [logs]}
    assert [ref["value"] for ref in after["refs"]] == ["docs/adr/0002-nats.md", "7"]
    assert "Corrected here" in ana.get(logs)["entry_text"]


def test_one_file_imported_alone_keeps_its_links(keepwell, adr, ana):
    keepwell("import", "docs/adr")
    before = by_title(ana)
    keepwell("import", "docs/adr/0002-nats.md")
    keepwell("import", "docs/adr/0001-rabbit.md")
    assert by_title(ana) == before


def test_a_renamed_file_and_a_deleted_entry_come_back_as_themselves(keepwell, adr, ana):
    keepwell("import", "docs/adr")
    before = {title: entry["id"] for title, entry in by_title(ana).items()}
    ana.call("delete_entry", entry_id=before["Keep logs for a week"])
    assert counts(keepwell.json("import", "docs/adr")) == {"added": 1, "unchanged": 2}
    adr.move("docs/adr", "decisions")
    assert counts(keepwell.json("import", "decisions")) == {"updated": 3}
    assert {title: entry["id"] for title, entry in by_title(ana).items()} == before
    assert [ref["value"] for ref in by_title(ana)["Use NATS"]["refs"]] == ["decisions/0002-nats.md"]


def test_a_long_record_is_split_and_its_parts_follow_it(keepwell, adr, ana):
    adr.write("docs/adr/0001-rabbit.md", record(1, "Use RabbitMQ", "Superseded by [2](0002-nats.md)", long_body(3)))
    keepwell("import", "docs/adr")
    source = {"ref": {"value": "docs/adr/0001-rabbit.md"}}
    parts = ana.search(include_obsolete=True, **source)["entries"][::-1]
    assert [(part["title"], part["event_date"], part["obsolete"]) for part in parts] == [
        ("Use RabbitMQ", "2025-01-01", True)
    ] * 3
    assert parts[2]["relations"] == {"continues": [parts[1]["id"]]}
    assert len(ids(ana.search(as_of="2025-01-15", **source))) == 3

    adr.write("docs/adr/0001-rabbit.md", record(1, "Use RabbitMQ", "Superseded by [2](0002-nats.md)"))
    assert counts(keepwell.json("import", "docs/adr")) == {"updated": 1, "removed": 2, "unchanged": 2}
    assert ids(ana.search(include_obsolete=True, **source)) == [parts[0]["id"]]


def test_the_end_of_a_long_note_is_found(keepwell, checkout, ana):
    checkout.write("plan.md", f"{long_body(4)}\n\nIt all runs on the heron cluster.")
    assert keepwell.json("import", "plan.md")["added"] == 4
    assert ana.search("heron")["entries"][0]["entry_text"].endswith("the heron cluster.")


def test_the_same_path_in_two_repositories_is_two_records(keepwell, checkout, ana):
    other = type(checkout)(checkout.root.parent / "florist")
    checkout.write("CLAUDE.md", "# Bakery rules\n\nUse tabs.")
    other.write("CLAUDE.md", "# Florist rules\n\nUse spaces.")
    keepwell("import", "CLAUDE.md")
    keepwell("import", other.root / "CLAUDE.md")
    assert {title: entry["refs"][0]["repo"] for title, entry in by_title(ana).items()} == {
        "Bakery rules": "bakery",
        "Florist rules": "florist",
    }


def test_a_bad_record_is_reported_with_its_place_and_the_rest_go_in(keepwell, checkout, ana):
    memories = [
        {"id": "a", "memory": "Likes tea"},
        {"id": "b"},
        {"id": "c", "memory": "Soon", "created_at": "2999-01-01"},
    ]
    checkout.write("mem0.json", json.dumps({"results": memories}))
    checkout.write("broken.json", '{\n"results": [')
    done = keepwell("import", "mem0.json", "broken.json")
    assert all(part in done.err for part in ("mem0.json, item 2", "broken.json, line 2", "is in the future"))
    assert len(ana.search()["entries"]) == 2
    assert keepwell("import", "broken.json").code == 1


def test_an_import_past_the_plan_is_refused_whole(keepwell, checkout, ana):
    accounts.set_plan(ana.server.runtime, ana.caller.user, "free")
    checkout.write("mem0.json", json.dumps({"results": [{"id": n, "memory": f"Fact {n}"} for n in range(1, 1_002)]}))
    assert "limit on entries is 1,000" in keepwell("import", "mem0.json").err
    assert ana.search()["entries"] == []


def test_an_empty_scope_takes_the_language_of_its_first_import(keepwell, checkout, ana):
    spanish = "Las facturas de los clientes se guardan en la base de datos, y no se borran con el tiempo. " * 4
    checkout.write("notas/facturas.md", spanish)
    assert keepwell.json("import", "notas")["language"] == "es"
    assert ana.search("guardar factura", explain=True)["entries"][0]["lexical_score"]

    checkout.write("notes/invoices.md", "The invoices of the customers are kept in the database for a year. " * 9)
    assert keepwell.json("import", "notes")["language"] is None


def test_the_longest_origin_is_stored_and_a_longer_one_is_reported(ana):
    origin = "".join(chr(0x20000 + n * n % 40_000) for n in range(600))
    records = [{"origin": origin, "text": "Fits"}, {"origin": origin + "x", "text": "Does not"}]
    answer = ana.http.post("/api/keepwell/import", json={"records": records})
    report = json.loads(answer.text.split("\n")[-2])["report"]
    assert (report["added"], len(report["problems"])) == (1, 1)


def test_what_git_ignores_is_skipped_and_listed_unless_it_is_named(keepwell, checkout, ana):
    names = ("vendor/lib/notes.md", "private/pay.md", "CLAUDE.local.md", "mine.md", "kept.local.md", "plan.md")
    checkout.commit("Begin", {"kept.local.md": "# kept.local.md"})
    checkout.write(".git/info/exclude", "mine.md\n")
    for name, text in {**{name: f"# {name}" for name in names}, ".gitignore": "vendor/\nprivate/\n*.local.md"}.items():
        checkout.write(name, text)
    skipped = {each["file"] for each in keepwell.json("import", ".")["skipped"] if "Git ignores" in each["reason"]}
    assert (skipped, set(by_title(ana))) == ({"vendor", "private", "CLAUDE.local.md", "mine.md"}, set(names[4:]))
    assert counts(keepwell.json("import", ".", "private", "mine.md")) == {"added": 2, "unchanged": 2}


def test_an_undated_file_has_the_date_on_which_git_first_saw_it(keepwell, checkout, ana):
    checkout.commit("Begin", {"Ovens ñ.md": "They are hot.", "dated.md": "---\ndate: 2020-01-02\n---\nDated."})
    checkout.git("commit", "--amend", "--no-edit", "--date", "2023-05-06T12:00:00")
    checkout.move("Ovens ñ.md", "docs/USAGE.md")
    checkout.commit("Move")
    checkout.write("new.md", "Not committed.")
    keepwell("import", ".")
    assert {title: entry["event_date"] for title, entry in by_title(ana).items()} == {
        "bakery: USAGE": "2023-05-06",
        "dated": "2020-01-02",
        "new": str(ana.caller.today),
    }


def test_ctrl_c_says_what_was_kept_and_the_next_import_does_the_rest(keepwell, checkout, monkeypatch):
    def interrupt(*_, completed, **__):
        if completed > 25:
            raise KeyboardInterrupt

    checkout.write("mem0.json", json.dumps([{"id": n, "memory": f"Fact {n}"} for n in range(1, 61)]))
    with monkeypatch.context() as patch:
        patch.setattr("rich.progress.Progress.update", interrupt)
        stopped = keepwell("import", "mem0.json")
    assert stopped.code == 1
    assert "At least 50 entries were imported and kept. Run the same command again" in stopped.err
    assert keepwell("import", "mem0.json").code == 0
    assert counts(keepwell.json("import", "mem0.json")) == {"unchanged": 60}


def test_a_status_that_changes_in_one_part_holds_for_all_of_them(keepwell, checkout, ana):
    for status, obsolete in (("Accepted", False), ("Rejected", True), ("Accepted", False)):
        checkout.write("adr/0001-rabbit.md", record(1, "Use RabbitMQ", status, long_body(3)))
        keepwell("import", "adr")
        assert [part["obsolete"] for part in ana.search(include_obsolete=True)["entries"]] == [obsolete] * 3
