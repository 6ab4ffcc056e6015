"""Which entry a file belongs to when it is imported again, and when another file has its name."""

import pytest

from keepwell.operations.entries import links
from keepwell.operations.transfer import exporting, snapshots
from tests.formats.support import zipped
from tests.imports.support import counts, entries, graph, record, texts, upload, write
from tests.support.checkout import Checkout

pytestmark = pytest.mark.one_database

FIRST = "0001-record-architecture-decisions.md"
USE_RECORDS = "We will keep a record of each decision, as a short text in the repository."
SHOP = {
    f"adr/{FIRST}": record(1, "Record architecture decisions", USE_RECORDS),
    "adr/0002-postgres.md": record(2, "Use PostgreSQL", "Orders live in PostgreSQL, with one schema for each tenant."),
}
BILLING = {
    f"adr/{FIRST}": record(1, "Record architecture decisions", f"{USE_RECORDS} Finance signs each."),
    "adr/0002-ledger.md": record(2, "Keep a ledger", "Every payment is two rows that sum to zero, and none changes."),
}
NOTES = {
    "notes/Starter.md": "Feed the rye starter twice a day with equal weights of flour and water.",
    "notes/Oven.md": "The deck oven needs ninety minutes to reach its heat on a cold morning.",
    "notes/Van.md": "The van leaves at six and stops at the station before the market.",
}


@pytest.mark.parametrize("at_once", [False, True])
@pytest.mark.parametrize("in_repository", [False, True])
def test_two_folders_with_a_file_of_one_name_stay_apart(keepwell, checkout, ana, tmp_path, in_repository, at_once):
    base = checkout.root if in_repository else tmp_path
    shop, billing = write(base / "shop", SHOP) / "adr", write(base / "billing", BILLING) / "adr"
    for paths in [[shop, billing]] if at_once else [[shop], [billing]]:
        assert counts(keepwell.json("import", *paths)) == {"added": 2 * len(paths)}
    write(base / "billing", {f"adr/{FIRST}": BILLING[f"adr/{FIRST}"] + "And so does legal.\n"})
    assert counts(keepwell.json("import", billing, shop)) == {"updated": 1, "unchanged": 3}
    assert sorted(("Finance" in text, "legal" in text) for text in texts(ana.scope) if USE_RECORDS in text) == [
        (False, False),
        (True, True),
    ]


def test_two_folders_that_hold_only_the_same_first_record_stay_apart(keepwell, ana, tmp_path):
    first = {f"adr/{FIRST}": SHOP[f"adr/{FIRST}"]}
    shop, billing = (write(tmp_path / project, first) / "adr" for project in ("shop", "billing"))
    assert counts(keepwell.json("import", shop)) == counts(keepwell.json("import", billing)) == {"added": 1}
    write(tmp_path / "billing", {f"adr/{FIRST}": BILLING[f"adr/{FIRST}"]})
    assert counts(keepwell.json("import", billing, shop)) == {"updated": 1, "unchanged": 1}
    assert ["Finance" in text for text in texts(ana.scope)] == [False, True]


def test_two_uploaded_folders_of_one_name_stay_apart_and_the_doubt_is_told(ana):
    upload(ana.scope, SHOP)
    report = upload(ana.scope, BILLING)
    assert counts(report) == {"added": 2}
    assert f"Entry {entries(ana.scope)[0].id} came from a file of the same name" in report.problems[0].message
    assert counts(upload(ana.scope, SHOP)) == counts(upload(ana.scope, BILLING)) == {"unchanged": 2}
    changed = BILLING | {"adr/0002-ledger.md": BILLING["adr/0002-ledger.md"] + "Ever."}
    assert counts(upload(ana.scope, changed, source="ADR 2")) == {"updated": 1, "unchanged": 1}


@pytest.mark.parametrize("form", ["alone", "zip"])
def test_a_lone_file_with_a_common_name_does_not_overwrite(ana, form):
    for project, rule in (("shop", "Use tabs."), ("billing", "Use spaces.")):
        file = {"CLAUDE.md": f"# Rules\n\n{rule}"}
        assert counts(upload(ana.scope, file if form == "alone" else {f"{project}.zip": zipped(file)})) == {"added": 1}


def repository(folder, origin, files):
    made = Checkout(folder)
    made.git("remote", "add", "origin", origin)
    made.commit(f"Begin {origin}", files)
    return made


