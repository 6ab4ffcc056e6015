"""The interface that every assistant has. Its defaults are what most assistants do.

Hooks import every assistant before each prompt, so what is slow to load, such as a reader, is imported on first use.
"""

import json
import os
import re
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

if TYPE_CHECKING:
    from keepwell.assistants.transcripts.exchanges import LineReader

SERVER_NAME = "keepwell"
KEY_VARIABLE = "KEEPWELL_KEY"
HOOK_SECONDS = 10

PATH_ARGUMENTS = ("file_path", "filePath", "path", "notebook_path", "target_file", "absolute_path")  # of file tools
_PATCHED = r"(?m)^\*\*\* (?:Update|Add|Delete) File: (.*\S)"

Event = Literal["session-start", "prompt", "file", "turn-end"]
Json = dict[str, Any]


class HttpServer(NamedTuple):
    url: str
    key: str | None = None  # Without a key, the assistant signs in by OAuth.


class StdioServer(NamedTuple):
    command: str
    args: tuple[str, ...] = ()
    env: Mapping[str, str] = {}  # These variables are written into the settings, so none may hold a secret.
    inherited: tuple[str, ...] = ()  # The server should get these variables from the assistant.


Server = HttpServer | StdioServer


class ProjectEntry(NamedTuple):
    """A place for a server's entry that holds in one project alone, where it outranks the user's own entry."""

    file: Path
    within: tuple[str, ...]  # These are the keys that lead to the table of servers.
    remedy: str


class Call(NamedTuple):
    """What an assistant told a hook."""

    event: Event
    folder: Path
    conversation: str
    prompt: str
    keeps_context: bool  # The conversation goes on with all that it was told before.
    transcript: str
    arguments: Any  # The tool that has just run was given these.


class TranscriptFolder(NamedTuple):
    path: Path
    cwd: str | None = None  # This is the project's folder, where the folder of transcripts tells it.
    pattern: str = "*"  # The names of the transcripts match this.


def read_call(event: Event, sent: Mapping[str, Any]) -> Call:
    """Read a hook's input in Claude Code's shape, which most assistants have adopted."""
    return Call(
        event,
        Path(sent.get("cwd") or ".").absolute(),
        str(sent.get("session_id") or sent.get("sessionId") or ""),
        sent.get("prompt") or "",
        sent.get("source") in ("resume", "fork"),
        str(sent.get("transcript_path") or sent.get("transcriptPath") or ""),
        sent.get("tool_input") or sent.get("toolArgs") or {},
    )


def files_in(call: Call) -> list[str]:
    given = json.loads(call.arguments) if str(call.arguments).startswith('{"') else call.arguments
    named = [given.get(name) for name in PATH_ARGUMENTS] if isinstance(given, dict) else []
    texts = given.values() if isinstance(given, dict) else [given]
    patched = [path for text in texts if isinstance(text, str) for path in re.findall(_PATCHED, text)]
    return [path for path in named if isinstance(path, str)] or patched


def folder_in(variable: str, usual: Path) -> Path:
    return Path(os.environ.get(variable) or usual)


class Assistant(ABC):
    name: str
    title: str
    programs: tuple[str, ...]
    advice = ""  # `setup` prints this when it is done.

    @property
    @abstractmethod
    def folder(self) -> Path:
        """Return the folder that the assistant makes when it first runs."""

    @property
    def skills_folder(self) -> Path:
        return self.folder / "skills"

    # Tools

    servers_key = "mcpServers"
    project_file = ""  # This file of a project outranks the user's settings.
    project_argument = ""  # This variable names the open project, if servers start outside it.
    key_reference = f"${{{KEY_VARIABLE}}}"
    key_advice = f"Set {KEY_VARIABLE} where the assistant runs."

    @property
    @abstractmethod
    def servers_file(self) -> Path:
        """Return the user's settings file that lists MCP servers."""

    def url_in(self, entry: Json) -> str | None:
        return entry.get("url") or entry.get("httpUrl")

    def file_to_connect(self, project: Path) -> Path:
        return self.servers_file

    def project_entries(self, project: Path) -> list[ProjectEntry]:
        remedy = f"remove `{SERVER_NAME}` from that file"
        return [ProjectEntry(project / self.project_file, (), remedy)] if self.project_file else []

    def stdio_entry(self, server: StdioServer) -> Json:
        return {"command": server.command, "args": list(server.args), "env": dict(server.env)}

    def http_entry(self, url: str, key: str | None) -> Json:
        """`key` is the key itself, or `key_reference` in a file that must not hold it."""
        return {"url": url, "headers": key and {"Authorization": f"Bearer {key}"}}

    def complete_settings(self, settings: Json, entry: Json) -> None:  # noqa: B027 (few assistants need it)
        """Add what an entry needs elsewhere in its file."""

    # Hooks

    events: Mapping[Event, str] = {
        "session-start": "SessionStart",
        "prompt": "UserPromptSubmit",
        "file": "PostToolUse",
        "turn-end": "Stop",
    }
    file_tools = "Read|Edit|MultiEdit|Write|NotebookEdit"  # The file hook runs after the tools that match this.
    hears_at_start = True  # Otherwise the brief goes with the first prompt.
    hooks_client = ""  # The hooks name this assistant instead, if the two share them.
    hooks_preamble: Mapping[str, Any] = {}  # A file of hooks needs these settings too.

    @property
    def hooks_file(self) -> Path:
        return self.folder / "hooks.json"

    def hook_item(self, event: Event, command: str) -> Json:
        """Return what stands for one of Keepwell's hooks in the list of an event's hooks."""
        return self.matcher(event) | {"hooks": [{"type": "command", "command": command, "timeout": HOOK_SECONDS}]}

    def matcher(self, event: Event) -> Json:
        return {"matcher": self.file_tools} if event == "file" else {}

    def plugin(self, command: Sequence[str]) -> str | None:
        """Return the whole text of `hooks_file`, if hooks are a plugin's code. `command` runs Keepwell."""
        return None

    def hook_line(self, words: Sequence[str]) -> str:
        """Return a line for the shell. It succeeds even after Keepwell is removed, so it never blocks a prompt."""
        import shlex

        line = shlex.join(words)
        is_quoted = sys.platform == "win32" and line.startswith("'")
        return f"{'& ' * is_quoted}{line}; exit 0"  # PowerShell runs a quoted program only after an &.

    def is_caller(self, sent: Mapping[str, Any]) -> bool:
        """Tell from a hook's input that this assistant sent it, even if the hook was installed for another."""
        return False

    def read_call(self, event: Event, sent: Mapping[str, Any]) -> Call:
        return read_call(event, sent)

    def files_in(self, call: Call) -> list[str]:
        """Return the paths that a file tool was given."""
        return files_in(call)

    def answer(self, call: Call, text: str) -> str:
        """Return what a hook prints so that the text reaches the model."""
        output = {"hookEventName": self.events[call.event], "additionalContext": text}
        return json.dumps({"hookSpecificOutput": output}) if text else ""

    # Transcripts

    def transcript_folders(self, trees: Sequence[Path]) -> Iterable[TranscriptFolder]:
        """Return the folders that may hold conversations of these working trees."""
        return ()

    def reader(self) -> "type[LineReader] | None":
        return None
