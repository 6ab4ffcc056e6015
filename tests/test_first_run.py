"""The `keepwell` command, as an operator meets it."""

import os
import pty
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from keepwell.cli import local
from keepwell.domain.errors import UnusableDatabaseError
from keepwell.operations.core import embedding
from keepwell.runtime import Runtime
from keepwell.settings import Settings
from tests.support.clients import http_client, ids, mcp_client
from tests.support.needs import need
from tests.support.servers import Installation, eventually, free_port, serving

KEY = r"mk_live_\w{40}"


def first_key(installation):
    return re.search(KEY, (installation.data_dir / "first-start.txt").read_text())[0]


def save(http, text, **fields):
    answer = http.post("/api/v1/entries/bulk", json={"scope_id": 1, "entries": [{"entry_text": text, **fields}]})
    return answer.json()["results"][0]["entry_id"]


def search(http, question=None, **arguments):
    return http.post("/api/v1/entries/search", json={"scope_id": 1, "question": question, **arguments}).json()


def test_the_first_start_keeps_its_key_out_of_the_log_and_the_data_in_its_folder(tmp_path):
    installation = Installation(tmp_path / "not" / "there 100%?")
    with installation.serving() as server:
        welcome = installation.data_dir / "first-start.txt"
        key = first_key(installation)
        need(shutil.which("curl"), "curl")
        subprocess.run(
            re.search(r"^ +(curl .*)", welcome.read_text(), re.M)[1], shell=True, check=True, capture_output=True
        )
    assert str(welcome) in server.output
    assert key not in server.output
    assert welcome.stat().st_mode & 0o777 == 0o600
    assert f"claude mcp add --transport http keepwell {server.url}/mcp --scope user" in welcome.read_text()
    assert all(key.encode() not in file.read_bytes() for file in installation.data_dir.glob("keepwell.db*"))

    welcome.unlink()
    with installation.serving(cwd=tmp_path) as server, mcp_client(server.url + "/mcp", key) as mcp:
        assert len(ids(mcp.query_entries(scope_id=1, question="where do choices get recorded"))) == 1
    assert not welcome.exists()


def test_a_terminal_is_shown_the_key(tmp_path):
    screen, terminal = pty.openpty()
    with Installation(tmp_path, KEEPWELL_EMBEDDING_MODEL="none").serving(stdout=terminal):
        shown = os.read(screen, 10_000).decode()
    assert re.search(KEY, shown)
    assert not (tmp_path / "first-start.txt").exists()


def test_with_no_network_and_no_model_words_still_work(tmp_path):
    nowhere = {
        "HF_HOME": str(tmp_path / "cache"),
        "HF_HUB_CACHE": str(tmp_path / "cache"),
        "HF_ENDPOINT": f"http://127.0.0.1:{free_port()}",
    }
    installation = Installation(tmp_path / "data")
    with installation.serving(**nowhere) as server, http_client(server.url, first_key(installation)) as http:
        entry = save(http, "We move orders to PostgreSQL")
        answer = search(http, "postgresql")
        assert ids(answer) == [entry]
        assert "meaning is off" in answer["notice"]
        assert server.state() == {"meaning": False, "pending": 1}

    with installation.serving() as server, http_client(server.url, first_key(installation)) as http:
        eventually(lambda: server.state() == {"meaning": True, "pending": 0})
        answer = search(http, "which database")
        assert ids(answer) == [entry]
        assert "notice" not in answer


def test_two_processes_share_one_store_and_lose_nothing(installation):
    with installation.start() as one, installation.start() as other:
        urls = [one.ready().url, other.ready().url]
        clients = [http_client(url, first_key(installation)) for url in urls]
        targets = [save(clients[0], f"Target {n}") for n in range(10)]
        doomed = save(clients[0], "Parcel that is deleted", tags=["gone"])
        assert all(ids(search(http, "parcel"))[0] == doomed for http in clients)

        def work(n):
            http, body = clients[n % 2], {"scope_id": 1, "entry_id": targets[n % 10]}
            if n < 40:
                return save(http, f"Parcel number {n}")
            if n < 45:
                return http.put("/api/v1/entries", json=body | {"entry_text": f"Edited {n}"}).raise_for_status()
            return http.post(
                "/api/v1/entries/links", json=body | {"add_relations": [{"type": "refines", "target": targets[0]}]}
            ).raise_for_status()

        with ThreadPoolExecutor(25) as pool:
            parcels = list(pool.map(work, range(50)))[:40]
        clients[1].delete("/api/v1/entries", params={"scope_id": 1, "entry_id": doomed})

        def found(http):
            return sorted(
                id for offset in (0, 20, 40) for id in ids(search(http, "parcel", filter=["parcel"], offset=offset))
            )

        assert found(clients[0]) == found(clients[1]) == sorted(parcels)
    assert (one.output + other.output).count("first-start.txt") == 1

    with installation.serving() as server, http_client(server.url, first_key(installation)) as http:
        assert found(http) == sorted(parcels)
        entries = {
            e["id"]: e for e in http.get("/api/v1/entries", params={"scope_id": 1, "limit": 99}).json()["entries"]
        }
        assert len(entries) == 50
        assert [entries[id]["entry_text"] for id in targets[:5]] == [f"Edited {n}" for n in range(40, 45)]
        assert entries[targets[0]]["relations"] == {"refined_by": targets[5:]}
        assert http.get("/api/v1/tags", params={"scope_id": 1}).json()["tags"] == []


