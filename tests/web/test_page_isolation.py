"""No page reaches into someone else's scope. The cases come from the declarations, so a new page is covered."""

from contextlib import closing

import pytest
from sqlalchemy import select

from keepwell.access import OwnerScope, WriteScope
from keepwell.operations.entries import attachments
from keepwell.operations.history import proposals
from keepwell.operations.identity import credentials, membership
from keepwell.operations.transfer import snapshots
from keepwell.operations.webhooks import watches
from keepwell.storage.tables import metadata
from keepwell.web.routing import PAGES, needs_of
from tests.support.people import Person
from tests.support.transcripts import RULE, captured
from tests.support.visitors import signed_in, visitor

pytestmark = pytest.mark.one_database

SECRET = "zanzibar"
PRIVATE_WORD = "kathmandu"  # in the owner's history, which no guest may read either
PRIVATE = [page for page in PAGES if not page.public]
IN_A_SCOPE = [page for page in PRIVATE if "{scope_id}" in page.path]


class Target:
    """A scope with something of everything, and the means to aim any page at it."""

    def __init__(self, server):
        self.owner, self.writer, self.reader = (Person(server, name) for name in ("Ana", "Luis", "Mei"))
        self.owner.share_with(self.writer, "writer")
        self.owner.share_with(self.reader, "reader")
        entry = self.owner.save(f"# Ledger {SECRET}", tags=[SECRET])
        membership.invite(self.owner.scope, "guest@example.com", "reader")
        self.ids = {
            "scope_id": self.owner.scope_id,
            "entry_id": entry,
            "attachment_id": attachments.attach(self.owner.scope, entry, f"{SECRET}.txt", SECRET.encode()),
            "user_id": self.reader.caller.user.id,
            "uuid": credentials.active(self.owner.caller, "key")[0].uuid,
            "snapshot": snapshots.take_snapshot(self.owner.scope, SECRET).snapshot.uid,
            "record_id": captured(self.owner.scope, f"{RULE} Ledger {PRIVATE_WORD}"),
            "proposal_id": proposals.waiting(self.owner.scope, 1)[0].id,
            "watch": watches.create_watch(self.owner.scope, SECRET).uid,
        }
        self.form = dict.fromkeys(["text", "name", "question", "q", "value"], "ledger") | {"version": 1, "plan": "free"}
        self.form |= {"target": entry, "replaces": entry, "relation": "replaces", "type": "branch", "language": "en"}
        self.form |= {"entry": entry, "entries": f"{entry} {self.owner.save(SECRET)}"}
        self.form |= {"email": "guest@example.com", "role": "writer", "confirm": "Work", "scopes": self.owner.scope_id}

    def state(self):
        database, scope_id = self.owner.server.runtime.database, self.owner.scope_id
        tables = [table for table in metadata.tables.values() if "scope_id" in table.c]
        rows = [sorted(map(str, database.all(select(t).where(t.c.scope_id == scope_id)))) for t in tables]
        return rows, self.owner.scope.info, self.reader.caller.user, len(credentials.active(self.owner.caller, "key"))

    def attempt(self, http, page, headers=None, may_read=False, **ids):
        sent = {"data" if page.method == "POST" else "params": self.form}
        answer = http.request(page.method, page.path.format(**self.ids | ids), headers=headers, **sent)
        assert may_read or SECRET not in answer.text, page.path
        assert PRIVATE_WORD not in answer.text, page.path
        return answer.status_code


@pytest.fixture(scope="module")
def target(server):
    made = Target(server)
    with closing(made.owner):
        yield made


@pytest.fixture(autouse=True)
def _nothing_changes(target):
    before = target.state()
    yield
    assert target.state() == before


def test_a_stranger_finds_nothing_not_even_through_a_scope_of_their_own(target, luis):
    http = signed_in(luis)
    for page in IN_A_SCOPE:
        assert target.attempt(http, page) == 404, page.path
    for page in PRIVATE:
        assert target.attempt(http, page, scope_id=luis.add_scope("Own")) < 500, page.path


def test_a_guest_is_held_to_their_role(target):
    for guest, beyond in ((target.reader, (WriteScope, OwnerScope)), (target.writer, (OwnerScope,))):
        http = signed_in(guest)
        for page in PRIVATE:
            if needs_of(page.view).get("scope") in beyond or page.path.startswith("/operator"):
                assert target.attempt(http, page, may_read=True) == 403, page.path


def test_no_page_shows_a_guest_the_owners_private_history(target):
    http = signed_in(guest := Person(target.owner.server, "Noa"))
    with closing(guest):
        target.owner.share_with(guest, "writer")
        for page in IN_A_SCOPE:
            if "{record_id}" in page.path or "{proposal_id}" in page.path:
                assert target.attempt(http, page, may_read=True) == 404, page.path
            elif page.method == "GET":
                assert target.attempt(http, page, may_read=True) < 500, page.path
        membership.remove_member(target.owner.scope, guest.caller.user.id)


def test_a_key_opens_no_page(server, target):
    headers = {"Authorization": f"Bearer {target.owner.key}", "Cookie": f"auth_token={target.owner.key}"}
    http = visitor(server)
    assert {target.attempt(http, page, headers) for page in PRIVATE} == {303, 401}


def test_no_form_is_taken_from_another_site(target):
    http = signed_in(target.owner)
    for headers in ({"Origin": "http://localhost:1"}, {"Origin": "null"}, {"Sec-Fetch-Site": "cross-site"}):
        assert {target.attempt(http, page, headers, ticket="x") for page in PAGES if page.method == "POST"} == {403}
