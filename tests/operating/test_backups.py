"""Backing up, restoring and moving a whole installation."""

import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest
from sqlalchemy import select, text

from keepwell.domain.errors import InvalidError, UnavailableError
from keepwell.operations.identity import scopes
from keepwell.operations.transfer import backups
from keepwell.runtime import Runtime
from keepwell.settings import Settings
from keepwell.storage.background import watch_rows
from keepwell.storage.db import copying
from keepwell.storage.db.database import Transaction
from keepwell.storage.tables import metadata
from tests.support.clients import http_client, ids, mcp_client
from tests.support.databases import KINDS, empty_database
from tests.support.furnishing import WEBHOOK_SECRET, check_furnished, furnish
from tests.support.people import Person
from tests.support.servers import Installation, eventually, serving


@contextmanager
def ana_on(folder, url=None, **settings):
    with serving(folder, url, **{"embedding_model": "none"} | settings) as server, closing(Person(server)) as ana:
        yield ana


def opened(folder, url=None, **settings):
    return closing(Runtime.open(Settings(data_dir=folder, database_url=url, **settings)))


def webhook_secret(runtime):
    with runtime.database.snapshot() as reader:
        ((*_, sealed),) = watch_rows.sealed_secrets(reader)
    return runtime.sealer.unseal("webhook", sealed)


@pytest.fixture(scope="module", params=KINDS)
def furnished(request, tmp_path_factory):
    """A running server's data folder and database, Ana's key and scope, and a backup."""
    folder = tmp_path_factory.mktemp("furnished")
    with (
        empty_database(request.param) as url,
        serving(folder, url) as server,
        closing(Person(server)) as ana,
        closing(Person(server, "Luis")) as luis,
    ):
        ana.vault_key = furnish(ana, luis)
        ana.gone = ana.add_scope("Gone")
        scopes.delete_scope(ana.caller.scope(ana.gone).as_owner())
        ana.installation, ana.backup = Installation(folder, url), folder / "my backup?.db"
        assert "3 accounts, 6 scopes and 8 entries" in ana.installation.admin("backup", ana.backup)
        yield ana


def check_copy(ana, folder, url):
    with (
        serving(folder, url) as server,
        mcp_client(server.url + "/mcp", ana.vault_key) as mcp,
        http_client(server.url, ana.vault_key) as http,
    ):
        assert http.get("/readyz").json() == {"meaning": True, "pending": 0}
        check_furnished(mcp, http, ana.scope_id)
        assert "tea" in mcp.memories_search(query="what does she drink")
        assert webhook_secret(server.runtime) == WEBHOOK_SECRET
        assert Person(server, "Nico").personal_id > ana.gone  # even the id of what was deleted is not used again


def test_a_backup_of_either_database_restores_into_either_on_a_new_machine(furnished, tmp_path, database_url):
    with opened(tmp_path, database_url) as runtime:
        restored = backups.restore(runtime, furnished.backup)
    assert (restored.earlier, restored.unreadable_secrets) == (None, 0)
    assert furnished.backup.stat().st_mode & 0o777 == 0o600
    check_copy(furnished, tmp_path, database_url)


def test_an_installation_moves_to_postgresql_and_never_over_another(furnished, tmp_path):
    def rows(runtime):
        kept = (table for table in metadata.sorted_tables if table.name != "jobs")
        found = {table.name: list(map(repr, runtime.database.all(select(table)))) for table in kept}
        # The command's outcome is logged after the copy, and so only in the old database.
        found["audit_log"] = [row for row in found["audit_log"] if "server.command" not in row or "started" in row]
        return {name: sorted(each) for name, each in found.items()}

    with empty_database("postgresql") as url:
        assert "verified" in furnished.installation.admin("move-to", url)
        with opened(furnished.installation.data_dir, url) as moved:
            assert rows(moved) == rows(furnished.server.runtime)
        with pytest.raises(InvalidError, match="holds an installation already"):
            backups.move(furnished.server.runtime, url)
        check_copy(furnished, furnished.installation.data_dir, url)