def test_two_repositories_of_one_name_stay_apart(keepwell, ana, tmp_path, monkeypatch):
    rules = {"CLAUDE.md": "# Rules\n\nRun the tests before each commit.\n"}
    billing, search = (
        repository(tmp_path / team / "api", f"git@git.example.com:{team}/api.git", rules | {"a.py": f"{team} = 1\n"})
        for team in ("billing", "search")
    )
    for each in (billing, search):
        monkeypatch.chdir(each.root)
        assert counts(keepwell.json("import", "CLAUDE.md")) == {"added": 1}
        keepwell.add(f"About {each.root}", "--file", "a.py:1")
    assert keepwell("check").code == 0
    search.write("CLAUDE.md", "# Rules\n\nSomething else entirely.\n")
    assert counts(keepwell.json("import", "CLAUDE.md")) == {"updated": 1}
    assert ["Something else" in text for text in texts(ana.scope) if "Rules" in text] == [False, True]


def test_a_repository_that_has_moved_is_the_same_once_named_and_a_copy_of_its_template_is_not(keepwell, ana, tmp_path):
    rules = "# Rules\n\nRun the tests before each commit, and keep each change small.\n"
    template = repository(tmp_path / "template", "git@git.example.com:tools/template.git", {"CLAUDE.md": rules})
    shop, billing = (
        template.clone(name, origin=f"git@git.example.com:teams/{name}.git") for name in ("shop", "billing")
    )
    for each in (shop, billing):
        each.commit("Own rules", {"CLAUDE.md": f"{rules}Ask {each.root.name}.\n"})
        assert counts(keepwell.json("import", each.root)) == {"added": 1}
    moved = shop.clone("store", origin="https://code.example.org/retail/store")
    moved.commit("More", {"CLAUDE.md": f"{rules}Ask shop. Be kind.\n"})
    plan = keepwell.json("import", moved.root, "--dry-run")
    assert (counts(plan)["added"], "came from a file of the same name" in plan["problems"][0]["message"]) == (1, True)
    assert counts(keepwell.json("import", moved.root, "--source", "shop")) == {"updated": 1}
    assert counts(keepwell.json("import", moved.root)) == {"unchanged": 1}
    assert [text.rpartition("\n")[2] for text in texts(ana.scope)] == ["Ask shop. Be kind.", "Ask billing."]


def test_files_of_an_uploaded_folder_are_known_when_picked_alone(ana, http):
    http.post("import", files=[("files", file) for file in NOTES.items()])
    before = entries(ana.scope)
    alone = {path.partition("/")[2]: text for path, text in NOTES.items()}
    assert counts(upload(ana.scope, alone)) == {"unchanged": 3}
    assert entries(ana.scope) == before
    edited = {"Oven.md": alone["Oven.md"].replace("ninety", "seventy"), "Till.md": "Count the till at noon."}
    assert counts(upload(ana.scope, edited, source="notes")) == {"updated": 1, "added": 1}
    assert [entry.content.refs[0].value for entry in entries(ana.scope)] == [*sorted(NOTES), "Till.md"]
    assert counts(upload(ana.scope, NOTES | {f"notes/{name}": text for name, text in edited.items()})) == {
        "unchanged": 4
    }


def test_a_file_that_was_moved_and_edited_is_new_and_its_twin_is_named(keepwell, ana, tmp_path):
    notes = write(tmp_path, {"notes/Oven.md": "Bake at ninety."}) / "notes"
    keepwell("import", notes)
    (old,) = entries(ana.scope)
    (notes / "Oven.md").unlink()
    write(tmp_path, {"notes/kitchen/Oven.md": "Bake at seventy."})

    report = keepwell.json("import", notes)

    assert counts(report)["added"] == 1
    assert f"Entry {old.id} came from a file of the same name, in another" in report["problems"][0]["message"]


def test_a_folder_is_known_by_any_way_in(keepwell, ana, tmp_path):
    keepwell("import", write(tmp_path / "one", NOTES) / "notes")
    copy = {path.replace("notes", "notes copy"): text for path, text in NOTES.items()}
    for files in (NOTES, {"notes.zip": zipped(NOTES)}, copy):
        assert counts(upload(ana.scope, files)) == {"unchanged": 3}
    assert counts(keepwell.json("import", tmp_path / "one")) == {"unchanged": 3}
    (tmp_path / "one").rename(tmp_path / "two")
    write(tmp_path / "two", {"notes/Van.md": NOTES["notes/Van.md"] + " It is red."})
    assert keepwell.json("import", tmp_path / "two/notes", "--dry-run")["added"] == 3
    (tmp_path / "two/notes").rename(tmp_path / "two/bakery")
    assert "added" not in counts(keepwell.json("import", tmp_path / "two/bakery", "--source", "Notes"))
    assert counts(keepwell.json("import", tmp_path / "two/bakery")) == {"unchanged": 3}
    assert texts(ana.scope)[2].endswith("It is red.")


