"""PostgreSQL as hosting services offer it: behind PgBouncer, and under the URLs that they hand out."""

import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest
from sqlalchemy import make_url, text

from keepwell.domain.errors import InvalidError
from keepwell.operations.transfer import backups
from keepwell.storage.db.database import Database
from tests.support.clients import ids
from tests.support.databases import empty_database
from tests.support.needs import need
from tests.support.people import Person
from tests.support.servers import eventually, free_port, listens, serving


@pytest.fixture(scope="module")
def direct():
    with empty_database("postgresql") as url:
        yield make_url(url)


@contextmanager
def pgbouncer(folder, url):
    """Yield the URL of a pooler in transaction mode, which hands out its sessions in turn."""
    program, port = need(shutil.which("pgbouncer") or shutil.which("/usr/sbin/pgbouncer"), "PgBouncer"), free_port()
    password = f"password={url.password}" if url.password else ""
    (folder / "pgbouncer.ini").write_text(
        f"[databases]\n* = host={url.host} port={url.port or 5432} user={url.username} {password}\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
        "pool_mode = transaction\ndefault_pool_size = 3\nserver_round_robin = 1\n"
    )
    unprivileged = ["--user", "nobody"] if os.geteuid() == 0 else []
    with subprocess.Popen([program, "--quiet", *unprivileged, folder / "pgbouncer.ini"]) as process:
        try:
            eventually(lambda: listens(port))
            yield url.set(host="127.0.0.1", port=port).render_as_string(hide_password=False)
        finally:
            process.terminate()


def test_every_call_works_behind_a_pooler_in_transaction_mode(tmp_path, direct):
    with (
        pgbouncer(tmp_path, direct) as url,
        serving(tmp_path / "data", url, embedding_model="none") as server,
        closing(Person(server)) as ana,
    ):

        def save_and_find(number):
            entries = [{"entry_text": f"Parcel p{number}x"}]
            saved = http.post("/api/v1/entries/bulk", json=scope | {"entries": entries}).raise_for_status().json()
            found = http.post("/api/v1/entries/search", json=scope | {"question": f"p{number}x"}).raise_for_status()
            return ids(found.json())[0] == saved["results"][0]["entry_id"]

        http, scope = ana.http, {"scope_id": ana.scope_id}
        with ThreadPoolExecutor(8) as pool:
            assert list(pool.map(save_and_find, range(40))) == [True] * 40
        assert backups.back_up(server.runtime, tmp_path / "backup.db")["entries"] == 40
        assert backups.restore(server.runtime, tmp_path / "backup.db").counts["entries"] == 40


def test_a_direct_connection_still_prepares_its_statements(direct):
    with closing(Database(direct.render_as_string(hide_password=False))) as database:
        counts = [database.value(text("SELECT count(*) FROM pg_prepared_statements")) for _ in range(10)]
    assert counts[-1] > counts[0]


@pytest.mark.parametrize("form", ["{host}/{name}?pgbouncer=true&connection_limit=1", "{dead},{host}/{name}"])
def test_the_urls_that_hosts_hand_out_are_taken(direct, form):
    login = direct.render_as_string(hide_password=False).partition("@")[0]
    rest = form.format(host=f"{direct.host}:{direct.port}", dead=f"127.0.0.1:{free_port()}", name=direct.database)
    with closing(Database(f"{login}@{rest}")) as database:
        assert database.value(text("SELECT current_database()")) == direct.database


def test_an_option_that_postgresql_lacks_is_named():
    with pytest.raises(InvalidError, match=r'KEEPWELL_DATABASE_URL.*"schema"'):
        Database("postgresql://ana:hush@127.0.0.1/keepwell?schema=other")
