import time

import pytest

from keepwell.domain.dates import DAY
from keepwell.domain.errors import NotFoundError
from keepwell.operations import housekeeping
from keepwell.operations.entries import trash
from keepwell.storage.entries import entry_rows
from tests.support.clients import Refused, ids
from tests.support.clock import travel


def versions(person, entry_id):
    query = {"scope_id": person.scope_id, "entry_id": entry_id}
    return person.http.get("/api/v1/entries/versions", params=query).json()["versions"]


def replacement(person, old, text="Uploads may be 100 MB", **fields):
    return person.save(text, relations=[{"type": "replaces", "target": old}], **fields)


def test_editing_the_text_changes_nothing_else(ana):
    cause = ana.save("The queue fell over")
    fields = {"relations": [{"type": "caused_by", "target": cause}], "refs": [{"type": "commit", "value": "abc1234"}]}
    entry = ana.save("Old words", tags=["ops"], event_date="2026-01-05", **fields)
    before = ana.get(entry)

    ana.call("update_entry", entry_id=entry, entry_text="New words")

    assert all(ana.get(entry)[name] == before[name] for name in ("tags", "event_date", "relations", "refs"))
    assert [(v["version"], v["entry_text"]) for v in versions(ana, entry)] == [(2, "New words"), (1, "Old words")]


def test_an_edit_shows_everywhere_at_once(ana):
    entry = ana.save("# Queue: RabbitMQ")
    assert ids(ana.search("RabbitMQ")) == [entry]

    ana.call("update_entry", entry_id=entry, entry_text="# Queue: NATS")

    (found,) = ana.search("NATS", format="compact", explain=True)["entries"]
    assert (found["title"], found["fragments"], found["match_type"]) == ("Queue: NATS", ["# Queue: NATS"], "hybrid")
    assert ids(ana.search(filter=["RabbitMQ"])) == []
    assert all(hit["lexical_score"] is None for hit in ana.search("RabbitMQ", explain=True)["entries"])


def test_tags_are_added_and_removed_without_regard_to_case(ana):
    entry = ana.save("Tagged", tags=["ADR", "draft"])
    ana.call("update_entry", entry_id=entry, add_tags=["adr", "final"], remove_tags="DRAFT")
    assert ana.call("list_tags")["tags"] == [{"name": "ADR", "count": 1}, {"name": "final", "count": 1}]


def test_an_edit_that_changes_nothing_keeps_no_version(ana):
    entry = ana.save("Same")
    assert ana.call("update_entry", entry_id=entry, entry_text="Same")["changed"] is False
    assert len(versions(ana, entry)) == 1
    with pytest.raises(Refused, match="Nothing to change"):
        ana.call("update_entry", entry_id=entry)


def test_a_refused_edit_changes_nothing(ana):
    entry, other = ana.save("Kept"), ana.save("Other")
    with pytest.raises(Refused, match="replaced_by"):
        relation = {"type": "refines", "target": other}
        ana.call("update_entry", entry_id=entry, entry_text="Lost", add_relations=[relation], replaced_by=entry)
    assert (ana.get(entry)["entry_text"], ana.get(entry)["relations"]) == ("Kept", {})


def test_marking_by_hand_makes_a_version_and_can_be_undone(ana):
    old, new = ana.save("Uploads may be 50 MB"), ana.save("Uploads may be 100 MB")

    ana.call("update_entry", entry_id=old, obsolete=True, replaced_by=new)
    assert (ana.get(old)["obsolete"], ana.get(old)["replaced_by"], len(versions(ana, old))) == (True, new, 2)
    assert ids(ana.search("uploads")) == [new]

    ana.call("update_entry", entry_id=old, obsolete=False)
    assert (ana.get(old)["obsolete"], ana.get(old)["replaced_by"]) == (False, None)


