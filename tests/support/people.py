"""Accounts on a server under test."""

import secrets
from contextlib import ExitStack
from functools import cached_property

from keepwell.access import acting_as
from keepwell.operations.identity import accounts, administration, credentials, groups, membership, scopes
from keepwell.storage.identity import scope_rows
from tests.support.clients import http_client, mcp_client


class Person:
    """A new account with one scope and a key to everything. Close it to close its clients."""

    def __init__(self, server, name="Ana", *, time_zone="UTC", plan=None, operator=False):
        self.server, self.name = server, name
        self.email = f"{name.lower()}.{secrets.token_hex(4)}@example.com"
        self.password_link = accounts.add_user(server.runtime, self.email, name, time_zone)
        if operator:
            administration.set_operator(server.runtime, None, self.caller.user, True)
        if plan:
            accounts.set_plan(server.runtime, self.caller.user, plan)
        self.scope_id = self.add_scope("Work")
        self.key = self.add_key(write=True)
        self._stack = ExitStack()

    def close(self):
        self._stack.close()

    @property
    def caller(self):
        return acting_as(self.server.runtime, accounts.find_user(self.server.runtime, self.email))

    @property
    def scope(self):
        """For calling operations that no tool offers."""
        return self.caller.scope(self.scope_id).as_owner()

    @property
    def personal_id(self):
        return self.caller.personal_scope().id

    def add_scope(self, name):
        return scopes.create_scope(self.caller, name)

    def add_key(self, **grant):
        return credentials.create_key(self.caller, "Test", credentials.Grant(**grant))

    def share_with(self, other, role):
        with self.server.runtime.database.transaction() as tx:
            scope_rows.add_member(tx, self.scope_id, other.caller.user.id, role)

    def invite(self, email, role):
        return membership.invite_all(self.scope, [email], role)[email]

    def share_through_group(self, other, role, operator, name=None):
        """Make a group of these two people, give it a role in the scope, and return its id."""
        group_id = groups.create(operator.caller, name or f"Team {secrets.token_hex(4)}")
        groups.add_people(operator.caller, group_id, [self.email, other.email])
        groups.set_role(self.scope, group_id, role)
        return group_id

    def mcp_with(self, key, path="/mcp", **options):
        return self._stack.enter_context(mcp_client(self.server.url + path, key, **options))

    def http_with(self, key):
        return self._stack.enter_context(http_client(self.server.url, key))

    @cached_property
    def mcp(self):
        return self.mcp_with(self.key)

    @cached_property
    def http(self):
        return self.http_with(self.key)

    def call(self, tool, /, **arguments):
        """One of mem4dev's tools, in the person's own scope unless another is named."""
        return self.mcp.call(tool, **{"scope_id": self.scope_id} | arguments)

    def save_all(self, entries, **scope):
        """The results for any number of entries, each a text or an object."""
        entries = [{"entry_text": entry} if isinstance(entry, str) else entry for entry in entries]
        batches = (entries[start : start + 20] for start in range(0, len(entries), 20))
        return [
            result for batch in batches for result in self.call("add_entries_bulk", entries=batch, **scope)["results"]
        ]

    def save(self, text, scope_id=None, **fields):
        (result,) = self.save_all([{"entry_text": text, **fields}], scope_id=scope_id or self.scope_id)
        assert result["ok"], result
        assert not result["link_errors"], result
        return result["entry_id"]

    def search(self, question=None, **arguments):
        return self.call("query_entries", question=question, **arguments)

    def get(self, entry_id, **scope):
        return self.call("get_entry", entry_id=entry_id, **scope)["entry"]
