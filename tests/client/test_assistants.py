import json
import tomllib
from pathlib import Path

import pytest

from keepwell.assistants import ASSISTANTS
from keepwell.assistants import settings as assistant_settings
from keepwell.assistants.base import HttpServer, StdioServer
from keepwell.client.installing import connecting
from keepwell.client.installing.connecting import SettingsError
from tests.support.checkout import Checkout

URL = "https://memory.example.com/mcp"
KEYED = HttpServer(URL, "kw_secret")


def connect(name, server, project):
    return connecting.connect(ASSISTANTS[name], server, project)


def snippet(name, server):
    return assistant_settings.snippet(ASSISTANTS[name], server)


def settings(path: Path, text: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@pytest.mark.parametrize(
    ("name", "file", "expected"),
    [
        ("claude", ".claude.json", {"mcpServers": {"keepwell": {"type": "http", "url": URL}}}),
        ("cursor", ".cursor/mcp.json", {"mcpServers": {"keepwell": {"url": URL}}}),
        ("vscode", "project/.vscode/mcp.json", {"servers": {"keepwell": {"type": "http", "url": URL}}}),
        ("codex", ".codex/config.toml", {"mcp_servers": {"keepwell": {"url": URL}}}),
        ("gemini", ".gemini/settings.json", {"mcpServers": {"keepwell": {"httpUrl": URL}}}),
    ],
)
def test_each_assistant_gets_its_own_form(home: Path, name: str, file: str, expected: object) -> None:
    assert connect(name, HttpServer(URL), home / "project").changed
    text = (home / file).read_text()
    assert (tomllib.loads if name == "codex" else json.loads)(text) == expected
    assert text == snippet(name, HttpServer(URL))
    assert not connect(name, HttpServer(URL), home / "project").changed


def test_other_settings_and_permissions_are_kept_and_the_old_key_is_not(home: Path) -> None:
    old = {"httpUrl": URL, "headers": {"Authorization": "Bearer old"}, "timeout": 9}
    others = {"theme": "día", "mcpServers": {"other": {"command": "x"}, "keepwell": old}}
    file = settings(home / ".gemini/settings.json", json.dumps(others))
    file.chmod(0o640)

    connect("gemini", StdioServer("keepwell", ("mcp",)), home)

    new = {"timeout": 9, "command": "keepwell", "args": ["mcp"]}
    assert json.loads(file.read_text()) == {"theme": "día", "mcpServers": {"other": {"command": "x"}, "keepwell": new}}
    assert file.stat().st_mode & 0o777 == 0o640
    assert list(file.parent.iterdir()) == [file]


@pytest.mark.parametrize(
    "text",
    [
        '# mine\nmodel = "m"  # best\n\n[mcp_servers.other]\ncommand = "x"\n\n[tui]\non = true\n',
        '# mine\n[mcp_servers.other]\ncommand = "x"\n[tui]\non = true\n[mcp_servers.keepwell]\ncommand = "k" # old\n',
        '# mine\nmcp_servers = { other = { command = "x" } }\ntui.on = true\n',
    ],
)
def test_toml_keeps_its_comments_and_tables(home: Path, text: str) -> None:
    file = settings(home / ".codex/config.toml", text)
    connect("codex", KEYED, home)
    expected = tomllib.loads(text)
    expected["mcp_servers"]["keepwell"] = {"url": URL, "http_headers": {"Authorization": "Bearer kw_secret"}}
    assert tomllib.loads(file.read_text()) == expected
    assert file.read_text().startswith("# mine\n")


@pytest.mark.parametrize("text", ['{\n// mine\n"servers": {', "[]", '{"servers": 3}'])
def test_a_file_that_cannot_be_kept_whole_is_left_alone(home: Path, text: str) -> None:
    file = settings(home / ".vscode/mcp.json", text)
    with pytest.raises(SettingsError) as refusal:
        connect("vscode", KEYED, home)
    assert snippet("vscode", KEYED) in str(refusal.value)
    assert file.read_text() == text


def test_toml_that_an_edit_would_garble_is_left_alone(home: Path) -> None:
    text = 'mcp_servers.other.command = "x"\ntui.on = true\n'
    file = settings(home / ".codex/config.toml", text)
    with pytest.raises(SettingsError, match="layout"):
        connect("codex", KEYED, home)
    assert file.read_text() == text


@pytest.mark.parametrize("name", ASSISTANTS)
def test_a_key_never_lands_in_a_repository(checkout: Checkout, monkeypatch: pytest.MonkeyPatch, name: str) -> None:
    for variable in ("HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(variable, str(checkout.root))
    connected = connect(name, KEYED, checkout.root)
    assert connected.key_from_environment
    assert "KEEPWELL_KEY" in connected.path.read_text()
    assert "kw_secret" not in connected.path.read_text() + snippet(name, KEYED)


def test_a_link_into_a_repository_stays_a_link_and_gets_no_key(home: Path, checkout: Checkout) -> None:
    real = settings(checkout.root / "claude.json", "{}")
    (home / ".claude.json").symlink_to(real)
    connect("claude", KEYED, home)
    assert "Bearer ${KEEPWELL_KEY}" in real.read_text()


def test_a_new_file_with_a_key_is_private(home: Path) -> None:
    path = connect("cursor", KEYED, home).path
    assert "Bearer kw_secret" in path.read_text()
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_change_of_transport_leaves_no_field_of_the_other(home: Path) -> None:
    mine = 'env = { A = "b" }\nenv_vars = ["C"]\ncwd = "/"\ntool_timeout_sec = 9\n'
    file = settings(home / ".codex/config.toml", f'[mcp_servers.keepwell]\ncommand = "k"\n{mine}')
    local = StdioServer("keepwell", env={"KEEPWELL_DATA_DIR": "/data"}, inherited=("C", "D"))

    def after(server):
        connect("codex", server, home)
        assert not connect("codex", server, home).changed
        return tomllib.loads(file.read_text())["mcp_servers"]["keepwell"]

    entry = after(local)
    assert (entry["env"], entry["env_vars"], entry["cwd"]) == ({"A": "b", **local.env}, ["C", "D"], "/")
    assert after(HttpServer(URL)) == {"url": URL, "tool_timeout_sec": 9}
    file.write_text(file.read_text() + 'env_http_headers = { X = "Y" }\n')
    assert after(local).keys() == {"command", "args", "env", "env_vars", "tool_timeout_sec"}


def test_gemini_cli_home_replaces_the_home_folder(home: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("GEMINI_CLI_HOME", str(home / "moved"))
    assert connect("gemini", KEYED, home).path == home / "moved/.gemini/settings.json"


def test_vs_code_asks_for_the_key_and_keeps_its_other_inputs(home: Path) -> None:
    file = settings(home / ".vscode/mcp.json", '{"inputs": [{"id": "other"}]}')
    assert [connect("vscode", KEYED, home).changed for _ in range(2)] == [True, False]
    written = json.loads(file.read_text())
    other, ours = written["inputs"]
    assert (other, ours["password"]) == ({"id": "other"}, True)
    assert written["servers"]["keepwell"]["headers"] == {"Authorization": f"Bearer ${{input:{ours['id']}}}"}