@pytest.mark.one_database
def test_admin_commands_work_beside_a_running_server(installation):
    with installation.serving() as server:
        link = installation.admin("add-user", " Ana@Example.com ", "--time-zone", "pacific/auckland")
        assert link.startswith(f"{server.url}/password/")
        scope = int(installation.admin("add-scope", "ana@example.com", "Shop"))
        key = installation.admin("add-key", "ANA@example.com", "--write", "--scope", scope, "--tools", "CORE")
        installation.admin("set-plan", "ana@example.com", "Free")
        assert re.fullmatch(KEY, key)

        with mcp_client(server.url + "/mcp", key) as mcp:
            assert [listed["scope_id"] for listed in mcp.list_scopes()["scopes"]] == [scope]
            assert mcp.get_plan_usage()["plan"] == "free"
            mcp.add_entries_bulk(scope_id=scope, entries=[{"entry_text": "We move orders to PostgreSQL"}])
            assert installation.admin("reindex") == "Reindexed 1 entries."
            eventually(lambda: server.state()["pending"] == 0)
            assert len(ids(mcp.query_entries(scope_id=scope, question="which database"))) == 1


@pytest.mark.parametrize(
    ("arguments", "variables", "cause"),
    [
        (["admin", "add-user", "not an address"], {}, "email: is not an email address"),
        (["admin", "add-scope", "nobody@example.com", "Shop"], {}, "No account has the address"),
        (["serve"], {"KEEPWELL_SECRET_KEY": "hunter2"}, "KEEPWELL_SECRET_KEY"),
        (["serve"], {"KEEPWELL_DATABASE_URL": "mysql://me:hunter2@db/x"}, "KEEPWELL_DATABASE_URL"),
    ],
)
def test_a_mistake_gets_one_line_that_names_it(tmp_path, arguments, variables, cause):
    done = Installation(tmp_path).run(*arguments, **variables)
    assert done.returncode == 1
    assert cause in done.stderr
    assert "Traceback" not in done.stderr
    assert "hunter2" not in done.stderr


def test_commands_use_the_servers_url_unless_the_environment_gives_one(tmp_path, monkeypatch):
    def url():
        with local.opened() as runtime:
            return runtime.settings.url

    monkeypatch.setenv("KEEPWELL_DATA_DIR", str(tmp_path))
    assert url() == "http://127.0.0.1:8750"
    Settings().url_file.write_text("https://example.com/memory")
    assert url() == "https://example.com/memory"
    monkeypatch.setenv("KEEPWELL_PORT", "9000")
    assert url() == "http://127.0.0.1:9000"


@pytest.mark.parametrize("left", [b"", b"S"])
def test_an_emptied_database_is_refused_and_not_taken_for_a_new_one(tmp_path, left):
    settings, file = Settings(data_dir=tmp_path), tmp_path / "keepwell.db"
    file.touch()  # in a folder that was never used, this is a first start
    Runtime.open(settings).close()
    file.write_bytes(left)
    with pytest.raises(UnusableDatabaseError, match="keepwell admin restore"):
        Runtime.open(settings)
    assert file.read_bytes() == left
    file.unlink()
    Runtime.open(settings).close()


def test_readyz_does_not_say_ready_with_what_it_read_before_the_model_loaded(tmp_path, monkeypatch):
    with serving(tmp_path, embedding_model="none") as server, http_client(server.url) as http:
        model = server.runtime.model
        model.settled = False
        monkeypatch.setattr(embedding, "count_pending", lambda _: setattr(model, "settled", True) or 0)
        assert [http.get("/readyz").status_code for _ in range(2)] == [503, 200]
