"""Codex: its command, its desktop app and its editor extension."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from keepwell.assistants.base import KEY_VARIABLE, Assistant, Call, Json, StdioServer, TranscriptFolder, folder_in

if TYPE_CHECKING:
    from keepwell.assistants.transcripts.exchanges import LineReader


class Codex(Assistant):
    name, title, programs = "codex", "Codex", ("codex",)
    advice = "Codex runs a new hook only once you trust it. Type /hooks in Codex to do so."
    servers_key = "mcp_servers"
    project_file = ".codex/config.toml"
    file_tools = "Bash|apply_patch"  # Codex reads files with shell commands.

    @property
    def folder(self) -> Path:
        return folder_in("CODEX_HOME", Path.home() / ".codex")

    @property
    def servers_file(self) -> Path:
        return self.folder / "config.toml"

    def stdio_entry(self, server: StdioServer) -> Json:
        """Codex passes a server only the variables that its entry names."""
        return super().stdio_entry(server) | {"env_vars": list(server.inherited)}

    def http_entry(self, url: str, key: str | None) -> Json:
        if key == self.key_reference:
            return {"url": url, "bearer_token_env_var": KEY_VARIABLE}
        return {"url": url, "http_headers": super().http_entry(url, key)["headers"]}

    def files_in(self, call: Call) -> list[str]:
        """Any word of a command that shows files may be a path. The hook keeps those that are."""
        command = call.arguments.get("command") or call.arguments.get("cmd") or ""
        shown = re.findall(r"(?:^|[\s;&|(\"'])(?:cat|sed|nl|head|tail|bat|type|Get-Content)\s([^;&|\n]*)", str(command))
        words = (word.strip("\"'") for each in shown for word in re.findall(r"\"[^\"]*\"|'[^']*'|\S+", each))
        return super().files_in(call) or list(words)

    def transcript_folders(self, trees: Sequence[Path]) -> list[TranscriptFolder]:
        return [TranscriptFolder(self.folder / name) for name in ("sessions", "archived_sessions")]

    def reader(self) -> "type[LineReader]":
        from keepwell.assistants.codex.transcripts import CodexReader

        return CodexReader
