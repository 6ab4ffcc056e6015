"""What an earlier version stored opens whole."""

import base64
import gzip
import json
import sqlite3
from contextlib import closing

import pytest
from alembic import command

from keepwell.operations.transfer import backups
from keepwell.runtime import Runtime
from keepwell.settings import Settings
from keepwell.storage.db import copying, schema
from keepwell.storage.db.database import Database
from tests.support import old_data
from tests.support.clients import http_client, mcp_client
from tests.support.furnishing import check_furnished
from tests.support.servers import serving
from tests.support.visitors import PASSWORD

each_fixture = pytest.mark.parametrize("fixture", sorted(old_data.FOLDER.glob("schema-*")), ids=lambda path: path.name)


def unpack(fixture, file):
    file.write_bytes(gzip.decompress((fixture / "backup.db.gz").read_bytes()))
    return json.loads((fixture / "about.json").read_text())


def check(folder, database_url, about):
    with (
        serving(folder, database_url) as server,
        mcp_client(server.url + "/mcp", about["key"]) as mcp,
        http_client(server.url, about["key"]) as http,
    ):
        check_furnished(mcp, http, about["scope_id"])
        assert "tea" in mcp.memories_search(query="tea")
        assert http.post("/auth/login", json={"email": about["email"], "password": PASSWORD}).status_code == 200


def test_todays_schema_has_a_fixture():
    assert old_data.todays().is_dir(), "run scripts/new-fixture"


@each_fixture
def test_an_old_database_opens_in_place(fixture, tmp_path):
    check(tmp_path, None, unpack(fixture, tmp_path / "keepwell.db"))


@each_fixture
def test_an_old_backup_restores(fixture, tmp_path, database_url):
    about = unpack(fixture, tmp_path / "backup")
    with closing(Runtime.open(Settings(data_dir=tmp_path, database_url=database_url))) as runtime:
        restored = backups.restore(runtime, tmp_path / "backup")
    assert restored.counts.items() >= about["rows"].items()
    assert restored.unreadable_secrets == 0
    check(tmp_path, database_url, about)


@each_fixture
def test_an_old_archive_imports(fixture, ana):
    content = base64.b64encode((fixture / "archive.zip").read_bytes()).decode()
    answer = ana.http.post(
        "/api/keepwell/import/file", json={"scope": ana.scope_id, "name": "a.zip", "content": content}
    )
    assert json.loads(answer.text.splitlines()[-1])["report"]["problems"] == []
    key = ana.add_key(write=True, default_scope_id=ana.scope_id)
    check_furnished(ana.mcp_with(key), ana.http_with(key), ana.scope_id)


def test_a_watch_from_before_credentials_were_recorded_goes_on_firing(tmp_path):
    about = unpack(old_data.FOLDER / "schema-0003", tmp_path / "keepwell.db")
    with closing(sqlite3.connect(tmp_path / "keepwell.db")) as connection, connection:
        connection.execute("UPDATE watches SET active = 1, webhook_url = NULL, query = 'Created memory'")
    with serving(tmp_path, embedding_model="none") as server, mcp_client(server.url + "/mcp", about["key"]) as mcp:
        mcp.memory_save(type="note", content="Anything")
        assert mcp.memory_watch()["watches"][0]["last_triggered_at"]


def test_sqlite_is_backed_up_before_it_is_migrated_and_that_backup_restores(tmp_path):
    with closing(Database(f"sqlite:///{tmp_path / 'keepwell.db'}")) as database, database.transaction() as tx:
        command.upgrade(schema.alembic_config(tx.connection), "0001")
        tx.connection.exec_driver_sql("INSERT INTO counters VALUES ('kept', 9999999999, 7)")

    Runtime.open(Settings(data_dir=tmp_path)).close()

    with closing(sqlite3.connect(backup := tmp_path / "keepwell.db.schema-0001.backup")) as connection:
        assert connection.execute("SELECT * FROM alembic_version").fetchall() == [("0001",)]
    with closing(Runtime.open(Settings(data_dir=tmp_path / "other"))) as runtime:
        backups.restore(runtime, backup)
        assert copying.count_rows(runtime.database)["counters"] == 1
