"""Opening a memory: which one is chosen, what it loads, and what goes on in the background."""

import io
import json
import os
import subprocess
import sys
import threading
import time
import zipfile
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import keepwell
from keepwell import ForbiddenError, InvalidError, Memory, NotFoundError, UnauthorizedError, UnavailableError
from keepwell.access import acting_as
from keepwell.domain.dates import DAY
from keepwell.operations.identity import accounts
from keepwell.operations.transfer import exporting, snapshots
from keepwell.operations.webhooks import watches
from keepwell.runtime import Runtime
from keepwell.settings import Settings
from keepwell.storage.db import copying
from tests.support.people import Person
from tests.support.servers import Installation, free_port


def python(code, **variables):
    environment = Installation("unused").command([], variables)["env"]
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def owners_scope(runtime):
    return acting_as(runtime, accounts.owner(runtime)).scopes()[0].as_owner()


def test_importing_the_package_and_using_a_server_load_nothing_heavy(remote):
    ana = Person(remote)
    heavy = "print({'numpy', 'onnxruntime', 'sqlalchemy', 'fastapi', 'pydantic'} & set(sys.modules))"
    used = f"keepwell.Memory(url={remote.url!r}, key={ana.key!r}).add('Tea')"
    assert python(f"import sys, keepwell; {heavy}; {used}; {heavy}") == "set()\nset()"
    assert [name for name in keepwell.__all__ if getattr(keepwell, name).__name__ != name] == []


def test_a_servers_refusals_are_the_same_errors(remote):
    ana = Person(remote)
    with pytest.raises(UnauthorizedError):
        Memory(url=remote.url, key="wrong")
    with pytest.raises(InvalidError, match="names no scope"):
        Memory(url=remote.url, key=ana.key, scope="Misspelt")
    with pytest.raises(UnavailableError):
        Memory(url=f"http://127.0.0.1:{free_port()}", key=ana.key)
    with Memory(url=remote.url, key=ana.add_key()) as reader, pytest.raises(ForbiddenError):
        reader.add("Tea")


def test_an_empty_path_does_not_mean_the_current_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InvalidError, match="path"):
        Memory(path="")
    assert not (tmp_path / "keepwell.db").exists()


def test_scopes_of_one_folder_are_made_by_name_and_kept_apart(folder):
    with Memory(folder, scope="Shop") as shop, Memory(folder, scope="billing") as billing:
        entry = shop.add("Carts expire after a day")
        with pytest.raises(NotFoundError):
            billing.get(entry.id)
        for name in (" shop ", shop.scope_id):
            with Memory(path=str(folder), scope=name) as again:
                assert again.get(entry.id) == entry


def test_with_no_arguments_it_chooses_as_the_command_does(remote, tmp_path, monkeypatch):
    ana = Person(remote)
    monkeypatch.chdir(tmp_path)
    for name, value in {"XDG_CONFIG_HOME": str(tmp_path), "KEEPWELL_URL": remote.url, "KEEPWELL_KEY": ana.key}.items():
        monkeypatch.setenv(name, value)
    with Memory() as memory:
        assert memory.scope_id == ana.scope_id


def test_a_folder_is_shared_with_a_running_server(tmp_path):
    store = Installation(tmp_path)
    with store.serving() as server, Memory(tmp_path) as local:
        key = store.admin("add-key", "owner@localhost", "--write")
        with Memory(url=server.url, key=key) as served:
            assert served.search("ferry") == local.search("ferry") == []
            one, other = local.add("The ferry leaves at six"), served.add("The ferry returns at nine")
            assert (
                {hit.id for hit in served.search("ferry")}
                == {hit.id for hit in local.search("ferry")}
                == {one.id, other.id}
            )


def test_a_short_script_sends_its_webhooks_and_expires_the_trash(tmp_path):
    received = []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["event_type"])
            self.send_response(204)
            self.end_headers()

    with Memory(tmp_path) as memory:
        memory.delete(memory.add("Deleted long ago").id)
    with (
        ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as receiver,
        closing(Runtime.open(Settings(data_dir=tmp_path))) as runtime,
    ):
        threading.Thread(target=receiver.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{receiver.server_port}"
        watches.create_watch(owners_scope(runtime), "New", event_types=["memory_created"], webhook_url=url)
        with runtime.database.transaction() as tx:
            tx.connection.exec_driver_sql("UPDATE entries SET trashed_at = ?", (time.time() - 31 * DAY,))
            tx.connection.exec_driver_sql("UPDATE jobs SET run_at = 0")
        script = f"import keepwell; memory = keepwell.Memory({str(tmp_path)!r}); memory.add('Never closed')"
        python(script, KEEPWELL_WEBHOOK_ALLOW_PRIVATE="true")
        receiver.shutdown()
        assert (received, copying.count_rows(runtime.database)["entries"]) == (["memory_created"], 1)


def test_an_erased_entry_is_nowhere_in_the_folder_or_in_an_export(tmp_path):
    secret = "zanzibar4417"
    with Memory(tmp_path) as memory, closing(Runtime.open(Settings(data_dir=tmp_path))) as runtime:
        kept, entry = memory.add_many(["Kept", {"text": f"# {secret}", "tags": [secret], "metadata": {"key": secret}}])
        memory.link(kept.id, entry.id)
        memory.update(entry.id, text=f"The key is {secret}. " * 500)
        snapshots.take_snapshot(owners_scope(runtime))
        memory.search(secret)
        memory.delete(entry.id, forever=True)
        assert [
            file.name for file in tmp_path.rglob("*") if file.is_file() and secret.encode() in file.read_bytes()
        ] == []
        archive = zipfile.ZipFile(io.BytesIO(b"".join(exporting.as_archive(owners_scope(runtime))))).read(
            "keepwell.json"
        )
        assert (b"Kept" in archive, secret.encode() in archive) == (True, False)


FORKING = """
import os, sys
from keepwell import Memory, UnavailableError

def in_child(work):
    if not (child := os.fork()):
        try:
            work()
            print("saved")
        except UnavailableError as error:
            print("refused" if "forked" in str(error) else error)
        sys.exit()
    os.waitpid(child, 0)

with Memory(sys.argv[1]) as memory:
    in_child(lambda: memory.add("Through the parent's Memory"))
    in_child(lambda: Memory(sys.argv[1] + "/.").add("Through a new Memory"))
    memory.add("By the parent")
in_child(lambda: Memory(sys.argv[1]).add("After the parent has closed"))
print(*(entry.text for entry in Memory(sys.argv[1]).list()), sep="\\n")
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_is_refused_a_folder_that_was_open_at_the_fork(tmp_path, monkeypatch):
    monkeypatch.setenv("KEEPWELL_EMBEDDING_MODEL", "none")
    done = subprocess.run([sys.executable, "-u", "-c", FORKING, tmp_path], capture_output=True, text=True, timeout=120)
    assert done.stdout.splitlines() == ["refused", "refused", "saved", "After the parent has closed", "By the parent"]
