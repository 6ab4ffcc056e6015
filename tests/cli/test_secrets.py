from random import Random

from benchmarks.support.made_up_secrets import KINDS, is_leaked
from keepwell.domain.history import Captured
from keepwell.operations.history import forgetting, stores
from keepwell.operations.identity import scopes
from keepwell.operations.transfer import snapshots
from tests.support.databases import rows_of

TOKEN = KINDS["Slack token"](Random(1))
TEXT = f"# Alerts use {TOKEN.written}\n\nThey go to the on-call channel."


def test_add_edit_and_replace_warn(keepwell):
    entry_id = keepwell.add("Alerts go to the on-call channel.")
    for command in (("add", TEXT), ("edit", entry_id, "--text", f"{TEXT}!"), ("replace", entry_id, f"{TEXT}?")):
        done = keepwell(*command)
        assert done.code == 0
        assert "secret (slack-token)" in done.err
    assert "slack-token" in keepwell.json("add", f"{TEXT}.")["warnings"][0]


def test_scan_finds_every_copy_and_its_advice_removes_them(keepwell, ana, luis):
    keepwell("scopes", "--secrets", "warn")
    keepwell.add("Releases are weekly.")
    assert "found no secret" in keepwell("scan").out
    current, edited, trashed = (keepwell.add(f"{TEXT} {number}") for number in range(3))
    snapshots.take_snapshot(ana.scope)
    keepwell("edit", edited, "--text", "Alerts use a token.")
    keepwell("delete", trashed)

    findings = keepwell.json("scan")["findings"]
    places = {each["entry_id"]: (each["in_trash"], [place["where"] for place in each["places"]]) for each in findings}
    assert places == {
        current: (False, ["entry", "snapshot"]),
        edited: (False, ["version", "snapshot"]),
        trashed: (True, ["entry", "snapshot"]),
    }
    printed = keepwell("scan").out
    assert "slack-token in the text of version 1, line 1" in printed
    assert not is_leaked(TOKEN, printed + str(findings))

    ana.share_with(luis, "reader")
    seen = luis.http.get("/api/keepwell/secrets", params={"scope": ana.scope_id}).json()["findings"]
    assert [each["entry_id"] for each in seen] == [current, edited]

    for finding in findings:
        assert keepwell(*finding["remedy"].split()[1:]).code == 0
    assert keepwell.json("scan")["findings"] == []
    assert not is_leaked(TOKEN, str(rows_of(ana.server, ana.scope_id)))


def test_scan_reads_labels_and_the_scopes_context(keepwell, ana):
    keepwell("scopes", "--secrets", "warn")
    start, end = keepwell.add("Alerts are loud."), keepwell.add("Alerts are quiet at night.")
    link = {"type": "refines", "target": end, "label": TEXT}
    ana.http.post(f"/api/keepwell/entries/{start}/links", json=link).raise_for_status()
    scopes.configure_scope(ana.scope, name="Work", context=TEXT, instructions="", language="en", context_ranking=True)
    printed = keepwell("scan").out
    assert "slack-token in the label of a link" in printed
    assert "slack-token in the context" in printed


def test_an_import_follows_the_policy(keepwell, ana, checkout):
    checkout.write("notes/alerts.md", TEXT)
    checkout.write("notes/releases.md", "# Releases\n\nThey are weekly. See [the channel](alerts.md).")

    assert "refuses secrets" in keepwell("scopes", "--secrets", "refuse").out
    report = keepwell.json("import", "notes")
    assert (report["added"], report["unchanged"], report["links_added"]) == (1, 0, 0)
    assert [(each["file"], "refuses" in each["message"]) for each in report["problems"]] == [("notes/alerts.md", True)]

    keepwell("scopes", "--secrets", "redact")
    done = keepwell("import", "notes")
    assert "replaced by a marker" in done.err
    assert not is_leaked(TOKEN, done.out + done.err + str(rows_of(ana.server, ana.scope_id)))
    again = keepwell.json("import", "notes")
    assert (again["added"], again["updated"], again["unchanged"], again["problems"]) == (0, 0, 2, [])

    ana.add_scope("Other")
    assert "secret (slack-token)" in keepwell("import", "notes", "--scope", "Other").err


def test_an_archives_earlier_versions_are_redacted(keepwell, ana, tmp_path):
    keepwell("scopes", "--secrets", "warn")
    entry_id = keepwell.add(TEXT)
    keepwell("edit", entry_id, "--text", f"{TEXT} Always.")
    assert keepwell("export", tmp_path / "work.zip").code == 0
    other = ana.add_scope("Other")
    keepwell("scopes", "--secrets", "redact", "--scope", other)
    assert keepwell.json("import", tmp_path / "work.zip", "--scope", other)["added"] == 1
    assert not is_leaked(TOKEN, str(rows_of(ana.server, other)))


def test_scan_reads_the_callers_history_and_the_shared_one_and_its_advice_erases_them(keepwell, ana, luis):
    ana.share_with(luis, "writer")
    his = luis.caller.scope(ana.scope_id).for_writing()
    # An earlier release stored these, with rules that missed the secret.
    for scope, private, kind in ((ana.scope, True, "exchange"), (his, False, "commit"), (his, True, "exchange")):
        with (store := stores.opened(scope, private=private)).transaction() as tx:
            prompt = "Why no alerts?" * (kind == "exchange")
            said = Captured(kind=kind, key=f"{store.id}", at=1e9, prompt=prompt, answer=TEXT)
            stores.insert(store, tx, [said])

    printed = keepwell("scan").out
    assert "slack-token in the answer" in printed and "slack-token in the message" in printed
    assert "0 entries and 2 records of history" in printed
    assert not is_leaked(TOKEN, printed)
    for finding in keepwell.json("scan")["findings"]:
        assert finding["remedy"] == f"keepwell history --erase {finding['record_id']} --scope {ana.scope_id}"
        forgetting.erase(ana.scope, finding["record_id"])
    assert keepwell.json("scan")["findings"] == []
