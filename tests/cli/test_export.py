import io
import json
import random
import zipfile
from collections import UserDict
from contextlib import closing
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

from keepwell import spools
from keepwell.domain.code.refs import Ref
from keepwell.domain.transfer.records import SourceFile
from keepwell.formats import sources
from keepwell.formats.exports import archive as archive_format
from keepwell.formats.exports import streams
from keepwell.formats.exports.archive import read_archive
from keepwell.formats.reading import read_files
from keepwell.operations.curation import review
from keepwell.operations.entries import attachments, code_anchors, trash
from keepwell.operations.history import privacy
from keepwell.operations.identity import accounts, scopes
from keepwell.operations.transfer import exporting
from keepwell.operations.transfer.engine import curation, merge
from keepwell.operations.transfer.imports import Import, archive_rules
from keepwell.settings import Plan
from tests.imports.support import counts
from tests.memoryvault.support import Vault
from tests.support.clients import ids
from tests.support.people import Person
from tests.support.transcripts import captured


@pytest.fixture
def full(ana, luis):
    """Ana's scope, with something of everything."""
    ana.share_with(luis, "writer")
    scopes.configure_scope(
        ana.scope, name="Work", context="A bakery", instructions="Be brief", language="es", context_ranking=False
    )
    ana.old = ana.save(
        "# Queue\n\nRabbitMQ", event_date="2025-01-01", refs=[{"type": "file", "value": "a.py:1-2", "at": "abcdef0"}]
    )
    ana.new = luis.save("# Queue: again\n\nKafka", ana.scope_id, tags=["infra", "two words"])
    ana.call(
        "update_entry",
        entry_id=ana.new,
        entry_text="# Queue: again\n\nNATS",
        add_relations=[{"type": "replaces", "target": ana.old}],
    )
    ana.marked = ana.save("Marked by hand", replaced_by=ana.new)
    ana.gone = ana.save("Deleted", relations=[{"type": "refines", "target": ana.new}])
    attachments.attach(ana.scope, ana.new, "Plan ñ.pdf", b"%PDF\x00\xff")
    code_anchors.mark_stale(ana.scope, ana.new, "a.py has changed", [])
    vault = ana.mcp_with(ana.add_key(write=True, default_scope_id=ana.scope_id))
    vault.memory_save(type="fact", key="oven", content="Gas", importance=0.9, source="Baker", tags="a,b")
    vault.memory_source_trust_set(source="Baker", trust=0.8)
    ana.call("delete_entry", entry_id=ana.gone)
    vault.brain_snapshot_create(label="Before")
    return ana


def zipped(members):
    return b"".join(streams.zipped(members))


def contents(scope):
    """All but the time of the export, the scope's name, and the changelog, to which an import adds."""
    archive, files = read_archive(SourceFile("a.zip", b"".join(exporting.as_archive(scope))))
    rest = archive.curation["data"] | {"memory_changelog": None}
    return archive.entries, archive.links, archive.context, archive.language, archive.context_ranking, rest, files


def test_an_archive_imports_with_nothing_lost_and_only_once(keepwell, full, luis, tmp_path):
    original, copy = full.scope, full.add_scope("Copy")
    full.scope_id = copy
    full.share_with(luis, "reader")
    assert keepwell("export", tmp_path / "work.zip", "--scope", "Work").code == 0
    assert keepwell.json("import", tmp_path / "work.zip", "--scope", copy, "--dry-run")["added"] == 5
    assert full.search()["entries"] == []

    for expected in ({"added": 5, "links_added": 2}, {"added": 0, "unchanged": 5, "links_added": 0}):
        assert keepwell.json("import", tmp_path / "work.zip", "--scope", copy).items() >= expected.items()
        assert contents(full.scope) == contents(original)
    (found,) = full.search("NATS", filter="nats")["entries"]
    assert (found["author"], found["stale"], full.search("NATS").get("notice")) == ("Luis", "a.py has changed", None)
    assert [entry["replaced_by"] for entry in full.search(include_obsolete=True)["entries"] if entry["obsolete"]] == [
        found["id"]
    ] * 2
    (deleted,) = trash.list_trash(full.scope, 10)
    trash.restore_entry(full.scope, deleted.id)
    assert full.get(deleted.id)["relations"] == {"refines": [found["id"]]}


