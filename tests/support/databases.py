"""Empty databases of both kinds, and a look at all that one holds."""

import os
import secrets
from contextlib import contextmanager

import psycopg
from sqlalchemy import select

from keepwell.operations.core import embedding
from keepwell.storage.tables import metadata, scopes
from tests.support.needs import need
from tests.support.servers import eventually

KINDS = ["sqlite", "postgresql"]


@contextmanager
def empty_database(kind):
    """The URL of a new database, or None for the SQLite file in the data folder."""
    if kind == "sqlite":
        yield None
        return
    cluster = need(os.environ.get("KEEPWELL_TEST_POSTGRES"), "a PostgreSQL URL in KEEPWELL_TEST_POSTGRES")
    name = f"keepwell_test_{secrets.token_hex(6)}"
    with psycopg.connect(cluster, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
    try:
        yield f"{cluster.rpartition('/')[0]}/{name}"
    finally:
        with psycopg.connect(cluster, autocommit=True) as admin:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


def rows_of(server, scope_id, settled=True):
    """Every row of every table that belongs to the scope or its history; `settled` waits for embedding to catch up."""
    eventually(lambda: not (settled and embedding.has_backlog(server.runtime)))
    server.runtime.tally.flush()
    columns = [table.c.id if table.name == "scopes" else table.c.get("scope_id") for table in metadata.sorted_tables]
    with_history = select(scopes.c.id).where((scopes.c.id == scope_id) | (scopes.c.history_of == scope_id))
    ids = [scope_id, *server.runtime.database.column(with_history)]
    chosen = {
        column.table.name: select(column.table).where(column.in_(ids)) for column in columns if column is not None
    }
    return {name: sorted(map(repr, server.runtime.database.all(statement))) for name, statement in chosen.items()}
