import pytest

from tests.memoryvault.support import ids, pick, row
from tests.support.clients import Refused


@pytest.fixture
def chain(vault):
    """a supports b, b causes c; d shares two tags with a; the archived x joins a and c."""
    rows = row("a", 4, tags="p,q"), row("b", 3), row("c", 2), row("d", 1, tags="q,p"), row("x", archived_at=1)
    vault.load(
        *rows, links=[("a", "supports", "b"), ("b", "causes", "c"), ("a", "related", "x"), ("x", "related", "c")]
    )


def test_relinking_takes_the_new_direction(vault):
    vault.load(row("a"), row("b"))
    first, second = vault.link("a", "supersedes", "b"), vault.link("b", "supersedes", "a")
    assert (second["link_id"], second["updated"]) == (first["link_id"], True)
    assert [link["direction"] for link in vault.memory_links(id="b")] == ["from"]
    assert vault.memory_unlink(from_id="a", to_id="b") == "Link removed between a and b."
    assert vault.http.get("/api/links/a").json() == []


def test_a_link_from_another_dialect_is_not_overwritten_and_cycles_are_refused(ana, vault):
    first = ana.save("One")
    second = ana.save("Two", relations=[{"type": "replaces", "target": first}])
    two, one = ids(vault.memory_list())
    vault.link(one, "causes", two)
    assert ana.get(second)["relations"] == {"replaces": [first], "caused_by": [first]}
    with pytest.raises(Refused, match="cycle"):
        vault.link(one, "supersedes", two)
    assert len(vault.memory_links(id=one)) == 2


def test_neighbours_and_subgraphs(vault, chain):
    around = vault.memory_neighbors(id="a")
    assert around["depth_by_node"] == {"a": 0, "b": 1, "d": 1}
    assert pick(around["inferred_edges"][0], "id", "label", "score") == ("inferred-a-d", "shared: p, q", 1.414)
    assert ids(vault.memory_neighbors(query="about b", relation_type="causes")["nodes"]) == ["c", "b"]
    assert vault.memory_subgraph(seed_id="c")["depth_by_node"] == {"c": 0, "b": 1, "a": 2}
    assert vault.memory_subgraph(tag="P")["seed_ids"] == ["d", "a"]
    assert pick(vault.http.get("/api/graph").json()["inferred_edges"][0], "id", "strength") == ("inf-a-d", 2)


def test_paths_and_statistics_pass_over_archived_memories(vault, chain):
    (path,) = vault.memory_path_find(from_id="c", to_id="a")["paths"]
    assert pick(path, "nodes", "cumulative_score", "avg_score") == (["c", "b", "a"], 1.7, 0.85)
    assert vault.memory_path_find(from_id="c", to_id="a", max_hops=1)["count"] == 0
    stats = vault.memory_graph_stats()
    assert pick(stats, "node_count", "total_edge_count", "connected_components", "density") == (4, 3, 1, 0.5)
    assert ids(stats["top_hubs"]) == ["a", "b", "c", "d"]


def test_activation_spreads_and_flows_back(vault, chain):
    levels = {each["id"]: each["activation"] for each in vault.memory_activate(seed_id="a")["results"]}
    # b = .88 * .74; d = .32 * .74; c = b * .82 * .78 * .74; a = 1 + (b * .88 * .78 + d * .32 * .72) * .74
    assert levels == {"a": 1.371, "b": 0.651, "c": 0.308, "d": 0.237}


def test_reinforcement_weakens_with_depth(vault, chain):
    updates = vault.memory_reinforce(id="a", delta_importance=0.2, spread=0.5, hops=2)["updates"]
    # c gains .2 * .5 * .9 * .62
    assert [pick(each, "id", "importance_after") for each in updates] == [("a", 0.7), ("b", 0.6), ("c", 0.556)]


def test_suggestions_weigh_tags_words_time_and_type(vault, chain):
    (suggestion,) = vault.memory_link_suggest(id="a", min_score=0.5)["suggestions"]
    assert pick(suggestion, "to_id", "score") == ("d", 0.75)  # .45 * 2 / 3 + .35 + .05 + .05


def test_graph_tools_see_the_oldest_of_many(vault):
    oldest = row("oldest", 999, content="Quince jelly"), row("twin", 998, content="Quince jelly")
    vault.load(*oldest, *(row(f"m{n}") for n in range(1100)), links=[("m7", "supports", "oldest")])
    assert vault.memory_neighbors(id="m7")["depth_by_node"] == {"m7": 0, "oldest": 1}
    assert (
        vault.memory_subgraph(query="uince jel")["seed_ids"]
        == vault.memory_activate(query="quince")["seeds"]
        == ["twin", "oldest"]
    )
    assert vault.memory_link_suggest(id="twin")["suggestions"][0]["to_id"] == "oldest"
    assert vault.memory_graph_stats()["node_count"] == 1102
    vault.http.post("/api/purge", json={"confirm": "PURGE ALL DATA"})  # spares the shared server the embedding
