"""VS Code's own agent."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from keepwell.assistants.base import KEY_VARIABLE, Assistant, Json, StdioServer

_KEY_INPUT = {"type": "promptString", "id": KEY_VARIABLE, "description": "Keepwell API key", "password": True}


class VsCode(Assistant):
    name, title, programs = "vscode", "VS Code", ("code",)
    servers_key = "servers"
    # VS Code does not expand `${env:…}` in a header. It asks for an input once, and keeps it in its secret storage.
    key_reference = f"${{input:{KEY_VARIABLE}}}"
    key_advice = "The assistant will ask you for it once."
    hooks_file = None

    @property
    def folder(self) -> Path:
        import platformdirs

        return platformdirs.user_config_path("Code", appauthor=False, roaming=True) / "User"

    @property
    def skills_folder(self) -> Path:
        return Path.home() / ".copilot" / "skills"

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
