"""An invented installation with something in every table, and what a copy of it must still answer."""

from urllib.parse import urlsplit

from keepwell.domain.entries import Content
from keepwell.domain.history import Captured
from keepwell.operations.entries import attachments, saving
from keepwell.operations.entries.saving import Draft, Receipt
from keepwell.operations.history import capturing, forgetting
from keepwell.operations.identity import membership, terminals
from keepwell.storage.db import copying
from keepwell.storage.identity import group_rows, identity_rows
from tests.support.apps import App
from tests.support.transcripts import RULE, captured, with_edit
from tests.support.visitors import signed_in

WEBHOOK_SECRET = "hush-hush"
FILE = bytes(range(256))


def furnish(ana, luis):
    """Fill Ana's scope, and return a key whose default scope it is."""
    ana.share_with(luis, "writer")
    luis.share_with(ana, "reader")
    membership.leave(ana.caller.scope(luis.scope_id))
    ana.invite("guest@example.com", "reader")
    with ana.server.runtime.database.transaction() as tx:
        group = group_rows.insert(tx, f"Friends of {ana.email}", False)
        group_rows.add_person(tx, group, luis.caller.user)
        group_rows.set_role(tx, group.id, ana.scope_id, "reader")
        identity_rows.add(tx, luis.caller.user.id, "https://login.example.com", luis.email)
    terminals.start(ana.server.runtime, "192.0.2.1", "laptop")
    luis.add_key(scopes={ana.scope_id: False})
    App(ana.server).tokens(signed_in(ana))
    refs = [{"type": "issue", "value": "SHOP-7", "title": "Slow orders"}]
    old = ana.save("# Orders\nWe keep orders in MySQL.", event_date="2026-01-05", tags=["Shop", "db"])
    new = ana.save(
        "# Orders\nWe move orders to PostgreSQL.",
        event_date="2026-02-09",
        tags=["Shop"],
        refs=refs,
        relations=[{"type": "replaces", "target": old}],
    )
    ana.call("update_entry", entry_id=new, entry_text="# Orders\nWe move orders to PostgreSQL in March.")
    attachments.attach(ana.scope, new, "plan.pdf", FILE)
    luis.save("El almacén cierra los sábados. 倉庫 🏬", ana.scope_id, event_date="2026-02-10")
    ana.mcp.memories_save(content="Ana takes her tea without milk", static=True)

    key = ana.add_key(write=True, default_scope_id=ana.scope_id)
    vault = ana.mcp_with(key)
    one, other = (
        vault.memory_save(type="fact", key="carrier", content=f"Parcels go by {name}", source="Minutes")["id"]
        for name in ("rail", "road")
    )
    vault.memory_conflict_resolve(a_id=one, b_id=other, status="dismissed", note="Both, by distance")
    vault.memory_entity_resolve(canonical_id=one, alias_id=other)
    vault.memory_source_trust_set(source="Minutes", trust=0.9)
    vault.brain_policy_set(decay_days=45)
    hook = {"webhook_url": "https://hooks.example.com/in", "secret": WEBHOOK_SECRET}
    vault.memory_watch(mode="create", name="Paused", active=False, **hook)
    vault.brain_snapshot_create(label="Before spring")
    ana.call("delete_entry", entry_id=ana.save("A mistake, now in the trash"))

    for conversation in ("talk-0", "its fork"):
        said = Captured(kind="exchange", key="k", at=1_790_000_000, prompt="Which train?", conversation=conversation)
        capturing.store(ana.scope, [said])
    capturing.checkpoint(ana.scope, None)
    captured(ana.scope, RULE, **with_edit("tests.py"))
    captured(ana.scope, "A slip of the tongue", conversation="slip")
    forgetting.forget(ana.scope, "slip")
    noted = Draft(Content(text="Luis prefers trains", event_date=ana.caller.today, metadata={"user": "luis"}))
    saving.save_batch(ana.caller.personal_scope().for_writing(), {0: noted}, receipt=Receipt("first", "digest"))
    ana.server.runtime.tally.flush()
    empty = [name for name, count in copying.count_rows(ana.server.runtime.database).items() if not count]
    assert empty == ["erasures"], f"nothing is in {empty}"
    return key


def check_furnished(mcp, http, scope_id):
    """`mcp` and `http` have a key whose default scope is the furnished one, or one that its archive went into."""
    found = mcp.query_entries(scope_id=scope_id, question="orders", include_obsolete=True)["entries"]
    old, new = sorted((entry for entry in found if entry["title"] == "Orders"), key=lambda entry: entry["event_date"])
    assert (old["tags"], old["event_date"], old["replaced_by"]) == (["Shop", "db"], "2026-01-05", new["id"])
    new = mcp.get_entry(scope_id=scope_id, entry_id=new["id"])["entry"]
    assert (new["author"], new["refs"][0]["value"]) == ("Ana", "SHOP-7")
    versions = http.get("/api/v1/entries/versions", params={"scope_id": scope_id, "entry_id": new["id"]}).json()
    assert [version["entry_text"][-12:] for version in versions["versions"]] == ["QL in March.", " PostgreSQL."]
    link = mcp.get_attachment_download_url(scope_id=scope_id, attachment_id=new["attachments"][0]["id"])
    assert http.get(urlsplit(link["url"]).path).content == FILE
    spanish = mcp.query_entries(scope_id=scope_id, question="almacen")["entries"][0]
    assert (spanish["author"], spanish["entry_text"]) == ("Luis", "El almacén cierra los sábados. 倉庫 🏬")

    data = http.get("/api/export").json()["data"]
    assert len(data["memories"]) == 5
    assert data["memory_conflict_resolutions"][0]["note"] == "Both, by distance"
    assert len(data["memory_entity_aliases"]) == 1
    assert data["brain_source_trust"][0]["trust"] == 0.9
    assert data["brain_policy"]["decay_days"] == 45
    assert data["memory_watches"][0]["name"] == "Paused"
    (snapshot,) = mcp.brain_snapshot_list()["snapshots"]
    assert mcp.brain_snapshot_restore(snapshot_id=snapshot["id"])["restored"]["memories"] == 5
