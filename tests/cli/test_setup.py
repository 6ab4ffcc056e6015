import errno
import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from keepwell.assistants import jsonc
from tests.support.checkout import Checkout
from tests.support.clients import Blocking, ids

pytestmark = pytest.mark.one_database

RECORD = "# 1. {}\n\nDate: 2026-01-03\n\n## Status\n\nAccepted\n\n## Context\n\nWe must choose.\n\n## Decision\n\n{}\n"
MINE = {"hooks": [{"type": "command", "command": "notify-send done"}]}
SETTINGS = {
    ".claude.json": json.dumps({"numStartups": 4, "projects": {"/a": {"allowedTools": []}}}),
    ".claude/settings.json": json.dumps({"permissions": {"allow": ["Bash(ls)"]}, "hooks": {"SessionStart": [MINE]}}),
    ".codex/config.toml": '# mine\r\nmodel = "m"\r\n\r\n[mcp_servers.other]\r\ncommand = "x"\r\n',
    ".gemini/settings.json": '\ufeff{\n    // mine\n    "ui": {"theme": "ANSI"} /* last */\n}\n',
    ".cursor/hooks.json": '{"version": 1, "hooks": {"stop": [{"command": "./audit.sh"}]}}',
    "Code/User/mcp.json": '{\n\t// mine\n\t"servers": {\n\t\t"other": {"command": "x"}, // why\n\t},\n}',
}


def everything(folder):
    return {str(path): path.is_file() and (path.read_bytes(), path.stat().st_mode) for path in folder.rglob("*")}


@pytest.fixture(autouse=True)
def no_assistant_on_the_path(monkeypatch):
    monkeypatch.setattr("shutil.which", lambda _: None)


@pytest.fixture
def laptop(home, checkout):
    for name, text in SETTINGS.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_bytes(text.encode())
    files = {
        "docs/adr/0001-retries.md": RECORD.format(
            "Retry card payments three times", "The bank locks a card after that."
        ),
        "AGENTS.md": "# Style\n\nNever log card numbers.\n",
        "CLAUDE.local.md": "My private notes.\n",
        ".gitignore": "CLAUDE.local.md\n",
        "tests/fixtures/adr/0001-example.md": RECORD.format("An example", "Nothing."),
    }
    (checkout.root / "CLAUDE.md").symlink_to("AGENTS.md")
    checkout.commit("Start", files)
    return home


def test_setup_plans_asks_does_it_once_and_is_undone(laptop, unconnected, process):
    before = everything(laptop)
    plan = unconnected("setup", "--dry-run").out
    assert all(each in plan for each in ("Claude Code", "Codex", "Gemini CLI", "Cursor", "VS Code", "scope bakery"))
    for answer in (b"n\n", b""):
        assert unconnected("setup", input=answer).code == 1
    assert (everything(laptop), process.data_dir.exists()) == (before, False)

    done = unconnected("setup", input=b"y\n")
    assert done.code == 0
    assert "bank locks" in done.out.partition("$ keepwell search")[2]
    assert {entry["title"] for entry in unconnected.json("list")["entries"]} == {
        "Retry card payments three times",
        "Style",
    }
    assert all("mine" in (laptop / name).read_text() for name, text in SETTINGS.items() if "mine" in text)
    assert json.loads((laptop / ".claude/settings.json").read_text())["hooks"]["SessionStart"][0] == MINE
    assert "keepwell" in jsonc.loads((laptop / "Code/User/mcp.json").read_text())["servers"]
    assert (laptop / ".codex/skills/record-decision/SKILL.md").read_text().startswith("---\nname: record-decision")

    after = everything(laptop)
    assert "nothing to change" in unconnected("setup").out
    assert everything(laptop) == after

    assert unconnected("setup", "--undo").code == 0
    assert everything(laptop) == before
    assert len(unconnected.json("list", "--scope", "bakery")["entries"]) == 2


