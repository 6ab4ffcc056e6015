"""GitHub Copilot CLI, and what VS Code's agent shares with it: the skills, the hooks and the format of transcripts."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from keepwell.assistants.base import (
    HOOK_SECONDS,
    Assistant,
    Call,
    Event,
    Json,
    StdioServer,
    TranscriptFolder,
    folder_in,
)

if TYPE_CHECKING:
    from keepwell.assistants.transcripts.exchanges import LineReader


class CopilotFamily(Assistant):
    """Both assistants run the same file of hooks, so a hook answers in the form of each."""

    hooks_preamble: Mapping[str, Any] = {"version": 1}
    hooks_client = "copilot"
    file_tools = "Read|Edit|Write|view|edit|create|apply_patch"

    @property
    def shared_folder(self) -> Path:
        return folder_in("COPILOT_HOME", Path.home() / ".copilot")

    @property
    def skills_folder(self) -> Path:
        return self.shared_folder / "skills"

    @property
    def hooks_file(self) -> Path:
        return self.shared_folder / "hooks" / "keepwell.json"

    def hook_item(self, event: Event, command: str) -> Json:
        return {"type": "command", "command": command, "timeout": HOOK_SECONDS} | self.matcher(event)

    def read_call(self, event: Event, sent: Mapping[str, Any]) -> Call:
        """A new conversation's start may come after its first prompt, whose entries must not be told again."""
        call = super().read_call(event, sent)
        return call._replace(keeps_context=call.keeps_context or sent.get("source") == "new")

    def answer(self, call: Call, text: str) -> str:
        return json.dumps(json.loads(super().answer(call, text)) | {"additionalContext": text}) if text else ""


class CopilotCli(CopilotFamily):
    name, title, programs = "copilot", "Copilot CLI", ("copilot",)
    project_file = ".mcp.json"

    @property
    def folder(self) -> Path:
        return self.shared_folder / "session-state"  # VS Code's set-up makes the folder above it too.

    @property
    def servers_file(self) -> Path:
        return self.shared_folder / "mcp-config.json"

    def stdio_entry(self, server: StdioServer) -> Json:
        return {"type": "local", **super().stdio_entry(server), "tools": ["*"]}

    def http_entry(self, url: str, key: str | None) -> Json:
        return {"type": "http", **super().http_entry(url, key), "tools": ["*"]}

    def transcript_folders(self, trees: Sequence[Path]) -> list[TranscriptFolder]:
        return [TranscriptFolder(self.folder, pattern="*.jsonl")]

    def reader(self) -> "type[LineReader]":
        from keepwell.assistants.copilot.transcripts import CopilotReader

        return CopilotReader
