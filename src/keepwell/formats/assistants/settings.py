"""How each coding assistant writes an MCP server in its settings."""

import re
import tomllib
from collections.abc import Callable, Mapping, MutableMapping
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

import tomlkit

from keepwell.domain.errors import InvalidError
from keepwell.formats.assistants import jsonc

SERVER_NAME = "keepwell"
KEY_VARIABLE = "KEEPWELL_KEY"

# These say where a server is and how to sign in. Left over, they would send an old key to a new address.
_CONNECTION_FIELDS = ("type", "url", "httpUrl", "headers", "http_headers", "bearer_token_env_var", "command", "args")
# These are the user's own, and belong to one transport. Codex rejects its whole file if it finds one on the other.
_STDIO_FIELDS = ("env", "env_vars", "envFile", "cwd")
_HTTP_FIELDS = ("env_http_headers", "http_headers_helper", "headersHelper", "bearer_token", "oauth", "oauth_resource")
# VS Code does not expand `${env:…}` in a header. It asks for an input once, and keeps it in its secret storage.
_KEY_INPUT = {"type": "promptString", "id": KEY_VARIABLE, "description": "Keepwell API key", "password": True}
_KEY_FROM_INPUT = f"${{input:{KEY_VARIABLE}}}"


@dataclass(frozen=True, slots=True)
class HttpServer:
    url: str
    key: str | None = field(default=None, repr=False)
    """Without a key, the assistant signs in by OAuth."""


@dataclass(frozen=True, slots=True)
class StdioServer:
    command: str
    args: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    """These variables are written into the settings, so none may hold a secret."""
    inherited: tuple[str, ...] = ()
    """The server should get these variables from the assistant. Codex passes on only those that are named."""


Server = HttpServer | StdioServer


@dataclass(frozen=True, slots=True)
class Assistant:
    folder: str
    file: str
    section: str = "mcpServers"
    folder_variable: str = ""
    in_project: bool = False
    url_field: str = "url"
    names_type: bool = False
    key_reference: str = f"${{{KEY_VARIABLE}}}"
    home_variable: str = ""  # replaces the home folder, while `folder_variable` replaces the assistant's own
    project_file: str = ""  # a project's settings, which outrank the user's

    @property
    def asks_for_key(self) -> bool:
        return self.key_reference == _KEY_FROM_INPUT

    @property
    def is_toml(self) -> bool:
        return self.file.endswith(".toml")


_ASSISTANTS = {
    "claude": Assistant(
        "", ".claude.json", folder_variable="CLAUDE_CONFIG_DIR", names_type=True, project_file=".mcp.json"
    ),
    "cursor": Assistant(
        ".cursor", "mcp.json", key_reference=f"${{env:{KEY_VARIABLE}}}", project_file=".cursor/mcp.json"
    ),
    "vscode": Assistant(
        ".vscode", "mcp.json", "servers", in_project=True, names_type=True, key_reference=_KEY_FROM_INPUT
    ),
    "codex": Assistant(
        ".codex", "config.toml", "mcp_servers", folder_variable="CODEX_HOME", project_file=".codex/config.toml"
    ),
    "gemini": Assistant(
        ".gemini",
        "settings.json",
        url_field="httpUrl",
        home_variable="GEMINI_CLI_HOME",
        project_file=".gemini/settings.json",
    ),
}
ASSISTANTS = tuple(_ASSISTANTS)


def snippet(name: str, server: Server) -> str:
    """Return the settings to paste. Where they will end up is unknown, so they never hold the key."""
    assistant = assistant_named(name)
    return with_server("", assistant, entry_for(assistant, server, hide_key=True))


def assistant_named(name: str) -> Assistant:
    if name.lower() not in _ASSISTANTS:
        raise InvalidError(
            "'{name}' is not a known assistant. Choose from {choices}.", name=name, choices=", ".join(ASSISTANTS)
        )
    return _ASSISTANTS[name.lower()]


