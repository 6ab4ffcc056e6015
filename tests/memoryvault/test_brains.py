import pytest

from keepwell.domain.dates import DAY
from keepwell.operations.core import events
from keepwell.operations.entries import trash
from tests.memoryvault.support import Vault, ids, pick, row
from tests.support.clients import Refused
from tests.support.clock import travel
from tests.support.databases import rows_of


@pytest.fixture
def filled(ana, vault):
    first = ana.save("# Decision\n", event_date="2020-02-02", refs=[{"type": "issue", "value": "7"}])
    ana.save("Detail", relations=[{"type": "refines", "target": first}])
    vault.load(row("a", 90, type="fact", key="k", title="Zanzibar"), row("b", 80, type="fact", key="k"), row("c", 70))
    vault.memory_decay()
    vault.memory_get(id="a")
    vault.memory_conflict_resolve(a_id="b", b_id="a", status="resolved", canonical_id="a")
    vault.memory_entity_resolve(canonical_id="a", alias_id="c")
    vault.memory_source_trust_set(source="log", trust=0.9)
    vault.brain_policy_set(decay_days=9)
    vault.memory_watch(mode="create", name="w", webhook_url="http://127.0.0.1:9/", active=False, secret="hush")
    return vault.brain_snapshot_create(label="then")["snapshot_id"]


def content(data):
    return {name: rows for name, rows in data.items() if name != "memory_changelog"}


def test_an_export_imports_whole_into_two_accounts_and_twice(vault, filled, person):
    exported = vault.export()
    assert pick(exported["memories"][-1], "id", "access_count") == ("a", 1)
    assert exported["memories"][-1]["last_decayed_at"]
    assert exported["memory_watches"][0]["webhook_url"] and "hush" not in str(exported)
    for other in (Vault(person("Bo")), Vault(person("Cy")), vault):
        for _ in range(2):
            assert other.send(**exported).json()["imported"]["memories"] == 5
        assert content(other.export()) == content(exported)
        assert other.memory_conflicts(min_confidence=0)["conflicts"] == []
        assert other.brain_snapshot_restore(snapshot_id=filled)["restored"]["links"] == 3


@pytest.mark.parametrize(
    "memories", [[{"content": " "}, 3], [row("new"), row("bad", content="a\0")], [row("ms", created_at=2e12)]]
)
def test_a_refused_import_changes_nothing(ana, vault, memories):
    vault.save("Kept")
    before = rows_of(ana.server, ana.scope_id)
    assert vault.send("overwrite", memories=memories).status_code == 400
    assert rows_of(ana.server, ana.scope_id) == before


def test_an_import_that_fails_half_way_changes_nothing(ana, vault, filled):
    before = rows_of(ana.server, ana.scope_id)
    watches = [{"name": str(n)} for n in range(501)]
    assert "500 watches" in vault.send("overwrite", memories=[row("new")], memory_watches=watches).json()["error"]
    assert rows_of(ana.server, ana.scope_id) == before


def test_strategies(ana, vault):
    vault.load(row("a"), row("b"))
    counts = vault.send("skip_existing", memories=[row("a", content="New"), row("c", type="odd")]).json()["imported"]
    assert (*pick(counts, "memories", "skipped"), vault.memory_get(id="a")["content"]) == (1, 1, "About a")
    assert pick(
        vault.load(links=[("a", "supersedes", "b"), ("b", "supersedes", "a"), ("a", "related", "?")]),
        "memory_links",
        "skipped",
    ) == (1, 1)
    vault.send("overwrite", memories=[row("a", content="New")])
    assert [memory["content"] for memory in vault.memory_list()] == ["New"]
    assert {entry.uid for entry in trash.list_trash(ana.scope, 10)} == {"b", "c"}


def test_a_snapshot_merges_or_replaces(vault, filled):
    before = content(vault.export())
    vault.memory_delete(id="a")
    vault.memory_update(id="b", content="Changed")
    vault.brain_policy_set(decay_days=10**9)
    later = vault.save("Later")
    vault.link(later, "supports", "b")
    vault.brain_snapshot_restore(snapshot_id=filled, restore_policy=False)
    assert {later, "a"} <= set(ids(vault.memory_list()))
    assert vault.brain_policy_get()["policy"]["decay_days"] == 3650
    vault.brain_snapshot_restore(snapshot_id=filled, mode="replace")
    assert content(vault.export()) == before
    vault.brain_policy_set(snapshot_retention=1)
    assert vault.brain_snapshot_create()["pruned_snapshots"] == vault.brain_snapshot_list()["count"] == 1


def test_only_the_owner_overwrites_replaces_purges_or_shortens_retention(ana, filled, writer):
    before = rows_of(ana.server, ana.scope_id)
    assert writer.send("overwrite", memories=[row("new")]).status_code == 403
    assert writer.http.post("/api/purge", json={"confirm": "PURGE ALL DATA"}).status_code == 403
    with pytest.raises(Refused, match="owner"):
        writer.brain_snapshot_restore(snapshot_id=filled, mode="replace")
    with pytest.raises(Refused, match="owner"):
        writer.brain_policy_set(retention_days=7)
    assert rows_of(ana.server, ana.scope_id) == before


def test_a_purge_empties_every_table(ana, vault, filled):
    vault.memory_delete(id="c")
    assert vault.http.post("/api/purge", json={"confirm": "yes"}).status_code == 400
    assert vault.http.post("/api/purge", json={"confirm": "PURGE ALL DATA"}).json()["purged"] == {
        "memories": 4,
        "links": 2,
    }
    assert {table for table, rows in rows_of(ana.server, ana.scope_id).items() if rows} == {"scopes", "members"}
    assert vault.memory_search(query="zanzibar") == "No memories found."


def test_time_empties_the_trash_from_snapshots_too_and_prunes_the_changelog(ana, vault, filled):
    vault.memory_delete(id="a")
    assert "Zanzibar" not in str(vault.export())
    vault.brain_policy_set(retention_days=7)
    with travel(row("then", -31)["created_at"] + DAY):
        trash.expire(ana.server.runtime)
        assert "Zanzibar" not in str(rows_of(ana.server, ana.scope_id))
        assert vault.memory_changelog()["count"] > 0
        events.prune(ana.server.runtime)
    assert pick(vault.brain_snapshot_list()["snapshots"][0], "memory_count", "link_count") == (4, 1)
    assert (vault.memory_changelog()["count"], vault.memory_stats()["total"]) == (0, 4)
