"""No credential reaches into a scope that it lacks, and a read-only one changes nothing.

The cases come from the declarations, so a new tool or route is covered as soon as it exists.
"""

import json
from contextlib import closing

import pytest

from keepwell.app import REGISTRY
from keepwell.domain.chat import ChatMessage
from keepwell.domain.entries import Content
from keepwell.operations.curation import policies
from keepwell.operations.entries import attachments, batches, trash, users
from keepwell.operations.identity import administration, groups, membership, scopes
from keepwell.operations.retrieval import searching
from keepwell.operations.transfer import brains, snapshots
from keepwell.operations.webhooks import watches
from tests.support.calls import call
from tests.support.databases import rows_of
from tests.support.people import Person
from tests.support.sample_calls import SECRET, Stock, arguments_for, name_of, said

pytestmark = pytest.mark.one_database

REMOVING_OWN_WORDS = {"forget_conversation", "erase_record", "exchange_tombstones"}  # a reader may call these
GROUPS = {
    f"{dialect.name} {kind}": actions
    for dialect in REGISTRY.dialects
    for kind, actions in (("tools", dialect.tools), ("routes", dialect.endpoints))
    if actions
}


def stock(person, scope_id, word):
    scope = person.caller.scope(scope_id).as_owner()
    brains.purge(scope)
    scopes.configure_scope(scope, name=word, context=word, instructions=word, language="en", context_ranking=True)
    fields = {"tags": ["ledger", word], "refs": [{"type": "issue", "value": "LEDGER-1", "title": word}]}
    first = person.save(f"# Ledger {word}", scope_id, **fields)
    second = person.save(f"# Ledger again {word}", scope_id, relations=[{"type": "refines", "target": first}], **fields)
    person.save("ledger", scope_id, tags=[word])
    entries = [searching.get_entry(scope, entry_id) for entry_id in (first, second)]
    trash.delete_entry(scope, trashed := person.save(f"Deleted {word}", scope_id))
    owners = dict.fromkeys(["agent_id", "app_id", "run_id"], "ledger") | {"team": "web"}
    users.save_messages(
        scope,
        [ChatMessage("user", f"Ledger of {word}")],
        Content(text="", event_date=scope.caller.today, user="ledger", tags=("ledger",), metadata=owners),
        then=lambda tx, saved: batches.record(tx, "ledger", "add", [saved[0].uid]),
    )
    policies.set_trust(scope, "ledger", 0.9, word)
    kept = snapshots.take_snapshot(scope, word).snapshot.uid, watches.create_watch(scope, word).uid
    return Stock(
        scope_id,
        entries,
        attachments.attach(scope, first, f"{word}.txt", word.encode()),
        *kept,
        trashed,
        *said(scope, word),
    )


@pytest.fixture(scope="module")
def victim(server):
    with closing(Person(server, "Vera")) as vera:
        vera.stocks = [stock(vera, scope_id, SECRET) for scope_id in (vera.scope_id, vera.personal_id)]
        yield vera


@pytest.mark.parametrize("actions", GROUPS.values(), ids=GROUPS)
@pytest.mark.parametrize("who", ["another account", "a key to another scope"])
def test_a_credential_reaches_nothing_in_a_scope_that_it_lacks(server, person, victim, who, actions):
    intruder = person("Ivo") if who == "another account" else victim
    own = stock(intruder, intruder.add_scope("Own"), "ordinary")
    grant = {"write": True} if who == "another account" else {"scopes": {own.scope_id: True}}
    http = intruder.http_with(intruder.add_key(default_scope_id=own.scope_id, **grant))
    before = [rows_of(server, theirs.scope_id) for theirs in victim.stocks]

    for action in actions:
        # A dialect that names no scope makes the same call for either, so it is made once.
        cases = {
            json.dumps(arguments): (theirs, arguments)
            for theirs in victim.stocks
            for scope_id, near in ((theirs.scope_id, theirs), (own.scope_id, theirs), (own.scope_id, own))
            for arguments in arguments_for(action, scope_id, near, theirs)
        }
        for theirs, arguments in cases.values():
            refused, answer = call(http, action, arguments)
            assert SECRET not in answer, name_of(action)
            assert refused or theirs.scope_id not in (arguments.get("scope_id"), arguments.get("scope"))
        if action.writes or action.name in REMOVING_OWN_WORDS:
            assert SECRET not in str(rows_of(server, own.scope_id, settled=False)), name_of(action)
            mine = searching.get_entries(intruder.caller.scope(own.scope_id), [entry.id for entry in own.entries])
            assert not any(entry.content.marked_replaced_by for entry in mine.values()), name_of(action)
            own = stock(intruder, own.scope_id, "ordinary")

    assert [rows_of(server, theirs.scope_id) for theirs in victim.stocks] == before


