import pytest

from tests.memoryvault.support import Vault, ids, pick, row
from tests.support.clients import Refused


def test_scores_follow_words_source_trust_links_and_age(vault):
    fact = row("f", 100, type="fact", content="Verified: we must maybe go", source="Oven  LOG")
    vault.load(fact, row("s"), row("c"), links=[("s", "supports", "f"), ("f", "contradicts", "c")])
    vault.memory_source_trust_set(source="oven log", trust="0.25")
    explained = vault.memory_explain_score(id="f")["explanation"]
    # .7 + .09 - .1 + .04 + .08 + .05 + .35 * .06 ln 3 - .09 - .055 - .16 * 100 / 365
    assert explained["dynamic_confidence"] == 0.694
    # .5 + .045 - .035 + .02 + .06 ln 3 - .18 * 40 / 365 - .0225
    assert explained["dynamic_importance"] == 0.554
    assert {"name": "hedge_penalty", "delta": -0.055} in explained["confidence_components"]
    assert pick(vault.memory_source_trust_get()["sources"][0], "source_key", "trust") == ("oven log", 0.25)


def test_a_recall_counts_at_once_and_in_every_answer(ana, vault):
    id = vault.save("Rye bread")
    assert [vault.memory_get(id=id)["access_count"] for _ in range(3)] == [0, 1, 2]
    counter = ana.scope.info.counter
    for _ in range(3):
        # .5 + .04 + .12 + .08 + .05 ln 4
        assert vault.memory_explain_score(id=id)["memory"]["importance"] == 0.809
        assert vault.http.get("/api/graph").json()["nodes"][0]["importance"] == 0.809
        ana.server.runtime.tally.flush()
    assert ana.scope.info.counter == counter


def test_a_read_only_credential_changes_no_score_and_writes_nothing(ana, vault):
    id, reader = vault.save("Rye bread"), Vault(ana, write=False)
    assert ids(reader.memory_search(query="rye")) == [reader.memory_get(id=id)["id"]]
    assert pick(vault.memory_get(id=id), "access_count", "importance") == (0, 0.66)
    assert (len(reader.mcp.tools()), len(vault.mcp.tools())) == (26, 45)
    assert reader.send(memories=[row("a")]).status_code == 403
    assert reader.http.post("/api/purge", json={"confirm": "PURGE ALL DATA"}).status_code == 403


def test_a_search_answers_while_a_write_holds_the_lock(ana, vault):
    id = vault.save("Rye bread")
    with ana.scope.transaction():
        assert [vault.memory_search(query="rye")[0]["access_count"] for _ in range(3)] == [0, 1, 2]
    ana.server.runtime.tally.flush()
    assert vault.memory_get(id=id)["access_count"] == 3


def test_the_three_dialects_share_one_memory(ana):
    vault = Vault(ana, ana.personal_id)
    old, new = vault.save("Ovens are lit at four"), vault.save("Ovens are lit at five")
    vault.link(new, "supersedes", old)
    (found,) = ana.search("ovens", scope_id=ana.personal_id)["entries"]
    assert found["entry_text"] == "Ovens are lit at five"
    assert "at five" in ana.mcp.memories_search(query="ovens")
    ana.mcp.memories_save(content="Prefers spelt flour")
    assert vault.memory_search(query="spelt")[0]["content"] == "Prefers spelt flour"
    ana.call("update_entry", scope_id=ana.personal_id, entry_id=found["id"], add_tags=["oven"])
    vault.memory_update(id=new, content="Ovens are lit at six")
    events = [line["event_type"] for line in vault.memory_changelog(entity_id=new)["entries"]]
    assert events == ["memory_updated", "memory_updated", "memory_created"]
    assert ana.get(found["id"], scope_id=ana.personal_id)["version"] == 3


def test_tags_come_back_as_written_and_match_whole(vault):
    art, party = vault.save("Sketch", tags="Art , Ink"), vault.save("Cake", tags="party,ink")
    saved = vault.memory_save(type="note", content="Pen", tags="ART,ink")
    assert ids(saved["suggested_links"]) == [art, party]
    stats = vault.memory_tag_stats()
    assert [pick(tag, "tag", "count") for tag in stats["tags"]] == [("ink", 3), ("art", 2)]
    assert stats["top_pairs"] == [{"tag_a": "art", "tag_b": "ink", "count": 2}]
    assert vault.memory_forget(tag="art")["ids"] == [art, saved["id"]]
    assert ids(vault.memory_list()) == [party]
    assert vault.memory_update(id=art, archived=False)["memory"]["tags"] == "Art , Ink"
    assert pick(vault.memory_stats(), "total", "archived") == (2, 1)


