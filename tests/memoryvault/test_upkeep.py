import pytest

from tests.memoryvault.support import ids, pick, row
from tests.support.clients import Refused


def test_review_and_decay_go_by_idle_time(vault):
    vault.load(row("idle", 45), row("ancient", 900, confidence=0.9), row("fresh", 1))
    (due,) = vault.memory_spaced_repetition()["memories"]
    assert pick(due, "id", "urgency_score") == ("idle", 0.525)  # .175 + .075 + .125 + .15
    updates = vault.memory_decay()["updates"]
    assert [pick(each, "id", "decay_periods", "importance_after") for each in updates] == [
        ("ancient", 3, 0.41),
        ("idle", 1.5, 0.455),
    ]
    assert vault.memory_decay()["candidate_count"] == 0


def test_consolidation_spares_different_contents_under_one_title(vault):
    kept, twin = vault.save("Buy salt", title="Shop", importance=0.9), vault.save("buy  salt", title="shop")
    other = vault.save("Buy sugar", title="Shop")
    vault.link(twin, "related", kept)
    assert vault.memory_consolidate()["groups"] == [
        {"canonical_id": kept, "archived_ids": [twin], "fingerprint": "note|title|shop"}
    ]
    assert ids(vault.memory_list()) == [other, kept]
    assert "superseded_by" not in vault.memory_search(query="salt")[0]["retrieval"]


def test_a_merge_joins_text_tags_scores_and_links(vault):
    vault.load(
        row("a", tags="Z", importance=0.8), row("b", tags="y", confidence=0.9), row("c"), links=[("c", "supports", "b")]
    )
    merged = vault.memory_merge(memory_ids=["b", "a"])
    assert pick(merged, "primary_id", "tags", "confidence", "importance") == ("a", "y,z", 0.9, 0.8)
    assert vault.memory_get(id="a")["content"] == "About a\n\n---\n\nAbout b"
    assert [link["memory"]["id"] for link in vault.memory_links(id="c")] == ["a"]


def test_a_merge_keeps_the_references_of_all_as_far_as_they_fit(vault):
    def about(id, numbers):
        return row(id, keepwell={"refs": [{"type": "issue", "value": str(n), "title": id} for n in numbers]})

    vault.load(about("a", [1, 2]), about("b", range(2, 22)))
    vault.memory_merge(memory_ids=["a", "b"], primary_id="a")
    (kept,) = (memory["keepwell"]["refs"] for memory in vault.export()["memories"] if memory["id"] == "a")
    assert [pick(ref, "value", "title") for ref in kept] == [(str(n), "a" if n < 3 else "b") for n in range(1, 21)]


def test_batch_tools_obey_the_author_rule(vault, writer):
    hers = [vault.save("Same", importance=0.9), vault.save("Same")]
    his = writer.save("Same")
    with pytest.raises(Refused, match="author"):
        writer.memory_merge(memory_ids=hers)
    assert writer.memory_consolidate()["groups"][0]["archived_ids"] == [his]
    assert writer.load(links=[(his, "supersedes", hers[1])])["skipped"] == 1
    assert [memory["content"] for memory in vault.memory_list()] == ["Same", "Same"]


def test_the_winner_of_a_conflict_is_the_fact_and_can_change(vault):
    vault.load(row("a", 2, type="fact", key="k", confidence=0.8), row("b", 1, type="fact", key="k"))
    assert [conflict["a"]["id"] for conflict in vault.memory_conflicts()["conflicts"]] == ["a"]
    for winner, loser in ("ab", "ba"):
        vault.memory_conflict_resolve(a_id="a", b_id="b", status="resolved", canonical_id=winner)
        assert vault.memory_get_fact(key="k")["id"] == winner
        marks = {each["id"]: each["retrieval"] for each in vault.memory_search(query="about")}
        assert "superseded_by" not in marks[winner]
        assert pick(marks[loser], "superseded_by", "conflict_loser") == ([winner], True)
    assert vault.memory_conflicts()["conflicts"] == []
    vault.memory_delete(id="b")
    assert (vault.memory_get_fact(key="k")["id"], vault.export()["memory_conflict_resolutions"]) == ("a", [])


def test_an_alias_has_one_canonical_memory_and_goes_with_it(vault):
    vault.load(row("a"), row("b"), row("nick"))
    for canonical in "ab":
        assert vault.memory_entity_resolve(canonical_id=canonical, alias_ids=["nick", "nobody"])["mapped_count"] == 1
    assert vault.memory_entity_resolve(mode="lookup", alias_id="nick")["canonical_memory_id"] == "b"
    assert [link["memory"]["id"] for link in vault.memory_links(id="nick")] == ["b"]
    vault.memory_delete(id="b")
    assert vault.memory_entity_resolve(mode="list")["count"] == 0


def test_objectives_keep_what_an_update_omits_in_any_script(vault):
    first = vault.objective_set(title="学习烘焙", horizon="short", priority=0.1, tags="oven", content="Daily")
    second = vault.objective_set(title="开店")
    again = vault.objective_set(title="学习烘焙", status="done")
    assert again["objective_id"] == first["objective_id"] != second["objective_id"]
    assert pick(again["objective"], "content", "base_importance") == ("Daily", 0.1)
    assert again["objective"]["tags"].endswith("horizon_short,status_done,oven")
    assert ids(vault.objective_list(status="active")["objectives"]) == [second["objective_id"]]
    assert vault.objective_next_actions()["count"] == 1
    done = vault.objective_next_actions(include_done=True)["actions"][1]
    assert done["score"] == pytest.approx(0.68 * done["dynamic_importance"] + 0.22 + 0.2, abs=0.001)


def test_a_memory_cannot_be_its_own_alias(ana):
    only = ana.mcp.memory_save(type="note", content="Acme")["id"]
    with pytest.raises(Refused, match="must differ"):
        ana.mcp.memory_entity_resolve(canonical_id=only, alias_id=only)
