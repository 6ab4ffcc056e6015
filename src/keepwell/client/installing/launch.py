"""The commands by which an assistant starts Keepwell. They do not depend on its PATH or its other variables."""

import os
import re
import sys
from pathlib import Path

from keepwell.assistants.base import Assistant, StdioServer
from keepwell.client.local.folder import Folder

_KEEPWELL = ("-P", "-m", "keepwell")  # -P keeps the files of the open project off the import path

_NEEDED = re.compile(
    r"KEEPWELL_.*|XDG_C(?:ONFIG|ACHE)_HOME|HF_(?:HOME|ENDPOINT|HUB_.*)|SSL_CERT_.*|(?i:(?:https?|all|no)_proxy)"
)


def _chosen_folder() -> str | None:
    is_chosen = os.environ.get("KEEPWELL_DATA_DIR") or os.environ.get("XDG_DATA_HOME")
    return str(Folder().path) if is_chosen else None


def stdio_server(assistant: Assistant) -> StdioServer:
    """Return the command that serves this shell's memory over MCP."""
    arguments = ("--project", assistant.project_argument) if assistant.project_argument else ()
    inherited = sorted(name for name in os.environ if _NEEDED.fullmatch(name))
    env = {"KEEPWELL_DATA_DIR": folder} if (folder := _chosen_folder()) else {}
    passed_on = tuple(name for name in inherited if name not in env)
    return StdioServer(sys.executable, (*_KEEPWELL, "mcp", "--tools", "keepwell", *arguments), env, passed_on)


def hook_words(assistant: Assistant, event: str) -> list[str]:
    client = assistant.hooks_client or assistant.name
    options = ["--data-dir", Path(folder).as_posix()] if (folder := _chosen_folder()) else []
    return [Path(sys.executable).as_posix(), *_KEEPWELL, "hook", event, "--client", client, *options]


def is_temporary() -> bool:
    """Tell whether this copy of Keepwell lies in a cache, as one that `uvx` or `pipx run` fetched does."""
    return any((folder / "CACHEDIR.TAG").exists() for folder in Path(sys.prefix).parents)
