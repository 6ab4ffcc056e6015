"""Which assistants this machine has, and the edits that give each one Keepwell's tools, hooks and skill."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import platformdirs

from keepwell.client.assistants import launch
from keepwell.client.assistants.connecting import entry_in, settings_path
from keepwell.client.assistants.journal import Edit
from keepwell.client.hooks.dialects import EVENT_NAMES
from keepwell.formats.assistants import hooks
from keepwell.formats.assistants.settings import assistant_named, entry_for, with_server

SKILL = Path("skills", "record-decision", "SKILL.md")


class Installed(NamedTuple):
    name: str
    title: str
    programs: tuple[str, ...]
    folder: Path  # its own, which it makes when it first runs
    servers_file: Path
    hooks_file: Path | None
    skill_file: Path

    def is_present(self) -> bool:
        return self.folder.is_dir() or self.servers_file.exists() or any(map(shutil.which, self.programs))

    def is_connected(self) -> bool:
        return entry_in(self.servers_file, self.name) is not None

    def has_hooks(self) -> bool:
        """Tell whether Keepwell's end-of-turn hook is in the assistant's settings."""
        file = self.hooks_file
        return bool(file and file.is_file() and b"keepwell hook turn-end" in file.read_bytes())

    def edits(self) -> Iterator[Edit]:
        name, assistant = self.name, assistant_named(self.name)
        # Cursor starts the user's servers outside the project. The others start them inside it.
        server = launch.stdio_server(*(("--project", "${workspaceFolder}") if name == "cursor" else ()))
        entry, old = entry_for(assistant, server, hide_key=True), entry_in(self.servers_file, name)
        url = isinstance(old, dict) and (old.get("url") or old.get("httpUrl"))
        purpose = f"Connect {self.title}" + (f", in place of its entry for {url}" if url else "")
        yield Edit(purpose, self.servers_file, lambda text: with_server(text, assistant, entry), f"server:{name}")
        if self.hooks_file:
            commands = {theirs: launch.hook_command(name, event) for event, theirs in EVENT_NAMES[name].items()}
            purpose = f"Install {self.title}'s hooks"
            yield Edit(purpose, self.hooks_file, lambda text: hooks.with_hooks(text, name, commands), "hooks")
        yield Edit(f"Install {self.title}'s skill", self.skill_file, _with_skill)


def _with_skill(text: str) -> str:
    if text and "Keepwell" not in text:
        raise ValueError("it holds another skill of the same name")
    return (Path(__file__).parent / SKILL).read_text("utf-8")


def assistants() -> list[Installed]:
    """Return every assistant that Keepwell knows, with the places of its settings for this user."""
    home = Path.home()

    def usual(
        name: str, title: str, programs: tuple[str, ...], hooks_file: str, folder: Path | None = None
    ) -> Installed:
        servers_file = settings_path(name, home)
        folder = folder or servers_file.parent
        return Installed(name, title, programs, folder, servers_file, folder / hooks_file, folder / SKILL)

    claude = Path(os.environ.get("CLAUDE_CONFIG_DIR") or home / ".claude")
    code = platformdirs.user_config_path("Code", appauthor=False, roaming=True) / "User"
    return [
        usual("claude", "Claude Code", ("claude",), "settings.json", claude),
        usual("codex", "Codex", ("codex",), "hooks.json"),
        usual("gemini", "Gemini CLI", ("gemini",), "settings.json"),
        usual("cursor", "Cursor", ("cursor", "cursor-agent"), "hooks.json"),
        Installed("vscode", "VS Code", ("code",), code, code / "mcp.json", None, home / ".copilot" / SKILL),
    ]
