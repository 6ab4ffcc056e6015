import json
import time

import pytest

from keepwell.domain.code.refs import Ref
from keepwell.operations.entries import code_anchors, editing
from keepwell.operations.transfer import brains, snapshots
from tests.support.checkout import Checkout, function
from tests.support.clients import ids

pytestmark = pytest.mark.one_database


@pytest.fixture
def shop(checkout):
    """`pay` is on lines 1-4, and `ship` on 5-8."""
    checkout.first = checkout.commit("Take payments (#12)", {"src/shop.py": function("pay")})
    checkout.second = checkout.commit("SHOP-7 Ship orders", {"src/shop.py": function("pay") + function("ship")})
    return checkout


def stale_ids(keepwell, *arguments, code=1):
    return [entry["id"] for entry in keepwell.json("check", *arguments, code=code)["stale"]]


def test_why_finds_entries_by_file_commit_pull_request_and_issue_through_a_rename(keepwell, shop, ana):
    by_lines = keepwell.add("Lines", "--file", "src/shop.py:1-4")
    by_folder = keepwell.add("Folder", "--file", "src")
    by_commit = ana.save("Commit", refs=[{"type": "commit", "value": shop.first[:8], "repo": "acme/Bakery"}])
    by_pull_request, by_issue = keepwell.add("Pull", "--pr", "#12"), keepwell.add("Issue", "--issue", "shop-7")
    ana.save("Elsewhere", refs=[{"type": "pull_request", "value": "12", "repo": "acme/other"}])
    ana.save("Another commit", refs=[{"type": "commit", "value": shop.first[:7] + "0" * 20}])
    shop.move("src/shop.py", "src/store.py")
    shop.commit("Rename")
    shop.commit("Add a header", {"src/store.py": "import os\n\n" + function("pay") + function("ship")})

    assert set(ids(keepwell.json("why", "src/store.py:4"))) == {by_lines, by_folder, by_commit, by_pull_request}
    assert set(ids(keepwell.json("why", "src/store.py:8"))) == {by_folder, by_issue}
    assert len(ids(keepwell.json("why", "src/store.py"))) == 5

    for old, new in (("src", "lib"), ("lib", "año nuevo")):
        shop.move(old, new)
        shop.commit("Move the folder")
    assert len(ids(keepwell.json("why", "año nuevo"))) == 5


def test_why_follows_links_and_puts_what_is_current_first(keepwell, shop, monkeypatch):
    outage = keepwell.add("The bank locked cards", "--date", "2025-01-01")
    old = keepwell.add("Retry five times", "--caused-by", outage, "--date", "2025-01-02")
    work = keepwell.add("Added retries", "--implements", old, "--commit", shop.first, "--date", "2025-01-03")
    new = keepwell.add("Retry three times", "--replaces", old)
    keepwell.add("Other work", "--implements", old)
    monkeypatch.chdir(shop.root / "src")

    assert ids(keepwell.json("why", "shop.py:2")) == [work, new, outage, old]
    shown = keepwell("why", "src/shop.py:2").out
    assert all(part in shown for part in (f"commit {shop.first[:10]}", f"replaces #{old}", f"led to #{old}"))


def test_why_shows_the_commits_when_no_entry_is_behind_the_code(keepwell, shop):
    assert "SHOP-7 Ship orders" in keepwell("why", "src/shop.py:6").out
    assert "only 8 lines" in keepwell("why", "src/shop.py:60").err


def test_check_passes_moved_code_and_fails_changed_or_deleted_code(keepwell, shop):
    pay, ship = (
        keepwell.add(name, "--file", f"src/shop.py:{lines}") for name, lines in [("Pay", "1-4"), ("Ship", "5-8")]
    )
    shop.move("src/shop.py", "src/store.py")
    shop.commit("Reorder", {"src/store.py": function("ship") + "\n\n" + function("pay")})
    assert stale_ids(keepwell, code=0) == []

    shop.commit("Change one, drop one", {"src/store.py": function("pay").replace("30", "45")})
    assert stale_ids(keepwell) == [pay, ship]
    shown = keepwell("check").out
    assert all(part in shown for part in ("-    pay_b = 30", "+    pay_b = 45", "src/shop.py:5-8 is gone"))

    keepwell.add("Nothing ships", "--replaces", ship)
    assert stale_ids(keepwell) == [pay]