@pytest.mark.parametrize("again", [False, True])
def test_undo_keeps_what_was_changed_since(laptop, unconnected, monkeypatch, again):
    unconnected("setup", "--yes")
    for name, old, new in [
        (".claude.json", '"numStartups": 4', '"numStartups": 5'),
        (".claude/settings.json", "Bash(ls)", "Bash(pwd)"),
        (".codex/config.toml", '"m"', '"newer"'),
        (".gemini/settings.json", "ANSI", "Dracula"),
        ("Code/User/mcp.json", "// why", "// because"),
    ]:
        (laptop / name).write_bytes((laptop / name).read_bytes().replace(old.encode(), new.encode()))
    if again:  # after a reinstall somewhere else
        monkeypatch.setattr(sys, "executable", "/opt/new place/python")
        unconnected("setup", "--yes")
        assert (laptop / ".claude/settings.json").read_text().count("keepwell hook") == 4
    unconnected("setup", "--undo")

    now = {name: (laptop / name).read_bytes().decode("utf-8-sig") for name in SETTINGS}
    assert not any("keepwell" in text for text in now.values())
    assert json.loads(now[".claude.json"]) == json.loads(SETTINGS[".claude.json"]) | {"numStartups": 5}
    assert json.loads(now[".claude/settings.json"]) == json.loads(
        SETTINGS[".claude/settings.json"].replace("(ls)", "(pwd)")
    )
    assert tomllib.loads(now[".codex/config.toml"]) == {"model": "newer", "mcp_servers": {"other": {"command": "x"}}}
    assert jsonc.loads(now[".gemini/settings.json"]) == {"ui": {"theme": "Dracula"}}
    assert ("/* last */" in now[".gemini/settings.json"], "// because" in now["Code/User/mcp.json"]) == (True, True)


def test_a_broken_file_is_left_alone_and_the_rest_is_done(laptop, unconnected):
    (laptop / ".cursor/hooks.json").write_text('{\n"hooks": oops}')
    done = unconnected("setup", "--yes")
    assert (done.code, "hooks.json was left as it is: line 2" in done.err) == (1, True)
    assert (laptop / ".cursor/hooks.json").read_text() == '{\n"hooks": oops}'
    assert "keepwell" in (laptop / ".cursor/mcp.json").read_text()


def test_only_assistants_that_are_there_or_are_named_are_set_up(home, unconnected):
    assert "No assistant was found" in unconnected("setup", "--yes").out
    assert "not one of" in unconnected("setup", "--client", "emacs").err
    unconnected("setup", "--yes", "--client", "Codex,gemini")
    assert {path.name for path in home.iterdir()} == {".codex", ".gemini", "keepwell"}


def test_clones_and_working_trees_share_a_scope_and_a_namesake_does_not(
    laptop, unconnected, checkout, monkeypatch, tmp_path
):
    unconnected("setup", "--yes")
    entry = unconnected.add("Bread is baked at five")
    checkout.git("worktree", "add", "../tree")
    namesake = Checkout(tmp_path / "elsewhere/bakery")
    namesake.commit("Another start")
    for folder in (checkout.root / "docs", tmp_path / "tree", checkout.clone("copy").root):
        monkeypatch.chdir(folder)
        done = unconnected("search", "bread")
        assert (f"#{entry} " in done.out, done.err) == (True, "")

    monkeypatch.chdir(namesake.root)
    done = unconnected("search", "bread")
    assert ("Bread" in done.out, "scope Work" in done.err, "keepwell setup" in done.err) == (False, True, True)
    assert "scope bakery 2" in unconnected("setup", "--yes").out
    assert ids(unconnected.json("search", "bread")) == []
    assert [each["name"] for each in unconnected.json("scopes")["scopes"] if each["current"]] == ["bakery 2"]

    monkeypatch.chdir(checkout.root.rename(tmp_path / "moved"))
    assert entry in ids(unconnected.json("search", "bread"))


