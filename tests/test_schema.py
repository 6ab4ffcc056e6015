import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text
from sqlalchemy.exc import IntegrityError

from keepwell.domain.errors import UnavailableError
from keepwell.domain.links import Edge
from keepwell.runtime import Runtime
from keepwell.settings import Settings
from keepwell.storage.entries import link_rows
from keepwell.storage.tables import metadata


def test_the_migrations_build_the_tables_that_the_code_expects(server):
    with server.runtime.database.transaction() as tx:
        assert compare_metadata(MigrationContext.configure(tx.connection), metadata) == []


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
