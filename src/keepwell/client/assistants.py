"""Adding Keepwell to the settings of a coding assistant."""

import json
import os
import re
import tomllib
from collections.abc import MutableMapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from keepwell.client.files import replace_file
from keepwell.domain.errors import InvalidError, KeepwellError

SERVER_NAME = "keepwell"
KEY_VARIABLE = "KEEPWELL_KEY"

# These say where a server is and how to sign in. Left over, they would send an old key to a new address.
_CONNECTION_FIELDS = ("type", "url", "httpUrl", "headers", "http_headers", "bearer_token_env_var", "command", "args")


@dataclass(frozen=True, slots=True)
class HttpServer:
    url: str
    key: str | None = field(default=None, repr=False)
    """Without one, the assistant signs in by OAuth."""


@dataclass(frozen=True, slots=True)
class StdioServer:
    command: str
    args: tuple[str, ...] = ()


Server = HttpServer | StdioServer


@dataclass(frozen=True, slots=True)
class Connected:
    path: Path
    changed: bool
    key_from_environment: bool
    """The file is in a repository, so it names KEEPWELL_KEY, which the user has to set."""


class SettingsError(KeepwellError):
    """The settings file was left as it is. The message shows what to add by hand."""


@dataclass(frozen=True, slots=True)
class _Assistant:
    folder: str
    file: str
    section: str = "mcpServers"
    folder_variable: str = ""
    in_project: bool = False
    url_field: str = "url"
    names_type: bool = False
    key_reference: str = f"${{{KEY_VARIABLE}}}"

    @property
    def is_toml(self) -> bool:
        return self.file.endswith(".toml")


_ENV_KEY = f"${{env:{KEY_VARIABLE}}}"
_ASSISTANTS = {
    "claude": _Assistant("", ".claude.json", folder_variable="CLAUDE_CONFIG_DIR", names_type=True),
    "cursor": _Assistant(".cursor", "mcp.json", key_reference=_ENV_KEY),
    "vscode": _Assistant(".vscode", "mcp.json", "servers", in_project=True, names_type=True, key_reference=_ENV_KEY),
    "codex": _Assistant(".codex", "config.toml", "mcp_servers", folder_variable="CODEX_HOME"),
    "gemini": _Assistant(".gemini", "settings.json", url_field="httpUrl"),
}
ASSISTANTS = tuple(_ASSISTANTS)


def settings_path(name: str, project: Path) -> Path:
    assistant = _assistant(name)
    if moved := os.environ.get(assistant.folder_variable):
        return Path(moved, assistant.file)
    return (project if assistant.in_project else Path.home()) / assistant.folder / assistant.file


def is_connected(name: str, project: Path) -> bool:
    assistant = _assistant(name)
    try:
        text = settings_path(name, project).read_text("utf-8-sig")
        return SERVER_NAME in (tomllib.loads if assistant.is_toml else json.loads)(text)[assistant.section]
    except (OSError, ValueError, KeyError, TypeError):
        return False


def snippet(name: str, server: Server) -> str:
    """The settings to paste. Where they will end up is unknown, so they name KEEPWELL_KEY and never hold the key."""
    assistant = _assistant(name)
    return _with_server("", assistant, _entry(assistant, server, hide_key=True))


def connect(name: str, server: Server, project: Path) -> Connected:
    """Add or update the server named keepwell, and keep everything else in the file."""
    assistant = _assistant(name)
    path = settings_path(name, project)
    # Settings are often a link into a repository of dotfiles.
    target = Path(os.path.realpath(path))
    hide_key = assistant.in_project or any((folder / ".git").exists() for folder in target.parents)
    try:
        before = target.read_bytes().decode("utf-8-sig") if target.exists() else ""
        after = _with_server(before, assistant, _entry(assistant, server, hide_key=hide_key))
        if after != before:
            replace_file(target, after)
    except (OSError, ValueError, TOMLKitError) as error:
        reason = str(error)
        if isinstance(error, json.JSONDecodeError):
            reason = f"line {error.lineno} is not plain JSON (comments and trailing commas could not be kept)"
        message = f"{path} was left as it is: {reason}. Add this to it by hand:\n\n{snippet(name, server)}"
        raise SettingsError(message) from error
    return Connected(path, after != before, hide_key and isinstance(server, HttpServer) and bool(server.key))


def _assistant(name: str) -> _Assistant:
    if name.lower() not in _ASSISTANTS:
        raise InvalidError(f"'{name}' is not a known assistant. Choose from {', '.join(ASSISTANTS)}.")
    return _ASSISTANTS[name.lower()]


def _entry(assistant: _Assistant, server: Server, *, hide_key: bool) -> dict[str, Any]:
    entry: dict[str, Any] = {}
    if assistant.names_type:
        entry["type"] = "stdio" if isinstance(server, StdioServer) else "http"
    if isinstance(server, StdioServer):
        return entry | {"command": server.command, "args": list(server.args)}
    entry[assistant.url_field] = server.url
    if server.key and hide_key and assistant.is_toml:
        entry["bearer_token_env_var"] = KEY_VARIABLE
    elif server.key:
        headers = {"Authorization": f"Bearer {assistant.key_reference if hide_key else server.key}"}
        entry["http_headers" if assistant.is_toml else "headers"] = headers
    return entry


def _with_server(text: str, assistant: _Assistant, entry: dict[str, Any]) -> str:
    settings = tomllib.loads(text) if assistant.is_toml else json.loads(text if text.strip() else "{}")
    if not _set_server(settings, assistant.section, entry):
        return text
    if assistant.is_toml:
        document = tomlkit.parse(text)
        document.setdefault(assistant.section, tomlkit.table(is_super_table=True))
        _set_server(document, assistant.section, entry)
        written = tomlkit.dumps(document)
        # Among dotted keys, tomlkit can put a new table where it swallows the settings that follow.
        if tomllib.loads(written) != settings:
            raise ValueError("its layout could not be kept")
    else:
        indent = re.search(r"^[ \t]+", text, re.MULTILINE)
        written = json.dumps(settings, indent=indent[0] if indent else 2, ensure_ascii=False) + "\n"
    return re.sub(r"\r?\n", "\r\n", written) if "\r\n" in text else written


def _set_server(settings: Any, section: str, entry: dict[str, Any]) -> bool:
    """Returns whether anything changed."""
    table = settings
    for key in (section, SERVER_NAME):
        if isinstance(table, MutableMapping) and key not in table:
            table[key] = {}
        table = table[key] if isinstance(table, MutableMapping) else None
    if not isinstance(table, MutableMapping):
        raise ValueError(f"'{section}' is not a table of servers")
    connection = {key: table[key] for key in _CONNECTION_FIELDS if key in table}
    for key in connection.keys() - entry.keys():
        del table[key]
    table.update(entry)
    return connection != entry
