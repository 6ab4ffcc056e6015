"""Replacing an entry, restoring a version and editing from a stale tab do what the page says."""

import re
from itertools import pairwise

import pytest

from keepwell.domain.code.refs import Ref
from keepwell.operations.entries import code_anchors
from keepwell.operations.retrieval import searching
from tests.support.visitors import hidden_in, signed_in, words

pytestmark = pytest.mark.one_database


def created(answer):
    assert answer.status_code == 303, words(answer)
    return int(answer.headers["location"].rpartition("/")[2])


def test_an_entry_that_is_obsolete_without_a_successor_has_a_page_that_brings_it_back(ana, http):
    marked, orphan = ana.save("# Marked by hand"), ana.save("# Its replacement was deleted")
    http.post(f"entries/{marked}/obsolete", data={"obsolete": "yes"})
    ana.call("delete_entry", entry_id=ana.save("Short-lived", relations=[{"type": "replaces", "target": orphan}]))
    for entry in (marked, orphan):
        assert "Obsolete since" in words(http.get(f"entries/{entry}"))
        http.post(f"entries/{entry}/obsolete", data={"obsolete": "no"})
        assert not ana.get(entry)["obsolete"]


def test_the_second_of_two_tabs_is_told_and_can_replace_the_first_ones_entry(ana, http):
    old = ana.save("Deploys are on Monday")
    first = created(http.post("new", data={"text": "Deploys are on Tuesday", "replaces": old}))
    second = http.post("new", data={"text": "Deploys are on Friday", "replaces": old})
    assert (second.status_code, hidden_in(second, "replaces")) == (409, str(first))
    assert "already replaced by Deploys are on Tuesday" in words(second)
    assert "Deploys are on Friday" in second.text
    assert [entry["id"] for entry in ana.search()["entries"]] == [first]
    assert "?replaces=" not in http.get(f"entries/{old}").text


def test_two_successors_that_another_dialect_made_both_appear_in_each_chain(ana, http):
    old = ana.save("# Old")
    rivals = [ana.save(f"# Rival {name}", relations=[{"type": "replaces", "target": old}]) for name in "AB"]
    for entry in (old, *rivals):
        chain = re.search(r'<ol class="chain">.*?</ol>', http.get(f"entries/{entry}").text, re.DOTALL)[0]
        assert all(title in chain for title in ("Old", "Rival A", "Rival B"))


def test_a_replacement_may_change_only_the_tags_but_not_nothing(ana, http):
    old = ana.save("Use NATS", tags=["queue"])
    same = http.post("new", data={"text": "Use NATS", "tags": "queue", "replaces": old})
    assert (same.status_code, "says the same" in words(same)) == (400, True)
    new = created(http.post("new", data={"text": "Use NATS", "tags": "bus", "replaces": old}))
    assert (ana.get(old)["tags"], ana.get(old)["replaced_by"], ana.get(new)["tags"]) == (["queue"], new, ["bus"])
    again = ana.save("Use NATS", tags=["events"], relations=[{"type": "replaces", "target": new}])
    assert (ana.get(new)["tags"], ana.get(new)["replaced_by"]) == (["bus"], again)


def test_a_writer_replaces_a_colleagues_entry_in_pages_and_the_native_api_but_not_as_mem4dev(ana, luis):
    ana.share_with(luis, "writer")
    first, second, third = (ana.save(f"Her {word} entry") for word in ("first", "second", "third"))
    http, home = signed_in(luis), f"/scopes/{ana.scope_id}"
    assert f"?replaces={first}" in http.get(f"{home}/entries/{first}").text
    http.post(f"{home}/new", data={"text": "His own words", "replaces": first})
    luis.http.post(f"/api/keepwell/entries/{second}/replace", json={"scope": ana.scope_id, "text": "His too"})
    (saved,) = luis.save_all(
        [{"entry_text": "His last", "relations": [{"type": "replaces", "target": third}]}], scope_id=ana.scope_id
    )
    assert "author" in str(saved["link_errors"])
    assert [ana.get(each)["obsolete"] for each in (first, second, third)] == [True, True, False]


