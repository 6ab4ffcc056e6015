"""What is removed for good is in no file of the data folder, or the command names the file that holds it."""

import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from random import Random

import pytest
from alembic import command
from sqlalchemy import text

from keepwell.access import acting_as
from keepwell.domain.dates import DAY
from keepwell.domain.errors import ForbiddenError, NotErasedError
from keepwell.operations import housekeeping
from keepwell.operations.entries import attachments, trash
from keepwell.operations.history import forgetting, privacy
from keepwell.operations.identity import accounts, profiles, scopes
from keepwell.operations.transfer import backups, brains, snapshots
from keepwell.storage.db import schema, scrubbing
from keepwell.storage.db.database import Database
from keepwell.storage.entries import entry_rows
from tests.operating.test_backups import ana_on, opened
from tests.operating.test_old_data import unpack
from tests.support import old_data
from tests.support.clients import http_client, ids
from tests.support.databases import empty_database
from tests.support.people import Person
from tests.support.servers import Installation, serving
from tests.support.transcripts import captured
from tests.support.visitors import PASSWORD, signed_in

WORD = "zanzibar4711"
API = "/api/keepwell"


GREP = """import pathlib, sys
for file in sorted(filter(pathlib.Path.is_file, pathlib.Path(sys.argv[1]).rglob("*"))):
    content = file.read_bytes().lower()
    if any(word.lower().encode() in content for word in sys.argv[2:]):
        print(file.name)"""


def holding(folder, *words):
    """Return the names of the files with one of the words. Closing a file in this process would drop SQLite's locks."""
    return subprocess.check_output([sys.executable, "-c", GREP, folder, *(words or [WORD])], text=True).split()


def entry(ana):
    entry_id = ana.save(f"# Plan {WORD}\n\nFirst draft.", tags=[WORD])
    ana.call("update_entry", entry_id=entry_id, entry_text=f"# Plan {WORD}\n\nSecond draft.")
    attachments.attach(ana.scope, entry_id, f"{WORD}.txt", WORD.encode())
    snapshots.take_snapshot(ana.scope)
    return entry_id


def exchange(ana):
    return captured(ana.scope, f"From now on always use {WORD}", at=time.time() - 40 * DAY)


def account(ana):
    signed_in(ana)
    profiles.set_profile(ana.caller, WORD, "UTC", "en")
    return entry(ana), exchange(ana)


def attachment(ana):
    return attachments.attach(ana.scope, ana.save("A plan"), "plan.txt", WORD.encode())


def configure(ana, context):
    scopes.configure_scope(
        ana.scope, name="Work", context=context, instructions="", language="en", context_ranking=True
    )


def secret_in_the_context(ana):
    scopes.set_secrets_policy(ana.scope, "warn")
    configure(ana, f"DB_PASSWORD={WORD}")


def expire(ana, entry_id):
    with ana.scope.transaction() as tx:
        entry_rows.set_columns(tx, [entry_id], trashed_at=time.time() - 31 * DAY)
    housekeeping.sweep(ana.server.runtime)


REMOVALS = {
    "erase": (entry, lambda ana, id: trash.erase_entry(ana.scope, id)),
    "trash expiry": (entry, expire),
    "attachment": (attachment, lambda ana, id: attachments.detach(ana.scope, id)),
    "context": (secret_in_the_context, lambda ana, _: configure(ana, "Ask Ana.")),
    "forget": (exchange, lambda ana, _: forgetting.forget(ana.scope, "talk-1")),
    "erase a record": (exchange, lambda ana, id: forgetting.erase(ana.scope, id)),
    "retention": (exchange, lambda ana, _: privacy.keep_for(ana.scope, 30)),
    "purge": (lambda ana: (entry(ana), exchange(ana)), lambda ana, _: brains.purge(ana.scope)),
    "scope": (lambda ana: (entry(ana), exchange(ana)), lambda ana, _: scopes.delete_scope(ana.scope)),
    "account": (account, lambda ana, _: profiles.delete_account(ana.caller, "::1", PASSWORD)),
}


@pytest.mark.parametrize(("make", "remove"), REMOVALS.values(), ids=REMOVALS)
def test_every_removal_reaches_the_database_its_log_and_the_copy_before_a_restore(tmp_path, make, remove):
    folder = tmp_path / "data"
    with ana_on(folder) as ana, closing(Person(ana.server, "Luis")) as luis:
        runtime, made = ana.server.runtime, make(ana)
        backups.back_up(runtime, tmp_path / "backup")
        only_in_the_copy = luis.save("Saved after the backup")
        earlier = backups.restore(runtime, tmp_path / "backup").earlier
        assert earlier.name in holding(folder)

        remove(ana, made)
        assert holding(folder, WORD) == []

        backups.restore(runtime, earlier)
        assert ids(luis.search("backup")) == [only_in_the_copy]