def test_an_archive_imports_the_same_whatever_the_size_of_its_batches(full, luis, monkeypatch):
    for module, name in (
        *((merge, name) for name in ("_READ_AT_ONCE", "_ENTRIES_AT_ONCE", "_LINKS_AT_ONCE")),
        (spools, "_BATCH"),
        (curation, "_LINES_AT_ONCE"),
    ):
        monkeypatch.setattr(module, name, 1)
    original, full.scope_id = full.scope, full.add_scope("Copy")
    full.share_with(luis, "reader")
    data = b"".join(exporting.as_archive(original))
    assert counts(imported(full.scope, data)) == {"added": 5, "links_added": 2, "attachments_added": 1}
    assert contents(full.scope) == contents(original)
    assert counts(imported(full.scope, data)) == {"unchanged": 5}


def test_a_file_can_be_the_body_of_a_put(full, luis):
    def put(data, **more):
        answer = luis.http.put("/api/keepwell/import/file", params={"name": "a.zip", **more}, content=data)
        return json.loads(answer.text.splitlines()[-1])

    data = b"".join(exporting.as_archive(full.scope))
    assert put(data, scope=full.scope_id)["report"]["problems"][0]["message"].startswith("Only the owner")
    assert "damaged" in put(data[:-50])["report"]["problems"][0]["message"]
    assert len(put(data, dry_run=True)["report"]["changes"]) == 5
    assert put(data, list_changes=False)["report"].items() >= {"added": 5, "changes": []}.items()


@pytest.fixture
def large(keepwell, full, luis, tmp_path, monkeypatch):
    """An archive of "Work" that is over the limit of a file. Ana's scope is now the empty "Copy"."""
    for entry in (full.old, full.new, full.marked):
        attachments.attach(full.scope, entry, "scan.png", random.Random(entry).randbytes(40_000))
    for module in (archive_format, sources):
        monkeypatch.setattr(module, "MAX_FILE_BYTES", 100_000)
    full.original, full.scope_id = full.scope, full.add_scope("Copy")
    full.share_with(luis, "reader")
    file = tmp_path / "work.zip"
    assert keepwell("export", file, "--scope", "Work").err == ""
    return file


def test_an_archive_over_the_limit_of_a_file_goes_in_parts(keepwell, full, large):
    assert "Use `keepwell import`" in str(imported(full.scope, large.read_bytes()).problems[0])
    for options, expected in ((["--dry-run"], [5, 0, 4]), ([], [5, 0, 4]), ([], [0, 5, 0])):
        report = keepwell.json("import", large, "--scope", "Copy", *options)
        assert [report[name] for name in ("added", "unchanged", "attachments_added", "problems")] == [*expected, []]
    assert contents(full.scope) == contents(full.original)


