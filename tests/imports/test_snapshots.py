"""What restoring a snapshot puts back, and what the page says about the rest."""

import re

import pytest

from keepwell.domain.code.refs import Ref
from keepwell.operations.curation import policies, review
from keepwell.operations.entries import attachments, code_anchors, links, replacing
from keepwell.operations.transfer import snapshots
from tests.imports.support import entries
from tests.memoryvault.support import Vault
from tests.support.visitors import signed_in, words


@pytest.fixture
def facts(ana):
    """Two facts that give one key two values, and a link by which they contradict each other."""
    vault = Vault(ana)
    one, other = (vault.save(value, "fact", key="port") for value in ("80", "443"))
    vault.link(one, "contradicts", other)
    return [entry.id for entry in entries(ana.scope)]


def take(http):
    return re.search(r'(snapshots/[^/"]+)/restore', http.post("snapshots", follow_redirects=True).text)[1]


def restore(http, snapshot, how="restore"):
    return words(http.post(f"{snapshot}/{how}", follow_redirects=True))


def standing(ana, ids):
    found = {e.id: (e.content, e.obsolete, e.archived_at) for e in entries(ana.scope) if e.id in ids}
    files = {id: [file.name for file in attachments.attachments_of(ana.scope, id)] for id in ids}
    edges = {link.edge for each in links.links_of(ana.scope, ids).values() for link in each}
    return found, files, edges, len(review.findings(ana.scope, 10).conflicts)


@pytest.mark.parametrize("how", ["restore", "rewind"])
@pytest.mark.parametrize(
    "settle",
    [
        review.prefer,
        review.keep_apart,
        review.merge,
        lambda scope, ids: replacing.replace_entry(scope, ids[0], {"text": "8080", "key": None}),
    ],
    ids=["keep one", "both are true", "merge", "replace"],
)
def test_a_restore_undoes_what_settled_a_conflict(ana, http, facts, settle, how):
    attachments.attach(ana.scope, facts[1], "cert.txt", b"x")
    before, snapshot = standing(ana, facts), take(http)
    settle(ana.scope, facts)
    assert standing(ana, facts) != before
    assert "did not return" not in restore(http, snapshot, how)
    assert standing(ana, facts) == before


def test_a_newer_copy_that_was_merged_away_is_seen_again_and_newer_links_stay(ana, http, facts):
    snapshot = take(http)
    newer, note = ana.save("Port 8080 in tests"), ana.save("Why", relations=[{"type": "refines", "target": facts[0]}])
    review.merge(ana.scope, [facts[0], newer])
    restore(http, snapshot)
    assert {entry["id"] for entry in ana.search()["entries"]} == {*facts, newer, note}
    assert ana.get(note)["relations"] == {"refines": [facts[0]]}


def test_a_replacement_that_a_snapshot_could_not_see_stays(ana, facts):
    review.prefer(ana.scope, facts)
    review.archive(ana.scope, facts[0])
    snapshots.restore_snapshot(ana.scope, snapshots.take_snapshot(ana.scope).snapshot.uid)
    assert ana.get(facts[1])["obsolete"]


def test_the_page_says_that_a_deleted_attachment_does_not_return(ana, http, facts):
    file, snapshot = attachments.attach(ana.scope, facts[0], "cert.txt", b"x"), take(http)
    attachments.detach(ana.scope, file)
    assert "does not come back" in words(http.get("snapshots"))
    assert "Deleted attachments that did not return: 1." in restore(http, snapshot)


def test_a_writers_restore_undoes_a_colleagues_replacement(ana, luis, http, facts):
    ana.share_with(luis, "writer")
    snapshot = take(http)
    review.prefer(ana.scope, facts)
    assert "Relations left as they are" not in restore(signed_in(luis), f"/scopes/{ana.scope_id}/{snapshot}")
    assert not ana.get(facts[1])["obsolete"]


def test_taking_a_snapshot_says_when_it_drops_the_oldest(ana, http):
    policies.set_policy(ana.scope, {"snapshot_retention": 2})
    said = [words(http.post("snapshots", follow_redirects=True)) for _ in range(3)]
    assert [("now drops the oldest" in page, "The oldest was dropped" in page) for page in said] == [
        (False, False),
        (True, False),
        (True, True),
    ]


def test_a_snapshot_brings_back_the_mark_on_a_stale_entry(ana):
    entry_id = ana.save("Retry thrice", refs=[{"type": "file", "value": "a.py:1-2", "at": "abcdef0"}])
    code_anchors.mark_stale(ana.scope, entry_id, "a.py has changed", [Ref.parse("file", "a.py:3-4", at="1234567")])
    taken = snapshots.take_snapshot(ana.scope).snapshot.uid
    code_anchors.confirm(ana.scope, entry_id)
    snapshots.restore_snapshot(ana.scope, taken)
    (entry,) = code_anchors.stale_entries(ana.scope, 5)
    assert (entry.stale, entry.content.refs[0].value) == ("a.py has changed", "a.py:1-2")
    assert code_anchors.refs_as_checked(ana.scope.db, entry)[0].value == "a.py:3-4"