def test_a_replaced_fact_answers_with_its_successor_however_it_was_replaced(ana, http):
    vault = ana.mcp_with(ana.add_key(write=True, default_scope_id=ana.scope_id))
    first = created(http.post("new", data={"text": "30 seconds", "kind": "fact", "key": "timeout"}))
    assert 'value="timeout"' in http.get(f"new?replaces={first}").text
    second = created(http.post("new", data={"text": "60 seconds", "replaces": first}))
    assert vault.memory_get_fact(key="timeout").items() >= {"content": "60 seconds", "key": "timeout"}.items()
    third = ana.save("90 seconds", relations=[{"type": "replaces", "target": second}])
    assert vault.memory_get_fact(key="timeout")["content"] == "90 seconds"
    ana.call("update_entry", entry_id=third, obsolete=True)
    assert "obsolete" in vault.memory_get_fact(key="timeout")["warning"]


def test_the_successor_of_a_stale_entry_is_anchored_to_the_code_as_it_is_now(ana, http):
    refs = [{"type": "file", "value": "pay.py:3", "at": "a" * 40}, {"type": "issue", "value": "PAY-1"}]
    old = ana.save("Retry three times", refs=refs)
    code_anchors.mark_stale(ana.scope, old, "It changed", [Ref("file", "pay.py:7", at="b" * 40)])
    assert "anchored to the same code: pay.py:7" in words(http.get(f"new?replaces={old}"))
    new = searching.get_entry(ana.scope, created(http.post("new", data={"text": "Retry twice", "replaces": old})))
    assert ([(ref.value, ref.at) for ref in new.content.refs], new.stale) == ([("pay.py:7", "b" * 40)], None)


def test_restoring_a_version_keeps_later_references_and_brings_back_removed_ones(ana, http):
    issue, commit = {"type": "issue", "value": "A-1"}, {"type": "commit", "value": "abcdef1"}
    entry = ana.save("First", refs=[issue])
    ana.call("update_entry", entry_id=entry, entry_text="Second", add_refs=[commit], remove_refs=[issue])
    http.post(f"entries/{entry}/versions", data={"version": 1})
    restored = ana.get(entry)
    assert (restored["entry_text"], [ref["value"] for ref in restored["refs"]]) == ("First", ["abcdef1", "A-1"])


def test_restoring_from_a_stale_tab_shows_the_edit_that_it_would_replace(ana, http):
    entry = ana.save("First")
    ana.call("update_entry", entry_id=entry, entry_text="Second")
    seen = hidden_in(http.get(f"entries/{entry}/versions?version=1"), "seen")
    ana.call("update_entry", entry_id=entry, entry_text="Third")
    refused = http.post(f"entries/{entry}/versions", data={"version": 1, "seen": seen})
    assert (refused.status_code, ana.get(entry)["entry_text"]) == (409, "Third")
    assert "<ins>Third</ins>" in refused.text
    http.post(f"entries/{entry}/versions", data={name: hidden_in(refused, name) for name in ("version", "seen")})
    assert ana.get(entry)["entry_text"] == "First"


def test_a_conflict_shows_a_changed_kind_and_keeps_it(ana, http):
    entry = ana.save("Text")
    http.post(f"entries/{entry}/edit", data={"text": "Text", "kind": "fact", "version": 1})
    refused = http.post(f"entries/{entry}/edit", data={"text": "My text", "kind": "note", "version": 1})
    assert "Kind: Note Fact" in words(refused)
    assert ('value="fact" selected' in refused.text, "My text" in refused.text) == (True, True)
    assert "Kind: Note Fact" in words(http.get(f"entries/{entry}/versions"))


