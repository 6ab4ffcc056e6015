"""No call for one of an application's users reads or changes the entries of another."""

import base64
import random
from contextlib import closing

import pytest

from keepwell import Memory
from keepwell.client.api import Api
from keepwell.client.remote import Remote
from keepwell.operations.core import events
from keepwell.operations.curation import aliases
from keepwell.operations.retrieval import searching
from keepwell.operations.transfer import snapshots
from keepwell.storage.entries import link_rows
from tests.imports.support import counts, texts, upload
from tests.support.databases import rows_of
from tests.support.people import Person
from tests.support.servers import serving
from tests.support.visitors import signed_in, words

API = "/api/keepwell"
USERS = [None, "ana", "Ana", "ana ", "a%", "0"]
SUBJECTS = ["I live in Oslo", "I live in Rome", "I am allergic to peanuts", "I am allergic to milk"]


def opened(person):
    return Memory(url=person.server.url, key=person.key, scope=person.scope_id)


def random_call(chance, user, own, others):
    """Return a request for one user. Its text is one that other users say too, and its tag is the user's own."""
    named, text, tags = {"user": user} if user else {}, chance.choice(SUBJECTS), [f"mark{USERS.index(user)}"]
    mine, theirs, messages = chance.choice(own), chance.choice(others), [{"role": "user", "content": text}]
    entry = {"text": text, "tags": tags, "key": chance.choice([None, "home"]), **named}
    calls = [
        ("POST", f"{API}/entries", {"entries": [entry], "similar": True, "deduplicate": True}),
        ("POST", f"{API}/entries", {"entries": [entry | {"links": [{"type": "replaces", "entry_id": theirs}]}]}),
        ("POST", f"{API}/messages", {"messages": messages, "tags": tags, **named}),
        ("POST", f"{API}/search", {"question": text, "history": True, **named}),
        ("POST", f"{API}/entries/{mine}/replace", {"text": f"{text} now"}),
        ("POST", f"{API}/review", {"action": chance.choice(["merge", "prefer"]), "ids": [mine, theirs]}),
        ("DELETE", f"{API}/entries/{mine}", {}),
        *(("GET", f"{API}/{path}", named) for path in ("entries", "review", "trash")),
    ]
    if not user:
        return chance.choice(calls)
    mem0 = {"user_id": user}
    calls += [
        ("POST", f"{API}/entries", {"entries": [entry | {"replaces": theirs}], "skip_bad_links": True}),
        ("POST", "/v3/memories/add/", {"messages": messages, "categories": tags, **mem0}),
        ("POST", "/v3/memories/search/", {"query": text, "filters": mem0}),
        ("POST", "/v3/memories/", {"filters": mem0}),
    ]
    rare = [("DELETE", "/v1/memories/", mem0), ("POST", f"{API}/users/forget", named)]
    return chance.choice(rare if chance.random() < 0.05 else calls)


@pytest.mark.one_database
def test_random_calls_for_one_user_leave_the_others_unread_and_unchanged(ana):
    chance, http = random.Random(21), ana.http_with(ana.add_key(write=True, default_scope_id=ana.scope_id))
    first = [{"text": text, "user": user, "tags": [f"mark{at}"]} for at, user in enumerate(USERS) for text in SUBJECTS]
    ids = {user: [] for user in USERS}
    for entry in http.post(f"{API}/entries", json={"entries": first}).json()["entries"]:
        ids[entry["user"]].append(entry["id"])

    def view(user):
        """Return all that a user has, and the scores of their search, which other users' words must not move."""
        named = {"user": user, "include_obsolete": True}
        hits = http.post(f"{API}/search", json={"question": "allergic in Oslo", **named}).json()["hits"]
        return http.request("GET", f"{API}/entries", json=named).json(), [(hit["id"], hit["score"]) for hit in hits]

    statuses = set()
    for user in chance.sample(USERS * 2, 12):
        others = [each for each in USERS if each != user]
        before, foreign = list(map(view, others)), [id for each in others for id in ids[each]]
        for _ in range(12):
            method, path, body = random_call(chance, user, ids[user], foreign)
            answer = http.request(method, path, json=body)
            statuses.add(answer.status_code)
            assert not any(f"mark{USERS.index(each)}" in answer.text for each in others), (path, body)
            assert answer.is_error or not any(f'"id":{id},' in answer.text for id in foreign), (path, body)
        assert list(map(view, others)) == before, user
    assert {200, 400} <= statuses <= {200, 400, 404, 409}


