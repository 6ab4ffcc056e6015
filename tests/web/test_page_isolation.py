"""No page reaches into someone else's scope. The cases come from the declarations, so a new page is covered."""

from contextlib import closing
from uuid import uuid4

import pytest
from sqlalchemy import select

from keepwell.access import OwnerScope, WriteScope
from keepwell.operations.entries import attachments
from keepwell.operations.history import proposals
from keepwell.operations.identity import administration, credentials, groups, membership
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
        self.owner.invite("guest@example.com", "reader")
        self.operator, self.grouped = Person(server, "Olga", operator=True), Person(server, "Gus")
        group_id = self.owner.share_through_group(self.grouped, "reader", self.operator, name=f"{SECRET} {uuid4()}")
        self.ids = {
            "group_id": group_id,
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
        self.form |= {"group": group_id}
        self.form |= {"entry": entry, "entries": f"{entry} {self.owner.save(SECRET)}"}
        self.form |= {"email": "guest@example.com", "role": "writer", "confirm": "Work", "scopes": self.owner.scope_id}

    def state(self):
        database, scope_id = self.owner.server.runtime.database, self.owner.scope_id
        tables = [table for table in metadata.tables.values() if "scope_id" in table.c]
        rows = [sorted(map(str, database.all(select(t).where(t.c.scope_id == scope_id)))) for t in tables]
        rows.append(groups.describe(self.operator.caller, self.ids["group_id"]))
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
    only_reading = (WriteScope, OwnerScope)
    for guest, beyond in (
        (target.reader, only_reading),
        (target.grouped, only_reading),
        (target.writer, (OwnerScope,)),
    ):
        http = signed_in(guest)
        for page in PRIVATE:
            if needs_of(page.view).get("scope") in beyond or page.path.startswith(("/operator", "/groups", "/audit")):
                assert target.attempt(http, page, may_read=True) == 403, page.path


@pytest.mark.parametrize("loss", ["their group", "their ownership", "their account"])
def test_no_page_opens_for_someone_who_has_lost(target, person, loss):
    http = signed_in(former := person("Fay"))
    if loss == "their group":
        groups.add_people(target.operator.caller, target.ids["group_id"], [former.email])
    else:
        target.owner.share_with(former, "owner")
    assert http.get(f"/scopes/{target.owner.scope_id}").status_code == 200
    if loss == "their account":
        administration.set_disabled(target.operator.caller, former.caller.user.id, True)
        assert {target.attempt(http, page) for page in PRIVATE} == {303, 401}
    if loss == "their group":
        groups.remove_person(target.operator.caller, target.ids["group_id"], former.caller.user.id)
    else:
        membership.remove_member(target.owner.scope, former.caller.user.id)
    if loss != "their account":
        assert {target.attempt(http, page) for page in IN_A_SCOPE} == {404}


@pytest.mark.parametrize("role", ["writer", "owner"])
def test_no_page_shows_a_member_the_owners_private_history(target, role):
    http = signed_in(guest := Person(target.owner.server, "Noa"))
    with closing(guest):
        target.owner.share_with(guest, role)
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
