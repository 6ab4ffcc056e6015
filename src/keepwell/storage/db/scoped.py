"""Handles that tie statements to one scope."""

import secrets
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from sqlalchemy import Executable, Row, Table, update

from keepwell.domain.errors import NotFoundError
from keepwell.domain.identity.accounts import Credential, SecretsPolicy
from keepwell.storage.db.database import Database, Reader, Rows, Transaction
from keepwell.storage.db.sql import SCOPE
from keepwell.storage.tables import scopes
from keepwell.storage.tables.people import SECRETS_POLICY

_RAISE_COUNTER = (
    update(scopes)
    .where(scopes.c.id == SCOPE)
    .values(counter=scopes.c.counter + 1)
    .returning(scopes.c.counter, scopes.c.epoch, SECRETS_POLICY.label("secrets"))
)


class ScopeReader(Reader):
    """A reader that is tied to one scope. It supplies the scope's id to every `in_scope` condition.

    It also supplies one of the application's users, or none, to every `OF_USER` condition.
    """

    def __init__(self, source: Reader, scope_id: int, user: str = "") -> None:
        self._source = source
        self.scope_id, self.user = scope_id, user

    def of_user(self, user: str) -> "ScopeReader":
        return ScopeReader(self._source, self.scope_id, user)

    def all(self, statement: Executable, /, **parameters: Any) -> Rows:
        return self._source.all(statement, scope=self.scope_id, for_user=self.user, **parameters)

    def each(self, statement: Executable, /, **parameters: Any) -> Iterator[Row[*tuple[Any, ...]]]:
        return self._source.each(statement, scope=self.scope_id, for_user=self.user, **parameters)


class ScopeWriter(ScopeReader):
    """One numbered change to a scope, which is locked until the transaction ends."""

    def __init__(
        self, transaction: Transaction, scope_id: int, actor_id: int | None, credential: Credential | None = None
    ) -> None:
        super().__init__(transaction, scope_id)
        self.transaction = transaction
        self.actor_id, self.credential = actor_id, credential
        raised = self.first(_RAISE_COUNTER)
        if raised is None:
            raise NotFoundError("Scope {scope_id} does not exist.", scope_id=scope_id)
        self.change: int = raised.counter
        self.epoch: str = raised.epoch
        self.secrets: SecretsPolicy = raised.secrets
        self.now = time.time()

    def run(self, statement: Executable, /, **parameters: Any) -> int:
        return self.transaction.run(statement, scope=self.scope_id, for_user=self.user, **parameters)

    def insert(self, table: Table, /, **values: Any) -> int:
        return self.transaction.insert(table, scope_id=self.scope_id, **values)

    def insert_all(self, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
        self.transaction.insert_all(table, [{"scope_id": self.scope_id, **row} for row in rows])

    def savepoint(self) -> AbstractContextManager[None]:
        return self.transaction.savepoint()

    def new_epoch(self) -> None:
        """Make every process rebuild its index, since the change feed cannot report rows that are gone."""
        self.epoch = random_epoch()
        self.run(update(scopes).where(scopes.c.id == SCOPE).values(epoch=self.epoch))


def random_epoch() -> str:
    return secrets.token_hex(8)


@contextmanager
def change_scope(
    database: Database, scope_id: int, actor_id: int | None = None, credential: Credential | None = None
) -> Iterator[ScopeWriter]:
    with database.transaction() as transaction:
        yield ScopeWriter(transaction, scope_id, actor_id, credential)
