"""Connections and transactions.

Connections run in autocommit, so that a read is one round trip and holds nothing.
Transactions are opened in words, which also lets SQLite take its write lock up front.
"""

import json
import logging
import sqlite3
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from pydantic_core import from_json
from sqlalchemy import URL, Connection, Executable, Row, Table, create_engine, event, exc, make_url, text
from sqlalchemy.dialects import postgresql, sqlite

from keepwell.domain.errors import InvalidError, UnavailableError, UnusableDatabaseError
from keepwell.storage.db.prepared import OFTEN, Prepared

log = logging.getLogger(__name__)

BUSY_SECONDS = 60
_POSTGRESQL_PATIENCE = {"connect_timeout": 10, "keepalives_idle": 15, "keepalives_interval": 5, "keepalives_count": 3}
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
        """An insert that takes `on_conflict_do_update` and `on_conflict_do_nothing`."""
        return sqlite.insert(table) if self.is_sqlite else postgresql.insert(table)

    def lock(self, name: str) -> None:
        """Keep out other transactions that ask for this name. On SQLite a transaction is alone anyway."""
        if not self.is_sqlite:
            self.connection.exec_driver_sql("SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))", (name,))

    def analyze(self, table: Table) -> None:
        """Tell PostgreSQL's planner of a table that has grown, which autovacuum does only after a minute.

        Until then it keeps the plans made for an empty table, which read a whole scope for each foreign key or link.
        """
        if not self.is_sqlite:
            self.connection.exec_driver_sql(f"ANALYZE (SKIP_LOCKED) {table.name}")

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        """Undo the block alone if it raises."""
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


def _configure_postgresql(connection: Any, _record: object) -> None:
    # The server must notice a replica whose machine is gone, since that may hold a scope's lock.
    connection.execute(
        "SET tcp_keepalives_idle = 15; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3; "
        "SET tcp_user_timeout = 30000; SET jit = off"
    )
    connection.commit()


def _parsed(url: str, name: str) -> URL:
    if url.startswith("sqlite:///"):  # a path, which URL syntax would misread
        return URL.create("sqlite", database=url.removeprefix("sqlite:///"))
    try:
        parsed = make_url(url)
    except (exc.ArgumentError, ValueError):
        parsed = None
    if parsed is None or parsed.get_backend_name() not in ("postgres", "postgresql"):
        raise InvalidError("must start with postgresql:// or sqlite:///", name)
    return parsed.set(drivername="postgresql+psycopg")


def _code(error: exc.DBAPIError) -> str | None:
    return getattr(error.orig, "sqlite_errorname", None) or getattr(error.orig, "sqlstate", None)


def _unavailable(error: exc.DBAPIError) -> UnavailableError:
    log.error("The database failed: %s", str(error.orig).partition("\n")[0])
    if _code(error) in _DISK_FULL:
        return UnavailableError("The server's disk is full, so nothing was saved. Reading still works.")
    if _code(error) in _DAMAGED:
        return UnusableDatabaseError("The database is damaged. Its operator must restore a backup.")
    return UnavailableError("The database cannot be reached or written to now. Try again shortly.")


class Database(Reader):
    def __init__(self, url: str, name: str = "KEEPWELL_DATABASE_URL") -> None:
        """`name` is what a refusal calls the URL."""
        self.url = _parsed(url, name)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        try:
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
                connect_args={"timeout": BUSY_SECONDS} if self.is_sqlite else _POSTGRESQL_PATIENCE,
            )
        except ModuleNotFoundError:
            raise UnavailableError("PostgreSQL needs its driver: install Keepwell with the `postgres` extra.") from None
        event.listen(self.engine, "connect", _configure_sqlite if self.is_sqlite else _configure_postgresql)
        # SQLite's busy handler sleeps and polls; within a process, a lock hands over at once.
        self._one_writer: AbstractContextManager[object] = threading.Lock() if self.is_sqlite else nullcontext()
        self._prepared = cache(lambda statement: Prepared(OFTEN[statement], self.engine.dialect))

    @property
    def path(self) -> Path:
        """Of the SQLite file."""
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
    def transaction(self) -> Iterator[Transaction]:
        """Commit if the block ends well. What was committed is on disk."""
        with self._one_writer, self._begun("BEGIN IMMEDIATE" if self.is_sqlite else "BEGIN") as transaction:
            yield transaction

    def snapshot(self) -> AbstractContextManager[Transaction]:
        """Several reads of one moment, without holding up any writer."""
        return self._begun("BEGIN" if self.is_sqlite else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")

    @contextmanager
    def _begun(self, begin: str) -> Iterator[Transaction]:
        with self._connection(begin) as (connection, _):
            try:
                yield Transaction(connection)
                connection.exec_driver_sql("COMMIT")
            except BaseException:
                if not connection.invalidated:
                    connection.connection.rollback()
                raise

    @contextmanager
    def _connection(
        self, first: Executable | str, parameters: Mapping[str, Any] | None = None
    ) -> Iterator[tuple[Connection, Any]]:
        """A connection, and the result of a first statement that is safe to send twice.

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