@pytest.mark.parametrize("actions", GROUPS.values(), ids=GROUPS)
@pytest.mark.parametrize("who", ["a read-only key", "a key that writes elsewhere", "a reader", "a reading group"])
def test_read_access_changes_nothing(server, person, victim, who, actions):
    theirs = victim.stocks[0]
    if who in ("a reader", "a reading group"):
        reader = person("Rita")
        if who == "a reader":
            victim.share_with(reader, "reader")
        else:
            victim.share_through_group(reader, "reader", person("Olga", operator=True))
        key, watched = reader.add_key(write=True, default_scope_id=theirs.scope_id), [theirs]
    else:
        elsewhere = {victim.add_scope("Elsewhere"): True} if who == "a key that writes elsewhere" else {}
        granted = {each.scope_id: False for each in victim.stocks} | elsewhere
        key, watched = victim.add_key(scopes=granted, default_scope_id=theirs.scope_id), victim.stocks
    http, before = victim.http_with(key), [rows_of(server, each.scope_id) for each in watched]

    for action in actions:
        for arguments in arguments_for(action, theirs.scope_id, theirs, theirs):
            call(http, action, arguments)

    assert [rows_of(server, each.scope_id) for each in watched] == before


@pytest.mark.parametrize("loss", ["their group", "their ownership", "their account"])
def test_no_call_works_for_someone_who_has_lost(server, person, victim, loss):
    theirs, former, operator = victim.stocks[0], person("Fay"), person("Olga", operator=True)
    if loss == "their group":
        group_id = victim.share_through_group(former, "writer", operator)
    else:
        victim.share_with(former, "owner")
    http = former.http_with(former.add_key(write=True, default_scope_id=theirs.scope_id))
    assert SECRET in http.get("/api/keepwell/entries").text
    if loss == "their group":
        groups.remove_person(operator.caller, group_id, former.caller.user.id)
    elif loss == "their ownership":
        membership.remove_member(victim.scope, former.caller.user.id)
    else:
        administration.set_disabled(operator.caller, former.caller.user.id, True)
    statuses, before = set(), rows_of(server, theirs.scope_id)
    http.event_hooks["response"].append(lambda answer: statuses.add(answer.status_code))

    for action in (each for actions in GROUPS.values() for each in actions):
        arguments = list(arguments_for(action, theirs.scope_id, theirs, theirs))[1]
        assert SECRET not in call(http, action, arguments)[1], name_of(action)

    assert rows_of(server, theirs.scope_id) == before
    assert (statuses == {401}) == (loss == "their account")


@pytest.mark.parametrize("actions", GROUPS.values(), ids=GROUPS)
def test_the_same_calls_do_work_for_the_owner(server, ana, actions):
    """Otherwise the tests above could pass on arguments that are merely wrong."""
    own = stock(ana, ana.personal_id, SECRET)
    for action in actions:
        writes = action.writes or action.name in REMOVING_OWN_WORDS
        before = writes and rows_of(server, own.scope_id, settled=False)

        answers = [call(ana.http, action, arguments) for arguments in arguments_for(action, own.scope_id, own, own)]

        assert not all(refused for refused, _ in answers), (name_of(action), answers)
        if writes and not name_of(action).startswith("GET"):  # only the owner may list the trash
            assert rows_of(server, own.scope_id, settled=False) != before, name_of(action)
            own = stock(ana, own.scope_id, SECRET)


@pytest.mark.parametrize("actions", GROUPS.values(), ids=GROUPS)
def test_not_even_an_owner_reaches_another_owners_private_history(server, ana, luis, actions):
    luis.share_with(ana, "owner")
    ana.scope_id = luis.scope_id
    his = luis.caller.scope(ana.scope_id).for_writing()
    http = ana.http_with(ana.add_key(write=True, default_scope_id=ana.scope_id))
    own = stock(ana, ana.scope_id, "ordinary")
    theirs = Stock(*own[:-3], *said(his, SECRET))
    store_id, before = his.history_stores()[0].id, rows_of(server, his.history_stores()[0].id)

    for action in (each for each in actions if "purge" not in each.name):
        for scope_id in (ana.scope_id, store_id):
            for arguments in arguments_for(action, scope_id, theirs, theirs):
                assert SECRET not in call(http, action, arguments | {"entry_id": theirs.record_id})[1], name_of(action)

    assert rows_of(server, store_id) == before


def test_counts_cover_only_the_scope_asked_about(ana):
    other = ana.add_scope("Other")
    ana.save_all(["Ledger one", {"entry_text": "Ledger old", "obsolete": True, "tags": ["old"]}], scope_id=other)
    (saved,) = ana.save_all(["Ledger one"])

    assert (saved["duplicate"], saved["similar"]) == (False, [])
    for answer in (ana.search(), ana.search("ledger")):
        assert (answer["total_candidates"], answer["omitted_obsolete"]) == (1, 0)
    assert ana.call("list_tags")["tags"] == []


def test_deleting_an_entry_and_its_scope_spares_the_same_text_elsewhere(ana, luis):
    hers, his = ana.save("The same words"), luis.save("The same words")
    ana.call("delete_entry", entry_id=hers)
    scopes.delete_scope(ana.scope)
    assert [entry["id"] for entry in luis.search("same words")["entries"]] == [his]
    assert not any(rows_of(ana.server, ana.scope_id).values())