def test_a_relations_target_is_a_number_only_when_it_is_nothing_else(ana, http):
    start, other = ana.save("# Start"), ana.save("# Other")
    titled = ana.save(f"# {other} roadmap")

    def relate(target, relation):
        return http.post(f"entries/{start}/relations", data={"relation": relation, "target": target}).status_code

    assert relate(f"{other} plans", "refines") == 400
    assert (relate(f"{other} Roadmap", "refines"), relate(f"#{other} Other", "continues")) == (303, 303)
    assert ana.get(start)["relations"] == {"refines": [titled], "continues": [other]}


def test_a_replacement_notices_an_edit_that_was_made_while_it_was_written(ana, http):
    old = ana.save("Retry three times", tags=["pay"])
    mine = {"text": "Retry twice", "tags": "pay", "replaces": old}
    seen = hidden_in(http.get(f"new?replaces={old}"), "version")
    ana.call("update_entry", entry_id=old, entry_text="Retry five times", add_tags=["bank"])
    refused = http.post("new", data=mine | {"version": seen})
    assert (refused.status_code, ana.get(old)["obsolete"]) == (409, False)
    assert all(part in refused.text for part in ("<ins>five </ins>", "Retry twice</textarea>", 'value="pay, bank"'))
    assert (
        created(http.post("new", data=mine | {"version": hidden_in(refused, "version")})) == ana.get(old)["replaced_by"]
    )


@pytest.mark.parametrize("deleted", ["B", "BC", "CB"])
def test_a_chain_leads_past_its_deleted_entries(ana, http, deleted):
    ids = {"A": ana.save("# Step A")}
    for old, new in pairwise("ABCD"):
        ids[new] = ana.save(f"# Step {new}", relations=[{"type": "replaces", "target": ids[old]}])
    for name in deleted:
        http.post(f"entries/{ids[name]}/delete")
    left = [name for name in ids if name not in deleted]
    assert f"Replaced by Step {left[1]}" in words(http.get(f"entries/{ids['A']}"))
    for name in left:
        chain = re.search(r'<ol class="chain">.*?</ol>', http.get(f"entries/{ids[name]}").text, re.DOTALL)[0]
        assert re.findall(r"Step (\w)", chain) == left


def test_an_action_that_changes_nothing_says_so(ana, http):
    entry, other = ana.save("First"), ana.save("Other")
    for text in ("Second", "First"):
        ana.call("update_entry", entry_id=entry, entry_text=text)
    repeated = {"relations": {"relation": "refines", "target": other}, "refs": {"type": "issue", "value": "A-1"}}
    for path, sent in repeated.items():
        assert "added" in words(http.post(f"entries/{entry}/{path}", data=sent, follow_redirects=True))
    idle = {"versions": {"version": 1}, "edit": {"text": "First", "version": 4}, "obsolete": {"obsolete": "no"}}
    for path, sent in (repeated | idle).items():
        page = words(http.post(f"entries/{entry}/{path}", data=sent, follow_redirects=True))
        assert re.search("nothing has changed.*4 versions", page), path


@pytest.mark.parametrize("labels", [{"kind": "fact", "key": "port"}, {"kind": "journal"}, {"key": "port"}])
def test_a_known_text_with_another_kind_or_key_is_saved_with_them(ana, http, labels):
    plain = created(http.post("new", data={"text": "We listen on 443"}))
    labelled = created(http.post("new", data={"text": "We listen on 443"} | labels))
    content = searching.get_entry(ana.scope, labelled).content
    assert (labelled != plain, content.kind, content.key) == (True, labels.get("kind", "note"), labels.get("key"))
    again = http.post("new", data={"text": "We listen on 443", "tags": "web"} | labels, follow_redirects=True)
    assert "was there already. It now has what you added" in words(again)


def test_any_two_versions_are_compared(ana, http):
    entry = ana.save("Pool size is 10")
    for size in (20, 30, 40):
        ana.call("update_entry", entry_id=entry, entry_text=f"Pool size is {size}")
    for query in ("version=4&against=1", "version=1&against=4"):
        page = http.get(f"entries/{entry}/versions?{query}")
        assert ("<del>10</del><ins>40</ins>" in page.text, "From version 1 to version 4" in page.text) == (True, True)
    assert hidden_in(page, "version") == "1"