@pytest.mark.parametrize("by", ["the command", "the web app", "an assistant"])
def test_a_mark_warns_until_the_entry_is_confirmed(keepwell, shop, ana, by):
    entry = keepwell.add("Wait 30 seconds for the bank", "--file", "src/shop.py:1-4")
    head = shop.commit("Wait longer", {"src/shop.py": "import os\n" + function("pay").replace("30", "45")})
    assert stale_ids(keepwell) == [entry]
    assert "stale" not in ana.get(entry)

    assert stale_ids(keepwell, "--mark") == [entry]
    assert "src/shop.py:1-4 has changed" in ana.search("bank")["entries"][0]["stale"]
    assert "May be stale" in keepwell("search", "bank").out

    if by == "the command":
        keepwell("check", "--confirm", entry)
    elif by == "the web app":
        code_anchors.confirm(ana.scope, entry)
    else:
        old, new = (
            {"type": "file", "value": "src/shop.py:1-4"},
            {"type": "file", "value": "src/shop.py:2-5", "at": head},
        )
        ana.call("link_entries", entry_id=entry, remove_refs=[old], add_refs=[new])
    assert "stale" not in ana.get(entry)
    assert [(ref["value"], ref["at"]) for ref in ana.get(entry)["refs"]] == [("src/shop.py:2-5", head)]
    assert stale_ids(keepwell, code=0) == []


def test_replacing_a_marked_entry_ends_its_warning(keepwell, shop, ana):
    entry = keepwell.add("Wait 30 seconds", "--file", "src/shop.py")
    shop.commit("Rewrite", {"src/shop.py": function("wait")})
    keepwell("check", "--mark")
    keepwell.add("Wait 45 seconds", "--replaces", entry)
    assert "stale" not in ana.get(entry)
    assert code_anchors.stale_entries(ana.scope, 10) == []


def test_lines_are_anchored_as_the_commit_numbers_them(keepwell, shop, ana):
    shop.write("src/shop.py", "import os\n" + function("pay") + function("ship").replace("30", "45"))
    (clean,) = ana.get(keepwell.add("Pay", "--file", "src/shop.py:2-5"))["refs"]
    assert (clean["value"], clean["at"]) == ("src/shop.py:1-4", shop.second)
    assert "uncommitted changes" in keepwell("add", "Ship", "--file", "src/shop.py:6-9").err
    assert stale_ids(keepwell, code=0) == []


def test_a_lost_commit_is_named_and_can_be_confirmed_away(keepwell, shop, ana):
    entry = ana.save("Squashed", refs=[{"type": "file", "value": "src/shop.py:1-4", "at": "abcdef012345"}])
    done = keepwell("check")
    assert done.code == 2
    assert "'abcdef012345' is not in this repository" in done.err
    assert keepwell("check", "--confirm", entry).code == 0


def test_a_shallow_clone_is_named(keepwell, shop, ana, monkeypatch):
    ana.save("Early", refs=[{"type": "file", "value": "src/shop.py", "at": shop.first, "repo": None}])
    monkeypatch.chdir(shop.shallow_clone().root)
    for done, code in ((keepwell("check"), 2), (keepwell("why", "src/shop.py"), 1)):
        assert done.code == code
        assert "git fetch --unshallow" in done.err


def test_a_place_may_be_the_root_or_copied_from_a_forge_or_a_compiler(keepwell, shop, ana):
    ana.save("From a vault", refs=[{"type": "file", "value": "vault/note.md"}])
    pay, ship = keepwell.add("Pay", "--file", "src/shop.py#L1-L4"), keepwell.add("Ship", "--issue", "SHOP-7")
    assert set(ids(keepwell.json("why", "."))) == {pay, ship}
    assert ids(keepwell.json("why", "src/shop.py:2:17")) == [pay]
    assert "a file or a folder" in keepwell("add", "All", "--file", ".").err


