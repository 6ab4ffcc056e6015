"""Editing Keepwell's entry among the MCP servers in an assistant's settings."""

import re
import tomllib
from collections.abc import Callable, MutableMapping
from copy import deepcopy
from typing import Any

import tomlkit

from keepwell.assistants import jsonc
from keepwell.assistants.base import SERVER_NAME, Assistant, Json, Server, StdioServer

# These say where a server is and how to sign in. Left over, they would send an old key to a new address.
_CONNECTION_FIELDS = ("type", "url", "httpUrl", "headers", "http_headers", "bearer_token_env_var", "command", "args")
# These are the user's own, and belong to one transport. Codex rejects its whole file if it finds one on the other.
_STDIO_FIELDS = ("env", "environment", "env_vars", "envFile", "cwd")
_HTTP_FIELDS = ("env_http_headers", "http_headers_helper", "headersHelper", "bearer_token", "oauth", "oauth_resource")


def snippet(assistant: Assistant, server: Server) -> str:
    """Return the settings to paste. Where they will end up is unknown, so they never hold the key."""
    return with_server("", assistant, server, hide_key=True)


def is_toml(assistant: Assistant) -> bool:
    return assistant.servers_file.suffix == ".toml"


def _entry_for(assistant: Assistant, server: Server, *, hide_key: bool) -> Json:
    if isinstance(server, StdioServer):
        entry = assistant.stdio_entry(server)
    else:
        entry = assistant.http_entry(server.url, server.key and (assistant.key_reference if hide_key else server.key))
    return {name: value for name, value in entry.items() if value or name == "args"}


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


def with_server(text: str, assistant: Assistant, server: Server, *, hide_key: bool) -> str:
    entry = _entry_for(assistant, server, hide_key=hide_key)

    def edit(settings: Any) -> None:
        if isinstance(settings, tomlkit.TOMLDocument):
            settings.setdefault(assistant.servers_key, tomlkit.table(is_super_table=True))
        _set_server(settings, assistant.servers_key, entry)
        assistant.complete_settings(settings, entry)

    return edited(text, edit, is_toml=is_toml(assistant))


def with_server_as_in(earlier: str, text: str, assistant: Assistant) -> str:
    """Return the text with Keepwell's entry as an earlier text had it, or without one."""
    servers = parsed(earlier, is_toml=is_toml(assistant)).get(assistant.servers_key)

    def edit(settings: Any) -> None:
        if servers and SERVER_NAME in servers:
            settings.setdefault(assistant.servers_key, {})[SERVER_NAME] = servers[SERVER_NAME]
        elif SERVER_NAME in settings.get(assistant.servers_key, ()):
            del settings[assistant.servers_key][SERVER_NAME]
            if servers is None and not settings.get(assistant.servers_key):
                settings.pop(assistant.servers_key, None)

    return edited(text, edit, is_toml=is_toml(assistant))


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
        if key in ("env", "environment") and isinstance(table.get(key), MutableMapping):
            table[key].update(value)
        elif key == "env_vars" and isinstance(table.get(key), list):
            table[key].extend(name for name in value if name not in table[key])
        else:
            table[key] = value
