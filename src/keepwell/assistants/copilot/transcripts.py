"""The events that Copilot CLI and VS Code's agent write, one on each line."""

import json
from pathlib import Path
from typing import Any

from keepwell.assistants.transcripts import edits
from keepwell.assistants.transcripts.exchanges import Exchange, LineReader, Record, moment
from keepwell.assistants.vscode import workspace_in

_EDITING_TOOLS = {"edit", "create", "apply_patch", "str_replace_editor", "create_file"}
_EDITING_TOOLS |= {"replace_string_in_file", "multi_replace_string_in_file"}
_NOT_TYPED = ("<skill-context", "<system_notification", "<system_reminder", "[Terminal ")


class CopilotReader(LineReader):
    client = "copilot"
    can_resume = False  # Going back cuts the file short.
    drops_turns_taken_back = True

    def __init__(self, name: str, state: Record | None = None) -> None:
        super().__init__(name, state)
        self._calls: dict[str, Record] = {}  # the calls of tools that have no result yet

    @staticmethod
    def recognises(record: Record) -> bool:
        return record.get("type") == "session.start" and "sessionId" in record["data"]

    @staticmethod
    def state_at(file: Path) -> Record:
        """VS Code names the project only in a file beside the transcripts."""
        workspace = workspace_in(file.parents[2]) if file.parents[2:] else None
        return {"cwd": workspace} if workspace else {}

    def is_noise(self, head: bytes) -> bool:
        return head.startswith((b'{"type":"system.message"', b'{"type":"assistant.reasoning'))

    def read(self, record: Record) -> None:
        data, state = record["data"], self.state
        is_own = not (record.get("agentId") or data.get("parentToolCallId"))  # and no subagent's
        match record["type"]:
            case "session.start" | "session.resume" | "session.context_changed":
                context = data.get("context") or data
                state |= {name: context[name] for name in ("cwd", "branch") if context.get(name)}
                state.setdefault("conversation", data.get("sessionId"))
                state.setdefault(
                    "client", "vscode" if "vscodeVersion" in data or "context" not in data else self.client
                )
            case "user.message" if is_own and _is_typed(data):
                said = record["id"], moment(record.get("timestamp")), data["content"].strip()
                place = state.get("cwd"), state.get("branch")
                self.exchanges.append(Exchange(state["client"], state["conversation"], *said, *place))
            case "assistant.message" if is_own:
                self.exchanges[-1].say(data["content"])
            case "tool.execution_start":
                self._calls[data["toolCallId"]] = data
            case "tool.execution_complete" if data.get("success"):
                self._read_result(self._calls.pop(data["toolCallId"]), data.get("result") or {})

    def _read_result(self, call: Record, result: Record) -> None:
        given: Any = call.get("arguments")
        given = json.loads(given) if isinstance(given, str) and given.startswith("{") else given
        if call["toolName"] in _EDITING_TOOLS:
            self.exchanges[-1].edits += edits.from_arguments(given)
        elif call["toolName"] == "ask_user":
            opening, _, choice = result["content"].partition(": ")
            if opening in ("User selected", "User responded"):
                self.exchanges[-1].choose(given.get("question") or given["message"], choice)


def _is_typed(message: Record) -> bool:
    is_machines = str(message.get("source")).startswith(("skill-", "agent-", "system", "schedule"))
    text = message["content"].strip()
    return bool(text) and not (is_machines or message.get("isAutopilotContinuation") or text.startswith(_NOT_TYPED))