def run_hook(command, **sent):
    done = subprocess.run(
        command,
        shell=True,
        input=json.dumps(sent),
        capture_output=True,
        text=True,
        cwd="/",
        env={"HOME": os.environ["HOME"], "XDG_CONFIG_HOME": os.environ["HOME"]},
    )
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout or "{}")


def test_the_installed_hooks_and_tools_work_in_the_repositorys_scope(laptop, keepwell, ana, checkout):
    ana.save("Card payments in the other project are never retried")
    ana.mcp.memories_save(content="Prefers tabs", static=True)
    assert keepwell("setup", "--yes").code == 0
    asked = "How often do we retry card payments?"
    for client, file, events in [
        ("claude", ".claude/settings.json", ("SessionStart", "UserPromptSubmit")),
        ("codex", ".codex/hooks.json", ("SessionStart", "UserPromptSubmit")),
        ("gemini", ".gemini/settings.json", ("SessionStart", "BeforeAgent")),
        ("cursor", ".cursor/hooks.json", ("sessionStart", "beforeSubmitPrompt")),
    ]:
        hooks = jsonc.loads((laptop / file).read_text("utf-8-sig"))["hooks"]
        if client == "gemini":
            start = {"session_id": client + events[1], "cwd": str(checkout.root), "hook_event_name": events[0]}
            assert run_hook(hooks[events[0]][-1]["hooks"][0]["command"], **start) == {}
        for event in events[client == "gemini" :]:  # Gemini CLI gets the brief with the first prompt.
            if client == "cursor":
                sent = {"conversation_id": event, "workspace_roots": [str(checkout.root)], "cwd": ""}
                told = run_hook(hooks[event][-1]["command"], **sent, prompt=asked)["additional_context"]
            else:
                sent = {"session_id": client + event, "cwd": str(checkout.root), "hook_event_name": event}
                (hook,) = hooks[event][-1]["hooks"]
                answer = run_hook(hook["command"], **sent, prompt=asked)["hookSpecificOutput"]
                assert (answer["hookEventName"], hook["timeout"]) == (event, 10_000 if client == "gemini" else 10)
                told = answer["additionalContext"]
            assert ("three times" in told, "other project" in told) == (True, False)
            assert ("Prefers tabs" in told) == (event == events[client == "gemini"])

    server = json.loads((laptop / ".cursor/mcp.json").read_text())["mcpServers"]["keepwell"]
    args = [word.replace("${workspaceFolder}", str(checkout.root)) for word in server["args"]]
    env = {"XDG_CONFIG_HOME": str(laptop)}
    with Blocking(
        Client(StdioServerParameters(command=server["command"], args=[*args, "--tools=all"], env=env, cwd="/"))
    ) as mcp:
        (saved,) = mcp.add_entries_bulk(entries=[{"entry_text": "Rye needs a longer proof"}])["results"]
        assert ids(mcp.query_entries(question="rye"))[0] == saved["entry_id"]
        mcp.memory_save(key="oven", content="The oven runs hot", type="fact")
        assert [each["excerpt"] for each in mcp.keepwell_search(question="tabs")["preferences"]] == ["Prefers tabs"]
    assert "Prefers tabs" in keepwell("search", "tabs").out.partition("From your personal scope")[2]
    assert {"Rye needs a longer proof", "The oven runs hot"} < {
        each["text"] for each in keepwell.json("list")["entries"]
    }


def test_cursor_running_claudes_hook_too_gets_one_answer_in_its_own_dialect(laptop, keepwell, checkout):
    keepwell("setup", "--yes")
    claudes = json.loads((laptop / ".claude/settings.json").read_text())["hooks"]["SessionStart"][-1]["hooks"][0]
    own = json.loads((laptop / ".cursor/hooks.json").read_text())["hooks"]["sessionStart"][0]
    sent = {"conversation_id": "c1", "workspace_roots": [str(checkout.root)]}
    assert [list(run_hook(each["command"], **sent)) for each in (claudes, own)] == [["additional_context"], []]