def test_forgetting_needs_a_filter_and_null_is_not_zero(vault):
    id = vault.save("Kept", importance=None)
    for arguments in ({}, {"tag": " , "}, {"max_importance": None, "mode": "HARD"}):
        with pytest.raises(Refused, match="at least one filter"):
            vault.memory_forget(**arguments)
    assert pick(vault.memory_get(id=id), "base_importance", "archived_at") == (0.5, None)


@pytest.mark.parametrize(
    "arguments", [{"content": "a\0"}, {"importance": "NaN"}, {"confidence": True}, {"title": 3}, {"tags": "x" * 20_001}]
)
def test_bad_input_is_refused_by_name(vault, arguments):
    with pytest.raises(Refused, match=next(iter(arguments))):
        vault.memory_save(**{"type": "note", "content": "Fine"} | arguments)
    assert vault.memory_list(limit=10**30) == "No memories found."


def test_long_queries_and_large_batches_work_and_old_matches_are_found(vault):
    tag = "a-tag-that-is-a-good-deal-longer-than-forty-eight-bytes"
    vault.load(
        row("old", 900, content="Сырники 100% rye_flour"), *(row(f"m{n}", content="rye", tags=tag) for n in range(150))
    )
    assert ids(vault.memory_search(query="what was it that we once wrote down about the сырники and rye"))[0] == "old"
    assert ids(vault.memory_search(query="old", mode="lexical")) == ["old"]
    for search, found in (("%", ["old"]), ("СЫРН", ["old"]), ("r_e", [])):
        assert ids(vault.http.get("/api/memories", params={"search": search}).json()["memories"]) == found
    assert vault.memory_temporal_cluster(limit_per_window=200)["total_memories"] == 150
    assert vault.memory_forget(tag=tag, mode="hard", limit=200)["deleted"] == 150


def test_a_pack_follows_links_leaves_out_the_superseded_and_cuts_to_fit(vault):
    rows = row("a", content="Sourdough"), row("old", content="Sourdough"), row("b", content="x" * 2000)
    vault.load(*rows, links=[("a", "supersedes", "old"), ("b", "supports", "a")])
    pack = vault.memory_context_pack(query="sourdough", mode="lexical", token_budget=200)
    first, second = pack["memories"]
    assert pack["context"].startswith("[1] (note) a [id: a]\nSourdough\n\n[2] (note) b [id: b]\nxxx")
    assert pick(second, "truncated", "included_via") == (True, {"via": "a", "relation": "supports"})
    assert second["relevance"] == pytest.approx(first["relevance"] * 0.88 * 0.5, abs=0.001)
    assert (pack["used_tokens_estimate"], pack["excluded"]["superseded"]) == (200, ["old"])


def test_clusters_are_weeks_from_monday(vault):
    monday = 1772409600
    vault.load(
        row("sun", created_at=monday - 1),
        row("mon", created_at=monday),
        row("tue", created_at=monday + 90_000),
        links=[("mon", "causes", "tue")],
    )
    before, week = vault.memory_temporal_cluster(start=0, end=monday + 90_001, window="week")["clusters"]
    assert (before["label"], week["label"]) == ("week of 2026-02-23", "week of 2026-03-02")
    assert (ids(week["memories"]), week["links"][0]["from_id"], week["window_end"]) == (
        ["mon", "tue"],
        "mon",
        monday + 90_001,
    )


def test_reindexing_embeds_what_meaning_then_finds(vault):
    vault.load(row("a", content="The van needs new tyres"), row("b", content="Butter is dear"), row("c", archived_at=1))
    assert pick(vault.memory_reindex(include_archived=True), "upserted", "deleted", "index_ready") == (2, 1, True)
    assert ids(vault.memory_search(query="vehicle wheels", mode="semantic", min_score=0.3)) == ["a"]


def test_the_manifest_and_the_release_notes_are_keepwells_own(vault):
    manifest = vault.tool_manifest()
    assert (manifest["server"]["name"], len({tool["definition_hash"] for tool in manifest["tools"]})) == (
        "keepwell",
        45,
    )
    assert [vault.tool_changelog(since_version=version)["count"] for version in ("0.0.9", "99.0.0")] == [1, 0]
