"""Connections and transactions.

Connections run in autocommit, so that a read is one round trip and holds nothing.
Transactions are opened with an explicit BEGIN, which also lets SQLite take its write lock up front.
"""

import json
import logging
import sqlite3
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from pydantic_core import from_json
from sqlalchemy import URL, Connection, Executable, Row, Table, create_engine, event, exc, text
from sqlalchemy.dialects import postgresql, sqlite

from keepwell.domain.errors import UnavailableError, UnusableDatabaseError
from keepwell.storage.db.patience import PATIENCE_SECONDS, holding, is_optional
from keepwell.storage.db.postgresql import configure, parse_url
from keepwell.storage.db.prepared import OFTEN, Prepared

log = logging.getLogger(__name__)

BUSY_SECONDS = 60
_DISK_FULL = ("SQLITE_FULL", "SQLITE_IOERR_SHMSIZE", "53100")
_DAMAGED = ("SQLITE_CORRUPT", "SQLITE_CORRUPT_INDEX", "SQLITE_NOTADB", "XX001", "XX002")
_READ_ONLY = "25006"  # a PostgreSQL standby, which is what a failover may leave at the old address

_MANY = 200
_DOUBLINGS = frozenset(2**power for power in range(7, 16))
_KNOWN_ROWS = text("SELECT reltuples FROM pg_class WHERE oid = to_regclass(:name)")

Rows = Sequence[Row[*tuple[Any, ...]]]


class Reader(ABC):
    """Runs statements. Keyword arguments fill their bound parameters."""

    @abstractmethod
    def all(self, statement: Executable, /, **parameters: Any) -> Rows: ...

    def each(self, statement: Executable, /, **parameters: Any) -> Iterator[Row[*tuple[Any, ...]]]:
        """Yield the rows. Inside a transaction, only a few are in memory at a time."""
        yield from self.all(statement, **parameters)

    def first(self, statement: Executable, /, **parameters: Any) -> Row[*tuple[Any, ...]] | None:
        rows = self.all(statement, **parameters)
        return rows[0] if rows else None

    def column(self, statement: Executable, /, **parameters: Any) -> list[Any]:
        return [row[0] for row in self.all(statement, **parameters)]

    def value(self, statement: Executable, /, **parameters: Any) -> Any:
        row = self.first(statement, **parameters)
        return None if row is None else row[0]


@cache
def _insert(table: Table, returning_id: bool = False) -> Executable:
    return table.insert().returning(table.c.id) if returning_id else table.insert()