def test_entries_stay_with_a_repository_that_takes_another_name(keepwell, shop, ana):
    anchored, by_commit = keepwell.add("Pay", "--file", "src/shop.py:1-4"), keepwell.add("Why", "--commit", shop.first)
    other = ana.save("Other", refs=[{"type": "file", "value": "src/shop.py", "repo": "florist", "at": "abcdef012345"}])
    shop.git("remote", "add", "origin", "git@example.com:team/ovens.git")
    assert set(ids(keepwell.json("why", "src/shop.py:2"))) == {anchored, by_commit}

    shop.commit("Wait longer", {"src/shop.py": function("pay").replace("30", "45")})
    report = keepwell.json("check", code=1)
    assert (report["stale"][0]["id"], report["checked"], report["left_out"]) == (anchored, 1, 1)
    assert "another repository" in keepwell("check", "--confirm", other).err


def test_code_on_another_branch_is_checked_once_it_arrives(keepwell, shop):
    shop.git("switch", "-c", "topic")
    shop.commit("Refund", {"src/refund.py": function("refund")})
    entry = keepwell.add("Refund", "--file", "src/refund.py:1-4")
    shop.git("switch", "main")
    shop.commit("Other work", {"README.md": "Hello"})
    assert keepwell.json("check", "--mark")["left_out"] == 1

    shop.commit("Refund, squashed", {"src/refund.py": function("refund")})
    assert keepwell.json("check")["checked"] == 1
    shop.git("revert", "--no-edit", "HEAD")
    assert stale_ids(keepwell) == [entry]


@pytest.mark.parametrize("made", ["apart", "from one template"])
def test_two_repositories_of_one_name_leave_out_each_others_anchors(keepwell, shop, monkeypatch, tmp_path, made):
    entries = {}
    for team in ("billing", "search"):
        api = Checkout(tmp_path / team / "api") if made == "apart" else shop.clone(f"{team}/api")
        api.git("config", "remote.origin.url", f"git@git.example.com:{team}/api.git")
        api.commit(f"Start {team}", {"app.py": function(team)})
        monkeypatch.chdir(api.root)
        entries[team] = keepwell.add(f"Decided by {team}", "--file", "app.py:1-4")

    api.commit("Wait longer", {"app.py": function("search").replace("30", "45")})
    report = keepwell.json("check", code=1)
    assert ([entry["id"] for entry in report["stale"]], report["left_out"]) == ([entries["search"]], 1)
    assert ids(keepwell.json("why", "app.py:2")) == [entries["search"]]


def test_a_pull_requests_number_belongs_to_its_repository(keepwell, shop, monkeypatch, tmp_path):
    ours = keepwell.add("Ours", "--pr", "12")
    other = Checkout(tmp_path / "other/bakery")
    other.commit("Something else (#12)", {"src/shop.py": function("sell")})
    assert ids(keepwell.json("why", "src/shop.py")) == [ours]
    monkeypatch.chdir(other.root)
    assert ids(keepwell.json("why", "src/shop.py")) == []


def test_check_adopts_references_without_a_commit_and_names_those_that_it_cannot(keepwell, shop, ana):
    pay, missing, too_long = (
        ana.save(value, refs=[{"type": "file", "value": value}])
        for value in ("src/shop.py:1-4", "no/such/file.ts:900", "src/shop.py:900")
    )
    done = keepwell("check")
    assert (done.code, f"#{pay} src/shop.py:1-4 is watched from now on" in done.out) == (0, True)
    assert f"#{missing} no/such/file.ts:900 is not watched. no/such/file.ts does not exist" in done.err
    assert f"#{too_long} src/shop.py:900 is not watched. src/shop.py has only 8 lines" in done.err
    assert ana.get(pay)["refs"] == [
        {"type": "file", "value": "src/shop.py:1-4", "repo": None, "title": None, "at": shop.second}
    ]
    assert len(editing.versions(ana.scope, pay)) == 1

    shop.commit("Wait longer", {"src/shop.py": function("pay").replace("30", "45")})
    assert stale_ids(keepwell) == [pay]
    assert "no longer anchored" in keepwell("check", "--confirm", missing).err
    assert ana.get(missing)["refs"] == []


