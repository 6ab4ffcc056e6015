import json
import sqlite3
from contextlib import closing
from random import Random
from uuid import uuid4

import pytest

from benchmarks.support.made_up_secrets import KINDS, is_leaked
from keepwell import KeepwellError, Memory
from keepwell.domain.entries import Content
from keepwell.domain.errors import InvalidError
from keepwell.operations.assist import asking
from keepwell.operations.core import embedding, entry_writes
from keepwell.operations.core.entry_writes import NewEntry
from keepwell.operations.identity import scopes
from keepwell.operations.outbound import llm
from keepwell.operations.retrieval import searching
from keepwell.operations.transfer import brains, snapshots
from tests.operating.test_old_data import unpack
from tests.support import old_data
from tests.support.clients import Refused, http_client
from tests.support.databases import rows_of
from tests.support.servers import serving
from tests.support.visitors import signed_in, words

API = "/api/keepwell"
TOKEN = KINDS["GitHub token"](Random(1))
PASSWORD = KINDS["Password"](Random(1))
TEXT = f"# Deploy with {TOKEN.written}\n\nThe release job pushes tags."
SETTINGS = {"instructions": "", "language": "en", "context_ranking": True}
CLEAN = "# Deploy with [redacted:github-token]\n\nThe release job pushes tags."


def choose(person, policy):
    for scope_id in (person.scope_id, person.personal_id):
        answer = person.http.put(f"{API}/secrets", json={"scope": scope_id, "policy": policy})
        assert answer.json() == {"scope_id": scope_id, "policy": policy}


def stored(person):
    return str([rows_of(person.server, scope_id) for scope_id in (person.scope_id, person.personal_id)])


def native(person, method, path, **body):
    answer = person.http.request(method, API + path, json=body)
    if answer.is_error:
        raise Refused(answer.json())
    return answer.json()


def vault_id(person):
    return person.mcp.memory_save(type="note", content="Releases are weekly.")["id"]


def page(person, path, **form):
    if not hasattr(person, "browser"):
        person.browser = signed_in(person)
    answer = person.browser.post(f"/scopes/{person.scope_id}{path}", data=form, follow_redirects=True)
    if answer.is_error:
        raise Refused(words(answer).replace(TOKEN.written, ""))  # the form keeps what was typed
    return words(answer)


WRITES = {
    "save": lambda p: native(p, "POST", "/entries", entries=[{"text": TEXT}]),
    "title": lambda p: native(p, "POST", "/entries", entries=[{"text": "Deploys", "title": TOKEN.written}]),
    "tag": lambda p: native(p, "POST", "/entries", entries=[{"text": "Deploys", "tags": [TOKEN.written]}]),
    "metadata": lambda p: native(p, "POST", "/entries", entries=[{"text": "A", "metadata": {"a": [{"b": TEXT}]}}]),
    "reference": lambda p: p.call(
        "link_entries",
        entry_id=p.save("A"),
        add_refs=[{"type": "url", "value": f"https://x.example/?t={TOKEN.written}"}],
    ),
    "edit": lambda p: native(p, "PATCH", f"/entries/{p.save('Deploys')}", text=TEXT),
    "replace": lambda p: native(p, "POST", f"/entries/{p.save('Deploys')}/replace", text=TEXT),
    "keepwell_save": lambda p: p.mcp.keepwell_save(text=TEXT),
    "update_entry": lambda p: p.call("update_entry", entry_id=p.save("Deploys"), entry_text=TEXT),
    "memories_save": lambda p: p.mcp.memories_save(content=TEXT),
    "memory_save": lambda p: p.mcp.memory_save(type="fact", content="A", key=TOKEN.written, tags=f"a, {TOKEN.written}"),
    "memory_update": lambda p: p.mcp.memory_update(id=vault_id(p), content=TEXT),
    "memory_merge": lambda p: p.mcp.memory_merge(memory_ids=[vault_id(p), vault_id(p)], merged_content=TEXT),
    "objective_set": lambda p: p.mcp.objective_set(title=f"Rotate {TOKEN.written}"),
    "link": lambda p: native(
        p, "POST", f"/entries/{p.save('A')}/links", type="refines", target=p.save(uuid4().hex), label=TEXT
    ),
    "memory_link": lambda p: p.mcp.memory_link(from_id=vault_id(p), to_id=vault_id(p), label=TEXT),
    "conflict note": lambda p: p.mcp.memory_conflict_resolve(
        a_id=vault_id(p), b_id=vault_id(p), status="dismissed", note=TEXT
    ),
    "alias note": lambda p: p.mcp.memory_entity_resolve(canonical_id=vault_id(p), alias_id=vault_id(p), note=TEXT),
    "trust note": lambda p: p.mcp.memory_source_trust_set(source="Minutes", trust=0.9, notes=TEXT),
    "snapshot": lambda p: p.mcp.brain_snapshot_create(summary=TEXT),
    "context": lambda p: scopes.configure_scope(p.scope, name="Work", context=TEXT, **SETTINGS),
    "new page": lambda p: page(p, "/new", text=TEXT),
    "edit page": lambda p: page(p, f"/entries/{p.save('Deploys')}/edit", text=TEXT, version=1),
}