def test_a_running_server_answers_from_a_restore_at_once_and_the_restore_can_be_undone(tmp_path, database_url):
    with ana_on(tmp_path, database_url) as ana:
        runtime, kept = ana.server.runtime, ana.save("Parcel one")
        backups.back_up(runtime, tmp_path / "backup")
        lost = ana.save("Parcel two")
        assert len(ids(ana.search("parcel"))) == 2

        said = Installation(tmp_path, database_url).admin("restore", tmp_path / "backup")
        later = ana.save("Letter three")  # this brings the change counter back to where the index stands
        assert later > lost
        assert (ids(ana.search("parcel")), ids(ana.search("letter"))) == ([kept], [later])

        (earlier,) = tmp_path.glob("before-restore-*")
        assert str(earlier) in said
        backups.restore(runtime, earlier)
        assert sorted(ids(ana.search("parcel"))) == [kept, lost]


def test_a_backup_made_during_writes_is_of_one_moment(tmp_path, database_url):
    with ana_on(tmp_path / "data", database_url) as ana, ThreadPoolExecutor(1) as pool:
        done, saved = threading.Event(), []

        def write():
            while not done.is_set():
                saved.extend(ana.save_all({"entry_text": f"{len(saved)} {n}", "tags": ["a", "b"]} for n in range(5)))

        writing = pool.submit(write)
        before = eventually(lambda: len(saved))
        try:
            counts = backups.back_up(ana.server.runtime, tmp_path / "backup")
        finally:
            done.set()
        writing.result()
    assert counts["entries"] >= before
    assert (counts["entries"] % 5, counts["entry_tags"]) == (0, 2 * counts["entries"])


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda content: content[: len(content) // 2], "malformed"),
        (lambda content: content.replace(b"in March", b"in April"), "has changed"),
        (lambda content: b"Dear diary" * 100, "not a database"),
        (lambda content: b"", "not Keepwell's"),
    ],
)
def test_a_damaged_backup_is_refused_and_changes_nothing(furnished, tmp_path, spoil, cause):
    runtime = furnished.server.runtime
    (tmp_path / "backup").write_bytes(spoil(furnished.backup.read_bytes()))
    before = furnished.scope.info
    with pytest.raises(InvalidError, match=cause):
        backups.restore(runtime, tmp_path / "backup")
    assert furnished.scope.info == before


def test_a_copy_that_reads_back_differently_is_undone(furnished, tmp_path, database_url, monkeypatch):
    insert_all = Transaction.insert_all

    def garble(tx, table, rows):
        insert_all(tx, table, [row | {"content": b"?"} for row in rows] if table.name == "attachments" else rows)

    with opened(tmp_path, database_url) as runtime:
        monkeypatch.setattr(Transaction, "insert_all", garble)
        with pytest.raises(UnavailableError, match="attachments differs"):
            backups.restore(runtime, furnished.backup)
        assert not any(copying.count_rows(runtime.database).values())


def test_a_backup_overwrites_nothing_and_names_a_missing_folder(furnished, tmp_path):
    with pytest.raises(InvalidError, match="exists already"):
        backups.back_up(furnished.server.runtime, furnished.backup)
    with pytest.raises(UnavailableError, match="No such file or directory"):
        backups.back_up(furnished.server.runtime, tmp_path / "missing" / "backup")


def test_a_backup_of_the_wrong_data_folder_is_no_success(tmp_path):
    with opened(tmp_path) as runtime, pytest.raises(InvalidError, match="KEEPWELL_DATA_DIR"):
        backups.back_up(runtime, tmp_path / "backup")


def test_a_key_that_the_operator_set_stays_out_of_the_backup(furnished, tmp_path):
    key = "the operator's own key, which is long enough"
    with opened(tmp_path / "first", secret_key=key) as runtime:
        backups.restore(runtime, furnished.backup)
        backups.back_up(runtime, tmp_path / "backup")
    assert key.encode() not in (tmp_path / "backup").read_bytes()
    with opened(tmp_path / "second") as runtime:
        assert backups.restore(runtime, tmp_path / "backup").unreadable_secrets == 1
    with opened(tmp_path / "second", secret_key=key) as runtime:
        assert webhook_secret(runtime) == WEBHOOK_SECRET


def test_restoring_over_a_newer_database_says_what_to_do(tmp_path):
    with opened(tmp_path) as runtime, runtime.database.transaction() as tx:
        tx.run(text("UPDATE alembic_version SET version_num = '9999'"))
    done = Installation(tmp_path).run("admin", "restore", tmp_path / "backup")
    assert done.returncode == 1
    assert "newer Keepwell" in done.stderr
    assert "move keepwell.db*" in done.stderr
    with closing(sqlite3.connect(tmp_path / "keepwell.db")) as connection:
        assert connection.execute("SELECT * FROM alembic_version").fetchall() == [("9999",)]
