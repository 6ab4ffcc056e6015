"""How each assistant talks to a hook."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

Event = Literal["session-start", "prompt", "turn-end"]

EVENT_NAMES: dict[str, dict[Event, str]] = {
    "claude": {"session-start": "SessionStart", "prompt": "UserPromptSubmit", "turn-end": "Stop"},
    "codex": {"session-start": "SessionStart", "prompt": "UserPromptSubmit", "turn-end": "Stop"},
    "gemini": {"session-start": "SessionStart", "prompt": "BeforeAgent", "turn-end": "AfterAgent"},
    "cursor": {"session-start": "sessionStart", "prompt": "beforeSubmitPrompt", "turn-end": "stop"},
}


class Call(NamedTuple):
    """What an assistant told a hook."""

    event: Event
    client: str | None  # None asks for plain text
    folder: Path
    conversation: str
    prompt: str
    resumed: bool
    transcript: str

    def answer(self, text: str) -> str:
        """Return what to print so that the text reaches the model. Gemini CLI and Cursor ignore plain text."""
        if self.client is None:
            return text
        if self.client == "cursor":
            goes_on = {"continue": True} if self.event == "prompt" else {}
            return json.dumps(goes_on | ({"additional_context": text} if text else {}))
        output = {"hookEventName": EVENT_NAMES[self.client][self.event], "additionalContext": text}
        return json.dumps({"hookSpecificOutput": output}) if text else ""


def _bare(name: str) -> str:
    return name.lower().replace("-", "").replace("_", "")


_EVENTS = {_bare(name): event for names in EVENT_NAMES.values() for event in names for name in (event, names[event])}


def read_call(event: str, client: str | None, sent: Mapping[str, Any]) -> Call:
    """Cursor and VS Code also run Claude Code's hooks, so the input decides the dialect before the option does."""
    if "workspace_roots" in sent:
        client = "cursor"
    elif sent.get("hook_event_name") == "BeforeAgent":
        client = "gemini"
    elif "hookEventName" in sent:  # VS Code reads Claude Code's JSON, but no plain text
        client = "claude"
    folder = sent.get("cwd") or next(iter(sent.get("workspace_roots") or ()), ".")
    if folder[:1] == "/" and folder[2:3] == ":":  # on Windows, Cursor writes /c:/work
        folder = folder[1:]
    return Call(
        _EVENTS[_bare(event)],
        client and client.lower(),
        Path(folder).absolute(),
        str(sent.get("session_id") or sent.get("conversation_id") or sent.get("sessionId") or ""),
        (sent.get("prompt") or "").rpartition("</hook_context>")[2],  # Gemini CLI can put the brief before the prompt
        sent.get("source") == "resume",
        str(sent.get("transcript_path") or ""),
    )