@pytest.mark.parametrize("number", ["0003", "0008"])
def test_an_erasure_reaches_the_copy_from_before_a_migration(tmp_path, number):
    about = unpack(old_data.FOLDER / f"schema-{number}", tmp_path / "keepwell.db")
    with serving(tmp_path, embedding_model="none") as server, http_client(server.url, about["key"]) as http:
        (found,) = http.post(f"{API}/search", json={"question": "almacén"}).json()["hits"]
        assert f"keepwell.db.schema-{number}.backup" in holding(tmp_path, "cierra los")
        http.post(f"{API}/entries/{found['id']}/erase").raise_for_status()
        assert holding(tmp_path, "cierra los") == []
        backups.restore(server.runtime, tmp_path / f"keepwell.db.schema-{number}.backup")
        assert http.post(f"{API}/search", json={"question": "orders"}).json()["hits"]


def test_no_copy_of_a_row_stays_in_a_page_that_it_was_moved_from(tmp_path):
    random = Random(0)
    with ana_on(tmp_path) as ana:
        entries = [{"text": f"Mark{number:04}x {'a' * random.randint(20, 400)}"} for number in range(500)]
        saved = [each["id"] for each in ana.http.post(f"{API}/entries", json={"entries": entries}).json()["entries"]]
        with ana.scope.transaction() as tx:
            for id in random.sample(saved, len(saved)):  # Rows grow like this when they get their vectors.
                entry_rows.set_columns(tx, [id], vectors=bytes(384))
            entry_rows.set_columns(tx, saved[::2], trashed_at=1)
        housekeeping.sweep(ana.server.runtime)
        assert holding(tmp_path, *(f"Mark{number:04}x" for number in range(0, 500, 2))) == []


def test_a_reader_makes_an_erasure_fail_and_name_the_log_and_a_second_try_finishes_it(tmp_path, monkeypatch):
    monkeypatch.setattr(scrubbing, "READER_SECONDS", 0.1)
    with ana_on(tmp_path) as ana, closing(sqlite3.connect(tmp_path / "keepwell.db")) as reader:
        erase = f"{API}/entries/{entry(ana)}/erase"
        reader.executescript("BEGIN; SELECT * FROM entries")
        for _ in range(2):
            refused = ana.http.post(erase)
            assert (refused.status_code, "keepwell.db-wal" in refused.text) == (503, True)
        assert ids(ana.search(WORD)) == []
        reader.rollback()
        assert ana.http.post(erase).status_code == 200
        assert holding(tmp_path) == []
        assert ana.http.post(erase).status_code == 404


def test_a_copy_that_is_someones_own_is_named_and_left_alone(tmp_path):
    with ana_on(tmp_path) as ana:
        entry(ana)
        backups.back_up(ana.server.runtime, mine := tmp_path / "mine.db")
        before = mine.read_bytes()
        trash.erase_entry(ana.scope, ana.save("This is in no backup."))
        with pytest.raises(NotErasedError, match=r"holds it in mine\.db"):
            scopes.delete_scope(ana.scope)
        assert mine.read_bytes() == before
        assert "mine.db" in Installation(tmp_path).run("admin", "scrub").stderr
        mine.unlink()
        Installation(tmp_path).admin("scrub")
        assert holding(tmp_path) == []


def test_postgresql_keeps_no_words_in_its_statistics(tmp_path):
    with empty_database("postgresql") as url, ana_on(tmp_path, url) as ana:
        for _ in range(3):
            entry(ana), exchange(ana)
        ana.save(f"Another {WORD}", refs=[{"type": "issue", "value": WORD}])
        with ana.server.runtime.database.transaction() as tx:
            tx.run(text("ANALYZE"))
            samples = tx.all(text("SELECT most_common_vals::text, histogram_bounds::text FROM pg_stats"))
        assert "journal" in str(samples)
        assert WORD not in str(samples).lower()
        assert WORD.encode().hex() not in str(samples)


def test_the_migration_drops_the_words_that_postgresql_had_sampled(tmp_path):
    samples = text("SELECT histogram_bounds::text FROM pg_stats WHERE tablename = 'users' AND attname = 'name'")
    with empty_database("postgresql") as url:
        with closing(Database(url)) as database, database.transaction() as tx:
            command.upgrade(schema.alembic_config(tx.connection), "0008")
            columns = "uuid, email, name, time_zone, language, plan, operator, created_at"
            rows = f"SELECT n, n, '{WORD}' || n, '', '', '', false, 0 FROM generate_series(1, 3) n"
            tx.run(text(f"INSERT INTO users ({columns}) {rows}; ANALYZE users"))
            assert WORD in tx.value(samples)
        with opened(tmp_path, url) as runtime:
            assert runtime.database.all(samples) == []


def test_the_only_account_cannot_delete_itself_and_leave_no_operator(tmp_path):
    with serving(tmp_path, embedding_model="none") as server:
        profiles.set_password_by_link(server.runtime, server.welcome.password_link.rpartition("/")[2], PASSWORD)
        with pytest.raises(ForbiddenError, match="only operator"):
            profiles.delete_account(acting_as(server.runtime, accounts.owner(server.runtime)), "::1", PASSWORD)