def test_a_replaced_entry_is_reactivated_by_removing_the_relation(ana):
    old = ana.save("Uploads may be 50 MB")
    new = replacement(ana, old)
    with pytest.raises(Refused, match=f"entry {new} replaces this one"):
        ana.call("update_entry", entry_id=old, obsolete=False)

    ana.call("update_entry", entry_id=old, remove_relations=[{"type": "replaced_by", "target": new}])
    assert ana.get(old)["obsolete"] is False


def test_a_deleted_entry_is_in_no_answer(ana):
    kept = ana.save("Invoices go out on Monday", tags=["money"])
    gone = ana.save(
        "Invoices go out on Friday", tags=["money", "weekly"], relations=[{"type": "refines", "target": kept}]
    )
    assert len(ids(ana.search("invoices"))) == 2

    ana.call("delete_entry", entry_id=gone)

    assert ids(ana.search("invoices", include_obsolete=True)) == ids(ana.search()) == [kept]
    assert ana.call("list_tags")["tags"] == [{"name": "money", "count": 1}]
    assert ids(ana.call("get_related_entries", entry_id=kept, include_obsolete=True)) == []
    assert ana.get(kept)["relations"] == {}
    for tool in ("get_entry", "delete_entry", "get_related_entries"):
        with pytest.raises(Refused, match="not_found"):
            ana.call(tool, entry_id=gone)


@pytest.mark.parametrize("by_link", [True, False])
@pytest.mark.parametrize("reactivate", [True, False])
def test_deleting_the_only_replacement(ana, by_link, reactivate):
    old = ana.save("Uploads may be 50 MB")
    new = replacement(ana, old) if by_link else ana.save("Uploads may be 100 MB")
    if not by_link:
        ana.call("update_entry", entry_id=old, replaced_by=new)

    answer = ana.call("delete_entry", entry_id=new, reactivate_obsolete=reactivate)

    assert (answer["kept_obsolete"], answer["reactivated"]) == (([], [old]) if reactivate else ([old], []))
    assert (ana.get(old)["obsolete"], ana.get(old)["replaced_by"]) == (not reactivate, None)
    assert ids(ana.search("uploads")) == ([old] if reactivate else [])


def test_deleting_one_of_two_replacements_leaves_the_other(ana):
    old = ana.save("Uploads may be 50 MB")
    first, second = replacement(ana, old), replacement(ana, old, "Uploads may be 200 MB")
    answer = ana.call("delete_entry", entry_id=second, reactivate_obsolete=True)
    assert (answer["kept_obsolete"], answer["reactivated"], ana.get(old)["replaced_by"]) == ([], [], first)


def test_a_restored_entry_returns_with_its_links(ana):
    old = ana.save("Uploads may be 50 MB")
    new = replacement(ana, old)
    ana.call("delete_entry", entry_id=new)

    trash.restore_entry(ana.scope, new)

    assert (ids(ana.search("uploads")), ana.get(old)["replaced_by"]) == ([new], new)
    ana.call("link_entries", entry_id=new, remove_relations=[{"type": "replaces", "target": old}])
    assert ana.get(old)["obsolete"] is False


def test_the_trash_keeps_an_entry_for_thirty_days(ana):
    old = ana.save("Uploads may be 50 MB")
    new = replacement(ana, old, tags=["limits"])
    ana.call("update_entry", entry_id=new, entry_text="Uploads may be 120 MB")
    ana.call("delete_entry", entry_id=new)

    with travel(time.time() + 29 * DAY):
        housekeeping.sweep(ana.server.runtime)
        assert [entry.id for entry in trash.list_trash(ana.scope, 10)] == [new]
    with travel(time.time() + 31 * DAY):
        with pytest.raises(NotFoundError):
            trash.restore_entry(ana.scope, new)
        housekeeping.sweep(ana.server.runtime)

    assert entry_rows.by_ids(ana.scope.db, [old, new], trashed_too=True).keys() == {old}
    assert ids(ana.search("uploads", include_obsolete=True)) == [old]
    assert ana.get(old)["obsolete"] is True
