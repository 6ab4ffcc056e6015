"""Gemini CLI."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from keepwell.assistants.base import HOOK_SECONDS, Assistant, Call, Event, Json, TranscriptFolder, folder_in

if TYPE_CHECKING:
    from keepwell.assistants.transcripts.exchanges import LineReader

REFERENCED_FILES = "--- Content from referenced files ---"  # What follows this line is the content of each @file.


class GeminiCli(Assistant):
    name, title, programs = "gemini", "Gemini CLI", ("gemini",)
    project_file = ".gemini/settings.json"
    events: Mapping[Event, str] = {
        "session-start": "SessionStart",
        "prompt": "BeforeAgent",
        "file": "AfterTool",
        "turn-end": "AfterAgent",
    }
    file_tools = "read_file|replace|write_file"
    # `gemini -p` would put the text before the prompt, which hides a /command and makes it read each @file named.
    hears_at_start = False

    @property
    def folder(self) -> Path:
        return folder_in("GEMINI_CLI_HOME", Path.home()) / ".gemini"

    @property
    def servers_file(self) -> Path:
        return self.folder / "settings.json"

    hooks_file = servers_file

    def http_entry(self, url: str, key: str | None) -> Json:
        return {"httpUrl": url, "headers": super().http_entry(url, key)["headers"]}

    def hook_item(self, event: Event, command: str) -> Json:
        """Gemini CLI counts milliseconds, and shows a hook by its name."""
        hook = {"name": "keepwell", "type": "command", "command": command, "timeout": HOOK_SECONDS * 1000}
        return self.matcher(event) | {"hooks": [hook]}

    def is_caller(self, sent: Mapping[str, Any]) -> bool:
        return sent.get("hook_event_name") in ("BeforeAgent", "AfterTool")

    def read_call(self, event: Event, sent: Mapping[str, Any]) -> Call:
        """The prompt comes after the start hooks' text, and before the files that it mentions."""
        call = super().read_call(event, sent)
        return call._replace(prompt=call.prompt.partition(REFERENCED_FILES)[0].rpartition("</hook_context>")[2])

    def transcript_folders(self, trees: Sequence[Path]) -> Iterator[TranscriptFolder]:
        import hashlib

        by_name = {hashlib.sha256(os.fsencode(tree)).hexdigest(): str(tree) for tree in trees}
        for home in (self.folder, Path.home() / ".cache/.gemini"):  # The second is for macOS's sandbox.
            with suppress(OSError, ValueError, KeyError, AttributeError):
                listed = json.loads((home / "projects.json").read_bytes())["projects"]
                by_name |= {name: path for path, name in listed.items()}
            for project in home.glob("tmp/*"):
                if cwd := project_root_in(project) or by_name.get(project.name):
                    yield TranscriptFolder(project / "chats", cwd)

    def reader(self) -> "type[LineReader]":
        from keepwell.assistants.gemini.transcripts import GeminiReader

        return GeminiReader


def project_root_in(folder: Path) -> str | None:
    marker = folder / ".project_root"
    return marker.read_text("utf-8", "replace").strip() if marker.is_file() else None