@pytest.mark.parametrize("way", ["repository", "folder", "upload"])
def test_a_renamed_file_is_the_same_entry_unless_it_was_edited_too_or_is_a_copy(keepwell, checkout, ana, tmp_path, way):
    base = checkout.root if way == "repository" else tmp_path

    def bring(files):
        if way == "upload":
            return counts(upload(ana.scope, files, source="notes"))
        for old in base.glob("notes/*"):
            old.unlink()
        return counts(keepwell.json("import", write(base, files) / "notes"))

    bring(files := dict(NOTES))
    oven = entries(ana.scope)[0]
    files["notes/Deck oven.md"] = files.pop("notes/Oven.md")
    assert bring(files) == {"updated": 1, "unchanged": 2}
    assert (entries(ana.scope)[0].id, entries(ana.scope)[0].content.title) == (oven.id, "Deck oven")
    files["notes/Second van.md"] = files["notes/Van.md"]
    files["notes/Sourdough.md"] = files.pop("notes/Starter.md") + " Keep it warm."
    assert bring(files) == {"added": 2, "unchanged": 2}


def test_a_copy_that_is_imported_alone_does_not_take_the_entry_of_its_original(keepwell, checkout):
    checkout.write("notes/Van.md", NOTES["notes/Van.md"])
    checkout.write("fleet/Van.md", NOTES["notes/Van.md"])
    assert [counts(keepwell.json("import", folder)) for folder in ("notes", "fleet")] == [{"added": 1}] * 2


def test_a_record_made_from_the_template_of_a_deleted_one_is_new(keepwell, checkout):
    checkout.write("adr/0002-postgres.md", record(2, "Use PostgreSQL", "We will use PostgreSQL."))
    keepwell("import", "adr")
    (checkout.root / "adr/0002-postgres.md").unlink()
    checkout.write("adr/0003-kafka.md", record(3, "Use Kafka", "We will use Kafka."))
    assert counts(keepwell.json("import", "adr")) == {"added": 1}


def test_git_knows_a_rename_that_the_text_no_longer_shows(keepwell, checkout, ana):
    checkout.commit("Notes", NOTES)
    keepwell("import", "notes")
    checkout.move("notes/Van.md", "fleet/Delivery.md")
    checkout.commit("Move")
    checkout.commit("Rewrite", {"fleet/Delivery.md": "Bicycles carry everything now."})
    assert counts(keepwell.json("import", "fleet/Delivery.md")) == {"updated": 1}
    assert texts(ana.scope)[2] == "# Delivery\n\nBicycles carry everything now."


@pytest.mark.parametrize("replace_all", [False, True])
def test_a_changed_file_comes_in_again_after_a_snapshot_is_restored(ana, replace_all):
    upload(ana.scope, NOTES)
    taken, changed = snapshots.take_snapshot(ana.scope).snapshot, NOTES | {"notes/Van.md": "The van leaves at five."}
    upload(ana.scope, changed, source="notes")
    snapshots.restore_snapshot(ana.scope, taken.uid, replace_all=replace_all)
    assert counts(upload(ana.scope, NOTES)) == {"unchanged": 3}
    assert counts(upload(ana.scope, changed, source="notes")) == {"updated": 1, "unchanged": 2}


def test_an_archive_carries_the_identity_of_its_files(ana):
    upload(ana.scope, NOTES)
    copy = ana.caller.scope(ana.add_scope("Copy")).as_owner()
    upload(copy, {"scope.zip": b"".join(exporting.as_archive(ana.scope))})
    assert counts(upload(copy, NOTES)) == {"unchanged": 3}


def relations(scope):
    found = entries(scope)
    titles = {entry.id: entry.content.title for entry in found}
    linked = links.links_of(scope, titles).values()
    return {(titles[link.from_id], link.type, titles[link.to_id]) for each in linked for link in each}


def test_links_reach_notes_of_earlier_and_of_later_imports(ana):
    upload(ana.scope, NOTES | {"notes/Plan.md": "---\naliases: [Roadmap]\n---\nBuy a [[Mixer]]."})
    assert counts(upload(ana.scope, {"Mixer.md": "It stands by the [[oven]]. See [[Roadmap]]."}))["links_added"] == 2
    assert {frozenset(link[::2]) for link in relations(ana.scope)} == {
        frozenset({"Mixer", "Oven"}),
        frozenset({"Mixer", "Plan"}),
    }


