"""Gemini CLI's chats. A file is a log in which a message can come again under its id, or be taken back."""

import re
from collections.abc import Iterator
from itertools import dropwhile
from pathlib import Path
from typing import NamedTuple

from keepwell.assistants.gemini import REFERENCED_FILES, project_root_in
from keepwell.assistants.transcripts import edits
from keepwell.assistants.transcripts.exchanges import Exchange, LineReader, Record, inside, moment, texts, without_tags

_INJECTED = re.compile(r"<(session_context|hook_context|loaded_context|state_snapshot)>")
_NOT_TYPED = re.compile(
    r"/[\w:-]+(?:\s|$)|\?|System: Please continue|Here is (?:the|a summary of changes in the) user's editor context"
    r"|I ran the following shell command:|- \*\*Workspace Directories:|User has manually exited Plan Mode"
    r"|Background execution update:|User hints:|<scratchpad>"
)
_STEERING = "User steering update:"
_AFTER_SUMMARY = "Got it. Thanks for the additional context!"  # the CLI writes it in the model's name
_EDITING_TOOLS = {"replace", "write_file", "edit"}


class _Message(NamedTuple):
    at: float | None
    is_prompt: bool
    text: str
    edits: list[edits.Edit]


class GeminiReader(LineReader):
    client = "gemini"
    can_resume = False

    def __init__(self, name: str, state: Record | None = None) -> None:
        super().__init__(name, state)
        self._messages: dict[str, _Message] = {}
        self._rewound: set[str] = set()

    @staticmethod
    def recognises(record: Record) -> bool:
        return "projectHash" in record or record.get("type") == "gemini" or record.keys() >= {"messages", "sessionId"}

    @staticmethod
    def state_at(file: Path) -> Record:
        cwd = next(filter(None, map(project_root_in, file.parents[1:3])), None)
        return {"parent": file.parent.name} | ({"cwd": cwd} if cwd else {})

    def read(self, record: Record) -> None:
        if "sessionId" in record:
            self.state.setdefault("conversation", record["sessionId"])
            self.state["is_subagent"] = record.get("kind") == "subagent"
        for message in record.get("$set", record).get("messages") or ():
            if message.get("id") in self._messages or "$set" not in record or not self._is_known(message):
                self._read_message(message)
        if (first := record.get("$rewindTo")) in self._messages:
            self._rewound.update(dropwhile(first.__ne__, self._messages))
        if "id" in record:
            self._read_message(record)

    def _is_known(self, message: Record) -> bool:
        """Tell whether a message was seen before. A list that replaces the whole chat can give old messages new ids."""
        text = _typed(message) if message.get("type") == "user" else "".join(texts(message.get("content"))).strip()
        return any(each.text == text for each in self._messages.values())

    def _read_message(self, message: Record) -> None:
        at, earlier = moment(message.get("timestamp")), self._messages.get(message["id"])
        if message["type"] == "user" and (prompt := _typed(message)):
            self._messages[message["id"]] = _Message(at, True, prompt, [])
        elif message["type"] == "gemini":
            made = [edit for call in message.get("toolCalls") or () for edit in _edits(call)]
            text = without_tags("".join(texts(message.get("content"))), _INJECTED).removeprefix(_AFTER_SUMMARY)
            self._messages[message["id"]] = _Message(at, False, text, made or (earlier.edits if earlier else []))

    def finished(self) -> list[Exchange]:
        is_subagent, state, exchanges = self.state.get("is_subagent"), self.state, list[Exchange]()
        conversation = state.get("parent" if is_subagent else "conversation", self.name)
        for id, message in self._messages.items():
            if message.is_prompt or not exchanges:
                prompt = message.text if message.is_prompt and not is_subagent else ""
                exchanges.append(Exchange(self.client, conversation, id, message.at, prompt, state.get("cwd")))
                exchanges[-1].taken_back = id in self._rewound
            if not message.is_prompt:
                exchanges[-1].say(message.text)
                exchanges[-1].edits += message.edits
        return exchanges


def _typed(message: Record) -> str:
    shown = "\n".join(texts(message.get("displayContent") or message.get("content"))).partition(REFERENCED_FILES)[0]
    text = without_tags(shown, _INJECTED)
    if text.startswith(_STEERING):
        return inside(text, "user_input") or ""
    return "" if _NOT_TYPED.match(text) else text


def _edits(call: Record) -> Iterator[edits.Edit]:
    if call.get("name") in _EDITING_TOOLS and call.get("status") == "success":
        shown = call.get("resultDisplay")
        if isinstance(shown, dict) and isinstance(shown.get("newContent"), str):
            path = shown.get("filePath") or call["args"]["file_path"]
            from_diff = edits.from_diff(path, shown.get("fileDiff") or "")
            yield (
                from_diff
                if from_diff.hunks
                else edits.replaced(path, shown.get("originalContent") or "", shown["newContent"], 1)
            )
        else:
            yield from edits.from_arguments(call["args"])
