"""Which repository and scope the hooks and Keepwell's own routes take some code to be in."""

import json

import pytest

from keepwell.client.target import project_of
from keepwell.operations.entries import code_anchors, replacing
from keepwell.operations.retrieval import searching
from tests.support.checkout import Checkout, function

pytestmark = pytest.mark.one_database


def brief(process, checkout):
    return process.run("hook", "session-start", input=json.dumps({"cwd": str(checkout.root)})).stdout


@pytest.mark.parametrize("made", ["apart", "from one template"])
def test_the_brief_leaves_out_another_repository_of_the_same_name(
    keepwell, process, checkout, monkeypatch, tmp_path, made
):
    checkout.commit("Template")
    for team in ("billing", "search"):
        api = Checkout(tmp_path / team / "api") if made == "apart" else checkout.clone(f"{team}/api")
        api.git("config", "remote.origin.url", f"git@git.example.com:{team}/api.git")
        api.commit(f"Start {team}", {"app.py": function(team)})
        monkeypatch.chdir(api.root)
        keepwell.add(f"Decided by {team}", "--file", "app.py:1-4")
    api.write("app.py", "")
    api.git("config", "remote.origin.url", "git@git.example.com:moved/finder.git")

    told = brief(process, api)
    assert ("files changed on this branch" in told, "by search" in told, "by billing" in told) == (True, True, False)


def test_a_submodule_has_the_scope_of_its_parent_and_a_mere_clone_does_not(checkout, tmp_path):
    library = Checkout(tmp_path / "library")
    library.commit("Start", {"src/a.py": "a = 1"})
    checkout.write(".keepwell.toml", 'scope = "Shop"')
    checkout.git("-c", "protocol.file.allow=always", "submodule", "add", str(library.root), "vendor/my lib")
    assert project_of(checkout.root / "vendor/my lib/src").scope == "Shop"
    assert project_of(library.clone("bakery/other").root).scope is None


def test_a_replacement_inherits_no_anchor_to_deleted_code(keepwell, ana, checkout):
    checkout.commit("Start", {"pay.py": function("pay"), "ship.py": function("ship")})
    old = keepwell.add("Pay, then ship", "--file", "pay.py", "--file", "ship.py")
    checkout.git("rm", "pay.py")
    checkout.commit()
    keepwell("check", "--mark")
    new = replacing.replace_entry(ana.scope, old, {"text": "Only ship"})
    assert [ref.value for ref in searching.get_entry(ana.scope, new.id).content.refs] == ["ship.py"]


def test_removing_an_uncommitted_anchor_ends_its_warning(keepwell, ana, checkout):
    checkout.write("pay.py", function("pay"))
    entry = keepwell.add("Pay", "--file", "pay.py")
    code_anchors.mark_stale(ana.scope, entry, "It has changed", ())
    ana.call("link_entries", entry_id=entry, remove_refs=[{"type": "file", "value": "pay.py"}])
    assert "stale" not in ana.get(entry)