def test_an_import_that_stops_between_parts_fails_and_the_next_adds_the_rest(keepwell, full, large, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(full.server.runtime.settings.plans, "small", Plan(storage_bytes=170_000))
        accounts.set_plan(full.server.runtime, full.caller.user, "small")
        stopped = keepwell("import", large, "--scope", "Copy")
        accounts.set_plan(full.server.runtime, full.caller.user, "unlimited")
    assert (stopped.code, "limit on attachments" in stopped.err) == (1, True)
    assert "Only partly imported into Copy: 5 added, 2 links added, 1 attachment added." in stopped.out
    assert "Imported into Copy: 5 unchanged, 3 attachments added." in keepwell("import", large, "--scope", "Copy").out
    assert contents(full.scope) == contents(full.original)


def test_a_large_archive_is_checked_whole_before_any_part_is_sent(keepwell, full, large):
    data, opened = large.read_bytes(), zipfile.ZipFile(io.BytesIO(large.read_bytes()))
    files = {name: opened.read(name) for name in opened.namelist()}
    renamed = b'"name":"x.exe"'.join(files["keepwell.json"].rsplit(b'"name":"scan.png"', 1))
    for damaged, cause in (
        (zipped((files | {"keepwell.json": renamed}).items()), "entries[2]"),
        (data[:-500], "damaged"),
    ):
        large.write_bytes(damaged)
        refused = keepwell("import", large, "--scope", "Copy")
        assert (refused.code, cause in refused.err, refused.out) == (1, True, "The import was not completed.\n")
    assert full.search(include_obsolete=True)["entries"] == []


@pytest.mark.parametrize("limit", ["MAX_FILE_BYTES", "MAX_UNPACKED_BYTES"])
def test_an_export_warns_when_its_text_is_too_much_to_import(keepwell, full, tmp_path, monkeypatch, limit):
    monkeypatch.setattr(archive_format, limit, 500)
    done = keepwell("export", tmp_path / "work.zip")
    assert (done.code, "will not import again" in done.err) == (0, True)


def imported(scope, data):
    job = Import(scope, read_files([SourceFile("archive.zip", data)]))
    list(job.run())
    return job.report


def test_authors_with_no_place_in_the_scope_keep_their_names(full, person):
    eva = person("Eva")
    imported(eva.scope, b"".join(exporting.as_archive(full.scope)))
    assert {entry["author"] for entry in eva.search(include_obsolete=True)["entries"]} == {"Ana", "Luis"}
    assert {entry.author.name for entry in contents(eva.scope)[0]} == {"Ana", "Luis"}


def test_of_two_edits_the_later_wins(ana):
    first, second = ana.save("One"), ana.save("Two")
    copy = ana.caller.scope(ana.add_scope("Copy")).as_owner()
    imported(copy, b"".join(exporting.as_archive(ana.scope)))
    ana.call("update_entry", entry_id=first, entry_text="One, edited there")
    ana.call("update_entry", entry_id=second, entry_text="Two, edited there")
    data = b"".join(exporting.as_archive(ana.scope))
    ana.call(
        "update_entry", scope_id=copy.id, entry_id=ids(ana.search(scope_id=copy.id))[0], entry_text="Two, edited here"
    )

    assert imported(copy, data).count("update") == 1
    assert [entry["entry_text"] for entry in ana.search(scope_id=copy.id)["entries"]] == [
        "Two, edited here",
        "One, edited there",
    ]


def test_only_the_owner_exports_the_trash_or_imports_an_archive(full, luis):
    shared = luis.caller.scope(full.scope_id)
    data = b"".join(exporting.as_archive(shared))
    assert b"Deleted" not in zipfile.ZipFile(io.BytesIO(data)).read("keepwell.json").replace(b"Deleted memory", b"")
    assert "Only the owner" in str(imported(shared.for_writing(), data).problems[0])


@pytest.mark.parametrize(
    ("place", "value", "cause"),
    [
        (["version"], 2, "from a newer Keepwell"),
        (["scope", "entries", 1, "versions", 0, "text"], "a\0b", "entries[1].text: holds a NUL"),
        (["scope", "entries", 4, "importance"], 7, "entries[4].importance"),
        (["scope", "entries", 0, "versions", 0, "event_date"], "soon", "entries.0.versions.0.event_date"),
        (["scope", "entries", 1, "attachments", 0, "path"], "../x", "lacks the attachment"),
        (["scope", "links", 0, "type"], "loves", "links[0].type"),
        (["scope", "language"], "xx", "language"),
    ],
)
def test_a_damaged_archive_is_refused_by_its_place_and_changes_nothing(full, luis, place, value, cause):
    opened = zipfile.ZipFile(io.BytesIO(b"".join(exporting.as_archive(full.scope))))
    manifest = holder = json.loads(opened.read("keepwell.json"))
    for step in place[:-1]:
        holder = holder[step]
    holder[place[-1]] = value
    files = {name: opened.read(name) for name in opened.namelist()} | {"keepwell.json": json.dumps(manifest).encode()}
    (problem,) = imported(luis.scope, zipped(files.items())).problems
    assert cause in problem.message
    assert luis.search(include_obsolete=True)["entries"] == []


def test_a_damaged_attachment_is_refused_and_changes_nothing(full, luis):
    opened, plain = zipfile.ZipFile(io.BytesIO(b"".join(exporting.as_archive(full.scope)))), io.BytesIO()
    with zipfile.ZipFile(plain, "w") as uncompressed:
        for name in opened.namelist():
            uncompressed.writestr(name, opened.read(name))
    (problem,) = imported(luis.scope, plain.getvalue().replace(b"%PDF", b"%PDG")).problems
    assert problem.message == "It cannot be unpacked: the zip is damaged or has a password."
    assert luis.search(include_obsolete=True)["entries"] == []


def test_the_check_unpacks_an_attachment_once_however_many_entries_name_it(full):
    class Counted(UserDict):
        def __getitem__(self, path):
            unpacked.append(path)
            return super().__getitem__(path)

    manifest, files = read_archive(SourceFile("all.zip", b"".join(exporting.as_archive(full.scope))), 10**8)
    attached, unpacked = next(entry.attachments for entry in manifest.entries if entry.attachments), []
    entries = [replace(entry, attachments=attached) for entry in manifest.entries]
    archive_rules.check(replace(manifest, entries=entries), Counted(files))
    assert len(entries) > 1
    assert sorted(unpacked) == sorted(files)


def test_markdown_is_a_folder_that_reads_back(keepwell, full, tmp_path):
    keepwell("export", folder := tmp_path / "notes")
    files = sorted(str(file.relative_to(folder)) for file in folder.rglob("*.*"))
    assert files == [
        "attachments/queue-again-2/1-plan-n.pdf",
        "marked-by-hand-3.md",
        "oven-4.md",
        "queue-1.md",
        "queue-again-2.md",
    ]
    assert "already exists" in keepwell("export", folder).err

    keepwell("import", folder, "--scope", copy := full.add_scope("Copy"))
    entries = {entry["title"]: entry for entry in full.search(scope_id=copy, include_obsolete=True)["entries"]}
    old, new = entries["Queue"], entries["Queue: again"]
    assert (old["event_date"], old["replaced_by"], new["tags"]) == ("2025-01-01", new["id"], ["infra", "two words"])
    assert sum(entry["obsolete"] for entry in entries.values()) == 2

    back = keepwell.json("import", folder)
    assert (back["added"], sum("Edit the entry" in each["reason"] for each in back["skipped"])) == (0, 4)
    full.call("update_entry", entry_id=ids(full.search(filter=["Queue"]))[0], entry_text="# Broker\n\nRenamed.")
    keepwell("export", later := tmp_path / "later")
    assert keepwell.json("import", later, "--scope", copy)["added"] == 0


def as_read(scope):
    """All that the Markdown export keeps of each entry, with other entries named by their texts."""
    archive, files = read_archive(SourceFile("a.zip", b"".join(exporting.as_archive(scope))))
    live = [entry for entry in archive.entries if entry.trashed_at is None]
    texts = {entry.uid: entry.now.text for entry in live}
    kept = [
        (
            replace(e.now.content(), tags_as_written=None),
            texts.get(e.now.marked_replaced_by),
            (e.author, e.confidence, e.importance, e.created_at, e.archived_at),
            [(file.name, files[file.path]) for file in e.attachments],
        )
        for e in live
    ]
    return kept, {
        (texts[k.start], k.type, texts[k.end], k.label) for k in archive.links if {k.start, k.end} <= texts.keys()
    }


def test_markdown_imports_as_the_same_entries(keepwell, full, luis, tmp_path):
    vault = Vault(full)
    sign = vault.save("  The sign is #ff0000. %%Keep%% [[this]].\r\n", title="Sign", tags="x")
    long = vault.save("# Plan\n\n" + "Flour and water. " * 600, "journal", title="Plan")
    vault.memory_link(from_id=sign, to_id=long, relation_type="contradicts", label="in (part)")
    vault.link(long, "supports", sign)
    vault.memory_forget(id=sign)
    refs = [{"type": "file", "value": "b.py:3", "at": "abcdef0", "repo": "shop", "title": "Cut at noon"}]
    attached = full.save("Has files", refs=refs)
    for name, content in (("Notes.md", b"# No entry"), ("all.zip", zipped([("a.md", b"Nor this")])), ("none.txt", b"")):
        attachments.attach(full.scope, attached, name, content)
    original, data = full.scope, b"".join(exporting.as_markdown(full.scope))
    keepwell("export", folder := tmp_path / "notes")
    for way in ("command", "upload"):
        full.scope_id = full.add_scope(way)
        full.share_with(luis, "reader")
        for _ in range(2):
            if way == "command":
                assert keepwell.json("import", folder, "--scope", way)["problems"] == []
            else:
                assert imported(full.scope, data).problems == []
            assert as_read(full.scope) == as_read(original)


def test_memoryvaults_export_is_imported_by_the_same_command(keepwell, ana, luis, tmp_path):
    vault = luis.mcp_with(luis.key)
    vault.memory_save(type="note", content="Orders move to PostgreSQL")
    file = tmp_path / "brain.JSON"
    file.write_bytes(b"\xef\xbb\xbf" + luis.http.get("/api/export").content)
    assert keepwell.json("import", file)["added"] == 1
    assert len(ids(ana.search("which database"))) == 1
    assert keepwell.json("import", file)["unchanged"] == 1


texts = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), min_size=1, max_size=30).filter(
    str.strip
)
steps = st.tuples(
    st.sampled_from(["save", "save", "edit", "link", "mark", "attach", "delete"]), texts, st.integers(0, 9)
)