class Transaction(Reader):
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.is_sqlite = connection.dialect.name == "sqlite"

    def all(self, statement: Executable, /, **parameters: Any) -> Rows:
        return self.connection.execute(statement, parameters).all()

    def each(self, statement: Executable, /, **parameters: Any) -> Iterator[Row[*tuple[Any, ...]]]:
        with self.connection.execute(statement, parameters, execution_options={"yield_per": _MANY}) as result:
            yield from result

    def run(self, statement: Executable, /, **parameters: Any) -> int:
        """Run a change, and return how many rows it touched."""
        return self.connection.execute(statement, parameters).rowcount

    def insert(self, table: Table, /, **values: Any) -> int:
        """Add a row, and return its id."""
        id = int(self.value(_insert(table, returning_id=True), **values))
        if id in _DOUBLINGS:
            self.analyze(table)
        return id

    def insert_all(self, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
        if rows:
            self.connection.execute(_insert(table), rows)
        if len(rows) >= _MANY and not self.is_sqlite and self.value(_KNOWN_ROWS, name=table.name) < 5 * len(rows):
            self.analyze(table)

    def upsert(self, table: Table) -> sqlite.Insert | postgresql.Insert:
        """Return an insert that takes `on_conflict_do_update` and `on_conflict_do_nothing`."""
        return sqlite.insert(table) if self.is_sqlite else postgresql.insert(table)

    def lock(self, name: str) -> None:
        """Block other transactions that ask for this name until this one ends. SQLite has only one writer anyway."""
        if not self.is_sqlite:
            self.connection.exec_driver_sql("SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))", (name,))

    def analyze(self, table: Table) -> None:
        """Tell PostgreSQL's planner that a table has grown, which autovacuum does only after a minute.

        Until then it keeps the plans made for an empty table, which read a whole scope for each foreign key or link.
        """
        if not self.is_sqlite:
            self.connection.exec_driver_sql(f"ANALYZE (SKIP_LOCKED) {table.name}")

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        """If the block raises an error, undo its changes and keep the rest of the transaction."""
        self.connection.exec_driver_sql("SAVEPOINT item")
        try:
            yield
        except exc.DBAPIError:
            raise  # the whole transaction is lost, and SQLite may have rolled it back already
        except Exception:
            self.connection.exec_driver_sql("ROLLBACK TO item")
            self.connection.exec_driver_sql("RELEASE item")
            raise
        self.connection.exec_driver_sql("RELEASE item")


def _configure_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    for pragma in ("synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")


def _code(error: exc.DBAPIError) -> str | None:
    return getattr(error.orig, "sqlite_errorname", None) or getattr(error.orig, "sqlstate", None)


def _unavailable(error: exc.DBAPIError) -> UnavailableError:
    log.log(
        logging.DEBUG if is_optional() else logging.ERROR, "The database failed: %s", str(error.orig).partition("\n")[0]
    )
    if _code(error) in _DISK_FULL:
        return UnavailableError("The server's disk is full, so nothing was saved. Reading still works.")
    if _code(error) in _DAMAGED:
        return UnusableDatabaseError("The database is damaged. Its operator must restore a backup.")
    return UnavailableError("The database cannot be reached or written to now. Try again shortly.")


class Database(Reader):
    def __init__(self, url: str, name: str = "KEEPWELL_DATABASE_URL") -> None:
        """Prepare to connect to a database. `name` is what an error message calls the URL."""
        self.is_sqlite = url.startswith("sqlite:///")
        # The rest of a SQLite URL is a path, which URL syntax would misread.
        self.url = (
            URL.create("sqlite", database=url.removeprefix("sqlite:///")) if self.is_sqlite else parse_url(url, name)
        )
        self.engine = create_engine(
            self.url,
            isolation_level="AUTOCOMMIT",
            pool_size=8,
            max_overflow=-1,  # the thread pool is the bound
            pool_use_lifo=True,
            pool_reset_on_return=None,
            hide_parameters=True,
            json_serializer=partial(json.dumps, ensure_ascii=False, allow_nan=False),
            json_deserializer=from_json,
            connect_args={"timeout": BUSY_SECONDS} if self.is_sqlite else {},
        )
        event.listen(self.engine, "connect", _configure_sqlite if self.is_sqlite else configure)
        # SQLite's busy handler sleeps and polls; within a process, a lock hands over at once.
        self._one_writer = threading.Lock()
        self._prepared = cache(lambda statement: Prepared(OFTEN[statement], self.engine.dialect))

    @property
    def path(self) -> Path:
        """Return the path of the SQLite file."""
        return Path(str(self.url.database))

    def close(self) -> None:
        self.engine.dispose()

    def all(self, statement: Executable, /, **parameters: Any) -> Rows:
        if statement in OFTEN:
            # After a failure, the general path below connects again or says what is wrong.
            with suppress(self.engine.dialect.loaded_dbapi.Error), closing(self.engine.raw_connection()) as connection:
                return self._prepared(statement).rows(connection.cursor(), parameters)
        with self._connection(statement, parameters) as (_, result):
            return result.all()  # type: ignore[no-any-return]

    @contextmanager
    def transaction(self, *, alone: bool = False) -> Iterator[Transaction]:
        """Open a transaction that commits unless the block raises an error. What was committed is on disk.

        One that is `alone` waits until all others have ended, and keeps new ones waiting. On SQLite, each one is.
        """
        if self.is_sqlite:
            with self.writing_alone(), self._begun("BEGIN IMMEDIATE") as transaction:
                yield transaction
        else:
            with self._begun("BEGIN") as transaction:
                take = "pg_advisory_xact_lock" if alone else "pg_advisory_xact_lock_shared"
                transaction.connection.exec_driver_sql(f"SELECT {take}(hashtextextended(current_schema(), 1))")
                yield transaction

    def writing_alone(self) -> AbstractContextManager[None]:
        """Make this process's other writers to SQLite wait until the block ends."""
        return holding(self._one_writer)

    @contextmanager
    def connection(self) -> Iterator[Connection]:
        """Yield a connection that is in no transaction, for the statements that cannot run in one."""
        with self._connection("SELECT 1") as (connection, _):
            yield connection

    def snapshot(self) -> AbstractContextManager[Transaction]:
        """Open a transaction whose reads all see one moment, and which holds up no writer."""
        return self._begun("BEGIN" if self.is_sqlite else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")

    @contextmanager
    def _begun(self, begin: str) -> Iterator[Transaction]:
        with self._briefly_begun(begin) if is_optional() else self._connection(begin) as (connection, _):
            try:
                yield Transaction(connection)
                connection.exec_driver_sql("COMMIT")
            except BaseException:
                if not connection.invalidated:
                    connection.connection.rollback()
                raise

    @contextmanager
    def _briefly_begun(self, begin: str) -> Iterator[tuple[Connection, Any]]:
        """Begin a transaction that gives up on a lock after a moment."""
        milliseconds = int(PATIENCE_SECONDS * 1000)
        if not self.is_sqlite:
            with self._connection(f"{begin}; SET LOCAL lock_timeout = {milliseconds}") as begun:
                yield begun
            return
        with self._connection(f"PRAGMA busy_timeout = {milliseconds}") as (connection, _):
            try:
                begun = connection, connection.exec_driver_sql(begin)
            finally:
                connection.exec_driver_sql(f"PRAGMA busy_timeout = {int(BUSY_SECONDS * 1000)}")
            yield begun

    @contextmanager
    def _connection(
        self, first: Executable | str, parameters: Mapping[str, Any] | None = None
    ) -> Iterator[tuple[Connection, Any]]:
        """Yield a connection, and the result of a first statement that is safe to send twice.

        After a restart of the database every pooled connection is dead, which only that statement can reveal.
        """
        try:
            with self.engine.connect() as connection:
                send: Any = connection.exec_driver_sql if isinstance(first, str) else connection.execute
                try:
                    result = send(first, parameters)
                except exc.DBAPIError as error:
                    if not error.connection_invalidated:
                        raise
                    connection.rollback()
                    result = send(first, parameters)
                yield connection, result
        except exc.DBAPIError as error:
            if isinstance(error, exc.OperationalError) or _code(error) in (*_DAMAGED, _READ_ONLY):
                raise _unavailable(error) from error
            raise
