"""Adding Keepwell to the settings of a coding assistant."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from tomlkit.exceptions import TOMLKitError

from keepwell.assistants.base import SERVER_NAME, Assistant, HttpServer, Server
from keepwell.assistants.settings import is_toml, parsed, snippet, with_server
from keepwell.client.files import replace_file
from keepwell.domain.errors import KeepwellError


@dataclass(frozen=True, slots=True)
class Connected:
    path: Path
    changed: bool
    key_from_environment: bool
    """The file is in a repository, so it only refers to the key, which the user has to supply."""


class Override(NamedTuple):
    place: str
    remedy: str


class SettingsError(KeepwellError):
    """The settings file was left as it is. The message shows what to add by hand."""


def entry_in(file: Path, assistant: Assistant, *within: str) -> Any:
    """Return Keepwell's entry in one of an assistant's settings files, or None."""
    try:
        found = parsed(file.read_text("utf-8-sig"), is_toml=is_toml(assistant))
        for key in (*within, assistant.servers_key, SERVER_NAME):
            found = found[key]
    except (OSError, ValueError, KeyError, TypeError):
        return None
    return found


def is_connected(assistant: Assistant, project: Path) -> bool:
    return any(entry_in(file, assistant) for file in (assistant.servers_file, assistant.file_to_connect(project)))


def overrides(assistant: Assistant, project: Path) -> list[Override]:
    """Return the entries that hold in this project alone, where the assistant prefers them to the user's."""
    usual = entry_in(assistant.servers_file, assistant)
    return [
        Override(", for ".join([str(file), *within[-1:]]), remedy)
        for file, within, remedy in assistant.project_entries(project)
        if entry_in(file, assistant, *within) not in (None, usual)
    ]


def connect(assistant: Assistant, server: Server, project: Path) -> Connected:
    """Add or update the server named keepwell, and keep everything else in the file."""
    path = assistant.file_to_connect(project)
    # Settings are often a link into a repository of dotfiles.
    target = Path(os.path.realpath(path))
    hide_key = path != assistant.servers_file or any((folder / ".git").exists() for folder in target.parents)
    has_key = isinstance(server, HttpServer) and bool(server.key)
    try:
        before = target.read_bytes().decode("utf-8-sig") if target.exists() else ""
        after = with_server(before, assistant, server, hide_key=hide_key)
        if after != before:
            replace_file(target, after, secret=has_key and not hide_key)
    except (OSError, ValueError, TOMLKitError) as error:
        message = f"{path} was left as it is: {error}. Add this to it by hand:\n\n{snippet(assistant, server)}"
        raise SettingsError(message) from error
    return Connected(path, after != before, has_key and hide_key)