@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
@pytest.mark.one_database
def test_every_way_to_write_follows_the_scopes_policy(ana, write):
    choose(ana, "refuse")
    with pytest.raises((Refused, InvalidError), match="github-token") as refusal:
        write(ana)
    assert not is_leaked(TOKEN, str(refusal.value))

    choose(ana, "redact")
    assert "was replaced by a marker" in str(write(ana))
    assert "[redacted:github-token]" in stored(ana)
    assert TOKEN.hidden.lower() not in stored(ana).lower()

    choose(ana, "warn")
    assert "There seems to be a secret (github-token)" in str(write(ana))
    assert TOKEN.written in stored(ana)


def test_a_new_scope_redacts_and_a_batch_loses_only_the_refused_entry(ana):
    with_secret, without = ana.save_all([TEXT, "Releases are weekly."])
    assert "github-token" in with_secret["warnings"][0]
    assert "warnings" not in without
    assert ana.get(with_secret["entry_id"])["entry_text"] == CLEAN
    choose(ana, "refuse")
    assert [result["ok"] for result in ana.save_all([f"Also {TOKEN.written}", "Builds are nightly."])] == [False, True]


def test_a_repeated_save_is_still_a_duplicate_and_a_repeated_edit_changes_nothing(ana):
    choose(ana, "redact")
    first, again = ana.save_all([TEXT]), ana.save_all([TEXT])
    assert (again[0]["entry_id"], again[0]["duplicate"]) == (first[0]["entry_id"], True)
    edited = ana.call("update_entry", entry_id=first[0]["entry_id"], entry_text=TEXT)
    assert (edited["changed"], edited["version"], edited["entry"]["entry_text"]) == (False, 1, CLEAN)


def test_an_entry_from_before_the_policy_can_be_tagged_and_cleaned(ana):
    choose(ana, "warn")
    entry_id = ana.save(TEXT)
    choose(ana, "refuse")
    assert "warnings" not in ana.call("update_entry", entry_id=entry_id, add_tags=["ci"])
    assert ana.call("update_entry", entry_id=entry_id, entry_text=CLEAN)["version"] == 3


def test_the_insert_step_reads_the_policy_from_the_scopes_row(ana):
    scope, content = ana.scope, Content(text=TEXT, event_date=ana.caller.today)
    new = NewEntry(content, embedding.embed(scope.runtime, content))
    choose(ana, "redact")
    with scope.transaction() as tx:
        ((entry_id, _),) = entry_writes.insert(scope, tx, [new])
    assert searching.get_entry(scope, entry_id).content.text == CLEAN
    choose(ana, "refuse")
    with pytest.raises(InvalidError, match="refuses"), scope.transaction() as tx:
        entry_writes.insert(scope, tx, [new])


@pytest.mark.parametrize("policy", ["redact", "refuse"])
def test_a_snapshot_comes_back_as_it_was_stored(ana, policy):
    choose(ana, "warn")
    entry_id = ana.save(TEXT)
    taken = snapshots.take_snapshot(ana.scope).snapshot.uid
    choose(ana, policy)
    ana.call("update_entry", entry_id=entry_id, entry_text="Deploys use a token.")
    snapshots.restore_snapshot(ana.scope, taken)
    assert ana.get(entry_id)["entry_text"] == TEXT


def test_a_memory_is_forgotten_by_the_text_that_was_sent(ana):
    ana.mcp.memories_save(content=TEXT)
    assert ana.mcp.memories_forget(content=TEXT) == "Forgot 1 memory."


@pytest.mark.parametrize(("before", "after"), [("warn", "redact"), ("refuse", "refuse")])
def test_an_upgrade_redacts_from_then_on_unless_the_owner_chose_and_changes_no_entry(tmp_path, before, after):
    about = unpack(old_data.FOLDER / "schema-0008", tmp_path / "keepwell.db")
    with closing(sqlite3.connect(tmp_path / "keepwell.db")) as connection, connection:
        connection.execute("UPDATE scopes SET secrets = ? WHERE history_of IS NULL", [before])
        connection.execute("UPDATE entries SET text = ? WHERE text LIKE 'El alma%'", [TEXT])
    with serving(tmp_path, embedding_model="none") as server, http_client(server.url, about["key"]) as http:
        assert {each["secrets"] for each in http.get(f"{API}/scopes").json()["scopes"]} == {after}
        assert TEXT in [entry["text"] for entry in http.get(f"{API}/entries").json()["entries"]]


