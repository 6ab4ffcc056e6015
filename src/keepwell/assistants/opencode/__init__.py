"""opencode, in both of its generations. It has no hooks that run commands, so a plugin calls `keepwell hook`."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from keepwell.assistants.base import KEY_VARIABLE, Assistant, Call, Json, StdioServer, TranscriptFolder, folder_in

if TYPE_CHECKING:
    from keepwell.assistants.transcripts.exchanges import LineReader


class Opencode(Assistant):
    name, title, programs = "opencode", "opencode", ("opencode",)
    servers_key = "mcp"
    project_file = "opencode.json"
    key_reference = f"{{env:{KEY_VARIABLE}}}"

    @property
    def folder(self) -> Path:
        return folder_in("XDG_CONFIG_HOME", Path.home() / ".config") / "opencode"

    @property
    def servers_file(self) -> Path:
        return commented if (commented := self.folder / "opencode.jsonc").exists() else self.folder / "opencode.json"

    def stdio_entry(self, server: StdioServer) -> Json:
        return {"type": "local", "command": [server.command, *server.args], "environment": dict(server.env)}

    def http_entry(self, url: str, key: str | None) -> Json:
        return {"type": "remote", **super().http_entry(url, key)}

    @property
    def hooks_file(self) -> Path:
        return self.folder / "plugins" / "keepwell.js"

    def plugin(self, command: Sequence[str]) -> str:
        return Path(__file__).with_name("plugin.js").read_text("utf-8").replace('["keepwell"]', json.dumps(command))

    def answer(self, call: Call, text: str) -> str:
        return text

    def transcript_folders(self, trees: Sequence[Path]) -> Iterator[TranscriptFolder]:
        """One database holds the conversations of all projects. Each exchange names its own folder."""
        yield TranscriptFolder(
            folder_in("XDG_DATA_HOME", Path.home() / ".local/share") / "opencode", None, "opencode*.db"
        )

    def reader(self) -> "type[LineReader]":
        from keepwell.assistants.opencode.transcripts import OpencodeReader

        return OpencodeReader
