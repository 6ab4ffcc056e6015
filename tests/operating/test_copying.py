"""A restore or a move takes its turn among the writes of a running server."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from sqlalchemy import text

from keepwell.storage.db import copying, schema
from keepwell.storage.db.database import Database
from tests.support.databases import empty_database
from tests.support.servers import eventually

WAITING = text("SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'")


def test_on_postgresql_it_waits_for_a_write_whatever_order_that_takes_its_tables_in():
    def count_alone():
        with copying.alone(database) as tx:
            return tx.value(text("SELECT count(*) FROM scopes"))

    with empty_database("postgresql") as url, closing(Database(url, "URL")) as database, ThreadPoolExecutor(1) as pool:
        schema.migrate(database)
        with database.transaction() as tx:
            tx.run(text("DELETE FROM passages"))
            counted = pool.submit(count_alone)
            eventually(lambda: database.all(WAITING))
            tx.run(text("DELETE FROM scopes"))
            assert not counted.done()
        assert counted.result() == 0