def test_asks_model_gets_no_secret_from_the_question_the_entries_or_the_settings(ana, monkeypatch):
    sent, secrets = [], [KINDS[kind](Random(3)) for kind in ("Private key", "Slack token", "npm token", "OpenAI key")]
    in_entry, in_title, in_context, in_question = (secret.written for secret in secrets)
    choose(ana, "warn")
    ana.save(
        f"# Signing {in_title}\n\nInvoices are signed by the billing job. {'Really. ' * 100}{in_entry} Keep it safe."
    )
    scopes.configure_scope(ana.scope, name="Work", context=in_context, **SETTINGS | {"instructions": in_context})
    monkeypatch.setattr(ana.server.runtime.settings, "llm_url", "http://127.0.0.1/")
    monkeypatch.setattr(llm, "complete", lambda _, *messages: sent.extend(messages))
    evidence = asking.gather(ana.scope, f"Which job signs invoices? I use {in_question}", include_obsolete=False)
    asking.write_answer(ana.scope, evidence)
    assert "billing job" in str(sent)
    assert not any(is_leaked(secret, "".join(sent)) for secret in secrets)


def test_only_the_owner_chooses_and_the_settings_page_offers_it(ana, luis):
    ana.share_with(luis, "writer")
    assert luis.http.put(f"{API}/secrets", json={"scope": ana.scope_id, "policy": "redact"}).status_code == 403
    assert ana.http.put(f"{API}/secrets", json={"policy": "ignore"}).status_code == 400
    assert "When a save holds a secret" in page(ana, "/settings", name="Work", language="en", secrets="refuse")
    assert ana.scope.info.secrets == "refuse"


@pytest.mark.parametrize("policy", ["redact", "refuse"])
def test_a_memoryvault_import_brings_no_secret_in_its_snapshots_or_changelog(ana, luis, policy):
    choose(luis, "warn")
    saved = luis.mcp.memory_save(type="note", content=TEXT)
    luis.mcp.brain_snapshot_create()
    if policy == "refuse":
        choose(ana, policy)
        with pytest.raises(KeepwellError, match="refuses"):
            brains.import_brain(ana.scope, json.loads(b"".join(brains.export_brain(luis.caller.personal_scope()))))
    luis.mcp.memory_update(id=saved["id"], content="Deploys use a token.")
    exported = json.loads(b"".join(brains.export_brain(luis.caller.personal_scope())))
    assert TOKEN.written in json.dumps(exported)
    choose(ana, policy)
    counts = brains.import_brain(ana.scope, exported)
    assert (counts.memories, counts.snapshots) == (1, 1)
    assert not is_leaked(TOKEN, stored(ana))


def test_the_library_warns_and_a_redacting_folder_holds_no_secret(tmp_path):
    with Memory(tmp_path / "warns") as memory:
        memory._api.set_secrets_policy("warn")
        entry = memory.add(TEXT)
        assert "github-token" in entry.warnings[0]
        assert entry == memory.get(entry.id)
        assert "metadata" in memory.update(entry.id, metadata={"password": PASSWORD.written}).warnings[0]
    with Memory(tmp_path / "redacts") as memory:
        entry = memory.add(TEXT, metadata={"db": {"password": PASSWORD.written}, "n": 1}, idempotency_key="once")
        assert (entry.text, entry.metadata) == (CLEAN, {"db": {"password": "[redacted:secret]"}, "n": 1})
        assert memory.search("what pushes the tags?")[0].id == entry.id

    def files(name):
        return "".join(path.read_text("latin-1") for path in (tmp_path / name).rglob("*") if path.is_file())

    for secret in (TOKEN, PASSWORD):
        assert is_leaked(secret, files("warns"))
        assert not is_leaked(secret, files("redacts"))


@pytest.mark.parametrize("kind", ["Private key", "Anthropic key", "PostgreSQL URL"])
def test_hooks_print_no_secret_even_where_they_cut_one(ana, kind):
    secret = KINDS[kind](Random(2))
    choose(ana, "warn")
    for length in (0, 250, 560):
        ana.save(f"Invoices are signed by the billing job. {'Really. ' * (length // 8)}{secret.written} Keep it safe.")
    scopes.configure_scope(ana.scope, name="Work", context=f"{'Billing. ' * 120}{secret.written}", **SETTINGS)
    for told in (native(ana, "POST", "/brief"), native(ana, "POST", "/recall", prompt="Which job signs invoices?")):
        assert "Invoices are signed" in told["text"]
        assert "[redacted:" in told["text"]
        assert not is_leaked(secret, told["text"])