def test_export_then_import_is_the_identity(server):
    @seed(3)
    @settings(max_examples=12, deadline=None, database=None, suppress_health_check=list(HealthCheck))
    @given(st.lists(steps, min_size=6, max_size=14))
    def check(actions):
        ana.scope_id = ana.add_scope("Original")
        live = [ana.save("First")]
        for action, text, n in actions:
            one, other = live[n % len(live)], live[-1]
            if action == "save":
                live = list(dict.fromkeys([*live, ana.save(text, tags=[text])]))
            elif action == "edit":
                ana.call("update_entry", entry_id=one, entry_text=text)
            elif action == "link":
                ana.call(
                    "link_entries",
                    entry_id=other,
                    add_relations=[{"type": ["replaces", "refines"][n % 2], "target": one}],
                )
            elif action == "mark":
                ana.call("update_entry", entry_id=one, obsolete=True, replaced_by=other if one != other else None)
            elif action == "attach" and not attachments.attachments_of(ana.scope, one):
                attachments.attach(ana.scope, one, "note.txt", text.encode())
            elif action == "delete" and len(live) > 1:
                live.remove(ana.call("delete_entry", entry_id=one)["entry_id"])
        copy = ana.caller.scope(ana.add_scope("Copy")).as_owner()
        assert imported(copy, b"".join(exporting.as_archive(ana.scope))).problems == []
        assert contents(copy) == contents(ana.scope)
        states = [
            [(e["entry_text"], e["obsolete"]) for e in ana.search(scope_id=id, include_obsolete=True)["entries"]]
            for id in (ana.scope_id, copy.id)
        ]
        assert states[0] == states[1]

    with closing(Person(server)) as ana:
        check()