def entry_for(assistant: Assistant, server: Server, *, hide_key: bool) -> dict[str, Any]:
    entry: dict[str, Any] = {}
    if assistant.names_type:
        entry["type"] = "stdio" if isinstance(server, StdioServer) else "http"
    if isinstance(server, StdioServer):
        variables = {"env": dict(server.env), "env_vars": list(server.inherited) if assistant.is_toml else []}
        entry |= {"command": server.command, "args": list(server.args)}
        return entry | {name: value for name, value in variables.items() if value}
    entry[assistant.url_field] = server.url
    if server.key and hide_key and assistant.is_toml:
        entry["bearer_token_env_var"] = KEY_VARIABLE
    elif server.key:
        headers = {"Authorization": f"Bearer {assistant.key_reference if hide_key else server.key}"}
        entry["http_headers" if assistant.is_toml else "headers"] = headers
    return entry


def parsed(text: str, *, is_toml: bool = False) -> Any:
    return tomllib.loads(text) if is_toml else jsonc.loads(text)


def edited(text: str, edit: Callable[[Any], None], *, is_toml: bool = False) -> str:
    """Apply an edit to the settings in a text, and keep its comments and its line endings."""
    settings = parsed(text, is_toml=is_toml)
    before = deepcopy(settings)
    edit(settings)
    if settings == before:
        return text
    if is_toml:
        edit(document := tomlkit.parse(text))
    written = tomlkit.dumps(document) if is_toml else jsonc.rewritten(text, settings)
    # Among dotted keys, tomlkit can put a new table where it swallows the settings that follow.
    if parsed(written, is_toml=is_toml) != settings:
        raise ValueError("its layout could not be kept")
    return re.sub(r"\r?\n", "\r\n", written) if "\r\n" in text else written


def with_server(text: str, assistant: Assistant, entry: dict[str, Any]) -> str:
    def edit(settings: Any) -> None:
        if isinstance(settings, tomlkit.TOMLDocument):
            settings.setdefault(assistant.section, tomlkit.table(is_super_table=True))
        _set_server(settings, assistant.section, entry)
        if _KEY_FROM_INPUT in entry.get("headers", {}).get("Authorization", ""):
            _declare_key_input(settings)

    return edited(text, edit, is_toml=assistant.is_toml)


def with_server_as_in(earlier: str, text: str, assistant: Assistant) -> str:
    """Return the text with Keepwell's entry as an earlier text had it, or without one."""
    servers = parsed(earlier, is_toml=assistant.is_toml).get(assistant.section)

    def edit(settings: Any) -> None:
        if servers and SERVER_NAME in servers:
            settings.setdefault(assistant.section, {})[SERVER_NAME] = servers[SERVER_NAME]
        elif SERVER_NAME in settings.get(assistant.section, ()):
            del settings[assistant.section][SERVER_NAME]
            if servers is None and not settings.get(assistant.section):
                settings.pop(assistant.section, None)

    return edited(text, edit, is_toml=assistant.is_toml)


def _set_server(settings: Any, section: str, entry: dict[str, Any]) -> None:
    table = settings
    for key in (section, SERVER_NAME):
        if isinstance(table, MutableMapping) and key not in table:
            table[key] = {}
        table = table[key] if isinstance(table, MutableMapping) else None
    if not isinstance(table, MutableMapping):
        raise ValueError(f"'{section}' is not a table of servers")
    for key in {*_CONNECTION_FIELDS, *(_HTTP_FIELDS if "command" in entry else _STDIO_FIELDS)} - entry.keys():
        table.pop(key, None)
    for key, value in entry.items():
        if key == "env" and isinstance(table.get(key), MutableMapping):
            table[key].update(value)
        elif key == "env_vars" and isinstance(table.get(key), list):
            table[key].extend(name for name in value if name not in table[key])
        else:
            table[key] = value


def _declare_key_input(settings: dict[str, Any]) -> None:
    inputs = settings.setdefault("inputs", [])
    if not isinstance(inputs, list):
        raise ValueError("'inputs' is not a list")
    if not any(isinstance(each, dict) and each.get("id") == KEY_VARIABLE for each in inputs):
        inputs.append(_KEY_INPUT)
