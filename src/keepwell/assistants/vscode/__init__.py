"""VS Code's own agent."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from keepwell.assistants.base import KEY_VARIABLE, Json, StdioServer, TranscriptFolder
from keepwell.assistants.copilot import CopilotFamily

_KEY_INPUT = {"type": "promptString", "id": KEY_VARIABLE, "description": "Keepwell API key", "password": True}


class VsCode(CopilotFamily):
    name, title, programs = "vscode", "VS Code", ("code",)
    servers_key = "servers"
    # VS Code does not expand `${env:…}` in a header. It asks for an input once, and keeps it in its secret storage.
    key_reference = f"${{input:{KEY_VARIABLE}}}"
    key_advice = "The assistant will ask you for it once."
    project_argument = "${workspaceFolder}"

    @property
    def folder(self) -> Path:
        import platformdirs

        return platformdirs.user_config_path("Code", appauthor=False, roaming=True) / "User"

    @property
    def servers_file(self) -> Path:
        return self.folder / "mcp.json"

    def file_to_connect(self, project: Path) -> Path:
        return project / ".vscode" / "mcp.json"

    def stdio_entry(self, server: StdioServer) -> Json:
        return {"type": "stdio", **super().stdio_entry(server)}

    def http_entry(self, url: str, key: str | None) -> Json:
        return {"type": "http", **super().http_entry(url, key)}

    def complete_settings(self, settings: Json, entry: Json) -> None:
        if self.key_reference in entry.get("headers", {}).get("Authorization", ""):
            if not isinstance(inputs := settings.setdefault("inputs", []), list):
                raise ValueError("'inputs' is not a list")
            if not any(isinstance(each, dict) and each.get("id") == KEY_VARIABLE for each in inputs):
                inputs.append(_KEY_INPUT)

    def is_caller(self, sent: Mapping[str, Any]) -> bool:
        return "hookEventName" in sent

    def transcript_folders(self, trees: Sequence[Path]) -> Iterator[TranscriptFolder]:
        for folder in self.folder.glob("workspaceStorage/*/GitHub.copilot-chat/transcripts"):
            if workspace := workspace_in(folder.parents[1]):
                yield TranscriptFolder(folder, workspace)


def workspace_in(storage: Path) -> str | None:
    """Return the project that a folder of VS Code's storage is about."""
    from urllib.request import url2pathname

    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
        scheme, _, path = json.loads((storage / "workspace.json").read_bytes())["folder"].partition("://")
        return url2pathname(path.replace("%3A", ":")) if scheme == "file" else None
    return None
