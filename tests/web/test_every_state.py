"""Every page and every call that reads works on an entry in every state, in each language and for each role.

The pages and the calls come from their declarations, so a new one is covered as soon as it exists.
"""

from contextlib import ExitStack, closing

import pytest

from keepwell.app import REGISTRY
from keepwell.domain.selection import Selection
from keepwell.domain.transfer.records import SourceFile
from keepwell.formats.reading import read_files
from keepwell.operations.curation import review
from keepwell.operations.entries import attachments, code_anchors, trash
from keepwell.operations.history import privacy, reading
from keepwell.operations.identity import profiles
from keepwell.operations.retrieval import searching
from keepwell.operations.retrieval.searching import Search
from keepwell.operations.transfer import snapshots
from keepwell.operations.transfer.imports import Import
from keepwell.transport.actions.declarations import Tool
from keepwell.web import languages
from keepwell.web.routing import PAGES
from tests.support.calls import call
from tests.support.people import Person
from tests.support.transcripts import RULE, captured, committed, with_edit
from tests.support.visitors import PASSWORD, signed_in

pytestmark = pytest.mark.one_database
ROLES = ("owner", "writer", "reader")
READS = [action for each in REGISTRY.dialects for action in (*each.tools, *each.endpoints) if not action.writes]
FILES = {
    "adr/0001-ledger.md": "# 1. Ledger imported\n\nDate: 2024-01-05\n\n## Status\n\nDeprecated\n\n## Decision\n\nInk",
    "long.md": "# Ledger split\n\n"
    + "".join(f"## Part {n}\n\n" + "The ledger grows. " * 200 + "\n\n" for n in range(2)),
}


def in_every_state(ana, leaver):
    """Fill Ana's scope, and return each entry's id by the name of its state."""
    scope, refs = ana.scope, [{"type": "file", "value": "ledger.py:3", "at": "abcdef0"}]
    ids = {
        name: ana.save(f"# Ledger {name}", tags=["ledger"], refs=refs)
        for name in ("plain", "replaced", "orphaned", "archived", "trashed", "stale")
    }
    ids["obsolete by hand"] = ana.save("Ledger obsolete", obsolete=True)
    ids["replacing"], deleted = (
        ana.save(f"Ledger after the {old} one", relations=[{"type": "replaces", "target": ids[old]}])
        for old in ("replaced", "orphaned")
    )
    ids["with a deleted author"] = leaver.save("Ledger of someone who left", ana.scope_id)
    leaver.call("update_entry", scope_id=ana.scope_id, entry_id=ids["plain"], entry_text="# Ledger edited")
    ana.call(
        "link_entries",
        entry_id=ids["plain"],
        add_relations=[{"type": "refines", "target": id} for id in list(ids.values())[1:]],
    )
    theirs = leaver.caller.scope(ana.scope_id).for_writing()
    privacy.share(theirs, captured(theirs, "Who keeps the ledger?", conversation="left", **with_edit("ledger.py")))
    committed(theirs, "Keep a ledger\n\nWe decided to keep the ledger in ink, because pencil fades.")
    captured(scope, RULE, "")
    signed_in(leaver)
    profiles.delete_account(leaver.caller, "::1", PASSWORD)
    review.archive(scope, ids["archived"])
    code_anchors.mark_stale(scope, ids["stale"], "It changed", ())
    for id in (ids["trashed"], deleted):
        trash.delete_entry(scope, id)
    list(Import(scope, read_files(SourceFile(path, text.encode()) for path, text in FILES.items())).run())
    found = searching.find(ana.scope, Search(selection=Selection(include_obsolete=True))).results
    imported = {entry.origin: entry.id for entry, _ in found if entry.origin}
    assert len(imported) >= 3, "a record, and the parts of a split text"
    return ids | imported


@pytest.fixture(scope="module")
def team(server):
    with ExitStack() as stack:
        people = {role: stack.enter_context(closing(Person(server))) for role in (*ROLES, "leaver")}
        ana = people["owner"]
        for role, person in list(people.items())[1:]:
            ana.share_with(person, "reader" if role == "reader" else "writer")
        states = in_every_state(ana, people["leaver"])
        ana.entries = searching.get_entries(ana.scope, list(states.values()), trashed_too=True).values()
        ana.attachment_id = attachments.attach(ana.scope, states["plain"], "ledger.txt", b"ledger")
        snapshots.take_snapshot(ana.scope)
        ana.record_id = reading.conversation(ana.scope, "left")[0].id
        yield {role: (people[role], signed_in(people[role])) for role in ROLES}


@pytest.mark.parametrize("language", languages.CODES)
@pytest.mark.parametrize("role", ROLES)
def test_no_page_fails(team, role, language):
    (person, http), (ana, _) = team[role], team["owner"]
    profiles.set_profile(person.caller, person.name, "UTC", language)
    ids = {"scope_id": ana.scope_id, "attachment_id": ana.attachment_id, "record_id": ana.record_id, "group_id": 1}
    home = f"/scopes/{ana.scope_id}"
    addresses = {f"{home}?{query}" for query in ("obsolete=1", "q=ledger&obsolete=1", "ref=ledger.py")}
    for entry in ana.entries:
        addresses |= {f"{home}/new?replaces={entry.id}", f"{home}/entries/{entry.id}/versions?version=1"}
        addresses |= {
            page.path.format(entry_id=entry.id, **ids) for page in PAGES if page.method == "GET" and not page.public
        }
    statuses = {address: http.get(address).status_code for address in addresses}
    statuses["ask"] = http.post(f"{home}/ask", data={"question": "ledger", "obsolete": 1}).status_code

    assert {address: status for address, status in statuses.items() if status >= 500} == {}
    assert [
        entry.id for entry in ana.entries if (statuses[f"{home}/entries/{entry.id}"] == 200) == bool(entry.trashed_at)
    ] == []


@pytest.mark.parametrize("role", ROLES)
def test_no_call_that_reads_fails(team, role):
    (person, _), (ana, _) = team[role], team["owner"]
    http, other = (
        person.http_with(person.add_key(default_scope_id=ana.scope_id)),
        min(ana.entries, key=lambda entry: entry.id),
    )
    answered = set()
    for action in READS:
        cases = {}
        for entry in ana.entries:
            known = {
                **dict.fromkeys(["scope_id", "scope"], ana.scope_id),
                **dict.fromkeys(["id", "seed_id", "from_id", "entity_id", "memory_id", "event_id"], entry.uid),
                **dict.fromkeys(["question", "query", "prompt", "key"], "ledger"),
                "entry_id": entry.id,
                "to_id": other.uid,
                "anchored": [entry.id],
                "attachment_id": ana.attachment_id,
                "include_obsolete": True,
                "explain": True,
                "changed_files": ["ledger.py"],
                "name": "Work",
            }
            arguments = {name: value for name, value in known.items() if name in action.schema["properties"]}
            cases[repr(arguments)] = arguments
        answered |= {action for arguments in cases.values() if not call(http, action, arguments)[0]}

    unanswered = [action.name for action in READS if action not in answered and isinstance(action, Tool)]
    assert unanswered == [], "a tool that refuses every call was not really tried"
