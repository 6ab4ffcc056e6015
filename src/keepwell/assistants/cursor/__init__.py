"""Cursor: its editor and its command."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from keepwell.assistants.base import HOOK_SECONDS, KEY_VARIABLE, Assistant, Call, Event, Json, TranscriptFolder

if TYPE_CHECKING:
    from keepwell.assistants.transcripts.exchanges import LineReader


class Cursor(Assistant):
    name, title, programs = "cursor", "Cursor", ("cursor", "cursor-agent")
    project_file = ".cursor/mcp.json"
    project_argument = "${workspaceFolder}"
    key_reference = f"${{env:{KEY_VARIABLE}}}"
    events: Mapping[Event, str] = {
        "session-start": "sessionStart",
        "prompt": "beforeSubmitPrompt",
        "file": "postToolUse",
        "turn-end": "stop",
    }
    file_tools = "Read|Write"
    hooks_preamble: Mapping[str, Any] = {"version": 1}

    @property
    def folder(self) -> Path:
        return Path.home() / ".cursor"

    @property
    def servers_file(self) -> Path:
        return self.folder / "mcp.json"

    def hook_item(self, event: Event, command: str) -> Json:
        return self.matcher(event) | {"command": command, "timeout": HOOK_SECONDS}

    def is_caller(self, sent: Mapping[str, Any]) -> bool:
        return "workspace_roots" in sent

    def read_call(self, event: Event, sent: Mapping[str, Any]) -> Call:
        folder = sent.get("cwd") or next(iter(sent.get("workspace_roots") or ()), ".")
        if folder[:1] == "/" and folder[2:3] == ":":  # On Windows, Cursor writes /c:/work.
            folder = folder[1:]
        return super().read_call(event, {"session_id": sent.get("conversation_id"), **sent, "cwd": folder})

    def answer(self, call: Call, text: str) -> str:
        goes_on = {"continue": True} if call.event == "prompt" else {}
        return json.dumps(goes_on | ({"additional_context": text} if text else {}))

    def transcript_folders(self, trees: Sequence[Path]) -> Iterator[TranscriptFolder]:
        for project in (self.folder / "projects").glob("*"):
            if cwd := _trusted_path(project) or next((str(tree) for tree in trees if _names(project, tree)), None):
                yield TranscriptFolder(project / "agent-transcripts", cwd)

    def reader(self) -> "type[LineReader]":
        from keepwell.assistants.cursor.transcripts import CursorReader

        return CursorReader


def _trusted_path(project: Path) -> str | None:
    with suppress(OSError, ValueError, KeyError, TypeError):
        return str(json.loads((project / ".workspace-trusted").read_bytes())["workspacePath"])
    return None


def _names(project: Path, tree: Path) -> bool:
    """Tell whether a project's name can only mean this tree. It keeps only a path's ASCII letters and digits."""
    slug = _slug(project.name)
    if slug != _slug(tree) or not tree.name.isascii():
        return False
    return all(folder.resolve().is_relative_to(tree.resolve()) for folder in _fitting(Path(tree.anchor), slug))


def _slug(path: str | Path) -> str:
    return re.sub(r"[^a-z0-9]+", "-", str(path).lower()).strip("-")


def _fitting(folder: Path, slug: str) -> Iterator[Path]:
    """Yield every folder below this one whose path has the slug."""
    with suppress(OSError):
        for child in folder.iterdir():
            if (own := _slug(child)) == slug and child.is_dir():
                yield child
            elif f"{slug}-".startswith(f"{own}-") and not child.is_symlink():
                yield from _fitting(child, slug)
