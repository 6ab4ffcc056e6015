import pytest

from tests.support.clients import Refused, ids

PAIRS = [
    ("replaces", "replaced_by"),
    ("caused_by", "causes"),
    ("implements", "implemented_by"),
    ("refines", "refined_by"),
    ("continues", "continued_by"),
    ("relates_to", "relates_to"),
]


def link(person, entry, type, target, **scope):
    return person.call("link_entries", entry_id=entry, add_relations=[{"type": type, "target": target}], **scope)


@pytest.mark.parametrize(("name", "inverse"), PAIRS)
def test_a_relation_is_stored_once_under_either_name(ana, name, inverse):
    one, other = ana.save("One"), ana.save("Other")
    assert link(ana, one, name, other)["changed"] is True
    assert link(ana, other, inverse, one)["changed"] is False

    assert (ana.get(one)["relations"], ana.get(other)["relations"]) == ({name: [other]}, {inverse: [one]})
    assert ana.get(other)["obsolete"] is (name == "replaces")


def test_target_index_points_within_the_batch(ana):
    relations = [{"type": "implements", "target_index": 2}, {"type": "refines", "target_index": 1}]
    work, _, decision = ana.save_all([{"entry_text": "Work", "relations": relations}, "", "Decision"])

    assert ana.get(work["entry_id"])["relations"] == {"implements": [decision["entry_id"]]}
    assert [error["field"] for error in work["link_errors"]] == ["relations[1]"]


def test_an_entry_is_saved_whatever_its_links_do(ana, luis):
    good, foreign = ana.save("Good"), luis.save("Not Ana's")
    relations = [
        {"type": "likes", "target": good},
        {"type": "refines", "target": foreign},
        {"type": "refines"},
        {"type": "refines", "target_index": 0},
        {"type": "Relates-To", "target": str(good)},
    ]
    refs = [
        {"type": "commit", "value": "xyz"},
        {"type": "url", "value": "javascript:alert(1)"},
        {"type": "Pull Request", "value": 128},
    ]
    (result,) = ana.save_all([{"entry_text": "Saved anyway", "relations": relations, "refs": refs}])

    failed = ["refs[0]", "refs[1]", "relations[0]", "relations[1]", "relations[2]", "relations[3]"]
    assert [error["field"] for error in result["link_errors"]] == failed
    entry = ana.get(result["entry_id"])
    assert entry["relations"] == {"relates_to": [good]}
    assert entry["refs"] == [{"type": "pull_request", "value": "128", "repo": None, "title": None}]


def test_replacements_cannot_form_a_cycle(ana):
    a, b, c = (ana.save(text) for text in "abc")
    link(ana, b, "replaces", a)
    ana.call("update_entry", entry_id=b, replaced_by=c)

    assert "cycle" in link(ana, a, "replaces", c)["link_errors"][0]["message"]
    with pytest.raises(Refused, match="cycle"):
        ana.call("update_entry", entry_id=c, replaced_by=a)
    assert ids(ana.search()) == [c]


def test_an_entry_holds_fifty_relations_and_twenty_references(ana):
    hub = ana.save("Hub")
    spokes = ana.save_all(
        {"entry_text": f"Spoke {n}", "relations": [{"type": "refines", "target": hub}]} for n in range(51)
    )
    assert [len(result["link_errors"]) for result in spokes] == [0] * 50 + [1]

    refs = [{"type": "issue", "value": f"OPS-{n}"} for n in range(22)]
    assert ana.call("link_entries", entry_id=hub, add_refs=refs)["link_errors"][0]["field"] == "add_refs[20]"
    assert "at most 20" in ana.call("link_entries", entry_id=hub, add_refs=refs[20:])["link_errors"][0]["message"]
    assert len(ana.get(hub)["refs"]) == 20


def test_a_reference_is_removed_by_a_short_hash(ana):
    refs = [{"type": "commit", "value": "a1b2c3d4e5f6", "repo": "shop"}, {"type": "branch", "value": "main"}]
    entry = ana.save("Pointed", refs=refs)
    ana.call("update_entry", entry_id=entry, remove_refs=[{"type": "commit", "value": "A1B2C3D"}])
    assert [ref["type"] for ref in ana.get(entry)["refs"]] == ["branch"]


