"""Claude Code."""

import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from keepwell.assistants.base import Assistant, Json, ProjectEntry, StdioServer, TranscriptFolder, folder_in

if TYPE_CHECKING:
    from keepwell.assistants.transcripts.exchanges import LineReader


class ClaudeCode(Assistant):
    name, title, programs = "claude", "Claude Code", ("claude",)
    project_file = ".mcp.json"

    @property
    def folder(self) -> Path:
        return folder_in("CLAUDE_CONFIG_DIR", Path.home() / ".claude")

    @property
    def servers_file(self) -> Path:
        return folder_in("CLAUDE_CONFIG_DIR", Path.home()) / ".claude.json"

    @property
    def hooks_file(self) -> Path:
        return self.folder / "settings.json"

    def project_entries(self, project: Path) -> list[ProjectEntry]:
        """`claude mcp add` files a server under the current folder, unless it is told `--scope user`."""
        remedy, folders = "run `claude mcp remove keepwell --scope local`", dict.fromkeys([project, Path.cwd()])
        local = [ProjectEntry(self.servers_file, ("projects", folder.as_posix()), remedy) for folder in folders]
        return local + super().project_entries(project)

    def stdio_entry(self, server: StdioServer) -> Json:
        return {"type": "stdio", **super().stdio_entry(server)}

    def http_entry(self, url: str, key: str | None) -> Json:
        return {"type": "http", **super().http_entry(url, key)}

    def hook_line(self, words: Sequence[str]) -> str:
        """On Windows, the shell is Git's bash or else PowerShell. Both run a path in which each odd sign is quoted."""
        program = re.sub(r"[^\w@%+=:,./-]+", lambda odd: f'"{odd[0]}"', words[0], flags=re.ASCII)
        return f"{program} {super().hook_line(words[1:])}" if sys.platform == "win32" else super().hook_line(words)

    def transcript_folders(self, trees: Sequence[Path]) -> Iterator[TranscriptFolder]:
        return map(TranscriptFolder, (self.folder / "projects").glob("*"))

    def reader(self) -> "type[LineReader]":
        from keepwell.assistants.claude.transcripts import ClaudeReader

        return ClaudeReader