def test_adopted_lines_are_those_of_the_day_on_which_they_were_saved(keepwell, shop, ana, monkeypatch):
    entry = ana.save("Ship", refs=[{"type": "file", "value": "src/shop.py:9-12"}])
    text = function("pay") + function("ship") + function("refund")
    for hours, written in ((2, text), (90, function("greet") + text)):
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"{int(time.time()) + hours * 3600} +0000")
        shop.commit("Work", {"src/shop.py": written})
    assert keepwell.json("check")["adopted"] == [{"id": entry, "ref": "src/shop.py:9-12"}]
    assert (ids(keepwell.json("why", "src/shop.py:14")), ids(keepwell.json("why", "src/shop.py:10"))) == ([entry], [])


def test_a_read_only_key_checks_and_says_what_it_could_not_adopt(keepwell, shop, ana, monkeypatch):
    ana.save("Ship", refs=[{"type": "file", "value": "src/shop.py:5-8", "at": shop.second}])
    entry = ana.save("Pay", refs=[{"type": "file", "value": "src/shop.py:1-4"}])
    monkeypatch.setenv("KEEPWELL_KEY", ana.add_key())
    report = keepwell.json("check", "--scope", ana.scope_id)
    (unwatched,) = report["unwatched"]
    assert (report["checked"], unwatched["id"], "read-only" in unwatched["reason"]) == (1, entry, True)


def test_the_file_that_an_entry_was_imported_from_is_no_anchor(keepwell, shop):
    shop.commit("Decide", {"docs/queue.md": "# Use a queue\n\nOrders wait in a queue.\n"})
    keepwell.json("import", "docs")
    report = keepwell.json("check")
    assert (report["checked"], report["adopted"], report["unwatched"]) == (0, [], [])


def test_uncommitted_code_is_watched_once_it_is_committed(keepwell, shop):
    shop.write("src/refund.py", function("refund"))
    entry = keepwell.add("Refund", "--file", "src/refund.py:2-3")
    shop.commit("Refund", {"src/refund.py": "import os\n" + function("refund")})
    assert (keepwell.json("check")["checked"], ids(keepwell.json("why", "src/refund.py:4"))) == (1, [entry])

    shop.write("src/refund.py", function("refund").replace("30", "45"))
    assert "+    refund_b = 45" in keepwell("check", "--mark").out
    shop.commit("Wait longer")
    assert keepwell("check", "--confirm", entry).code == 0


def test_a_released_anchor_gains_a_fingerprint_and_then_survives_a_squash(keepwell, shop, ana, monkeypatch):
    shop.git("switch", "-c", "topic")
    at = shop.commit("Refund", {"src/refund.py": function("refund")})
    ref = {"type": "file", "value": "src/refund.py:1-4", "repo": "bakery", "title": None, "at": at[:10]}
    entry = ana.save("Refund", refs=[ref])
    assert keepwell.json("check")["adopted"] == []
    assert ana.get(entry)["refs"] == [ref]

    shop.squash("topic")
    clone = shop.clone("fresh")
    monkeypatch.chdir(clone.root)
    assert keepwell.json("check")["checked"] == 1
    clone.commit("Longer", {"src/refund.py": function("refund").replace("30", "45")})
    assert stale_ids(keepwell) == [entry]


