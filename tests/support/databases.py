"""Empty databases of both kinds."""

import os
import secrets
from contextlib import contextmanager

import psycopg

from tests.support.needs import need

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
