"""All that Keepwell knows of each coding assistant: its settings, its hooks and its transcripts."""

from keepwell.assistants.base import Assistant
from keepwell.assistants.claude import ClaudeCode
from keepwell.assistants.codex import Codex
from keepwell.assistants.copilot import CopilotCli
from keepwell.assistants.cursor import Cursor
from keepwell.assistants.gemini import GeminiCli
from keepwell.assistants.opencode import Opencode
from keepwell.assistants.vscode import VsCode
from keepwell.domain.errors import InvalidError

ASSISTANTS = {
    each.name: each for each in (ClaudeCode(), Codex(), GeminiCli(), CopilotCli(), Opencode(), Cursor(), VsCode())
}


def assistant_named(name: str, field: str | None = None) -> Assistant:
    if (found := ASSISTANTS.get(name.strip().lower())) is None:
        raise InvalidError(f"{name} is not one of {', '.join(ASSISTANTS)}.", field)
    return found
