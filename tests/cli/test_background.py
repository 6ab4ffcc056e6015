import json
import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from keepwell import Memory
from keepwell.operations.core import embedding
from keepwell.operations.history import capturing
from tests.support.clients import Blocking, http_client, ids
from tests.support.needs import need
from tests.support.servers import eventually, free_port, listens
from tests.support.transcripts import captured


@pytest.fixture
def quick(background, monkeypatch):
    """Without the model, for the tests that start several servers."""
    monkeypatch.setenv("KEEPWELL_EMBEDDING_MODEL", "none")
    return background


def test_twenty_commands_at_once_start_one_server_and_lose_no_write(background, process, unconnected):
    with ThreadPoolExecutor(20) as pool:
        done = list(pool.map(lambda n: process.run("add", f"Note number {n}"), range(20)))
    assert [(each.returncode, "Saved #" in each.stdout) for each in done] == [(0, True)] * 20
    assert not any("log" in each.stderr for each in done), "none fell back on opening the folder itself"
    texts = {entry["text"] for entry in unconnected.json("list")["entries"]}
    assert texts == {f"Note number {n}" for n in range(20)}
    if sys.platform == "linux":
        pids = subprocess.run(
            ["pgrep", "-f", "keepwell.server.background"], capture_output=True, text=True
        ).stdout.split()
        mine = [pid for pid in pids if _environment_of(pid).get("KEEPWELL_DATA_DIR") == str(process.data_dir)]
        assert mine == [str(background.folder.server().pid)]


@pytest.mark.parametrize("is_on", ["on", "off"])
def test_an_archive_is_imported_with_or_without_the_server(quick, process, tmp_path, monkeypatch, is_on):
    monkeypatch.setenv("KEEPWELL_BACKGROUND", is_on)
    process.run("add", "Orders move to PostgreSQL")
    process.run("export", str(file := tmp_path / "all.zip"))
    assert "1 added" in process.run("import", str(file), "--scope", "Personal").stdout


def _environment_of(pid):
    try:
        return dict(each.partition("=")[::2] for each in Path(f"/proc/{pid}/environ").read_text("latin-1").split("\0"))
    except OSError:
        return {}


def test_commands_hooks_assistants_and_programs_share_one_process(background, unconnected, process):
    assert unconnected.json("status")["running"] is False
    assert not process.data_dir.exists()
    sent = json.dumps({"session_id": "one", "prompt": "Hello"})
    assert process.run("hook", "session-start", input=sent).stdout == "", "a hook does not wait for the start"
    first = eventually(background.folder.server)

    entry = unconnected.add("Orders move to PostgreSQL")
    assert "Recent decisions" in process.run("hook", "prompt", input=sent).stdout, "the brief that it missed"
    assert process.run("hook", "prompt", input=sent.replace("Hello", "Thanks")).stdout == ""
    command = StdioServerParameters(command=sys.executable, args=["-m", "keepwell", "mcp"], env=dict(os.environ))
    with Blocking(Client(command)) as mcp, Memory() as memory:
        assert ids(mcp.query_entries(scope_id=1, question="which database")) == [entry]
        assert memory.get(entry).text == "Orders move to PostgreSQL"
        assert unconnected.json("status")["pid"] == first.pid

        assert f"process {first.pid}" in unconnected("stop").out
        assert not listens(first.port)
        assert ids(mcp.query_entries(scope_id=1)) == [entry], "an open assistant starts the next one"
    assert background.folder.server().key != first.key


def test_the_hot_commands_load_neither_the_server_nor_pydantic(quick, process):
    for command in (["add", "Logs last a week", "--tag", "ops"], ["search", "logs", "-n", "3", "--json"], ["mcp"]):
        done = process.run(*command, input="", PYTHONPROFILEIMPORTTIME="1")
        imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
        assert done.returncode == 0
        assert "typer" in imported
        assert imported.isdisjoint({"pydantic", "rich", "sqlalchemy", "http.client"})


def test_the_first_command_waits_for_none_of_the_whole_applications_libraries():
    code = "import sys; from keepwell.server import auth_gate, on_demand; print(*sys.modules)"
    imported = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "starlette" in imported
    assert imported.isdisjoint({"fastapi", "mcp", "jinja2"})