def test_review_pairs_no_entries_whose_metadata_disagree(ana):
    def findings(*metadata):
        scope = ana.add_scope(str(metadata))
        texts = [("Allergic to nuts.", None), ("Allergic to nuts.", None), ("Oslo", "home"), ("Rome", "home")]
        entries = [
            {"text": text, "key": key, "metadata": own} for (text, key), own in zip(texts, metadata * 2, strict=True)
        ]
        ana.http.post(f"{API}/entries", json={"scope": scope, "entries": entries})
        found = ana.http.get(f"{API}/review", params={"scope": scope}).json()
        return len(found["duplicates"]), len(found["conflicts"])

    assert findings({"user": "ana"}, {"user": "raj"}) == (0, 0)
    assert findings({"user": "ana"}, {"user": "ana", "seen": True}) == (1, 1)


@pytest.mark.one_database
@pytest.mark.parametrize("format", ["archive", "markdown", "memoryvault"])
def test_an_export_keeps_each_entry_with_its_user(ana, luis, format):
    with opened(ana) as hers, opened(luis) as his:
        hers.add_many([{"text": "I like tea.", "user": user} for user in USERS])
        if format == "memoryvault":
            name, exported = "export.json", ana.http_with(ana.add_key(default_scope_id=ana.scope_id)).get("/api/export")
        else:
            name, exported = "export.zip", ana.http.get(f"{API}/export?scope={ana.scope_id}&format={format}")
        file = {"scope": luis.scope_id, "name": name, "content": base64.b64encode(exported.content).decode()}

        luis.http.post(f"{API}/import/file", json=file)

        assert [[entry.text for entry in his.list(user=user)] for user in USERS] == [["I like tea."]] * len(USERS)


@pytest.mark.one_database
def test_an_import_links_no_entries_of_two_users(ana):
    replacing = {"origin": "b", "text": "Rome", "user": "raj", "links": [{"type": "replaces", "target": "a"}]}
    records = [{"origin": "a", "text": "Oslo", "user": "ana"}, replacing]

    ana.http.post(f"{API}/import", json={"scope": ana.scope_id, "records": records})

    with opened(ana) as memory:
        assert [(each.text, each.links) for each in memory.list(user="ana")] == [("Oslo", [])]


@pytest.mark.one_database
def test_an_import_gives_each_memory_its_user_and_rewrites_no_entry_of_another(ana):
    memories = [{"id": at, "memory": f"Fact {at}", "user_id": user} for at, user in enumerate(USERS, 1)]
    assert counts(upload(ana.scope, {"mem0.json": memories})) == {"added": len(USERS)}
    assert counts(upload(ana.scope, {"mem0.json": memories})) == {"unchanged": len(USERS)}

    report = upload(ana.scope, {"mem0.json": [each | {"memory": "Secret", "user_id": "raj"} for each in memories]})

    assert (counts(report), len(report.skipped)) == ({}, len(USERS))
    assert [texts(ana.scope.of_user(user)) for user in USERS] == [[each["memory"]] for each in memories]


def test_the_changelog_the_aliases_and_the_count_of_links_leave_out_users(ana):
    http = ana.http_with(ana.add_key(write=True, default_scope_id=ana.scope_id))
    new = [{"text": f"# {user} {n}", "user": user} for user in (None, "raj") for n in "ab"]
    ids = [each["id"] for each in http.post(f"{API}/entries", json={"entries": new}).json()["entries"]]
    uids = [searching.get_entry(ana.scope, id).uid for id in ids]
    for at in (0, 2):
        aliases.map_aliases(ana.scope, uids[at], [uids[at + 1]], confidence=1, note=None, archive=False)
    fact = http.post(f"{API}/entries/{ids[2]}/replace", json={"text": "# raj c"})
    said = http.post("/v3/memories/add/", json={"messages": "Hello", "user_id": "raj"}).json()["results"][0]["id"]

    logged = str(events.changelog(ana.scope, 100))

    assert fact.is_success
    assert [word in logged for word in ("None a", "raj", *uids[2:], said)] == [True, False, False, False, False]
    assert "raj a" in str(events.changelog(ana.scope, 100, entity_id=uids[2]))
    assert [each.alias.uid for each in aliases.list_aliases(ana.scope, 100)] == [uids[1]]
    assert link_rows.count_all(ana.scope.db, every_user=False).total() == 1


