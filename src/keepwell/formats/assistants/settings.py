"""How each coding assistant writes an MCP server in its settings."""

import json
import re
import tomllib
from collections.abc import MutableMapping
from dataclasses import dataclass, field
from typing import Any

import tomlkit

from keepwell.domain.errors import InvalidError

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
class Assistant:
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
    "claude": Assistant("", ".claude.json", folder_variable="CLAUDE_CONFIG_DIR", names_type=True),
    "cursor": Assistant(".cursor", "mcp.json", key_reference=_ENV_KEY),
    "vscode": Assistant(".vscode", "mcp.json", "servers", in_project=True, names_type=True, key_reference=_ENV_KEY),
    "codex": Assistant(".codex", "config.toml", "mcp_servers", folder_variable="CODEX_HOME"),
    "gemini": Assistant(".gemini", "settings.json", url_field="httpUrl"),
}
ASSISTANTS = tuple(_ASSISTANTS)


def snippet(name: str, server: Server) -> str:
    """The settings to paste. Where they will end up is unknown, so they name KEEPWELL_KEY and never hold the key."""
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
        return entry | {"command": server.command, "args": list(server.args)}
    entry[assistant.url_field] = server.url
    if server.key and hide_key and assistant.is_toml:
        entry["bearer_token_env_var"] = KEY_VARIABLE
    elif server.key:
        headers = {"Authorization": f"Bearer {assistant.key_reference if hide_key else server.key}"}
        entry["http_headers" if assistant.is_toml else "headers"] = headers
    return entry


def with_server(text: str, assistant: Assistant, entry: dict[str, Any]) -> str:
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