@pytest.mark.parametrize("status", ["Supersedes [2](0002-postgres.md)", "Supersedes ADR-2"])
def test_a_new_record_alone_replaces_every_part_of_an_earlier_one_in_its_own_folder(keepwell, ana, tmp_path, status):
    long = {"adr/0002-postgres.md": SHOP["adr/0002-postgres.md"] + "\n\nRows and more rows. " * 400}
    shop = write(tmp_path / "shop", SHOP | long)
    keepwell("import", shop / "adr", write(tmp_path / "billing", BILLING) / "adr")
    write(
        shop, {"adr/0003-files.md": record(3, "Use files", "Orders are files.", f"Accepted\n\n{status}", "2025-06-01")}
    )
    assert keepwell.json("import", shop / "adr/0003-files.md")["problems"] == []
    gone = {(entry.content.title, str(entry.obsolete_since)) for entry in entries(ana.scope) if entry.obsolete}
    current = {entry.content.title for entry in entries(ana.scope) if not entry.obsolete}
    assert (gone, "Use PostgreSQL" in current) == ({("Use PostgreSQL", "2025-06-01")}, False)
    assert counts(keepwell.json("import", shop / "adr")).keys() == {"unchanged"}

    write(shop, {"adr/0003-files.md": record(3, "Use files", "Orders are files.", day="2025-06-01")})
    keepwell("import", shop / "adr")
    assert not any(entry.obsolete for entry in entries(ana.scope))


def test_a_replacement_that_leads_nowhere_is_reported_once(keepwell, checkout):
    checkout.write("adr/0001-gas.md", record(1, "Gas", "Gas.", "Superseded by ADR-9"))
    (problem,) = keepwell.json("import", "adr")["problems"]
    assert (problem["place"], "ADR 9" in problem["message"]) == ("line 7", True)


def test_entities_of_one_name_in_two_graphs_stay_apart(keepwell, ana, tmp_path):
    shop = write(tmp_path / "shop", {"memory.json": graph(Ana=["Runs the shop"], Till=["Is old"])}) / "memory.json"
    home = write(tmp_path / "family", {"memory.json": graph(Ana=["Has two cats"])}) / "memory.json"
    assert [counts(keepwell.json("import", file)) for file in (shop, home)] == [{"added": 2}, {"added": 1}]
    shop.write_text(graph(Ana=["Has retired"], Till=["Is old"]))
    assert counts(keepwell.json("import", shop)) == {"updated": 1, "unchanged": 1}


def test_an_edit_made_here_stays_until_its_part_of_the_file_changes_or_it_is_refreshed(keepwell, checkout, ana):
    sections = [f"## Part {n}\n\n" + f"Sentence {n} of the plan. " * 150 for n in range(2)]
    checkout.write("plan.md", "\n\n".join(sections))
    keepwell("import", "plan.md")
    ana.call("update_entry", entry_id=entries(ana.scope)[0].id, entry_text="Corrected here.")
    checkout.write("plan.md", "\n\n".join(sections) + "The end.")
    assert counts(keepwell.json("import", "plan.md")) == {"updated": 1, "unchanged": 1}
    assert texts(ana.scope)[0] == "Corrected here."
    assert counts(keepwell.json("import", "plan.md", "--refresh")) == {"updated": 1, "unchanged": 1}
    assert "Sentence 0" in texts(ana.scope)[0]


def test_the_report_says_when_a_changed_file_replaces_an_edit(keepwell, checkout, ana):
    def bring(text):
        checkout.write("plan.md", text)
        return [problem["message"] for problem in keepwell.json("import", "plan.md")["problems"]]

    assert bring("Bake at six.") == bring("Bake at five.") == []
    ana.call("update_entry", entry_id=(id := entries(ana.scope)[0].id), entry_text="Corrected here.")
    (message,) = bring("Bake at four.")
    assert f"replaces an edit of entry {id}. The edit stays as version 3: " in message
    assert message.endswith(f"/scopes/{ana.scope_id}/entries/{id}")


def test_a_file_that_takes_the_old_name_of_a_renamed_one_is_never_overwritten_by_it(keepwell, checkout, ana):
    checkout.commit("Notes", NOTES)
    checkout.move("notes/Van.md", "notes/Old van.md")
    checkout.commit("Move")
    checkout.commit("New van", {"notes/Van.md": "The new van is electric."})
    assert [counts(keepwell.json("import", f"notes/{name}.md")) for name in ("Van", "Old van")] == [{"added": 1}] * 2


def test_the_plan_shows_dates_parts_and_replacements(keepwell, checkout):
    checkout.write("adr/0001-gas.md", record(1, "Gas", "Gas." + "\n\nRows and more rows. " * 400))
    checkout.write("adr/0002-wood.md", record(2, "Wood", "Wood.", "Supersedes ADR-1", "2025-06-01"))
    plan = keepwell("import", "adr", "--dry-run").out
    assert "adr/0001-gas.md · 2025-01-10 · part 2 · obsolete" in plan
    assert "adr/0002-wood.md · 2025-06-01 · replaces adr/0001-gas.md" in plan