def test_the_markdown_export_keeps_stale_marks_and_dismissed_findings(ana):
    vault = Vault(ana)
    one, other = (vault.save(value, "fact", key="port") for value in ("80", "443"))
    ana.mcp_with(ana.add_key(write=True, default_scope_id=ana.scope_id)).memory_conflict_resolve(
        a_id=one, b_id=other, status="dismissed", note="Both are open"
    )
    anchored = ana.save("Retry thrice", refs=[{"type": "file", "value": "a.py:1-2", "at": "abcdef0"}])
    code_anchors.mark_stale(ana.scope, anchored, "a.py has changed", [Ref.parse("file", "a.py:3-4", at="1234567")])
    exported, ana.scope_id = b"".join(exporting.as_markdown(ana.scope)), ana.add_scope("Copy")
    assert imported(ana.scope, exported).problems == []

    (stale,) = code_anchors.stale_entries(ana.scope, 5)
    assert (stale.stale, code_anchors.refs_as_checked(ana.scope.db, stale)[0].value) == ("a.py has changed", "a.py:3-4")
    findings = review.findings(ana.scope, 10)
    assert (findings.conflicts, len(findings.kept_apart)) == ([], 1)


def test_an_empty_scope_takes_an_archives_choices_unless_it_has_its_own(ana):
    text = "DB_PASSWORD=" + "Marmalade2031!"
    scopes.set_secrets_policy(ana.scope, "warn")
    privacy.keep_for(ana.scope, 30)
    ana.save(text)
    exported, ana.scope_id = b"".join(exporting.as_archive(ana.scope)), ana.add_scope("Copy")
    assert "takes the archive's policy" in " ".join(map(str, imported(ana.scope, exported).problems))
    assert (ana.scope.info.secrets, ana.scope.info.history_days) == ("warn", 30)
    assert ana.search()["entries"][0]["entry_text"] == text

    ana.scope_id = ana.add_scope("Strict")
    scopes.set_secrets_policy(ana.scope, "redact")
    captured(ana.scope, "Words from long ago", at=1e9)
    imported(ana.scope, exported)
    assert (ana.scope.info.secrets, ana.scope.info.history_days) == ("redact", None)
    assert ana.search()["entries"][0]["entry_text"] == "DB_PASSWORD=[redacted:secret]"