@pytest.mark.parametrize(
    ("ref", "found"),
    [
        ({"value": "a1b2c3d"}, ["long"]),
        ({"type": "commit", "value": "A1B2C3D4E5F6A7"}, ["long"]),
        ({"type": "commit", "value": "fedcba9876543210"}, ["short"]),
        ({"value": "a1b2c3d", "repo": "other"}, []),
        ({"value": "#128"}, ["issue", "pull"]),
        ({"type": "pull_request", "value": 128, "repo": "SHOP"}, ["pull"]),
        ({"value": "12"}, []),
        ({"value": "src/app"}, ["file"]),
        ({"type": "file", "value": "./src/app/main.py"}, ["file"]),
        ({"value": "src/ap"}, []),
        ({"value": "src/%"}, []),
    ],
)
def test_search_by_reference(ana, ref, found):
    pointers = {
        "long": {"type": "commit", "value": "a1b2c3d4e5f6a7b8", "repo": "shop"},
        "short": {"type": "commit", "value": "fedcba9"},
        "pull": {"type": "pull_request", "value": "128", "repo": "shop"},
        "issue": {"type": "issue", "value": "#128"},
        "file": {"type": "file", "value": "src/app/main.py:10-20", "at": "abcdef1"},
    }
    ana.save_all({"entry_text": name, "refs": [pointer]} for name, pointer in pointers.items())
    assert [entry["entry_text"] for entry in ana.search(ref=ref)["entries"]] == found


def test_a_hash_needs_seven_characters(ana):
    with pytest.raises(Refused, match=r"ref\.value"):
        ana.search(ref={"type": "commit", "value": "a1b2c3"})


@pytest.fixture
def story(ana):
    """An incident caused a decision, which a newer one replaced, which some work implements."""
    incident = ana.save("# Outage")
    old = ana.save("# Retry twice", relations=[{"type": "caused_by", "target": incident}])
    new = ana.save("# Retry five times", relations=[{"type": "replaces", "target": old}])
    work = ana.save(
        "# Retry shipped", relations=[{"type": "implements", "target": new}], refs=[{"type": "issue", "value": "7"}]
    )
    return incident, old, new, work


def test_the_walk_goes_through_obsolete_entries_without_showing_them(ana, story):
    incident, old, new, work = story
    answer = ana.call("get_related_entries", entry_id=work, depth=3)

    assert answer["omitted_obsolete"] == 1
    assert [(e["id"], e["relation"], e["via"], e["depth"], e["title"]) for e in answer["entries"]] == [
        (new, "implements", work, 1, "Retry five times"),
        (incident, "caused_by", old, 3, "Outage"),
    ]


def test_the_walk_obeys_types_direction_and_limit(ana, story):
    incident, old, new, work = story

    def walk(**options):
        return ana.call("get_related_entries", entry_id=new, include_obsolete=True, **options)

    assert ids(walk()) == [old, work]
    assert ids(walk(direction="out", depth=2)) == [old, incident]
    assert ids(walk(direction="in")) == ids(walk(types=["implements"])) == ids(walk(types="implemented_by")) == [work]
    assert (ids(walk(limit=1)), walk(limit=1)["has_more"]) == ([old], True)
    assert walk(types="implements", with_refs=True)["entries"][0]["refs"][0]["value"] == "7"
    with pytest.raises(Refused, match="depth"):
        walk(depth=4)


def test_search_among_related_entries(ana, story):
    _, old, new, work = story
    ana.save("# Retry elsewhere")
    assert ids(ana.search("retry", related_to={"entry_id": new})) == [work]
    assert ids(ana.search(related_to={"entry_id": new, "types": ["replaces"]}, include_obsolete=True)) == [old]


def test_a_writer_links_only_where_an_entry_of_their_own_is_affected(ana, luis):
    ana.share_with(luis, "writer")
    hers, also_hers, his = ana.save("Hers"), ana.save("Also hers"), luis.save("His", ana.scope_id)

    def refusals(*relation):
        return [error["code"] for error in link(luis, *relation, scope_id=ana.scope_id)["link_errors"]]

    assert refusals(hers, "refines", also_hers) == refusals(his, "replaces", hers) == ["forbidden"]
    assert refusals(his, "refines", hers) == refusals(hers, "replaces", his) == []
    assert link(ana, also_hers, "replaces", his)["link_errors"] == []