@pytest.mark.parametrize("flagged_by", ["this client", "a released client"])
def test_confirming_an_entry_whose_file_was_deleted_ends_its_anchor(keepwell, shop, ana, flagged_by):
    entry = keepwell.add("Pay", "--file", "src/shop.py:1-4", "--issue", "SHOP-1")
    shop.git("rm", "src/shop.py")
    shop.commit()
    if flagged_by == "this client":
        keepwell("check", "--mark")
    else:
        code_anchors.mark_stale(ana.scope, entry, "It is gone", [Ref("file", "src/shop.py:1-4", "bakery")])
    code_anchors.confirm(ana.scope, entry)

    assert ([ref["value"] for ref in ana.get(entry)["refs"]], "stale" in ana.get(entry)) == (["SHOP-1"], False)
    assert keepwell.json("check")["left_out"] == 0


def test_a_submodules_code_is_watched_from_inside_and_from_its_parent(keepwell, shop, ana, tmp_path, monkeypatch):
    library = Checkout(tmp_path / "library")
    library.commit("Round", {"money.py": function("rounded")})
    shop.git("-c", "protocol.file.allow=always", "submodule", "add", str(library.root), "vendor/lib")
    shop.commit("Add the library")
    done = keepwell("add", "Round half up", "--file", "vendor/lib/money.py:1-4", "--json")
    entry, folder = json.loads(done.out)["entry_id"], keepwell.add("Vendor", "--file", "vendor")
    by_path = ana.save("By its path", refs=[{"type": "file", "value": "vendor/lib/money.py:3"}])
    ana.save("With no repository", refs=[{"type": "file", "value": "src/shop.py:3", "at": shop.first}])
    with monkeypatch.context() as read_only:
        read_only.setenv("KEEPWELL_KEY", ana.add_key())
        assert keepwell.json("check", "--scope", ana.scope_id)["problems"] == []
    assert (done.err, keepwell.json("check")["checked"]) == ("", 4)
    assert {entry, by_path} <= set(ids(keepwell.json("why", "vendor/lib/money.py:3")))

    inner = Checkout(shop.root / "vendor/lib")
    inner.commit("Round more", {"money.py": function("rounded").replace("30", "45")})
    with monkeypatch.context() as in_a_git_hook:
        in_a_git_hook.setenv("GIT_INDEX_FILE", ".git/index")
        assert stale_ids(keepwell) == [entry, folder, by_path]
    monkeypatch.chdir(inner.root)
    assert stale_ids(keepwell) == [entry]


def test_why_shows_the_anchors_in_a_shallow_clone(keepwell, shop, monkeypatch):
    keepwell.add("Pay by card", "--file", "src/shop.py:1-4")
    shop.commit("Import", {"src/shop.py": "import os\n\n\n\n" + function("pay")})
    monkeypatch.chdir(shop.shallow_clone().root)
    done = keepwell("why", "src/shop.py:6")
    assert ("Pay by card" in done.out, "--unshallow" in done.err) == (True, True)
    assert stale_ids(keepwell, code=0) == []


@pytest.mark.parametrize("way", ["an archive", "MemoryVault's export", "a snapshot"])
def test_fingerprints_and_identities_are_kept_by(keepwell, shop, ana, tmp_path, way):
    entry = keepwell.add("Pay", "--file", "src/shop.py:1-4")
    (before,), scope = code_anchors.anchored(ana.scope, 0, 9), ana.caller.scope(ana.add_scope("Other")).as_owner()
    if way == "an archive":
        keepwell("export", tmp_path / "out.zip", "--scope", ana.scope_id)
        keepwell("import", tmp_path / "out.zip", "--scope", scope.id)
    elif way == "a snapshot":
        scope, kept = ana.scope, snapshots.take_snapshot(ana.scope, "Before").snapshot
        ana.call("link_entries", entry_id=entry, remove_refs=[{"type": "file", "value": "src/shop.py:1-4"}])
        snapshots.restore_snapshot(scope, kept.uid)
    else:
        brains.import_brain(scope, json.loads(b"".join(brains.export_brain(ana.scope))))
    (after,) = code_anchors.anchored(scope, 0, 9)
    assert after.content.refs == before.content.refs
    assert after.content.refs[0].fingerprint and after.content.refs[0].repo_id
