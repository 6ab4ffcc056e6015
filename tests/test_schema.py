import re
import sqlite3
from contextlib import closing

import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text
from sqlalchemy.exc import IntegrityError

from keepwell.domain.errors import UnavailableError
from keepwell.domain.links import Edge
from keepwell.runtime import Runtime
from keepwell.settings import Settings
from keepwell.storage.db import schema
from keepwell.storage.db.database import Database
from keepwell.storage.entries import link_rows
from keepwell.storage.tables import metadata


def test_the_migrations_build_the_tables_that_the_code_expects(server):
    with server.runtime.database.transaction() as tx:
        assert compare_metadata(MigrationContext.configure(tx.connection), metadata) == []


def shape_of(file):
    """All that SQLite knows of its tables, apart from the order of their columns and constraints."""
    with closing(sqlite3.connect(file)) as connection:
        statements = connection.execute("SELECT name, sql FROM sqlite_master WHERE name NOT LIKE '%alembic%'")
        return {name: sorted(re.findall(r"\w[^,\n]*[^,\s]", (sql or "").replace('"', ""))) for name, sql in statements}


def test_a_new_sqlite_file_is_what_the_migrations_would_have_built(tmp_path):
    new, migrated = (Database(f"sqlite:///{tmp_path / name}") for name in ("new.db", "migrated.db"))
    with closing(new), closing(migrated):
        schema.migrate(new)
        with migrated.transaction() as tx:
            command.upgrade(schema.alembic_config(tx.connection), "head")
        assert shape_of(new.path) == shape_of(migrated.path)
        assert new.all(text("SELECT * FROM alembic_version")) == migrated.all(text("SELECT * FROM alembic_version"))


def test_a_link_across_scopes_cannot_be_stored(ana, luis):
    edge = Edge(ana.save("Hers"), luis.save("His"), "refines")
    with pytest.raises(IntegrityError), ana.scope.transaction() as tx:
        link_rows.insert(tx, edge)


def test_a_database_from_a_newer_keepwell_is_refused(tmp_path, database_url):
    settings = Settings(data_dir=tmp_path, database_url=database_url)
    runtime = Runtime.open(settings)
    with runtime.database.transaction() as tx:
        tx.run(text("UPDATE alembic_version SET version_num = '9999'"))
    runtime.close()
    with pytest.raises(UnavailableError, match="newer Keepwell"):
        Runtime.open(settings)