def test_the_skill_is_the_plugins():
    root = Path(__file__).parents[2]
    places = ("plugin", "src/keepwell/client/installing")
    assert len({(root / place / "skills/record-decision/SKILL.md").read_text() for place in places}) == 1


@pytest.mark.parametrize("files", [{"AGENTS.md": "# Style\n\nWrite tests.\n"}, {"main.py": "pass\n"}])
def test_after_an_undo_each_namesake_gets_its_own_scope_back(home, unconnected, monkeypatch, tmp_path, files):
    first, second = Checkout(tmp_path / "one/api"), Checkout(tmp_path / "two/api")
    for each in (first, second):
        each.commit(f"Start {each.root}", files)
        monkeypatch.chdir(each.root)
        unconnected("setup", "--yes")
    unconnected("setup", "--undo")
    assert "Use the scope api 2 for" in unconnected("setup", "--dry-run").out
    monkeypatch.chdir(first.root)
    assert "Use the scope api for" in unconnected("setup", "--dry-run").out


@pytest.mark.parametrize("name", ["work", "Personal"])
def test_a_repository_never_gets_a_scope_that_all_folders_share(home, unconnected, monkeypatch, tmp_path, name):
    repository = Checkout(tmp_path / name)
    repository.commit("Start")
    monkeypatch.chdir(repository.root)
    unconnected("setup", "--yes")
    (current,) = (each["name"] for each in unconnected.json("scopes")["scopes"] if each["current"])
    assert current == f"repository {name}"


def test_setup_says_where_earlier_entries_stay(laptop, unconnected):
    assert "Until now" not in unconnected("setup", "--dry-run").err
    entry = unconnected.add("Bread is baked at five")
    assert "keepwell setup --scope Work" in unconnected("setup", "--yes").err
    assert "Until now" not in unconnected("setup", "--yes").err
    unconnected("setup", "--yes", "--scope", "Work")
    assert entry in ids(unconnected.json("search", "bread"))


def test_an_undo_for_one_assistant_leaves_the_others_and_the_scope(laptop, unconnected):
    before = everything(laptop / ".codex")
    unconnected("setup", "--yes")
    assert unconnected("setup", "--undo", "--scope", "bakery").code == 1
    assert unconnected("setup", "--undo", "--client", "codex").code == 0
    assert everything(laptop / ".codex") == before
    steps = unconnected.json("setup", "--dry-run")["steps"]
    assert ["Codex" in step["purpose"] for step in steps] == [True] * 3


@pytest.mark.parametrize("change", [lambda file: file.write_text("Be brief."), Path.unlink])
def test_a_skill_that_was_edited_or_deleted_stays_so(laptop, unconnected, change):
    unconnected("setup", "--yes")
    change(laptop / ".codex/skills/record-decision/SKILL.md")
    before = everything(laptop)

    assert (unconnected("setup", "--yes").code, everything(laptop)) == (0, before)


def test_a_set_up_that_could_not_write_does_not_say_that_it_is_done(laptop, unconnected, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    unconnected.add("The data folder is on another disk")
    monkeypatch.setattr(os, "fsync", full)
    done = unconnected("setup", "--yes")

    assert (done.code, "Done" in done.out, "No space left" in done.err, "not complete" in done.err) == (
        1,
        False,
        True,
        True,
    )


@pytest.mark.parametrize("text", ['// {"servers": {}}', "/* one */\r\n// two\r\n"])
def test_a_file_of_comments_alone_is_set_up_and_keeps_them(laptop, unconnected, text):
    (file := laptop / "Code/User/mcp.json").write_bytes(text.encode())
    assert unconnected("setup", "--yes", "--client", "vscode").code == 0
    assert file.read_bytes().decode().startswith(text)
    assert "keepwell" in jsonc.loads(file.read_text())["servers"]
