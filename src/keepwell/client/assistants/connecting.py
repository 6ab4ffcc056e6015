"""Adding Keepwell to the settings of a coding assistant."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from tomlkit.exceptions import TOMLKitError

from keepwell.client.files import replace_file
from keepwell.domain.errors import KeepwellError
from keepwell.formats.assistants.settings import (
    SERVER_NAME,
    HttpServer,
    Server,
    assistant_named,
    entry_for,
    parsed,
    snippet,
    with_server,
)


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


def settings_path(name: str, project: Path) -> Path:
    assistant = assistant_named(name)
    if moved := os.environ.get(assistant.folder_variable):
        return Path(moved, assistant.file)
    home = Path(os.environ.get(assistant.home_variable) or Path.home())
    return (project if assistant.in_project else home) / assistant.folder / assistant.file


def entry_in(file: Path, name: str, *within: str) -> Any:
    """Return Keepwell's entry in one of an assistant's settings files, or None."""
    assistant = assistant_named(name)
    try:
        found = parsed(file.read_text("utf-8-sig"), is_toml=assistant.is_toml)
        for key in (*within, assistant.section, SERVER_NAME):
            found = found[key]
    except (OSError, ValueError, KeyError, TypeError):
        return None
    return found


def is_connected(name: str, project: Path) -> bool:
    return entry_in(settings_path(name, project), name) is not None


def overrides(name: str, project: Path) -> list[Override]:
    """Return the entries that hold in this project alone, where the assistant prefers them to the user's."""
    path, own_file = settings_path(name, project), assistant_named(name).project_file
    usual, found = entry_in(path, name), []
    if name == "claude":  # `claude mcp add` writes here unless it is told `--scope user`
        for folder in dict.fromkeys([project, Path.cwd()]):
            if entry_in(path, name, "projects", folder.as_posix()) not in (None, usual):
                found.append(Override(f"{path}, for {folder}", "run `claude mcp remove keepwell --scope local`"))
    if own_file and entry_in(project / own_file, name) not in (None, usual):
        found.append(Override(str(project / own_file), f"remove `{SERVER_NAME}` from that file"))
    return found


def connect(name: str, server: Server, project: Path) -> Connected:
    """Add or update the server named keepwell, and keep everything else in the file."""
    assistant = assistant_named(name)
    path = settings_path(name, project)
    # Settings are often a link into a repository of dotfiles.
    target = Path(os.path.realpath(path))
    hide_key = assistant.in_project or any((folder / ".git").exists() for folder in target.parents)
    has_key = isinstance(server, HttpServer) and bool(server.key)
    try:
        before = target.read_bytes().decode("utf-8-sig") if target.exists() else ""
        after = with_server(before, assistant, entry_for(assistant, server, hide_key=hide_key))
        if after != before:
            replace_file(target, after, secret=has_key and not hide_key)
    except (OSError, ValueError, TOMLKitError) as error:
        message = f"{path} was left as it is: {error}. Add this to it by hand:\n\n{snippet(name, server)}"
        raise SettingsError(message) from error
    return Connected(path, after != before, has_key and hide_key)