@pytest.mark.one_database
def test_a_second_move_brings_no_forgotten_user_back(ana, luis):
    with opened(ana) as hers, opened(luis) as his:
        hers.add_many([{"text": "I like tea.", "user": user} for user in ("raj", "mei")])

        def move():
            for part in Api(Remote(ana.server.url, ana.key), ana.scope_id).export_parts():
                Api(Remote(luis.server.url, luis.key), luis.scope_id).import_part(part["content"])
            return [len(list(his.list(user=user))) for user in ("raj", "mei")]

        assert move() == [1, 1]
        his.forget_user("raj")
        assert move() == [0, 1]


@pytest.mark.one_database
def test_a_reader_and_a_stale_tab_on_the_users_page(ana, luis):
    ana.share_with(luis, "reader")
    home, owner, reader = f"/scopes/{ana.scope_id}", signed_in(ana), signed_in(luis)
    with opened(ana) as memory:
        entry, _ = memory.add_many([{"text": "Peanuts.", "user": user, "tags": [user]} for user in ("raj", "mei")])
    assert ["/users/forget" in http.get(f"{home}/users").text for http in (owner, reader)] == [True, False]
    assert reader.post(f"{home}/users/forget", data={"name": "raj"}).status_code == 403
    assert "Peanuts" in words(reader.get(f"{home}?user=raj"))
    editor = owner.get(f"{home}/entries/{entry.id}/edit").text
    assert all(f'data-source="{home}/{path}?user=raj"' in editor for path in ("suggestions", "tags/suggestions"))

    for notice in ("The user is forgotten.", "That user was forgotten already."):
        assert notice in words(owner.post(f"{home}/users/forget", data={"name": "raj"}, follow_redirects=True))

    assert "This user has no entries" in words(reader.get(f"{home}?user=raj"))
    stale = owner.post(f"{home}/entries/{entry.id}/edit?user=raj", data={"text": "Walnuts.", "version": 1})
    assert f'action="{home}/new?user=raj"' in stale.text


def test_a_forgotten_user_is_in_no_row_and_no_file(tmp_path, database_url):
    with serving(tmp_path, database_url) as server, closing(Person(server)) as ana, opened(ana) as memory:
        memory.add("I like tea.", user="raj")
        memory.update(memory.add("# Zanzibar one", user="quixote", idempotency_key="k").id, "# Zanzibar two")
        memory.delete(memory.add([{"role": "user", "content": "Zanzibar three"}], user="quixote")[0].id)
        assert snapshots.take_snapshot(ana.scope).snapshot.memory_count == 2

        memory.forget_user("quixote")

        files = b"".join(file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()).decode("latin-1")
        left = (files + str(rows_of(server, ana.scope_id))).lower()
        assert [word in left for word in ("zanzibar", "quixote", "like tea")] == [False, False, True]


@pytest.mark.one_database
def test_members_choose_a_user_in_the_web_app_and_owners_forget_one(ana, luis):
    ana.share_with(luis, "writer")
    home, owner, writer = f"/scopes/{ana.scope_id}", signed_in(ana), signed_in(luis)
    with opened(ana) as memory:
        memory.add_many(
            [{"text": "Peanuts make me ill.", "user": "a&b"}, {"text": "Milk makes me ill.", "user": "raj"}]
        )
        assert "All entries here belong to users" in words(writer.get(home))
        assert f'href="{home}?user=a%26b"' in writer.get(f"{home}/users").text

        writer.post(f"{home}/new?user=a%26b", data={"text": "Shellfish makes me ill."})

        for page in (
            writer.get(f"{home}?user=a%26b&q=ill"),
            writer.post(f"{home}/ask?user=a%26b", data={"question": "ill"}),
        ):
            assert [word in words(page) for word in ("Peanuts", "Shellfish", "Milk")] == [True, True, False]
        assert [http.post(f"{home}/users/forget", data={"name": "a&b"}).status_code for http in (writer, owner)] == [
            403,
            303,
        ]
        assert [
            each["user"] for each in ana.http.get(f"{API}/users", params={"scope": ana.scope_id}).json()["users"]
        ] == ["raj"]