def test_a_killed_server_and_what_it_left_are_replaced(quick, unconnected):
    entry, dead = unconnected.add("Kept"), quick.folder.server()
    os.kill(dead.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
    eventually(lambda: not quick.folder.is_served())
    with socket.create_server(("127.0.0.1", dead.port)) as squatter:  # whoever has the port next never sees the key
        squatter.setblocking(False)
        assert ids(unconnected.json("search")) == [entry]
        with pytest.raises(BlockingIOError):
            squatter.accept()
    assert quick.folder.server().pid != dead.pid


def test_garbage_in_its_files_does_not_matter(quick, unconnected):
    quick.folder.path.mkdir()
    for file in (quick.folder.lock, quick.folder.start_lock, quick.folder.announcement):
        file.write_text("{garbage")
    assert unconnected("list").code == 0
    first = quick.folder.server()

    quick.folder.announcement.write_text("{garbage")
    assert unconnected("list").code == 0
    assert quick.folder.server().pid != first.pid


def test_an_older_server_and_one_with_other_settings_are_replaced_but_a_newer_one_is_not(
    quick, unconnected, monkeypatch
):
    first = quick.server()
    quick.folder.announce(first._replace(build=[99, 0, 0, 0]))
    unconnected("list")
    assert quick.folder.server().pid == first.pid

    quick.folder.announce(first._replace(build=[0, 1, 0, 0]))
    unconnected("list")
    assert (second := quick.folder.server()).pid != first.pid

    monkeypatch.setenv("KEEPWELL_IDLE_MINUTES", "0.005")
    assert unconnected("list").code == 0
    eventually(lambda: not quick.folder.is_served())  # so the new setting holds, and an idle server leaves
    assert not listens(second.port)
    assert not quick.folder.announcement.exists()


def test_without_the_key_nothing_is_served_and_open_signs_in_once(quick, unconnected):
    unconnected.add("A private note")
    server = quick.folder.server()
    modes = [path.stat().st_mode & 0o777 for path in (quick.folder.path, quick.folder.announcement)]
    assert modes == [0o700, 0o600] or sys.platform == "win32"
    with http_client(server.url) as stranger, http_client(server.url) as browser:
        for path in ("/", "/login", "/signup", "/readyz", "/mcp", "/api/keepwell/entries", "/sign-in/guess", "/stop"):
            answer = stranger.get(path, headers={"Authorization": "Bearer guess"})
            assert (answer.status_code, "keepwell open" in answer.text) == (403, True), path
        link = unconnected("open", "--print").out.strip()
        assert "A private note" in browser.get(link, follow_redirects=True).text
        assert "keepwell setup" in browser.get("/connect").text
        assert stranger.get(link).status_code == 403


def test_another_user_of_the_machine_is_refused(quick, unconnected):
    need(sys.platform == "linux" and os.geteuid() == 0, "root, to act as another user")
    server = quick.server()
    for folder in quick.folder.path.parents[:-2]:  # leave it to Keepwell's own folder to keep them out
        folder.chmod(0o755)
    as_nobody = {"user": "nobody", "capture_output": True, "text": True, "cwd": "/"}
    assert "Permission denied" in subprocess.run(["cat", quick.folder.announcement], **as_nobody).stderr
    ask = f"exec 3<>/dev/tcp/127.0.0.1/{server.port}; printf 'GET /readyz HTTP/1.0\\r\\n\\r\\n' >&3; cat <&3"
    assert subprocess.run(["bash", "-c", ask], **as_nobody).stdout.startswith("HTTP/1.1 403")


def test_serve_takes_the_folder_over_and_commands_use_it(quick, unconnected, process):
    entry, first = unconnected.add("Before"), quick.folder.server()
    with process.serving() as served:
        assert not listens(first.port)
        assert ids(unconnected.json("search")) == [entry]
        assert unconnected.json("status") | {"mode": "serve", "pid": served.popen.pid} == unconnected.json("status")
        assert (unconnected("stop").code, served.state() is not None) == (1, True)
        assert "first key" in served.output, "the background server did not use up the welcome"
    assert ids(unconnected.json("search")) == [entry]


def test_a_folder_that_cannot_be_used_is_named(quick, process, tmp_path):
    (blocked := tmp_path / "file").write_text("")
    done = process.run("add", "x", KEEPWELL_DATA_DIR=str(blocked / "data"))
    assert (done.returncode, "Traceback" in done.stderr, str(blocked) in done.stderr) == (1, False, True)
    done = process.run("add", "x", KEEPWELL_INDEX_MEMORY_MB="plenty")
    assert (done.returncode, "KEEPWELL_INDEX_MEMORY_MB" in done.stderr) == (1, True)
    assert process.run("hook", "prompt", input=json.dumps({"prompt": "x"}), KEEPWELL_DATA_DIR=str(blocked)).stderr == ""


def test_the_server_leaves_when_its_folder_is_deleted(quick):
    server = quick.server()
    quick.call("GET", "/readyz")
    quick.folder.path.rename(quick.folder.path.with_name("gone"))
    eventually(lambda: not listens(server.port))
    assert not quick.folder.path.exists()


def test_off_keeps_everything_in_the_command(unconnected, process):
    unconnected.add("Here")
    assert list(process.data_dir.glob("server*")) == []
    assert unconnected.json("status")["mode"] == "off"
    assert "keepwell serve" in unconnected("open").err


def test_a_command_that_cannot_reach_the_server_opens_the_folder_itself(quick, unconnected):
    entry, server = unconnected.add("Kept"), quick.folder.server()
    quick.folder.announce(server._replace(port=free_port()))  # as it looks from a sandbox with no network
    done = unconnected("list")
    quick.folder.announce(server)
    assert (f"#{entry} Kept" in done.out, "cannot be reached" in done.err) == (True, True)


def test_a_full_and_a_read_only_folder_are_named(quick, unconnected, small_disk, monkeypatch):
    monkeypatch.setenv("KEEPWELL_DATA_DIR", str(small_disk / "data"))
    unconnected.add("Kept")
    unconnected("stop")
    with pytest.raises(OSError, match="No space"):
        (small_disk / "ballast").write_bytes(bytes(40_000_000))
    assert "disk is full" in unconnected("add", "More").err
    (small_disk / "ballast").unlink()
    assert len(unconnected.json("list")["entries"]) == 1
    unconnected("stop")
    subprocess.run(["mount", "-o", "remount,ro", small_disk], check=True)
    assert "Read-only" in unconnected("add", "More").err
    assert (unconnected("status").code, unconnected("stop").code) == (0, 0)


def test_status_says_how_much_awaits_embedding(keepwell, ana, monkeypatch):
    monkeypatch.setattr(embedding, "has_backlog", lambda runtime: False)
    monkeypatch.setattr(embedding, "embed_some", lambda runtime: 0)
    ana.save("Embedded as it is saved")
    captured(ana.scope, "Why rye?")
    assert "0 entries and 1 record of history still await embedding" in keepwell("status").out

    list(capturing.embed_all(ana.scope))
    assert "await" not in keepwell("status").out
